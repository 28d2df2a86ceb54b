//! `review`.

use crate::engine::{GateFailure, HoldKind};
use anyhow::Result;

use super::args::{Format, ReviewArgs};
use super::exit::ExitStatus;
use super::follow::{self, LiveView};
use super::print::{self, OutputStream};
use crate::app::Session;
use crate::app::review::{self, ReviewRequest};
use crate::engine::End;
use crate::report::review::ReviewReport;
use crate::report::{holds, sarif};
use crate::store::FocusDir;
use crate::text;

pub fn run(session: &Session, args: ReviewArgs) -> Result<ExitStatus> {
    if !args.dismiss.is_empty() {
        dismiss(session, &args)?;
        return Ok(ExitStatus::Success);
    }
    let is_for_people = args.format == Format::Text && !args.job.detach;
    let stream = if is_for_people {
        OutputStream::Stdout
    } else {
        OutputStream::Stderr
    };
    let started = review::start(session, request(&args)?, |lines| stream.print_all(lines))?;
    let name = started.name.clone();
    let needs_the_result = !is_for_people || args.fail_on.is_some() || args.post;
    if args.job.detaches(started.detaches && !needs_the_result) {
        say!("{name}");
        return Ok(ExitStatus::Success);
    }

    let mut view = LiveView::new(session, stream)?;
    let finished = started.finish(session, |news| view.show(news))?;
    view.close();
    let Some(finished) = finished else {
        return Ok(follow::leave(&name));
    };
    let report = finished.report();
    match args.format {
        Format::Text => print_text(session, &finished.dir, &report),
        Format::Json => print::json(&report.as_json()?)?,
        Format::Sarif => print::json(&sarif::of(&report))?,
    }
    if let Some(number) = args.pr.filter(|_| args.post) {
        let posted = finished.post(number)?;
        note!("posted {} to #{number}", text::count(posted, "new finding"));
    }
    Ok(match report.focus.end() {
        Some(End::Failed(_)) => ExitStatus::Error,
        _ if report.passes() => ExitStatus::Success,
        _ => ExitStatus::NeedsYou,
    })
}

fn request(args: &ReviewArgs) -> Result<ReviewRequest> {
    Ok(ReviewRequest {
        intent: args.intent.clone(),
        base: args.base.clone(),
        head: args.head.clone(),
        pull_request: args.pr,
        run_tests: args.run_tests,
        fix: args.fix,
        again: args.again,
        fail_on: args.fail_on,
        options: args.job.options()?,
    })
}

fn dismiss(session: &Session, args: &ReviewArgs) -> Result<()> {
    let dismissed = review::dismiss(session, &args.dismiss, &args.intent.join(" "))?;
    for dismissal in &dismissed.new {
        say!("dismissed: {}", text::line(&dismissal.title, 200));
    }
    say!(
        "To take one back, remove it from {}",
        dismissed.file.display()
    );
    Ok(())
}

fn print_text(session: &Session, dir: &FocusDir, report: &ReviewReport) {
    if !report.focus.review_only() {
        follow::print_result(dir, report.focus);
        let left_out = report.holds.iter().skip(report.focus.holds().len());
        left_out.for_each(|hold| say!("Held: {}", holds::plain(hold)));
        return;
    }
    say!("\n{}", session.env.secrets().redact(&report.as_text()));
    if report.failure == Some(GateFailure::Held)
        && report.holds.iter().all(|it| it.kind != HoldKind::Unseen)
    {
        say!("Once you have read those lines, `--fail-on major` lets them pass.");
    }
    if report
        .findings
        .iter()
        .any(|it| !it.finding.says().is_a_bare_no)
    {
        let fix = if report.focus.is_of_a_stranger() {
            ""
        } else {
            "`paircode review --fix` has alpha fix them, and "
        };
        say!("{fix}`paircode review --dismiss ID` drops a finding for good.");
    }
    say!("Report: {}", dir.shown("REPORT.md"));
}
