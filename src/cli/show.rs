//! `show`.

use anyhow::Result;
use ratatui::crossterm::style::Color;

use super::args::ShowArgs;
use super::print;
use crate::app::list::{self, ListDepth, ListScope};
use crate::app::{Session, show};
use crate::report::view::diff::{FileDiff, RowKind};
use crate::report::view::{JobView, plain};

pub fn run(session: &Session, args: ShowArgs) -> Result<()> {
    let names: Vec<_> = args.jobs.into_iter().chain(args.focus).collect();
    if names.is_empty() {
        return show_all(session);
    }
    for (place, dir) in session.jobs(&names)?.iter().enumerate() {
        let shown = show::run(session, dir)?;
        if place > 0 {
            say!("");
        }
        print_card(&shown.view);
        for result in &shown.results {
            say!("\n{result}");
        }
        shown.diff.iter().for_each(print_file);
    }
    Ok(())
}

fn show_all(session: &Session) -> Result<()> {
    let jobs = list::run(session, ListScope::Open, ListDepth::Whole)?.jobs;
    for job in &jobs {
        print_card(job);
        say!("");
    }
    note!(
        "{}",
        if jobs.is_empty() {
            super::list::NOTHING
        } else {
            "`paircode show N` adds a job's diff"
        }
    );
    Ok(())
}

pub fn print_card(view: &JobView) {
    let lines = plain::card(view).into_iter().enumerate();
    print::in_colours(lines.map(|(place, line)| (line, (place == 0).then_some(Color::Cyan))));
}

fn print_file(file: &FileDiff) {
    say!("");
    let heading = plain::file_heading(file).into_iter();
    let heading = heading.map(|line| (line, Some(Color::Yellow)));
    let rows = file.rows.iter().map(|row| {
        let colour = match row.kind {
            RowKind::Hunk => Some(Color::Cyan),
            RowKind::Added => Some(Color::Green),
            RowKind::Removed => Some(Color::Red),
            RowKind::Context => None,
        };
        (row.marked(), colour)
    });
    print::in_colours(heading.chain(rows));
}
