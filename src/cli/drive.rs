//! `drive`, `ask` and `stage`: each submits a job, and then follows it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::args::{AskArgs, DriveArgs, JobFlags, StageArgs, switch};
use super::exit::ExitStatus;
use super::follow;
use crate::app::continue_job::ContinueJobRequest;
use crate::app::drive::DriveRequest;
use crate::app::stage::StageRequest;
use crate::app::{self, Session, Submitted, TOPIC_LIMIT};
use crate::engine::StageKind;
use crate::store::files;

pub fn drive(session: &Session, args: DriveArgs) -> Result<ExitStatus> {
    let mut options = args.job.options()?;
    options.choices.flow = flow(&args);
    options.choices.stage_rounds = stage_rounds(&args);
    let words = typed_or_piped(args.topic.join(" "))?;
    let submitted = if args.carry_on {
        let request = ContinueJobRequest {
            instructions: words,
            options,
            base: args.start.base,
            brief: None,
        };
        app::continue_job::run(session, session.job(args.focus.as_deref())?, request)?
    } else {
        let branches_off = args.start.base.is_some() || args.start.after.is_some();
        let request = DriveRequest {
            topic: words,
            options,
            worktree: switch(args.worktree || branches_off, args.no_worktree),
            start: args.start.request(),
            issue: args.issue,
            ..DriveRequest::default()
        };
        app::drive::run(session, request)?
    };
    follow_or_detach(session, submitted, &args.job)
}

pub fn ask(session: &Session, args: AskArgs) -> Result<ExitStatus> {
    let options = args.job.options()?;
    let submitted = app::ask::run(session, typed_or_piped(args.question)?, options)?;
    follow_or_detach(session, submitted, &args.job)
}

pub fn stage(session: &Session, args: StageArgs) -> Result<ExitStatus> {
    let dir = args.which.job(session)?;
    let request = StageRequest {
        stage: args.name,
        steering: args.steering.join(" "),
        options: args.job.options()?,
    };
    let submitted = app::stage::run(session, dir, request)?;
    follow_or_detach(session, submitted, &args.job)
}

/// An empty flow lets alpha pick the stages. `None` leaves them to config.yaml.
fn flow(args: &DriveArgs) -> Option<Vec<StageKind>> {
    match &args.flow {
        Some(stages) => Some(stages.0.clone()),
        None if args.research_only => Some(vec![StageKind::Research]),
        None if args.bare => Some(vec![]),
        None => None,
    }
}

fn stage_rounds(args: &DriveArgs) -> Option<BTreeMap<StageKind, u32>> {
    let flags = [
        (StageKind::Research, args.research_rounds),
        (StageKind::Plan, args.plan_rounds),
        (StageKind::Execute, args.execute_rounds),
    ];
    let given = flags
        .into_iter()
        .filter_map(|(stage, rounds)| Some((stage, rounds?)));
    let given: BTreeMap<_, _> = given.collect();
    (!given.is_empty()).then_some(given)
}

pub fn typed_or_piped(typed: String) -> Result<String> {
    if typed != "-" {
        return Ok(typed);
    }
    let piped = files::read_limited(std::io::stdin(), TOPIC_LIMIT, "the topic")?;
    Ok(piped.trim_end().to_owned())
}

fn follow_or_detach(
    session: &Session,
    submitted: Submitted,
    flags: &JobFlags,
) -> Result<ExitStatus> {
    let dir = submitted.dir.clone();
    let detaches = flags.detaches(submitted.detaches);
    follow::or_detach(session, submitted, detaches, |focus| {
        follow::print_result(&dir, focus);
        Ok(())
    })
}
