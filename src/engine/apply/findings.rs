//! Records findings and cruxes.

use crate::engine::event::Event;
use crate::engine::ids::FindingId;
use crate::engine::ledger::{Fate, FindingChange, ThreadMove};
use crate::engine::state::focus::Focus;

impl Focus {
    pub(super) fn record_finding(&mut self, event: &Event) {
        let when = self.moment();
        match event {
            Event::Finding {
                finding,
                change: FindingChange::Repeated(call),
            } => {
                if let Some(call) = self.calls.get_mut(call.0) {
                    call.repeats.push(*finding);
                }
            }
            Event::Finding { finding, change } => self.ledger.record(*finding, change, when),
            Event::Inherited { finding, heir } => {
                if let Some(finding) = self.ledger.get_mut(*finding) {
                    finding.owner = heir.clone();
                    finding.co_owners.retain(|peer| peer != heir);
                    finding.add_to_thread(when, None, ThreadMove::Inherited, heir.as_str());
                }
            }
            Event::ClarifyingStopped => self.control.clarifying = false,
            Event::CruxDrawn { finding, .. }
            | Event::CruxClarified { finding, .. }
            | Event::CruxDecided { finding, .. } => self.record_crux(*finding, event),
            _ => {}
        }
    }

    fn record_crux(&mut self, id: FindingId, event: &Event) {
        let when = self.moment();
        let next_call = self.next_call();
        let Some(finding) = self.ledger.get_mut(id) else {
            return;
        };
        let Some(crux) = &mut finding.crux else {
            return;
        };
        match event {
            Event::CruxDrawn { synthesis, .. } => {
                crux.drawn = Some(synthesis.clone());
            }
            Event::CruxClarified { text, .. } => {
                crux.clarified.push(text.clone());
                crux.drawn = None;
                crux.from = next_call;
                self.control.clarifying = true;
            }
            Event::CruxDecided { decision, .. } => {
                crux.decision = Some(decision.clone());
                finding.add_to_thread(when, None, ThreadMove::Decided, &decision.text);
                finding.fate = Fate::Decided;
            }
            _ => {}
        }
    }
}
