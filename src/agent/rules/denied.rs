//! Deny rules: `deny` in config.yaml, and the `permissions` in Claude Code's settings. A file that
//! one of them keeps from being read is kept from every vendor's agent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::store::env::Env;
use crate::text::pattern;
use crate::workspace::Patterns;
use crate::workspace::standing_files::{StandingFiles, read_start};

const PROJECTS_SETTINGS: &[&str] = &[".claude/settings.json", ".claude/settings.local.json"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Denied {
    /// Patterns as in a `.gitignore` in the project's folder.
    pub files: Vec<String>,
    /// Absolute patterns, for files elsewhere.
    pub outside: Vec<String>,
    /// The same as `files`, for those that Claude Code may read and not edit.
    unwritable: Vec<String>,
    /// Its rules as they were written. One that would ask counts, since nobody is there to answer.
    claudes: Vec<String>,
}

/// Where the paths of one settings file start from.
struct Origin<'a> {
    /// The folder that has the `.claude`.
    folder: &'a Path,
    root: &'a Path,
    home: &'a Path,
}

enum Place {
    Project(String),
    Outside(String),
}

impl Denied {
    /// `folders` and `prefix` are from the top of the working tree.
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
        let mut sources = vec![(root.clone(), read_start(&users))];
        for folder in folders {
            let read = |name| (files.top.join(folder), files.read(&folder.join(name)));
            sources.extend(PROJECTS_SETTINGS.iter().map(read));
        }
        for (folder, settings) in &sources {
            let settings = json5::from_str(settings.as_deref().unwrap_or_default());
            denied.add(
                &settings.unwrap_or_default(),
                &Origin { folder, root, home },
            );
        }
        for list in [&mut denied.files, &mut denied.outside, &mut denied.claudes] {
            // No rule undoes another.
            list.retain(|rule| !rule.starts_with('!'));
            list.sort();
            list.dedup();
        }
        denied
    }

    fn add(&mut self, settings: &Value, origin: &Origin) {
        let lists = ["deny", "ask"].map(|key| settings["permissions"][key].as_array());
        let rules = lists.into_iter().flatten().flatten();
        for rule in rules.filter_map(Value::as_str) {
            self.claudes.push(rule.into());
            let Some(found) = pattern!(r"^(Read|Edit|Write)\(([^!].*)\)$").captures(rule) else {
                continue;
            };
            match (&found[1], origin.place_of(&found[2])) {
                ("Read", Place::Project(pattern)) => self.files.push(pattern),
                ("Read", Place::Outside(pattern)) => self.outside.push(pattern),
                (_, Place::Project(pattern)) => self.unwritable.push(pattern),
                (_, Place::Outside(_)) => {}
            }
        }
    }

    /// For paths from the top of the working tree.
    pub fn patterns(&self, prefix: &Path) -> Patterns {
        Patterns::new(prefix, &self.files)
    }

    /// Every pattern as an absolute one. `roots` are the project's folder and its copy.
    pub fn absolute(&self, roots: &[&Path]) -> Vec<String> {
        [below_each(roots, &self.files), self.outside.clone()].concat()
    }

    /// The rules in Claude Code's own terms. It would look for a `/path` beside the file that has
    /// the rule, so each is also given in full.
    pub fn for_claude(&self, roots: &[&Path]) -> Vec<String> {
        let unread = self.absolute(roots).into_iter();
        let unwritten = below_each(roots, &self.unwritable).into_iter();
        let mut rules = self.claudes.clone();
        rules.extend(unread.map(|pattern| format!("Read(/{pattern})")));
        rules.extend(unwritten.map(|pattern| format!("Edit(/{pattern})")));
        rules
    }

    /// A regular expression for a command that names a denied file. It guards against a mistake,
    /// and not against a command that hides what it reads.
    pub fn mentions(&self) -> Option<String> {
        let names = self.files.iter().chain(&self.outside);
        let names: Vec<_> = names.filter_map(|pattern| mention(pattern)).collect();
        (!names.is_empty()).then(|| format!(r"(?:^|[^\w.-])(?:{})", names.join("|")))
    }
}

fn below_each(roots: &[&Path], patterns: &[String]) -> Vec<String> {
    let below = |root: &Path, pattern: &str| {
        let pattern = pattern.trim_end_matches('/');
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches('/');
        format!("{}/{anywhere}{pattern}", root.display())
    };
    let each = |root: &&Path| {
        patterns
            .iter()
            .map(|it| below(root, it))
            .collect::<Vec<_>>()
    };
    roots.iter().flat_map(each).collect()
}

/// The pattern's last part that is more than wildcards.
fn mention(pattern: &str) -> Option<String> {
    let parts: Vec<_> = pattern.split('/').collect();
    let is_named = |part: &&str| part.contains(|c| c != '*');
    let index = parts.iter().rposition(is_named)?;
    let name = regex::escape(parts[index]).replace(r"\*", r"[\w.*-]*");
    let is_folder = index + 1 < parts.len();
    let end = if is_folder { "/" } else { r"(?:$|[^\w.-])" };
    Some(name.replace(r"\?", ".") + end)
}

impl Origin<'_> {
    /// `//path` is absolute, `~/path` is in the home folder, and `/path` is in the project.
    fn place_of(&self, written: &str) -> Place {
        let path = if let Some(absolute) = written.strip_prefix("//") {
            Path::new("/").join(absolute)
        } else if let Some(rest) = written.strip_prefix("~/") {
            self.home.join(rest)
        } else {
            let relative = written.strip_prefix("./").unwrap_or(written);
            if !relative.trim_end_matches('/').contains('/') || relative.starts_with("**/") {
                return Place::Project(relative.into());
            }
            self.folder.join(relative.trim_start_matches('/'))
        };
        match path.strip_prefix(self.root) {
            Ok(inside) => Place::Project(format!("/{}", inside.display())),
            Err(_) if written.starts_with("//**/") => Place::Project(written[2..].into()),
            Err(_) => Place::Outside(path.to_string_lossy().into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn denied(rule: &str) -> Denied {
        let origin = Origin {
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
    fn a_command_names_a_file(#[case] rule: &str, #[case] command: &str, #[case] names: bool) {
        let mentions = regex::Regex::new(&denied(rule).mentions().unwrap()).unwrap();
        assert_eq!(mentions.is_match(command), names);
    }
}
