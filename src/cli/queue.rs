//! `queue`.

use std::io::{IsTerminal, stdin, stdout};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::QueueArgs;
use super::{print, questions};
use crate::app::Session;
use crate::app::lookout::{self, LabelRequest};
use crate::app::queue::QueueList;
use crate::app::queue::{self, QueueItem, QueueRequest, QueueStep};
use crate::engine::Focus;
use crate::report::status::Summary;
use crate::text;

const MOST_DOUBTS: usize = 30;

pub fn run(session: &Session, args: QueueArgs) -> Result<()> {
    let mut options = args.job.options()?;
    options.choices.flow = args.flow.map(|flow| flow.0);
    let Some(file) = args.file else {
        let label = args.label.unwrap_or_default();
        if args.dry_run {
            for line in lookout::list_tickets(session, &label)? {
                say!("{line}");
            }
            say!("nothing was submitted");
            return Ok(());
        }
        let request = LabelRequest {
            label,
            watches: args.watch,
            waits: args.wait,
            opens_pull_requests: args.pr,
            start: args.start.request(),
            options,
        };
        return of_a_label(session, &request);
    };
    let is_at_a_terminal = stdin().is_terminal() && stdout().is_terminal();
    let waits = !args.job.detaches(!is_at_a_terminal);
    let request = QueueRequest {
        file,
        is_dry_run: args.dry_run,
        is_attended: waits && is_at_a_terminal,
        start: args.start.request(),
        options,
    };
    if args.json {
        let list = queue::run(session, &request, |_| {})?;
        show_doubts(&list);
        let tickets: Vec<_> = list
            .items
            .iter()
            .map(|item| as_json(item, &list.items))
            .collect();
        return print::json(&json!({"tickets": tickets}));
    }
    let mut jobs = vec![];
    let list = queue::run(session, &request, |step| {
        if let QueueStep::Opened { job, .. } | QueueStep::Reworded { job, .. } = step {
            jobs.push(job.clone());
        }
        show(step);
    })?;
    let new = list.items.iter().filter(|item| item.is_new()).count();
    let new = text::count(new, "new ticket");
    if args.dry_run {
        say!("{new}; nothing was submitted");
        return Ok(());
    }
    if waits {
        questions::show_and_ask(session, &jobs, request.is_attended)?;
    }
    say!("{new} submitted; `paircode web` shows the jobs live, and `paircode list` sums them up");
    Ok(())
}

fn of_a_label(session: &Session, request: &LabelRequest) -> Result<()> {
    lookout::queue_label(session, request)?;
    if request.watches {
        say!(
            "the daemon watches the label until `paircode unwatch`; `paircode list` sums the jobs up"
        );
    } else {
        say!(
            "`paircode list` sums the jobs up; run this again, or add --watch, to take new issues and replies"
        );
    }
    Ok(())
}

fn show(step: QueueStep) {
    match step {
        QueueStep::Read(list) => {
            list.items.iter().for_each(show_item);
            show_doubts(list);
        }
        QueueStep::Checked { banner } => {
            say!("\nThese apply to each ticket, except a budget, which all tickets share:");
            print::lines(banner);
        }
        QueueStep::Opened { ticket, job } => say!("{:>3}. is {}", ticket.number, job.name),
        QueueStep::Reworded { ticket, job } => {
            say!("{:>3}. {} has your edit", ticket.number, job.name)
        }
    }
}

fn show_doubts(list: &QueueList) {
    for doubt in list.doubts.iter().take(MOST_DOUBTS) {
        note!("note: {doubt}");
    }
    if list.doubts.len() > MOST_DOUBTS {
        note!(
            "note: {} more lines can be read in two ways",
            list.doubts.len() - MOST_DOUBTS
        );
    }
    for job in &list.orphans {
        note!(
            "note: {job} is no longer in the list, and may still land; `paircode drop {}` throws it away",
            job.short()
        );
    }
}

fn show_item(item: &QueueItem) {
    let ticket = &item.ticket;
    let mut facts = vec![format!("line {}", ticket.line)];
    let notes = ticket.own_text.lines().skip(1);
    let notes = notes.filter(|it| !it.trim().is_empty()).count();
    if notes > 0 {
        facts.push(format!("{} of notes", text::count(notes, "line")));
    }
    facts.extend(ticket.after.map(|number| format!("after {number}")));
    let edited = if item.is_edited {
        "; edited, so its job gets the new text"
    } else {
        ""
    };
    let moved = match (item.is_reordered, item.moves()) {
        (false, _) => "",
        (true, true) => "; it takes its new place in the order",
        (true, false) => "; it has begun, so its `after:` stays as it was",
    };
    let state = match &item.job {
        _ if ticket.is_ticked => "ticked, skipped".into(),
        None => "new".into(),
        Some(job) if item.is_discarded => format!(
            "{}, thrown away; edit the ticket to have it built again",
            job.brief().name
        ),
        Some(job) => format!("{}, {}{edited}{moved}", job.brief().name, state_of(job)),
    };
    let group = ticket
        .headings
        .last()
        .map_or(String::new(), |it| text::line(it, 30) + " > ");
    let title = group + &text::line(&ticket.title, 80);
    say!(
        "{:>3}. {title} ({}): {state}",
        ticket.number,
        facts.join(", ")
    );
}

fn state_of(job: &Focus) -> String {
    if job.is_landed() {
        return "landed".into();
    }
    text::line(&Summary::of(job).state_and_detail(), 100)
}

fn as_json(item: &QueueItem, all: &[QueueItem]) -> Value {
    let ticket = &item.ticket;
    let before = all.iter().find(|it| Some(it.ticket.number) == ticket.after);
    let waits = before.is_some_and(|before| !before.ticket.is_ticked);
    let state = match &item.job {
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
        "focus": item.job.as_ref().map(|job| &job.brief().name),
    })
}
