//! Finds the files of the working tree that the user's git runs as hooks or filters.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use super::credentials::start_of;
use super::repo::Repo;
use crate::store::files;
use crate::text::pattern;

/// The files from which hook managers take their commands.
const HOOK_LISTS: &[&str] = &[
    ".pre-commit-config.yaml",
    ".lefthook.yml",
    "lefthook.yml",
    "lefthook-local.yml",
];

/// The files and folders that the user's git may run, relative to the top of the working tree.
pub struct RunByGit {
    paths: BTreeSet<PathBuf>,
    pub has_hooks: bool,
}

impl RunByGit {
    pub fn of(checkout: &Repo) -> Self {
        let mut found = Self {
            paths: BTreeSet::new(),
            has_hooks: false,
        };
        let top = &checkout.top;
        for command in checkout.filters().commands() {
            found.add_scripts(top, command);
        }
        let mut folders = vec![hooks_folder(checkout)];
        // Husky's own scripts are in `_`, and start the project's in the folder above.
        if folders[0].ends_with("_") {
            folders.extend(folders[0].parent().map(PathBuf::from));
        }
        for folder in folders {
            found.add(top, &folder);
            for name in files::names(&folder)
                .iter()
                .filter(|it| !it.ends_with(".sample"))
            {
                let hook = folder.join(name);
                found.has_hooks = true;
                found.add(top, &hook);
                found.add_scripts(top, &start_of(&hook));
            }
        }
        for list in HOOK_LISTS
            .iter()
            .filter(|_| found.has_hooks)
            .collect::<Vec<_>>()
        {
            found.paths.insert(list.into());
            found.add_scripts(top, &start_of(&top.join(list)));
        }
        found
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.paths.contains(it))
    }

    fn add(&mut self, top: &Path, path: &Path) {
        let real = path.canonicalize().unwrap_or_else(|_| path.into());
        let inside = real.strip_prefix(top).ok();
        self.paths
            .extend(inside.filter(|it| *it != Path::new("")).map(PathBuf::from));
    }

    /// Adds the scripts that a command starts, and the scripts that those start in turn. A file
    /// that the command only reads, as a linter does, is not added.
    fn add_scripts(&mut self, top: &Path, command: &str) {
        let started = pattern!(
            r#"(?mx) (?: ^ | [;&|(`] | \b(?:entry|run): | \b(?:then|do|exec|source|sh|bash|zsh|node|perl|ruby|python[\d.]*)\s | (?:^|\s)\.\s )
            \s* (?:-\w+\s+)* ["']? (?: \$\([^)]*\)["']?/ | \$\{?\w+\}?["']?/ )? ([\w./-]+)"#
        );
        // Matches overlap: in `sh check.sh`, the word `sh` is itself started.
        let mut rest = 0;
        while let Some(found) = started.captures_at(command, rest) {
            let (whole, name) = (found.get_match(), &found[1]);
            rest = command.ceil_char_boundary(whole.start() + 1);
            let is_plain = !Path::new(name)
                .components()
                .any(|it| it == Component::ParentDir);
            let script = top.join(name);
            let before = self.paths.len();
            if is_plain && script.is_file() {
                self.add(top, &script);
            }
            if self.paths.len() > before {
                self.add_scripts(top, &start_of(&script));
            }
        }
    }
}

/// Returns the user's hooks folder. The last `core.hooksPath` listed is our own, which turns hooks
/// off, so the user's is the one before it.
fn hooks_folder(checkout: &Repo) -> PathBuf {
    let git = checkout
        .git()
        .args(["config", "--path", "--get-all", "core.hooksPath"]);
    let listed = git.line().unwrap_or_default();
    let users = listed.lines().rev().nth(1);
    users.map_or(checkout.common_dir().join("hooks"), |path| {
        checkout.top.join(path)
    })
}
