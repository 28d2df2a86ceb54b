//! Runs the ops that the engine lists, ends those that it no longer lists, and brings back their
//! results.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::journal::Journal;
use super::submitter::Submitter;
use crate::daemon::accounts::Accounts;
use crate::daemon::context::JobContext;
use crate::daemon::inbox::{Courier, Inbox};
use crate::daemon::run::call::{self, CollectedCall};
use crate::daemon::run::launch::{AdmittedCall, LaunchResult, Launcher};
use crate::daemon::run::prepare::{self, PreparedLaunch};
use crate::daemon::run::worker::Worker;
use crate::daemon::run::{
    branch, check, copy_in, crux, diagnosis, give_back, merge_back, snapshot, train,
};
use crate::engine::{CallId, CallResult, CallSpec, Focus, Input, Op, OpId, OpResult, Reply};
use crate::store::{files, gates};
use crate::workspace::Interrupt;

/// How long a call's git commands get to save a fork's work, after the call is told to end.
const GRACE: Duration = Duration::from_secs(2);
/// How often an op that has been told to end is told again.
const INSIST: Duration = Duration::from_millis(200);

/// The ops of one job that are running, or about to run.
pub struct Ops {
    launcher: Launcher,
    running: BTreeMap<OpId, RunningOp>,
    /// Launches that are ready, and wait for their account.
    prepared: BTreeMap<OpId, PreparedLaunch>,
    /// Calls whose start has been recorded, and that wait for the record to be durable.
    admitted: BTreeMap<CallId, AdmittedCall>,
    /// Finished cold drafts, which are held until all the drafts have finished.
    held: BTreeMap<CallId, Reply>,
    /// Folders to remove once their results are in the log.
    spent: Vec<PathBuf>,
    inbox: Inbox,
    courier: Courier,
    results: (Sender<WorkerMessage>, Receiver<WorkerMessage>),
}

struct RunningOp {
    interrupt: Interrupt,
    /// When the op was first told to end.
    ending: Option<Instant>,
}

type WorkerMessage = (OpId, Result<WorkerResult>);

/// What a worker brings back.
enum WorkerResult {
    Prepared(Box<PreparedLaunch>),
    Collected(Box<CollectedCall>),
    Result(OpResult),
}

impl Ops {
    pub fn new(accounts: Arc<Accounts>, inbox: Inbox, courier: Courier) -> Self {
        Self {
            launcher: Launcher::new(accounts, inbox.clone()),
            running: BTreeMap::new(),
            prepared: BTreeMap::new(),
            admitted: BTreeMap::new(),
            held: BTreeMap::new(),
            spent: vec![],
            results: mpsc::channel(),
            inbox,
            courier,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    pub fn look_again_in(&self) -> Option<Duration> {
        self.running
            .values()
            .any(|running| running.ending.is_some())
            .then_some(INSIST)
    }

    /// Lets each agent's next call be tried, whatever is known of its account's limit.
    pub fn disregard_limits(&mut self, focus: &Focus) {
        self.launcher.disregard_limits(focus);
    }

    /// Drops the prepared launches, which were made in an environment that the job no longer has.
    pub fn forget_preparations(&mut self) {
        self.prepared.clear();
    }

    /// Finishes one op that needs no worker, and returns whether its result produced any events.
    pub fn finish_one_at_once(
        &mut self,
        wanted: &[Op],
        journal: &mut Journal,
        submitter: &Submitter,
    ) -> bool {
        let context = &submitter.context;
        for op in wanted {
            let result = match op {
                Op::Launch(spec) if self.launch(spec, journal, submitter) => return true,
                Op::OpenDrafts(calls) => self.open_drafts(calls, journal.focus(), context),
                Op::WriteGate(gate) => match gates::write(&context.dir.project, gate) {
                    Ok(()) => OpResult::GateWritten,
                    Err(error) => failure(&error.into()),
                },
                Op::DrawCrux(finding, synthesis) => {
                    crux::draw(journal.focus(), context, *finding, synthesis)
                }
                Op::Launch(_)
                | Op::Call(_)
                | Op::Check(_)
                | Op::Snapshot(_)
                | Op::Branch(_)
                | Op::CopyIn(_)
                | Op::MergeBack(_)
                | Op::Diagnose(_)
                | Op::GiveBack
                | Op::Train(_)
                | Op::Wake(_) => {
                    continue;
                }
            };
            if journal.feed(Input::Finished(op.id(), result)) {
                return true;
            }
        }
        false
    }

    fn launch(&mut self, spec: &CallSpec, journal: &mut Journal, submitter: &Submitter) -> bool {
        let id = OpId::Launch(spec.id.clone());
        let Some(prepared) = self.prepared.get(&id) else {
            return false;
        };
        let (focus, call) = (journal.focus(), journal.focus().next_call());
        let launched =
            self.launcher
                .launch(focus, &submitter.context, &submitter.config, spec, prepared);
        let (result, admitted) = match launched {
            Ok(LaunchResult::Later) => return false,
            Ok(LaunchResult::Admitted(sent, admitted)) => {
                (OpResult::Admitted(sent), Some(admitted))
            }
            Ok(LaunchResult::Not(result)) => (result, None),
            Err(error) => (failure(&error), None),
        };
        self.prepared.remove(&id);
        let accepted = journal.feed(Input::Finished(id, result));
        if let Some(admitted) = admitted
            && accepted
        {
            self.admitted.insert(call, admitted);
        }
        accepted
    }

    fn open_drafts(&self, calls: &[CallId], focus: &Focus, context: &Arc<JobContext>) -> OpResult {
        let worker = Worker::new(context.clone(), Interrupt::default(), focus);
        let open = |id: CallId| {
            let held = self.held.get(&id).cloned();
            let draft = held.or_else(|| call::held_draft(context, id))?;
            Some(call::open_draft(&worker, focus.call(id)?, draft))
        };
        OpResult::Drafts(calls.iter().map(|id| (*id, open(*id))).collect())
    }

    pub fn end_all_but(&mut self, wanted: &[Op], context: &JobContext) {
        let wanted: BTreeSet<_> = wanted.iter().map(Op::id).collect();
        self.prepared.retain(|id, _| wanted.contains(id));
        for (id, running) in &mut self.running {
            if running.ending.is_some() || !wanted.contains(id) {
                running.end(id, context);
            }
        }
    }

    /// Interrupts the running git commands. Calls and checks outlive the daemon under their
    /// supervisors, but git has no supervisor.
    pub fn end_git(&self) {
        for running in self.running.values() {
            running.interrupt.raise();
        }
    }

    /// Starts the wanted ops. Call this only when every event so far is durable.
    pub fn start(&mut self, wanted: &[Op], focus: &Focus, context: &Arc<JobContext>) {
        for op in wanted {
            self.start_one(op, focus, context);
        }
        // An op that was ended before it began, or under an earlier daemon, must still give a
        // result.
        for op in focus.in_flight() {
            if !self.running.contains_key(&op.id()) {
                let mut running = RunningOp {
                    interrupt: Interrupt::default(),
                    ending: None,
                };
                running.end(&op.id(), context);
                self.spawn(op, running, focus, context);
            }
        }
        let opened = self.held.extract_if(.., |id, _| {
            !focus.call(*id).is_some_and(|call| call.is_held())
        });
        self.spent
            .extend(opened.map(|(id, _)| context.call_dir(id).0));
        for folder in self.spent.drain(..) {
            let _ = files::remove(&folder);
        }
    }

    fn start_one(&mut self, op: &Op, focus: &Focus, context: &Arc<JobContext>) {
        let needs_worker = match op {
            Op::Launch(_) | Op::Call(_) | Op::Check(_) | Op::Snapshot(_) | Op::Branch(_) => true,
            Op::CopyIn(_) | Op::MergeBack(_) | Op::Diagnose(_) | Op::GiveBack | Op::Train(_) => {
                true
            }
            Op::OpenDrafts(_) | Op::WriteGate(_) | Op::DrawCrux(..) | Op::Wake(_) => false,
        };
        let id = op.id();
        let is_begun = self.running.contains_key(&id) || self.prepared.contains_key(&id);
        if needs_worker && !is_begun && !self.its_copy_is_busy(&id) {
            self.spawn(
                op.clone(),
                RunningOp {
                    interrupt: Interrupt::default(),
                    ending: None,
                },
                focus,
                context,
            );
        }
    }

    /// Returns whether the op's copy is still in use by an earlier launch of the same agent, or by
    /// an earlier diagnosis, that is being ended.
    fn its_copy_is_busy(&self, id: &OpId) -> bool {
        // A job that is continued while it gives its copy back must wait for a new one.
        if self.running.contains_key(&OpId::GiveBack) {
            return true;
        }
        if let OpId::Diagnose(_) = id {
            return self
                .running
                .keys()
                .any(|it| matches!(it, OpId::Diagnose(_)));
        }
        let OpId::Launch(launch) = id else {
            return false;
        };
        let role = launch.order.agent.role();
        let mut running = self.running.keys();
        running.any(|other| matches!(other, OpId::Launch(it) if it.order.agent.role() == role))
    }

    fn spawn(&mut self, op: Op, running: RunningOp, focus: &Focus, context: &Arc<JobContext>) {
        let id = op.id();
        let worker = Worker::new(context.clone(), running.interrupt.clone(), focus);
        let work: Box<dyn FnOnce() -> Result<WorkerResult> + Send> = match op {
            Op::Launch(spec) => {
                let accounts = self.launcher.accounts();
                Box::new(move || {
                    let prepared = prepare::prepare(&worker, &spec, &accounts)?;
                    Ok(WorkerResult::Prepared(Box::new(prepared)))
                })
            }
            Op::Call(id) => {
                let Some(call) = focus.call(id).cloned() else {
                    return;
                };
                let admitted = self
                    .admitted
                    .remove(&id)
                    .unwrap_or_else(|| self.launcher.adopt(&call));
                Box::new(move || {
                    Ok(WorkerResult::Collected(Box::new(call::attend(
                        &worker, &call, admitted,
                    ))))
                })
            }
            Op::Check(spec) => Box::new(move || {
                Ok(WorkerResult::Result(OpResult::Checked(check::run(
                    &worker, &spec,
                )?)))
            }),
            Op::Snapshot(spec) => {
                Box::new(move || snapshot::take(&worker, &spec).map(WorkerResult::Result))
            }
            Op::Branch(spec) => {
                Box::new(move || branch::run(&worker, &spec).map(WorkerResult::Result))
            }
            Op::CopyIn(spec) => {
                Box::new(move || copy_in::run(&worker, &spec).map(WorkerResult::Result))
            }
            Op::MergeBack(spec) => {
                Box::new(move || merge_back::run(&worker, &spec).map(WorkerResult::Result))
            }
            Op::Diagnose(spec) => {
                Box::new(move || diagnosis::run(&worker, &spec).map(WorkerResult::Result))
            }
            Op::GiveBack => {
                let focus = focus.clone();
                Box::new(move || give_back::run(&worker, &focus).map(WorkerResult::Result))
            }
            Op::Train(target) => {
                let (focus, courier) = (focus.clone(), self.courier.clone());
                Box::new(move || {
                    train::run(&worker, &focus, &target, &courier).map(WorkerResult::Result)
                })
            }
            Op::OpenDrafts(_) | Op::WriteGate(_) | Op::DrawCrux(..) | Op::Wake(_) => return,
        };
        self.running.insert(id.clone(), running);
        let (results, inbox) = (self.results.0.clone(), self.inbox.clone());
        std::thread::spawn(move || {
            let bug = |_| Err(anyhow!("paircode has a bug; the daemon's log has more"));
            let _ = results.send((id, catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)));
            inbox.wake();
        });
    }

    pub fn take_results(&mut self, journal: &mut Journal, context: &JobContext) {
        while let Ok((id, done)) = self.results.1.try_recv() {
            let was_ended = self
                .running
                .remove(&id)
                .is_some_and(|running| running.ending.is_some());
            let result = match (&id, done) {
                (OpId::Call(call), Ok(WorkerResult::Collected(collected))) => {
                    self.end_call(*call, *collected, journal, context);
                    continue;
                }
                (OpId::Call(_), Err(error)) => OpResult::Called(Box::new(call::unread(&error))),
                // The result of an ended op may be incomplete. If the engine wants the op after
                // all, it is started again.
                _ if was_ended && !matches!(id, OpId::Call(_) | OpId::Check(_)) => continue,
                (_, Ok(WorkerResult::Prepared(prepared))) => {
                    self.prepared.insert(id, *prepared);
                    continue;
                }
                (_, Ok(WorkerResult::Result(result))) => result,
                (_, Ok(WorkerResult::Collected(_))) => continue,
                (_, Err(error)) => failure(&error),
            };
            if let OpId::Check(check) = id {
                self.spent.push(context.check_dir(check).0);
            }
            journal.feed(Input::Finished(id, result));
        }
    }

    fn end_call(
        &mut self,
        id: CallId,
        collected: CollectedCall,
        journal: &mut Journal,
        context: &JobContext,
    ) {
        let CollectedCall {
            report,
            draft,
            account,
            slot,
        } = collected;
        self.held.extend(draft.map(|draft| (id, draft)));
        if report.result != CallResult::Held {
            self.spent.push(context.call_dir(id).0);
        }
        journal.feed(Input::Finished(
            OpId::Call(id),
            OpResult::Called(Box::new(report)),
        ));
        self.launcher.settle(journal.focus(), id, &account);
        // Free the slot last, so that the next call knows of any limit that this one ran into.
        drop(slot);
    }
}

impl RunningOp {
    fn end(&mut self, id: &OpId, context: &JobContext) {
        let since = *self.ending.get_or_insert_with(Instant::now);
        // If this cannot be written now, it is tried again in a moment.
        let _ = match id {
            OpId::Call(call) => context.call_dir(*call).cancel(),
            OpId::Check(check) => context.check_dir(*check).cancel(),
            _ => Ok(()),
        };
        if !matches!(id, OpId::Call(_)) || since.elapsed() > GRACE {
            self.interrupt.raise();
        }
    }
}

fn failure(error: &anyhow::Error) -> OpResult {
    OpResult::Failed(format!("{error:#}"))
}
