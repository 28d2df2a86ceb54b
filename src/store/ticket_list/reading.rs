//! Decides what one section of a list is: a ticket, a group of tickets, or neither.

use super::marks::{self, TicketMark};
use super::sense::{self, HeadingSense};
use super::tree::Section;

/// A file with this many boxes is a checklist.
const CHECKLIST_BOXES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum SectionRole {
    Ticket,
    /// Its items and its subsections are the tickets.
    Group,
    NoTicket,
}

/// How a section is read.
pub struct SectionReading {
    pub role: SectionRole,
    /// Set when its author may have meant it otherwise.
    pub is_in_doubt: bool,
}

/// What the sections beside one are, as far as that is plain.
#[derive(Clone, Copy)]
pub struct Siblings {
    has_groups: bool,
    has_tickets: bool,
    has_lists: bool,
}

impl Siblings {
    pub fn among(sections: &[Section]) -> Self {
        let is_a_group = |it: &Section| {
            let is_labelled = matches!(
                sense::of(it.heading),
                HeadingSense::Label | HeadingSense::Closed
            );
            has_only_boxes(it) || is_labelled && it.every_item().next().is_some()
        };
        let is_a_ticket =
            |it: &Section| sense::of(it.heading) == HeadingSense::Order && !has_only_boxes(it);
        Self {
            has_groups: sections.iter().any(is_a_group),
            has_tickets: sections.iter().any(is_a_ticket),
            has_lists: sections
                .iter()
                .any(|it| !it.has_prose() && it.items().next().is_some()),
        }
    }

    fn are_all_groups(self) -> bool {
        self.has_groups && !self.has_tickets
    }
}

fn has_boxes(section: &Section) -> bool {
    section.every_item().any(|item| item.has_box)
}

fn has_orders_below(section: &Section) -> bool {
    section
        .subsections
        .iter()
        .any(|it| sense::is_an_order(it.heading))
}

fn has_only_boxes(section: &Section) -> bool {
    let is_bare = |it: &&Section| !it.has_prose() && it.items().all(|family| family[0].has_box);
    has_boxes(section) && section.all().iter().all(is_bare)
}

/// Returns whether the file keeps its work in boxes. Its lists with no box are then likely prose.
pub fn is_a_checklist(file: &Section) -> bool {
    file.every_item().filter(|item| item.has_box).count() >= CHECKLIST_BOXES
}

pub fn of(section: &Section, siblings: Siblings, is_in_a_checklist: bool) -> SectionReading {
    use SectionRole::{Group, NoTicket, Ticket};

    let sure = |role| SectionReading {
        role,
        is_in_doubt: false,
    };
    let unsure = |role| SectionReading {
        role,
        is_in_doubt: true,
    };
    let is_empty = section.blocks.is_empty() && section.subsections.is_empty();
    let has_parts = section.every_item().next().is_some() || !section.subsections.is_empty();
    let sense = sense::of(section.heading);
    match sense {
        _ if section.level < 2 => sure(Group),
        _ if marks::split(section.heading).0 != TicketMark::None => sure(Ticket),
        _ if has_only_boxes(section) => sure(Group),
        HeadingSense::Closed if section.has_prose() && !has_parts => unsure(NoTicket),
        HeadingSense::Closed => sure(Group),
        _ if is_empty
            && (siblings.are_all_groups() || sense::is_only_a_label(section.heading))
            && sense != HeadingSense::Order =>
        {
            sure(NoTicket)
        }
        HeadingSense::Aside if !has_boxes(section) => unsure(NoTicket),
        HeadingSense::Order => SectionReading {
            role: Ticket,
            is_in_doubt: !section.has_prose() && section.items().count() > 1,
        },
        _ if is_in_a_checklist
            && has_parts
            && !has_boxes(section)
            && !has_orders_below(section) =>
        {
            unsure(NoTicket)
        }
        _ if is_empty && siblings.has_lists && !siblings.has_tickets => unsure(NoTicket),
        HeadingSense::Label if has_parts => SectionReading {
            role: Group,
            is_in_doubt: !has_boxes(section),
        },
        _ if has_parts && (siblings.are_all_groups() || lists_orders(section)) => unsure(Group),
        _ if has_parts => SectionReading {
            role: Ticket,
            is_in_doubt: section.every_item().count() > 1 || section.subsections.len() > 1,
        },
        _ if sense::is_only_a_label(section.heading) => unsure(NoTicket),
        _ => SectionReading {
            role: Ticket,
            is_in_doubt: siblings.are_all_groups(),
        },
    }
}

/// Returns whether the section has no text of its own, and most of its parts say to do something.
fn lists_orders(section: &Section) -> bool {
    let items = section.items().map(|family| family[0].title);
    let parts: Vec<_> = items
        .chain(section.subsections.iter().map(|it| it.heading))
        .collect();
    let orders = parts.iter().filter(|it| sense::is_an_order(it)).count();
    let holds_groups = Siblings::among(&section.subsections).are_all_groups()
        && section
            .subsections
            .iter()
            .all(|it| sense::of(it.heading) != HeadingSense::Aside);
    let is_ticked_off = section
        .items()
        .any(|family| family[0].mark == TicketMark::Done);
    !section.has_prose()
        && (holds_groups || is_ticked_off || orders > 1 && 2 * orders >= parts.len())
}
