//! A finding that the user has dismissed, and which later findings are that same one.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::engine::agents::reply::{Objection, Severity};
use crate::text;

/// How many lines on each side of a finding's own lines tell them from others that read the same.
const CONTEXT: usize = 2;

/// A finding that the user has dismissed, so that later reviews do not report it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dismissal {
    pub file: String,
    pub title: String,
    pub severity: Severity,
    pub why: String,
    /// The code that it was about. Format 2 did not record this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Anchor>,
}

/// What a finding points at, in the tree that was reviewed.
#[derive(Clone, Copy)]
pub enum FoundIn<'a> {
    /// These lines of a file with this text.
    Lines(&'a str, &'a RangeInclusive<usize>),
    /// A file with this text, or else the tree with this id.
    Whole(&'a str),
}

/// Identifies code, wherever in its file it has moved to. It holds only hashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    Lines {
        /// The hash of the lines with those around them, and how many that are.
        passage: String,
        length: usize,
        /// The finding's own lines, counted from 0 in the passage.
        own: RangeInclusive<usize>,
    },
    /// With no lines to go by, the finding's reasons and all that it points at must be the same.
    Whole(String),
}

impl Anchor {
    pub fn of(says: &Objection, place: FoundIn) -> Self {
        let (content, named) = match place {
            FoundIn::Lines(content, named) => (content, named),
            FoundIn::Whole(whole) => {
                return Self::Whole(text::sha256(format!("{}\0{whole}", says.detail)));
            }
        };
        let start = named.start().saturating_sub(CONTEXT + 1);
        let lines = content.lines().take(named.end() + CONTEXT).skip(start);
        let passage: Vec<_> = lines.collect();
        Self::Lines {
            passage: hash(&passage),
            length: passage.len(),
            own: named.start() - 1 - start..=named.end() - 1 - start,
        }
    }

    fn holds(&self, says: &Objection, place: FoundIn) -> bool {
        let (
            Self::Lines {
                passage,
                length,
                own,
            },
            FoundIn::Lines(content, named),
        ) = (self, place)
        else {
            return *self == Self::of(says, place);
        };
        let lines: Vec<_> = content.lines().collect();
        let windows = (1..).zip(lines.windows((*length).max(1)));
        let found: Vec<usize> = windows
            .filter(|(_, it)| hash(it) == *passage)
            .map(|(first, _)| first)
            .collect();
        // If the passage has been copied, nothing says which of the two was dismissed.
        let [first] = found[..] else {
            return false;
        };
        let is_in_the_passage = first <= *named.start() && *named.end() < first + length;
        is_in_the_passage
            && *named.start() <= first + own.end()
            && first + own.start() <= *named.end()
    }
}

fn hash(lines: &[&str]) -> String {
    text::sha256(text::list(lines.iter().map(|it| it.trim()), "\n"))
}

impl Dismissal {
    /// Returns whether the finding has this one's file and title, and is no more severe.
    pub fn is_named_like(&self, says: &Objection) -> bool {
        let same_words = Objection::new(says.severity, self.title.clone(), String::new());
        let is_the_same = self.file == says.file() && same_words.gist() == says.gist();
        is_the_same && says.severity >= self.severity && !says.is_a_bare_no
    }

    /// Returns whether the finding is the one that was dismissed: it is named alike, and is about
    /// the same code.
    pub fn covers(&self, says: &Objection, place: FoundIn) -> bool {
        self.is_named_like(says) && self.anchor.as_ref().is_some_and(|it| it.holds(says, place))
    }
}
