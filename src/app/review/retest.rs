//! Runs the tests of a remembered review again. That costs no call.

use anyhow::{Result, ensure};

use crate::app::session::{Cancellation, Session};
use crate::app::shared::checkout::Checkout;
use crate::daemon::retest::RetestCopies;
use crate::engine::{CheckResult, CommitId, Focus};
use crate::store::files::Lock;

/// The name of these copies.
const REVIEW: &str = "review";

/// Returns how the review's tests do on this commit now. `None` if it has no test command.
pub fn run(
    session: &Session,
    checkout: &Checkout,
    review: &Focus,
    commit: &CommitId,
) -> Result<Option<CheckResult>> {
    if !review.has_verify() {
        return Ok(None);
    }
    let Checkout {
        home,
        project,
        repo,
        ..
    } = checkout;
    let _alone = Lock::wait(&home.project(project.root()).join("review.lock"))?;
    let cancellation = session.front_end.cancellation(Cancellation::SHORT_GRACE)?;
    let is_interrupted = || cancellation.is_requested();
    session.progress("running the tests again");
    let copies = RetestCopies::begin(session.process(), project, repo, REVIEW, &is_interrupted)?;
    let result = copies.test(&review.for_a_retest(review.settings().clone()), commit)?;
    ensure!(!is_interrupted(), "interrupted");
    Ok(Some(result.ran))
}
