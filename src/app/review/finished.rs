//! The result of a review: the findings that still stand, each with its source lines.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::post;
use super::request::ReviewRequest;
use super::subject::Subject;
use crate::app::shared::checkout::Checkout;
use crate::engine::{CommitId, Dismissal, Finding, Focus, Severity};
use crate::report::review::{PlacedFinding, ReviewReport, SourceLines};
use crate::store::FocusDir;
use crate::store::reviews::Reviews;
use crate::workspace::reviewed;

/// A review that has ended, or that waits for the user.
pub struct FinishedReview {
    pub dir: FocusDir,
    focus: Focus,
    checkout: Checkout,
    /// The commit that the findings' source lines are read from.
    commit: CommitId,
    dismissed: Vec<Dismissal>,
    fail_on: Option<Severity>,
}

impl FinishedReview {
    pub(super) fn new(
        checkout: Checkout,
        request: &ReviewRequest,
        subject: &Subject,
        focus: Focus,
    ) -> Result<Self> {
        let fixed = focus.tip().filter(|_| request.fix);
        Ok(Self {
            dir: checkout.project.folder_of(&focus.brief().name)?,
            commit: fixed.map_or(&subject.span.to, |tip| &tip.commit).clone(),
            dismissed: Reviews::read(&checkout.home, &checkout.project)?.dismissed,
            fail_on: request.fail_on,
            checkout,
            focus,
        })
    }

    pub fn report(&self) -> ReviewReport<'_> {
        let focus = &self.focus;
        let standing = focus.standing_findings(&self.dismissed);
        let place = |finding| PlacedFinding {
            source: source(&self.checkout, &self.commit, finding),
            finding,
        };
        ReviewReport {
            dismissed: focus.standing_findings(&[]).len() - standing.len(),
            passes: focus.passes_review(&self.dismissed, self.fail_on),
            findings: standing.into_iter().map(place).collect(),
            focus,
        }
    }

    /// Posts each finding that the pull request does not have yet. Returns how many it posted.
    pub fn post(&self, pull_request: u64) -> Result<usize> {
        post::findings(&self.checkout, pull_request, &self.commit, &self.report())
    }
}

/// Finds the source lines that a finding refers to. A peer may give a path from the project's
/// folder, a path from the top of the repository, or an absolute path into a copy.
fn source(checkout: &Checkout, commit: &CommitId, finding: &Finding) -> Option<SourceLines> {
    let repo = &checkout.repo;
    let named = Path::new(
        finding
            .says()
            .file()
            .trim_matches('`')
            .trim_start_matches("./"),
    );
    let mut paths = vec![repo.prefix.join(named), named.to_owned()];
    if named.is_absolute() {
        let parts: Vec<_> = named.iter().take(40).collect();
        paths = (1..parts.len())
            .map(|skipped| parts[skipped..].iter().collect::<PathBuf>())
            .collect();
    }
    paths.into_iter().find_map(|path| {
        let content = reviewed::file_in(repo, commit, &path)?;
        Some(SourceLines::at(
            path.to_str()?.into(),
            &content,
            &finding.says().place,
        ))
    })
}
