//! Findings that come from a pull request: its failing checks and its reviewers' comments.

use crate::engine::event::Event;
use crate::engine::ids::FindingId;
use crate::engine::ledger::{Feedback, FindingChange};
use crate::engine::state::focus::Focus;

impl Focus {
    pub fn has_heard(&self, key: &str) -> bool {
        let mut keys = self.ledger.iter().filter_map(|it| it.feedback_key.as_ref());
        keys.any(|it| it == key)
    }
}

/// Turns new feedback into findings. Its author cannot be called, so the peers take turns to own
/// the findings and rule on the answers.
pub fn findings(focus: &Focus, feedback: Vec<Feedback>) -> Vec<Event> {
    let peers: Vec<_> = focus.peers().collect();
    let new = feedback.into_iter().filter(|it| !focus.has_heard(&it.key));
    let ids = (focus.ledger.next_id().0..).map(FindingId);
    let owned = new.zip(peers.into_iter().cycle()).zip(ids);
    owned
        .map(|((feedback, owner), finding)| Event::Finding {
            finding,
            change: FindingChange::Reported {
                feedback,
                owner: owner.clone(),
            },
        })
        .collect()
}
