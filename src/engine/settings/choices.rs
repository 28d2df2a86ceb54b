//! What the user chose: the flow, the limits and the roster.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::project::ProjectSettings;
use crate::engine::ids::{AgentId, Time};
use crate::engine::words::{Word, is_default, words};

words!(StageKind { Research = "research", Plan = "plan", Execute = "execute", Ask = "ask" });
words!(#[derive(Default)] Mode { #[default] OpinionOnly = "opinion-only", PairCode = "pair-code", FullFork = "full-fork" });
words!(#[derive(Default)] Priority { High = "high", #[default] Medium = "medium", Low = "low" });
words!(
    /// Who pays for a vendor's calls.
    Auth { Login = "login", Key = "key" }
);

words!(
    /// How hard a model thinks.
    Effort { Low = "low", Medium = "medium", High = "high", ExtraHigh = "xhigh", Max = "max" }
);

/// When the program pauses the job with a gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateMode {
    #[default]
    Auto,
    BetweenStages,
    EveryRounds(u32),
    Always,
}

/// One agent on the roster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub id: AgentId,
    pub cli: String,
    #[serde(flatten)]
    pub options: AgentOptions,
}

/// The settings of one agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentOptions {
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub effort: Option<Effort>,
    #[serde(skip_serializing_if = "is_default")]
    pub stages: BTreeMap<StageKind, StageOptions>,
    pub mode: Mode,
    pub priority: Priority,
    #[serde(skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    /// More places that the agent may write to under confinement.
    #[serde(skip_serializing_if = "is_default")]
    pub writable: Vec<String>,
    /// The names of secret variables that its calls get.
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<String>,
    /// Set when the user lets this agent, and the commands it writes, run with no confinement.
    #[serde(skip_serializing_if = "is_default")]
    pub unconfined: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Option<Auth>,
    #[serde(skip_serializing_if = "is_default")]
    pub daily_budget_usd: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub daily_budget_requests: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_prompt_bytes: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub idle_timeout: Option<u64>,
    /// The percentage of each limit of its plan that is kept for the user.
    #[serde(skip_serializing_if = "is_default")]
    pub reserve: Option<u8>,
    /// Set when it may go past its plan's limit, which is billed extra.
    #[serde(skip_serializing_if = "is_default")]
    pub extra_usage: bool,
    /// The MCP servers from the CLI's own settings that stay on.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub skills: Vec<String>,
}

/// What is different about an agent in one stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StageOptions {
    pub model: Option<String>,
    pub effort: Option<Effort>,
}

impl Agent {
    /// Returns the agent with its model and effort for this stage. `None` means before the first
    /// stage.
    pub fn in_stage(&self, stage: Option<StageKind>) -> Agent {
        let mut agent = self.clone();
        if let Some(there) = stage.and_then(|stage| self.options.stages.get(&stage)) {
            agent.options.model = there.model.clone().or(agent.options.model);
            agent.options.effort = there.effort.or(agent.options.effort);
        }
        agent
    }

    /// Returns the agent with the project's reserve, unless it has its own.
    pub fn in_project(mut self, project: &ProjectSettings) -> Agent {
        self.options.reserve = self.options.reserve.or(project.reserve);
        self
    }

    /// Returns the name shown to users: `claude` or `claude:opus`.
    pub fn label(&self) -> String {
        match &self.options.model {
            Some(model) => format!("{}:{model}", self.cli),
            None => self.cli.clone(),
        }
    }

    pub fn same_vendor(&self, other: &Agent) -> bool {
        let is_the_same = self.cli == other.cli && self.options.command == other.options.command;
        is_the_same || self.is_over_acp(&other.cli) || other.is_over_acp(&self.cli)
    }

    fn is_over_acp(&self, cli: &str) -> bool {
        let program = self.options.command.first().map(Path::new);
        self.cli == "acp" && program.is_some_and(|program| program.ends_with(cli))
    }
}

/// The agents of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub alpha: Agent,
    /// Set when alpha can edit files, which `execute` needs.
    pub alpha_edits: bool,
    pub fallback: Option<Agent>,
    /// The peers, highest priority first.
    pub peers: Vec<Agent>,
}

impl Roster {
    pub fn all(&self) -> impl Iterator<Item = &Agent> {
        [&self.alpha]
            .into_iter()
            .chain(&self.fallback)
            .chain(&self.peers)
    }

    pub fn get(&self, id: &AgentId) -> Option<&Agent> {
        self.all().find(|agent| agent.id == *id)
    }

    /// Alpha, and then its fallback.
    pub fn alphas(&self) -> impl Iterator<Item = &Agent> {
        [&self.alpha].into_iter().chain(&self.fallback)
    }

    pub fn can_run(&self, stage: StageKind) -> bool {
        stage != StageKind::Execute || self.alpha_edits
    }
}

/// Declares [`Choices`], so that the list of keys is written once.
macro_rules! choices {
    ($($(#[$about:meta])* $key:ident: $kind:ty),+ $(,)?) => {
        /// Choices from flags or from FOCUS.md. `None` means "not said".
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Choices { $($(#[$about])* #[serde(skip_serializing_if = "is_default")] pub $key: Option<$kind>),+ }

        impl Choices {
            /// Takes every choice that `newer` makes.
            pub fn overlay(&mut self, newer: &Choices) {
                $(if newer.$key.is_some() { self.$key = newer.$key.clone(); })+
            }

            /// Takes every key that differs between two readings of a file: the latest edit wins.
            pub fn follow_edit(&mut self, before: &Choices, after: &Choices) {
                $(if before.$key != after.$key { self.$key = after.$key.clone(); })+
            }
        }
    };
}

choices! {
    topic: String,
    /// Free text from FOCUS.md, for every prompt.
    notes: String,
    /// The stages to run. Empty means that alpha picks.
    flow: Vec<StageKind>,
    autopilot: bool,
    rounds: u32,
    stage_rounds: BTreeMap<StageKind, u32>,
    quiet: u32,
    gate: GateMode,
    /// The test command, which overrides `config.yaml`. Empty means none, and no detection.
    verify: String,
    timeout: u64,
    idle_timeout: u64,
    verify_timeout: u64,
    grace: u64,
    budget: f64,
    until: Time,
    /// The agent to use as alpha, as `CLI[:MODEL]`.
    alpha: String,
    include: Vec<String>,
    exclude: Vec<String>,
    /// The stages in which agents may search and fetch.
    web: Vec<StageKind>,
}

impl Choices {
    /// The number of quiet rounds that `--thorough` asks for.
    pub const THOROUGH: u32 = 3;

    pub fn autopilot(&self) -> bool {
        self.autopilot.unwrap_or(false)
    }

    pub fn flow(&self) -> &[StageKind] {
        self.flow.as_deref().unwrap_or(StageKind::ALL)
    }

    pub fn web(&self) -> &[StageKind] {
        let usual = &[StageKind::Research, StageKind::Plan];
        self.web.as_deref().unwrap_or(usual)
    }

    /// The round limit, which counts the cold draft.
    pub fn rounds(&self) -> u32 {
        // The draft, a round that finds something, and the quiet ones.
        let just_enough = self.quiet.unwrap_or(1).saturating_add(2);
        self.rounds
            .unwrap_or(if self.autopilot() { 20 } else { just_enough })
    }

    pub fn rounds_in(&self, stage: StageKind) -> u32 {
        self.stage_rounds
            .as_ref()
            .and_then(|each| each.get(&stage).copied())
            .unwrap_or(self.rounds())
    }

    /// How many quiet rounds in a row settle a stage. A low round limit lowers that, or the stage
    /// could never converge.
    pub fn quiet_in(&self, stage: StageKind) -> u32 {
        self.quiet_wanted(stage)
            .min(self.review_rounds(stage))
            .max(1)
    }

    fn quiet_wanted(&self, stage: StageKind) -> u32 {
        let is_unwatched_code = stage == StageKind::Execute && self.autopilot();
        self.quiet.unwrap_or(if is_unwatched_code { 2 } else { 1 })
    }

    pub fn review_rounds(&self, stage: StageKind) -> u32 {
        self.rounds_in(stage).saturating_sub(1)
    }

    /// Seconds for a call that writes no code.
    pub fn call_timeout(&self) -> u64 {
        self.timeout.unwrap_or(600)
    }

    /// Seconds for a call that writes code.
    pub fn coding_timeout(&self) -> u64 {
        self.timeout.unwrap_or(3600)
    }

    pub fn verify_timeout(&self) -> u64 {
        self.verify_timeout.unwrap_or(1800)
    }
}

/// All the settings of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The choices that are in force.
    pub choices: Choices,
    /// FOCUS.md as last read, to tell which keys an edit changed.
    pub file: Choices,
    /// A hash of FOCUS.md and the project's peers.yaml, config.yaml and prompts as last read.
    #[serde(default)]
    pub digest: String,
    pub roster: Roster,
    /// The project's replacements for the built-in prompts, by file name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompts: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub project: ProjectSettings,
    /// The test command, as detected from the project's files when the job was submitted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detected: Option<String>,
}

impl Settings {
    /// The commands in these settings that are not among those that the user has allowed.
    pub fn untrusted(&self, allowed: &BTreeSet<String>) -> BTreeSet<String> {
        let mut commands = commands_to_trust(self.roster.all(), self.choices.verify.as_deref());
        commands.extend(self.project.to_trust());
        &commands - allowed
    }
}

/// Returns what these settings would run or allow, one line each, exactly as the user is asked to
/// trust it.
pub fn commands_to_trust<'a>(
    agents: impl Iterator<Item = &'a Agent>,
    verify: Option<&str>,
) -> BTreeSet<String> {
    // Debug quoting shows every character, so no command can hide behind an escape code.
    let mut lines = BTreeSet::new();
    for Agent { id, cli, options } in agents {
        if !options.command.is_empty() {
            lines.insert(format!("command: {:?}", options.command));
        }
        if !options.args.is_empty() {
            lines.insert(format!("args for {cli}: {:?}", options.args));
        }
        for path in &options.writable {
            lines.insert(format!("writable by {id}: {path:?}"));
        }
        for name in &options.env {
            lines.insert(format!("variable for {id}: {name:?}"));
        }
        if let Some(host) = &options.host {
            lines.insert(format!("host for {cli}: {host:?}"));
        }
        for server in &options.mcp {
            lines.insert(format!("MCP server for {cli}: {server:?}"));
        }
        if options.extra_usage {
            lines.insert(format!("paid extra usage for {id} ({cli})"));
        }
        if options.unconfined {
            lines.insert(format!("no confinement for {id} ({cli})"));
        }
    }
    if let Some(verify) = verify
        && !verify.is_empty()
    {
        lines.insert(format!("verify: {verify:?}"));
    }
    lines
}

pub fn ask_for_trust(commands: &BTreeSet<String>) -> String {
    let shown = commands
        .iter()
        .map(|command| crate::text::line(command, 200));
    format!(
        "this project's files name commands that you have not allowed ({}); read them, and run \
         `paircode trust`",
        crate::text::list(shown, "; ")
    )
}
