//! `status`, `log` and `stats`, which only read.

use std::collections::BTreeMap;

use anyhow::Result;

use super::args::Which;
use super::print;
use crate::app::journey::JourneyRequest;
use crate::app::stats::StatsScope;
use crate::app::{self, Session};
use crate::report::listing;
use crate::report::stats::{COLUMNS, Row};

pub fn status(session: &Session, as_json: bool, all: bool) -> Result<()> {
    let jobs = app::status::run(session, all)?;
    if as_json {
        return print::json(&BTreeMap::from([("focuses", jobs)]));
    }
    print::lines(&listing::lines(&jobs, all));
    Ok(())
}

pub fn log(session: &Session, follows: bool, which: &Which) -> Result<()> {
    let only = which.named_job(session)?;
    app::journey::read(session, &JourneyRequest { only, follows }, |line| {
        say!("{line}")
    })
}

pub fn stats(session: &Session, as_json: bool, all: bool, which: &Which) -> Result<()> {
    let scope = match which.named_job(session)? {
        Some(dir) => StatsScope::Job(dir),
        None if all => StatsScope::AllProjects,
        None => StatsScope::Project,
    };
    let rows = app::stats::run(session, scope)?;
    if as_json {
        return print::json(&BTreeMap::from([("agents", rows)]));
    }
    print_table(&rows);
    Ok(())
}

/// The first column is aligned left, and the figures right.
fn print_table(rows: &[Row]) {
    let mut table = vec![COLUMNS.map(String::from)];
    table.extend(rows.iter().map(Row::cells));
    let width = |column: usize| table.iter().map(|row| row[column].len()).max().unwrap_or(0);
    for row in &table {
        let mut line = format!("{:<1$}", row[0], width(0));
        for (column, cell) in row.iter().enumerate().skip(1) {
            line += &format!("  {cell:>0$}", width(column));
        }
        say!("{line}");
    }
}
