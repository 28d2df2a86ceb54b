//! Finds a merge or a rebase that the user has not finished.

use anyhow::Result;
use anyhow::ensure;

use super::repo::Repo;

/// The files that git keeps while an operation is under way, each with the operation's name.
const UNDER_WAY: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
];

impl Repo {
    /// Fails while the checkout is in the middle of such an operation, or has a conflict.
    pub fn require_settled(&self) -> Result<()> {
        for (file, what) in UNDER_WAY {
            ensure!(
                !self.git_dir.join(file).exists(),
                "a {what} is under way in your checkout; finish or abort it first"
            );
        }
        // A stash that did not apply leaves conflicts, and no operation.
        let unmerged = self
            .plain(&self.top)
            .args(["ls-files", "--unmerged"])
            .line()?;
        ensure!(
            unmerged.is_empty(),
            "your checkout has unresolved conflicts; resolve them first"
        );
        Ok(())
    }
}
