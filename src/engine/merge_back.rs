//! How a job with no branch gets its copy of the checkout, and how its change goes back there.

use serde::{Deserialize, Serialize};

use super::focus::Focus;
use super::ids::CommitId;
use super::stage::Stage;
use super::tree::{Checkpoint, KeptOut};
use super::words::is_default;

/// The user's checkout at the moment when it was copied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CopiedCheckout {
    /// Its files, uncommitted and untracked ones included.
    pub commit: CommitId,
    pub head: Option<CommitId>,
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept_out: Vec<KeptOut>,
}

/// Why a change was not written to the checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// The user has changed these files in another way.
    Conflicts(Vec<String>),
    OtherBranch,
    /// The user's git runs these files as hooks or filters.
    RunByGit(Vec<String>),
    /// Git or the disk failed, for this reason.
    Failure(String),
}

/// A change that is not in the checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unmerged {
    /// The files as the job left them.
    pub commit: CommitId,
    pub obstacle: Obstacle,
}

/// What a job's copy is to begin with.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyInSpec {
    /// Work of an earlier pass that the checkout lacks, and what that began with. With `None` it is
    /// the checkout as it is.
    pub unmerged: Option<(CommitId, CopiedCheckout)>,
    /// Files that the job has written and that no commit has.
    pub loose_files: Vec<String>,
    /// The name of the ref that keeps the checkout's state.
    pub keep_as: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeBackSpec {
    pub from: CopiedCheckout,
    pub last: Checkpoint,
    /// The stage was cut off before alpha's last edits got a checkpoint.
    pub has_later_edits: bool,
    /// Files that the job has written and that no commit has.
    pub loose_files: Vec<String>,
    /// The name of the ref that keeps what is merged.
    pub keep_as: String,
}

/// The files that stand for the project, for an agent that is given no version to look at.
#[derive(Clone, Debug, PartialEq)]
pub enum CurrentTree {
    Checkout,
    JobsCopy,
    Commit(CommitId),
}

impl Focus {
    /// It has no branch, and its result is to be in the checkout.
    pub fn is_plain(&self) -> bool {
        self.brief.worktree.is_none()
    }

    pub fn current_tree(&self) -> CurrentTree {
        let is_building = self.stage().is_some_and(Stage::has_copy);
        if !self.is_plain() || is_building {
            return CurrentTree::JobsCopy;
        }
        if let Some(unmerged) = &self.unmerged {
            return CurrentTree::Commit(unmerged.commit.clone());
        }
        let built = self.pass().iter().rev().find_map(Stage::last_checkpoint);
        built.map_or(CurrentTree::Checkout, |it| {
            CurrentTree::Commit(it.commit.clone())
        })
    }

    /// The untracked files that this checkpoint leaves out, or that its copy was made without.
    pub fn kept_out_of(&self, checkpoint: &Checkpoint) -> Vec<KeptOut> {
        let users = self.copied_from.iter().flat_map(|from| &from.kept_out);
        let users = users.filter(|it| !checkpoint.kept_out.contains(it));
        users.chain(&checkpoint.kept_out).cloned().collect()
    }

    /// `execute` is under way, and cannot go on until the job has its copy.
    pub fn awaits_copy(&self) -> bool {
        let stage = self.stage();
        self.is_plain() && stage.is_some_and(|stage| stage.executes() && !stage.has_copy())
    }

    pub(super) fn copy_in_spec(&self) -> Option<CopyInSpec> {
        let unmerged = self.unmerged.as_ref().map(|it| it.commit.clone());
        let last_build = self.stages.iter().rfind(|stage| stage.base.is_some());
        Some(CopyInSpec {
            unmerged: unmerged.zip(self.copied_from.clone()),
            loose_files: last_build.map(Stage::loose_files).unwrap_or_default(),
            keep_as: format!("{}/checkout", self.stage()?.dir),
        })
    }

    /// `Some` once an `execute` has ended, whatever its outcome, until its change has been merged or
    /// has met an obstacle. A review has made no change of its own.
    pub(super) fn merge_back_spec(&self) -> Option<MergeBackSpec> {
        let stage = self.stages.last()?;
        let is_due = stage.outcome.is_some() && stage.has_copy() && !stage.has_tried_to_merge;
        if !is_due || self.merge_is_put_off || !self.is_plain() || self.review_only() {
            return None;
        }
        let lacks_a_checkpoint = stage.work().is_some_and(|it| it.checkpoint.is_none());
        Some(MergeBackSpec {
            from: self.copied_from.clone()?,
            last: stage.last_checkpoint()?.clone(),
            has_later_edits: lacks_a_checkpoint || stage.interrupted,
            loose_files: stage.loose_files(),
            keep_as: format!("{}/result", stage.dir),
        })
    }
}

impl Stage {
    /// Its job has no branch, and has been given a copy for it.
    pub fn has_copy(&self) -> bool {
        self.first_in_copy.is_some()
    }

    /// What alpha wrote that is ignored or kept out, other than build output.
    pub fn loose_files(&self) -> Vec<String> {
        let Some(last) = self.last_checkpoint() else {
            return vec![];
        };
        let mut files = self.newly_kept_out(last);
        files.extend(last.ignored_sources.iter().map(|it| it.path.clone()));
        files
    }
}
