//! Reads peers.yaml.

use std::collections::BTreeMap;

use anyhow::Result;

use super::home::Home;
use super::project::Project;
use super::yaml::{self, Doc, Node};
use super::{concealed, files, job_config};
use crate::engine::{Agent, AgentId, AgentOptions, StageKind, StageOptions, Word, letters};
use crate::text;

pub const NAME: &str = ".paircode/peers.yaml";

const AGENT_KEYS: &[&str] = &[
    "id",
    "cli",
    "model",
    "effort",
    "stages",
    "mode",
    "priority",
    "command",
    "args",
    "writable",
    "env",
    "unconfined",
    "host",
    "auth",
    "daily_budget_usd",
    "daily_budget_requests",
    "daily_budget",
    "max_prompt_bytes",
    "idle_timeout",
    "reserve",
    "extra_usage",
    "mcp",
    "skills",
    "notes",
    "fallback",
];

/// The agents that one peers.yaml names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PeersFile {
    pub alpha: Option<Agent>,
    pub fallback: Option<Agent>,
    pub peers: Vec<Agent>,
}

impl PeersFile {
    /// Replaces each secret in the agents' arguments with a mark. Only this form is ever stored.
    pub fn concealed(mut self) -> Self {
        let alphas = self.alpha.iter_mut().chain(&mut self.fallback);
        for Agent { options, .. } in alphas.chain(&mut self.peers) {
            options.command = concealed::conceal_arguments(&options.command);
            options.args = concealed::conceal_arguments(&options.args);
        }
        self
    }

    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        self.alpha.iter().chain(&self.fallback).chain(&self.peers)
    }

    /// Merges two rosters. Alpha (with its fallback) comes from `weaker` if this one has no alpha,
    /// and the peers do if it has no peers.
    pub fn over(mut self, weaker: PeersFile) -> Self {
        if self.alpha.is_none() {
            self.alpha = weaker.alpha;
            self.fallback = self.fallback.or(weaker.fallback);
        }
        if self.peers.is_empty() {
            self.peers = weaker.peers;
        }
        self
    }
}

pub fn read(project: &Project, clis: &[&str]) -> Result<PeersFile> {
    parse(
        &files::read_text(&project.peers(), files::SETTINGS_LIMIT)?.unwrap_or_default(),
        clis,
    )
}

/// Reads the user's roster for all projects.
pub fn read_users(home: &Home, clis: &[&str]) -> Result<PeersFile> {
    let source = files::read_text(&home.peers(), files::SETTINGS_LIMIT)?.unwrap_or_default();
    parse_named(&home.peers().display().to_string(), &source, clis)
}

pub fn parse(source: &str, clis: &[&str]) -> Result<PeersFile> {
    parse_named(NAME, source, clis)
}

fn parse_named(name: &str, source: &str, clis: &[&str]) -> Result<PeersFile> {
    let doc = Doc::parse(name, source, 0)?;
    let mut file = PeersFile::default();
    for (key, node) in doc.root().entries(&["peers", "alpha", "fallback_alpha"])? {
        match key {
            "alpha" => {
                file.alpha = Some(agent(node, Some(AgentId::alpha()), clis)?);
                let nested = if node.is_map() {
                    node.entries(AGENT_KEYS)?
                } else {
                    vec![]
                };
                if let Some((_, fallback)) = nested.into_iter().find(|(key, _)| *key == "fallback")
                {
                    file.fallback = Some(agent(fallback, Some(AgentId::fallback()), clis)?);
                }
            }
            "fallback_alpha" => file.fallback = Some(agent(node, Some(AgentId::fallback()), clis)?),
            _ => {
                for item in node.items() {
                    if item.is_empty() || item.is_map() && item.entries(AGENT_KEYS)?.is_empty() {
                        continue;
                    }
                    let peer = agent(item, None, clis)?;
                    // Ids are used in file names, and some file systems ignore letter case.
                    if file
                        .peers
                        .iter()
                        .any(|other| other.id.as_str().eq_ignore_ascii_case(peer.id.as_str()))
                    {
                        return Err(item.error(format!(
                            "two peers have the id \"{}\"; give each its own",
                            peer.id
                        )));
                    }
                    file.peers.push(peer);
                }
            }
        }
    }
    Ok(file)
}

/// Parses `CLI[:MODEL]`, as `--alpha` takes it.
pub fn cli_and_model(text: &str, clis: &[&str]) -> Result<(String, Option<String>), String> {
    let (cli, model) = text
        .split_once(':')
        .map_or((text, None), |(cli, model)| (cli, Some(model.trim())));
    let known = clis
        .iter()
        .find(|known| letters(known) == letters(cli))
        .ok_or_else(|| text::unknown("cli", cli, clis))?;
    Ok((
        known.to_string(),
        model
            .filter(|model| !model.is_empty())
            .map(model_name)
            .transpose()?,
    ))
}

/// Checks a model's name. It becomes an argument, so it must not look like a flag.
fn model_name(name: &str) -> Result<String, String> {
    if name.starts_with('-') || name.contains(char::is_control) {
        return Err(format!(
            "\"{}\" is not the name of a model",
            text::line(name, 60)
        ));
    }
    Ok(name.into())
}

/// Reads `stages`: for each stage, either a model's name or a mapping with `model` and `effort`.
fn stages(node: Node) -> Result<BTreeMap<StageKind, StageOptions>> {
    let mut stages = BTreeMap::new();
    for (stage, there) in node.entries(&StageKind::words())? {
        let entries = if there.is_map() {
            there.entries(&["model", "effort"])?
        } else {
            vec![("model", there)]
        };
        let mut options = StageOptions::default();
        for (key, value) in entries {
            match key {
                "model" => options.model = Some(value.read(model_name)?),
                _ => options.effort = Some(value.word()?),
            }
        }
        stages.extend(StageKind::read(stage).map(|stage| (stage, options)));
    }
    Ok(stages)
}

/// Reads a list of names, and checks that they are safe to use in paths and arguments.
fn plain_names(node: Node) -> Result<Vec<String>> {
    let names = node.names()?;
    let is_plain = |name: &&String| text::pattern!(r"^\w[\w-]*$").is_match(name);
    match names.iter().find(|name| !is_plain(name)) {
        Some(name) => Err(node.error(format!(
            "\"{}\" is not a name; use letters, digits, `-` and `_`",
            text::line(name, 60)
        ))),
        None => Ok(names),
    }
}

fn agent(node: Node, fixed_id: Option<AgentId>, clis: &[&str]) -> Result<Agent> {
    let (mut id, mut cli, mut options) = (None, None, AgentOptions::default());
    let entries = if node.is_map() {
        node.entries(AGENT_KEYS)?
    } else {
        vec![("cli", node)]
    };
    for (key, value) in entries {
        match key {
            "id" => id = Some(value.read(|id| AgentId::try_from(id.to_owned()))?),
            "cli" => {
                let (name, model) =
                    cli_and_model(&value.name()?, clis).map_err(|cause| value.error(cause))?;
                (cli, options.model) = (Some(name), options.model.or(model));
            }
            "model" | "effort" if value.is_map() => {
                return Err(value.error_at_key(format!(
                    "for one stage, write `stages: {{plan: {{{key}: …}}}}`"
                )));
            }
            "model" => options.model = Some(value.read(model_name)?),
            "effort" => options.effort = Some(value.word()?),
            "stages" => options.stages = stages(value)?,
            "reserve" => options.reserve = Some(value.read(yaml::percentage)?),
            "extra_usage" => options.extra_usage = value.read(yaml::switch)?,
            "mcp" => options.mcp = plain_names(value)?,
            "skills" => options.skills = plain_names(value)?,
            "mode" => options.mode = value.word()?,
            "priority" => options.priority = value.word()?,
            "auth" => options.auth = Some(value.word()?),
            "command" => options.command = value.arguments()?,
            "args" => options.args = value.arguments()?,
            "env" => options.env = job_config::variables(value)?,
            "writable" => {
                options.writable = value
                    .items()
                    .iter()
                    .map(Node::name)
                    .collect::<Result<_>>()?
            }
            "unconfined" => options.unconfined = value.read(yaml::switch)?,
            "host" => options.host = Some(value.name()?),
            "daily_budget_usd" => options.daily_budget_usd = Some(value.read(yaml::dollars)?),
            "daily_budget_requests" => {
                options.daily_budget_requests = Some(value.read(yaml::count)?.into())
            }
            "max_prompt_bytes" => {
                options.max_prompt_bytes = Some(value.read(yaml::positive)? as usize)
            }
            "idle_timeout" => options.idle_timeout = Some(value.read(yaml::seconds)?),
            "fallback" if fixed_id != Some(AgentId::alpha()) => {
                return Err(value.error("only alpha can have a `fallback`"));
            }
            // `notes` and the Python paircode's `daily_budget` are free text for people.
            _ => {}
        }
    }
    let cli = cli.ok_or_else(|| {
        node.error(format!(
            "this agent has no `cli`; add one of: {}",
            clis.join(", ")
        ))
    })?;
    if matches!(cli.as_str(), "command" | "acp") && options.command.is_empty() {
        return Err(node.error(format!(
            "`cli: {cli}` needs the program to run; add `command: [my-agent, --flag]`"
        )));
    }
    let id = match (fixed_id, id) {
        (Some(fixed), _) => fixed,
        (None, Some(id)) if id.is_alpha() => {
            return Err(node.error(format!(
                "a peer cannot be called \"{id}\"; give it another id"
            )));
        }
        (None, Some(id)) => id,
        (None, None) if node.is_map() => {
            return Err(node.error(format!("this peer has no `id`; add `id: {cli}`")));
        }
        (None, None) => AgentId::try_from(cli.clone()).map_err(|cause| node.error(cause))?,
    };
    Ok(Agent { id, cli, options })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    const CLIS: &[&str] = &["codex", "command"];

    #[rstest]
    #[case("PEERS:\n- ID: a\n  Cli: Codex\n  Mode: Full_Fork\n  daily-budget-usd: \"$20\"\n")]
    #[case(
        "# mine\npeers:\n-\n- {}\n- id: a  # first\n  cli: “codex”\n  model: ''\n  mode: full \
         fork\n  daily_budget_usd: 20 USD\n"
    )]
    #[case(
        "---\nalpha:\npeers:\n\u{a0}\u{a0}- {id: a, cli: codex, mode: fullfork, daily_budget_usd: \
         20.00, notes: [x]}\n"
    )]
    fn loose_spellings_read_the_same(#[case] source: &str) {
        let clean = "peers:\n- {id: a, cli: codex, mode: full-fork, daily_budget_usd: 20}";
        assert_eq!(parse(source, CLIS).unwrap(), parse(clean, CLIS).unwrap());
    }

    #[rstest]
    #[case(
        "peers:\n- id: a\n  cli: codex\n  mode: fullfrok",
        ":4: unknown mode \"fullfrok\"; did you mean \"full-fork\"?"
    )]
    #[case(
        "peers:\n- id: a\n  cli: codex\n  modle: x",
        ":4: unknown key \"modle\"; did you mean \"mode"
    )]
    #[case("peers:\n- id: a\n\t\tcli: codex", ":3: this is not valid YAML")]
    #[case(
        "peers:\n- id: ../../x\n  cli: codex",
        ":2: id: \"../../x\" cannot be an id"
    )]
    #[case(
        "peers:\n- {id: a, cli: codex}\n- id: b",
        ":3: this agent has no `cli`"
    )]
    #[case(
        "peers:\n- {id: a, cli: codex, daily_budget_usd: '2,5'}",
        ":2: daily_budget_usd: \"2,5\" is not an amount"
    )]
    #[case(
        "peers:\n- {id: a, cli: codex, model: --yolo}",
        "not the name of a model"
    )]
    #[case(
        "peers:\n- {id: a, cli: codex}\n- {id: A, cli: codex}",
        ":3: two peers have the id"
    )]
    #[case(
        "alpha:\n  cli: codex\n  effort: hihg",
        ":3: unknown effort \"hihg\"; did you mean \"high\"?"
    )]
    #[case(
        "alpha:\n  cli: codex\n  stages:\n    pln: x",
        ":4: unknown key \"pln\""
    )]
    #[case(
        "alpha:\n  cli: codex\n  model: {plan: x}",
        ":3: for one stage, write `stages:"
    )]
    #[case(
        "alpha:\n  cli: codex\n  reserve: 0.2",
        ":3: reserve: \"0.2\" is not a percentage"
    )]
    #[case("alpha:\n  cli: codex\n  skills: [../x]", ":3: \"../x\" is not a name")]
    #[case("alpha: {cli: command}", ":1: `cli: command` needs the program")]
    fn an_error_names_the_line_and_the_fix(#[case] source: &str, #[case] expected: &str) {
        let error = parse(source, CLIS).unwrap_err().to_string();
        assert!(
            error.starts_with(NAME) && error.contains(expected),
            "{error}"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn any_text_is_a_roster_or_a_located_error(source in r"((peers|alpha|id|cli|command|mode|codex|a|1)|[-:,\[\]{}&*!'\x22 \n]|: |\n  |\PC){0,30}") {
            if let Err(error) = parse(&source, CLIS) {
                prop_assert!(text::pattern!(r"^\.paircode/peers\.yaml:\d+: ").is_match(&error.to_string()), "{error}");
            }
        }
    }
}
