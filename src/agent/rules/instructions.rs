//! CLAUDE.md, AGENTS.md and GEMINI.md: finds these files, and picks the ones that an agent gets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::store::env::Env;
use crate::text::pattern;
use crate::workspace::Patterns;
use crate::workspace::standing_files::{StandingFiles, read_start};

/// The files that any CLI may get. A CLI with no file of its own in a folder gets the first of
/// these that exists.
const SHARED: &[&str] = &["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"];
/// The files that hold the user's notes to one vendor. No other vendor gets them.
const PERSONAL: &[&str] = &["AGENTS.override.md", "CLAUDE.local.md"];
const CLAUDES_RULES: &str = ".claude/rules";
/// The most folders whose own instruction files are read.
const MOST_FOLDERS: usize = 200;
const MOST_IMPORTS: usize = 20;

/// One instruction file, such as AGENTS.md.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleFile {
    pub name: String,
    /// The file's text, followed by the files that it imports.
    pub text: String,
}

/// All instruction files of the project and the user.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Instructions {
    /// The project's files, by folder (from the top of the working tree) and then by name.
    projects: BTreeMap<String, BTreeMap<String, RuleFile>>,
    /// The folders whose instructions hold for all work.
    always: Vec<PathBuf>,
    /// The user's own files, by CLI. Codex reads its file by itself.
    users: BTreeMap<String, RuleFile>,
}

fn is_own(cli: &str, name: &str) -> bool {
    match cli {
        "claude" => name.contains("CLAUDE.") || name.starts_with(CLAUDES_RULES),
        "gemini" => name == "GEMINI.md",
        "codex" => name.starts_with("AGENTS."),
        _ => false,
    }
}

pub fn is_a_clis_file(path: &Path) -> bool {
    let loaded = pattern!(
        r"(?x)(^|/)( (AGENTS|CLAUDE|GEMINI|QWEN)(\.\w+)?\.md | \.geminiignore | opencode\.jsonc?
        | copilot-instructions\.md | \.(agents|claude|codex|gemini|opencode|qwen)(/.*)? )$"
    );
    loaded.is_match(&path.to_string_lossy())
}

impl Instructions {
    /// Reads all instruction files. `always` are the folders from the top of the working tree down
    /// to the one where the user ran paircode.
    pub fn read(files: &StandingFiles, always: &[PathBuf], denied: &Patterns, env: &Env) -> Self {
        let is_instructions = |path: &&PathBuf| SHARED.iter().any(|name| path.ends_with(name));
        let others = files.listed().filter(is_instructions);
        let others = others.filter_map(|path| path.parent());
        let others = others.filter(|folder| !folder.ends_with(".claude"));
        let mut folders: BTreeSet<_> = others.take(MOST_FOLDERS).collect();
        folders.extend(always.iter().map(PathBuf::as_path));
        let read = |path: &Path| files.read(path).filter(|_| !denied.match_file(path));
        let in_folder = |folder: &Path| {
            let usual = SHARED.iter().chain(PERSONAL).map(PathBuf::from);
            let rules = files.below(&folder.join(CLAUDES_RULES)).into_iter();
            let rules = rules.filter(|path| path.extension() == Some("md".as_ref()));
            let rules = rules.filter_map(|path| Some(path.strip_prefix(folder).ok()?.into()));
            let found = usual.chain(rules).filter_map(|name| {
                let file = RuleFile::with_imports(&folder.join(&name), &read, Path::new("/"))?;
                Some((name.to_string_lossy().into_owned(), file))
            });
            (folder.to_string_lossy().into_owned(), found.collect())
        };
        Self {
            projects: folders.into_iter().map(in_folder).collect(),
            always: always.into(),
            users: the_users_own(env),
        }
    }

    /// Returns the files that this CLI gets for a change to `changed`, the general ones first.
    pub fn for_cli(&self, cli: &str, changed: &[&str]) -> Vec<&RuleFile> {
        let mut chosen: Vec<_> = self.users.get(cli).into_iter().collect();
        for (folder, there) in &self.projects {
            let is_touched = changed.iter().any(|it| Path::new(it).starts_with(folder));
            if !is_touched && !self.always.contains(&folder.into()) {
                continue;
            }
            let has_its_own = |name: &&str| is_own(cli, name) && there.contains_key(*name);
            if !SHARED.iter().any(has_its_own) {
                chosen.extend(SHARED.iter().find_map(|name| there.get(*name)));
            }
            let own = there.iter().filter(|(name, _)| is_own(cli, name));
            chosen.extend(own.map(|(_, file)| file));
        }
        chosen
    }
}

fn the_users_own(env: &Env) -> BTreeMap<String, RuleFile> {
    let claudes = env.dir("CLAUDE_CONFIG_DIR", ".claude").join("CLAUDE.md");
    let geminis = env.dir("GEMINI_CLI_HOME", "").join(".gemini/GEMINI.md");
    let read = |(cli, path): (&str, PathBuf)| {
        let file = RuleFile::with_imports(&path, &read_start, &env.home(""))?;
        let name = match path.strip_prefix(env.home("")) {
            Ok(below_home) => format!("~/{}", below_home.display()),
            Err(_) => file.name,
        };
        Some((cli.into(), RuleFile { name, ..file }))
    };
    let paths = [("claude", claudes), ("gemini", geminis)];
    paths.into_iter().filter_map(read).collect()
}

impl RuleFile {
    /// Reads a file and all that it imports, as with `@docs/style.md`. There `~` means `home`.
    fn with_imports(
        path: &Path,
        read: &dyn Fn(&Path) -> Option<String>,
        home: &Path,
    ) -> Option<Self> {
        let mut parts = vec![(path.to_owned(), read(path)?)];
        let mut next = 0;
        while let Some((from, text)) = parts.get(next) {
            for import in imports(from, text, home) {
                let is_new = parts.iter().all(|(known, _)| *known != import);
                if is_new
                    && parts.len() <= MOST_IMPORTS
                    && let Some(text) = read(&import)
                {
                    parts.push((import, text));
                }
            }
            next += 1;
        }
        let mut text = parts.remove(0).1;
        for (import, imported) in parts {
            text += &format!("\n\n<!-- from {} -->\n{imported}", import.display());
        }
        let name = path.to_string_lossy().into();
        (!text.trim().is_empty()).then_some(Self { name, text })
    }
}

/// Returns the files that `text` imports. Only prose files count, and no mention in backticks.
fn imports(from: &Path, text: &str, home: &Path) -> Vec<PathBuf> {
    let folder = from.parent().unwrap_or(from);
    let mentions = pattern!(r"(?:^|\s)@([\w~./-]+\.(?:mdc?|txt|rst))\b").captures_iter(text);
    let path = |name: &str| match name.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None => without_dots(&folder.join(name)),
    };
    mentions.map(|found| path(&found[1])).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
