//! [`Focus::handle`], which passes each input to the rules for its kind.

use chrono::TimeDelta;

use super::agents::call::{Call, CallDetails, CallResult, Usage};
use super::agents::replies;
use super::checks::{results, snapshots};
use super::control::{command, observe};
use super::event::Event;
use super::ids::Time;
use super::input::{CallReport, Input, OpResult, Refusal};
use super::op::{LaunchId, OpId};
use super::protocol::{self, Next};
use super::state::focus::Focus;
use super::state::lifecycle::Trouble;

const LONGEST_RETRY_SECONDS: i64 = 900;

impl Focus {
    /// Returns the events that follow from `input`. Only a command can be refused.
    pub fn handle(&self, input: Input, now: Time) -> Result<Vec<Event>, Refusal> {
        match input {
            Input::Command(command) => command::handle(self, command, now),
            Input::Observed(observation) => Ok(observe::observe(self, observation, now)),
            Input::Finished(id, result) => Ok(self.finish(id, result, now)),
            Input::Tick => match protocol::next(self, now) {
                Next::Decide(events) => Ok(events),
                Next::Run(_) | Next::EndAll => Ok(vec![]),
            },
        }
    }

    fn finish(&self, id: OpId, result: OpResult, now: Time) -> Vec<Event> {
        match (id, result) {
            // These two have been paid for, and are recorded whether or not they are still wanted.
            (OpId::Call(call), OpResult::Called(report)) => {
                match self.running().find(|it| it.id == call) {
                    Some(call) => replies::call_ended(self, call, *report, now),
                    None => vec![],
                }
            }
            (OpId::Check(id), result) => {
                match self
                    .checks
                    .running
                    .as_ref()
                    .filter(|running| running.id == id)
                {
                    Some(running) => match result {
                        OpResult::Checked(Some(report)) => {
                            results::check_ended(self, running, report)
                        }
                        OpResult::Failed(why) => self.check_failed(why, now),
                        _ => self.check_failed(
                            "a run of the tests was lost; it will be run again".into(),
                            now,
                        ),
                    },
                    None => vec![],
                }
            }
            (id, _) if !self.wants(&id, now) => vec![],
            (OpId::GiveBack, result) => wrapped_up(result, Event::CopyGivenBack),
            (OpId::Train, result) => wrapped_up(result, Event::WrappedUp),
            (_, OpResult::Failed(why)) => vec![self.pause_on_error(why, now)],
            (OpId::Launch(launch), result) => self.launched(launch, result, now),
            (OpId::Snapshot(id), OpResult::Seen(report)) => snapshots::seen(self, id, *report),
            (OpId::Branch, OpResult::Branched(conflicts)) => vec![Event::Branched { conflicts }],
            (OpId::CopyIn, OpResult::Copied(from)) => vec![Event::CopyMade { from }],
            (OpId::MergeBack, OpResult::MergedBack(report)) => {
                let merged = Event::MergedBack {
                    unmerged: report.unmerged,
                    edited_meanwhile: report.edited_meanwhile,
                };
                let notes = report.notes.into_iter().map(|text| Event::Noted { text });
                [merged].into_iter().chain(notes).collect()
            }
            (OpId::Diagnose(_), OpResult::Diagnosed(diagnosis)) => {
                vec![Event::Diagnosed { diagnosis }]
            }
            (OpId::OpenDrafts, OpResult::Drafts(drafts)) => replies::drafts_opened(self, drafts),
            (OpId::WriteGate(path), OpResult::GateWritten) => observe::gate_written(self, path),
            (OpId::DrawCrux(finding), OpResult::CruxDrawn(synthesis)) => {
                vec![Event::CruxDrawn { finding, synthesis }]
            }
            _ => vec![],
        }
    }

    fn wants(&self, id: &OpId, now: Time) -> bool {
        self.poll(now).iter().any(|op| op.id() == *id)
    }

    fn launched(&self, launch: LaunchId, result: OpResult, now: Time) -> Vec<Event> {
        let order = launch.order;
        let call = self.next_call();
        match result {
            OpResult::Admitted(sent) => vec![Event::CallStarted { call, order, sent }],
            OpResult::TurnedAway(out) => vec![Event::SatOut {
                agent: order.agent,
                out,
            }],
            OpResult::CannotRun(failure) => {
                let cli = self
                    .settings
                    .roster
                    .get(&order.agent)
                    .map(|agent| agent.cli.clone());
                let sent = CallDetails {
                    cli: cli.unwrap_or_default(),
                    ..CallDetails::default()
                };
                let unrun = Call::new(call, order.clone(), sent.clone(), now, self.seq);
                let result = CallResult::Failed(failure);
                let report = CallReport {
                    result,
                    usage: Usage::default(),
                    fork_left: None,
                };
                let mut events = vec![Event::CallStarted { call, order, sent }];
                events.extend(replies::call_ended(self, &unrun, report, now));
                events
            }
            _ => vec![],
        }
    }

    /// Returns the events for a check that gave no result. The job pauses, unless it ended the
    /// check itself.
    fn check_failed(&self, why: String, now: Time) -> Vec<Event> {
        let Some(running) = &self.checks.running else {
            return vec![];
        };
        let mut events = vec![Event::CheckEnded {
            check: running.check.clone(),
            ran: None,
        }];
        if self.wants(&OpId::Check(running.id), now) {
            events.push(self.pause_on_error(why, now));
        }
        events
    }

    /// Returns the event that pauses the job after an error. The pause doubles with each error in a
    /// row.
    fn pause_on_error(&self, why: String, now: Time) -> Event {
        let seconds = (1 << self.control.troubles.min(10)).min(LONGEST_RETRY_SECONDS);
        Event::Troubled {
            trouble: Some(Trouble {
                why,
                retry_at: now + TimeDelta::seconds(seconds),
            }),
        }
    }
}

/// Returns the events for a step of the wrap-up. One that fails is not tried again, since `land`
/// and `clean` can do what it leaves.
fn wrapped_up(result: OpResult, done: Event) -> Vec<Event> {
    let notes = match result {
        OpResult::WrappedUp(notes) => notes,
        OpResult::Failed(why) => vec![format!("warning: it could not wrap up: {why}")],
        _ => vec![],
    };
    let noted = notes.into_iter().map(|text| Event::Noted { text });
    noted.chain([done]).collect()
}
