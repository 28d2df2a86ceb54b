//! The vendors' CLIs. Each file builds one's command line, reads its output and names its failures.
//! To add a vendor, write one file that implements [`Vendor`], and list it in [`VENDORS`].

mod agy;
mod aider;
mod claude;
mod codex;
mod command;
mod failure;
mod gemini;
mod launch;
mod ollama;
mod opencode;
mod output;
pub mod reply;
pub mod roster;
mod schema;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use launch::{Launch, Request, granted};
pub use output::{Heard, Output, activity, hear};
pub use schema::schema;

use crate::call::confine;
use crate::engine::{Abilities, Agent, Failure, FailureKind, Machine};
use crate::store::concealed;
use crate::store::env::Env;

/// In the order in which they are picked as alpha.
pub const VENDORS: &[&dyn Vendor] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &agy::Agy,
    &opencode::Opencode,
    &aider::Aider,
    &ollama::Ollama,
    &command::Custom,
];

pub fn names() -> Vec<&'static str> {
    VENDORS.iter().map(|vendor| vendor.facts().name).collect()
}

pub fn vendor(name: &str) -> Result<&'static dyn Vendor> {
    VENDORS
        .iter()
        .copied()
        .find(|vendor| vendor.facts().name == name)
        .with_context(|| crate::text::unknown("cli", name, &names()))
}

/// What the engine needs to know of this machine and of each vendor.
pub fn machine(env: &Env) -> Machine {
    let abilities = |vendor: &&dyn Vendor| {
        let Facts {
            name,
            reads_files,
            edits,
            own_sandbox,
            ..
        } = vendor.facts();
        (
            name.to_owned(),
            Abilities {
                reads_files,
                edits,
                own_sandbox,
            },
        )
    };
    Machine {
        confines: confine::available(env),
        vendors: VENDORS.iter().map(abilities).collect(),
    }
}

pub trait Vendor: Sync {
    fn facts(&self) -> Facts;

    /// Finds out, for free, how this agent would run. An error is one sentence with the fix.
    fn profile(&self, _agent: &Agent, _env: &Env) -> Result<Profile> {
        Ok(Profile::default())
    }

    /// Whether it has a login or a key, if that can be told without a call.
    fn logged_in(&self, _agent: &Agent, _env: &Env) -> Option<bool> {
        None
    }

    /// Adds the arguments and the environment for one call.
    fn launch(&self, request: &Request, launch: &mut Launch) -> Result<()>;

    /// Defuses whatever the CLI would act on in a prompt, rather than pass to its model.
    fn guard(&self, prompt: String) -> String {
        prompt
    }

    /// Reads a call that ran to its end. Failures are told from the CLI's error channel, never from a reply.
    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure>;

    /// What one event of its output says that the agent is doing.
    fn activity(&self, _event: &Value) -> Option<String> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub name: &'static str,
    /// The command that installs it, and the one that logs in.
    pub install: &'static str,
    pub login: &'static str,
    pub reads_files: bool,
    pub edits: bool,
    /// It confines the commands that its model runs, and breaks inside our confinement.
    pub own_sandbox: bool,
    /// Its output is JSON events, so a long silence means that it hangs.
    pub streams: bool,
    pub last_events: &'static [&'static str],
    /// It can be held to a JSON schema.
    pub takes_schema: bool,
    pub prompt_bytes: usize,
    /// The variables that select an account.
    pub account_vars: &'static [&'static str],
    /// Each of its models has its own quota.
    pub quota_per_model: bool,
    /// It joins the roster by being installed.
    pub detected: bool,
    pub calls_at_once: usize,
}

impl Facts {
    /// What most coding agents are like.
    const USUAL: Facts = Facts {
        name: "",
        install: "",
        login: "",
        reads_files: true,
        edits: true,
        own_sandbox: false,
        streams: true,
        last_events: &[],
        takes_schema: false,
        prompt_bytes: 400_000,
        account_vars: &[],
        quota_per_model: false,
        detected: true,
        calls_at_once: 4,
    };
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub payer: Payer,
    /// Keys that are kept from the CLI, so that the login pays.
    pub unused_keys: Vec<String>,
    /// The model, where the vendor had to pick one.
    pub model: Option<String>,
    /// The name that the model is run under, if that is another.
    pub run_as: Option<String>,
    pub context_tokens: Option<usize>,
    pub prompt_bytes: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payer {
    Login,
    Key(String),
    Local,
    #[default]
    Unknown,
}

impl Profile {
    /// The most bytes of prompt that the agent is sent.
    pub fn room(&self, agent: &Agent, vendor: &dyn Vendor) -> usize {
        self.prompt_bytes
            .or(agent.options.max_prompt_bytes)
            .unwrap_or(vendor.facts().prompt_bytes)
    }

    pub fn who_pays(&self) -> String {
        let payer = match &self.payer {
            Payer::Login => "your login pays".to_owned(),
            Payer::Key(name) => format!("the key in {name} pays"),
            Payer::Local => "runs on your own hardware".into(),
            Payer::Unknown => "its own settings say who pays".into(),
        };
        if self.unused_keys.is_empty() {
            payer
        } else {
            format!("{payer}, not {}", self.unused_keys.join(" or "))
        }
    }

    /// A login goes ahead of a key that is merely in the environment.
    fn login_first(
        agent: &Agent,
        env: &Env,
        key: &str,
        logged_in: impl FnOnce(&Env) -> bool,
    ) -> Self {
        let mut without = env.clone();
        without.0.remove(key);
        match (env.get(key), agent.options.auth) {
            (None, _) => Profile {
                payer: Payer::Login,
                ..Profile::default()
            },
            (Some(_), auth)
                if auth.map_or_else(
                    || logged_in(&without),
                    |auth| auth == crate::engine::Auth::Login,
                ) =>
            {
                Profile {
                    payer: Payer::Login,
                    unused_keys: vec![key.into()],
                    ..Profile::default()
                }
            }
            (Some(_), _) => Profile {
                payer: Payer::Key(key.into()),
                ..Profile::default()
            },
        }
    }
}

/// The job's environment, less what tells a CLI that it runs inside another, and less the secrets of verify.
pub fn environment(env: &Env) -> Env {
    const NAMES: &[&str] = &[
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_ENV_FILE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_CHILD_SESSION",
        "AI_AGENT",
        "CODEX_THREAD_ID",
        "CODEX_SESSION_ID",
        "CODEX_CI",
        "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
        "GEMINI_CLI",
        "OPENCODE",
        "OPENCODE_PID",
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "OLDPWD",
    ];
    const PREFIXES: &[&str] = &[
        "CLAUDE_CODE_MESSAGING_",
        "CLAUDE_CODE_SESSION_",
        "CODEX_SANDBOX",
        "GEMINI_CLI_IDE_",
    ];
    let mut env = env.clone();
    env.0.retain(|name, _| {
        let tells_of_nesting =
            NAMES.contains(&name.as_str()) || PREFIXES.iter().any(|it| name.starts_with(it));
        !tells_of_nesting && !concealed::is_kept(name)
    });
    env
}

/// The program that an agent runs, or why there is none.
pub fn program(agent: &Agent, env: &Env, project: &Path) -> Result<PathBuf, Failure> {
    let name = agent.options.command.first().unwrap_or(&agent.cli);
    let named = name.strip_prefix("~/").map_or(name.clone(), |rest| {
        env.home(rest).to_string_lossy().into_owned()
    });
    env.which(&named, project).ok_or_else(|| {
        let why = match vendor(&agent.cli) {
            Ok(vendor) if agent.options.command.is_empty() => {
                format!(
                    "`{name}` is not on PATH; install it with `{}`",
                    vendor.facts().install
                )
            }
            _ => {
                format!("{name:?} is not a program that can be run; check its path and `chmod +x`")
            }
        };
        Failure::new(FailureKind::Missing, why)
    })
}

/// Asks an agent's CLI something that costs nothing, such as its version.
pub fn ask(agent: &Agent, env: &Env, args: &[&str]) -> Result<(bool, String)> {
    let program =
        program(agent, env, ".".as_ref()).map_err(|failure| anyhow::anyhow!(failure.detail))?;
    let mut command = environment(env).command(&program);
    command
        .args(agent.options.command.iter().skip(1))
        .args(args)
        .current_dir("/");
    crate::call::ask(&mut command, 30)
        .with_context(|| format!("`{} {}` failed", agent.cli, args.join(" ")))
}

/// Names the account whose limits this agent shares with every other job's, without holding a secret.
pub fn account(agent: &Agent, profile: &Profile, env: &Env) -> String {
    let Ok(facts) = vendor(&agent.cli).map(|vendor| vendor.facts()) else {
        return agent.cli.clone();
    };
    let used = facts
        .account_vars
        .iter()
        .filter(|name| !profile.unused_keys.iter().any(|unused| unused == *name));
    let values: Vec<_> = used.map(|name| env.get(name)).collect();
    let model = agent
        .options
        .model
        .as_ref()
        .filter(|_| facts.quota_per_model);
    // One script may serve several ids, each with an account of its own.
    let id = (agent.cli == "command").then_some(&agent.id);
    let identity =
        serde_json::json!([values, model, id, agent.options.command, agent.options.host]);
    format!(
        "{}-{}",
        agent.cli,
        &crate::text::sha256(identity.to_string())[..12]
    )
}
