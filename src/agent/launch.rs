//! Turns a request for one call into a command line.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::facts::Facts;
use super::own_credentials::OwnCredentials;
use super::profile::Profile;
use super::rules::Denied;
use crate::call::ProcessSpec;
use crate::call::confine::Bounds;
use crate::engine::{Access, Agent};
use crate::store::env::Env;
use crate::store::{Project, short_path};

/// The seconds for which a CLI that streams events may be silent. It allows for a slow test run
/// inside one tool call.
const IDLE_TIMEOUT: u64 = 900;
const STREAM_LIMIT: u64 = 200_000_000;
/// The most bytes of plain-text output. It allows for an echo of the prompt before the reply.
const PLAIN_LIMIT: u64 = 2_000_000;

/// All that a vendor needs to build one call's command line.
pub struct LaunchRequest<'a> {
    pub agent: &'a Agent,
    pub profile: &'a Profile,
    pub access: Access,
    /// Set when the agent is offered web search and fetch tools.
    pub web: bool,
    /// Set when the agent's commands may reach the network, if its CLI controls that.
    pub network: bool,
    /// Set when paircode confines the call, so that the CLI starts no sandbox of its own.
    pub is_confined: bool,
    /// Set when the agent may not run any command, even to read a file.
    pub forbids_commands: bool,
    pub denied: &'a Denied,
    /// The id of the conversation that the call continues from. That conversation is not changed.
    pub branches_off: Option<&'a str>,
    /// The project's folder in the user's checkout.
    pub project: &'a Path,
    pub cwd: &'a Path,
    /// The path of the paircode binary.
    pub paircode: &'a Path,
    /// The call's private temporary folder.
    pub tmp: &'a Path,
    /// A folder that lasts through the stage, with the files that the prompt names.
    pub scratch: Option<&'a Path>,
    /// The folders besides `cwd` that the agent's commands may write to.
    pub caches: &'a [PathBuf],
    pub prompt: &'a str,
    pub schema: Option<&'a Value>,
}

impl LaunchRequest<'_> {
    /// Returns the folders that hold the project's files: the working folder and the checkout.
    pub(super) fn roots(&self) -> Vec<&Path> {
        let mut roots = vec![self.cwd, self.project];
        roots.dedup();
        roots
    }
}

/// The arguments, environment and paths of one call, as its vendor builds them.
pub struct Launch {
    facts: Facts,
    args: Vec<String>,
    /// A program, with its first arguments, that starts the agent's program and talks to it.
    pub(super) bridge: Option<(PathBuf, Vec<String>)>,
    pub env: Env,
    /// Where the CLI keeps its own state, which stays writable under confinement.
    pub state: Vec<PathBuf>,
    /// The hidden paths that the CLI must be able to read, besides its login.
    pub(super) readable: Vec<PathBuf>,
    pub(super) sockets: Vec<PathBuf>,
}

impl Launch {
    /// Sets up what every call has, before its vendor adds to it.
    pub(super) fn new(facts: Facts, request: &LaunchRequest, mut env: Env) -> Self {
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
            readable: scripts_of(request),
            sockets: vec![],
        }
    }

    /// Builds the call's spec, except for its folder and its timeout. `bounds` are those of any
    /// command, and this adds the agent's own paths to them.
    pub fn spec(
        &self,
        agent: &Agent,
        own: OwnCredentials,
        program: PathBuf,
        mut bounds: Option<Bounds>,
    ) -> ProcessSpec {
        let facts = self.facts;
        if let Some(bounds) = &mut bounds {
            bounds.readable.extend(own.files);
            bounds.readable.extend(self.readable.iter().cloned());
            bounds.readable.push(program.clone());
            bounds.writable.extend(self.state.iter().cloned());
            bounds.sockets.extend(self.sockets.iter().cloned());
        }
        let (program, args) = match self.bridge.clone() {
            Some((bridge, own)) => {
                let agents = vec![program.to_string_lossy().into()];
                (bridge, [own, agents, self.args.clone()].concat())
            }
            None => (program, self.args.clone()),
        };
        ProcessSpec {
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
            bounds,
            ..ProcessSpec::default()
        }
    }

    pub(super) fn args<T: ToString>(&mut self, args: impl IntoIterator<Item = T>) {
        self.args
            .extend(args.into_iter().map(|arg| arg.to_string()));
    }

    /// Gives the CLI access to the system's keyring, for a login that is kept there.
    pub(super) fn use_the_keyring(&mut self) {
        self.state.push(self.env.home("Library/Keychains"));
        let session = self.env.get("XDG_RUNTIME_DIR");
        self.sockets
            .extend(session.map(|folder| Path::new(folder).join("bus")));
    }

    /// Lets the CLI's file tools into the scratch folder.
    pub(super) fn open_scratch(&mut self, flag: &str, request: &LaunchRequest) {
        self.args(
            request
                .scratch
                .map(|path| format!("{flag}={}", path.display())),
        );
    }

    pub(super) fn effort(&mut self, flag: &str, agent: &Agent) {
        self.args(agent.options.effort.map(|it| format!("{flag}={it}")));
    }

    /// Adds `--model`, and then the user's own arguments.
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

/// Returns the files in the checkout that the agent's command line names, and the paircode binary.
/// For a script in its own folder it returns that folder, since a script may load others.
fn scripts_of(request: &LaunchRequest) -> Vec<PathBuf> {
    let options = &request.agent.options;
    let words = options.command.iter().chain(&options.args);
    let named = words.map(|word| {
        request
            .project
            .join(word.rsplit('=').next().unwrap_or(word))
    });
    let mut scripts = vec![request.paircode.to_owned()];
    for script in named
        .filter(|it| it.is_file())
        .filter_map(|it| it.canonicalize().ok())
    {
        let folder = script.parent().unwrap_or(&script);
        let is_its_own = folder
            .parent()
            .is_some_and(|it| it.starts_with(request.project))
            && !folder.ends_with(Project::DIR);
        scripts.push(if is_its_own {
            folder.into()
        } else {
            script.clone()
        });
    }
    scripts
}

/// Resolves the paths that the user listed under `writable` or a similar key.
pub fn granted(writable: &[String], project: &Path, env: &Env) -> Vec<PathBuf> {
    let path = |path: &String| {
        path.strip_prefix("~/")
            .or((path == "~").then_some(""))
            .map_or_else(|| project.join(path), |rest| env.home(rest))
    };
    writable.iter().map(path).collect()
}
