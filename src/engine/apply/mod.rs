//! How each event changes the state. Nothing here decides anything, so an old log keeps its
//! meaning.
//!
//! An event that does not fit the state is ignored and never panics: a log is a file, and anyone
//! may have edited it.

mod calls;
mod checks;
mod delivery;
mod findings;
mod job;
mod rounds;
mod transfer;
mod versions;

use super::event::Event;
use super::ids::Time;
use super::state::focus::Focus;

impl Focus {
    pub fn apply(&mut self, at: Time, event: &Event) {
        self.seq += 1;
        self.updated = at;
        if may_change_the_tree(event) {
            self.tree_seen = None;
        }
        self.record_given(event);
        self.record_gate(event);
        self.record_lifecycle(event);
        self.record_rounds(event);
        self.record_branch(event);
        self.record_arrival(event);
        self.record_call(event);
        self.record_version(event);
        self.record_check(event);
        self.record_finding(event);
        self.track_gap();
    }
}

/// Returns whether the tree may have changed: something ran, or the user had time to edit it.
fn may_change_the_tree(event: &Event) -> bool {
    matches!(
        event,
        Event::CallEnded { .. }
            | Event::CheckEnded { .. }
            | Event::GateLifted { .. }
            | Event::Branched { .. }
            | Event::CopyMade { .. }
            | Event::Released
            | Event::Resumed { .. }
            | Event::Continued { .. }
            | Event::SentBack { .. }
            | Event::Rejoined { .. }
            | Event::CruxDecided { .. }
    )
}
