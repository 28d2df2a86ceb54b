//! The result of a review: whether the change passes, and the findings that still stand.

use anyhow::Result;

use super::places::{self, ReviewedTree};
use super::request::ReviewRequest;
use super::subject::Subject;
use super::{memory, post};
use crate::app::shared::checkout::Checkout;
use crate::engine::{CommitRange, Focus, GateTerms, Need};
use crate::report::review::{PlacedFinding, ReviewReport};
use crate::store::FocusDir;
use crate::workspace::change::Change;

/// A review that has ended, or that waits for the user.
pub struct FinishedReview {
    pub dir: FocusDir,
    focus: Focus,
    checkout: Checkout,
    span: CommitRange,
    /// The files that the change touches. Those that it removes come last.
    files: Vec<String>,
    terms: GateTerms,
}

impl FinishedReview {
    /// `red_now` says why the tests fail, if they have been run since the review and do.
    pub(super) fn new(
        checkout: Checkout,
        request: &ReviewRequest,
        subject: Subject,
        focus: Focus,
        red_now: Option<String>,
    ) -> Result<Self> {
        let dismissals = memory::stored_reviews(&checkout)?.dismissed;
        let terms = GateTerms {
            dismissed: places::dismissed_in(&checkout.repo, &focus, &dismissals),
            fail_on: request.fail_on,
            own_files: subject.own_files,
            staged_apart: subject.staged_apart,
            uncommitted: uncommitted(&checkout, &subject.span, &focus)?,
            red_now,
        };
        let mut entries = checkout
            .repo
            .entries(&subject.span.from, &subject.span.to)?;
        entries.sort_by_key(|it| it.deleted());
        Ok(Self {
            dir: checkout.project.folder_of(&focus.brief().name)?,
            files: entries.iter().map(|it| it.name()).collect(),
            span: subject.span,
            terms,
            checkout,
            focus,
        })
    }

    pub fn report(&self) -> ReviewReport<'_> {
        let focus = &self.focus;
        let tree = ReviewedTree::of(&self.checkout.repo, focus);
        let standing = focus.standing_findings(&self.terms.dismissed);
        let place = |finding| PlacedFinding {
            source: tree.as_ref().and_then(|it| it.source(finding)),
            finding,
        };
        ReviewReport {
            dismissed: focus.standing_findings(&Default::default()).len() - standing.len(),
            failure: focus.gate_failure(&self.terms),
            holds: focus.gate_holds(&self.terms),
            findings: standing.into_iter().map(place).collect(),
            files: &self.files,
            focus,
        }
    }

    /// Posts each finding that the pull request does not have yet. Returns how many it posted.
    pub fn post(&self, pull_request: u64) -> Result<usize> {
        post::findings(&self.checkout, pull_request, &self.span.to, &self.report())
    }
}

/// Returns the files that the tests got from the checkout, and that the change has begun to use.
fn uncommitted(checkout: &Checkout, span: &CommitRange, focus: &Focus) -> Result<Vec<String>> {
    let needs = focus.found_needs().iter();
    let files = needs.filter(|need| matches!(need, Need::SafeFile(_)));
    let mut names: Vec<_> = files.map(|need| need.name().to_owned()).collect();
    if !names.is_empty() {
        let change = Change::between(&checkout.repo, &span.from, &span.to)?;
        names.retain(|name| change.first_use_of(name).is_some());
    }
    Ok(names)
}
