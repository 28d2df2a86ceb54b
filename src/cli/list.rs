//! `list`.

use anyhow::Result;

use super::args::ListArgs;
use super::print;
use crate::app::list::{self, ListDepth, ListScope};
use crate::app::{Session, lookout};
use crate::engine::Standing;
use crate::report::view::{JobView, plain};

pub const NOTHING: &str = "No job is open. `paircode queue FILE` submits tickets, and `paircode list --all` has the old ones.";

pub fn run(session: &Session, args: &ListArgs) -> Result<()> {
    let scope = if args.all {
        ListScope::All
    } else {
        ListScope::Open
    };
    if args.json {
        return print::json(&list::run(session, scope, ListDepth::Whole)?);
    }
    show(&list::run(session, scope, ListDepth::Status)?.jobs);
    for line in lookout::what_is_watched(session)? {
        note!("{line}");
    }
    Ok(())
}

fn show(jobs: &[JobView]) {
    if jobs.is_empty() {
        note!("{NOTHING}");
        return;
    }
    for line in plain::list(jobs) {
        print::within_the_terminal(&line);
    }
    let has_ready = jobs.iter().any(|it| it.standing == Standing::Ready);
    let land = if has_ready {
        " · `paircode land --all` lands what is ready"
    } else {
        ""
    };
    note!("\n`paircode show` has what to read and to do{land}");
}
