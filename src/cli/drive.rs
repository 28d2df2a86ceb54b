//! `drive`, `ask`, `review` and `stage`: the ways to submit a job, and then to follow it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::args::{Ask, Drive, JobFlags, Stage, StartFlags, switch};
use super::exit::Usage;
use super::follow;
use super::submit::{self, Document, Kind, Outset, Submission, TOPIC_LIMIT};
use crate::engine::{Choices, StageKind};
use crate::store::{Project, files, focus_file};

pub fn drive(args: Drive) -> Result<u8> {
    let project = Project::here()?;
    let mut flags = choices(&args.job)?;
    let implied = if args.research_only {
        Some(vec![StageKind::Research])
    } else {
        args.bare.then(Vec::new)
    };
    flags.flow = args.flow.map(|flow| flow.0).or(implied);
    let each = [
        (StageKind::Research, args.research_rounds),
        (StageKind::Plan, args.plan_rounds),
        (StageKind::Execute, args.execute_rounds),
    ];
    let each: BTreeMap<_, _> = each
        .into_iter()
        .filter_map(|(stage, rounds)| Some((stage, rounds?)))
        .collect();
    flags.stage_rounds = Some(each).filter(|each| !each.is_empty());
    let words = typed_or_piped(args.topic.join(" "))?;
    let kind = if args.carry_on {
        Kind::Continue {
            dir: project.pick(args.focus.as_deref())?,
            base: args.start.base,
        }
    } else {
        let branches_off = args.start.base.is_some() || args.start.after.is_some();
        Kind::New {
            worktree: switch(args.worktree || branches_off, args.no_worktree),
            conversation: None,
            outset: Outset {
                issue: args.issue,
                ..outset(&args.start, &project)?
            },
        }
    };
    run(project, kind, words, flags, &args.job)
}

pub fn outset(flags: &StartFlags, project: &Project) -> Result<Outset> {
    let after = flags.after.as_deref().map(|name| project.pick(Some(name)));
    Ok(Outset {
        base: flags.base.clone(),
        after: after.transpose()?,
        at: flags.at,
        issue: None,
    })
}

pub fn documents(job: &JobFlags) -> Result<Vec<Document>> {
    let read = |path: &PathBuf| Document::read(path, path.display().to_string(), "--context");
    job.context.iter().map(read).collect()
}

fn typed_or_piped(typed: String) -> Result<String> {
    if typed != "-" {
        return Ok(typed);
    }
    let piped = files::read_limited(std::io::stdin(), TOPIC_LIMIT, "the topic")?;
    Ok(piped.trim_end().to_owned())
}

pub fn ask(args: Ask) -> Result<u8> {
    let flags = Choices {
        flow: Some(vec![StageKind::Ask]),
        ..choices(&args.job)?
    };
    let words = typed_or_piped(args.question)?;
    run(Project::here()?, Kind::Question, words, flags, &args.job)
}

pub fn stage(args: Stage) -> Result<u8> {
    let dir = args.which.dir()?;
    let flags = Choices {
        flow: Some(vec![args.name]),
        ..choices(&args.job)?
    };
    run(
        dir.project.clone(),
        Kind::Again(dir),
        args.steering.join(" "),
        flags,
        &args.job,
    )
}

pub fn choices(job: &JobFlags) -> Result<Choices> {
    Ok(Choices {
        autopilot: switch(job.autopilot, job.no_autopilot),
        rounds: job.rounds,
        quiet: job.thorough.then_some(Choices::THOROUGH),
        include: Some(
            job.peers
                .iter()
                .map(|id| id.trim().to_owned())
                .filter(|id| !id.is_empty())
                .collect::<Vec<_>>(),
        )
        .filter(|ids| !ids.is_empty()),
        alpha: job.alpha().map_err(Usage)?,
        timeout: job.timeout,
        verify: job.verify.as_deref().map(focus_file::verify),
        budget: job.budget,
        web: job.web.clone().map(|stages| stages.0),
        until: job.until,
        gate: job.gate,
        ..Choices::default()
    })
}

fn run(project: Project, kind: Kind, words: String, flags: Choices, job: &JobFlags) -> Result<u8> {
    let documents = documents(job)?;
    let submitted = submit::submit(Submission {
        project,
        kind,
        words,
        flags,
        documents,
        in_foreground: job.foreground,
    })?;
    let detaches = submitted.detaches && !job.foreground;
    if switch(job.detach, job.no_detach).unwrap_or(detaches) {
        for line in &submitted.banner {
            note!("{line}");
        }
        say!("{}", submitted.dir.name);
        return Ok(0);
    }
    for line in &submitted.banner {
        say!("{line}");
    }
    follow::follow(submitted)
}
