//! Which stages `--continue` runs.

use super::{End, Focus, Outcome, Stage, StageKind, Word};

/// What the human asked for when they carried a focus on.
pub struct Wish {
    pub flow: Option<Vec<StageKind>>,
    /// The flow's stages run even if they have finished.
    pub again: bool,
    /// There are new instructions.
    pub instructs: bool,
    /// No job has run the focus: all that it has came from old files.
    pub taken_over: bool,
}

#[derive(Debug, PartialEq)]
pub enum Onward {
    /// Go on from where the job stood.
    Resume,
    Stages(Vec<StageKind>),
    /// It is finished, and nothing more was asked.
    Nothing,
}

impl Focus {
    pub fn onward(&self, wish: Wish) -> Onward {
        if let Some(asked) = wish.flow {
            let left = self.unfinished(&asked);
            let mut stages = if wish.again || left.is_empty() { asked } else { left };
            stages.retain(|kind| Some(*kind) != self.stage().map(|stage| stage.kind));
            return Onward::Stages(stages);
        }
        if !wish.taken_over && self.end != Some(End::Done) {
            return Onward::Resume;
        }
        let last = self.stages.last();
        if let Some(blocked) = last.filter(|stage| stage.outcome == Some(Outcome::Blocked)) {
            let rest = self.remaining().unwrap_or_default();
            return Onward::Stages([blocked.kind].into_iter().chain(rest).collect());
        }
        let ahead = Some(self.rest_of_old_flow()).filter(|left| wish.taken_over && !left.is_empty());
        let ahead = ahead.unwrap_or_else(|| self.stages_past_the_furthest());
        let unsettled = |stage: &Stage| !stage.imported() && stage.outcome != Some(Outcome::Agreed);
        let has_work = wish.instructs
            || self.ledger.iter().any(|finding| finding.crux.is_some())
            || self.stages.iter().skip(self.pass_from).any(unsettled);
        Onward::Stages(match last.map(|stage| stage.kind) {
            Some(last) if has_work && self.finished(StageKind::Execute) => {
                [StageKind::Execute].into_iter().chain((last == StageKind::Ask).then_some(last)).collect()
            }
            _ if !ahead.is_empty() => ahead,
            Some(last) if has_work => vec![last],
            _ => return Onward::Nothing,
        })
    }

    fn finished(&self, kind: StageKind) -> bool {
        self.stages.iter().rfind(|stage| stage.kind == kind).is_some_and(|stage| match stage.outcome {
            Some(Outcome::Blocked) => false,
            Some(Outcome::Unreviewed) => !stage.imported(),
            _ => true,
        })
    }

    fn unfinished(&self, flow: &[StageKind]) -> Vec<StageKind> {
        flow.iter().copied().filter(|kind| !self.finished(*kind)).collect()
    }

    /// Old files that name no flow began where they began: a question does not become a change.
    fn rest_of_old_flow(&self) -> Vec<StageKind> {
        let first = self.stages.first().map(|stage| stage.kind).filter(|_| self.choices().flow.is_none());
        let mut left = self.unfinished(self.choices().flow());
        left.retain(|kind| Some(*kind) >= first);
        left
    }

    fn stages_past_the_furthest(&self) -> Vec<StageKind> {
        let furthest = self.stages.iter().map(|stage| stage.kind).max();
        let possible = |kind: &StageKind| *kind != StageKind::Execute || self.settings.roster.alpha_edits;
        StageKind::ALL.iter().copied().filter(|kind| Some(*kind) > furthest).filter(possible).collect()
    }
}
