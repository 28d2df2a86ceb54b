//! The MCP server behind `/paircode`, on stdio. It reads a request, calls `app`, and returns text.
//!
//! The user's words come as JSON, and never pass through a shell. The host runs this outside its
//! sandbox, after it has asked the user.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::RequestMetaObject;
use rmcp::{ServiceExt, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;

use crate::agent;
use crate::app::continue_job::{self, ContinueJobRequest};
use crate::app::drive::{self, DriveRequest};
use crate::app::{self, Cancellation, FrontEnd, JobOptions, Session};
use crate::engine::{Choices, Conversation};
use crate::report::listing;
use crate::report::page::Form;
use crate::store::{FocusDir, focus_file};

const HOW_TO_WATCH: &str = "Watch it with `paircode watch`, or `tail -f .paircode/JOURNEY.md`; \
                            /paircode alone gives its status.";

/// The front end of a server. A tool's call can show no progress and ask no question.
struct Unattended;

impl FrontEnd for Unattended {
    fn progress(&self, _: &str) {}

    fn allows(&self, _: &BTreeSet<String>) -> Result<Option<bool>> {
        Ok(None)
    }

    fn cancellation(&self, _: Duration) -> Result<Cancellation> {
        Ok(Cancellation::default())
    }
}

struct Server {
    session: Session,
    /// The CLI that started the server.
    host: Option<String>,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct SubmitArguments {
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
    place: JobAddress,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct JobAddress {
    /// The project's folder. Empty for the current one.
    #[serde(default)]
    project: String,
    /// A focus's name or number. Empty for the latest.
    #[serde(default)]
    focus: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct SteeringArguments {
    /// The user's own words, for every later prompt.
    #[serde(default)]
    text: String,
    #[serde(flatten)]
    place: JobAddress,
}

/// A tool's argument, unless it is blank.
fn given(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.into())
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
        Parameters(job): Parameters<SubmitArguments>,
        meta: RequestMetaObject,
    ) -> Result<String, String> {
        answer(self.start(job, self.conversation(&meta)))
    }

    #[tool(
        description = "Show the project's focuses",
        annotations(read_only_hint = true)
    )]
    fn status(&self, Parameters(place): Parameters<JobAddress>) -> Result<String, String> {
        let jobs = app::status::run(&self.session_at(&place), false);
        answer(jobs.map(|jobs| listing::lines(&jobs, false)))
    }

    #[tool(description = "Pause a job; calls in flight finish")]
    fn pause(&self, Parameters(words): Parameters<SteeringArguments>) -> Result<String, String> {
        self.on_job(&words.place, |session, dir| {
            app::pause::run(session, dir, &words.text)
        })
    }

    #[tool(description = "Add the user's words to every later prompt of a job")]
    fn steer(&self, Parameters(words): Parameters<SteeringArguments>) -> Result<String, String> {
        self.on_job(&words.place, |session, dir| {
            app::steer::run(session, dir, &words.text)
        })
    }

    #[tool(description = "Carry on a job that is paused or stopped")]
    fn resume(&self, Parameters(place): Parameters<JobAddress>) -> Result<String, String> {
        self.on_job(&place, |session, dir| app::resume::run(session, dir, false))
    }

    #[tool(
        description = "Show a job's verdict, its change, and what the user must decide",
        annotations(read_only_hint = true)
    )]
    fn report(&self, Parameters(place): Parameters<JobAddress>) -> Result<String, String> {
        self.on_job(&place, |_, dir| {
            Ok(vec![app::report::markdown(dir, Form::File)?])
        })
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
            .conversation(&meta, &self.session.env)?;
        Some(Conversation { cli, id })
    }

    fn session_at(&self, address: &JobAddress) -> Session {
        Session {
            named_project: given(&address.project).map(Into::into),
            ..self.session.clone()
        }
    }

    fn on_job(
        &self,
        address: &JobAddress,
        act: impl FnOnce(&Session, &FocusDir) -> Result<Vec<String>>,
    ) -> Result<String, String> {
        let session = self.session_at(address);
        let dir = session.job(given(&address.focus).as_deref());
        answer(dir.and_then(|dir| act(&session, &dir)))
    }

    fn start(
        &self,
        job: SubmitArguments,
        conversation: Option<Conversation>,
    ) -> Result<Vec<String>> {
        let session = self.session_at(&job.place);
        let flow = given(&job.flow).map(|flow| focus_file::flow(&flow));
        let choices = Choices {
            flow: flow.transpose().map_err(anyhow::Error::msg)?,
            include: Some(job.peers).filter(|peers| !peers.is_empty()),
            alpha: given(&job.alpha),
            rounds: Some(job.rounds).filter(|rounds| *rounds > 0),
            autopilot: job.autopilot.then_some(true),
            ..Choices::default()
        };
        let options = JobOptions {
            choices,
            ..JobOptions::default()
        };
        let brief = given(&job.brief);
        let submitted = if job.carry_on {
            let dir = session.job(given(&job.place.focus).as_deref())?;
            let request = ContinueJobRequest {
                instructions: job.topic,
                options,
                base: None,
                brief,
            };
            continue_job::run(&session, dir, request)?
        } else {
            let request = DriveRequest {
                topic: job.topic,
                options,
                worktree: job.worktree.then_some(true),
                host: self.host.clone(),
                conversation,
                brief,
                ..DriveRequest::default()
            };
            drive::run(&session, request)?
        };
        let mut lines = vec![format!("Submitted {}.", submitted.dir.name)];
        lines.extend(submitted.banner);
        lines.push(HOW_TO_WATCH.into());
        Ok(lines)
    }
}

pub fn serve(session: &Session, host: Option<String>) -> Result<()> {
    session.refuse_agents("use its MCP server")?;
    let session = Session {
        front_end: Arc::new(Unattended),
        ..session.clone()
    };
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            Server { session, host }
                .serve(rmcp::transport::stdio())
                .await?
                .waiting()
                .await?;
            Ok(())
        })
}
