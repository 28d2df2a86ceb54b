//! Collects holds, each with who could end it.

use crate::engine::state::facts::Place;
use crate::engine::state::hold::{Hold, HoldKind};
use crate::text;

/// The most places that one hold names.
const MOST_PLACES: usize = 40;
/// The most tests, files or findings that a hold's sentence names.
const NAMED: usize = 3;

/// Who can end a hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Mender {
    Alpha,
    /// A call of alpha's would add nothing.
    User,
}

/// The holds that have been found so far.
#[derive(Default)]
pub struct FoundHolds(Vec<(Hold, Mender)>);

impl FoundHolds {
    pub fn add(&mut self, kind: HoldKind, mender: Mender, sentence: &str, mut places: Vec<Place>) {
        places.retain(|place| !place.path().is_empty());
        places.dedup();
        places.truncate(MOST_PLACES);
        let text = text::line(sentence, 600);
        self.0.push((Hold { kind, text, places }, mender));
    }

    pub fn sorted(mut self, is_wanted: impl Fn(Mender) -> bool) -> Vec<Hold> {
        self.0.retain(|(_, mender)| is_wanted(*mender));
        self.0.sort_by_key(|(hold, _)| hold.kind);
        self.0.into_iter().map(|(hold, _)| hold).collect()
    }
}

/// Names the first few, as in `a, b, c and 2 more`.
pub fn some_of(all: impl IntoIterator<Item = impl ToString>) -> String {
    let all: Vec<_> = all
        .into_iter()
        .map(|it| text::line(it.to_string().trim_end_matches('.'), 120))
        .collect();
    let named = text::list(all.iter().take(NAMED), ", ");
    match all.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
