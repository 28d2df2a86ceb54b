//! Deny rules: `deny` in config.yaml, `permissions` in Claude Code's settings, and Codex's
//! permission profile. A file that any of them keeps from being read is kept from every agent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::codex_config;
use super::denied_paths::{self, BUILD_FOLDERS};
use crate::store::env::Env;
use crate::text::pattern;
use crate::workspace::Patterns;
use crate::workspace::standing_files::{StandingFiles, read_start};

const PROJECTS_SETTINGS: &[&str] = &[".claude/settings.json", ".claude/settings.local.json"];

/// The deny rules from all sources.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Denied {
    /// The project's files that may not be read, as patterns of a `.gitignore` in its folder.
    pub files: Vec<String>,
    /// Absolute patterns for the files outside the project that may not be read.
    pub outside: Vec<String>,
    /// Patterns like `files`, for the files that Claude Code may read but not edit.
    unwritable: Vec<String>,
    /// Claude Code's rules as written. An `ask` rule counts too, since nobody is there to answer.
    claude_rules: Vec<String>,
    /// The settings files that are not valid JSON, and whose rules are therefore missing.
    pub broken_files: Vec<PathBuf>,
}

/// The folders that the paths in one settings file are relative to.
struct RuleOrigin<'a> {
    /// The folder that contains `.claude`.
    folder: &'a Path,
    root: &'a Path,
    home: &'a Path,
}

enum RulePlace {
    Project(String),
    Outside(String),
}

impl Denied {
    /// Collects the deny rules. `folders` and `prefix` are relative to the top of the working tree.
    pub(super) fn read(
        files: &StandingFiles,
        folders: &[PathBuf],
        prefix: &Path,
        configured: &[String],
        env: &Env,
    ) -> Self {
        let mut denied = Self {
            files: configured.into(),
            ..Self::default()
        };
        let (root, home) = (&files.top.join(prefix), &env.home(""));
        let users = env
            .dir("CLAUDE_CONFIG_DIR", ".claude")
            .join("settings.json");
        denied.add_file(
            &users,
            read_start(&users),
            &RuleOrigin {
                folder: root,
                root,
                home,
            },
        );
        for folder in folders {
            let origin = RuleOrigin {
                folder: &files.top.join(folder),
                root,
                home,
            };
            for path in PROJECTS_SETTINGS.iter().map(|name| folder.join(name)) {
                // A rule that is newer than the base applies too. It cannot hide anything from a
                // review, since a change to a denied file is not approved.
                denied.add_file(&path, files.read(&path), &origin);
                denied.add_file(&path, files.read_from_disk(&path), &origin);
            }
        }
        for pattern in codex_config::denied_files(env) {
            match pattern.strip_prefix("~/") {
                Some(rest) => denied.outside.push(env.home(rest).display().to_string()),
                None if pattern.starts_with('/') => denied.outside.push(pattern),
                None => denied.files.push(format!("/{pattern}")),
            }
        }
        denied.broken_files.dedup();
        for list in [
            &mut denied.files,
            &mut denied.outside,
            &mut denied.claude_rules,
        ] {
            // Drop negated patterns, so that no rule undoes another.
            list.retain(|rule| !rule.starts_with('!'));
            list.sort();
            list.dedup();
        }
        denied
    }

    fn add_file(&mut self, path: &Path, text: Option<String>, origin: &RuleOrigin) {
        let text = text.filter(|text| !text.trim().is_empty());
        match text.map(|text| json5::from_str(&text)) {
            Some(Ok(settings)) => self.add(&settings, origin),
            Some(Err(_)) => self.broken_files.push(path.into()),
            None => {}
        }
    }

    fn add(&mut self, settings: &Value, origin: &RuleOrigin) {
        let lists = ["deny", "ask"].map(|key| settings["permissions"][key].as_array());
        let rules = lists.into_iter().flatten().flatten();
        for rule in rules.filter_map(Value::as_str) {
            self.claude_rules.push(rule.into());
            let Some(found) = pattern!(r"^(Read|Edit|Write)\(([^!].*)\)$").captures(rule) else {
                continue;
            };
            match (&found[1], origin.place_of(&found[2])) {
                ("Read", RulePlace::Project(pattern)) => self.files.push(pattern),
                ("Read", RulePlace::Outside(pattern)) => self.outside.push(pattern),
                (_, RulePlace::Project(pattern)) => self.unwritable.push(pattern),
                (_, RulePlace::Outside(_)) => {}
            }
        }
    }

    /// Returns a matcher of `files`, for paths relative to the top of the working tree.
    pub fn patterns(&self, prefix: &Path) -> Patterns {
        Patterns::new(prefix, &self.files)
    }

    /// Returns which of Claude Code's Bash, Edit and Write tools a rule denies completely.
    pub fn whole_tools(&self) -> Vec<&str> {
        let is_taken = |tool: &&str| self.claude_rules.iter().any(|rule| rule == tool);
        ["Bash", "Edit", "Write"]
            .into_iter()
            .filter(is_taken)
            .collect()
    }

    /// Returns the patterns of `files` that also apply to commands. Build folders and generated
    /// files are left out: people deny them to save tokens, and a build needs them.
    pub fn files_for_commands(&self) -> impl Iterator<Item = &String> {
        let is_for_the_build = |pattern: &str| {
            let name = pattern.trim_end_matches(['/', '*']).rsplit('/').next();
            let is_generated = pattern!(r"\.lock$|-lock\.\w+$|\.(pyc|min\.js)$");
            name.is_some_and(|name| BUILD_FOLDERS.contains(&name) || is_generated.is_match(name))
        };
        self.files.iter().filter(move |it| !is_for_the_build(it))
    }

    /// Returns the existing paths that are denied to commands in the project at `root`.
    pub fn paths_in(&self, root: &Path) -> Vec<PathBuf> {
        self.files_for_commands()
            .flat_map(|it| denied_paths::matches(root, it))
            .collect()
    }

    /// Returns the existing paths that are denied outside the project.
    pub fn paths_outside(&self) -> Vec<PathBuf> {
        let patterns = self.outside.iter();
        patterns
            .flat_map(|it| denied_paths::matches(Path::new("/"), it))
            .collect()
    }

    /// Returns every pattern as an absolute one. `roots` are the project's folder and its copy.
    pub fn absolute(&self, roots: &[&Path]) -> Vec<String> {
        [below_each(roots, &self.files), self.outside.clone()].concat()
    }

    /// Returns the rules in Claude Code's own syntax. Each path is also given in full, since Claude
    /// Code would look for a `/path` beside the file that has the rule.
    pub fn for_claude(&self, roots: &[&Path]) -> Vec<String> {
        let unread = self.absolute(roots).into_iter();
        let unwritten = below_each(roots, &self.unwritable).into_iter();
        let mut rules = self.claude_rules.clone();
        rules.extend(unread.map(|pattern| format!("Read(/{pattern})")));
        rules.extend(unwritten.map(|pattern| format!("Edit(/{pattern})")));
        rules
    }

    /// Returns a regular expression that matches a command which names a denied file. It guards
    /// against a mistake, not against a command that hides what it reads.
    pub fn mentions(&self) -> Option<String> {
        let names = self.files_for_commands().chain(&self.outside);
        let names: Vec<_> = names.filter_map(|pattern| mention(pattern)).collect();
        (!names.is_empty()).then(|| format!(r"(?:^|[^\w.-])(?:{})", names.join("|")))
    }
}

fn below_each(roots: &[&Path], patterns: &[String]) -> Vec<String> {
    let below = |root: &Path, pattern: &str| {
        let pattern = pattern.trim_end_matches('/');
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches('/');
        let root = root.to_string_lossy();
        let root = pattern!(r"[\[\]*?]").replace_all(&root, r"\$0");
        format!("{root}/{anywhere}{pattern}")
    };
    let each = |root: &&Path| {
        patterns
            .iter()
            .map(|it| below(root, it))
            .collect::<Vec<_>>()
    };
    roots.iter().flat_map(each).collect()
}

/// Returns a regular expression for the pattern's last part that is more than wildcards.
fn mention(pattern: &str) -> Option<String> {
    let parts: Vec<_> = pattern.split('/').collect();
    let is_named = |part: &&str| part.contains(|c| c != '*');
    let index = parts.iter().rposition(is_named)?;
    let name = regex::escape(parts[index]).replace(r"\*", r"[\w.*-]*");
    let is_folder = index + 1 < parts.len();
    let end = if is_folder { "/" } else { r"(?:$|[^\w.-])" };
    Some(name.replace(r"\?", ".") + end)
}

impl RuleOrigin<'_> {
    /// Resolves the path in a rule. `//path` is absolute, `~/path` is in the home folder, and
    /// `/path` is in the project.
    fn place_of(&self, written: &str) -> RulePlace {
        let path = if let Some(absolute) = written.strip_prefix("//") {
            Path::new("/").join(absolute)
        } else if let Some(rest) = written.strip_prefix("~/") {
            self.home.join(rest)
        } else {
            let relative = written.strip_prefix("./").unwrap_or(written);
            if !relative.trim_end_matches('/').contains('/') || relative.starts_with("**/") {
                return RulePlace::Project(relative.into());
            }
            self.folder.join(relative.trim_start_matches('/'))
        };
        match path.strip_prefix(self.root) {
            Ok(inside) => RulePlace::Project(format!("/{}", inside.display())),
            Err(_) if written.starts_with("//**/") => RulePlace::Project(written[2..].into()),
            Err(_) => RulePlace::Outside(path.to_string_lossy().into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn denied(rule: &str) -> Denied {
        let origin = RuleOrigin {
            folder: "/repo".as_ref(),
            root: "/repo/app".as_ref(),
            home: "/me".as_ref(),
        };
        let mut denied = Denied::default();
        denied.add(&json!({"permissions": {"ask": [rule]}}), &origin);
        denied
    }

    #[rstest]
    #[case("Read(./.env)", "/copy/**/.env")]
    #[case("Read(**/*.pem)", "/copy/**/*.pem")]
    #[case("Read(//**/*.pem)", "/copy/**/*.pem")]
    #[case("Read(/app/secrets/**)", "/copy/secrets/**")]
    #[case("Read(//repo/app/key)", "/copy/key")]
    #[case("Read(./other/key)", "/repo/other/key")]
    #[case("Read(~/.ssh/**)", "/me/.ssh/**")]
    fn a_rule_about_the_project_holds_in_its_copy(#[case] rule: &str, #[case] expected: &str) {
        assert_eq!(denied(rule).absolute(&["/copy".as_ref()]), [expected]);
    }

    #[rstest]
    #[case("Read(.env)", "cat ../.env | head", true)]
    #[case("Read(.env)", "grep -r process.env src", false)]
    #[case("Read(.env)", "cat .env.example", false)]
    #[case("Read(*.pem)", "cat keys/a.pem", true)]
    #[case("Read(/app/secrets/**)", "cat secrets/db", true)]
    #[case("Read(/app/secrets/**)", "grep secrets README.md", false)]
    #[case("Read(./build)", "npm run build", false)]
    #[case("Read(/app/node_modules/**)", "node_modules/.bin/tape", false)]
    #[case("Read(/app/build/signing.key)", "cat build/signing.key", true)]
    fn a_command_names_a_file(#[case] rule: &str, #[case] command: &str, #[case] names: bool) {
        let is_match = |mentions: String| regex::Regex::new(&mentions).unwrap().is_match(command);
        assert_eq!(denied(rule).mentions().is_some_and(is_match), names);
    }
}
