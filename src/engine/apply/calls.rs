//! Records calls, and whether their agents can be called.

use crate::engine::agents::availability::Availability;
use crate::engine::agents::call::{
    Call, CallDetails, CallOrder, CallResult, CallState, Failure, FailureKind, Judgement, Step,
    Usage,
};
use crate::engine::agents::reply::{Patch, Reply, Stance};
use crate::engine::event::Event;
use crate::engine::ids::{AgentId, CallId, CommitId};
use crate::engine::state::focus::Focus;

impl Focus {
    pub(super) fn record_call(&mut self, event: &Event) {
        match event {
            Event::CallStarted { order, sent, .. } => self.start_call(order, sent),
            Event::CallEnded {
                call,
                result,
                usage,
            } => self.end_call(*call, result, usage),
            Event::ForkKept { call, commit } => self.keep_fork(*call, commit),
            Event::DraftsOpened { drafts } => {
                for (call, reply) in drafts {
                    self.open_draft(*call, reply.as_ref());
                }
            }
            Event::Repaired { call, block } => {
                if let Some(call) = self.calls.get_mut(call.0) {
                    call.reply.block = block.as_deref().cloned();
                }
            }
            Event::Judged {
                call,
                judgement,
                stance,
            } => self.judge_call(*call, judgement, *stance),
            Event::PeerDrafted { call, version } => {
                if let Some(call) = self.calls.get_mut(call.0) {
                    call.produced = Some(*version);
                }
            }
            Event::AvailabilityChanged {
                agent,
                availability,
            } => self.set_availability(agent, availability.clone()),
            Event::SatOut { agent, out } => {
                self.set_availability(
                    agent,
                    Availability {
                        out: Some(out.clone()),
                        ..self.availability(agent)
                    },
                );
            }
            Event::Rejoined { agent } => {
                self.set_availability(
                    agent,
                    Availability {
                        out: None,
                        ..self.availability(agent)
                    },
                );
            }
            _ => {}
        }
    }

    fn set_availability(&mut self, agent: &AgentId, availability: Availability) {
        if let Some(out) = &availability.out
            && availability.out != self.availability(agent).out
        {
            self.agents.absences.push((agent.clone(), out.clone()));
        }
        self.agents
            .availabilities
            .insert(agent.clone(), availability);
    }

    fn start_call(&mut self, order: &CallOrder, sent: &CallDetails) {
        if let Some(broken) = order.repairs.and_then(|id| self.calls.get_mut(id.0)) {
            broken.state = CallState::Repairing;
        }
        self.control.wait = None;
        self.control.troubles = 0;
        let id = self.next_call();
        self.unsettled.insert(id);
        self.calls.push(Call::new(
            id,
            order.clone(),
            sent.clone(),
            self.updated,
            self.seq,
        ));
    }

    fn end_call(&mut self, id: CallId, result: &CallResult, usage: &Usage) {
        let Some(call) = self
            .calls
            .get_mut(id.0)
            .filter(|call| call.state == CallState::Running)
        else {
            return;
        };
        call.ended = Some(self.updated);
        call.usage = usage.clone();
        if let Some(cost) = usage.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += cost;
        }
        call.state = match result {
            CallResult::Held => CallState::Held,
            CallResult::Failed(failure) => CallState::Failed(failure.clone()),
            CallResult::Replied(reply) => {
                call.reply = (**reply).clone();
                CallState::NeedsRepair
            }
        };
        if call.state != CallState::NeedsRepair {
            self.unsettled.remove(&id);
        }
        if let (CallResult::Failed(_), Some(stage)) = (result, self.stages.last_mut()) {
            stage.interrupted |= call.order.writes;
            if call.order.step == Step::Review {
                stage.heard.push(id);
            }
        }
        if let Some(broken) = call.order.repairs.and_then(|id| self.calls.get_mut(id.0)) {
            broken.state = CallState::NeedsRepair;
        }
    }

    fn keep_fork(&mut self, id: CallId, commit: &CommitId) {
        if let Some(call) = self.calls.get_mut(id.0) {
            call.reply.patch = Some(Patch {
                commit: commit.clone(),
                diff: String::new(),
            });
        }
    }

    fn open_draft(&mut self, id: CallId, reply: Option<&Reply>) {
        let Some(call) = self
            .calls
            .get_mut(id.0)
            .filter(|call| call.state == CallState::Held)
        else {
            return;
        };
        match reply {
            Some(reply) => {
                call.reply = reply.clone();
                call.state = CallState::NeedsRepair;
            }
            None => {
                call.state = CallState::Failed(Failure::new(
                    FailureKind::Lost,
                    "its draft is gone from the disk",
                ));
                if let Some(stage) = self.stages.last_mut() {
                    stage.interrupted |= call.order.writes;
                }
            }
        }
    }

    fn judge_call(&mut self, id: CallId, judgement: &Judgement, stance: Option<Stance>) {
        let Some(call) = self.calls.get_mut(id.0) else {
            return;
        };
        self.unsettled.remove(&id);
        call.state = CallState::Judged(judgement.clone());
        call.stance = stance;
        if let Some(stage) = self.stages.last_mut()
            && call.order.judges()
        {
            stage.heard.push(id);
        }
    }
}
