//! `queue`: a worktree job for each ticket of a list that has none yet.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::args::Queue;
use super::drive;
use super::exit::Usage;
use super::submit::{Kind, NewJob, Opening, Outset, Submission, Submitter, TOPIC_LIMIT, new_uid};
use crate::engine::{Focus, Known, QueueId, Queued, TicketMarks, jobs_of_tickets};
use crate::report::status;
use crate::store::files::Lock;
use crate::store::ticket_list::{self, ListedTicket};
use crate::store::{FocusDir, Home, Project, log};
use crate::text;

/// A ticket, and what is known of it.
struct Line<'a> {
    ticket: &'a ListedTicket,
    marks: TicketMarks,
    known: Option<Known<'a>>,
}

impl Line<'_> {
    fn is_new(&self) -> bool {
        self.known.is_none() && !self.ticket.is_ticked
    }
}

pub fn run(args: &Queue) -> Result<()> {
    if args.job.foreground {
        let fix = "a queue needs the daemon; on runners, give each ticket a `drive --foreground`";
        Err(Usage(fix.into()))?;
    }
    let project = Project::here()?;
    let tickets = ticket_list::read(&args.file)?;
    for ticket in tickets.iter().filter(|ticket| !ticket.is_ticked) {
        ensure!(
            ticket.text.len() <= TOPIC_LIMIT,
            "{}:{}: the ticket is over the limit of {}; give the long part with --context",
            args.file.display(),
            ticket.line,
            text::size(TOPIC_LIMIT)
        );
    }
    let _alone = (!args.dry_run).then(|| lock(&project)).transpose()?;
    let jobs: Vec<_> = log::load_all(&project).map(|(_, focus)| focus).collect();
    let marks = marks(&project, &args.file, &tickets);
    let known = jobs_of_tickets(&marks, &jobs);
    let lines = tickets.iter().zip(marks).zip(known);
    let lines: Vec<_> = lines
        .map(|((ticket, marks), known)| Line {
            ticket,
            marks,
            known,
        })
        .collect();
    if args.json {
        let tickets: Vec<_> = lines.iter().map(|line| as_json(line, &lines)).collect();
        return super::print::json(&json!({"tickets": tickets}));
    }
    for line in &lines {
        say!("{}", describe(line));
    }
    let new = text::count(
        lines.iter().filter(|line| line.is_new()).count(),
        "new ticket",
    );
    if args.dry_run {
        say!("{new}; nothing was submitted");
        return Ok(());
    }
    submit(args, &project, &lines)?;
    say!(
        "{new} submitted; `paircode watch` follows the jobs, and `paircode report --all` sums them up"
    );
    Ok(())
}

/// Two runs at once would each take every ticket for new.
fn lock(project: &Project) -> Result<Lock> {
    let home = Home::find()?;
    home.create()?;
    let folder = home.project(project.root());
    std::fs::create_dir_all(&folder)?;
    Ok(Lock::wait(&folder.join("queue.lock"))?)
}

/// Spacing does not count, so that a list which an editor has wrapped anew is the same list.
fn marks(project: &Project, file: &Path, tickets: &[ListedTicket]) -> Vec<TicketMarks> {
    let hash = |text: &str| text::sha256(text::list(text.split_whitespace(), " "))[..16].to_owned();
    let file = file.canonicalize().unwrap_or_else(|_| file.into());
    let list = file.strip_prefix(project.root()).unwrap_or(&file);
    let mark = |ticket: &ListedTicket| TicketMarks {
        list: hash(&list.to_string_lossy()),
        title: hash(&ticket.title),
        text: hash(&ticket.text),
    };
    tickets.iter().map(mark).collect()
}

fn describe(line: &Line) -> String {
    let ticket = line.ticket;
    let mut parts = vec![format!("line {}", ticket.line)];
    let notes = ticket
        .text
        .lines()
        .skip(1)
        .filter(|it| !it.trim().is_empty())
        .count();
    if notes > 0 {
        parts.push(format!("{} of notes", text::count(notes, "line")));
    }
    parts.extend(ticket.after.map(|number| format!("after {number}")));
    let state = match &line.known {
        _ if ticket.is_ticked => "ticked, skipped".into(),
        None => "new".into(),
        Some(Known { job, is_edited }) => {
            let edited = if *is_edited {
                "; its job has the text as it was"
            } else {
                ""
            };
            format!("{}, {}{edited}", job.brief.name, standing(job))
        }
    };
    let title = text::line(&ticket.title, 80);
    format!(
        "{:>3}. {title} ({}): {state}",
        ticket.number,
        parts.join(", ")
    )
}

fn as_json(line: &Line, lines: &[Line]) -> Value {
    let ticket = line.ticket;
    let before = lines
        .iter()
        .find(|it| Some(it.ticket.number) == ticket.after);
    let waits = before.is_some_and(|before| !before.ticket.is_ticked);
    let state = match &line.known {
        _ if ticket.is_ticked => "ticked",
        Some(_) => "submitted",
        None if waits => "waits",
        None => "ready",
    };
    json!({
        "number": ticket.number,
        "line": ticket.line,
        "title": ticket.title,
        "text": ticket.text,
        "after": ticket.after,
        "state": state,
        "focus": line.known.as_ref().map(|known| &known.job.brief.name),
    })
}

fn standing(job: &Focus) -> String {
    if job.is_landed() {
        "landed".into()
    } else {
        text::line(&status::Summary::of(job).state_and_detail(), 100)
    }
}

fn submit(args: &Queue, project: &Project, lines: &[Line]) -> Result<()> {
    let mut dirs = BTreeMap::new();
    let mut live = vec![];
    for line in lines {
        let Some(Known { job, .. }) = line.known else {
            continue;
        };
        let dir = project.focus(&job.brief.name)?;
        // What is ticked is done, however its job ended.
        if !line.ticket.is_ticked || job.agreed() && !job.is_landed() {
            dirs.insert(line.ticket.number, dir.clone());
        }
        if job.end.is_none() {
            live.push((dir, job));
        }
    }
    if live.is_empty() && !lines.iter().any(Line::is_new) {
        return Ok(());
    }
    let (mut opening, after_all) = check(args, project)?;
    let under_way = live.iter().find_map(|(_, job)| job.queue_id().cloned());
    let queue = under_way.unwrap_or_else(|| QueueId(new_uid()));
    // An earlier run may have been cut off before it woke its jobs.
    let mut to_wake: Vec<_> = live.into_iter().map(|(dir, _)| dir).collect();
    for line in predecessors_first(lines) {
        let ticket = line.ticket;
        let after = ticket.after.and_then(|number| dirs.get(&number));
        let dir = opening.open(NewJob {
            topic: ticket.text.clone(),
            title: ticket.title.clone(),
            after: after.or(after_all.as_ref()).cloned(),
            queued: Some(Queued {
                queue: queue.clone(),
                ticket: line.marks.clone(),
            }),
            ..NewJob::default()
        })?;
        say!("{:>3}. is {}", ticket.number, dir.name);
        dirs.insert(ticket.number, dir.clone());
        to_wake.push(dir);
    }
    // Only now, so that the first to end does not take itself for the last.
    to_wake.iter().try_for_each(|dir| opening.wake(dir))
}

/// Also the focus that `--after` names.
fn check(args: &Queue, project: &Project) -> Result<(Opening, Option<FocusDir>)> {
    let outset: Outset = drive::outset(&args.start, project)?;
    let after_all = outset.after.clone();
    let mut flags = drive::choices(&args.job)?;
    flags.flow = args.flow.clone().map(|flow| flow.0);
    let mut submission = Submission {
        project: project.clone(),
        kind: Kind::New {
            worktree: Some(true),
            conversation: None,
            outset,
        },
        words: String::new(),
        in_foreground: false,
        flags,
        documents: drive::documents(&args.job)?,
    };
    let submitter = Submitter::admit(&mut submission)?;
    let opening = Opening::check(submission, submitter)?;
    say!("\nFor each ticket, but for a budget, which is for all together:");
    super::print::lines(&opening.banner);
    Ok((opening, after_all))
}

/// The new tickets in the list's order, but each after the one that it names.
fn predecessors_first<'a>(lines: &'a [Line<'a>]) -> Vec<&'a Line<'a>> {
    let mut waiting: Vec<_> = lines.iter().filter(|line| line.is_new()).collect();
    let mut ordered = vec![];
    let is_free = |line: &Line, waiting: &[&Line]| {
        waiting
            .iter()
            .all(|other| Some(other.ticket.number) != line.ticket.after)
    };
    while let Some(index) = waiting.iter().position(|line| is_free(line, &waiting)) {
        ordered.push(waiting.remove(index));
    }
    ordered
}
