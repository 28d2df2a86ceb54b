//! The keys of `config.yaml` that are about jobs. Both a project's file and the user's accept them.

use std::collections::BTreeMap;
use std::path::Component;

use anyhow::{Result, ensure};

use super::project::Project;
use super::yaml::{self, Doc, Node};
use super::{files, focus_file, times};
use crate::engine::{Choices, Grants, Guideline, NamedCommand, ProjectSettings, letters};
use crate::text;

pub const NAME: &str = ".paircode/config.yaml";

pub(super) const KEYS: &[&str] = &[
    "setup",
    "verify",
    "lint",
    "copy",
    "exclude",
    "include",
    "deny",
    "env",
    "readable",
    "writable",
    "sockets",
    "unconfined",
    "guidelines",
    "reserve",
    "commit_records",
    "autopilot",
    "thorough",
    "worktree",
    "detach",
    "flow",
    "rounds",
    "convergence",
    "peers",
    "alpha",
    "context",
    "budget",
    "until",
    "gate",
    "timeout",
    "idle_timeout",
    "verify_timeout",
    "grace",
    "web",
];

/// The keys that only the user's file accepts. They are about the daemon, which serves every
/// project.
pub(super) const USER_KEYS: &[&str] = &[
    "max_calls",
    "max_calls_per_vendor",
    "notify",
    "desktop_notifications",
    "keep_awake",
];

/// The job settings from a `config.yaml`. A field is `None` if the file does not set it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobConfig {
    setup: Option<String>,
    verify: Option<Vec<NamedCommand>>,
    lint: Option<Vec<NamedCommand>>,
    copy: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
    include: Option<Vec<String>>,
    context: Option<Vec<String>>,
    deny: Vec<String>,
    /// What confined commands may use. The `unconfined` key is kept in the next field instead.
    grants: Grants,
    unconfined: Option<bool>,
    guidelines: Option<Vec<Guideline>>,
    reserve: Option<u8>,
    pub commit_records: Option<bool>,
    pub worktree: Option<bool>,
    pub detach: Option<bool>,
    /// Defaults for the other flags.
    pub choices: Choices,
    /// The `file:line: ` prefix of each key, for reporting a mistake that is found only later.
    pub places: BTreeMap<&'static str, String>,
}

/// Returns the text of the project's `config.yaml`, or `None` if there is no such file.
pub fn read_text(project: &Project) -> Result<Option<String>> {
    let text = files::read_text(&project.config(), files::SETTINGS_LIMIT)?;
    let misnamed = project.config().with_extension("yml");
    ensure!(
        text.is_some() || !misnamed.exists(),
        ".paircode/config.yml is not read; rename it to config.yaml"
    );
    Ok(text)
}

pub fn parse(source: &str) -> Result<JobConfig> {
    let doc = Doc::parse(NAME, source, 0)?;
    let mut config = JobConfig::default();
    for (key, value) in doc.root().entries(&[KEYS, USER_KEYS].concat())? {
        if USER_KEYS.contains(&key) {
            return Err(value.error_at_key(format!(
                "`{key}` applies to all projects; move it to config.yaml in the per-user folder, \
                 which `paircode doctor` names"
            )));
        }
        config.read_key(key, value)?;
    }
    Ok(config)
}

impl JobConfig {
    pub(super) fn read_key(&mut self, key: &'static str, value: Node) -> Result<()> {
        self.places.insert(key, value.error_at_key("").to_string());
        let choices = &mut self.choices;
        match key {
            "setup" => self.setup = Some(setup(value)?),
            "verify" => self.verify = Some(verify(value)?),
            "lint" => self.lint = Some(verify(value)?),
            "copy" => self.copy = Some(patterns(value)?),
            "exclude" => self.exclude = Some(patterns(value)?),
            "include" => self.include = Some(patterns(value)?),
            "context" => self.context = Some(value.names()?),
            "deny" => self.deny = denied(value)?,
            "env" => self.grants.env = variables(value)?,
            "readable" => self.grants.readable = paths(value)?,
            "writable" => self.grants.writable = paths(value)?,
            "sockets" => self.grants.sockets = paths(value)?,
            "unconfined" => self.unconfined = Some(value.read(yaml::switch)?),
            "guidelines" => self.guidelines = Some(guidelines(value)?),
            "reserve" => self.reserve = Some(value.read(yaml::percentage)?),
            "commit_records" => self.commit_records = Some(value.read(yaml::switch)?),
            "worktree" => self.worktree = Some(value.read(yaml::switch)?),
            "detach" => self.detach = Some(value.read(yaml::switch)?),
            "autopilot" => choices.autopilot = Some(value.read(yaml::switch)?),
            "thorough" => {
                if value.read(yaml::switch)? {
                    choices.quiet = Some(Choices::THOROUGH);
                }
            }
            "rounds" => choices.rounds = Some(value.read(yaml::positive)?),
            "peers" => choices.include = Some(value.names()?).filter(|ids| !ids.is_empty()),
            "budget" => choices.budget = Some(value.read(yaml::budget)?),
            "until" => choices.until = Some(value.read(times::until)?),
            "gate" => choices.gate = Some(value.read(focus_file::gate_mode)?),
            _ => focus_file::read_key(key, value, choices)?,
        }
        Ok(())
    }

    /// Merges two configs: each key that this one leaves out is taken from `weaker`.
    ///
    /// For `deny`, `web` and `reserve` the stricter value wins, since a project's file can come
    /// with a clone. The lists of what confined commands may use are joined.
    pub fn over(self, weaker: JobConfig) -> Self {
        let mut choices = weaker.choices.clone();
        choices.overlay(&self.choices);
        if let (Some(web), Some(allowed)) = (&mut choices.web, weaker.choices.web) {
            web.retain(|stage| allowed.contains(stage));
        }
        Self {
            setup: self.setup.or(weaker.setup),
            verify: self.verify.or(weaker.verify),
            lint: self.lint.or(weaker.lint),
            copy: self.copy.or(weaker.copy),
            exclude: self.exclude.or(weaker.exclude),
            include: self.include.or(weaker.include),
            context: self.context.or(weaker.context),
            deny: [weaker.deny, self.deny].concat(),
            grants: Grants {
                env: [weaker.grants.env, self.grants.env].concat(),
                readable: [weaker.grants.readable, self.grants.readable].concat(),
                writable: [weaker.grants.writable, self.grants.writable].concat(),
                sockets: [weaker.grants.sockets, self.grants.sockets].concat(),
                ..Grants::default()
            },
            unconfined: self.unconfined.or(weaker.unconfined),
            guidelines: self.guidelines.or(weaker.guidelines),
            reserve: self.reserve.max(weaker.reserve),
            commit_records: self.commit_records.or(weaker.commit_records),
            worktree: self.worktree.or(weaker.worktree),
            detach: self.detach.or(weaker.detach),
            places: weaker.places.into_iter().chain(self.places).collect(),
            choices,
        }
    }

    pub fn project_settings(&self) -> ProjectSettings {
        ProjectSettings {
            setup: self.setup.clone(),
            verify: self.verify.clone(),
            lint: self.lint.clone(),
            copy: self.copy.clone().unwrap_or_default(),
            exclude: self.exclude.clone().unwrap_or_default(),
            include: self.include.clone().unwrap_or_default(),
            context: self.context.clone().unwrap_or_default(),
            deny: self.deny.clone(),
            guidelines: self.guidelines.clone(),
            reserve: self.reserve,
            grants: Grants {
                unconfined: self.unconfined == Some(true),
                ..self.grants.clone()
            },
        }
    }
}

/// Reads a command, without the curly quotes and no-break spaces that pasting may have added.
fn command(value: Node) -> Result<String> {
    let text = value.string()?.replace('\u{a0}', " ");
    let text = text.trim();
    let unquoted = [('“', '”'), ('‘', '’')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    Ok(focus_file::verify(unquoted.unwrap_or(text)))
}

/// Reads `setup`: one command, or a list of them that stops at the first failure.
fn setup(value: Node) -> Result<String> {
    let mut commands = value
        .items()
        .into_iter()
        .map(command)
        .collect::<Result<Vec<_>>>()?;
    commands.retain(|command| !command.is_empty());
    Ok(match &commands[..] {
        [only] if letters(only) == "false" => String::new(),
        [only] => only.clone(),
        several => text::list(several.iter().map(|it| format!("{{ {it}\n}}")), " && "),
    })
}

/// Reads `verify` or `lint`: one command, a list of them, or several by name.
fn verify(value: Node) -> Result<Vec<NamedCommand>> {
    let mut commands = vec![];
    for (index, item) in value.items().into_iter().enumerate() {
        if !item.is_map() {
            let name = if value.is_list() {
                format!("command {}", index + 1)
            } else {
                String::new()
            };
            commands.push(NamedCommand {
                name,
                command: command(item)?,
            });
            continue;
        }
        for (name, named) in item.named_entries() {
            if named.is_empty() {
                let cause = format!(
                    "`{}` has no command; add one, or take the line out",
                    text::line(name, 60)
                );
                return Err(named.error_at_key(cause));
            }
            commands.push(NamedCommand {
                name: text::line(name, 60),
                command: command(named)?,
            });
        }
    }
    commands.retain(|named| !named.command.is_empty());
    Ok(commands)
}

/// Reads a list of variable names. The error does not repeat the input, which may be a secret.
pub(super) fn variables(value: Node) -> Result<Vec<String>> {
    let names = if value.is_map() {
        None
    } else {
        Some(value.names()?)
    };
    let is_a_name = |name: &String| text::pattern!(r"^[A-Za-z_]\w*$").is_match(name);
    let names = names.filter(|names| names.iter().all(is_a_name));
    names.ok_or_else(|| {
        value.error_at_key("`env` takes the names of variables, as in `env: [STRIPE_KEY]`; set their values in your shell")
    })
}

fn paths(value: Node) -> Result<Vec<String>> {
    value.items().iter().map(Node::name).collect()
}

fn denied(value: Node) -> Result<Vec<String>> {
    let patterns = patterns(value)?;
    match patterns.iter().find(|pattern| pattern.starts_with('!')) {
        Some(exception) => Err(value.error(format!(
            "\"{exception}\": `deny` does not allow `!` patterns; write narrower patterns"
        ))),
        None => Ok(patterns),
    }
}

/// Reads `guidelines`: plain files apply to all work, and `pattern: file` to changes in some paths.
fn guidelines(value: Node) -> Result<Vec<Guideline>> {
    let mut guidelines = vec![];
    let mut add = |files: Node, paths: Vec<String>| {
        for name in files.names()?.iter().filter(|name| letters(name) != "none") {
            let file = pattern(name, files)?.trim_start_matches('/').to_owned();
            // This key needs no trust, so it must not be able to name a file of credentials.
            if !text::pattern!(r"(?i)\.(mdc?|txt|rst)$").is_match(&file) {
                let cause = format!("\"{file}\" is not a document; name a .md, .txt or .rst file");
                return Err(files.error(cause));
            }
            let paths = paths.clone();
            guidelines.push(Guideline { file, paths });
        }
        anyhow::Ok(())
    };
    for item in value.items() {
        if !item.is_map() {
            add(item, vec![])?;
        }
        for (path, files) in item.named_entries() {
            add(files, vec![pattern(path.trim(), files)?])?;
        }
    }
    Ok(guidelines)
}

fn patterns(value: Node) -> Result<Vec<String>> {
    let mut patterns = vec![];
    for item in value.items() {
        let has_braces = item.string()?.contains('{');
        let written = if has_braces {
            vec![item.name()?]
        } else {
            item.names()?
        };
        for one in written {
            patterns.push(pattern(&one, item)?);
        }
    }
    Ok(patterns)
}

/// Checks and returns one `.gitignore` pattern. A mistake is reported at `place`.
fn pattern(written: &str, place: Node) -> Result<String> {
    let mut parts = std::path::Path::new(written).components();
    if written.starts_with("~/") || parts.any(|part| part == Component::ParentDir) {
        let cause = format!("\"{written}\" leads out of the project; name a path inside it");
        return Err(place.error(cause));
    }
    let pattern = written
        .strip_prefix("./")
        .map_or(written.into(), |rest| format!("/{rest}"));
    if let Err(error) = ignore::gitignore::GitignoreBuilder::new(".").add_line(None, &pattern) {
        return Err(place.error(format!("{error}; write a pattern as in .gitignore")));
    }
    Ok(pattern)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    const CLEAN: &str = "setup: make deps\ncopy: [.env.test, /data]\nverify:\n  tests: make test\n  lint: make lint\nrounds: 5\nworktree: true\n";

    fn meaning(source: &str) -> JobConfig {
        JobConfig {
            places: BTreeMap::new(),
            ..parse(source).unwrap()
        }
    }

    #[rstest]
    #[case(
        "---\nSetup: “make\u{a0}deps”  # mine\nCOPY: .env.test, ./data\nverify: {tests: make test, lint: 'make lint'}\nrounds: \"5\"\nworktree: Yes"
    )]
    #[case(
        "setup:\n- make deps\ncopy:\n\u{a0}\u{a0}- .env.test\n\u{a0}\u{a0}- /data\n\nverify:\n- tests: |\n    make test\n- lint: make lint\nexclude:\nrounds: 5\nworktree: on\n"
    )]
    #[case(
        "setup: make deps\ncopy:\n\t- .env.test\n\t- /data\nverify:\n\ttests:\tmake test\n\tlint: make lint\nrounds: 5\nworktree: true\n"
    )]
    fn loose_spellings_read_the_same(#[case] source: &str) {
        assert_eq!(meaning(source), meaning(CLEAN));
    }

    #[rstest]
    #[case("setup: x\nset: y", ":2: unknown key \"set\"")]
    #[case(
        "rounds: 3\nverfy: x",
        ":2: unknown key \"verfy\"; did you mean \"verify\"?"
    )]
    #[case(
        "setup: x\n\nrounds: many",
        ":3: rounds: \"many\" is not a whole number"
    )]
    #[case("verify:\n  tests: a\n  lint:\n", ":3: `lint` has no command")]
    #[case("verify:\n  tests: a\n  lint: [b]\n", ":3: `lint` must be text")]
    #[case("verify:\n  tests: a\n  tests: b\n", ":3: this is not valid YAML")]
    #[case("setup: a\ncopy: b\nsetup: c\n", ":3: this is not valid YAML")]
    #[case(
        "setup: a\nexclude: *.min.js",
        ":2: this is not valid YAML (did not find expected alphabetic or numeric character); put text that begins with"
    )]
    #[case(
        "```yaml\nsetup: a\n```",
        ":1: this is not valid YAML (found character that cannot start any token, while scanning for the next token); take out the ``` lines"
    )]
    #[case("copy:\n- .env\n- ../keys", ":3: \"../keys\" leads out of the project")]
    #[case("rounds: 3\nmax_calls: 4", ":2: `max_calls` applies to all projects")]
    #[case(
        "rounds: 3\ndeny: [a, '!b']",
        ":2: \"!b\": `deny` does not allow `!` patterns"
    )]
    #[case("rounds: 3\nguidelines: .env", ":2: \".env\" is not a document")]
    #[case("rounds: 3\nweb: maybe", ":2: web is on, off, or stages")]
    #[case("gate: auto\nuntil: soon", ":2: until: give a time")]
    fn a_mistake_is_named_with_its_line(#[case] source: &str, #[case] expected: &str) {
        let error = parse(source).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{NAME}{expected}")), "{error}");
    }

    #[test]
    fn the_project_beats_the_user_key_by_key() {
        let merged = meaning("rounds: 5\ncopy: []").over(meaning("rounds: 9\ncopy: a\nsetup: b"));
        assert_eq!(merged, meaning("rounds: 5\ncopy: []\nsetup: b"));
    }

    #[test]
    fn a_project_cannot_loosen_what_the_user_has_closed() {
        let users = "web: plan\nreserve: 30\ndeny: a";
        let merged = meaning("web: on\nreserve: 0\ndeny: []").over(meaning(users));
        assert_eq!(merged, meaning(users));
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn any_text_is_settings_or_a_located_error(source in r"((setup|verify|copy|until|a|1)|[-:,\[\]{}&*!'\x22 \n\t]|: |\n  |\PC){0,30}") {
            if let Err(error) = parse(&source) {
                prop_assert!(text::pattern!(r"^\.paircode/config\.yaml:\d+: ").is_match(&error.to_string()), "{error}");
            }
        }
    }
}
