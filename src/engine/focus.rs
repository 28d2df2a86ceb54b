//! The state of a focus, and the questions that can be asked of it.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    AgentId, Attachment, Block, Brief, Call, CallId, CallState, Check, Choices, End, Fate, Finding, Hold,
    Ledger, Limit, Mode, Outcome, Patch, Settings, Stage, StageKind, Standing, Step, Time, Wait, words,
};

words!(State {
    Queued = "queued",
    Running = "running",
    Paused = "paused",
    Waiting = "waiting",
    Done = "done",
    Stopped = "stopped",
    Failed = "failed",
});

impl State {
    /// The job has not ended.
    pub fn is_live(self) -> bool {
        !matches!(self, State::Done | State::Stopped | State::Failed)
    }
}

/// Words from the human for every later prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Steering {
    /// The gate file that it is read from, while that gate stands.
    pub gate: Option<String>,
    pub text: String,
}

/// A stretch of time in which the job did not run.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub state: State,
    pub from: Time,
    pub to: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    pub brief: Brief,
    pub settings: Settings,
    pub attachments: Vec<Attachment>,
    pub opened: Time,
    /// The time and the count of the events so far.
    pub updated: Time,
    pub seq: usize,

    /// The flow that alpha picked.
    pub routed: Option<Vec<StageKind>>,
    /// What `--continue` asked for and has not begun.
    pub queue: Option<Vec<StageKind>>,
    /// The first stage since the last `--continue`.
    pub pass_from: usize,
    pub stages: Vec<Stage>,
    pub ledger: Ledger,
    pub calls: Vec<Call>,
    /// Calls that are running, or that wait for their repair.
    pub unsettled: BTreeSet<CallId>,
    pub check: Option<Check>,
    pub checks_run: usize,
    pub standings: BTreeMap<AgentId, Standing>,
    /// Every time that an agent was out.
    pub absences: Vec<(AgentId, super::Out)>,
    pub cost_usd: Option<f64>,

    pub steering: Vec<Steering>,
    pub gates: BTreeMap<String, String>,
    pub gates_asked: BTreeSet<String>,
    pub hold: Option<Hold>,
    pub wait: Option<Wait>,
    pub gaps: Vec<Gap>,
    pub stopping: bool,
    pub sealing: bool,
    pub winding: Option<Limit>,
    pub end: Option<End>,
}

impl Focus {
    pub fn open(brief: Brief, settings: Settings, at: Time) -> Self {
        Self {
            brief,
            settings,
            attachments: vec![],
            opened: at,
            updated: at,
            seq: 1,
            routed: None,
            queue: None,
            pass_from: 0,
            stages: vec![],
            ledger: Ledger::default(),
            calls: vec![],
            unsettled: BTreeSet::new(),
            check: None,
            checks_run: 0,
            standings: BTreeMap::new(),
            absences: vec![],
            cost_usd: None,
            steering: vec![],
            gates: BTreeMap::new(),
            gates_asked: BTreeSet::new(),
            hold: None,
            wait: None,
            gaps: vec![],
            stopping: false,
            sealing: false,
            winding: None,
            end: None,
        }
    }

    pub fn choices(&self) -> &Choices {
        &self.settings.choices
    }

    pub fn topic(&self) -> &str {
        self.choices().topic.as_deref().unwrap_or(&self.brief.name)
    }

    pub fn state(&self) -> State {
        match (&self.end, &self.hold) {
            (Some(End::Done), _) => State::Done,
            (Some(End::Stopped(_)), _) => State::Stopped,
            (Some(End::Failed(_)), _) => State::Failed,
            _ if !self.gates.is_empty() => State::Paused,
            (_, Some(Hold::Problem(_) | Hold::Unconfirmed)) => State::Paused,
            (_, Some(Hold::Queue(_))) => State::Queued,
            _ if self.wait.is_some() => State::Waiting,
            _ => State::Running,
        }
    }

    /// It goes on only after `paircode resume`.
    pub fn parked(&self) -> bool {
        self.end.is_none() && self.wait.as_ref().is_some_and(|wait| wait.until.is_none())
    }

    /// The job is done, and every stage since the last `--continue` was agreed.
    pub fn agreed(&self) -> bool {
        let stages = self.stages.get(self.pass_from..).unwrap_or_default();
        self.end == Some(End::Done)
            && stages.iter().all(|stage| stage.outcome == Some(Outcome::Agreed))
            && self.ledger.with_fate(Fate::Disputed).next().is_none()
    }

    /// The stage under way.
    pub fn stage(&self) -> Option<&Stage> {
        self.stages.last().filter(|stage| stage.outcome.is_none())
    }

    /// The stages that have not begun, or `None` while alpha has yet to pick them.
    pub fn remaining(&self) -> Option<Vec<StageKind>> {
        if let Some(queue) = &self.queue {
            return Some(queue.clone());
        }
        let chosen = self.choices().flow();
        let mut flow = if chosen.is_empty() { self.routed.clone()? } else { chosen.to_vec() };
        for stage in &self.stages {
            if let Some(index) = flow.iter().position(|kind| *kind == stage.kind) {
                flow.remove(index);
            }
        }
        Some(flow)
    }

    /// Whether the job will still edit the user's own working tree.
    pub fn needs_tree(&self) -> bool {
        let ahead = self.remaining().unwrap_or_default().contains(&StageKind::Execute);
        self.end.is_none()
            && self.brief.worktree.is_none()
            && (ahead || self.stage().is_some_and(Stage::executes))
    }

    /// The user's own change, while the stage under way is the review of it.
    pub fn own_change(&self) -> Option<&super::OwnChange> {
        self.brief.review.as_ref().filter(|_| self.stages.len() == 1)
    }

    /// `paircode review` without `--fix`: alpha takes no part.
    pub fn review_only(&self) -> bool {
        self.own_change().is_some_and(|change| !change.fix)
    }

    pub fn standing(&self, agent: &AgentId) -> Standing {
        self.standings.get(agent).cloned().unwrap_or_default()
    }

    pub fn available(&self, agent: &AgentId) -> bool {
        self.settings.roster.get(agent).is_some() && self.standings.get(agent).is_none_or(Standing::available)
    }

    /// Alpha, or its fallback while alpha is out.
    pub fn acting_alpha(&self) -> Option<&AgentId> {
        self.settings.roster.all().map(|agent| &agent.id).find(|id| id.is_alpha() && self.available(id))
    }

    pub fn peers(&self) -> impl Iterator<Item = &AgentId> {
        self.settings.roster.peers.iter().map(|peer| &peer.id)
    }

    pub fn running(&self) -> impl Iterator<Item = &Call> {
        self.unsettled
            .iter()
            .filter_map(|id| self.calls.get(*id))
            .filter(|call| call.state == CallState::Running)
    }

    pub fn stage_calls(&self, index: usize) -> &[Call] {
        let start = |index: usize| self.stages.get(index).map_or(self.calls.len(), |stage| stage.first_call);
        self.calls.get(start(index)..start(index + 1)).unwrap_or_default()
    }

    /// Open findings that the stage under way can settle.
    pub fn live(&self) -> impl Iterator<Item = &Finding> {
        let executes = self.stage().is_some_and(Stage::executes);
        self.ledger.with_fate(Fate::Open).filter(move |finding| executes || !finding.about_code)
    }

    /// Valid and complete reviews of the whole of one version, oldest first.
    pub fn reviews_of(&self, stage: usize, version: usize) -> impl Iterator<Item = &Call> {
        self.stage_calls(stage).iter().filter(move |call| {
            call.order.judges()
                && call.state == CallState::Valid
                && call.order.version == version
                && call.order.task.is_none()
        })
    }

    /// The version that stands as a stage's result: the last one that was reviewed, if any was. Code is always
    /// as alpha left it.
    pub fn final_version(&self, index: usize) -> usize {
        let Some(stage) = self.stages.get(index) else { return 0 };
        let reviewed = (1..=stage.versions.len())
            .rev()
            .find(|version| self.reviews_of(index, *version).next().is_some());
        reviewed
            .filter(|_| !stage.executes() && stage.outcome != Some(Outcome::Sealed))
            .unwrap_or(stage.versions.len())
    }

    pub fn verdict(&self, stage: &Stage) -> Option<&Block> {
        self.calls.get(stage.verdict?)?.block()
    }

    /// The command that tests the project: the user's, else the first that was detected in this stage.
    pub fn verify_command<'a>(&'a self, stage: &'a Stage) -> Option<&'a str> {
        match self.choices().verify.as_deref() {
            Some(command) => Some(command).filter(|command| !command.is_empty()),
            // A guess that cannot even be run on the base was a wrong guess.
            None if stage.base_verify.as_ref().is_some_and(|ran| ran.light == super::Light::NotRun) => None,
            None => {
                (0..=stage.versions.len()).find_map(|version| stage.checkpoint(version)?.detected.as_deref())
            }
        }
    }

    /// The latest state of a full-fork peer's own solution in a stage.
    pub fn fork(&self, stage: usize, peer: &AgentId) -> Option<&Patch> {
        self.settings.roster.get(peer).filter(|agent| agent.options.mode == Mode::FullFork)?;
        let calls = self.stage_calls(stage).iter().rev();
        calls.filter(|call| call.order.agent == *peer).find_map(|call| call.reply.patch.as_ref())
    }

    /// A peer's own work in a stage: its cold draft, or its latest revision of it.
    pub fn draft_of(&self, stage: usize, peer: &AgentId) -> Option<&str> {
        let mut calls = self.stage_calls(stage).iter().rev();
        let call = calls.find(|call| call.order.agent == *peer && call.produced.is_some())?;
        if call.order.step == Step::Draft { Some(&call.reply.prose) } else { Some(&call.block()?.draft) }
    }
}
