//! Matches the tickets of a list with the jobs that they have already.

use std::path::Path;

use anyhow::Result;

use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::daemon::has_refs;
use crate::engine::{EarlierJob, Focus, FocusName, TicketKey, TicketMarks, jobs_of_tickets};
use crate::store::ticket_list::{ListedTicket, TicketList};
use crate::store::{Project, log};
use crate::text;

/// A list as it was read, with what became of its tickets before.
pub struct QueueList {
    pub items: Vec<QueueItem>,
    pub doubts: Vec<String>,
    /// The jobs from this list that may still land, though their tickets are gone from it.
    pub orphans: Vec<FocusName>,
}

/// A ticket of the list, and the job that it had before this request.
pub struct QueueItem {
    pub ticket: ListedTicket,
    pub job: Option<Focus>,
    /// Set if the ticket is open, and reads differently from what its job was given.
    pub is_edited: bool,
    /// Set if the user has thrown the job's result away.
    pub is_discarded: bool,
    /// Set if it is open, and may be an edit of the job's ticket or a new one.
    pub is_in_doubt: bool,
    /// Set if it is open, and the list has it come after another ticket than its job does.
    pub is_reordered: bool,
    pub(super) marks: TicketMarks,
}

impl QueueItem {
    pub fn is_new(&self) -> bool {
        self.job.is_none() && !self.ticket.is_ticked
    }

    /// Returns whether its job is to take another place in the order, which it can until it begins.
    pub fn moves(&self) -> bool {
        self.is_reordered && self.job.as_ref().is_some_and(Focus::awaits_turn)
    }
}

impl QueueList {
    pub(super) fn of(session: &Session, file: &Path, list: TicketList) -> Result<Self> {
        let project = session.project()?;
        let jobs = earlier_jobs(session, &project)?;
        let marks = marks(&project, file, &list.tickets);
        let keys = marks.iter().zip(&list.tickets);
        let keys: Vec<_> = keys
            .map(|(marks, ticket)| TicketKey {
                marks,
                title: &ticket.title,
                text_as_written: hash(&ticket.own_text),
            })
            .collect();
        let matches = jobs_of_tickets(&keys, &jobs);

        let is_orphan = |job: &&EarlierJob| {
            let queued = job.focus.brief().queued.as_ref();
            let is_of_this_list = queued
                .zip(marks.first())
                .is_some_and(|(it, new)| it.ticket.list == new.list);
            let is_matched = matches
                .iter()
                .flatten()
                .any(|it| std::ptr::eq(it.job, *job));
            let may_land = job.focus.end().is_none() || job.focus.is_ready_to_land();
            is_of_this_list && !is_matched && !job.is_discarded && may_land
        };
        let orphans = jobs
            .iter()
            .filter(is_orphan)
            .map(|it| it.focus.brief().name.clone())
            .collect();

        let mut items = vec![];
        for ((ticket, marks), found) in list.tickets.into_iter().zip(marks).zip(matches) {
            items.push(QueueItem {
                is_edited: !ticket.is_ticked && found.as_ref().is_some_and(|it| it.is_edited),
                is_in_doubt: !ticket.is_ticked && found.as_ref().is_some_and(|it| it.is_in_doubt),
                is_discarded: found.as_ref().is_some_and(|it| it.job.is_discarded),
                job: found.map(|it| it.job.focus.clone()),
                is_reordered: false,
                ticket,
                marks,
            });
        }
        for index in 0..items.len() {
            items[index].is_reordered = is_reordered(&items[index], &items);
        }
        Ok(Self {
            items,
            doubts: list.doubts,
            orphans,
        })
    }
}

fn is_reordered(item: &QueueItem, all: &[QueueItem]) -> bool {
    let is_done =
        |it: &QueueItem| it.ticket.is_ticked || it.job.as_ref().is_some_and(Focus::is_landed);
    let Some(job) = item
        .job
        .as_ref()
        .filter(|_| !is_done(item) && !item.is_discarded)
    else {
        return false;
    };
    let is_followed = |other: &&QueueItem| {
        other
            .job
            .as_ref()
            .is_some_and(|it| Some(&it.brief().name) == job.after())
    };
    let followed = all.iter().find(is_followed);
    let named = all
        .iter()
        .find(|it| Some(it.ticket.number) == item.ticket.after);
    match (followed, named) {
        (Some(followed), Some(named)) => followed.ticket.number != named.ticket.number,
        (Some(other), None) | (None, Some(other)) => !is_done(other),
        (None, None) => false,
    }
}

fn earlier_jobs(session: &Session, project: &Project) -> Result<Vec<EarlierJob>> {
    let all = log::load_all(project).map(|(_, focus)| focus);
    let tickets: Vec<_> = all
        .filter(|it| it.brief().queued.is_some() && it.brief().issue.is_none())
        .collect();
    if tickets.is_empty() {
        return Ok(vec![]);
    }
    let refs = Checkout::open(session, project)?.repo.all_kept()?;
    let job = |focus: Focus| EarlierJob {
        is_discarded: focus.is_dropped() || !has_refs(&refs, &focus) && !focus.is_landed(),
        focus,
    };
    Ok(tickets.into_iter().map(job).collect())
}

/// Returns the hashes that identify each ticket. Spacing is ignored, so that a list is still the
/// same after an editor rewraps it.
fn marks(project: &Project, file: &Path, tickets: &[ListedTicket]) -> Vec<TicketMarks> {
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    let list = file.strip_prefix(project.root()).unwrap_or(&file);
    let mark = |ticket: &ListedTicket| TicketMarks {
        list: hash(&list.to_string_lossy()),
        title: hash(&ticket.title),
        text: hash(&ticket.unticked_text()),
        ticked: ticket.ticked_boxes(),
        headings: Some(hash(&ticket.headings.join(" > "))),
    };
    tickets.iter().map(mark).collect()
}

fn hash(text: &str) -> String {
    text::sha256(text::list(text.split_whitespace(), " "))[..16].to_owned()
}
