//! Which stages `--continue` runs.

use crate::engine::input::{ContinueRequest, Refusal, RequestedFlow};
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::{Caveat, End};
use crate::engine::state::stage::{Outcome, Stage};
use crate::engine::words::Word;

/// What `--continue` does: resume where the job stood, or run these stages.
#[derive(Debug, PartialEq)]
pub enum ContinuePlan {
    WhereItStood,
    WithStages(Vec<StageKind>),
}

impl Focus {
    pub fn how_it_continues(&self, request: &ContinueRequest) -> Result<ContinuePlan, Refusal> {
        let mut stages = match &request.flow {
            RequestedFlow::Again(asked) => asked.clone(),
            RequestedFlow::Unfinished(asked) => self.unfinished_or_all(asked),
            RequestedFlow::Usual if !request.taken_over && self.control.end != Some(End::Done) => {
                return Ok(ContinuePlan::WhereItStood);
            }
            RequestedFlow::Usual => {
                return self.usual_stages(request).map(ContinuePlan::WithStages);
            }
        };
        // The stage under way goes on by itself.
        stages.retain(|kind| self.stage().is_none_or(|under_way| under_way.kind != *kind));
        Ok(ContinuePlan::WithStages(stages))
    }

    fn usual_stages(&self, request: &ContinueRequest) -> Result<Vec<StageKind>, Refusal> {
        let last = self.stages.last();
        if let Some(blocked) = last.filter(|stage| stage.outcome == Some(Outcome::Blocked)) {
            let rest = self.remaining().unwrap_or_default();
            return Ok([blocked.kind].into_iter().chain(rest).collect());
        }
        let last = last.map(|stage| stage.kind);
        let has_work = request.instructs || self.has_loose_ends();
        if has_work && self.finished(StageKind::Execute) {
            // A follow-up is one revision. Only what the closing `ask` left open is asked again.
            let fell_short = self.stages.last().is_some_and(Stage::fell_short);
            let left_open = fell_short || !self.unmet_after(&self.stages).is_empty();
            let closing = last.filter(|kind| *kind == StageKind::Ask && left_open);
            return Ok([StageKind::Execute].into_iter().chain(closing).collect());
        }
        // Nothing is built on a stage that fell short before it has run again.
        let mut stages: Vec<_> = self
            .stages_that_fell_short()
            .map(|stage| stage.kind)
            .collect();
        let old_flow = if request.taken_over {
            self.rest_of_old_flow()
        } else {
            vec![]
        };
        stages.extend(if old_flow.is_empty() {
            self.stages_past_the_furthest()
        } else {
            old_flow
        });
        if stages.is_empty() && has_work {
            stages.extend(last);
        }
        if stages.is_empty() {
            let name = &self.brief.name;
            return Err(Refusal(format!(
                "{name} is finished; say what more to do, as in `paircode drive --continue \"also \
                 …\"`"
            )));
        }
        Ok(stages)
    }

    fn has_loose_ends(&self) -> bool {
        self.ledger.iter().any(|finding| finding.crux.is_some())
            || self
                .current_pass()
                .iter()
                .any(|stage| !stage.imported() && stage.approval.is_none())
            || self
                .control
                .caveats
                .iter()
                .any(|caveat| matches!(caveat, Caveat::LateSteering(_) | Caveat::Unmet(_)))
    }

    /// Returns the latest run of each kind of stage, where that run fell short.
    pub(in crate::engine) fn stages_that_fell_short(&self) -> impl Iterator<Item = &Stage> {
        let is_latest = |stage: &Stage| {
            self.latest_of(stage.kind)
                .is_some_and(|latest| latest.id == stage.id)
        };
        let to_be_agreed = self.stages.iter().filter(|it| !self.only_answers(it));
        to_be_agreed.filter(move |stage| stage.fell_short() && is_latest(stage))
    }

    fn latest_of(&self, kind: StageKind) -> Option<&Stage> {
        self.stages.iter().rfind(|stage| stage.kind == kind)
    }

    fn finished(&self, kind: StageKind) -> bool {
        self.latest_of(kind)
            .is_some_and(|stage| match stage.outcome {
                Some(Outcome::Blocked) => false,
                Some(Outcome::Unreviewed) => !stage.imported(),
                _ => true,
            })
    }

    fn unfinished(&self, flow: &[StageKind]) -> Vec<StageKind> {
        flow.iter()
            .copied()
            .filter(|kind| !self.finished(*kind))
            .collect()
    }

    fn unfinished_or_all(&self, flow: &[StageKind]) -> Vec<StageKind> {
        let left = self.unfinished(flow);
        if left.is_empty() { flow.to_vec() } else { left }
    }

    /// Returns the unfinished stages of an imported flow. If the old files name no flow, kinds
    /// before their first stage are left out, so that a question does not become a change.
    fn rest_of_old_flow(&self) -> Vec<StageKind> {
        let mut left = self.unfinished(self.choices().flow());
        if let (None, Some(first)) = (&self.choices().flow, self.stages.first()) {
            left.retain(|kind| *kind >= first.kind);
        }
        left
    }

    fn stages_past_the_furthest(&self) -> Vec<StageKind> {
        let furthest = self.stages.iter().map(|stage| stage.kind).max();
        let later = StageKind::ALL
            .iter()
            .copied()
            .filter(|kind| Some(*kind) > furthest);
        later
            .filter(|kind| self.settings.roster.can_run(*kind))
            .collect()
    }
}
