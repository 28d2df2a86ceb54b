//! `paircode ask`: one call for each agent, and no review.

use super::ending::open_drafts;
use super::next::Next;
use super::rounds::Rounds;
use super::turns::wait_for;
use crate::engine::agents::call::{Call, Step};
use crate::engine::event::Event;
use crate::engine::state::lifecycle::End;
use crate::engine::state::stage::{Outcome, Phase};

impl Rounds<'_> {
    pub fn question(&self) -> Next {
        let Rounds { focus, stage, .. } = *self;
        if stage.phase == Phase::Draft {
            let agents = focus.acting_alpha().into_iter().chain(focus.peers());
            let due = self.due_calls(agents, Step::Draft);
            if !due.is_empty() || !focus.unsettled.is_empty() {
                return Next::Run(due);
            }
        }
        if let Some(next) = open_drafts(focus, stage) {
            return next;
        }
        if focus.stage_calls(stage).iter().any(Call::counts) {
            return Next::decide(Event::StageEnded {
                outcome: Outcome::Unreviewed,
                approval: None,
                shortfall: None,
            });
        }
        let everyone = focus.settings.roster.all().map(|agent| &agent.id);
        wait_for(focus, everyone).unwrap_or_else(|| {
            Next::Decide(vec![
                // Each agent gets another turn if the job is resumed.
                Event::Entered {
                    phase: Phase::Draft,
                },
                Event::Ended {
                    end: End::Failed("no agent answered; `paircode doctor` checks each".into()),
                    caveats: vec![],
                },
            ])
        })
    }
}
