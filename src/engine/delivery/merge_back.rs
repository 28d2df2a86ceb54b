//! How a job with no branch gets its copy of the checkout, and how its change goes back there.

use crate::engine::ids::CommitId;
use crate::engine::state::checkout::{CopyInSpec, CurrentTree, MergeBackSpec};
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::{Checkpoint, CommitRange, KeptOut};

impl Focus {
    /// Returns whether the job has no branch, so that its result goes to the checkout.
    pub fn is_plain(&self) -> bool {
        self.brief.worktree.is_none()
    }

    pub fn current_tree(&self) -> CurrentTree {
        let is_building = self.stage().is_some_and(Stage::has_copy);
        if !self.is_plain() || is_building || self.stage_to_merge_back().is_some() {
            return CurrentTree::JobsCopy;
        }
        if let Some(unmerged) = &self.delivery.unmerged {
            return CurrentTree::Commit(unmerged.commit.clone());
        }
        let built = self
            .current_pass()
            .iter()
            .rev()
            .find_map(Stage::last_checkpoint);
        built.map_or(CurrentTree::Checkout, |it| {
            CurrentTree::Commit(it.commit.clone())
        })
    }

    /// Returns whether the job ended in the middle of alpha's work, leaving edits in its copy that
    /// no checkpoint has.
    pub fn has_left_edits_in_its_copy(&self) -> bool {
        let has_a_copy = self.current_tree() == CurrentTree::JobsCopy;
        has_a_copy && self.has_unkept_edits() && self.require_ended().is_ok()
    }

    /// Returns the files that the user edited while the job ran, until its change has landed. The
    /// change was not tested with them.
    pub fn untested_edits_of_the_user(&self) -> &[String] {
        if self.is_landed() {
            &[]
        } else {
            &self.delivery.edited_meanwhile
        }
    }

    pub fn has_checkpoint(&self, commit: &CommitId) -> bool {
        let mut all = self.stages.iter().flat_map(Stage::checkpoints);
        all.any(|it| it.commit == *commit)
    }

    /// Every checkpoint, beginning with the one that the checkout should be at.
    pub fn checkpoints_likeliest_first(&self) -> Vec<CommitId> {
        let all = self.stages.iter().flat_map(Stage::checkpoints);
        let mut commits: Vec<_> = all.map(|it| it.commit.clone()).collect();
        if self.delivery.unmerged.is_none() {
            commits.reverse();
        }
        commits
    }

    /// Returns the change that `paircode merge-back` brings in. The user may have undone a merge,
    /// so it can be repeated until the change has landed.
    pub fn change_to_merge(&self) -> Option<CommitRange> {
        let build = self.stages.iter().rfind(|stage| stage.has_copy())?;
        let to = match &self.delivery.unmerged {
            Some(unmerged) => &unmerged.commit,
            None if build.has_tried_to_merge && !self.is_landed() => &self.tip()?.commit,
            None => return None,
        };
        Some(CommitRange {
            from: self.delivery.copied_from.as_ref()?.commit.clone(),
            to: to.clone(),
        })
    }

    /// Returns a range from each stage's base to each of its checkpoints. Together they cover all
    /// that the job has ever changed.
    pub fn spans_of_checkpoints(&self) -> Vec<CommitRange> {
        let mut spans = vec![];
        for stage in &self.stages {
            let Some(base) = &stage.base else {
                continue;
            };
            spans.extend(stage.checkpoints().map(|it| CommitRange {
                from: base.commit.clone(),
                to: it.commit.clone(),
            }));
        }
        spans
    }

    /// The untracked files that this checkpoint leaves out, or that its copy was made without.
    pub fn kept_out_of(&self, checkpoint: &Checkpoint) -> Vec<KeptOut> {
        let users = self
            .delivery
            .copied_from
            .iter()
            .flat_map(|from| &from.kept_out);
        let users = users.filter(|it| !checkpoint.kept_out.contains(it));
        users.chain(&checkpoint.kept_out).cloned().collect()
    }

    /// Returns whether `execute` is under way and cannot go on until the job has its copy.
    pub fn awaits_copy(&self) -> bool {
        let stage = self.stage();
        self.is_plain() && stage.is_some_and(|stage| stage.executes() && !stage.has_copy())
    }

    pub(in crate::engine) fn copy_in_spec(&self) -> Option<CopyInSpec> {
        let unmerged = self.delivery.unmerged.as_ref().map(|it| it.commit.clone());
        let last_build = self.stages.iter().rfind(|stage| stage.base.is_some());
        Some(CopyInSpec {
            unmerged: unmerged.zip(self.delivery.copied_from.clone()),
            loose_files: last_build.map(Stage::loose_files).unwrap_or_default(),
            keep_as: format!("{}/checkout", self.stage()?.dir),
        })
    }

    /// Returns the `execute` stage that has ended, with any outcome, and whose merge back has not
    /// been tried. A review has no change of its own to merge.
    fn stage_to_merge_back(&self) -> Option<&Stage> {
        let stage = self.stages.last()?;
        let is_due = stage.outcome.is_some() && stage.has_copy() && !stage.has_tried_to_merge;
        (is_due && self.is_plain() && !self.review_only()).then_some(stage)
    }

    pub(in crate::engine) fn merge_back_spec(&self) -> Option<MergeBackSpec> {
        if self.delivery.merge_is_put_off {
            return None;
        }
        let stage = self.stage_to_merge_back()?;
        let lacks_a_checkpoint = stage
            .latest_version()
            .is_some_and(|it| it.checkpoint.is_none());
        Some(MergeBackSpec {
            from: self.delivery.copied_from.clone()?,
            last: stage.last_checkpoint()?.clone(),
            has_later_edits: lacks_a_checkpoint || stage.interrupted,
            loose_files: stage.loose_files(),
            keep_as: format!("{}/result", stage.dir),
        })
    }
}

impl Stage {
    /// Returns whether a job with no branch has been given a copy for this stage.
    pub fn has_copy(&self) -> bool {
        self.first_in_copy.is_some()
    }

    /// Returns the files that alpha wrote and that are ignored or kept out, other than build
    /// output.
    pub fn loose_files(&self) -> Vec<String> {
        let Some(last) = self.last_checkpoint() else {
            return vec![];
        };
        let mut files = self.newly_kept_out(last);
        files.extend(last.ignored_sources.iter().map(|it| it.path.clone()));
        files
    }
}
