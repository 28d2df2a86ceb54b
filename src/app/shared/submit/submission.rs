//! A request to run a job, the context that it is made in, and its result.

use anyhow::Result;
use chrono::Utc;

use super::documents::Document;
use crate::app::session::Session;
use crate::app::shared::runner::Runner;
use crate::app::usage_error::UsageError;
use crate::daemon::settings::Sources;
use crate::engine::Focus;
use crate::engine::{Choices, Conversation, ReviewTarget, Time, commands_to_trust};
use crate::store::env::Env;
use crate::store::{FocusDir, Project, concealed, log, trust};
use crate::{agent, text};

pub const TOPIC_LIMIT: usize = 256_000;

/// What a submission asks for: a new job of some kind, or more work on an existing one.
pub enum JobKind {
    New {
        /// Whether the job gets a worktree. `None` leaves the choice to config.yaml.
        worktree: Option<bool>,
        conversation: Option<Conversation>,
        start_options: StartOptions,
    },
    Question,
    Review(Box<ReviewTarget>),
    Continue {
        dir: FocusDir,
        /// The git revision to bring the change up to date with.
        base: Option<String>,
        /// Set when the words answer the job's questions and decide its disputes.
        is_an_answer: bool,
    },
    /// Run the flow's stages in this job, even if they have finished before.
    Again(FocusDir),
}

/// When and from what a new job begins.
#[derive(Clone, Default)]
pub struct StartOptions {
    pub base: Option<String>,
    pub after: Option<FocusDir>,
    pub at: Option<Time>,
    pub issue: Option<u64>,
}

/// A request to start or continue a job.
pub struct Submission {
    pub project: Project,
    pub kind: JobKind,
    /// The topic, or the new instructions.
    pub words: String,
    pub flags: Choices,
    pub documents: Vec<Document>,
    pub in_foreground: bool,
}

/// A job that has been handed to its runner.
pub struct Submitted {
    pub dir: FocusDir,
    /// The number of events that the job's log had before this submission.
    pub(in crate::app) seen: usize,
    /// Lines that say who is on the roster, and how many calls the job can take.
    pub banner: Vec<String>,
    /// Set if config.yaml says not to follow the job, or there is nothing to follow until later.
    pub detaches: bool,
    pub(in crate::app) runner: Runner,
}

impl Submitted {
    /// Returns a job that the daemon was running already, and has just been told something.
    /// `before` is the job as it was then.
    pub(in crate::app) fn under_way(
        session: &Session,
        dir: FocusDir,
        before: &Focus,
        banner: Vec<String>,
    ) -> Result<Self> {
        let config = Sources::read(&session.home, &dir.project)?.job_config()?;
        let start = before.brief().start.as_ref().and_then(|it| it.at);
        let begins_later = start.is_some_and(|at| at > Utc::now());
        Ok(Self {
            dir,
            seen: before.seq(),
            banner,
            detaches: config.detach == Some(true) || begins_later,
            runner: Runner::start(session, false)?,
        })
    }
}

/// The user's folder and environment, and the project's settings as they stand.
pub struct SubmitContext {
    pub session: Session,
    /// The session's environment, with the secrets that paircode has found.
    pub env: Env,
    pub sources: Sources,
}

impl SubmitContext {
    /// Checks the submission, and reads the settings. Also removes secrets from what the user
    /// typed, and trusts the test command that they gave.
    pub fn admit(session: &Session, submission: &mut Submission) -> Result<Self> {
        session.refuse_agents("submit a job")?;
        if submission.words.len() > TOPIC_LIMIT {
            Err(UsageError(format!(
                "the topic is over the limit of {}; put the long part in a file, and give it with \
                 --context",
                text::size(TOPIC_LIMIT)
            )))?;
        }
        let home = &session.home;
        let mut env = session.env.clone();
        home.create()?;
        agent::learn_secrets(&mut env, home, &submission.project);
        let review = match &submission.kind {
            JobKind::Review(change) => Some((**change).clone()),
            JobKind::Continue { dir, .. } | JobKind::Again(dir) => {
                log::load(dir)?.and_then(|focus| focus.brief().review.clone())
            }
            JobKind::New { .. } | JobKind::Question => None,
        };
        let sources = Sources::read(home, &submission.project)?.under(review.as_ref());
        sources.job_config()?;
        if let Some(typed) = submission.flags.verify.take() {
            concealed::keep_typed(&typed, &mut env);
            let command = concealed::conceal(&typed, &env);
            concealed::find_in(&env.clone(), &command, &mut env);
            submission.flags.verify = Some(command);
        }
        submission.words = env.secrets().redact(&submission.words);
        let typed = commands_to_trust([].into_iter(), submission.flags.verify.as_deref());
        trust::allow(home, &submission.project, &typed)?;
        Ok(Self {
            session: session.clone(),
            env,
            sources,
        })
    }
}
