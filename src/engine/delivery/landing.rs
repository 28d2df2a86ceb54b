//! What a job's change is, whether it may be landed, and in which commits.

use crate::engine::agents::call::Step;
use crate::engine::ids::{StageId, TaskId, VersionId};
use crate::engine::input::Refusal;
use crate::engine::state::focus::Focus;
use crate::engine::state::landed::{LandedOn, Landing, PullRequest};
use crate::engine::state::stage::{Origin, Stage, Version};
use crate::engine::state::tree::{Checkpoint, CommitRange};
use crate::text;

const SUBJECT_LENGTH: usize = 72;

/// What goes into one commit.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitPlan {
    pub spans: Vec<CommitRange>,
    pub message: String,
}

impl Focus {
    /// Returns the job's title: that of its issue, or else the first line of its topic.
    pub fn title(&self) -> String {
        match &self.brief.issue {
            Some(issue) => text::line(&issue.title, 200),
            None => text::line(self.topic().trim().lines().next().unwrap_or_default(), 200),
        }
    }

    fn builds_from(&self, first: StageId) -> impl DoubleEndedIterator<Item = &Stage> {
        let stages = self.stages.iter().skip(first.0);
        stages.filter(|stage| stage.base.is_some())
    }

    /// Returns the last checkpoint of the job's work.
    pub fn tip(&self) -> Option<&Checkpoint> {
        self.builds_from(StageId(0)).next_back()?.last_checkpoint()
    }

    /// The first stage whose work is not on a branch of the user's.
    pub fn unlanded_from(&self) -> StageId {
        let mut landings = self.delivery.landings.iter();
        let on_branch = landings.rfind(|it| matches!(it.on, LandedOn::Branch(_)));
        on_branch.map_or(StageId(0), |landing| landing.up_to)
    }

    /// Returns whether this version is the user's edit, and not the job's work. An earlier release
    /// worked in the checkout, where a change made while no call was writing is the user's. In a
    /// copy, such a change was reviewed and is part of the job's.
    pub(in crate::engine) fn is_users_edit(
        &self,
        stage: &Stage,
        id: VersionId,
        version: &Version,
    ) -> bool {
        let is_outside = matches!(version.origin, Origin::Outside(_));
        let is_in_a_copy = stage.first_in_copy.is_some_and(|first| id >= first);
        is_outside && !is_in_a_copy && !self.was_in_a_worktree(stage, id)
    }

    /// The job's own work from this stage on, oldest first.
    pub fn ranges_from(&self, first: StageId) -> Vec<CommitRange> {
        let mut steps: Vec<(StageId, &Checkpoint, &Checkpoint)> = vec![];
        let mut before = self.builds_from(StageId(0)).rfind(|stage| stage.id < first);
        for stage in self.builds_from(first) {
            let Some(mut from) = stage.base.as_ref() else {
                continue;
            };
            if let Some(update) = &stage.update {
                steps.retain(|(id, ..)| *id < update.first_stage);
            } else if let Some(earlier) = before.and_then(Stage::last_checkpoint)
                && self.was_in_a_worktree(stage, VersionId::BASE)
            {
                from = earlier;
            }
            for (id, version) in stage.version_ids().zip(&stage.versions) {
                let Some(to) = &version.checkpoint else {
                    continue;
                };
                if !self.is_users_edit(stage, id, version) {
                    steps.push((stage.id, from, to));
                }
                from = to;
            }
            before = Some(stage);
        }
        joined(steps.into_iter().map(|(_, from, to)| (from, to)))
    }

    /// Returns whether all that the job has built is on a branch or in its pull request.
    pub fn is_landed(&self) -> bool {
        let last = self.delivery.landings.last();
        last.is_some_and(|landing| self.ranges_from(landing.up_to).is_empty())
    }

    /// The landing that put all of its work on a branch, with that branch.
    pub fn landed_on_a_branch(&self) -> Option<(&Landing, &str)> {
        let landing = self.delivery.landings.last().filter(|_| self.is_landed())?;
        match &landing.on {
            LandedOn::Branch(branch) => Some((landing, branch)),
            LandedOn::PullRequest(_) => None,
        }
    }

    /// The address of its pull request, if the merge of that has landed all of its work.
    pub fn merged_in(&self) -> Option<&str> {
        self.landed_on_a_branch()?.0.merged_in.as_deref()
    }

    /// The job as it was before its last landing, which the user has undone.
    pub fn without_last_landing(mut self) -> Self {
        self.delivery.landings.pop();
        self
    }

    pub fn is_all_pushed(&self) -> bool {
        self.is_landed() && self.pushed().is_some()
    }

    pub fn is_ready_to_land(&self) -> bool {
        self.is_ready() && self.may_land(false).is_ok() && !self.is_landed()
    }

    /// Returns whether its pull request was merged without its latest work.
    pub fn was_merged_in_part(&self) -> bool {
        let last = self.delivery.landings.last();
        last.is_some_and(|it| it.merged_in.is_some()) && !self.is_landed()
    }

    pub fn has_had_a_pull_request(&self) -> bool {
        let mut landings = self.delivery.landings.iter();
        landings.any(|it| matches!(it.on, LandedOn::PullRequest(_)))
    }

    /// The latest push to its pull request, unless it has landed on a branch since.
    pub fn pushed(&self) -> Option<(&Landing, &PullRequest)> {
        let landing = self.delivery.landings.last()?;
        match &landing.on {
            LandedOn::PullRequest(pull) => Some((landing, pull)),
            LandedOn::Branch(_) => None,
        }
    }

    /// Returns whether work from before this stage has since been rebuilt on another base.
    pub fn has_rebuilt_before(&self, stage: StageId) -> bool {
        let mut updates = self.builds_from(stage).filter_map(|it| it.update.as_ref());
        updates.any(|update| update.first_stage < stage)
    }

    pub fn may_land(&self, is_forced: bool) -> Result<(), Refusal> {
        let name = &self.brief.name;
        let number = name.short();
        let refuse = |why: String| Err(Refusal(why));
        self.require_not_dropped()?;
        if self.control.end.is_none() {
            let state = self.state();
            return refuse(format!(
                "{name} is still {state}; wait for it, or run `paircode stop {number}`"
            ));
        }
        if self.brief.review.is_some() {
            return refuse(format!(
                "{name} is a review of your own change; commit that yourself, or name a job that `paircode list` has"
            ));
        }
        let is_half_updated = self
            .builds_from(StageId(0))
            .next_back()
            .is_some_and(|stage| stage.update.is_some() && stage.versions.is_empty());
        if is_half_updated {
            return refuse(format!(
                "{name} is partway through an update; `paircode resume {number}` finishes it"
            ));
        }
        if self.ranges_from(self.unlanded_from()).is_empty() {
            return refuse(format!("{name} has made no change to land"));
        }
        if !self.agreed() && !is_forced {
            return refuse(format!(
                "{name} was not agreed; `paircode show {number}` says why, and --force \
                 lands it all the same"
            ));
        }
        Ok(())
    }

    /// The work from this stage on, as one commit.
    pub fn whole_from(&self, first: StageId) -> CommitPlan {
        CommitPlan {
            spans: self.ranges_from(first),
            message: self.commit_message(first),
        }
    }

    /// Returns the work from this stage on, as one commit per task. Fixes from the review of the
    /// whole change go into the last commit.
    pub fn tasks_from(&self, first: StageId) -> Vec<CommitPlan> {
        let whole = self.whole_from(first);
        let stage = self.builds_from(first).next();
        let (Some(stage), [span]) = (stage, whole.spans.as_slice()) else {
            return vec![whole];
        };
        let was_updated = self.builds_from(first).any(|it| it.update.is_some());
        if stage.tasks.is_empty() || was_updated {
            return vec![whole];
        }
        let end_of = |task: TaskId| {
            let last = stage.versions.iter().rfind(|version| {
                let call = version.call().and_then(|id| self.call(id));
                call.is_some_and(|call| call.order.task == Some(task))
            });
            Some(last?.checkpoint.as_ref()?.commit.clone())
        };
        let mut parts = vec![];
        let mut from = span.from.clone();
        for (index, task) in stage.tasks.iter().enumerate() {
            let is_last = index + 1 == stage.tasks.len();
            let end = end_of(TaskId(index)).filter(|_| !is_last);
            let to = end.unwrap_or_else(|| span.to.clone());
            parts.push(CommitPlan {
                spans: vec![CommitRange {
                    from: std::mem::replace(&mut from, to.clone()),
                    to,
                }],
                message: subject_and_rest(&task.title),
            });
        }
        parts
    }

    /// Returns the message with which the job's work would land.
    pub fn message_for_landing(&self) -> String {
        self.commit_message(self.unlanded_from())
    }

    /// Returns alpha's last commit message in the first of these builds. Later builds only fix that
    /// one, and their messages describe only the fix. One in a verdict comes after the last review,
    /// and is not used.
    fn commit_message(&self, first: StageId) -> String {
        let said_in = |stage: &Stage| {
            let writings = stage
                .versions
                .iter()
                .rev()
                .filter_map(|it| self.call(it.call()?));
            let mut messages = writings.filter_map(|call| Some(call.block()?.commit.trim()));
            messages.find(|it| !it.is_empty()).map(text::clean)
        };
        let said = self.builds_from(first).find_map(said_in);
        said.unwrap_or_else(|| subject_and_rest(&self.title()))
    }

    /// Returns the steps, from this stage on, in which alpha answered a finding or the program.
    pub fn revisions_from(&self, first: StageId) -> Vec<CommitRange> {
        let mut steps = vec![];
        for stage in self.builds_from(first) {
            let is_later_build = self
                .builds_from(first)
                .next()
                .is_some_and(|it| it.id != stage.id);
            for (id, version) in stage.version_ids().zip(&stage.versions) {
                let call = version.call().and_then(|id| self.call(id));
                let answers = call.is_some_and(|it| {
                    it.order.step == Step::Revise || !it.order.findings.is_empty()
                });
                let ends = stage
                    .checkpoint(id.previous())
                    .zip(version.checkpoint.as_ref());
                steps.extend(joined(
                    ends.filter(|_| answers || is_later_build).into_iter(),
                ));
            }
        }
        steps
    }
}

/// Joins consecutive steps into spans.
fn joined<'a>(steps: impl Iterator<Item = (&'a Checkpoint, &'a Checkpoint)>) -> Vec<CommitRange> {
    let mut runs: Vec<(&Checkpoint, &Checkpoint)> = vec![];
    for (from, to) in steps {
        match runs.last_mut() {
            Some((_, end)) if end.tree == from.tree => *end = to,
            _ => runs.push((from, to)),
        }
    }
    runs.retain(|(from, to)| from.tree != to.tree);
    let span = |(from, to): (&Checkpoint, &Checkpoint)| CommitRange {
        from: from.commit.clone(),
        to: to.commit.clone(),
    };
    runs.into_iter().map(span).collect()
}

/// Makes a commit message from one line. If it is too long for a subject, the body has it in full.
fn subject_and_rest(line: &str) -> String {
    let (subject, whole) = (text::line(line, SUBJECT_LENGTH), text::line(line, 2000));
    if subject == whole {
        subject
    } else {
        format!("{subject}\n\n{whole}")
    }
}
