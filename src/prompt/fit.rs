//! Divides the size limit of a prompt among its pieces, and reports what was cut.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;

use super::materials::GivenFile;
use crate::text;
use crate::workspace::change::Change;

/// The bytes reserved in each piece for the note that says it was cut.
const NOTE_ROOM: usize = 64;

/// A rendered prompt, with what was cut from it and the files that it names.
pub struct Prompt {
    pub text: String,
    pub cuts: Vec<String>,
    /// Set when the work under review was cut.
    pub partial: bool,
    pub files: Vec<GivenFile>,
}

/// The priority of a piece. Earlier variants get room first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Human,
    Findings,
    Work,
    Evidence,
    Rules,
    Brief,
    Earlier,
    Opinions,
    Background,
}

/// The content of a piece. Its kind decides how it is cut.
pub enum Body<'a> {
    Text(Cow<'a, str>),
    /// The start of a text, and the size of the whole text in bytes.
    Start(&'a str, usize),
    /// A command's output, whose end matters most.
    Output(Cow<'a, str>),
    Diff(&'a Change),
}

/// Quoted material under a heading.
pub struct Piece<'a> {
    /// The template variable that the piece goes in.
    pub slot: &'static str,
    pub title: String,
    pub rank: Rank,
    pub body: Body<'a>,
}

impl Piece<'_> {
    fn size(&self) -> usize {
        match &self.body {
            Body::Text(text) | Body::Output(text) => text.len(),
            Body::Start(_, bytes) => *bytes,
            Body::Diff(change) => change.size(),
        }
    }

    /// Returns the piece's text cut to `room` bytes, and a description of any cut.
    fn within(&self, room: usize) -> (String, Option<String>) {
        let kept = match &self.body {
            Body::Text(text) => text::head(text, room),
            Body::Start(text, _) => text::head(text, room),
            Body::Output(text) => text::tail(text, room),
            Body::Diff(change) => {
                let shown = change.show(room);
                let some = text::list(shown.left_out.iter().take(10), ", ");
                let cut = format!(
                    "{} of the diff left out or cut: {some}",
                    text::count(shown.left_out.len(), "file")
                );
                return (
                    shown.text,
                    if shown.left_out.is_empty() {
                        None
                    } else {
                        Some(cut)
                    },
                );
            }
        };
        if kept.len() >= self.size() {
            return (kept.into(), None);
        }
        let cut = format!(
            "cut from {} to {}",
            text::size(self.size()),
            text::size(kept.len())
        );
        let title = if self.title.is_empty() {
            self.slot
        } else {
            &self.title
        };
        (
            format!("{kept}\n[{cut} to fit]"),
            Some(format!("{title} {cut}")),
        )
    }

    fn quoted(&self, body: &str) -> String {
        let heading = if self.title.is_empty() {
            String::new()
        } else {
            format!("\n## {}\n\n", self.title)
        };
        format!("{heading}{}\n", text::fenced(self.slot, body))
    }
}

type Slots = BTreeMap<&'static str, String>;

/// Renders a prompt with its pieces cut to fit `room` bytes. `render` takes the filled slots, and
/// whether the work under review was cut.
pub fn fit(
    pieces: &[Piece],
    room: usize,
    render: impl Fn(&Slots, bool) -> Result<String>,
) -> Result<Prompt> {
    let mut frames = Slots::new();
    for piece in pieces.iter() {
        frames
            .entry(piece.slot)
            .or_default()
            .push_str(&piece.quoted(""));
    }
    let skeleton = render(&frames, true)?;
    let mut left = room.saturating_sub(skeleton.len() + NOTE_ROOM * pieces.len());

    // Within a rank the smallest goes first, and none takes more than its share of what is left.
    let mut order: Vec<_> = (0..pieces.len())
        .filter(|index| skeleton.contains(&pieces[*index].quoted("")))
        .collect();
    order.sort_by_key(|index| (pieces[*index].rank, pieces[*index].size()));
    let mut rooms = vec![None; pieces.len()];
    for (position, index) in order.iter().enumerate() {
        let piece = &pieces[*index];
        let mut share = left
            / order[position..]
                .iter()
                .filter(|other| pieces[**other].rank == piece.rank)
                .count();
        if piece.rank >= Rank::Brief && piece.size() > share {
            // Cut in coarse steps, so that the cut falls in the same place next round and the cache
            // still hits.
            share -= share % (room / 16).max(1);
        }
        rooms[*index] = Some(share);
        left -= piece.size().min(share);
    }

    let (mut slots, mut cuts, mut partial) = (Slots::new(), vec![], false);
    for (piece, room) in pieces.iter().zip(rooms) {
        // A project's template may leave a slot out, but a review without the work is only partial.
        let is_work = piece.rank == Rank::Work;
        let Some(room) = room else {
            partial |= is_work;
            if is_work {
                cuts.push(format!("the template has no {{{{ {} }}}}", piece.slot));
            }
            continue;
        };
        let (body, cut) = piece.within(room);
        slots
            .entry(piece.slot)
            .or_default()
            .push_str(&piece.quoted(&text::clean(&body)));
        partial |= is_work && cut.is_some();
        cuts.extend(cut);
    }
    Ok(Prompt {
        text: render(&slots, partial)?,
        cuts,
        partial,
        files: vec![],
    })
}
