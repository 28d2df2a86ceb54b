//! Drives the engine as the daemon does, with no I/O.

use chrono::TimeDelta;

use crate::engine::*;

pub fn id(name: &str) -> AgentId {
    name.to_owned().try_into().unwrap()
}

pub fn settings(peers: &[&str], choices: Choices) -> Settings {
    let agent = |name: &str| Agent { id: id(name), cli: name.into(), options: AgentOptions::default() };
    let roster = Roster {
        alpha: agent("alpha"),
        alpha_edits: true,
        fallback: None,
        peers: peers.iter().map(|it| agent(it)).collect(),
    };
    Settings { choices, file: Choices::default(), digest: String::new(), roster }
}

pub fn said(block: Block) -> CallResult {
    CallResult::Replied(Box::new(Reply { prose: "I checked it.".into(), block: Some(block), patch: None }))
}

pub fn failed(kind: FailureKind) -> CallResult {
    CallResult::Failed(Failure::new(kind, "it failed"))
}

pub fn blocker(title: &str) -> Objection {
    Objection::new(Severity::Blocker, title.into(), String::new())
}

pub fn review(order: &Order, findings: Vec<Objection>, ruling: RulingKind) -> Block {
    let rulings = order.findings.iter().map(|&id| Ruling { id, ruling, why: String::new() }).collect();
    Block { findings: Some(findings), rulings, verdict: Some(Position::Agree), ..Block::default() }
}

pub fn answers(order: &Order, answer: AnswerKind) -> Block {
    let answers = order.findings.iter().map(|&id| Answer { id, answer, why: String::new() }).collect();
    Block { answers: Some(answers), outcome: Some(Advice::Proceed), ..Block::default() }
}

/// An agent with no objections, or an alpha that fixes everything.
pub fn agreeable(order: &Order) -> CallResult {
    said(if order.agent.is_alpha() {
        answers(order, AnswerKind::Fixed)
    } else {
        review(order, vec![], RulingKind::Resolved)
    })
}

/// What the world does, as far as the engine can see it.
pub trait World {
    /// A call's result, and how many seconds it takes.
    fn call(&mut self, order: &Order) -> (CallResult, i64);

    fn partial(&mut self) -> bool {
        false
    }

    fn check(&mut self, _check: &Check, _version: usize) -> Light {
        Light::Green
    }

    fn tree(&mut self, version: usize) -> String {
        version.to_string()
    }

    /// Something that the human does between two steps.
    fn meddle(&mut self, _focus: &Focus) -> Option<Event> {
        None
    }
}

impl<F: FnMut(&Order) -> CallResult> World for F {
    fn call(&mut self, order: &Order) -> (CallResult, i64) {
        (self(order), 1)
    }
}

pub struct Sim {
    pub focus: Focus,
    pub now: Time,
    pub log: Vec<(Time, Event)>,
    /// The state after each event, when asked for.
    pub states: Option<Vec<Focus>>,
    flying: Vec<(Time, CallId, CallResult)>,
    held: Vec<(CallId, Reply)>,
}

impl Sim {
    pub fn new(settings: Settings) -> Self {
        let now = Time::UNIX_EPOCH;
        Self {
            focus: Focus::open(Brief::default(), settings, now),
            now,
            log: vec![],
            states: None,
            flying: vec![],
            held: vec![],
        }
    }

    pub fn record(&mut self, event: Event) {
        self.focus.apply(self.now, &event);
        self.log.push((self.now, event));
        self.states.iter_mut().for_each(|states| states.push(self.focus.clone()));
    }

    /// Runs until the job ends or only the human can move it.
    pub fn run(&mut self, world: &mut impl World) -> &Focus {
        for _ in 0..200_000 {
            if let Some(event) = world.meddle(&self.focus) {
                self.record(event);
                continue;
            }
            let actions = next(&self.focus, self.now);
            if let Some(action) = actions.iter().find(|action| !matches!(action, Action::WakeAt(_))) {
                self.perform(action.clone(), world);
                continue;
            }
            let alarms = actions
                .iter()
                .filter_map(|it| if let Action::WakeAt(time) = it { Some(*time) } else { None });
            let Some(time) = alarms.chain(self.flying.iter().map(|(time, ..)| *time)).min() else {
                return &self.focus;
            };
            self.now = self.now.max(time);
            if let Some(index) = self.flying.iter().position(|(due, ..)| *due <= self.now) {
                let (_, call, result) = self.flying.remove(index);
                self.end_call(call, result);
            }
        }
        panic!("the job does not end: {:#?}", &self.log[self.log.len().saturating_sub(6)..]);
    }

    fn end_call(&mut self, call: CallId, mut result: CallResult) {
        if let (true, CallResult::Replied(reply)) = (self.focus.calls[call].order.cold, &result) {
            self.held.push((call, (**reply).clone()));
            result = CallResult::Held;
        }
        let seconds = (self.now - self.focus.calls[call].started).as_seconds_f64();
        self.record(Event::CallEnded {
            call,
            result,
            usage: Usage { seconds, cost_usd: Some(0.1), ..Usage::default() },
        });
    }

    fn perform(&mut self, action: Action, world: &mut impl World) {
        let version = self.focus.stage().map_or(0, |stage| stage.versions.len());
        match action {
            Action::Record(event) => self.record(event),
            Action::Call(order) => {
                assert!(self.focus.gates.is_empty() || self.focus.end.is_some(), "a call under a gate");
                assert!(
                    self.focus.running().all(|call| call.order.agent != order.agent),
                    "two calls at once"
                );
                let (call, (result, seconds)) = (self.focus.calls.len(), world.call(&order));
                self.flying.push((self.now + TimeDelta::seconds(seconds), call, result));
                self.record(Event::CallStarted {
                    call,
                    order,
                    sent: Sent { partial: world.partial(), ..Sent::default() },
                });
            }
            Action::Cancel(call) => {
                self.flying.retain(|(_, id, _)| *id != call);
                self.end_call(call, failed(FailureKind::Cancelled));
            }
            Action::OpenDrafts(calls) => {
                let text =
                    |call| self.held.iter().find(|(id, _)| *id == call).map(|(_, reply)| reply.clone());
                self.record(Event::DraftsOpened {
                    drafts: calls.into_iter().map(|call| (call, text(call))).collect(),
                });
            }
            Action::Checkpoint => {
                let checkpoint = Checkpoint { tree: world.tree(version), ..Checkpoint::default() };
                self.record(Event::Checkpointed { checkpoint });
            }
            Action::Check(check) => {
                let (command, light) =
                    (self.focus.choices().verify.clone().unwrap_or_default(), world.check(&check, version));
                let ran = Ran { command, light, ending: String::new(), output: String::new(), seconds: 0.0 };
                self.record(Event::CheckStarted { check: check.clone() });
                self.record(Event::CheckEnded { check, ran: Some(ran) });
            }
            Action::Gate { name, why } => self.record(Event::GateAsked { name, why }),
            Action::DrawCrux(finding, synthesis) => self.record(Event::CruxDrawn { finding, synthesis }),
            Action::CancelCheck | Action::WakeAt(_) => unreachable!("checks take no time here"),
        }
    }
}
