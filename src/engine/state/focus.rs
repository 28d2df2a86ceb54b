//! The state of a focus, and the questions that can be asked of it.

use std::collections::BTreeSet;

use super::brief::{Attachment, Brief, ReviewTarget};
use super::lifecycle::{Delay, End, State};
use super::parts::{
    AgentsState, ChecksState, ControlState, DeliveryState, FlowState, ScheduleState,
};
use super::stage::{Phase, Stage};
use super::tree::Checkpoint;
use crate::engine::agents::call::Call;
use crate::engine::ids::{CallId, FocusName, StageId, Time, TreeId, VersionId};
use crate::engine::ledger::{Fate, Finding, Ledger, Moment};
use crate::engine::settings::choices::{Choices, Settings, StageKind};
use crate::engine::settings::machine::Machine;
use crate::engine::settings::project::ProjectSettings;

/// One topic and its job. Only [`Focus::apply`] changes it. The doc of the `engine` module says how
/// to drive it.
#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    pub(in crate::engine) brief: Brief,
    pub(in crate::engine) settings: Settings,
    /// How often the settings or the machine have changed.
    pub(in crate::engine) revision: u32,
    pub(in crate::engine) machine: Machine,
    pub(in crate::engine) attachments: Vec<Attachment>,
    pub(in crate::engine) opened: Time,
    /// The time of the last event.
    pub(in crate::engine) updated: Time,
    /// The number of events so far.
    pub(in crate::engine) seq: usize,
    pub(in crate::engine) stages: Vec<Stage>,
    pub(in crate::engine) ledger: Ledger,
    pub(in crate::engine) calls: Vec<Call>,
    /// Calls that are running, or that wait for their repair.
    pub(in crate::engine) unsettled: BTreeSet<CallId>,
    /// The last snapshot of the tree. Cleared by any event that could have changed the tree.
    pub(in crate::engine) tree_seen: Option<TreeSeen>,
    /// Files that changed after the last `execute` had ended.
    pub(in crate::engine) moved_later: Option<Vec<String>>,
    /// What the calls have cost so far. `None` until a call reports a cost.
    pub(in crate::engine) cost_usd: Option<f64>,
    pub(in crate::engine) schedule: ScheduleState,
    pub(in crate::engine) flow: FlowState,
    pub(in crate::engine) agents: AgentsState,
    pub(in crate::engine) checks: ChecksState,
    pub(in crate::engine) control: ControlState,
    pub(in crate::engine) delivery: DeliveryState,
    /// The job as it was before the train sent it back, until the user gives it more to do.
    pub(in crate::engine) own_version: Option<Box<Focus>>,
}

/// The tree that the last snapshot found, and when.
#[derive(Clone, Debug, PartialEq)]
pub struct TreeSeen {
    pub at: Time,
    pub tree: TreeId,
}

impl Focus {
    pub fn open(brief: Brief, settings: Settings, at: Time) -> Self {
        Self {
            brief,
            settings,
            revision: 0,
            machine: Machine::default(),
            attachments: vec![],
            opened: at,
            updated: at,
            seq: 1,
            stages: vec![],
            ledger: Ledger::default(),
            calls: vec![],
            unsettled: BTreeSet::new(),
            tree_seen: None,
            moved_later: None,
            cost_usd: None,
            schedule: ScheduleState::default(),
            flow: FlowState::default(),
            agents: AgentsState::default(),
            checks: ChecksState::default(),
            control: ControlState::default(),
            delivery: DeliveryState::default(),
            own_version: None,
        }
    }

    /// Returns the job with its name set to that of its folder, which the user may have renamed.
    pub fn in_folder(mut self, name: &FocusName) -> Self {
        self.brief.name = name.clone();
        self
    }

    pub fn choices(&self) -> &Choices {
        &self.settings.choices
    }

    /// Returns the project's settings, plus what the tests were found to need.
    pub fn project_settings(&self) -> ProjectSettings {
        self.settings.project.granting(&self.checks.found_needs)
    }

    pub fn topic(&self) -> &str {
        self.choices()
            .topic
            .as_deref()
            .unwrap_or(self.brief.name.as_str())
    }

    /// Returns the focus's folder as a prefix of gate paths: `.paircode/NAME/`.
    pub(in crate::engine) fn folder(&self) -> String {
        format!(".paircode/{}/", self.brief.name)
    }

    pub fn state(&self) -> State {
        match (&self.control.end, &self.control.delay) {
            (Some(End::Done | End::Failed(_)), _) if self.schedule.wrap_up.is_some() => {
                State::Running
            }
            (Some(End::Done), _) => State::Done,
            (Some(End::Stopped(_)), _) => State::Stopped,
            (Some(End::Failed(_)), _) => State::Failed,
            _ if !self.control.gates.is_empty() => State::Paused,
            (_, Some(Delay::Problem(_) | Delay::Unconfirmed)) => State::Paused,
            (_, Some(Delay::Queue(_) | Delay::Turn(_))) => State::Queued,
            _ if self.control.wait.is_some() => State::Waiting,
            _ => State::Running,
        }
    }

    /// Returns whether the job is waiting for `paircode resume`.
    pub fn waits_for_resume(&self) -> bool {
        self.control.end.is_none()
            && self
                .control
                .wait
                .as_ref()
                .is_some_and(|wait| wait.until.is_none())
    }

    /// Returns whether the job has ended or is parked, so that only a user's command moves it on.
    pub fn is_idle_until_told(&self) -> bool {
        self.control.end.is_some() || self.waits_for_resume()
    }

    /// Returns whether the job is idle, and has also finished all that follows its end.
    pub fn is_at_rest(&self) -> bool {
        self.is_idle_until_told() && self.schedule.wrap_up.is_none() && self.overruling().is_none()
    }

    /// The stages since the last `--continue`.
    pub fn current_pass(&self) -> &[Stage] {
        self.stages.get(self.flow.pass_from.0..).unwrap_or_default()
    }

    /// The stage under way.
    pub fn stage(&self) -> Option<&Stage> {
        self.stages.last().filter(|stage| stage.outcome.is_none())
    }

    pub fn stage_at(&self, id: StageId) -> Option<&Stage> {
        self.stages.get(id.0)
    }

    pub fn stages_before(&self, stage: &Stage) -> &[Stage] {
        self.stages.get(..stage.id.0).unwrap_or_default()
    }

    /// The stages that have not begun, or `None` while alpha has yet to pick them.
    pub fn remaining(&self) -> Option<Vec<StageKind>> {
        if let Some(queue) = &self.flow.pending_stages {
            return Some(queue.clone());
        }
        let chosen = self.choices().flow();
        let mut flow = if chosen.is_empty() {
            self.flow.routed.clone()?
        } else {
            chosen.to_vec()
        };
        for stage in &self.stages {
            if let Some(index) = flow.iter().position(|kind| *kind == stage.kind) {
                flow.remove(index);
            }
        }
        Some(flow)
    }

    /// Returns whether the job will start from the user's checkout or change it. Another such job
    /// must then wait.
    pub fn needs_checkout(&self) -> bool {
        let builds_later = self
            .remaining()
            .unwrap_or_default()
            .contains(&StageKind::Execute);
        let has_built = self.current_pass().iter().any(Stage::executes);
        // A review that waits for the user has left nothing in the tree.
        let rests = self.awaits_turn() || self.review_only() && self.waits_for_resume();
        let is_under_way = self.control.end.is_none() && !rests;
        is_under_way && self.brief.worktree.is_none() && (builds_later || has_built)
    }

    /// Returns the user's change under `paircode review`, as long as the job has only that one
    /// stage.
    pub fn review_target(&self) -> Option<&ReviewTarget> {
        if self.stages.len() == 1 {
            self.brief.review.as_ref()
        } else {
            None
        }
    }

    /// Returns whether this is `paircode review` without `--fix`, in which alpha takes no part.
    pub fn review_only(&self) -> bool {
        self.review_target().is_some_and(|change| !change.fix)
    }

    /// Returns whether this is a `paircode ask` that has not been continued.
    pub fn is_question(&self) -> bool {
        match &self.stages[..] {
            [] => self.brief.question,
            [only] => self.only_answers(only),
            _ => false,
        }
    }

    /// Returns whether the stage holds the answers to `paircode ask`, which get no review.
    pub fn only_answers(&self, stage: &Stage) -> bool {
        self.brief.question && stage.id == StageId(0) && stage.kind == StageKind::Ask
    }

    /// Open findings that the stage under way can settle.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        let executes = self.stage().is_some_and(Stage::executes);
        self.ledger
            .with_fate(Fate::Open)
            .filter(move |finding| (executes || !finding.about_code) && !self.is_note(finding))
    }

    /// Returns whether this is an open minor finding on a document whose stage is over. Later
    /// stages read it, and nobody answers it.
    pub fn is_note(&self, finding: &Finding) -> bool {
        let is_over = self.stage().is_none_or(|it| it.id != finding.raised.stage);
        finding.fate == Fate::Open && !finding.serious() && !finding.about_code && is_over
    }

    /// Returns the checkpoint that the whole change is compared with. Code that an earlier pass
    /// left unapproved counts as part of the change.
    pub fn review_base<'a>(&'a self, stage: &'a Stage) -> Option<&'a Checkpoint> {
        let earlier = self.stages_before(stage).iter().rev();
        let mut first = stage;
        for build in earlier.filter(|earlier| earlier.base.is_some()) {
            if first.update.is_some() {
                break;
            }
            if build.approval.is_some() {
                // Edits in a worktree between two passes land with the change.
                let approved = build
                    .last_checkpoint()
                    .filter(|_| self.was_in_a_worktree(first, VersionId::BASE));
                let base = first.base.as_ref()?;
                return approved.filter(|it| it.tree != base.tree).or(Some(base));
            }
            first = build;
        }
        first.base.as_ref()
    }

    /// Returns whether it is too late to steer: no call is left that could change the work or
    /// object to it.
    pub fn is_past_steering(&self) -> bool {
        let in_last_stage = self
            .remaining()
            .is_some_and(|remaining| remaining.is_empty());
        in_last_stage
            && self
                .stage()
                .is_none_or(|stage| stage.phase == Phase::Verdict && !stage.executes())
    }

    pub(in crate::engine) fn moment(&self) -> Moment {
        let stage = self.stages.last();
        Moment {
            at: self.updated,
            seq: self.seq,
            stage: stage.map_or(StageId(0), |stage| stage.id),
            round: stage.map_or(0, |stage| stage.round),
            version: stage.map_or(VersionId::BASE, Stage::latest),
        }
    }

    /// Returns a hash that changes whenever the work or the ledger does.
    pub(in crate::engine) fn progress_mark(&self, stage: &Stage) -> String {
        let mut state = String::new();
        if let Some(work) = stage.latest_version() {
            state += work
                .checkpoint
                .as_ref()
                .map_or(&work.text, |checkpoint| &checkpoint.tree.0);
        }
        for finding in self.ledger.iter() {
            state += &format!("\n{} {}", finding.fate, finding.contested);
        }
        crate::text::sha256(state)[..16].into()
    }
}
