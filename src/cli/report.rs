//! `report`, for one job or for all.

use anyhow::Result;

use super::args::ReportArgs;
use super::print;
use crate::app::{Session, digest, report};
use crate::report::page::Form;

pub fn run(session: &Session, args: &ReportArgs) -> Result<()> {
    if args.all {
        return all_jobs(session, args);
    }
    let dir = args.which.job(session)?;
    if args.json {
        print::json(&report::json(&dir)?)?;
    } else if args.html {
        say!("{}", report::write_html(session, &dir)?.display());
    } else {
        let form = if args.pr {
            Form::PullRequest
        } else {
            Form::File
        };
        say!("{}", report::markdown(&dir, form)?.trim_end());
    }
    Ok(())
}

fn all_jobs(session: &Session, args: &ReportArgs) -> Result<()> {
    if args.json {
        print::json(&digest::run(session)?)?;
    } else if args.html {
        say!("{}", digest::write_html(session)?.display());
    } else {
        say!("{}", digest::run(session)?.markdown().trim_end());
    }
    Ok(())
}
