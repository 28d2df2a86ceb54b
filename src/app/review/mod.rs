//! `review`: has the peers review the user's own change, except for what they have reviewed before.

mod dismiss;
mod finished;
mod memory;
mod places;
mod plan;
mod post;
mod request;
mod retest;
mod subject;

use anyhow::{Result, ensure};

pub use self::dismiss::dismiss;
pub use self::finished::FinishedReview;
use self::memory::Memory;
use self::plan::ReviewPlan;
pub use self::request::ReviewRequest;
use self::subject::Subject;
use super::follow::{self, JobNews};
use super::session::Session;
use super::shared::checkout::Checkout;
use super::shared::submit::{JobKind, JobOpener, NewJob, Submission, SubmitContext, Submitted};
use crate::engine::{Focus, FocusName, StageKind};
use crate::workspace::copy::worktree;

const USUAL_TOPIC: &str = "Review my change. Its purpose is what its diff shows; it should do that \
                           correctly and break nothing.";

/// A review that is running, or whose result is taken from an earlier one.
pub struct StartedReview {
    /// The name of its job.
    pub name: FocusName,
    /// Set if config.yaml says not to follow jobs.
    pub detaches: bool,
    request: ReviewRequest,
    checkout: Checkout,
    subject: Subject,
    job: ReviewJob,
}

enum ReviewJob {
    /// An earlier review, and why its tests fail now if they do.
    Remembered(Box<Focus>, Option<String>),
    Running(Submitted),
}

/// Starts a review, unless an earlier one covered exactly this change. `describe` gets lines that
/// say what is reviewed, and by whom.
pub fn start(
    session: &Session,
    request: ReviewRequest,
    mut describe: impl FnMut(&[String]),
) -> Result<StartedReview> {
    let mut checkout = Checkout::open(session, &session.project()?)?;
    ensure!(
        !checkout.repo.private,
        "this folder is not in a git repository, so there is no change to review; run `git init`"
    );
    let subject = Subject::choose(&mut checkout, &request)?;
    describe(&subject.lines(&checkout));

    let mut submission = submission(session, &request, &subject)?;
    let context = SubmitContext::admit(session, &mut submission)?;
    let detaches = context.sources.job_config()?.detach == Some(true);
    let memory = Memory::open(&checkout, &submission)?;
    let topic = submission.words.clone();
    submission
        .documents
        .extend(subject.documents.iter().cloned());
    submission
        .documents
        .extend(memory.dismissed_as_a_document());
    let mut opener = JobOpener::check(submission, context)?;
    let plan = ReviewPlan::make(
        session,
        &checkout,
        &request,
        &subject,
        &memory,
        &opener.settings,
    )?;
    describe(&plan.lines);

    let (name, job) = if let Some(earlier) = plan.earlier_result {
        let name = earlier.brief().name.clone();
        memory.remember(&plan.terms, &name)?;
        (name, ReviewJob::Remembered(Box::new(earlier), plan.red_now))
    } else {
        let dir = opener.open(NewJob {
            title: topic.clone(),
            topic,
            review: Some(plan.change),
            findings: plan.findings,
            ..NewJob::default()
        })?;
        memory.remember(&plan.terms, &dir.name)?;
        opener.wake(&dir)?;
        let submitted = opener.into_submitted(dir)?;
        describe(&submitted.banner);
        (submitted.dir.name.clone(), ReviewJob::Running(submitted))
    };
    Ok(StartedReview {
        name,
        detaches,
        request,
        checkout,
        subject,
        job,
    })
}

impl StartedReview {
    /// Waits for the result. `None` means that the user stopped following, and the review is still
    /// running.
    pub fn finish(
        self,
        session: &Session,
        tell: impl FnMut(JobNews),
    ) -> Result<Option<FinishedReview>> {
        let (focus, red_now) = match self.job {
            ReviewJob::Remembered(focus, red_now) => (*focus, red_now),
            ReviewJob::Running(submitted) => {
                let Some(focus) = follow::until_idle(session, submitted, tell)? else {
                    return Ok(None);
                };
                remove_worktree(&self.checkout, &focus)?;
                (focus, None)
            }
        };
        FinishedReview::new(self.checkout, &self.request, self.subject, focus, red_now).map(Some)
    }
}

fn submission(session: &Session, request: &ReviewRequest, subject: &Subject) -> Result<Submission> {
    let mut options = request.options.clone();
    options.choices.flow = Some(vec![StageKind::Execute]);
    if subject.change.is_only_read {
        options.choices.verify = Some(String::new());
    }
    let has_intent = !subject.intent.trim().is_empty();
    let topic = if has_intent {
        &subject.intent
    } else {
        USUAL_TOPIC
    };
    let kind = JobKind::Review(Box::new(subject.change.clone()));
    options.submission(session, kind, topic.into())
}

/// Removes the worktree of a finished review. A stopped review keeps it, so that it can resume.
fn remove_worktree(checkout: &Checkout, focus: &Focus) -> Result<()> {
    let is_done = focus.result().is_some();
    if let Some(tree) = focus.brief().worktree.as_ref().filter(|_| is_done) {
        worktree::remove_folder(&checkout.repo, &worktree::top(&checkout.repo, tree))?;
        worktree::remove_branch(&checkout.repo, tree)?;
    }
    Ok(())
}
