//! `mcp`: the tools behind `/paircode`, on stdio. The user's words come as JSON and never meet a
//! shell, and the host runs this outside its sandbox, after asking the user.

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::RequestMetaObject;
use rmcp::{ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;

use super::caller::refuse_agents;
use super::chosen;
use super::submit::{self, Document, Kind, Outset, Source, Submission};
use super::{control, status};
use crate::agent;
use crate::daemon::settings::Sources;
use crate::engine::{Choices, Conversation};
use crate::report::page::{self, Form};
use crate::store::env::Env;
use crate::store::{FocusDir, Home, Project, focus_file};

struct Server {
    host: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Submit {
    /// The user's own words, unchanged. With `continue`, their new instructions, if any.
    #[serde(default)]
    topic: String,
    /// What the conversation so far decided, tried and ruled out, and which files matter.
    #[serde(default)]
    brief: String,
    /// Stages with commas between them, from research, plan, execute and ask. Empty for all four.
    #[serde(default)]
    flow: String,
    /// Only these peers.
    #[serde(default)]
    peers: Vec<String>,
    /// CLI or CLI:MODEL of the agent that writes. Empty for the default.
    #[serde(default)]
    alpha: String,
    /// The most rounds of a stage. 0 for the default.
    #[serde(default)]
    rounds: u32,
    /// Up to 20 rounds, and wait out quotas.
    #[serde(default)]
    autopilot: bool,
    /// Work on a branch of the job's own.
    #[serde(default)]
    worktree: bool,
    /// Carry the latest focus on.
    #[serde(default, rename = "continue")]
    carry_on: bool,
    #[serde(flatten)]
    place: Place,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Place {
    /// The project's folder. Empty for the current one.
    #[serde(default)]
    project: String,
    /// A focus's name or number. Empty for the latest.
    #[serde(default)]
    focus: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Words {
    /// The user's own words, for every later prompt.
    #[serde(default)]
    text: String,
    #[serde(flatten)]
    place: Place,
}

impl Place {
    fn project(&self) -> Result<Project> {
        if self.project.is_empty() {
            Project::here()
        } else {
            Project::around(self.project.as_ref())
        }
    }

    fn dir(&self) -> Result<FocusDir> {
        self.project()?
            .pick(Some(self.focus.as_str()).filter(|focus| !focus.is_empty()))
    }
}

fn answer(lines: Result<Vec<String>>) -> Result<String, String> {
    lines
        .map(|lines| lines.join("\n"))
        .map_err(|error| format!("{error:#}"))
}

#[tool_router]
impl Server {
    #[tool(description = "Start a paircode job in the background, and return its focus's name")]
    fn submit(
        &self,
        Parameters(job): Parameters<Submit>,
        meta: RequestMetaObject,
    ) -> Result<String, String> {
        answer(self.start(job, self.conversation(&meta)))
    }

    #[tool(
        description = "Show the project's focuses",
        annotations(read_only_hint = true)
    )]
    fn status(&self, Parameters(place): Parameters<Place>) -> Result<String, String> {
        answer(
            place
                .project()
                .map(|project| status::lines(&status::gather(&[project]), false)),
        )
    }

    #[tool(description = "Pause a job; calls in flight finish")]
    fn pause(&self, Parameters(words): Parameters<Words>) -> Result<String, String> {
        answer(
            words
                .place
                .dir()
                .and_then(|dir| control::pause(&dir, &words.text)),
        )
    }

    #[tool(description = "Add the user's words to every later prompt of a job")]
    fn steer(&self, Parameters(words): Parameters<Words>) -> Result<String, String> {
        answer(
            words
                .place
                .dir()
                .and_then(|dir| control::steer(&dir, &words.text)),
        )
    }

    #[tool(description = "Carry on a job that is paused or stopped")]
    fn resume(&self, Parameters(place): Parameters<Place>) -> Result<String, String> {
        answer(place.dir().and_then(|dir| control::resume(&dir, false)))
    }

    #[tool(
        description = "Show a job's verdict, its change, and what the user must decide",
        annotations(read_only_hint = true)
    )]
    fn report(&self, Parameters(place): Parameters<Place>) -> Result<String, String> {
        answer(
            place
                .dir()
                .and_then(|dir| chosen::load(&dir))
                .map(|focus| vec![page::markdown(&focus, Form::File)]),
        )
    }
}

#[tool_handler(name = "paircode")]
impl rmcp::ServerHandler for Server {}

impl Server {
    fn conversation(&self, meta: &RequestMetaObject) -> Option<Conversation> {
        let cli = self.host.clone()?;
        let meta = serde_json::to_value(meta).ok()?;
        let id = agent::vendor(&cli)
            .ok()?
            .conversation(&meta, &Env::current())?;
        Some(Conversation { cli, id })
    }

    fn start(&self, job: Submit, conversation: Option<Conversation>) -> Result<Vec<String>> {
        let project = job.place.project()?;
        let given = |text: String| Some(text).filter(|text| !text.trim().is_empty());
        let sources = Sources::read(&Home::find()?, &project)?;
        let is_named =
            sources.peers_file()?.alpha.is_some() || sources.job_config()?.choices.alpha.is_some();
        let unchosen = !job.carry_on && !is_named;
        let default_alpha = if unchosen { self.host.clone() } else { None };
        let flags = Choices {
            flow: given(job.flow)
                .map(|flow| focus_file::flow(&flow))
                .transpose()
                .map_err(anyhow::Error::msg)?,
            include: Some(job.peers).filter(|peers| !peers.is_empty()),
            alpha: given(job.alpha).or(default_alpha),
            rounds: Some(job.rounds).filter(|rounds| *rounds > 0),
            autopilot: job.autopilot.then_some(true),
            ..Choices::default()
        };
        let kind = if job.carry_on {
            Kind::Continue {
                dir: job.place.dir()?,
                base: None,
            }
        } else {
            Kind::New {
                worktree: job.worktree.then_some(true),
                conversation,
                outset: Outset::default(),
            }
        };
        let documents = given(job.brief)
            .map(|text| Document {
                name: "brief".into(),
                text,
                source: Source::Host,
            })
            .into_iter()
            .collect();
        let submitted = submit::submit(Submission {
            project,
            kind,
            words: job.topic,
            flags,
            documents,
            in_foreground: false,
        })?;
        let watch = "Watch it with `paircode watch`, or `tail -f .paircode/JOURNEY.md`; /paircode \
                     alone gives its status."
            .into();
        Ok([format!("Submitted {}.", submitted.dir.name)]
            .into_iter()
            .chain(submitted.banner)
            .chain([watch])
            .collect())
    }
}

pub fn serve(host: Option<String>) -> Result<()> {
    refuse_agents("use its MCP server")?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            Server { host }
                .serve(rmcp::transport::stdio())
                .await?
                .waiting()
                .await?;
            Ok(())
        })
}
