//! Finds out whether the test results can be trusted, before any paid call relies on them.

use super::next::{Next, WantedOp};
use crate::engine::checks::baseline::{ControlOutcome, is_sound};
use crate::engine::checks::check::{CheckReason, CheckResult, CheckStatus, Confinement};
use crate::engine::checks::grants::{Diagnosis, Need, lines_to_add};
use crate::engine::event::Event;
use crate::engine::settings::choices::StageKind;
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::End;
use crate::text;

/// Returns the next step in trying the tests before a stage that leads up to `execute`. `execute`
/// runs the tests itself.
pub fn before_stage(focus: &Focus, remaining: &[StageKind]) -> Option<Next> {
    let leads_up = remaining
        .iter()
        .position(|kind| *kind == StageKind::Execute)
        > Some(0);
    if !leads_up || !focus.has_verify() || focus.checks.baseline.copies.is_some() {
        return None;
    }
    if focus.checks.baseline.in_jobs_copy().is_none() {
        return Some(Next::check(focus, CheckReason::Trial));
    }
    follow_up(focus)
}

/// Returns the step that follows from the latest run of verify in the job's copy, if any.
pub fn follow_up(focus: &Focus) -> Option<Next> {
    let known = focus.checks.baseline.in_jobs_copy()?;
    // Once alpha has written, it may be the cause, and may be the one to fix it.
    let is_users_tree = !focus.alpha_has_written();
    let is_unexplained = is_users_tree && !known.passed() && focus.checks.baseline.copies.is_none();
    if is_unexplained
        && !focus.is_of_a_stranger()
        && let Some(next) = find_out_why(focus, known)
    {
        return Some(next);
    }
    if known.status == CheckStatus::NotRun {
        return is_users_tree.then(|| give_up(cannot_start(known)));
    }
    if focus.checks.baseline.copies.is_some() {
        return None;
    }
    let copies = match focus.checks.baseline.control() {
        None => {
            return Some(Next::check(
                focus,
                CheckReason::Control(Confinement::AsAPeer),
            ));
        }
        Some(control) if is_sound(control, known) => ControlOutcome::Sound,
        Some(_) => ControlOutcome::Broken,
    };
    Some(Next::decide(Event::CopiesJudged { copies }))
}

/// Returns the next step in finding out why the tests fail in the copy. `None` once it is known
/// that the base is at fault, and not the copy.
fn find_out_why(focus: &Focus, in_copy: &CheckResult) -> Option<Next> {
    let Some(original) = focus.checks.baseline.in_checkout() else {
        return Some(Next::check(focus, CheckReason::Original));
    };
    // It is skipped in a checkout that holds an agent's code.
    let was_skipped = original.log.is_none();
    if !was_skipped && !is_worse(in_copy, original) {
        return None;
    }
    let are_met = |needs: &[Need]| {
        focus.checks.has_met_needs && needs.iter().all(|it| focus.checks.found_needs.contains(it))
    };
    match &focus.checks.baseline.diagnosis {
        None => Some(Next::want(WantedOp::Diagnose)),
        Some(Diagnosis::Unknown) => (!was_skipped).then(|| give_up(broken_copy(in_copy))),
        Some(Diagnosis::Needs(needs)) if are_met(needs) => None,
        // With no needs, the run in the checkout may have made what was missing, such as a folder.
        Some(Diagnosis::Needs(needs)) if needs.iter().all(Need::is_safe) => {
            let met = Event::NeedsMet {
                needs: needs.clone(),
            };
            Some(Next::Decide(vec![met, Event::VerifyOutdated]))
        }
        Some(Diagnosis::Needs(needs)) => Some(give_up(lacks_a_grant(needs))),
    }
}

/// Returns whether the run in the copy is worse than the run in the checkout. Different output
/// alone is not enough: it varies too easily between folders to end a job over it.
fn is_worse(in_copy: &CheckResult, original: &CheckResult) -> bool {
    let both_name_tests = [in_copy, original]
        .iter()
        .all(|ran| !ran.failed_tests().is_empty());
    let starts_only_there =
        in_copy.status == CheckStatus::NotRun && original.status == CheckStatus::Red;
    original.passed() || starts_only_there || both_name_tests && !is_sound(in_copy, original)
}

fn give_up(why: String) -> Next {
    Next::Decide(vec![
        Event::TrialFailed,
        Event::Ended {
            end: End::Failed(why),
            caveats: vec![],
        },
    ])
}

fn cannot_start(ran: &CheckResult) -> String {
    format!(
        "the tests cannot start ({}: {}); install what they need, or name it under `setup` in \
         .paircode/config.yaml, and run `paircode resume`. Or give another --verify, or `--verify \
         none`",
        text::line(&ran.command, 60),
        ran.cause()
    )
}

fn lacks_a_grant(needs: &[Need]) -> String {
    let lines = lines_to_add(needs).into_iter();
    format!(
        "the tests pass in your checkout, and need more than a confined copy has; add {} to \
         .paircode/config.yaml, and run `paircode trust`",
        text::list(lines.map(|line| format!("`{line}`")), " and ")
    )
}

fn broken_copy(ran: &CheckResult) -> String {
    format!(
        "the tests pass in your checkout and fail in a copy of it ({}), and no file, variable or \
         path that was tried fixes that; put the command that prepares a fresh copy under `setup` \
         in .paircode/config.yaml, and run `paircode trust`",
        ran.cause()
    )
}
