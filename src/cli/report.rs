//! `report`, for one job or for all.

use anyhow::Result;

use super::args::ReportArgs;
use super::print;
use crate::app::list::{self, ListDepth, ListScope};
use crate::app::{Session, report};

pub fn run(session: &Session, args: &ReportArgs) -> Result<()> {
    if args.all {
        return all_jobs(session, args);
    }
    let dir = args.which.job(session)?;
    if args.json {
        print::json(&report::json(&dir)?)?;
    } else if args.html {
        say!("{}", report::write_html(session, &dir)?.display());
    } else if args.pr {
        say!("{}", report::pull_request(session, &dir)?);
    } else {
        say!("{}", report::markdown(&dir)?.trim_end());
    }
    Ok(())
}

fn all_jobs(session: &Session, args: &ReportArgs) -> Result<()> {
    let digest = || list::run(session, ListScope::All, ListDepth::Whole);
    if args.json {
        print::json(&digest()?)?;
    } else if args.html {
        say!("{}", list::write_html(session)?.display());
    } else {
        say!("{}", digest()?.markdown().trim_end());
    }
    Ok(())
}
