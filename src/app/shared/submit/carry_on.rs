//! Continues a focus that already exists.

use anyhow::ensure;
use anyhow::{Context, Result};
use chrono::Utc;

use super::documents::attach;
use super::first_events::{random_id, write_log};
use super::news;
use super::preflight::{Workload, preflight};
use super::submission::{JobKind, Submission, SubmitContext, Submitted};
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::runner::Runner;
use crate::app::shared::{records, tests_ahead};
use crate::daemon::protocol::JobCommand;
use crate::engine::{
    Brief, Choices, ContinuePlan, ContinueRequest, End, Event, Focus, RequestedFlow, Scrutiny,
    StageKind,
};
use crate::store::{FocusDir, files, focus_file, legacy, log};
use crate::workspace::tools::readiness::TestPlace;
use crate::workspace::tools::verify;

pub fn carry_on(
    submission: &Submission,
    dir: &FocusDir,
    context: &SubmitContext,
) -> Result<Submitted> {
    let SubmitContext {
        session,
        env,
        sources,
    } = context;
    let home = &session.home;
    let (known, mut flags) = (log::load(dir)?, submission.flags.clone());
    let flow = match (
        flags.flow.take().filter(|flow| !flow.is_empty()),
        &submission.kind,
    ) {
        (None, _) => RequestedFlow::Usual,
        (Some(stages), JobKind::Again(_)) => RequestedFlow::Again(stages),
        (Some(stages), _) => RequestedFlow::Unfinished(stages),
    };
    if flags.autopilot() {
        flags.rounds.get_or_insert(20);
    }
    // `--thorough` raises the number of rounds to what it needs.
    if flags.quiet.is_some() {
        let so_far = known.as_ref().map_or(0, |focus| focus.choices().rounds());
        flags.rounds = flags.rounds.or(Some(flags.rounds().max(so_far)));
    }
    dir.project.init()?;
    if !dir.focus_file().exists() {
        let choices = known.as_ref().map_or(
            Choices {
                topic: Some(legacy::topic(dir)),
                ..Choices::default()
            },
            |focus| focus.choices().clone(),
        );
        dir.write("FOCUS.md", focus_file::render(dir.name.as_str(), &choices))?;
    }
    let config = sources.job_config()?;
    records::arrange(&dir.project, config.commit_records, env)?;
    let text = files::read_text(&dir.focus_file(), files::SETTINGS_LIMIT)?;
    let text = text.context("FOCUS.md has just been removed; try again")?;
    let mut settings = sources.settings(
        dir,
        &text,
        known.as_ref().map(|focus| focus.settings()),
        &flags,
        env,
    )?;

    let imports: Vec<_> = legacy::stages(dir)
        .into_iter()
        .map(|old| Event::Imported {
            stage: old.kind,
            text: old.text,
            sealed: old.sealed,
        })
        .collect();
    let focus = known.clone().unwrap_or_else(|| {
        settings.choices.topic = Some(legacy::topic(dir));
        let mut focus = Focus::open(
            Brief {
                name: dir.name.clone(),
                uid: random_id().as_str().into(),
                ..Brief::default()
            },
            settings.clone(),
            Utc::now(),
        );
        for event in imports.iter() {
            focus.apply(Utc::now(), event);
        }
        focus
    });
    focus.require_not_dropped()?;
    require_its_work(session, dir, &focus)?;
    let (news, told) = news::gather(session, submission, dir, &focus)?;
    let request = ContinueRequest {
        flow,
        instructs: !submission.words.trim().is_empty() || !news.is_empty(),
        is_an_answer: matches!(
            submission.kind,
            JobKind::Continue {
                is_an_answer: true,
                ..
            }
        ),
        taken_over: known.is_none(),
    };
    let mut ahead: Vec<_> = focus
        .stage()
        .map(|stage| stage.kind())
        .into_iter()
        .collect();
    let brings_only_words = news.is_empty() && submission.documents.is_empty();
    let changes_nothing =
        brings_only_words && focus.changes_nothing(&request, submission.words.trim());
    let mut banner = vec!["that keeps the work as it is, so no agent is called".into()];
    if !changes_nothing {
        ahead.extend(match focus.how_it_continues(&request)? {
            ContinuePlan::WhereItStood => focus.remaining().unwrap_or_default(),
            ContinuePlan::WithStages(stages) => stages,
        });
        let is_follow_up = ahead == [StageKind::Execute]
            && focus.stage().is_none()
            && focus.scrutiny_of_next_build() == Scrutiny::FollowUp;
        let work = if is_follow_up {
            Workload::FollowUp
        } else {
            Workload::Stages(&ahead)
        };
        banner = preflight(session, &dir.project, &settings, work, env)?;
    }

    let package = tests_ahead::package(&dir.project, focus.brief().stood_in.clone());
    settings.detected = verify::detect(&package, env);
    // Not checked once alpha has written: its change may be the cause, and alpha can fix that.
    if ahead.contains(&StageKind::Execute)
        && !focus.alpha_has_written()
        && focus.brief().worktree.is_none()
    {
        tests_ahead::can_start(
            home,
            &settings.verify_commands(),
            &dir.project,
            TestPlace::Checkout,
            env,
        )?;
    }
    let mut runner = Runner::start(session, submission.in_foreground)?;
    if ahead.contains(&StageKind::Execute)
        && focus.brief().worktree.is_none()
        && focus.end().is_some()
    {
        runner.require_free_checkout(home, &dir.project)?;
    }
    if known.is_none() {
        let at_rest = Event::Ended {
            end: End::Stopped("taken over from its files".into()),
            caveats: vec![],
        };
        write_log(
            dir,
            focus.brief().clone(),
            settings.clone(),
            imports.into_iter().chain([at_rest]),
        )?;
    }
    let (text, attachments) = (
        submission.words.trim().to_owned(),
        attach(dir, &submission.documents, env)?,
    );
    // True if the process that ran the job in the foreground was killed.
    let was_cut_off =
        known.as_ref().is_some_and(|it| !it.is_idle_until_told()) && submission.in_foreground;
    let only_goes_on = was_cut_off && text.is_empty() && attachments.is_empty();
    let command = JobCommand::Continue {
        settings: Box::new(settings),
        request,
        text,
        attachments,
        news: Box::new(news),
    };
    let command = if only_goes_on {
        JobCommand::Wake
    } else {
        command
    };
    banner.extend(told);
    banner.extend(runner.tell(env.clone(), dir, command)?);
    Ok(Submitted {
        dir: dir.clone(),
        seen: if known.is_none() {
            focus.seq() + 1
        } else {
            focus.seq()
        },
        banner,
        runner,
        detaches: config.detach == Some(true),
    })
}

/// Fails if the branch on which the job would go on is thrown away, or has commits of the user's.
fn require_its_work(session: &Session, dir: &FocusDir, focus: &Focus) -> Result<()> {
    let has_a_branch = !focus.is_plain() && focus.brief().review.is_none() && !focus.is_landed();
    if has_a_branch {
        let checkout = Checkout::open(session, &dir.project)?;
        ensure!(
            !checkout.is_thrown_away(focus)?,
            "`paircode clean` has thrown the work of {} away; start a new job, or edit its ticket and queue the list again",
            dir.name
        );
        if focus.is_a_ticket()
            && let Some(worktree) = checkout.worktree_of(focus)?
        {
            ensure!(
                worktree.edits_on_branch()?.is_empty(),
                "you have committed to {}, and alpha would not see that; merge the branch yourself, or start a new job with --base",
                worktree.worktree.branch
            );
        }
    }
    Ok(())
}
