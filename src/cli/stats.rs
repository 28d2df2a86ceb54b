//! `stats`.

use anyhow::Result;

use super::args::Which;
use super::print;
use super::status;
use crate::report::stats;
use crate::store::{Project, log};
use crate::text;

pub fn run(json: bool, all: bool, which: Which) -> Result<()> {
    let dirs = if which.focus.is_some() {
        vec![which.dir()?]
    } else {
        status::projects(all)?
            .iter()
            .flat_map(Project::focuses)
            .collect()
    };
    let rows = stats::of(dirs.iter().filter_map(|dir| {
        log::load(dir)
            .inspect_err(|error| note!("left out: {error:#}"))
            .ok()?
    }));
    if json {
        return print::json(&serde_json::json!({"agents": rows}));
    }
    let table: Vec<_> = [stats::COLUMNS.map(String::from)]
        .into_iter()
        .chain(rows.iter().map(stats::Row::cells))
        .collect();
    let width = |column: usize| table.iter().map(|row| row[column].len()).max().unwrap_or(0);
    for row in &table {
        let cell = |(column, cell): (usize, &String)| {
            if column == 0 {
                format!("{cell:<0$}", width(0))
            } else {
                format!("{cell:>0$}", width(column))
            }
        };
        say!("{}", text::list(row.iter().enumerate().map(cell), "  "));
    }
    Ok(())
}
