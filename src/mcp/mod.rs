//! The MCP server behind `/paircode`, on stdio. It reads a request, calls `app`, and returns text.
//!
//! The user's words come as JSON, and never pass through a shell. The host runs this outside its
//! sandbox, after it has asked the user.

mod arguments;

use anyhow::{Result, ensure};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::RequestMetaObject;
use rmcp::{ServiceExt, tool, tool_handler, tool_router};

use self::arguments::{
    DropArguments, JobAddress, LandArguments, ListArguments, NamedJob, SteeringArguments,
    SubmitArguments, WordsArguments,
};
use crate::agent;
use crate::app::continue_job::{self, ContinueJobRequest};
use crate::app::drive::{self, DriveRequest};
use crate::app::land::LandRequest;
use crate::app::list::{ListDepth, ListScope};
use crate::app::revise::ReviseRequest;
use crate::app::{self, Cancellation, JobOptions, Session, Submitted, Transcript};
use crate::engine::{Choices, Conversation};
use crate::report::listing;
use crate::report::view::diff::{DiffRow, FileDiff};
use crate::report::view::plain;
use crate::store::{FocusDir, focus_file};
use crate::text;

const HOW_TO_WATCH: &str = "Watch it with `paircode web`, or `tail -f .paircode/JOURNEY.md`; \
                            /paircode alone gives its status.";
/// The most bytes of a diff that a host is given.
const DIFF_ROOM: usize = 60_000;

struct Server {
    session: Session,
    /// The CLI that started the server.
    host: Option<String>,
}

/// A tool's argument, unless it is blank.
fn given(text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| text.into())
}

#[tool_router]
impl Server {
    #[tool(description = "Start a paircode job in the background, and return its focus's name")]
    fn submit(
        &self,
        Parameters(job): Parameters<SubmitArguments>,
        meta: RequestMetaObject,
    ) -> Result<String, String> {
        let (project, conversation) = (job.place.project.clone(), self.conversation(&meta));
        self.in_project(&project, |session| self.start(session, job, conversation))
    }

    #[tool(
        description = "Show the project's focuses",
        annotations(read_only_hint = true)
    )]
    fn status(&self, Parameters(place): Parameters<JobAddress>) -> Result<String, String> {
        self.in_project(&place.project, |session| {
            Ok(listing::lines(&app::status::run(session, false)?, false))
        })
    }

    #[tool(
        description = "List the jobs that are not landed or dropped, by number",
        annotations(read_only_hint = true)
    )]
    fn list(&self, Parameters(wanted): Parameters<ListArguments>) -> Result<String, String> {
        let scope = if wanted.all {
            ListScope::All
        } else {
            ListScope::Open
        };
        self.in_project(&wanted.project, |session| {
            let digest = app::list::run(session, scope, ListDepth::Status)?;
            Ok([plain::list(&digest.jobs), vec![digest.summary]].concat())
        })
    }

    #[tool(
        description = "Show all that is needed to decide on a job, and its diff",
        annotations(read_only_hint = true)
    )]
    fn show(&self, Parameters(place): Parameters<JobAddress>) -> Result<String, String> {
        self.on_job(&place, |session, dir| {
            let shown = app::show::run(session, dir)?;
            Ok([
                plain::card(&shown.view),
                shown.results,
                diff_lines(&shown.diff),
            ]
            .concat())
        })
    }

    #[tool(description = "Give the user's answer to a job's question or dispute")]
    fn answer(&self, Parameters(words): Parameters<WordsArguments>) -> Result<String, String> {
        self.on_named_job(&words.job, |session, dir| {
            Ok(goes_on(app::answer::run(session, dir, &words.text, None)?))
        })
    }

    #[tool(description = "Ask for a follow-up to a job's change, in the user's words")]
    fn revise(&self, Parameters(words): Parameters<WordsArguments>) -> Result<String, String> {
        let request = ReviseRequest {
            words: words.text,
            ..ReviseRequest::default()
        };
        self.on_named_job(&words.job, |session, dir| {
            Ok(goes_on(app::revise::run(session, dir, request)?))
        })
    }

    #[tool(
        description = "Throw away a job that the user has named, or undo that",
        annotations(destructive_hint = true)
    )]
    fn drop(&self, Parameters(wanted): Parameters<DropArguments>) -> Result<String, String> {
        let act = if wanted.undo {
            app::drop::undo
        } else {
            app::drop::run
        };
        self.on_named_job(&wanted.job, |session, dir| act(session, &dir))
    }

    #[tool(
        description = "Commit the jobs that the user has named, or all that are ready",
        annotations(destructive_hint = true)
    )]
    fn land(&self, Parameters(wanted): Parameters<LandArguments>) -> Result<String, String> {
        let names: Vec<_> = wanted.focus.split([',', ' ']).filter_map(given).collect();
        let request = LandRequest {
            as_pull_request: wanted.pr,
            ..LandRequest::default()
        };
        self.in_project(&wanted.project, |session| {
            ensure!(
                names.is_empty() == wanted.all,
                "give either `focus` or `all`"
            );
            app::land::unattended(session, &names, &request)
        })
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
        self.on_job(&place, |_, dir| Ok(vec![app::report::markdown(dir)?]))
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

    fn in_project(
        &self,
        project: &str,
        act: impl FnOnce(&Session) -> Result<Vec<String>>,
    ) -> Result<String, String> {
        let session = Session {
            named_project: given(project).map(Into::into),
            ..self.session.clone()
        };
        let told = Transcript::of(&session, Cancellation::default(), act);
        let words = text::clean(&told.lines.join("\n"));
        if told.ok { Ok(words) } else { Err(words) }
    }

    fn on_named_job(
        &self,
        job: &NamedJob,
        act: impl FnOnce(&Session, FocusDir) -> Result<Vec<String>>,
    ) -> Result<String, String> {
        self.in_project(&job.project, |session| {
            act(session, session.job(Some(job.focus.trim()))?)
        })
    }

    fn on_job(
        &self,
        address: &JobAddress,
        act: impl FnOnce(&Session, &FocusDir) -> Result<Vec<String>>,
    ) -> Result<String, String> {
        self.in_project(&address.project, |session| {
            act(session, &session.job(given(&address.focus).as_deref())?)
        })
    }

    fn start(
        &self,
        session: &Session,
        job: SubmitArguments,
        conversation: Option<Conversation>,
    ) -> Result<Vec<String>> {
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
            continue_job::run(session, dir, request)?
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
            drive::run(session, request)?
        };
        Ok(goes_on(submitted))
    }
}

fn goes_on(submitted: Submitted) -> Vec<String> {
    let mut lines = vec![format!("Submitted {}.", submitted.dir.name)];
    lines.extend(submitted.banner);
    lines.push(HOW_TO_WATCH.into());
    lines
}

fn diff_lines(files: &[FileDiff]) -> Vec<String> {
    let of_file = |file: &FileDiff| {
        [
            plain::file_heading(file),
            file.rows.iter().map(DiffRow::marked).collect(),
        ]
        .concat()
    };
    let whole = text::list(files.iter().flat_map(of_file), "\n");
    let mut lines = vec![text::head(&whole, DIFF_ROOM).to_owned()];
    if whole.len() > DIFF_ROOM {
        lines
            .push("The rest of the diff is left out; `paircode show` has it in a terminal.".into());
    }
    lines
}

pub fn serve(session: &Session, host: Option<String>) -> Result<()> {
    session.refuse_agents("use its MCP server")?;
    let session = session.clone();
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
