//! `queue`: starts a worktree job for each ticket of a list that has no job yet.

mod items;
mod sizing;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

pub use self::items::{QueueItem, QueueList};
pub use self::sizing::wait_until_sized;
use crate::app::session::Session;
use crate::app::shared::submit::{
    JobKind, JobOpener, JobOptions, NewJob, StartRequest, SubmitContext, TOPIC_LIMIT, random_id,
};
use crate::app::usage_error::UsageError;
use crate::daemon::protocol::JobCommand;
use crate::engine::TicketEdit;
use crate::engine::{QueueId, QueueTicket};
use crate::store::files::Lock;
use crate::store::ticket_list::{self, ListedTicket};
use crate::store::{FocusDir, Home, Project};
use crate::text;

#[derive(Default)]
pub struct QueueRequest {
    /// The path of the ticket list, as the user typed it.
    pub file: PathBuf,
    /// Read the list, and submit nothing.
    pub is_dry_run: bool,
    /// Set when the user will be asked the tickets' questions, so that the jobs wait a while.
    pub is_attended: bool,
    pub start: StartRequest,
    pub options: JobOptions,
}

/// One step of `queue`. The steps happen in the order listed.
pub enum QueueStep<'a> {
    Read(&'a QueueList),
    /// The settings have been checked. The lines say who will work on each ticket.
    Checked {
        banner: &'a [String],
    },
    Opened {
        ticket: &'a ListedTicket,
        job: &'a FocusDir,
    },
    /// An edit of the ticket has been passed on to its job.
    Reworded {
        ticket: &'a ListedTicket,
        job: &'a FocusDir,
    },
}

/// Reads the list, and submits its new tickets unless this is a dry run. Returns all its tickets.
pub fn run(
    session: &Session,
    request: &QueueRequest,
    mut tell: impl FnMut(QueueStep),
) -> Result<QueueList> {
    if request.options.in_foreground {
        let fix = "a queue needs the daemon; on runners, give each ticket a `drive --foreground`";
        bail!(UsageError(fix.into()));
    }
    let project = session.project()?;
    let file = session.resolve(&request.file)?;
    let read = ticket_list::read(&file, &request.file)?;
    for ticket in read.tickets.iter().filter(|ticket| !ticket.is_ticked) {
        ensure!(
            ticket.text.len() <= TOPIC_LIMIT,
            "{}:{}: the ticket is over the limit of {}; give the long part with --context",
            request.file.display(),
            ticket.line,
            text::size(TOPIC_LIMIT)
        );
    }
    let take_lock = || lock(&session.home, &project);
    let _alone = (!request.is_dry_run).then(take_lock).transpose()?;
    let list = QueueList::of(session, &file, read)?;
    let in_doubt = list.items.iter().find(|it| it.is_in_doubt);
    if let Some(QueueItem {
        ticket,
        job: Some(job),
        ..
    }) = in_doubt
    {
        bail!(
            "{}:{}: this may be a new ticket, or an edit of job {}, \"{}\"; put that title back to have the job revised, or list both tickets to have this one built too",
            request.file.display(),
            ticket.line,
            job.brief().name.number(),
            job.title()
        );
    }
    tell(QueueStep::Read(&list));
    if !request.is_dry_run {
        submit(session, request, &list.items, tell)?;
    }
    Ok(list)
}

/// Takes the lock that keeps two runs of `queue` apart. Otherwise both would see a ticket as new.
fn lock(home: &Home, project: &Project) -> Result<Lock> {
    home.create()?;
    let folder = home.project(project.root());
    std::fs::create_dir_all(&folder)?;
    Ok(Lock::wait(&folder.join("queue.lock"))?)
}

fn submit(
    session: &Session,
    request: &QueueRequest,
    items: &[QueueItem],
    mut tell: impl FnMut(QueueStep),
) -> Result<()> {
    let project = session.project()?;
    let mut dirs = BTreeMap::new();
    let mut live = vec![];
    for item in items {
        let Some(job) = &item.job else {
            continue;
        };
        let dir = project.folder_of(&job.brief().name)?;
        if item.is_discarded {
            let follower = items.iter().find(|it| {
                (it.is_new() || it.moves()) && it.ticket.after == Some(item.ticket.number)
            });
            if let Some(follower) = follower.filter(|_| !item.ticket.is_ticked) {
                bail!(
                    "{}:{}: this comes after ticket {}, whose result you threw away; edit or tick that one",
                    request.file.display(),
                    follower.ticket.line,
                    item.ticket.number
                );
            }
            continue;
        }
        // A ticked ticket counts as done, however its job ended.
        if !item.ticket.is_ticked || job.agreed() && !job.is_landed() {
            dirs.insert(item.ticket.number, dir.clone());
        }
        if job.end().is_none() {
            live.push((dir, job));
        }
    }
    if live.is_empty()
        && !items
            .iter()
            .any(|it| it.is_new() || it.is_edited || it.moves())
    {
        return Ok(());
    }
    let (mut opener, after_all) = check(session, &request.start, &request.options)?;
    tell(QueueStep::Checked {
        banner: &opener.banner,
    });
    let under_way = live.iter().find_map(|(_, job)| job.queue_id().cloned());
    let queue = under_way.unwrap_or_else(|| QueueId(random_id()));
    // An earlier run may have been cut off before it woke its jobs.
    let mut to_wake: Vec<_> = live.into_iter().map(|(dir, _)| dir).collect();
    for item in predecessors_first(items) {
        let ticket = &item.ticket;
        let after = ticket.after.and_then(|number| dirs.get(&number));
        let dir = opener.open(NewJob {
            topic: ticket.text.clone(),
            title: ticket.title.clone(),
            after: after.or(after_all.as_ref()).cloned(),
            queued: Some(QueueTicket {
                queue: queue.clone(),
                ticket: item.marks.clone(),
                is_attended: request.is_attended,
            }),
            ..NewJob::default()
        })?;
        tell(QueueStep::Opened { ticket, job: &dir });
        dirs.insert(ticket.number, dir.clone());
        to_wake.push(dir);
    }
    for item in items.iter().filter(|it| it.moves()) {
        if let Some(job) = dirs.get(&item.ticket.number) {
            let after = item.ticket.after.and_then(|number| dirs.get(&number));
            opener.tell(job, JobCommand::Reorder(after.map(|dir| dir.name.clone())))?;
        }
    }
    for item in items.iter().filter(|it| it.is_edited) {
        if let Some(job) = dirs.get(&item.ticket.number) {
            let edit = TicketEdit {
                marks: item.marks.clone(),
                text: item.ticket.text.clone(),
                budget: request.options.choices.budget,
            };
            opener.tell(job, JobCommand::Reword(Box::new(edit)))?;
            tell(QueueStep::Reworded {
                ticket: &item.ticket,
                job,
            });
        }
    }
    // Wake the jobs only once all are open, so that the first to end is not taken for the last.
    to_wake.iter().try_for_each(|dir| opener.wake(dir))
}

/// Checks the settings that all the tickets share. Returns the opener for their jobs, and the job
/// that `--after` names.
pub(super) fn check(
    session: &Session,
    start: &StartRequest,
    options: &JobOptions,
) -> Result<(JobOpener, Option<FocusDir>)> {
    let start_options = start.options_in(&session.project()?)?;
    let after_all = start_options.after.clone();
    let kind = JobKind::New {
        worktree: Some(true),
        conversation: None,
        start_options,
    };
    let mut submission = options.submission(session, kind, String::new())?;
    let context = SubmitContext::admit(session, &mut submission)?;
    // With no flow from the flags or config.yaml, each ticket is sized.
    let usual_flow = context.sources.job_config()?.choices.flow;
    submission.flags.flow = submission.flags.flow.or(usual_flow).or(Some(vec![]));
    Ok((JobOpener::check(submission, context)?, after_all))
}

/// Returns the new tickets in list order, except that each comes after the ticket that it names.
fn predecessors_first(items: &[QueueItem]) -> Vec<&QueueItem> {
    let mut waiting: Vec<_> = items.iter().filter(|item| item.is_new()).collect();
    let mut ordered = vec![];
    let is_free = |item: &QueueItem, waiting: &[&QueueItem]| {
        waiting
            .iter()
            .all(|other| Some(other.ticket.number) != item.ticket.after)
    };
    while let Some(index) = waiting.iter().position(|item| is_free(item, &waiting)) {
        ordered.push(waiting.remove(index));
    }
    ordered
}
