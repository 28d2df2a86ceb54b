//! Records what a job is given, its gates, and whether it runs.

use crate::engine::event::Event;
use crate::engine::ids::StageId;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{IdlePeriod, State, Steering, SteeringSource};

impl Focus {
    pub(super) fn record_given(&mut self, event: &Event) {
        match event {
            Event::Attached { attachment } => self.attachments.push(attachment.clone()),
            Event::Configured { settings } => {
                self.settings = (**settings).clone();
                self.revision += 1;
            }
            Event::Rebriefed => {
                self.add_steering(SteeringSource::FocusFile, "your edit of FOCUS.md")
            }
            Event::FlowReset => self.pending_stages = None,
            Event::DeadlineDropped => self.settings.choices.until = None,
            Event::MachineSeen { machine } => {
                self.machine = machine.clone();
                self.revision += 1;
            }
            Event::Steered { text } => self.add_steering(SteeringSource::Said, text),
            _ => {}
        }
    }

    fn add_steering(&mut self, source: SteeringSource, text: &str) {
        self.steering.push(Steering {
            source,
            text: text.into(),
            from_call: self.next_call(),
        });
    }

    pub(super) fn record_gate(&mut self, event: &Event) {
        match event {
            Event::GateSeen {
                path,
                text,
                doubted,
            } => {
                self.gates.insert(path.clone(), text.clone());
                if !doubted {
                    self.steer_by_gate(path);
                }
            }
            Event::GateConfirmed { path } => self.steer_by_gate(path),
            Event::GateTextWithheld { text, .. } => self.withheld.push(text.clone()),
            Event::GateLifted { path } => {
                self.gates.remove(path);
                self.gates_to_write.remove(path);
                for steering in &mut self.steering {
                    if steering.source == SteeringSource::Gate(path.clone()) {
                        steering.source = SteeringSource::Said;
                    }
                }
            }
            Event::GateAsked { name, .. } => {
                self.gates_asked.insert(name.clone());
            }
            Event::GateOrdered { gate } => {
                self.gates_to_write.insert(gate.path.clone(), gate.clone());
            }
            Event::GateWritten { path } => {
                self.gates_to_write.remove(path);
            }
            _ => {}
        }
    }

    /// The gate's text takes the place of whatever it said before.
    fn steer_by_gate(&mut self, path: &str) {
        let Some(text) = self.gates.get(path).cloned() else {
            return;
        };
        let source = SteeringSource::Gate(path.into());
        self.steering.retain(|steering| steering.source != source);
        if !text.is_empty() {
            self.add_steering(source, &text);
        }
    }

    pub(super) fn record_lifecycle(&mut self, event: &Event) {
        match event {
            Event::Held { hold } => self.hold = Some(hold.clone()),
            Event::Released => self.hold = None,
            Event::Troubled { trouble } => {
                self.trouble = trouble.clone();
                if trouble.is_some() {
                    self.troubles += 1;
                }
            }
            Event::Waiting { wait } => self.wait = wait.clone(),
            Event::Resumed { .. } => self.take_up_again(),
            Event::Continued { stages, .. } => {
                self.take_up_again();
                self.pending_stages = Some(stages.clone());
                self.has_reopened = false;
                self.pass_from = self
                    .stage()
                    .map_or(StageId(self.stages.len()), |stage| stage.id);
            }
            Event::StopAsked => {
                self.stopping = true;
                self.sealing = false;
            }
            Event::SealAsked => self.sealing = true,
            Event::WindingUp { limit } => self.limit_reached = Some(*limit),
            Event::Ended { end, caveats } => {
                self.merge_is_put_off |= self.merge_back_spec().is_some();
                self.end = Some(end.clone());
                self.caveats = caveats.clone();
                self.stopping = false;
                self.clarifying = false;
                self.wait = None;
                self.hold = None;
                self.trouble = None;
            }
            _ => {}
        }
    }

    fn take_up_again(&mut self) {
        self.end = None;
        self.merge_is_put_off = false;
        self.caveats.clear();
        self.taken_up += 1;
        self.wait = None;
        self.limit_reached = None;
        self.stopping = false;
        self.troubles = 0;
    }

    pub(super) fn track_gap(&mut self) {
        let state = self.state();
        match self.gaps.last_mut().filter(|gap| gap.to.is_none()) {
            Some(gap) if gap.state == state => return,
            Some(gap) => gap.to = Some(self.updated),
            None => {}
        }
        if matches!(state, State::Queued | State::Paused | State::Waiting) {
            self.gaps.push(IdlePeriod {
                state,
                from: self.updated,
                to: None,
            });
        }
    }
}
