//! What paircode needs of each vendor's CLI.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::facts::Facts;
use super::launch::{Launch, LaunchRequest};
use super::output::{Heard, Output};
use super::own_credentials::OwnCredentials;
use super::profile::{Payer, Profile};
use super::program::ask;
use crate::engine::{Agent, Failure, Quota};
use crate::store::env::Env;
use crate::text;

pub trait Vendor: Sync {
    fn facts(&self) -> Facts;

    /// Finds out, for free, how this agent would run. An error is one sentence with the fix.
    fn profile(&self, _agent: &Agent, _env: &Env) -> Result<Profile> {
        Ok(Profile::default())
    }

    /// The files and folders that hold its login. Only its own calls can read them.
    fn logins(&self, _env: &Env) -> Vec<PathBuf> {
        vec![]
    }

    /// What this agent's calls get of the user's secrets.
    fn credentials(&self, _agent: &Agent, env: &Env) -> OwnCredentials {
        OwnCredentials::new(self.facts().keys, self.logins(env))
    }

    /// Whether the sandbox that it has of its own starts here, if it has one.
    fn own_sandbox_starts(&self, _agent: &Agent, _env: &Env) -> Option<bool> {
        None
    }

    /// Whether it has a login or a key, if that can be told without a call.
    fn logged_in(&self, _agent: &Agent, _env: &Env) -> Option<bool> {
        None
    }

    /// What is left of its login's quota, if that can be told without a call.
    fn quota(&self, _agent: &Agent, _env: &Env) -> Option<Quota> {
        None
    }

    /// The MCP servers in the user's own settings for it, which `mcp` may name.
    fn mcp_servers(&self, _project: &Path, _env: &Env) -> Vec<String> {
        vec![]
    }

    /// Why it would do more harm than good among capable agents.
    fn weakness(&self, _agent: &Agent, _env: &Env) -> Option<String> {
        None
    }

    /// As a host: the id of the conversation in which it calls an MCP tool with this `_meta`.
    fn conversation(&self, _meta: &Value, _env: &Env) -> Option<String> {
        None
    }

    /// Adds the arguments and the environment for one call.
    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()>;

    /// Defuses whatever the CLI would act on in a prompt, rather than pass to its model.
    fn guard(&self, prompt: String) -> String {
        prompt
    }

    /// Reads a call that ran to its end. Failures are told from the CLI's error channel, never from
    /// a reply.
    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure>;

    /// Saves what must outlast a call, however that ended.
    fn finish(&self, _env_of_call: &Env, _env_of_job: &Env) -> std::io::Result<()> {
        Ok(())
    }

    /// What one event of its output says that the agent is doing.
    fn activity(&self, _event: &Value) -> Option<String> {
        None
    }
}

impl dyn Vendor {
    /// The command line and the environment for one call.
    pub fn command_line(&self, request: &LaunchRequest, env: Env) -> Result<Launch> {
        let mut launch = Launch::new(self.facts(), request, env);
        self.launch(request, &mut launch)?;
        Ok(launch)
    }

    /// A key has no plan, whatever login there is beside it.
    pub fn quota_left(&self, agent: &Agent, profile: &Profile, env: &Env) -> Option<Quota> {
        if matches!(profile.payer, Payer::Key(_)) {
            return None;
        }
        let mut env = env.clone();
        env.0.retain(|name, _| !profile.unused_keys.contains(name));
        self.quota(agent, &env)
    }

    /// Refuses options that this CLI would not honour.
    pub fn check_options(&self, agent: &Agent, project: &Path, env: &Env) -> Result<()> {
        let (cli, options) = (&agent.cli, &agent.options);
        let has_effort = options.stages.values().any(|it| it.effort.is_some());
        ensure!(
            self.facts().takes_effort || options.effort.is_none() && !has_effort,
            "{cli} has no setting for `effort`; take it out of peers.yaml"
        );
        if options.mcp.is_empty() {
            return Ok(());
        }
        let known = self.mcp_servers(project, env);
        let known: Vec<_> = known.iter().map(String::as_str).collect();
        match options.mcp.iter().find(|it| !known.contains(&it.as_str())) {
            Some(name) if known.is_empty() => bail!(
                "your own settings for {cli} have no MCP server that paircode can pass on; add \
                 \"{name}\" there, or take it out of peers.yaml"
            ),
            Some(name) => bail!(text::unknown("MCP server", name, &known)),
            None => Ok(()),
        }
    }

    /// The flags that we pass and its help does not list.
    pub fn missing_flags(&self, agent: &Agent, env: &Env) -> Result<Vec<&'static str>> {
        let facts = self.facts();
        if facts.flags.is_empty() {
            return Ok(vec![]);
        }
        let (_, help) = ask(facts, agent, env, facts.help)?;
        let is_in_a_flag = |c: char| c.is_alphanumeric() || c == '-';
        let listed: Vec<_> = help.split(|c| !is_in_a_flag(c)).collect();
        let flags = facts.flags.iter().copied();
        Ok(flags.filter(|flag| !listed.contains(flag)).collect())
    }
}
