//! From a request for one call to a command line.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::facts::Facts;
use super::profile::Profile;
use super::rules::Denied;
use crate::call::Spec;
use crate::engine::{Access, Agent};
use crate::store::env::Env;
use crate::store::short_path;

/// How long a CLI that streams events may be silent: longer than a slow test run inside one tool
/// call.
const IDLE_TIMEOUT: u64 = 900;
const STREAM_LIMIT: u64 = 200_000_000;
/// Room for an echo of the prompt before the reply.
const PLAIN_LIMIT: u64 = 2_000_000;

pub struct Request<'a> {
    pub agent: &'a Agent,
    pub profile: &'a Profile,
    pub access: Access,
    /// It is offered tools that search and fetch.
    pub web: bool,
    /// Its commands may reach the network, where its CLI has a say in that.
    pub network: bool,
    pub denied: &'a Denied,
    /// The id of the conversation that it goes on from, and leaves as it is.
    pub branches_off: Option<&'a str>,
    /// The project's folder in the user's checkout.
    pub project: &'a Path,
    pub cwd: &'a Path,
    /// paircode's own program.
    pub paircode: &'a Path,
    /// The call's private temporary folder.
    pub tmp: &'a Path,
    /// A folder that lasts through the stage, with the files that the prompt names.
    pub scratch: Option<&'a Path>,
    /// Where its commands may write besides `cwd`.
    pub caches: &'a [PathBuf],
    pub prompt: &'a str,
    pub schema: Option<&'a Value>,
}

impl Request<'_> {
    /// Where the project's files are: in its working folder, and in the checkout.
    pub(super) fn roots(&self) -> Vec<&Path> {
        let mut roots = vec![self.cwd, self.project];
        roots.dedup();
        roots
    }
}

pub struct Launch {
    facts: Facts,
    args: Vec<String>,
    /// A program, with its first arguments, that starts the agent's and talks to it.
    pub(super) bridge: Option<(PathBuf, Vec<String>)>,
    pub env: Env,
    /// Where the CLI keeps its own state, which stays writable under confinement.
    pub state: Vec<PathBuf>,
}

impl Launch {
    /// What every call has, before its vendor adds to it.
    pub(super) fn new(facts: Facts, request: &Request, mut env: Env) -> Self {
        // A script that is named relative to the project may not be in a peer's copy of it.
        let rooted = |arg: &String| {
            let path = request.project.join(arg);
            if !arg.starts_with('-') && arg.contains(['.', '/']) && path.is_file() {
                path.to_string_lossy().into()
            } else {
                arg.clone()
            }
        };
        env.0
            .retain(|name, _| !request.profile.unused_keys.contains(name));
        env.set_tmp(&short_path::to(request.tmp));
        let own_args = request.agent.options.command.iter().skip(1);
        Self {
            facts,
            args: own_args.map(rooted).collect(),
            bridge: None,
            env,
            state: vec![],
        }
    }

    /// All of a spec but its folder and its timeout. `writable` is `None` where we cannot confine.
    pub fn spec(&self, agent: &Agent, program: PathBuf, writable: Option<Vec<PathBuf>>) -> Spec {
        let facts = self.facts;
        let runs_unconfined = facts.own_sandbox || agent.options.unconfined;
        let (program, args) = match self.bridge.clone() {
            Some((bridge, own)) => {
                let agents = vec![program.to_string_lossy().into()];
                (bridge, [own, agents, self.args.clone()].concat())
            }
            None => (program, self.args.clone()),
        };
        Spec {
            program,
            args,
            idle_timeout: agent
                .options
                .idle_timeout
                .or(facts.streams.then_some(IDLE_TIMEOUT)),
            stdout_limit: if facts.streams {
                STREAM_LIMIT
            } else {
                PLAIN_LIMIT
            },
            last_events: facts.last_events.iter().map(ToString::to_string).collect(),
            writable: if runs_unconfined { None } else { writable },
            ..Spec::default()
        }
    }

    pub(super) fn args<T: ToString>(&mut self, args: impl IntoIterator<Item = T>) {
        self.args
            .extend(args.into_iter().map(|arg| arg.to_string()));
    }

    /// Lets the CLI's file tools into the scratch folder.
    pub(super) fn open_scratch(&mut self, flag: &str, request: &Request) {
        self.args(
            request
                .scratch
                .map(|path| format!("{flag}={}", path.display())),
        );
    }

    pub(super) fn effort(&mut self, flag: &str, agent: &Agent) {
        self.args(agent.options.effort.map(|it| format!("{flag}={it}")));
    }

    /// `--model`, and then the user's own arguments.
    pub(super) fn model_and_extras(&mut self, agent: &Agent) {
        self.args(
            agent
                .options
                .model
                .iter()
                .flat_map(|model| ["--model", model]),
        );
        self.args(&agent.options.args);
    }
}

/// What the user listed under `writable`, as paths.
pub fn granted(writable: &[String], project: &Path, env: &Env) -> Vec<PathBuf> {
    let path = |path: &String| {
        path.strip_prefix("~/")
            .map_or_else(|| project.join(path), |rest| env.home(rest))
    };
    writable.iter().map(path).collect()
}
