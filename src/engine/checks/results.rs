//! Turns the result of a check into events: what it proves, and whether it is run again.

use super::baseline::is_sound;
use super::blind_tests;
use super::check::{CheckReason, CheckResult, CheckStatus, Fault, FaultSign, RunningCheck};
use super::unstarted::{lacks_its_runner, never_reached_the_code};
use crate::engine::event::Event;
use crate::engine::input::{CheckExit, CheckReport};
use crate::engine::ledger::{Finding, FindingChange, argument};
use crate::engine::op::CheckSpec;
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;

/// The name given to a flaky test whose runner names none.
const UNNAMED: &str = "a test that the runner does not name";

pub fn check_ended(focus: &Focus, running: &RunningCheck, report: CheckReport) -> Vec<Event> {
    let check = running.check.clone();
    let mut events = vec![];
    let counts_for_nothing = Event::CheckEnded {
        check: check.clone(),
        ran: None,
    };
    if running.outdated {
        events.push(counts_for_nothing);
        return events;
    }
    let mut ran = CheckResult::of(&check, &focus.spec_of(running.id, &check), report);
    let finding = match check {
        CheckReason::Repro(id) => focus.ledger.get(id),
        _ => None,
    };
    let judges_the_change = matches!(
        check,
        CheckReason::Verify | CheckReason::OldTests | CheckReason::BlindTests(_)
    );
    if judges_the_change || finding.is_some_and(|it| it.says.is_of_blind_tests) {
        count_hidden_failures(focus, &mut ran);
    }
    if let (Some(stage), Some(finding)) = (focus.stage(), finding) {
        discount_old_failures(stage, finding, &mut ran);
    }
    match &focus.checks.baseline.failed_once {
        Some((earlier, first)) if *earlier == check => ran.flaky = not_again(first, &ran),
        _ if deserves_another_run(focus, &check, &ran) => {
            events.extend([counts_for_nothing, Event::FailedOnce { check, ran }]);
            return events;
        }
        _ => {}
    }
    events.push(Event::CheckEnded {
        check: check.clone(),
        ran: Some(ran.clone()),
    });
    let Some(stage) = focus.stage() else {
        return events;
    };
    if let Some(finding) = finding {
        events.extend(repro_ran(stage, finding, &ran));
    }
    if let CheckReason::BlindTests(peers) = &check
        && let [peer] = peers.as_slice()
    {
        events.extend(blind_tests::raise(focus, stage, peer, &ran));
    }
    if let Some(difference) = check.refutes_verify()
        && is_worse_than_verify(stage, &ran)
    {
        ran.status = CheckStatus::Red;
        ran.ending += &format!(", {difference}");
        events.push(Event::VerifyRefuted { by: check, ran });
    }
    events
}

/// Turns a run red if its command exits with 0 though a test fails that did not fail on the base,
/// as `pytest | tee log` does.
fn count_hidden_failures(focus: &Focus, ran: &mut CheckResult) {
    let Some(tests) = ran.measured.tests.as_ref().filter(|_| ran.passed()) else {
        return;
    };
    let before = focus
        .stage()
        .and_then(|stage| stage.base_verify()?.measured.tests.as_ref());
    let is_new = |name: &&String| before.is_none_or(|it| !it.failed.contains(*name));
    let fault = |name: &String| Fault {
        command: String::new(),
        sign: FaultSign::Test(name.clone()),
    };
    ran.faults = tests.failed.iter().filter(is_new).map(fault).collect();
    if !ran.faults.is_empty() {
        ran.status = CheckStatus::Red;
        ran.ending += ", though tests failed";
    }
}

/// Returns whether to repeat a failed run in case a test is flaky. That is done if the failure
/// would cost a call, end the job or discredit its copies.
fn deserves_another_run(focus: &Focus, check: &CheckReason, ran: &CheckResult) -> bool {
    if ran.status != CheckStatus::Red || focus.control.limit_reached.is_some() {
        return false;
    }
    let known = focus.checks.baseline.in_jobs_copy();
    let is_worse_than_known = known.is_some_and(|known| !is_sound(ran, known));
    match check {
        CheckReason::Trial | CheckReason::Base => {
            known.is_none_or(|known| !ran.fails_only_as(known))
        }
        CheckReason::Verify => !focus.stage().is_some_and(|stage| stage.excuses(ran)),
        CheckReason::Control(_) => is_worse_than_known,
        CheckReason::Unchanged | CheckReason::OldTests | CheckReason::Coverage => true,
        CheckReason::BlindTests(peers) => peers.len() == 1,
        _ => check.refutes_verify().is_some() && is_worse_than_known,
    }
}

fn not_again(first: &CheckResult, second: &CheckResult) -> Vec<String> {
    let gone = first.faults.difference(&second.faults);
    let mut tests: Vec<_> = gone.filter_map(Fault::test).map(String::from).collect();
    if tests.is_empty() && second.passed() {
        tests.push(UNNAMED.into());
    }
    tests
}

fn is_worse_than_verify(stage: &Stage, ran: &CheckResult) -> bool {
    let verify = stage.latest_version().and_then(|work| work.verify());
    verify.is_some_and(|verify| !is_sound(ran, verify))
}

/// Discounts a run in which only tests fail that also fail on the base. Those neither prove a
/// finding nor keep one open.
fn discount_old_failures(stage: &Stage, finding: &Finding, ran: &mut CheckResult) {
    let old = stage
        .base_verify()
        .into_iter()
        .flat_map(|base| &base.faults);
    let old: Vec<_> = old.map(|fault| &fault.sign).collect();
    let only_old =
        !ran.failed_tests().is_empty() && ran.faults.iter().all(|it| old.contains(&&it.sign));
    if only_old && stage.inherited_red() {
        ran.status = if finding.reproduced() {
            CheckStatus::Green
        } else {
            CheckStatus::NotRun
        };
        ran.ending = "the only failing tests also fail on the base".into();
    }
}

fn repro_ran(stage: &Stage, finding: &Finding, ran: &CheckResult) -> Vec<Event> {
    let changes = argument::ran(finding, ran, stage.id, stage.latest());
    let stands = changes.contains(&FindingChange::Reopened);
    let mut events: Vec<_> = changes
        .into_iter()
        .map(|change| Event::Finding {
            finding: finding.id,
            change,
        })
        .collect();
    if stands && finding.serious() && stage.series.quiet > 0 {
        events.push(Event::QuietBroken);
    }
    events
}

impl CheckResult {
    pub fn of(check: &CheckReason, spec: &CheckSpec, report: CheckReport) -> Self {
        Self {
            status: status_of(check, &report),
            command: NamedCommand::joined(&spec.commands),
            ending: report.ending,
            output: report.output,
            seconds: report.seconds,
            log: report.log,
            faults: report.faults,
            flaky: vec![],
            measured: report.measured,
        }
    }
}

fn status_of(check: &CheckReason, report: &CheckReport) -> CheckStatus {
    let names_a_test = report.faults.iter().any(|fault| fault.test().is_some());
    match (report.exit, check) {
        (CheckExit::Passed, _) => CheckStatus::Green,
        (CheckExit::Skipped, _) => CheckStatus::NotRun,
        // The same command has passed in this copy, so whatever is missing is part of the change.
        (_, CheckReason::TestsOnBase) => CheckStatus::Red,
        (CheckExit::NotStarted, _) => CheckStatus::NotRun,
        (CheckExit::TimedOut, CheckReason::Repro(_)) => CheckStatus::NotRun,
        (CheckExit::Failed, CheckReason::BlindTests(_)) if fails_a_whole_test(report) => {
            CheckStatus::Red
        }
        (CheckExit::Failed, CheckReason::Repro(_) | CheckReason::BlindTests(_))
            if never_reached_the_code(&report.output) =>
        {
            CheckStatus::NotRun
        }
        (CheckExit::Failed, _) if !names_a_test && lacks_its_runner(&report.output) => {
            CheckStatus::NotRun
        }
        (CheckExit::Failed | CheckExit::TimedOut, _) => CheckStatus::Red,
    }
}

/// Returns whether a test was loaded and then failed. A file that cannot be loaded has no `::`.
fn fails_a_whole_test(report: &CheckReport) -> bool {
    let mut failed = report.measured.tests.iter().flat_map(|it| &it.failed);
    failed.any(|name| name.contains("::"))
}
