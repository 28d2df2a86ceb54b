//! Finds an earlier review whose results this one can reuse.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::places::{self, ReviewedTree};
use crate::agent::rules::Rules;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::submit::{Document, DocumentSource, Submission};
use crate::engine::{Anchor, FindingId};
use crate::engine::{CommitRange, Dismissal, Focus, FocusName, Recall, Settings};
use crate::store::log;
use crate::store::reviews::{RememberedReview, Reviews};
use crate::text;
use crate::workspace::{Repo, parts};

/// The project's earlier reviews and dismissed findings.
pub struct Memory<'a> {
    checkout: &'a Checkout,
    stored: Reviews,
    /// A hash of the user's words and documents.
    asked: String,
}

/// An earlier review whose results this one can reuse.
pub struct EarlierReview {
    pub focus: Focus,
    /// The change that the earlier review read.
    pub read: CommitRange,
    /// The number of files that are the same in both changes. `None` if the changes are identical.
    pub common_files: Option<usize>,
}

impl<'a> Memory<'a> {
    pub fn open(checkout: &'a Checkout, submission: &Submission) -> Result<Self> {
        let texts = submission.documents.iter().map(|it| &it.text);
        Ok(Self {
            stored: stored_reviews(checkout)?,
            asked: text::sha256(text::list(texts.chain([&submission.words]), "\0")),
            checkout,
        })
    }

    pub fn dismissed(&self) -> &[Dismissal] {
        &self.stored.dismissed
    }

    pub fn dismissed_in(&self, focus: &Focus) -> BTreeSet<FindingId> {
        places::dismissed_in(&self.checkout.repo, focus, self.dismissed())
    }

    pub fn dismissed_as_a_document(&self) -> Option<Document> {
        let line = |it: &Dismissal| format!("- {}: {}. {}", it.file, it.title, it.why);
        (!self.dismissed().is_empty()).then(|| Document {
            name: "findings that the human has dismissed. Do not raise them again, but do raise a like fault in other code".into(),
            text: text::list(self.dismissed().iter().map(line), "\n"),
            source: DocumentSource::User,
        })
    }

    /// Returns a hash of everything that a review depends on, apart from the change.
    pub fn terms(&self, settings: &Settings, rules: &Rules) -> Result<String> {
        let Settings {
            roster,
            prompts,
            project,
            ..
        } = settings;
        let terms = (
            &self.asked,
            &roster.peers,
            prompts,
            project,
            settings.verify_commands(),
            rules,
        );
        Ok(text::sha256(serde_json::to_vec(&terms)?))
    }

    pub fn remember(&self, terms: &str, name: &FocusName) -> Result<()> {
        let Checkout { home, project, .. } = self.checkout;
        let review = RememberedReview {
            terms: terms.into(),
            dismissed: self.dismissed().into(),
            focus: name.clone(),
            uid: log::uid(&project.folder_of(name)?.events())
                .context("the review's log is gone")?,
        };
        Reviews::change(home, project, |reviews| reviews.remember(review))
    }

    /// Finds an earlier review of the same trees. Failing that, finds the latest one that read some
    /// of this change's files.
    pub fn earlier(
        &self,
        terms: &str,
        settings: &Settings,
        span: &CommitRange,
    ) -> Result<Option<EarlierReview>> {
        let repo = &self.checkout.repo;
        let trees = (repo.tree_of(&span.from)?, repo.tree_of(&span.to)?);
        let mut in_part = None;
        for review in self
            .stored
            .reviews
            .iter()
            .rev()
            .filter(|it| it.terms == terms)
        {
            let Some(focus) = load(self.checkout, review) else {
                continue;
            };
            let was_misled = review
                .dismissed
                .iter()
                .any(|it| !self.dismissed().contains(it));
            let dismissed = self.dismissed_in(&focus);
            match focus.recall(was_misled, &dismissed, settings) {
                Recall::Usable => {}
                Recall::Skip => continue,
                Recall::StopLooking => break,
            }
            let Some((base, tip)) = focus.reviewed_change() else {
                continue;
            };
            let read = CommitRange {
                from: base.commit.clone(),
                to: tip.commit.clone(),
            };
            if (&base.tree, &tip.tree) == (&trees.0, &trees.1) {
                return Ok(Some(EarlierReview {
                    focus,
                    read,
                    common_files: None,
                }));
            }
            let has_findings = !focus.standing_findings(&dismissed).is_empty();
            let may_serve = in_part.is_none() && focus.holds_file_by_file();
            let matters = may_serve || has_findings;
            if !matters || !self.checkout.has_refs_of(&focus)? {
                continue;
            }
            let common = parts::unchanged_files(repo, &read, span)?.len();
            if common == 0 {
                continue;
            }
            // A file that is no longer in the change may have held the fix for a fault in another.
            if may_serve && paths(repo, &read)?.is_subset(&paths(repo, span)?) {
                in_part = Some(EarlierReview {
                    focus,
                    read,
                    common_files: Some(common),
                });
            }
            // What it found may be in the files that are still the same, and no older review knows.
            if has_findings {
                break;
            }
        }
        Ok(in_part)
    }
}

/// Reads what is remembered of the project's reviews.
pub fn stored_reviews(checkout: &Checkout) -> Result<Reviews> {
    let mut stored = Reviews::read(&checkout.home, &checkout.project)?;
    for dismissal in stored.dismissed.iter_mut().filter(|it| it.anchor.is_none()) {
        dismissal.anchor = anchor_of_format_2(checkout, &stored.reviews, dismissal);
    }
    Ok(stored)
}

/// Finds the code of a dismissal that has none on record. That is in the last review before it.
fn anchor_of_format_2(
    checkout: &Checkout,
    reviews: &[RememberedReview],
    dismissal: &Dismissal,
) -> Option<Anchor> {
    let is_it = |it: &Dismissal| (&it.file, &it.title) == (&dismissal.file, &dismissal.title);
    let before_it = reviews.iter().rfind(|it| !it.dismissed.iter().any(is_it))?;
    let focus = load(checkout, before_it)?;
    let finding = focus
        .ledger()
        .iter()
        .find(|it| dismissal.is_named_like(it.says()))?;
    Some(ReviewedTree::of(&checkout.repo, &focus)?.anchor(finding))
}

fn paths(repo: &Repo, span: &CommitRange) -> Result<BTreeSet<PathBuf>> {
    let entries = repo.entries(&span.from, &span.to)?.into_iter();
    Ok(entries.map(|entry| entry.path).collect())
}

/// Loads the job of an earlier review. `None` if its folder is gone, or holds another job.
pub fn load(checkout: &Checkout, review: &RememberedReview) -> Option<Focus> {
    let focus = log::load(&checkout.project.folder_of(&review.focus).ok()?).ok()??;
    (focus.brief().uid == review.uid).then_some(focus)
}
