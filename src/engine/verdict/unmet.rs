//! What the topic asks for and the change lacks, according to the closing `ask`.

use crate::engine::agents::call::Step;
use crate::engine::ledger::Finding;
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;

impl Focus {
    /// Returns the points that are unmet after these stages. A point stays until alpha gives a new
    /// list, or a build changes the code.
    pub fn unmet_after(&self, stages: &[Stage]) -> Vec<String> {
        let mut unmet = vec![];
        for stage in stages.iter().skip_while(|stage| !stage.executes()) {
            if stage.executes() && self.has_change(stage) {
                unmet.clear();
            } else if stage.kind == StageKind::Ask {
                unmet = self.listed_as_unmet(stage).unwrap_or(unmet);
                unmet.extend(self.admitted_faults(stage));
            }
        }
        unmet
    }

    fn listed_as_unmet(&self, closing: &Stage) -> Option<Vec<String>> {
        let calls = self.stage_calls(closing).iter();
        let of_alpha =
            calls.filter(|it| it.order.agent.is_alpha() && it.order.step != Step::Repair);
        of_alpha.rev().find_map(|call| call.block()?.unmet.clone())
    }

    /// Returns the serious faults that alpha attributed to an earlier stage.
    fn admitted_faults(&self, closing: &Stage) -> impl Iterator<Item = String> {
        let is_admitted = |finding: &&Finding| {
            finding.raised.stage == closing.id
                && finding.serious()
                && finding.corrects_an_earlier_stage()
        };
        let admitted = self.ledger.iter().filter(is_admitted);
        admitted.map(|finding| finding.says.title.clone())
    }
}
