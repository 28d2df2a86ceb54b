//! Records what a job is given, its gates, and whether it runs.

use crate::engine::event::Event;
use crate::engine::ids::StageId;
use crate::engine::settings::choices::StageKind;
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
            Event::FlowReset => self.flow.pending_stages = None,
            Event::DeadlineDropped => self.settings.choices.until = None,
            Event::MachineSeen { machine } => {
                self.machine = machine.clone();
                self.revision += 1;
            }
            Event::Steered { text } => self.add_steering(SteeringSource::Said, text),
            Event::TicketEdited { marks } => {
                if let Some(queued) = &mut self.brief.queued {
                    queued.ticket = marks.clone();
                }
            }
            _ => {}
        }
    }

    fn add_steering(&mut self, source: SteeringSource, text: &str) {
        self.own_version = None;
        self.control.steering.push(Steering {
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
                self.control.gates.insert(path.clone(), text.clone());
                if !doubted {
                    self.steer_by_gate(path);
                }
            }
            Event::GateConfirmed { path } => self.steer_by_gate(path),
            Event::GateTextWithheld { text, .. } => self.control.withheld.push(text.clone()),
            Event::GateLifted { path } => {
                self.control.gates.remove(path);
                self.control.gates_to_write.remove(path);
                for steering in &mut self.control.steering {
                    if steering.source == SteeringSource::Gate(path.clone()) {
                        steering.source = SteeringSource::Said;
                    }
                }
            }
            Event::GateAsked { name, .. } => {
                self.control.gates_asked.insert(name.clone());
            }
            Event::GateOrdered { gate } => {
                self.control
                    .gates_to_write
                    .insert(gate.path.clone(), gate.clone());
            }
            Event::GateWritten { path } => {
                self.control.gates_to_write.remove(path);
            }
            _ => {}
        }
    }

    /// Makes the gate's text steering, in place of whatever the gate said before.
    fn steer_by_gate(&mut self, path: &str) {
        let Some(text) = self.control.gates.get(path).cloned() else {
            return;
        };
        let source = SteeringSource::Gate(path.into());
        self.control
            .steering
            .retain(|steering| steering.source != source);
        if !text.is_empty() {
            self.add_steering(source, &text);
        }
    }

    pub(super) fn record_lifecycle(&mut self, event: &Event) {
        match event {
            Event::Held { hold } => self.control.delay = Some(hold.clone()),
            Event::Released => self.control.delay = None,
            Event::Troubled { trouble } => {
                self.control.trouble = trouble.clone();
                if trouble.is_some() {
                    self.control.troubles += 1;
                }
            }
            Event::Waiting { wait } => self.control.wait = wait.clone(),
            Event::Resumed { .. } => self.take_up_again(),
            Event::Continued { stages, .. } => {
                self.own_version = None;
                self.delivery.times_sent_back = 0;
                self.begin_pass(stages.clone());
            }
            Event::SentBack { ahead, .. } => {
                if self.own_version.is_none() {
                    self.own_version = Some(Box::new(self.clone()));
                }
                self.delivery.times_sent_back += 1;
                self.delivery.rebuilt_behind = ahead.clone();
                self.begin_pass(vec![StageKind::Execute]);
            }
            Event::StopAsked => {
                self.control.stopping = true;
                self.schedule.is_stranded = false;
                self.control.sealing = false;
            }
            Event::SealAsked => self.control.sealing = true,
            Event::WindingUp { limit } => self.control.limit_reached = Some(*limit),
            Event::HoldsFound { holds } => self.control.holds = holds.clone(),
            Event::Ended { end, caveats } => {
                self.delivery.merge_is_put_off |= self.merge_back_spec().is_some();
                self.control.end = Some(end.clone());
                self.control.ended_at = Some(self.updated);
                self.control.caveats = caveats.clone();
                self.control.stopping = false;
                self.control.clarifying = false;
                self.control.wait = None;
                self.control.delay = None;
                self.control.trouble = None;
            }
            _ => {}
        }
    }

    fn begin_pass(&mut self, stages: Vec<StageKind>) {
        self.take_up_again();
        self.flow.pending_stages = Some(stages);
        self.flow.has_reopened = false;
        self.delivery.left_off = None;
        self.flow.pass_from = self
            .stage()
            .map_or(StageId(self.stages.len()), |stage| stage.id);
    }

    fn take_up_again(&mut self) {
        self.schedule.wrap_up = None;
        self.schedule.is_stranded = false;
        self.control.end = None;
        self.delivery.merge_is_put_off = false;
        self.control.caveats.clear();
        self.control.holds.clear();
        self.control.taken_up += 1;
        self.control.wait = None;
        self.control.limit_reached = None;
        self.control.stopping = false;
        self.control.troubles = 0;
    }

    pub(super) fn track_gap(&mut self) {
        let state = self.state();
        match self
            .control
            .idle_periods
            .last_mut()
            .filter(|gap| gap.to.is_none())
        {
            Some(gap) if gap.state == state => return,
            Some(gap) => gap.to = Some(self.updated),
            None => {}
        }
        if matches!(state, State::Queued | State::Paused | State::Waiting) {
            self.control.idle_periods.push(IdlePeriod {
                state,
                from: self.updated,
                to: None,
            });
        }
    }
}
