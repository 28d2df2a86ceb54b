//! What paircode needs of each vendor's CLI.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::facts::Facts;
use super::launch::{Launch, LaunchRequest};
use super::output::{CallMetadata, Output};
use super::own_credentials::OwnCredentials;
use super::profile::{Payer, Profile};
use super::program::ask;
use crate::engine::{Agent, Failure, Quota};
use crate::store::env::Env;
use crate::text;

/// How to run one vendor's CLI and read its output.
pub trait Vendor: Sync {
    fn facts(&self) -> Facts;

    /// Finds out, at no cost, how this agent would run. An error is one sentence with the fix.
    fn profile(&self, _agent: &Agent, _env: &Env) -> Result<Profile> {
        Ok(Profile::default())
    }

    /// Returns the files and folders that hold the CLI's login. Only its own calls can read them.
    fn logins(&self, _env: &Env) -> Vec<PathBuf> {
        vec![]
    }

    /// Returns which of the user's secrets this agent's calls get.
    fn credentials(&self, _agent: &Agent, env: &Env) -> OwnCredentials {
        OwnCredentials::new(self.facts().keys, self.logins(env))
    }

    /// Returns whether the CLI's own sandbox starts on this machine, if it has one.
    fn own_sandbox_starts(&self, _agent: &Agent, _env: &Env) -> Option<bool> {
        None
    }

    /// Returns whether the CLI has a login or a key, if that can be known without a call.
    fn logged_in(&self, _agent: &Agent, _env: &Env) -> Option<bool> {
        None
    }

    /// Returns what is left of the login's quota, if that can be known without a call.
    fn quota(&self, _agent: &Agent, _env: &Env) -> Option<Quota> {
        None
    }

    /// Returns the MCP servers in the user's own settings for the CLI, which `mcp` may name.
    fn mcp_servers(&self, _project: &Path, _env: &Env) -> Vec<String> {
        vec![]
    }

    /// Returns why this agent would do more harm than good among capable agents, if it would.
    fn weakness(&self, _agent: &Agent, _env: &Env) -> Option<String> {
        None
    }

    /// Returns the id of the conversation in which the CLI, as a host, called an MCP tool with this
    /// `_meta`.
    fn conversation(&self, _meta: &Value, _env: &Env) -> Option<String> {
        None
    }

    /// Adds the arguments and the environment for one call.
    fn launch(&self, request: &LaunchRequest, launch: &mut Launch) -> Result<()>;

    /// Escapes whatever in a prompt the CLI would act on, rather than pass to its model.
    fn guard(&self, prompt: String) -> String {
        prompt
    }

    /// Reads a call that ran to its end. A failure is taken from the CLI's error channel, never
    /// from the text of a reply.
    fn read(&self, output: &Output, heard: &mut CallMetadata) -> Result<String, Failure>;

    /// Saves what must outlast a call, however the call ended.
    fn finish(&self, _env_of_call: &Env, _env_of_job: &Env) -> std::io::Result<()> {
        Ok(())
    }

    /// Describes what the agent is doing, from one event of its output.
    fn activity(&self, _event: &Value) -> Option<String> {
        None
    }
}

impl dyn Vendor {
    /// Builds the command line and the environment for one call.
    pub fn command_line(&self, request: &LaunchRequest, env: Env) -> Result<Launch> {
        let mut launch = Launch::new(self.facts(), request, env);
        self.launch(request, &mut launch)?;
        Ok(launch)
    }

    /// Returns the quota that is left. There is none when a key pays, even if there is a login too.
    pub fn quota_left(&self, agent: &Agent, profile: &Profile, env: &Env) -> Option<Quota> {
        if matches!(profile.payer, Payer::Key(_)) {
            return None;
        }
        let mut env = env.clone();
        env.0.retain(|name, _| !profile.unused_keys.contains(name));
        self.quota(agent, &env)
    }

    /// Fails on options that this CLI would not honour.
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

    /// Returns the flags that paircode passes and the CLI's help does not list.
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
