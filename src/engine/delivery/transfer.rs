//! When a job may move to another machine, what is sent with it, and when it may be taken there.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use crate::engine::event::Event;
use crate::engine::ids::{CommitId, StageId, Time, VersionId};
use crate::engine::input::Refusal;
use crate::engine::state::brief::Arrival;
use crate::engine::state::focus::Focus;
use crate::engine::state::landed::LandedOn;
use crate::engine::state::lifecycle::End;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::Checkpoint;
use crate::text;

/// The files from which a job continues on the other machine.
#[derive(Debug, PartialEq)]
pub enum TreeToSend<'a> {
    /// The files where the job works, as they are now, on top of this checkpoint or else of HEAD.
    OnDisk(Option<&'a Checkpoint>),
    /// This checkpoint. The change has gone to the checkout, where any later edit is the user's.
    Checkpoint(&'a Checkpoint),
}

/// The times of the events that advanced a job, for comparing two copies of its log. Texts are left
/// out, since each machine blanks its own secrets out of them.
#[derive(Debug, Default)]
pub struct Lineage(Vec<Time>);

/// How one copy of a job's log relates to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Same,
    Ahead,
    Behind,
    Diverged,
}

impl Lineage {
    pub fn add(&mut self, at: Time, event: &Event) {
        let is_about_the_machine = matches!(
            event,
            Event::Taken { .. } | Event::MachineSeen { .. } | Event::Retired
        );
        if !is_about_the_machine {
            self.0.push(at);
        }
    }

    pub fn relation_to(&self, other: &Lineage) -> Relation {
        match (self.0.starts_with(&other.0), other.0.starts_with(&self.0)) {
            (true, true) => Relation::Same,
            (true, false) => Relation::Ahead,
            (false, true) => Relation::Behind,
            (false, false) => Relation::Diverged,
        }
    }
}

impl Focus {
    /// Refuses unless the job has ended and nothing of it is running.
    pub fn require_ended(&self) -> Result<(), Refusal> {
        let is_at_work = self.control.clarifying || self.in_flight().next().is_some();
        if self.control.end.is_some() && !is_at_work {
            return Ok(());
        }
        let name = &self.brief.name;
        Err(Refusal(format!(
            "{name} has not ended; wait for it, or run `paircode stop --focus {name}`"
        )))
    }

    pub fn may_travel(&self) -> Result<(), Refusal> {
        self.require_ended()?;
        let why = if self.brief.review.is_some() {
            "is a review of your own change; push that, and review it there"
        } else if self.awaits_turn() || self.awaits_worktree() {
            "has not begun; submit it there"
        } else if self.landed_on_a_branch().is_some() {
            "has landed; push that branch"
        } else {
            return Ok(());
        };
        Err(Refusal(format!("{} {why}", self.brief.name)))
    }

    pub fn tree_to_send(&self) -> TreeToSend<'_> {
        if let Some(build) = self.stage().filter(|stage| stage.executes()) {
            return TreeToSend::OnDisk(build.last_checkpoint());
        }
        match self.tip() {
            Some(tip) if self.brief.worktree.is_none() => TreeToSend::Checkpoint(tip),
            tip => TreeToSend::OnDisk(tip),
        }
    }

    /// Returns whether alpha has written since the last checkpoint.
    pub fn has_unkept_edits(&self) -> bool {
        let Some(stage) = self.stage().filter(|stage| stage.executes()) else {
            return false;
        };
        let mut calls = self.stage_calls(stage).iter();
        let awaits_its_version = calls
            .any(|call| call.order.writes && (call.is_held() || self.unsettled.contains(&call.id)));
        let lacks_a_checkpoint = stage
            .latest_version()
            .is_some_and(|it| it.checkpoint.is_none());
        stage.interrupted || awaits_its_version || lacks_a_checkpoint
    }

    /// Every commit that the job may need again.
    pub fn commits(&self) -> BTreeSet<CommitId> {
        let mut commits = self.commits_by_agents();
        for stage in &self.stages {
            commits.extend(stage.checkpoints().map(|it| it.commit.clone()));
            commits.extend(stage.base.as_ref().and_then(|base| base.head.clone()));
        }
        let updates = self.stages.iter().filter_map(|stage| stage.update.as_ref());
        for update in updates.chain(&self.delivery.update) {
            commits
                .extend([&update.onto, &update.change.from, &update.change.to].map(Clone::clone));
        }
        commits.extend(self.delivery.landings.iter().map(|it| it.commit.clone()));
        commits
    }

    /// Returns the commits whose difference from their parent is the job's work, and not the
    /// user's.
    pub fn commits_by_agents(&self) -> BTreeSet<CommitId> {
        let patches = self.calls.iter().filter_map(|it| it.reply.patch.as_ref());
        let mut commits: BTreeSet<_> = patches.map(|patch| patch.commit.clone()).collect();
        let mut users = BTreeSet::new();
        for stage in &self.stages {
            users.extend(stage.base.as_ref().map(|base| base.commit.clone()));
            for (id, version) in stage.version_ids().zip(&stage.versions) {
                let commit = version.checkpoint.as_ref().map(|it| it.commit.clone());
                if self.is_users_edit(stage, id, version) {
                    users.extend(commit);
                } else {
                    commits.extend(commit);
                }
            }
        }
        // A version that changed nothing has the commit of the one before.
        &commits - &users
    }

    /// Returns whether the job's checkpoints began with the user's checkout, untracked files
    /// included.
    pub fn began_in_the_checkout(&self) -> bool {
        self.brief.worktree.is_none() || self.delivery.in_place_until.is_some()
    }

    /// Whether this version was made in a worktree, and not in the user's checkout.
    pub fn was_in_a_worktree(&self, stage: &Stage, version: VersionId) -> bool {
        let is_later = |last: (StageId, VersionId)| (stage.id, version) > last;
        self.brief.worktree.is_some() && self.delivery.in_place_until.is_none_or(is_later)
    }

    /// Refuses a job that is not safe to take. Anyone who can push may have written its log, so the
    /// paths and branches that it names must be harmless here.
    pub fn may_be_taken(&self) -> Result<(), Refusal> {
        self.may_travel()?;
        let refuse = |what: &str| {
            Err(Refusal(format!(
                "its log names {:?}, a path or branch that paircode would never use; do not take \
                 this job",
                text::line(what, 100)
            )))
        };
        let cruxes = self.ledger.iter().filter_map(|it| it.crux.as_ref());
        let decisions = cruxes.filter_map(|crux| crux.decision.as_ref()?.file.as_deref());
        let attachments = self.attachments.iter().map(|it| it.file.as_str());
        let files = decisions.chain(attachments).map(Path::new);
        let mut paths = files.chain([self.brief.stood_in.as_path()]);
        if let Some(path) = paths.find(|path| !is_plain(path)) {
            return refuse(&path.to_string_lossy());
        }
        for landing in &self.delivery.landings {
            if let LandedOn::PullRequest(pull) = &landing.on
                && !pull.branch.starts_with("paircode/")
            {
                return refuse(&pull.branch);
            }
        }
        Ok(())
    }
}

/// Returns whether the path is relative, has no `..`, and stays out of `.git` and `.paircode`.
fn is_plain(path: &Path) -> bool {
    path.components().all(|part| match part {
        Component::Normal(name) => {
            !name.eq_ignore_ascii_case(".git") && !name.eq_ignore_ascii_case(".paircode")
        }
        other => other == Component::CurDir,
    })
}

pub fn take(focus: &Focus, arrival: Arrival) -> Result<Vec<Event>, Refusal> {
    focus.may_be_taken()?;
    // For a job that is done, what was found about its tests is part of its result.
    let tries_copies_again = focus.control.end != Some(End::Done);
    Ok(vec![Event::Taken {
        arrival,
        tries_copies_again,
    }])
}
