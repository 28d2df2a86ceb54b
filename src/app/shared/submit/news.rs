//! What `--continue` brings to a job from outside: a later base, and feedback on its pull request.

use anyhow::{Context, Result, ensure};

use super::submission::{JobKind, Submission};
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::pull_feedback::PullFeedback;
use crate::daemon::ref_prefix;
use crate::engine::{
    CommitRange, End, Feedback, Focus, OutsideChanges, PullRequest, Update, UpdateStep,
};
use crate::forge::Gh;
use crate::store::FocusDir;
use crate::text;

/// The most findings for one pass. More would not fit in a prompt, so the next `--continue` takes
/// the rest.
const MOST_FINDINGS: usize = 30;

/// Collects the new base and the pull request's feedback. Also returns lines for the user.
pub fn gather(
    session: &Session,
    submission: &Submission,
    dir: &FocusDir,
    focus: &Focus,
) -> Result<(OutsideChanges, Vec<String>)> {
    let (mut news, mut told) = (OutsideChanges::default(), vec![]);
    let JobKind::Continue { base, .. } = &submission.kind else {
        return Ok((news, told));
    };
    if let Some(base) = base {
        news.update = Some(update(session, dir, focus, base)?);
    }
    let pushed = focus.pushed().filter(|_| focus.end() == Some(&End::Done));
    if let Some((_, pull)) = pushed.filter(|_| submission.flags.flow.is_none()) {
        let line;
        (news.feedback, line) = feedback(session, dir, focus, pull)?;
        let has_work = !news.is_empty() || !submission.words.trim().is_empty();
        ensure!(
            has_work || !focus.agreed(),
            "{line}, so there is nothing to do"
        );
        told.push(line);
    }
    Ok((news, told))
}

fn update(session: &Session, dir: &FocusDir, focus: &Focus, base: &str) -> Result<Update> {
    let name = &dir.name;
    let checkout = Checkout::open(session, &dir.project)?;
    let onto = checkout.base(base)?;
    ensure!(
        focus.end() == Some(&End::Done),
        "{name} is not done; let it finish without --base first"
    );
    let worktree = checkout.worktree_of(focus)?;
    let worktree = worktree.with_context(|| format!("{name} has no branch; leave out --base"))?;
    // A base that contains what was pushed, such as the pull request's branch, needs only the rest.
    let mut first_stage = focus.unlanded_from();
    if let Some((pushed, _)) = focus.pushed()
        && checkout.repo.is_ancestor(&pushed.commit, &onto)?
    {
        first_stage = pushed.up_to;
    }
    let spans = focus.ranges_from(first_stage);
    let first = spans
        .first()
        .with_context(|| format!("{name} has no change that {base} lacks"))?;
    let now = worktree
        .now
        .or(focus.tip().cloned())
        .with_context(|| format!("the worktree of {name} is gone"))?;
    let folder = format!(
        "{}/update-{}",
        ref_prefix(focus.brief()),
        focus.stages().len()
    );
    checkout.repo.keep(&format!("{folder}/onto"), &onto)?;
    checkout
        .repo
        .keep(&format!("{folder}/change"), &now.commit)?;
    Ok(Update {
        onto,
        change: CommitRange {
            from: first.from.clone(),
            to: now.commit,
        },
        first_stage,
        target: checkout.target_named_by(base),
        failure: None,
        step: UpdateStep::Asked,
    })
}

fn feedback(
    session: &Session,
    dir: &FocusDir,
    focus: &Focus,
    pull: &PullRequest,
) -> Result<(Vec<Feedback>, String)> {
    let gh = Gh::ready(&session.home, dir.project.root(), &session.env)?;
    let pull = gh.pull_request(pull.number)?;
    pull.require_open()?;
    let feedback = PullFeedback::read(&gh, focus, &pull, &gh.checks(&pull.head_commit)?)?;
    for note in &feedback.notes {
        session.progress(format!("not given to alpha: {}", note.text));
    }
    let mut line = format!(
        "{} has {}",
        pull.url,
        text::count(feedback.count(), "new finding")
    );
    if feedback.count() > MOST_FINDINGS {
        line += &format!(", of which this pass takes {MOST_FINDINGS}");
    }
    if feedback.pending_checks > 0 {
        line += &format!(
            " and {} still running",
            text::count(feedback.pending_checks, "check")
        );
    }
    Ok((feedback.into_findings(MOST_FINDINGS)?, line))
}
