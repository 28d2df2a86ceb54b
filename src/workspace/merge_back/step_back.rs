//! Works out the user's checkout as it would be with a job's change at another of its checkpoints.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::engine::{CommitId, CommitRange};
use crate::workspace::change::Change;
use crate::workspace::entry::ChangedFile;
use crate::workspace::repo::Repo;
use crate::workspace::{checkpoint, merge};

const MESSAGE: &str = "Put a job's files at one of its checkpoints";

/// The checkout's current files, and which of them a job has changed.
pub struct StepBack<'a> {
    checkout: &'a Repo,
    now: CommitId,
    /// Every file that the job has ever changed. All other files are the user's.
    jobs_files: BTreeSet<PathBuf>,
}

/// The checkout's files after the step.
pub struct StepBackResult {
    pub commit: CommitId,
    /// The files that lose the user's own edits.
    pub replaced: Vec<String>,
}

impl<'a> StepBack<'a> {
    pub fn new(checkout: &'a Repo, spans: &[CommitRange]) -> Result<Self> {
        let mut jobs_files = BTreeSet::new();
        for span in spans {
            let entries = checkout.entries(&span.from, &span.to)?;
            jobs_files.extend(entries.into_iter().map(|entry| entry.path));
        }
        Ok(Self {
            checkout,
            now: checkpoint::take(checkout, None, MESSAGE)?.commit,
            jobs_files,
        })
    }

    /// Returns a commit of the current files, with the job's files exactly as `checkpoint` has
    /// them.
    fn with_files_of(&self, checkpoint: &CommitId) -> Result<CommitId> {
        let mut steps = self.checkout.entries(&self.now, checkpoint)?;
        steps.retain(|step| self.jobs_files.contains(&step.path));
        self.checkout.overlay(&self.now, &steps, &[], MESSAGE)
    }

    /// Puts the job's files exactly as `target` has them. The user's edits in them are replaced.
    pub fn exactly_to(
        &self,
        target: &CommitId,
        checkpoints: &[CommitId],
    ) -> Result<StepBackResult> {
        let edited = self
            .checkout
            .entries(&self.nearest(checkpoints)?, &self.now)?;
        Ok(StepBackResult {
            commit: self.with_files_of(target)?,
            replaced: edited.iter().map(ChangedFile::name).collect(),
        })
    }

    /// Like [`Self::exactly_to`], but keeps the user's edits, except in files where they conflict.
    /// The edits are measured from the first of `checkpoints` that is nearest to the current files.
    pub fn keeping_edits(
        &self,
        target: &CommitId,
        checkpoints: &[CommitId],
    ) -> Result<StepBackResult> {
        let step = CommitRange {
            from: self.nearest(checkpoints)?,
            to: self.with_files_of(target)?,
        };
        let merged = merge::lay_on(self.checkout, std::slice::from_ref(&step), &self.now)?;
        let mut replacements = self.checkout.entries(&merged.commit, &step.to)?;
        replacements.retain(|entry| merged.conflicts.contains(&entry.name()));
        Ok(StepBackResult {
            commit: self
                .checkout
                .overlay(&merged.commit, &replacements, &[], MESSAGE)?,
            replaced: replacements.iter().map(ChangedFile::name).collect(),
        })
    }

    fn nearest(&self, checkpoints: &[CommitId]) -> Result<CommitId> {
        let mut by_distance = vec![];
        for checkpoint in checkpoints {
            let files = self.with_files_of(checkpoint)?;
            let edits = Change::between(self.checkout, &files, &self.now)?.stat();
            by_distance.push(((edits.added + edits.removed, edits.files), files));
        }
        let nearest = by_distance
            .into_iter()
            .min_by_key(|(distance, _)| *distance);
        Ok(nearest.map_or_else(|| self.now.clone(), |(_, files)| files))
    }
}
