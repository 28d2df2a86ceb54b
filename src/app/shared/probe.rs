//! Asks an agent's CLI the questions that cost nothing, such as its version and login.

use anyhow::Result;

use crate::agent::{self, Profile};
use crate::engine::Agent;
use crate::store::Project;
use crate::store::env::Env;
use crate::text::{self, pattern};

/// What can be known of an agent without a call.
pub struct Probe {
    pub agent: Agent,
    pub version: Option<String>,
    pub logged_in: Option<bool>,
    pub profile: Result<Profile>,
}

impl Probe {
    /// Probes one agent. An agent that is the user's own program is not run.
    fn of(agent: Agent, project: &Project, env: &Env) -> Self {
        let found = agent::vendor(&agent.cli).and_then(|vendor| {
            agent::program(vendor.facts(), &agent, env, project.root())
                .map_err(|failure| anyhow::anyhow!(failure.detail))?;
            vendor.check_options(&agent, project.root(), env)?;
            Ok(vendor)
        });
        let runnable = match found {
            Ok(vendor) if !vendor.facts().is_users_program => Some(vendor),
            _ => None,
        };
        let answer = runnable
            .and_then(|vendor| agent::ask(vendor.facts(), &agent, env, &["--version"]).ok());
        Self {
            version: answer.and_then(|(_, said)| {
                Some(
                    pattern!(r"\d+\.\d+[\w.-]*")
                        .find(&said)?
                        .as_str()
                        .to_owned(),
                )
            }),
            logged_in: runnable.and_then(|vendor| vendor.logged_in(&agent, env)),
            profile: found.and_then(|vendor| vendor.profile(&agent, env)),
            agent,
        }
    }

    pub fn all(agents: Vec<Agent>, project: &Project, env: &Env) -> Vec<Self> {
        std::thread::scope(|scope| {
            let probes: Vec<_> = agents
                .into_iter()
                .map(|agent| scope.spawn(|| Self::of(agent, project, env)))
                .collect();
            probes
                .into_iter()
                .filter_map(|probe| probe.join().ok())
                .collect()
        })
    }

    pub fn facts(&self) -> Vec<String> {
        let mut facts = vec![
            format!(
                "{} {}",
                self.agent.label(),
                self.version.as_deref().unwrap_or_default()
            )
            .trim()
            .to_owned(),
        ];
        facts.extend(
            self.logged_in
                .map(|yes| if yes { "logged in" } else { "not logged in" }.into()),
        );
        match (&self.profile, agent::vendor(&self.agent.cli)) {
            (Ok(profile), Ok(vendor)) => {
                facts.extend(profile.model.iter().map(|model| format!("model {model}")));
                if self.logged_in != Some(false) {
                    facts.push(profile.who_pays());
                }
                facts.extend(
                    profile
                        .context_tokens
                        .map(|tokens| format!("context of {tokens} tokens")),
                );
                facts.push(format!(
                    "prompts up to {}",
                    text::size(profile.room(&self.agent, vendor.facts()))
                ));
            }
            (Err(error), _) => facts.push(format!("{error:#}")),
            _ => {}
        }
        facts
    }
}
