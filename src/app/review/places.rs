//! Finds the code that a review's findings point at, and which of them the user has dismissed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::engine::{Anchor, Checkpoint, Dismissal, Finding, FindingId, Focus, FoundIn};
use crate::report::review::SourceLines;
use crate::workspace::{Repo, reviewed};

/// The tree that a review has read.
pub struct ReviewedTree<'a> {
    repo: &'a Repo,
    tip: &'a Checkpoint,
}

impl<'a> ReviewedTree<'a> {
    pub fn of(repo: &'a Repo, focus: &'a Focus) -> Option<Self> {
        let tip = focus.tip()?;
        Some(Self { repo, tip })
    }

    pub fn source(&self, finding: &Finding) -> Option<SourceLines> {
        Some(self.file(finding)?.0)
    }

    pub fn anchor(&self, finding: &Finding) -> Anchor {
        self.with_place(finding, |place| Anchor::of(finding.says(), place))
    }

    fn is_dismissed(&self, finding: &Finding, dismissal: &Dismissal) -> bool {
        let says = finding.says();
        dismissal.is_named_like(says)
            && self.with_place(finding, |place| dismissal.covers(says, place))
    }

    fn with_place<T>(&self, finding: &Finding, act: impl FnOnce(FoundIn) -> T) -> T {
        act(match &self.file(finding) {
            Some((
                SourceLines {
                    lines: Some(lines), ..
                },
                content,
            )) => FoundIn::Lines(content, lines),
            Some((_, content)) => FoundIn::Whole(content),
            None => FoundIn::Whole(&self.tip.tree.0),
        })
    }

    /// Returns the lines that a finding names, and their file's text. A peer may give a path from
    /// the project's folder, a path from the top of the repository, or an absolute path into a
    /// copy.
    fn file(&self, finding: &Finding) -> Option<(SourceLines, String)> {
        let says = finding.says();
        let named = Path::new(says.file().trim_matches('`').trim_start_matches("./"));
        let mut paths = vec![self.repo.prefix.join(named), named.to_owned()];
        if named.is_absolute() {
            let parts: Vec<_> = named.iter().take(40).collect();
            paths = (1..parts.len())
                .map(|skipped| parts[skipped..].iter().collect::<PathBuf>())
                .collect();
        }
        paths.into_iter().find_map(|path| {
            let content = reviewed::file_in(self.repo, &self.tip.commit, &path)?;
            Some((
                SourceLines::at(path.to_str()?.into(), &content, &says.place),
                content,
            ))
        })
    }
}

/// Returns the review's findings that are among these dismissals.
pub fn dismissed_in(repo: &Repo, focus: &Focus, dismissals: &[Dismissal]) -> BTreeSet<FindingId> {
    let Some(tree) = ReviewedTree::of(repo, focus) else {
        return BTreeSet::new();
    };
    let is_dismissed =
        |finding: &&Finding| dismissals.iter().any(|it| tree.is_dismissed(finding, it));
    focus
        .ledger()
        .iter()
        .filter(is_dismissed)
        .map(Finding::id)
        .collect()
}
