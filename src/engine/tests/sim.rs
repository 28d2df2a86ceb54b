//! Drives the engine as the daemon does, through `handle`, `apply` and `poll`, with no I/O.
//!
//! Every run is also watched by the oracle, so any test fails that ends in an `agreed` which was
//! not earned.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::agents::{failed, id};
use super::witness::Witness;
use super::world::{Deed, Disk, World};
use crate::engine::*;

pub const DAY: i64 = 86_400;
const COST_OF_A_CALL: f64 = 0.1;
const MOST_STEPS: usize = 20_000;
/// Trouble that has lasted this many tries is taken to last for ever.
const MOST_TROUBLES: u32 = 5;

pub fn settings(peers: &[&str], choices: Choices) -> Settings {
    let agent = |name: &str| Agent {
        id: id(name),
        cli: "any".into(),
        options: AgentOptions::default(),
    };
    let peers = peers.iter().map(|peer| agent(peer)).collect();
    let roster = Roster {
        alpha: agent("alpha"),
        alpha_edits: true,
        fallback: None,
        peers,
    };
    Settings {
        file: choices.clone(),
        choices,
        digest: String::new(),
        roster,
        prompts: BTreeMap::new(),
        project: ProjectSettings::default(),
        detected: None,
    }
}

/// A job with ten rounds to a stage, and a verify command.
pub fn job(flow: &[StageKind], peers: &[&str], change: impl FnOnce(&mut Choices)) -> Sim {
    let mut choices = Choices {
        flow: Some(flow.to_vec()),
        rounds: Some(10),
        verify: Some("test".into()),
        ..Choices::default()
    };
    change(&mut choices);
    Sim::new(Brief::default(), settings(peers, choices))
}

pub fn plan(peers: &[&str]) -> Sim {
    job(&[StageKind::Plan], peers, |_| {})
}

pub fn execute(peers: &[&str]) -> Sim {
    job(&[StageKind::Execute], peers, |_| {})
}

/// A job with a branch of its own.
pub fn on_a_branch(flow: &[StageKind]) -> Sim {
    let worktree = Worktree {
        path: "tree".into(),
        branch: "branch".into(),
    };
    let brief = Brief {
        worktree: Some(worktree),
        ..Brief::default()
    };
    Sim::new(brief, job(flow, &["a"], |_| {}).focus.settings)
}

/// `paircode review`, of a tree that differs from its base.
pub fn review_of_own_change(peers: &[&str]) -> Sim {
    review_of(ReviewTarget::default(), peers)
}

pub fn review_of(change: ReviewTarget, peers: &[&str]) -> Sim {
    let brief = Brief {
        review: Some(ReviewTarget {
            base: Some(CommitId("0".into())),
            part_bytes: Some(1000),
            ..change
        }),
        ..Brief::default()
    };
    let mut sim = Sim::new(brief, execute(peers).focus.settings);
    sim.disk.edit_tree();
    sim
}

/// An `execute` job with a worktree that is made when its turn comes.
pub fn in_line(start: StartSpec, change: impl FnOnce(&mut Choices)) -> Sim {
    ticket(start, &["a"], change)
}

pub fn ticket(start: StartSpec, peers: &[&str], change: impl FnOnce(&mut Choices)) -> Sim {
    let brief = Brief {
        worktree: Some(Worktree {
            path: "tree".into(),
            branch: "paircode/tree".into(),
        }),
        start: Some(StartSpec {
            from: Some(commit("head")),
            ..start
        }),
        target: Some(TargetBranch {
            name: "main".into(),
            was_named: false,
        }),
        queued: Some(QueueTicket {
            queue: QueueId("night".into()),
            ticket: marks("title", "text"),
            is_attended: false,
        }),
        ..Brief::default()
    };
    Sim::new(
        brief,
        job(&[StageKind::Execute], peers, change).focus.settings,
    )
}

pub fn marks(title: &str, text: &str) -> TicketMarks {
    TicketMarks {
        list: "list".into(),
        title: title.into(),
        text: text.into(),
        headings: Some("heading".into()),
        ticked: [0].into(),
    }
}

pub fn commit(name: &str) -> CommitId {
    CommitId(name.into())
}

pub fn at(seconds: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::seconds(seconds)
}

pub struct Sim {
    pub focus: Focus,
    pub disk: Disk,
    pub now: Time,
    pub log: Vec<(Time, Event)>,
    /// The state after each event, when asked for.
    pub states: Option<Vec<Focus>>,
    /// What each call was launched with.
    pub specs: Vec<CallSpec>,
    /// Each check that ran to its end.
    pub checks: Vec<(CheckReason, CheckSpec)>,
    pub refusals: Vec<String>,
    pub neighbours: Neighbours,
    /// For the next `--continue`.
    pub news: OutsideChanges,
    pub branchings: Vec<BranchSpec>,
    pub copyings: Vec<CopyInSpec>,
    pub merges: Vec<MergeBackSpec>,
    pub wrap_ups: Vec<OpId>,
    /// The ops that take time, with when each ends.
    flying: BTreeMap<OpId, (Time, Op)>,
    pub held: BTreeMap<CallId, Reply>,
    /// By agent and day.
    spending: BTreeMap<(AgentId, i64), DailySpending>,
    missing_gates: BTreeSet<String>,
    witness: Witness,
}

impl Sim {
    pub fn new(brief: Brief, settings: Settings) -> Self {
        let mut sim = Self {
            witness: Witness::new(&settings),
            disk: Disk::new(settings.clone()),
            focus: Focus::open(brief, settings, at(0)),
            now: at(0),
            log: vec![],
            states: None,
            specs: vec![],
            checks: vec![],
            refusals: vec![],
            neighbours: Neighbours::default(),
            news: OutsideChanges::default(),
            branchings: vec![],
            copyings: vec![],
            merges: vec![],
            wrap_ups: vec![],
            flying: BTreeMap::new(),
            held: BTreeMap::new(),
            spending: BTreeMap::new(),
            missing_gates: BTreeSet::new(),
        };
        let abilities = Abilities {
            reads_files: true,
            edits: true,
            ..Abilities::default()
        };
        let machine = Machine {
            confines: true,
            copies: true,
            is_opted_out: false,
            vendors: [("any".into(), abilities)].into(),
        };
        sim.feed(Input::Observed(Observation::Machine(machine)));
        sim
    }

    /// Runs until the job ends or only the human can move it, and they do not.
    pub fn run(&mut self, mut world: World) -> &Focus {
        for _ in 0..MOST_STEPS {
            let ops = self.decide();
            if self.end_unlisted(&ops) || self.start(&ops, &mut world) {
                continue;
            }
            if let Some(deed) = (world.human)(&self.focus, &mut self.disk) {
                self.act(deed);
            } else if !self.pass_time(&ops, &mut world) {
                return &self.focus;
            }
        }
        panic!(
            "the job does not end: {:#?}",
            &self.log[self.log.len().saturating_sub(8)..]
        );
    }

    pub fn on_machine(mut self, change: impl FnOnce(&mut Machine)) -> Self {
        let mut machine = self.focus.machine.clone();
        change(&mut machine);
        self.feed(Input::Observed(Observation::Machine(machine)));
        self
    }

    /// As the first events of its log.
    pub fn begin_with(&mut self, events: Vec<Event>) {
        for event in events {
            self.focus.apply(self.now, &event);
        }
    }

    pub fn feed(&mut self, input: Input) -> bool {
        let events = self
            .focus
            .handle(input, self.now)
            .unwrap_or_else(|refusal| {
                self.refusals.push(refusal.0);
                vec![]
            });
        for event in &events {
            self.focus.apply(self.now, event);
            self.witness.event(&self.focus, event, &self.disk);
            self.log.push((self.now, event.clone()));
            if let Some(states) = &mut self.states {
                states.push(self.focus.clone());
            }
        }
        !events.is_empty()
    }

    fn decide(&mut self) -> Vec<Op> {
        for _ in 0..MOST_STEPS {
            if !self.observe() && !self.feed(Input::Tick) {
                return self.focus.poll(self.now);
            }
        }
        panic!(
            "the engine decides for ever: {:#?}",
            &self.log[self.log.len() - 8..]
        );
    }

    /// Says whether anything followed, or may yet follow from a gate that is going.
    fn observe(&mut self) -> bool {
        let standing = self
            .disk
            .gates
            .iter()
            .map(|(path, text)| (path.clone(), GateSighting::Stands(text.clone())));
        let mut gates: BTreeMap<_, _> = standing.collect();
        let missing: BTreeSet<_> = self
            .focus
            .control
            .gates
            .keys()
            .filter(|path| !gates.contains_key(*path))
            .cloned()
            .collect();
        for path in &missing {
            let sighting = if self.missing_gates.contains(path) {
                GateSighting::Gone
            } else {
                GateSighting::Going
            };
            gates.insert(path.clone(), sighting);
        }
        let is_going = self.focus.control.end.is_none() && !missing.is_subset(&self.missing_gates);
        self.missing_gates = missing;
        let mut settings = SettingsSighting::Unchanged;
        if self.disk.settings.digest != self.focus.settings.digest {
            let digest = self.disk.settings.digest.clone();
            settings = SettingsSighting::Changed {
                digest,
                settings: Ok(Box::new(self.disk.settings.clone())),
            };
        }
        let files = ObservedFiles {
            gates,
            settings,
            allowed: self.allowed(),
            neighbours: self.neighbours.clone(),
            ..ObservedFiles::default()
        };
        self.feed(Input::Observed(Observation::Files(Box::new(files)))) || is_going
    }

    fn allowed(&self) -> BTreeSet<String> {
        ["verify: \"test\"".into(), "verify: \"other\"".into()].into()
    }

    pub fn crux_files(&self) -> CruxFiles {
        let file = |finding: &Finding| {
            let drawn = finding.crux.as_ref()?.drawn.as_ref()?;
            let as_written = CruxFile {
                synthesis: drawn.text.clone(),
                ..CruxFile::default()
            };
            Some((
                finding.id,
                self.disk
                    .crux_files
                    .get(&finding.id)
                    .cloned()
                    .unwrap_or(as_written),
            ))
        };
        self.focus
            .ledger
            .with_fate(Fate::Disputed)
            .filter_map(file)
            .collect()
    }

    pub fn act(&mut self, deed: Deed) {
        if matches!(deed, Deed::EditedSettings | Deed::Resume) {
            self.witness.human_stands_behind(&self.disk.settings);
        }
        self.observe();
        match deed {
            Deed::Edited | Deed::EditedSettings => {}
            Deed::Resume => {
                self.feed(Input::Command(Command::Resume { retry: false }));
                self.lift_gates(GateScope::All);
            }
            Deed::Continue(flow, text) => {
                let mut settings = self.disk.settings.clone();
                settings.choices.until.take_if(|until| *until < self.now);
                let request = ContinueRequest {
                    flow,
                    instructs: !text.is_empty() || !self.news.is_empty(),
                    is_an_answer: false,
                    taken_over: false,
                };
                let files = self.crux_files();
                let continuation = Continuation {
                    settings,
                    request,
                    text: text.into(),
                    attachments: vec![],
                    news: std::mem::take(&mut self.news),
                    files,
                };
                if self.feed(Input::Command(Command::Continue(Box::new(continuation)))) {
                    self.lift_gates(GateScope::Own);
                }
            }
            Deed::Order(mut command) => {
                if let Command::Decide { files, .. }
                | Command::Clarify { files, .. }
                | Command::Sync { files } = &mut command
                {
                    *files = self.crux_files();
                }
                if let Command::Clarify { allowed, .. } = &mut command {
                    *allowed = self.allowed();
                }
                self.feed(Input::Command(command));
            }
        }
    }

    pub fn land(&mut self, on: LandedOn) {
        self.feed(Input::Command(Command::Landed(Landing {
            merged_in: None,
            commit: commit("landed"),
            tree: None,
            up_to: StageId(self.focus.stages.len()),
            on,
        })));
    }

    fn lift_gates(&mut self, scope: GateScope) {
        self.observe();
        let before = self.focus.control.gates.clone();
        self.feed(Input::Command(Command::LiftGates(scope)));
        self.disk.gates.retain(|path, _| {
            self.focus.control.gates.contains_key(path) || !before.contains_key(path)
        });
    }

    fn end_unlisted(&mut self, ops: &[Op]) -> bool {
        let listed: BTreeSet<_> = ops.iter().map(Op::id).collect();
        let owed: Vec<_> = self.focus.in_flight().map(|op| op.id()).collect();
        self.flying.retain(|id, _| listed.contains(id));
        let Some(id) = owed.into_iter().find(|id| !listed.contains(id)) else {
            return false;
        };
        match id {
            OpId::Call(call) => self.end_call(call, failed(FailureKind::Cancelled)),
            _ => _ = self.feed(Input::Finished(id, OpResult::Checked(None))),
        }
        true
    }

    /// Begins the first op that has not begun, and says whether there was one.
    fn start(&mut self, ops: &[Op], world: &mut World) -> bool {
        let Some(op) = ops
            .iter()
            .find(|op| !matches!(op, Op::Wake(_)) && !self.flying.contains_key(&op.id()))
        else {
            return false;
        };
        let result = match op {
            Op::Call(call) => {
                return self.fly(op, (world.seconds)(&self.focus.calls[call.0].order));
            }
            Op::Check(_) => return self.fly(op, 1),
            Op::OpenDrafts(calls) => OpResult::Drafts(
                calls
                    .iter()
                    .map(|id| (*id, self.held.get(id).cloned()))
                    .collect(),
            ),
            Op::DrawCrux(id, synthesis) => {
                self.disk.cruxes_written.push(*id);
                self.disk.crux_files.remove(id);
                OpResult::CruxDrawn(synthesis.clone())
            }
            _ if (world.breaks)(op) => OpResult::Failed("git failed".into()),
            Op::Launch(spec) => self.launch(spec, world),
            Op::Snapshot(spec) => OpResult::Seen(Box::new(self.look(spec))),
            Op::Branch(spec) => {
                self.disk.edit_tree();
                self.branchings.push((**spec).clone());
                OpResult::Branched(spec.lay_on.iter().map(|_| "file".into()).collect())
            }
            Op::CopyIn(spec) => {
                self.copyings.push((**spec).clone());
                OpResult::Copied(self.copy_in(spec))
            }
            Op::MergeBack(spec) => {
                self.merges.push((**spec).clone());
                let unmerged = self.disk.obstacle.clone().map(|obstacle| Unmerged {
                    commit: spec.last.commit.clone(),
                    obstacle,
                });
                OpResult::MergedBack(MergeBackReport {
                    unmerged,
                    ..MergeBackReport::default()
                })
            }
            Op::Diagnose(_) => OpResult::Diagnosed(self.disk.diagnosis.clone()),
            Op::GiveBack | Op::Train(_) => {
                self.wrap_ups.push(op.id());
                OpResult::WrappedUp(vec![])
            }
            Op::WriteGate(gate) => {
                self.disk.gates.insert(gate.path.clone(), gate.text.clone());
                OpResult::GateWritten
            }
            Op::Wake(_) => unreachable!("it was passed over above"),
        };
        assert!(
            self.feed(Input::Finished(op.id(), result)),
            "the engine ignored the result of {op:?}"
        );
        true
    }

    fn launch(&mut self, spec: &CallSpec, world: &mut World) -> OpResult {
        let order = &spec.id.order;
        let (now, tomorrow) = (self.now, at((self.today() + 1) * DAY));
        let spent = self.spending_of(&order.agent);
        if let Some(out) = spent.keeps_out(&spec.agent, now, tomorrow) {
            return OpResult::TurnedAway(out);
        }
        spent.add_request();
        let is_work_cut = (world.partial)(order);
        self.witness.launched(&self.focus, spec, is_work_cut, now);
        self.specs.push(spec.clone());
        let prompt = PromptFacts {
            is_work_cut,
            changed_ignored_files: self.disk.changed_ignored_files.clone(),
        };
        OpResult::Admitted(CallDetails {
            partial: self.focus.omissions(order, &prompt).withholds_approval,
            branched: spec.branches_off.is_some(),
            ..CallDetails::default()
        })
    }

    fn today(&self) -> i64 {
        self.now.timestamp() / DAY
    }

    fn spending_of(&mut self, agent: &AgentId) -> &mut DailySpending {
        let key = (agent.clone(), self.today());
        self.spending.entry(key).or_default()
    }

    fn copy_in(&self, spec: &CopyInSpec) -> CopiedCheckout {
        match &spec.unmerged {
            Some((_, from)) => from.clone(),
            None => CopiedCheckout {
                commit: commit(&self.disk.tree.to_string()),
                branch: Some(self.disk.branch.clone()),
                ..CopiedCheckout::default()
            },
        }
    }

    fn fly(&mut self, op: &Op, seconds: i64) -> bool {
        self.flying.insert(
            op.id(),
            (self.now + TimeDelta::seconds(seconds), op.clone()),
        );
        true
    }

    fn look(&self, spec: &SnapshotSpec) -> TreeReport {
        let name = match &spec.source {
            SnapshotSource::Commit(commit) => commit.clone().unwrap_or_default().0,
            _ => self.disk.tree.to_string(),
        };
        let checkpoint = Checkpoint {
            commit: CommitId(name.clone()),
            tree: TreeId(name),
            branch: Some(self.disk.branch.clone()),
            has_tests: self.disk.has_tests || self.disk.is_measured,
            facts: spec.change.as_ref().map(|_| Box::new(self.disk.facts())),
            total: DiffStat {
                list: vec!["file +1 -0".into()],
                added: self.disk.lines,
                ..DiffStat::default()
            },
            parts: self.disk.parts,
            kept_out: self.disk.kept_out.clone(),
            blanked: self.disk.blanked.clone(),
            unseen: self.disk.unseen.clone(),
            edited_brought_files: self.disk.edited_brought_files.clone(),
            ..Checkpoint::default()
        };
        let mut report = TreeReport::default();
        if spec
            .last
            .as_ref()
            .is_some_and(|last| last.tree != checkpoint.tree)
        {
            report.moved.push(MovedFile {
                path: "file".into(),
                kind: self.disk.moved_kind,
            });
        }
        TreeReport {
            checkpoint,
            ..report
        }
    }

    /// Goes on to the next thing that happens, and says whether there is one.
    fn pass_time(&mut self, ops: &[Op], world: &mut World) -> bool {
        let is_worth_waking =
            self.focus.control.troubles < MOST_TROUBLES || self.focus.choices().until.is_some();
        let alarms = ops.iter().filter_map(|op| {
            if let Op::Wake(time) = op {
                Some(*time)
            } else {
                None
            }
        });
        let alarm = if is_worth_waking { alarms.min() } else { None };
        let first = self.flying.values().min_by_key(|(ends, _)| *ends).cloned();
        let Some(time) = first.iter().map(|(ends, _)| *ends).chain(alarm).min() else {
            return false;
        };
        self.now = self.now.max(time);
        let Some((_, op)) = first.filter(|(ends, _)| *ends <= self.now) else {
            return true;
        };
        self.flying.remove(&op.id());
        match &op {
            Op::Call(call) => {
                let order = self.focus.calls[call.0].order.clone();
                if order.writes {
                    self.disk.alpha_has_written = true;
                    (world.write)(&order, &mut self.disk);
                }
                self.end_call(*call, (world.reply)(&order));
            }
            Op::Check(spec) => self.end_check(spec, world),
            _ => unreachable!("nothing else takes time"),
        }
        true
    }

    fn end_check(&mut self, spec: &CheckSpec, world: &mut World) {
        let check = self.focus.checks.running.clone().unwrap().check;
        let tree = self.disk.tree;
        let exit = match spec.place {
            CheckPlace::Nowhere(_) => CheckExit::Skipped,
            _ => (world.check)(&check, &mut self.disk),
        };
        let mut report = CheckReport::bare(exit, String::new());
        report.log = (exit != CheckExit::Skipped).then(|| spec.log.clone());
        if exit != CheckExit::Passed {
            let fault = |name: &&str| Fault {
                command: String::new(),
                sign: FaultSign::Test(name.to_string()),
            };
            report.faults = self.disk.failing.iter().map(fault).collect();
        }
        self.disk.measure(&check, &mut report);
        self.witness.checked(&self.focus, &check, tree, report.exit);
        self.checks.push((check, spec.clone()));
        self.feed(Input::Finished(
            OpId::Check(spec.id),
            OpResult::Checked(Some(report)),
        ));
    }

    fn end_call(&mut self, id: CallId, mut result: CallResult) {
        let call = &self.focus.calls[id.0];
        self.witness.replied(&self.focus, call, &result);
        if let (true, CallResult::Replied(reply)) = (call.order.cold, &result) {
            self.held.insert(id, (**reply).clone());
            result = CallResult::Held;
        }
        let seconds = (self.now - call.started).as_seconds_f64();
        let usage = Usage {
            seconds,
            cost_usd: Some(COST_OF_A_CALL),
            ..Usage::default()
        };
        self.spending_of(&call.order.agent.clone())
            .add_cost(COST_OF_A_CALL);
        let is_fork = matches!(self.specs[id.0].workplace, Workplace::Fork { .. });
        let fork_left =
            (is_fork && matches!(result, CallResult::Failed(_))).then(|| CommitId("f0".into()));
        let report = CallReport {
            result,
            usage,
            fork_left,
        };
        self.feed(Input::Finished(
            OpId::Call(id),
            OpResult::Called(Box::new(report)),
        ));
    }
}

/// Questions that tests ask of a finished run.
impl Focus {
    pub fn steps(&self) -> String {
        crate::text::list(
            self.calls
                .iter()
                .map(|call| format!("{}:{}", call.order.agent, call.order.step)),
            " ",
        )
    }

    /// The longest chain of calls of which each began after the one before had ended.
    pub fn calls_in_a_row(&self, stage: Option<&Stage>) -> usize {
        let calls = stage.map_or(&self.calls[..], |stage| self.stage_calls(stage));
        let mut spans: Vec<_> = calls
            .iter()
            .map(|it| (it.ended.unwrap(), it.started))
            .collect();
        spans.sort();
        let mut chain: Vec<Time> = vec![];
        for (ended, started) in spans {
            if chain.last().is_none_or(|last| started >= *last) {
                chain.push(ended);
            }
        }
        chain.len()
    }

    pub fn count(&self, step: Step) -> usize {
        self.calls.iter().filter(|it| it.order.step == step).count()
    }

    pub fn last_stage(&self) -> &Stage {
        self.stages.last().unwrap()
    }

    pub fn outcome(&self) -> Outcome {
        self.last_stage().outcome.unwrap()
    }

    pub fn fates(&self) -> Vec<Fate> {
        self.ledger.iter().map(|finding| finding.fate).collect()
    }
}
