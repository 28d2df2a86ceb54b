//! `review`: the peers read a change that is not alpha's, as far as they have not read it before.

mod dismiss;
mod memory;
mod plan;
mod post;
mod result;
mod subject;

use anyhow::{Result, ensure};

use self::memory::Memory;
use self::plan::Plan;
use self::subject::Subject;
use super::args::{Format, Review, switch};
use super::checkout::Checkout;
use super::print::Stream;
use super::signals::INTERRUPTED;
use super::submit::{Kind, NewJob, Opening, Submission, Submitter};
use super::{drive, follow};
use crate::engine::{Choices, Focus, StageKind};
use crate::store::Project;
use crate::workspace::copy::worktree;

const USUAL_TOPIC: &str = "Review my change. Its purpose is what its diff shows; it should do that \
                           correctly and break nothing.";

pub fn run(args: &Review) -> Result<u8> {
    let mut checkout = Checkout::open(&Project::here()?)?;
    if !args.dismiss.is_empty() {
        return dismiss::run(&checkout, &args.dismiss, &args.intent.join(" ")).map(|()| 0);
    }
    ensure!(
        !checkout.repo.private,
        "this folder is not in a git repository, so there is no change to review; run `git init`"
    );
    let is_for_people = args.format == Format::Text && !args.job.detach;
    let stream = if is_for_people {
        Stream::Stdout
    } else {
        Stream::Stderr
    };
    let subject = Subject::choose(&mut checkout, args)?;
    subject
        .lines(&checkout)?
        .iter()
        .for_each(|line| stream.print(line));
    let mut submission = submission(&checkout, args, &subject)?;
    let submitter = Submitter::admit(&mut submission)?;
    let config = submitter.sources.job_config()?;
    let memory = Memory::open(&checkout, &submission)?;
    let topic = submission.words.clone();
    submission
        .documents
        .extend(subject.documents.iter().cloned());
    submission
        .documents
        .extend(memory.dismissed_as_a_document());
    let mut opening = Opening::check(submission, submitter)?;
    let plan = Plan::make(&checkout, args, &subject, &memory, &opening.settings)?;
    plan.lines.iter().for_each(|line| stream.print(line));

    let is_plain = is_for_people && args.fail_on.is_none() && !args.post && !args.job.foreground;
    let detaches = switch(args.job.detach, args.job.no_detach);
    let detaches = detaches.unwrap_or(is_plain && config.detach == Some(true));
    if let Some(focus) = &plan.in_hand {
        memory.remember(&plan.terms, &focus.brief.name)?;
        if detaches {
            say!("{}", focus.brief.name);
            return Ok(0);
        }
        return result::deliver(&checkout, args, &subject, focus);
    }
    let dir = opening.open(NewJob {
        title: topic.clone(),
        topic,
        review: Some(plan.change),
        findings: plan.findings,
        ..NewJob::default()
    })?;
    memory.remember(&plan.terms, &dir.name)?;
    opening.wake(&dir)?;
    let submitted = opening.into_submitted(dir)?;
    submitted.banner.iter().for_each(|line| stream.print(line));
    if detaches {
        say!("{}", submitted.dir.name);
        return Ok(0);
    }
    let Some(focus) = follow::until_it_stands(submitted, stream)? else {
        return Ok(INTERRUPTED);
    };
    remove_worktree(&checkout, &focus)?;
    result::deliver(&checkout, args, &subject, &focus)
}

fn submission(checkout: &Checkout, args: &Review, subject: &Subject) -> Result<Submission> {
    let mut flags = Choices {
        flow: Some(vec![StageKind::Execute]),
        ..drive::choices(&args.job)?
    };
    if subject.change.is_only_read {
        flags.verify = Some(String::new());
    }
    let intent = Some(subject.intent.clone()).filter(|it| !it.trim().is_empty());
    Ok(Submission {
        project: checkout.project.clone(),
        kind: Kind::Review(Box::new(subject.change.clone())),
        words: intent.unwrap_or_else(|| USUAL_TOPIC.into()),
        flags,
        documents: drive::documents(&args.job)?,
        in_foreground: args.job.foreground,
    })
}

/// One that was stopped keeps it, so that it can go on.
fn remove_worktree(checkout: &Checkout, focus: &Focus) -> Result<()> {
    if let Some(tree) = focus
        .brief
        .worktree
        .as_ref()
        .filter(|_| focus.result().is_some())
    {
        worktree::remove_folder(&checkout.repo, &worktree::top(&checkout.repo, tree))?;
        worktree::remove_branch(&checkout.repo, tree)?;
    }
    Ok(())
}
