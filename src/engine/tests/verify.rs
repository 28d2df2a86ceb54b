//! A result of the tests counts only for what it shows.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::checks::check::Confinement;
use crate::engine::*;

const AS_A_PEER: CheckReason = CheckReason::Control(Confinement::AsAPeer);

fn checks(sim: &Sim) -> Vec<CheckReason> {
    sim.checks.iter().map(|(check, _)| check.clone()).collect()
}

fn repairs(focus: &Focus) -> usize {
    focus.steps().matches("revise").count()
}

/// Each run fails the tests that `failing` names for it.
fn failing<'a>(
    world: World<'a>,
    mut failing: impl FnMut(&CheckReason, &Disk) -> Vec<&'static str> + 'a,
) -> World<'a> {
    world.check(move |check, disk| {
        disk.failing = failing(check, disk);
        if disk.failing.is_empty() {
            CheckExit::Passed
        } else {
            CheckExit::Failed
        }
    })
}

fn with_a_repro(order: &CallOrder) -> CallResult {
    let objection = Objection {
        repro: Some("check".into()),
        ..blocker("It is wrong")
    };
    match turn(order) {
        ("a", Step::Review, 1) => said(review(order, vec![objection], RulingKind::Resolved)),
        _ => agreeable(order),
    }
}

#[rstest]
#[case(&[StageKind::Execute], CheckReason::Base)]
#[case(&[StageKind::Research, StageKind::Execute], CheckReason::Trial)]
fn tests_that_cannot_start_end_the_job_before_any_call_and_are_tried_again(
    #[case] flow: &[StageKind],
    #[case] first: CheckReason,
) {
    let mut sim = job(flow, &["a"], |_| {});
    let focus = sim.run(World::new(agreeable).check(|_, _| CheckExit::NotStarted));
    assert!(matches!(&focus.control.end, Some(End::Failed(why)) if why.contains("cannot start")));
    assert_eq!(
        (focus.calls.len(), checks(&sim)),
        (0, vec![first, CheckReason::Original])
    );
    sim.act(Deed::Resume);
    assert!(sim.run(World::new(agreeable)).agreed());
}

#[test]
fn a_runner_that_alpha_broke_goes_back_to_alpha() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(agreeable).check(|_, disk| match disk.tree {
        1001 => CheckExit::NotStarted,
        _ => CheckExit::Passed,
    }));
    assert_eq!((repairs(focus), focus.agreed()), (1, true));
}

#[test]
fn the_copy_is_tried_once_and_before_the_first_call_and_a_question_runs_nothing() {
    let mut sim = job(StageKind::ALL, &["a"], |_| {});
    sim.run(World::new(agreeable).check(|check, disk| {
        assert_eq!(disk.alpha_has_written, *check == CheckReason::Verify);
        CheckExit::Passed
    }));
    assert_eq!(
        checks(&sim),
        [
            CheckReason::Trial,
            AS_A_PEER,
            CheckReason::Base,
            CheckReason::Verify
        ]
    );
    let place = |wanted: fn(&Event) -> bool| sim.log.iter().position(|(_, it)| wanted(it)).unwrap();
    assert!(
        place(|it| matches!(it, Event::CopiesJudged { .. }))
            < place(|it| matches!(it, Event::CallStarted { .. }))
    );

    let mut sim = plan(&["a"]);
    sim.run(World::new(agreeable));
    assert_eq!(checks(&sim), []);
}

#[rstest]
#[case::green_at_home(vec![], State::Failed)]
#[case::less_red_at_home(vec!["old"], State::Failed)]
#[case::as_red_at_home(vec!["old", "needs .env"], State::Done)]
fn a_worktree_that_is_redder_than_the_checkout_ends_the_job_before_any_call(
    #[case] at_home: Vec<&'static str>,
    #[case] state: State,
) {
    let mut sim = on_a_branch(&[StageKind::Execute]);
    let focus = sim.run(failing(World::new(agreeable), |check, _| match check {
        CheckReason::Original => at_home.clone(),
        _ => vec!["old", "needs .env"],
    }));
    assert_eq!(
        (focus.state(), focus.calls.is_empty()),
        (state, state == State::Failed)
    );
}

#[test]
fn a_failure_that_does_not_come_again_costs_no_call_and_is_named() {
    let mut is_first = true;
    let mut sim = execute(&["a"]);
    let focus = sim.run(failing(World::new(agreeable), move |check, _| {
        let fails = *check == CheckReason::Verify && std::mem::take(&mut is_first);
        if fails { vec!["clock"] } else { vec![] }
    }));
    let ran = focus
        .last_stage()
        .latest_version()
        .unwrap()
        .verify()
        .unwrap();
    assert_eq!(
        (repairs(focus), focus.agreed(), &ran.flaky[..]),
        (0, true, &["clock".to_owned()][..])
    );
}

#[rstest]
#[case::the_same(vec!["old", "older"], 0)]
#[case::fewer(vec!["old"], 0)]
#[case::one_more(vec!["old", "older", "new"], 1)]
#[case::another(vec!["new"], 1)]
fn only_a_failure_that_the_base_lacks_costs_a_repair_and_red_is_never_agreed(
    #[case] in_the_draft: Vec<&'static str>,
    #[case] expected: usize,
) {
    let mut sim = execute(&["a"]);
    let focus = sim.run(failing(World::new(agreeable), |_, disk| match disk.tree {
        1001 => in_the_draft.clone(),
        _ => vec!["old", "older"],
    }));
    let stage = focus.last_stage();
    assert_eq!((repairs(focus), stage.round), (expected, 1));
    assert_eq!(
        (focus.agreed(), &stage.shortfall),
        (false, &Some(Shortfall::Red))
    );
}

#[rstest]
#[case(&[], ControlOutcome::Sound, true, Some(true))]
#[case(&[AS_A_PEER], ControlOutcome::Broken, false, None)]
fn a_failure_in_a_copy_proves_something_only_if_the_control_passed(
    #[case] red_controls: &[CheckReason],
    #[case] copies: ControlOutcome,
    #[case] reproduced: bool,
    #[case] tests_need_change: Option<bool>,
) {
    let mut sim = execute(&["a"]);
    sim.disk.has_tests = true;
    let focus = sim.run(failing(
        World::new(with_a_repro),
        |check, disk| match check {
            CheckReason::Repro(_) if disk.tree == 1001 => vec!["the fault"],
            CheckReason::TestsOnBase => vec!["the new test"],
            _ if red_controls.contains(check) => vec!["needs a file"],
            _ => vec![],
        },
    ));
    assert_eq!(focus.checks.baseline.copies, Some(copies));
    assert_eq!(focus.ledger.iter().next().unwrap().reproduced(), reproduced);
    assert_eq!(
        focus
            .last_stage()
            .latest_version()
            .unwrap()
            .tests_need_change(),
        tests_need_change
    );
    assert!(focus.agreed());
}

#[test]
fn what_fails_on_the_base_anyway_is_no_proof_and_no_need_of_the_change() {
    let mut sim = execute(&["a"]);
    sim.disk.has_tests = true;
    let focus = sim.run(failing(World::new(with_a_repro), |_, _| vec!["old"]));
    assert_eq!(focus.checks.baseline.copies, Some(ControlOutcome::Sound));
    assert!(!focus.ledger.iter().next().unwrap().reproduced());
    assert_eq!(
        focus
            .last_stage()
            .latest_version()
            .unwrap()
            .tests_need_change(),
        Some(false)
    );
}

#[rstest]
#[case::green(vec![], vec![CheckReason::Verify, AS_A_PEER, CheckReason::Base])]
#[case::red(vec!["x"], vec![CheckReason::Verify, CheckReason::Verify, CheckReason::Original, AS_A_PEER, CheckReason::Base])]
fn the_base_of_the_users_change_is_tried_last(
    #[case] in_the_change: Vec<&'static str>,
    #[case] expected: Vec<CheckReason>,
) {
    let mut sim = review_of_own_change(&["a"]);
    sim.run(failing(World::new(agreeable), |check, _| match check {
        CheckReason::Base => vec![],
        _ => in_the_change.clone(),
    }));
    assert_eq!(checks(&sim), expected);
}

#[test]
fn a_set_up_is_the_users_code_only_on_a_tree_that_alpha_has_not_written() {
    let mut sim = execute(&["a"]);
    sim.disk.has_tests = true;
    sim.run(World::new(agreeable));
    let is_users_code = |(_, spec): &(CheckReason, CheckSpec)| match &spec.place {
        CheckPlace::Copy(copy) => Some(copy.set_up.is_users_code),
        _ => None,
    };
    let copies: Vec<_> = sim.checks.iter().filter_map(is_users_code).collect();
    assert_eq!(copies, [true, false]);
}

#[test]
fn a_repro_closes_when_only_the_bases_failures_are_left_of_it() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(failing(
        World::new(with_a_repro),
        |check, disk| match check {
            CheckReason::Repro(_) if disk.tree == 1001 => vec!["old", "the fault"],
            _ => vec!["old"],
        },
    ));
    assert_eq!((focus.fates(), repairs(focus)), (vec![Fate::Resolved], 1));
}

#[rstest]
#[case(RulingKind::Withdrawn, Fate::Withdrawn)]
#[case(RulingKind::Upheld, Fate::Disputed)]
#[case(RulingKind::Resolved, Fate::Disputed)]
fn a_failing_test_that_alpha_rejects_is_withdrawn_by_its_author_or_goes_to_the_human(
    #[case] ruling: RulingKind,
    #[case] fate: Fate,
) {
    let objection = Objection {
        repro: Some("check".into()),
        ..blocker("It asks for more")
    };
    let world = World::new(argument(objection, AnswerKind::Rejected, ruling));
    let mut sim = execute(&["a"]);
    let focus = sim.run(failing(world, |check, _| match check {
        CheckReason::Repro(_) => vec!["too much"],
        _ => vec![],
    }));
    assert_eq!((focus.fates(), repairs(focus)), (vec![fate], 1));
    assert_eq!(focus.agreed(), fate == Fate::Withdrawn);
}

#[test]
fn a_test_that_the_change_mends_needs_the_change() {
    let mut sim = execute(&["a"]);
    sim.disk.has_tests = true;
    let focus = sim.run(failing(World::new(agreeable), |check, _| match check {
        CheckReason::Verify => vec![],
        _ => vec!["old"],
    }));
    assert_eq!(
        focus
            .last_stage()
            .latest_version()
            .unwrap()
            .tests_need_change(),
        Some(true)
    );
}

#[rstest]
#[case::needed(vec!["reads the key"], false)]
#[case::not_needed(vec![], true)]
fn a_pass_that_needs_a_file_which_the_change_lacks_is_red(
    #[case] without_it: Vec<&'static str>,
    #[case] agreed: bool,
    #[values(false, true)] was_lent: bool,
) {
    let world = World::new(agreeable).write(|_, disk| {
        disk.edit_tree();
        let path = "key.pem".into();
        if was_lent {
            disk.edited_brought_files = vec![path];
        } else {
            let why = KeptOutFor::Credentials;
            disk.kept_out = vec![KeptOut { path, why }];
        }
    });
    let mut sim = execute(&["a"]);
    let focus = sim.run(failing(world, |check, _| match check {
        CheckReason::Committed => without_it.clone(),
        _ => vec![],
    }));
    assert_eq!((focus.agreed(), repairs(focus) == 0), (agreed, agreed));
}

#[rstest]
fn a_repro_that_never_reached_the_code_is_not_red(
    #[values(
        "ImportError: cannot import name 'helper' from 'shop'",
        "Error: Cannot find module 'tap'",
        "SyntaxError: Unexpected token",
        "error: could not compile `shop` (test \"repro\") due to 1 previous error",
        "FAIL\tshop [build failed]",
        "==== 3 deselected in 0.01s ====",
        "E       fixture 'mocker' not found",
        "tests/test_repro.py:4: NameError",
        "flag provided but not defined: -bogus",
        "error: package ID specification `nope` did not match any packages",
        "error Command \"vitest\" not found.",
        "make: *** [Makefile:2: test] Error 127",
        "PermissionError: [Errno 13] Permission denied: '/tmp/x'"
    )]
    output: &str,
) {
    let check = CheckReason::Repro(FindingId(1));
    let report = CheckReport {
        output: output.into(),
        ..CheckReport::bare(CheckExit::Failed, String::new())
    };
    let spec = execute(&["a"]).focus.spec_of(CheckId(1), &check);
    assert_eq!(
        CheckResult::of(&check, &spec, report).status,
        CheckStatus::NotRun
    );
}
