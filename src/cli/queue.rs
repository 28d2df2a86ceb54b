//! `queue`.

use anyhow::Result;
use serde_json::{Value, json};

use super::args::QueueArgs;
use super::print;
use crate::app::Session;
use crate::app::queue::{self, QueueItem, QueueRequest, QueueStep};
use crate::engine::Focus;
use crate::report::status::Summary;
use crate::text;

pub fn run(session: &Session, args: QueueArgs) -> Result<()> {
    let mut options = args.job.options()?;
    options.choices.flow = args.flow.map(|flow| flow.0);
    let request = QueueRequest {
        file: args.file,
        is_dry_run: args.dry_run,
        start: args.start.request(),
        options,
    };
    if args.json {
        let items = queue::run(session, &request, |_| {})?;
        let tickets: Vec<_> = items.iter().map(|item| as_json(item, &items)).collect();
        return print::json(&json!({"tickets": tickets}));
    }
    let items = queue::run(session, &request, show)?;
    let new = items.iter().filter(|item| item.is_new()).count();
    let new = text::count(new, "new ticket");
    if args.dry_run {
        say!("{new}; nothing was submitted");
    } else {
        say!(
            "{new} submitted; `paircode watch` follows the jobs, and `paircode report --all` sums them up"
        );
    }
    Ok(())
}

fn show(step: QueueStep) {
    match step {
        QueueStep::Read(items) => items.iter().for_each(show_item),
        QueueStep::Checked { banner } => {
            say!("\nThese apply to each ticket, except a budget, which all tickets share:");
            print::lines(banner);
        }
        QueueStep::Opened { ticket, job } => say!("{:>3}. is {}", ticket.number, job.name),
    }
}

fn show_item(item: &QueueItem) {
    let ticket = &item.ticket;
    let mut facts = vec![format!("line {}", ticket.line)];
    let notes = ticket.text.lines().skip(1);
    let notes = notes.filter(|it| !it.trim().is_empty()).count();
    if notes > 0 {
        facts.push(format!("{} of notes", text::count(notes, "line")));
    }
    facts.extend(ticket.after.map(|number| format!("after {number}")));
    let edited = if item.is_edited {
        "; its job has the text as it was"
    } else {
        ""
    };
    let state = match &item.job {
        _ if ticket.is_ticked => "ticked, skipped".into(),
        None => "new".into(),
        Some(job) => format!("{}, {}{edited}", job.brief().name, state_of(job)),
    };
    let title = text::line(&ticket.title, 80);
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
