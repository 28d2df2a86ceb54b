//! Describes the commands that paircode runs itself: the result for JOURNEY.md, and the activity.

use super::wording;
use crate::engine::{CheckReason, CheckResult, CheckStatus, Finding, Focus, Stage};
use crate::text::{self, cell};

/// Describes a run that has ended.
pub fn journey_line(focus: &Focus, check: &CheckReason, ran: &CheckResult) -> String {
    let mut how = format!(
        "in {} ({})",
        text::duration(ran.seconds),
        cell(&ran.ending, 160)
    );
    if !ran.flaky.is_empty() {
        how += &format!("; flaky: {}", wording::files(&ran.flaky));
    }
    if let Some(log) = ran.log.as_ref().filter(|_| !ran.passed()) {
        how += &format!(" → {}", cell(log, 200));
    }
    let light = if ran.status == CheckStatus::Green {
        "green"
    } else {
        "red"
    };
    match check {
        CheckReason::Trial | CheckReason::Base | CheckReason::Verify
            if ran.status == CheckStatus::NotRun =>
        {
            format!("verify could not start {how}")
        }
        CheckReason::Trial | CheckReason::Base if ran.passed() => {
            format!("verify is green on the base {how}")
        }
        CheckReason::Trial | CheckReason::Base => {
            format!("verify was already red on the base {how}")
        }
        CheckReason::Verify if focus.stage().is_some_and(Stage::inherited_red) => {
            format!("verify is red, with only the base's own failures, {how}")
        }
        CheckReason::Original if ran.log.is_none() => format!(
            "verify is not run in your checkout: {}",
            cell(&ran.ending, 160)
        ),
        CheckReason::Original => format!("verify is {light} in your checkout {how}"),
        CheckReason::Control(_) => format!("verify is {light} in a copy {how}"),
        CheckReason::Committed => {
            format!("verify is {light} without the files that are in no commit {how}")
        }
        CheckReason::TestsOnBase => match focus
            .stage()
            .and_then(|stage| stage.latest_version()?.tests_need_change())
        {
            Some(true) => {
                format!("the change's tests fail without the change, as they should, {how}")
            }
            Some(false) => {
                format!("the change's tests also pass without the change; they ran {how}")
            }
            None => format!(
                "the change's tests were not tried on the base ({})",
                cell(&ran.ending, 160)
            ),
        },
        CheckReason::Verify => format!("verify is {light} {how}"),
        CheckReason::Unchanged => format!("the same commands are {light} without the change {how}"),
        CheckReason::OldTests => format!("the base's tests are {light} on the change {how}"),
        CheckReason::Coverage => match ran.measured.coverage.as_ref().filter(|it| it.total > 0) {
            Some(it) => format!(
                "the tests executed {} of {} {how}",
                it.run,
                text::count(it.total, "changed line")
            ),
            None => format!("no changed line was measured {how}"),
        },
        CheckReason::Lint | CheckReason::LintOnBase if ran.status == CheckStatus::NotRun => {
            format!("the linters could not start {how}")
        }
        CheckReason::Lint => format!("the linters are {light} {how}"),
        CheckReason::LintOnBase => format!("the linters are {light} on the base {how}"),
        CheckReason::BlindTests(peers) => {
            format!(
                "the blind tests of {}: {} {how}",
                text::list(peers, " and "),
                ran.status
            )
        }
        CheckReason::ForkTests(peer) => {
            format!("{peer}'s tests on alpha's code: {} {how}", ran.status)
        }
        CheckReason::AlphaTests(peer) => {
            format!("alpha's tests on {peer}'s code: {} {how}", ran.status)
        }
        CheckReason::Repro(id) => match (
            focus.ledger().get(*id).is_some_and(Finding::reproduced),
            ran.status,
        ) {
            (true, CheckStatus::Green) => format!("{id} is resolved: its command passes {how}"),
            (true, _) => format!("{id} is reproduced, and open: its command fails {how}"),
            (false, CheckStatus::Green)
                if focus
                    .ledger()
                    .get(*id)
                    .is_some_and(Finding::was_run_after_a_fix) =>
            {
                format!("{id}'s command passes after alpha's fix {how}")
            }
            (false, CheckStatus::Green) => {
                format!("{id} is not reproduced: its command passes {how}")
            }
            (false, _) => {
                format!(
                    "{id} is not reproduced: its command could not be run ({})",
                    cell(&ran.ending, 160)
                )
            }
        },
    }
}

/// Describes what paircode is doing while this check runs.
pub fn activity(check: &CheckReason) -> String {
    match check {
        CheckReason::Repro(finding) => format!("running the command of {finding}"),
        CheckReason::Control(_) => "trying the tests in a copy".into(),
        CheckReason::TestsOnBase => "running the change's tests on the base".into(),
        CheckReason::OldTests => "running the base's tests on the change".into(),
        CheckReason::Coverage => "measuring which changed lines run".into(),
        CheckReason::Lint | CheckReason::LintOnBase => "running the linters".into(),
        CheckReason::BlindTests(_) => "running the peers' blind tests".into(),
        _ => "running the tests".into(),
    }
}
