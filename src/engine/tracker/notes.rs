//! What the user is shown of a job's issue and pull request. A note starts nothing.

use crate::engine::event::Event;
use crate::engine::state::focus::Focus;
use crate::engine::state::tracker_note::TrackerNote;

/// Anyone can comment, so a job keeps only this many notes that do not need the user.
const MOST_NOTES: usize = 100;

impl Focus {
    pub fn has_noted(&self, key: &str) -> bool {
        self.delivery.tracker_notes.iter().any(|it| it.key == key)
    }

    /// Returns those of the notes that the job would record.
    pub fn unnoted(&self, notes: Vec<TrackerNote>) -> Vec<TrackerNote> {
        let mut new: Vec<TrackerNote> = vec![];
        for note in notes {
            let has_room = self.delivery.tracker_notes.len() + new.len() < MOST_NOTES;
            let is_known = self.has_noted(&note.key) || new.iter().any(|it| it.key == note.key);
            if !is_known && (has_room || note.needs_the_user) {
                new.push(note);
            }
        }
        new
    }

    /// Returns the notes to show: every aside, and what has needed the user since the job last went
    /// on or landed.
    pub fn current_notes(&self) -> impl DoubleEndedIterator<Item = &TrackerNote> {
        let (old, new) = self
            .delivery
            .tracker_notes
            .split_at(self.delivery.settled_notes);
        old.iter().filter(|it| !it.needs_the_user).chain(new)
    }
}

pub fn take(focus: &Focus, notes: Vec<TrackerNote>) -> Vec<Event> {
    let new = focus.unnoted(notes).into_iter();
    new.map(|note| Event::TrackerNoted { note }).collect()
}
