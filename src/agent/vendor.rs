//! What paircode needs of each vendor's CLI.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::facts::Facts;
use super::launch::{Launch, Request};
use super::output::{Heard, Output};
use super::profile::Profile;
use crate::engine::{Agent, Failure};
use crate::store::env::Env;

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

    /// Reads a call that ran to its end. Failures are told from the CLI's error channel, never from
    /// a reply.
    fn read(&self, output: &Output, heard: &mut Heard) -> Result<String, Failure>;

    /// What one event of its output says that the agent is doing.
    fn activity(&self, _event: &Value) -> Option<String> {
        None
    }
}

impl dyn Vendor {
    /// The command line and the environment for one call.
    pub fn command_line(&self, request: &Request, project: &Path, env: Env) -> Result<Launch> {
        let mut launch = Launch::new(self.facts(), request, project, env);
        self.launch(request, &mut launch)?;
        Ok(launch)
    }
}
