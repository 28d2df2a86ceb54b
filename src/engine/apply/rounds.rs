//! Records stages, phases and rounds.

use crate::engine::event::Event;
use crate::engine::ids::{CallId, StageId, TaskId, Time};
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::parts::FlowState;
use crate::engine::state::size::{Scrutiny, Size};
use crate::engine::state::stage::{Origin, Outcome, Phase, RoundSeries, Stage, Task, Version};

impl Focus {
    fn add_stage(&mut self, kind: StageKind) -> &mut Stage {
        let dir = match self
            .stages
            .iter()
            .filter(|stage| stage.kind == kind)
            .count()
        {
            0 => kind.to_string(),
            before => format!("{kind}-{}", before + 1),
        };
        let stage = Stage::new(
            StageId(self.stages.len()),
            kind,
            dir,
            self.updated,
            self.next_call(),
        );
        self.stages.push_mut(stage)
    }

    pub(super) fn record_rounds(&mut self, event: &Event) {
        match event {
            Event::Routed {
                flow,
                size,
                questions,
            } => {
                self.flow.routed = Some(flow.clone());
                self.flow.size = *size;
                self.flow.questions = questions.clone();
                self.flow.asked_at = Some(self.updated).filter(|_| !questions.is_empty());
            }
            Event::SizeForgotten => {
                self.flow = FlowState {
                    route_from: self.next_call(),
                    ..FlowState::default()
                };
            }
            Event::Answered { answers } => {
                if let Some(queued) = &mut self.brief.queued {
                    queued.is_attended = false;
                }
                for (question, answer) in self.flow.questions.iter_mut().zip(answers) {
                    question.answer = answer.clone();
                }
            }
            Event::ScrutinySet { scrutiny } => {
                let size = match scrutiny {
                    Scrutiny::Small => Size::Small,
                    Scrutiny::Outgrown => Size::Large,
                    Scrutiny::Trivial | Scrutiny::FollowUp | Scrutiny::Full => Size::Trivial,
                };
                self.flow.size = self.flow.size.map(|so_far| so_far.max(size));
            }
            Event::Overruled { stage, approval } => {
                if let Some(stage) = self.stages.get_mut(stage.0) {
                    stage.outcome = Some(Outcome::Agreed);
                    stage.approval = Some(approval.clone());
                    stage.shortfall = None;
                }
            }
            Event::SteeringPassedOn { stages } => {
                self.flow.pending_stages = Some(stages.clone());
                self.flow.steering_passed_on_by = self.stages.last().map(|it| it.id);
            }
            Event::BuildReopened { stages } => {
                self.flow.pending_stages = Some(stages.clone());
                self.flow.has_reopened = true;
            }
            Event::StageStarted { stage } => {
                if let Some(queue) = &mut self.flow.pending_stages
                    && !queue.is_empty()
                {
                    queue.remove(0);
                }
                if *stage == StageKind::Execute {
                    self.moved_later = None;
                }
                self.add_stage(*stage);
            }
            Event::Imported {
                stage,
                text,
                sealed,
            } => {
                let stage = self.add_stage(*stage);
                stage
                    .versions
                    .push(Version::new(text.clone(), Origin::Found));
                stage.outcome = Some(if *sealed {
                    Outcome::Sealed
                } else {
                    Outcome::Unreviewed
                });
            }
            Event::StageEnded { .. } => self.control.sealing = false,
            _ => {}
        }
        let next_call = self.next_call();
        if let Some(stage) = self.stages.last_mut() {
            record_in_stage(stage, event, next_call, self.updated);
        }
    }
}

fn record_in_stage(stage: &mut Stage, event: &Event, next_call: CallId, at: Time) {
    match event {
        Event::TasksListed { tasks } => {
            stage.tasks = tasks
                .iter()
                .map(|title| Task {
                    title: title.clone(),
                    ending: None,
                    handed_over: false,
                })
                .collect();
            stage.series.task = if tasks.is_empty() {
                None
            } else {
                Some(TaskId(0))
            };
            begin_phase(stage, Phase::Draft, next_call);
        }
        Event::Entered { phase } => {
            if *phase == Phase::Mend {
                stage.series.mends += 1;
            }
            begin_phase(stage, *phase, next_call);
        }
        Event::RoundStarted => {
            stage.round += 1;
            stage.series.rounds += 1;
            stage.heard.clear();
            begin_phase(stage, Phase::Review, next_call);
        }
        Event::Retried => {
            stage.tries += 1;
            stage.phase_call = next_call;
            stage.heard.clear();
        }
        Event::RoundClosed { quiet, without } => {
            stage.series.left_behind.extend(without.iter().cloned());
            stage.series.quiet = if *quiet { stage.series.quiet + 1 } else { 0 };
            begin_phase(stage, Phase::Weigh, next_call);
        }
        Event::ScrutinySet { scrutiny } => stage.scrutiny = *scrutiny,
        Event::QuietBroken => stage.series.quiet = 0,
        Event::ProgressMeasured { progress } => stage.series.progress = progress.clone(),
        Event::SentBackForSecret => {
            stage.sent_back_for_secret = true;
            stage.sent_back_unproven = true;
        }
        Event::SentBackUnproven => stage.sent_back_unproven = true,
        Event::SentBackEmpty => stage.sent_back_empty = true,
        Event::SeriesEnded { ending } => {
            if let Some(task) = stage
                .series
                .task
                .and_then(|task| stage.tasks.get_mut(task.0))
            {
                task.ending = Some(*ending);
            }
        }
        Event::SeriesStarted { task } => {
            stage.series = RoundSeries {
                task: *task,
                ..RoundSeries::default()
            };
        }
        Event::TaskHandedOver => {
            stage.round += 1;
            if let Some(task) = stage.series.task.and_then(|it| stage.tasks.get_mut(it.0)) {
                task.handed_over = true;
            }
        }
        Event::RoundsOver { ending } => stage.ending = Some(*ending),
        Event::Reopened => {
            stage.ending = None;
            stage.series.quiet = 0;
            begin_phase(stage, Phase::Revise, next_call);
        }
        Event::Restarted => {
            stage.restarts += 1;
            stage.ending = None;
            stage.verdict = None;
            stage.series.quiet = 0;
            begin_phase(stage, Phase::Check, next_call);
        }
        Event::VerdictGiven { call } => stage.verdict = Some(*call),
        Event::StageEnded {
            outcome,
            approval,
            shortfall,
        } => {
            // `agreed` without an approval can only be a damaged line, so it does not count.
            let unfounded = *outcome == Outcome::Agreed && approval.is_none();
            stage.outcome = Some(if unfounded {
                Outcome::Unreviewed
            } else {
                *outcome
            });
            stage.approval = approval.clone();
            stage.shortfall = shortfall.clone();
            stage.ended = Some(at);
        }
        _ => {}
    }
}

fn begin_phase(stage: &mut Stage, phase: Phase, next_call: CallId) {
    stage.phase = phase;
    stage.phase_call = next_call;
    stage.tries = 1;
}
