//! Which tickets of a list have a job already, when the list is read again.

use crate::engine::state::brief::TicketMarks;
use crate::engine::state::focus::Focus;
use crate::engine::words::letters;

/// A word that is shorter than this may differ in one letter and be another word.
const SHORTEST_WITH_A_TYPO: usize = 5;

/// A ticket as it is now.
pub struct TicketKey<'a> {
    pub marks: &'a TicketMarks,
    pub title: &'a str,
    /// The hash of its text with the ticks, which logs of format 2 have.
    pub text_as_written: String,
}

/// One of the project's jobs.
pub struct EarlierJob {
    pub focus: Focus,
    /// Set when the user has thrown its result away.
    pub is_discarded: bool,
}

/// The job of a ticket.
pub struct TicketMatch<'a> {
    pub job: &'a EarlierJob,
    /// Set when the ticket reads differently from what the job was given.
    pub is_edited: bool,
    /// Set when it may as well be another ticket, and taking it for an edit would alter finished
    /// work.
    pub is_in_doubt: bool,
}

/// The ways in which a ticket is known again, surest first.
#[derive(Clone, Copy)]
enum Likeness {
    Same,
    /// It has the same text, in another list or under another heading.
    Moved,
    SameTitle,
    /// Its title has had a typo mended, or words added or taken away at its end.
    LikeTitle,
}

/// Returns each ticket's job, if it has one. No job is given to two tickets.
pub fn jobs_of_tickets<'a>(
    tickets: &[TicketKey],
    jobs: &'a [EarlierJob],
) -> Vec<Option<TicketMatch<'a>>> {
    // A ticket that was discarded may have a second job, which comes first.
    let mut free: Vec<_> = jobs.iter().collect();
    free.sort_by_key(|job| job.is_discarded);
    let mut matches: Vec<_> = tickets.iter().map(|_| None).collect();
    for likeness in [
        Likeness::Same,
        Likeness::Moved,
        Likeness::SameTitle,
        Likeness::LikeTitle,
    ] {
        let unmatched = tickets
            .iter()
            .zip(&mut matches)
            .filter(|(_, it)| it.is_none());
        for (ticket, found) in unmatched {
            let index = free
                .iter()
                .position(|job| likeness.holds(ticket, job, tickets));
            *found = index
                .map(|index| free.remove(index))
                .map(|job| TicketMatch {
                    job,
                    is_edited: matches!(likeness, Likeness::SameTitle | Likeness::LikeTitle),
                    is_in_doubt: matches!(likeness, Likeness::LikeTitle)
                        && job.focus.alpha_has_written(),
                });
        }
    }
    matches
}

impl Likeness {
    fn holds(self, ticket: &TicketKey, job: &EarlierJob, list: &[TicketKey]) -> bool {
        let Some(queued) = &job.focus.brief.queued else {
            return false;
        };
        let (old, new) = (&queued.ticket, ticket.marks);
        let is_in_place =
            old.list == new.list && (old.headings.is_none() || old.headings == new.headings);
        // Work that has landed or was thrown away cannot be revised, so an edit asks for new work.
        let is_pending = !job.is_discarded && !job.focus.is_landed();
        // A tick takes work away, and asks for none.
        let reads_the_same = old.text == new.text && old.ticked.is_subset(&new.ticked)
            || old.headings.is_none() && old.text == ticket.text_as_written;
        let heading_was_renamed =
            || old.list == new.list && list.iter().all(|it| it.marks.headings != old.headings);
        match self {
            Self::Same => is_in_place && reads_the_same,
            Self::Moved => reads_the_same && (is_pending || heading_was_renamed()),
            Self::SameTitle => is_pending && is_in_place && old.title == new.title,
            Self::LikeTitle => {
                is_pending && is_in_place && are_alike(&job.focus.title(), ticket.title)
            }
        }
    }
}

fn are_alike(one: &str, other: &str) -> bool {
    let words = |title: &str| -> Vec<_> { title.split_whitespace().map(letters).collect() };
    let (one, other) = (words(one), words(other));
    let differing: Vec<_> = one.iter().zip(&other).filter(|(a, b)| a != b).collect();
    match differing[..] {
        [] => one.len().min(other.len()) > 1,
        [(a, b)] => {
            let is_a_word = |it: &str| it.chars().all(char::is_alphabetic);
            let is_long = a.len().max(b.len()) >= SHORTEST_WITH_A_TYPO;
            one.len() == other.len()
                && is_long
                && is_a_word(a)
                && is_a_word(b)
                && strsim::osa_distance(a, b) == 1
        }
        _ => false,
    }
}
