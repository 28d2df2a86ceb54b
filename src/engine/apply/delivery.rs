//! Records where a job's work begins, and where it goes.

use crate::engine::event::Event;
use crate::engine::state::checkout::CopiedCheckout;
use crate::engine::state::focus::Focus;
use crate::engine::state::landed::LandedOn;
use crate::engine::state::lifecycle::{StartRecord, WrapUpStep};
use crate::engine::state::stage::Stage;
use crate::engine::state::update::UpdateStep;

impl Focus {
    pub(super) fn record_branch(&mut self, event: &Event) {
        match event {
            Event::Began { from } => {
                self.schedule.began = Some(StartRecord {
                    at: self.updated,
                    from: from.clone(),
                })
            }
            Event::Branched { conflicts } => self.record_switch(conflicts),
            Event::Reordered { after } => {
                if let Some(start) = &mut self.brief.start {
                    start.after = after.clone();
                }
            }
            Event::TrackerNoted { note } => self.delivery.tracker_notes.push(note.clone()),
            Event::Dropped => self.delivery.is_dropped = true,
            Event::Undropped => self.delivery.is_dropped = false,
            Event::Stranded => self.schedule.is_stranded = true,
            Event::WrapUpBegan => self.schedule.wrap_up = Some(WrapUpStep::GiveCopyBack),
            Event::CopyGivenBack => self.schedule.wrap_up = Some(WrapUpStep::RunTheTrain),
            Event::WrappedUp => {
                self.schedule.wrap_up = None;
                self.schedule.has_run_the_train = true;
            }
            Event::CallStarted { .. } | Event::GateLifted { .. } | Event::Released => {
                self.schedule.has_run_the_train = false
            }
            Event::LeftOff { why } => self.delivery.left_off = why.clone(),
            Event::OthersSpent { usd } => self.schedule.others_spent_usd = *usd,
            Event::Continued { .. } => {
                self.delivery.settled_notes = self.delivery.tracker_notes.len();
                self.schedule.was_continued = true;
                self.schedule.others_spent_usd = 0.0;
            }
            Event::UpdateAsked { update } => {
                self.brief.target = update.target.clone().or(self.brief.target.take());
                self.delivery.update = Some(update.clone());
            }
            Event::StageStarted { .. } => {
                let built = self
                    .stages
                    .iter()
                    .rfind(|it| it.executes() && !it.versions.is_empty());
                let is_its_base =
                    |it: &&Stage| it.id >= self.unlanded_from() && self.delivery.update.is_none();
                let broken = built.filter(is_its_base).filter(|it| it.newly_red());
                let earlier_runs = broken.map(|it| it.runs_without_alphas_faults().clone());
                if let Some(stage) = self.stages.last_mut().filter(|stage| stage.executes()) {
                    stage.runs_before_the_breakage = earlier_runs;
                    stage.update = self.delivery.update.take();
                }
            }
            Event::CopyMade { from } => self.record_copy(from),
            Event::MergedBack {
                unmerged,
                edited_meanwhile,
            } => {
                self.delivery.edited_meanwhile = edited_meanwhile.clone();
                self.delivery.unmerged = unmerged.clone();
                if let Some(stage) = self.stages.last_mut() {
                    stage.has_tried_to_merge = true;
                }
            }
            Event::Landed { landing } => {
                self.delivery.landings.push(landing.clone());
                self.delivery.left_off = None;
                self.delivery.accepted_holds = self.control.holds.clone();
                self.delivery.settled_notes = self.delivery.tracker_notes.len();
                if matches!(landing.on, LandedOn::Branch(_)) {
                    self.delivery.unmerged = None;
                }
            }
            _ => {}
        }
    }

    fn record_copy(&mut self, from: &CopiedCheckout) {
        self.delivery.copied_from = Some(from.clone());
        let Some(stage) = self.stages.last_mut() else {
            return;
        };
        // An earlier release worked in the checkout. The next snapshot finds what was edited there.
        let began_in_the_checkout = stage.base.is_some();
        let next = stage.latest().next();
        stage.first_in_copy = Some(if began_in_the_checkout {
            next.next()
        } else {
            next
        });
    }

    fn record_switch(&mut self, conflicts: &[String]) {
        self.schedule.has_branched = true;
        let Some(stage) = self.stages.last_mut() else {
            return;
        };
        let Some(update) = &mut stage.update else {
            return;
        };
        if update.step == UpdateStep::Asked {
            update.step = UpdateStep::AtTheBase;
        } else {
            update.step = UpdateStep::LaidOn(conflicts.into());
            // What is in the worktree is in no version yet, and is no new base.
            stage.interrupted = true;
        }
    }
}
