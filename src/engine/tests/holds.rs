//! Ready is `agreed` with no hold, and each hold is something that the program could not prove.

use rstest::rstest;

use super::agents::*;
use super::flaws::{complaint, gap};
use super::ready_oracle::Flaw;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn measured(mut sim: Sim) -> Sim {
    sim.disk.is_measured = true;
    sim
}

fn ticket(topic: &str) -> Sim {
    measured(job(&[StageKind::Execute], &["a"], |it| {
        it.topic = Some(topic.into())
    }))
}

/// Every tree that alpha writes has the flaw.
fn writing<'a>(flaw: Flaw) -> World<'a> {
    World::new(lean).write(move |_, disk| {
        disk.edit_tree();
        disk.flaws.insert(disk.tree, flaw);
    })
}

/// Alpha writes once, and its revisions edit nothing.
fn without_revising<'a>(world: World<'a>) -> World<'a> {
    world.write(|order, disk| {
        if order.step == Step::Draft {
            disk.edit_tree()
        }
    })
}

fn kinds(focus: &Focus) -> String {
    crate::text::list(focus.holds().iter().map(|hold| hold.kind), " ")
}

fn runs(sim: &Sim, reason: CheckReason) -> usize {
    sim.checks.iter().filter(|(it, _)| *it == reason).count()
}

fn alpha_says(change: impl Fn(&mut ReplyBlock)) -> impl Fn(&CallOrder) -> CallResult {
    move |order| {
        if !order.agent.is_alpha() {
            return agreeable(order);
        }
        let mut block = summary(order);
        change(&mut block);
        said(block)
    }
}

#[test]
fn a_sound_change_is_ready_for_no_more_calls_and_two_more_runs_of_the_tests() {
    let mut plain = execute(&["a"]);
    plain.disk.has_tests = true;
    plain.run(World::new(lean));
    let mut sim = ticket("Add refunds");
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.is_ready(), focus.result()),
        (true, Some(JobResult::Agreed))
    );
    assert_eq!(focus.next_action(Circumstance::AsLogged), NextAction::Land);
    assert_eq!(focus.steps(), plain.focus.steps());
    let added: Vec<_> = sim.checks[plain.checks.len()..]
        .iter()
        .map(|(it, _)| it.clone())
        .collect();
    assert_eq!(
        added,
        [
            CheckReason::OldTests,
            CheckReason::Coverage,
            CheckReason::Lint
        ]
    );
}

#[rstest]
#[case(
    Flaw::BreaksAnOldTest,
    "tests_changed",
    "It breaks 1 test of the base: test_a.py::test_one. test_a.py:4",
    1
)]
#[case(
    Flaw::SkipsAnOldTest,
    "tests_changed",
    "It skips or loses 1 test of the base: test_a.py::test_one. test_a.py:4",
    1
)]
#[case(
    Flaw::DropsAnOldTest,
    "tests_changed",
    "It skips or loses 1 test of the base: test_a.py::test_one. test_a.py:4",
    1
)]
#[case(
    Flaw::RunsNoTest,
    "tests_changed no_tests",
    "It skips or loses 2 tests",
    1
)]
#[case(
    Flaw::HasALineThatNothingRuns,
    "not_run",
    "No test executes 1 changed line. a.py:7",
    1
)]
#[case(
    Flaw::HasATestThatProvesNothing,
    "not_needed",
    "The base passes its 1 new test too",
    1
)]
#[case(
    Flaw::BreaksALintRule,
    "lint",
    "The project's linters have 1 new complaint: unused. a.py:3",
    1
)]
#[case(Flaw::HasAFileNobodySaw, "unseen", "Reviewers got only the name", 0)]
#[case(Flaw::EditsCi, "sensitive", "It changes what CI runs", 1)]
#[case(
    Flaw::HasABackup,
    "leftover",
    "It adds what looks like a backup. file:1",
    1
)]
fn a_flaw_that_stays_is_held_after_alpha_has_heard_of_it_once(
    #[case] flaw: Flaw,
    #[case] expected: &str,
    #[case] begins: &str,
    #[case] revisions: usize,
) {
    let mut sim = ticket("Add refunds");
    let focus = sim.run(writing(flaw));
    assert_eq!(kinds(focus), expected);
    let Hold { text, places, .. } = &focus.holds()[0];
    let line = format!("{text} {}", crate::text::list(places, " "));
    assert!(line.starts_with(begins), "{line}");
    let steps = format!(
        "alpha:draft a:draft {}a:review",
        "alpha:revise ".repeat(revisions)
    );
    assert_eq!(focus.steps(), steps);
    assert!(focus.agreed() && !focus.is_ready_to_land() && focus.may_land(false).is_ok());
    assert_eq!(focus.result(), Some(JobResult::Held));
    assert_eq!(focus.standing(Circumstance::AsLogged), Standing::NeedsYou);
    assert_eq!(
        focus.next_action(Circumstance::AsLogged),
        NextAction::ReadTheHolds
    );
}

#[test]
fn a_flaw_that_alpha_mends_is_no_hold() {
    let mut sim = ticket("Add refunds");
    sim.disk.flaws.insert(1001, Flaw::HasALineThatNothingRuns);
    let focus = sim.run(World::new(lean));
    assert!(focus.is_ready() && focus.count(Step::Revise) == 1);
}

#[test]
fn a_revision_that_edits_nothing_runs_nothing_again() {
    let mut sim = ticket("Add refunds");
    sim.disk.flaws.insert(1001, Flaw::BreaksALintRule);
    assert_eq!(kinds(sim.run(without_revising(World::new(lean)))), "lint");
    use CheckReason::*;
    assert_eq!(
        [Verify, OldTests, Coverage, Lint, LintOnBase].map(|it| runs(&sim, it)),
        [1; 5]
    );
}

#[test]
fn no_test_command_is_a_hold_that_does_not_fail_the_job() {
    let untested = || job(&[StageKind::Execute], &["a"], |it| it.verify = None);
    let mut sim = untested();
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (kinds(focus).as_str(), focus.result()),
        ("no_tests", Some(JobResult::Untested))
    );
    assert_eq!(focus.count(Step::Revise), 0);
    assert_eq!(
        untested().run(writing(Flaw::HasABackup)).result(),
        Some(JobResult::Held)
    );

    let mut documents = untested();
    documents.disk.is_all_as_asked = true;
    documents.disk.adjust_facts = |facts| facts.needs_tests = false;
    assert!(documents.run(World::new(lean)).is_ready());
}

type Adjust = fn(&CheckReason, &mut CheckReport);

fn with_gap(report: &mut CheckReport, lines: usize, error_handling_at: Option<usize>) {
    if let Some(coverage) = &mut report.measured.coverage {
        coverage.gaps.push(gap(lines, error_handling_at));
    }
}

fn with_tests(report: &mut CheckReport, change: impl FnOnce(&mut TestList)) {
    report.measured.tests.as_mut().map(change);
}

#[rstest]
#[case::two_lines_of_error_handling(|_: &CheckReason, it: &mut CheckReport| with_gap(it, 2, Some(1)), "")]
#[case::a_wrapped_raise(|_: &CheckReason, it: &mut CheckReport| with_gap(it, 4, Some(0)), "")]
#[case::logic_before_an_error(|_: &CheckReason, it: &mut CheckReport| with_gap(it, 3, Some(2)), "not_run")]
#[case::an_opaque_command(|_: &CheckReason, it: &mut CheckReport| *it.measured = Default::default(), "")]
#[case::a_renamed_test(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::Verify {
    with_tests(it, |tests| { tests.passed.pop_first(); tests.passed.insert("moved.py::test_one".into()); })
}, "")]
#[case::a_test_that_gives_way_to_another(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::Verify {
    with_tests(it, |tests| { tests.passed.pop_first(); })
}, "tests_changed")]
#[case::an_assertion_that_never_runs(|_: &CheckReason, it: &mut CheckReport| if let Some(coverage) = &mut it.measured.coverage {
    coverage.idle_assertions = vec![Place::at("test_b.py", 3)]
}, "not_run")]
#[case::a_deleted_test_that_still_passes(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::Verify {
    with_tests(it, |tests| tests.passed.retain(|name| name.ends_with("one")))
}, "tests_changed")]
#[case::a_command_that_no_longer_runs_a_runner(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::Verify {
    it.measured.tests = None
}, "tests_changed")]
#[case::old_tests_that_do_not_compile(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::OldTests {
    it.exit = CheckExit::Failed
}, "tests_changed")]
#[case::a_package_that_cannot_be_tested(|_: &CheckReason, it: &mut CheckReport| it.measured.unstarted = vec!["web".into()], "no_tests")]
#[case::lines_that_no_probe_reaches(|_: &CheckReason, it: &mut CheckReport| if let Some(coverage) = &mut it.measured.coverage {
    coverage.unmeasured = vec!["a.py".into()]
}, "")]
#[case::a_measuring_run_that_breaks(|_: &CheckReason, it: &mut CheckReport| if let Some(coverage) = &mut it.measured.coverage {
    coverage.unmeasured = vec!["a.py".into()];
    it.exit = CheckExit::Failed
}, "not_run")]
#[case::a_new_test_that_is_skipped(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::Verify {
    with_tests(it, |tests| _ = tests.skipped.insert("later".into()))
}, "not_run")]
#[case::a_test_that_was_always_skipped(|check: &CheckReason, it: &mut CheckReport| {
    with_tests(it, |tests| _ = tests.skipped.insert(format!("renamed by {check:?}")))
}, "")]
#[case::no_new_test(|check: &CheckReason, it: &mut CheckReport| {
    with_tests(it, |tests| tests.passed.retain(|name| !name.ends_with("new")));
    if *check == CheckReason::TestsOnBase { it.exit = CheckExit::Passed }
}, "")]
#[case::new_tests_that_cannot_be_laid_on_the_base(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::TestsOnBase {
    with_tests(it, |tests| tests.passed.retain(|name| !name.ends_with("new")));
    it.exit = CheckExit::Passed
}, "")]
#[case::an_unknown_runner_whose_lines_are_seen(|_: &CheckReason, it: &mut CheckReport| {
    it.measured.tests = None;
    with_gap(it, 1, None);
    it.measured.coverage.iter_mut().for_each(|coverage| coverage.unmeasured.push("b.js".into()))
}, "not_run")]
#[case::a_linter_that_is_taken_away(|check: &CheckReason, it: &mut CheckReport| if *check == CheckReason::Lint {
    it.measured.unstarted = vec!["lint".into()]
}, "lint")]
#[case::a_linter_that_is_not_installed(|check: &CheckReason, it: &mut CheckReport| if matches!(check, CheckReason::Lint | CheckReason::LintOnBase) {
    it.measured.unstarted = vec!["lint".into()]
}, "")]
#[case::an_old_complaint_that_has_moved(|check: &CheckReason, it: &mut CheckReport| {
    let line = match check { CheckReason::Lint => 9, CheckReason::LintOnBase => 3, _ => return };
    it.exit = CheckExit::Failed;
    it.measured.complaints.push(complaint("a.py", line, "unused"))
}, "")]
fn only_what_is_not_proven_is_held(#[case] adjust: Adjust, #[case] expected: &str) {
    let mut sim = ticket("Add refunds");
    sim.disk.adjust_report = adjust;
    let focus = sim.run(World::new(lean));
    assert!(focus.agreed());
    assert_eq!(kinds(focus), expected);
}

#[test]
fn runs_that_a_broken_copy_prevents_are_not_taken_as_passed() {
    let mut sim = ticket("Add refunds");
    let world = writing(Flaw::BreaksAnOldTest).check(|check, _| match check {
        CheckReason::Control(_) => CheckExit::Failed,
        _ => CheckExit::Passed,
    });
    assert_eq!(kinds(sim.run(world)), "tests_changed not_run");
}

#[rstest]
#[case::first_tests(false, "")]
#[case::a_failing_script_made_to_pass(true, "tests_changed")]
fn a_red_base_is_mended_by_code_or_by_new_tests_and_not_by_editing_the_old(
    #[case] edits: bool,
    #[case] expected: &str,
) {
    let mut sim = execute(&["a"]);
    sim.disk.adjust_facts = |facts| facts.touches_tests = true;
    if edits {
        sim.disk.adjust_facts =
            |facts| (facts.touches_tests, facts.edited_tests) = (true, vec![Place::file("check")]);
    }
    let world = World::new(lean).check(|check, _| match check {
        CheckReason::Verify => CheckExit::Passed,
        _ => CheckExit::Failed,
    });
    assert_eq!(kinds(sim.run(world)), expected);
}

#[test]
fn a_failed_test_is_red_though_the_command_exits_with_0() {
    let mut sim = ticket("Add refunds");
    sim.disk.adjust_report = |check, report| {
        with_tests(report, |tests| _ = tests.failed.insert("known".into()));
        if *check == CheckReason::Verify {
            with_tests(report, |tests| _ = tests.failed.insert("new".into()));
        }
    };
    let stage = sim.run(World::new(lean)).last_stage();
    assert_eq!(stage.shortfall, Some(Shortfall::Red));
    assert_eq!(
        stage
            .latest_version()
            .unwrap()
            .verify()
            .unwrap()
            .failed_tests(),
        ["new"]
    );
}

#[rstest]
#[case::on_the_change(&[CheckReason::Verify], "flaky")]
#[case::while_lines_are_measured(&[CheckReason::Coverage], "flaky")]
#[case::on_the_base_too(&[CheckReason::Base, CheckReason::Verify], "")]
fn a_test_that_fails_once_is_held_if_it_was_steady_and_costs_no_call(
    #[case] failing: &[CheckReason],
    #[case] expected: &str,
) {
    let mut left = failing.to_vec();
    let world = World::new(lean).check(|check, disk| {
        disk.failing = vec!["test_clock"];
        let fails = left.contains(check);
        left.retain(|it| it != check);
        if fails {
            CheckExit::Failed
        } else {
            CheckExit::Passed
        }
    });
    let mut sim = ticket("Add refunds");
    let focus = sim.run(world);
    assert_eq!(
        (kinds(focus).as_str(), focus.count(Step::Revise)),
        (expected, 0)
    );
}

#[rstest]
#[case("Run the CI on Python 3.13", Flaw::EditsCi, "")]
#[case("Add a GitHub workflow for releases", Flaw::EditsCi, "")]
#[case("Pin the versions in file", Flaw::EditsCi, "")]
#[case("Update actions/checkout", Flaw::EditsCi, "")]
#[case(
    "Do not touch the docs, CI, or the lock file",
    Flaw::EditsCi,
    "sensitive"
)]
#[case("In CI, test_fee times out", Flaw::EditsCi, "sensitive")]
#[case("Make CI pass", Flaw::EditsCi, "sensitive")]
#[case("Add refunds, and don’t touch CI", Flaw::EditsCi, "sensitive")]
#[case("Add refunds to the checkout workflow", Flaw::EditsCi, "sensitive")]
#[case("Commit file as it is", Flaw::HasABackup, "")]
#[case("Update file", Flaw::HasAFileNobodySaw, "unseen")]
#[case("Refactor the cart", Flaw::HasATestThatProvesNothing, "")]
fn what_the_ticket_asks_for_is_not_held(
    #[case] topic: &str,
    #[case] flaw: Flaw,
    #[case] expected: &str,
) {
    let mut sim = ticket(topic);
    sim.disk.is_all_as_asked = expected.is_empty();
    assert_eq!(kinds(sim.run(writing(flaw))), expected);
}

#[rstest]
#[case("Update package.json", "sensitive")]
#[case("Fetch pad from b.example", "")]
#[case("Use our private registry", "")]
fn a_new_source_of_packages_must_itself_be_asked_for(#[case] topic: &str, #[case] expected: &str) {
    let mut sim = ticket(topic);
    sim.disk.adjust_facts = |facts| {
        let (what, place) = (FileTrait::PackageSource, Place::file("package.json"));
        facts.remarks.push(FileRemark {
            what,
            place,
            detail: "b.example".into(),
        });
    };
    assert_eq!(kinds(sim.run(World::new(lean))), expected);
}

#[rstest]
#[case("test_new", "")]
#[case("test_fee_too_high", "unmet")]
fn a_test_that_is_said_to_cover_a_point_must_have_run(#[case] cover: &str, #[case] expected: &str) {
    let claim = alpha_says(|block| {
        block.points = vec![Point {
            point: "never negative".into(),
            covered_by: Some(cover.into()),
        }]
    });
    assert_eq!(
        kinds(ticket("Add refunds").run(World::new(claim))),
        expected
    );
}

#[test]
fn a_point_that_alpha_calls_unmet_is_held_and_its_assumptions_are_kept() {
    let claim = alpha_says(|block| {
        block.unmet = Some(vec!["never negative".into()]);
        block.assumptions = vec!["Fees are in cents.".into(), "fees are in cents".into()];
    });
    let mut sim = ticket("Add refunds");
    let focus = sim.run(World::new(claim));
    assert_eq!(
        focus.holds()[0].text,
        "Its author says that a point is unmet: never negative."
    );
    assert_eq!(
        (focus.assumptions(), focus.summary()),
        (vec!["Fees are in cents."], Some("It is done."))
    );
}

fn proved(severity: Severity) -> Objection {
    Objection {
        severity,
        repro: Some("check".into()),
        ..blocker("x")
    }
}

#[rstest]
#[case(blocker("x"), AnswerKind::Deferred, Outcome::Agreed, "deferred")]
#[case(blocker("x"), AnswerKind::Rejected, Outcome::Agreed, "")]
#[case(minor("x"), AnswerKind::Deferred, Outcome::Agreed, "")]
#[case(proved(Severity::Blocker), AnswerKind::Deferred, Outcome::Disputed, "")]
#[case(
    proved(Severity::Blocker),
    AnswerKind::Rejected,
    Outcome::Agreed,
    "deferred"
)]
#[case(
    proved(Severity::Major),
    AnswerKind::Deferred,
    Outcome::Agreed,
    "deferred"
)]
#[case(proved(Severity::Major), AnswerKind::Rejected, Outcome::Agreed, "")]
fn a_fault_that_its_reviewer_lets_go_is_still_the_users_to_accept(
    #[case] finding: Objection,
    #[case] answer: AnswerKind,
    #[case] outcome: Outcome,
    #[case] expected: &str,
) {
    let world =
        World::new(argument(finding, answer, RulingKind::Withdrawn)).check(
            |check, _| match check {
                CheckReason::Repro(_) => CheckExit::Failed,
                _ => CheckExit::Passed,
            },
        );
    let mut sim = execute(&["a"]);
    let focus = sim.run(world);
    assert_eq!(
        (focus.outcome(), kinds(focus).as_str()),
        (outcome, expected)
    );
}

#[rstest]
#[case::nothing_changes("", false, "deferred")]
#[case::the_summary_is_corrected("", true, "")]
#[case::a_fault_in_a_file_is_reworded("a.py:3", true, "deferred")]
fn fixed_is_checked_against_the_tree(
    #[case] place: &str,
    #[case] rewords: bool,
    #[case] expected: &str,
) {
    let reply = |order: &CallOrder| match turn(order) {
        ("a", Step::Review, 1) => raises(
            order,
            Objection {
                place: place.into(),
                ..blocker("x")
            },
        ),
        ("alpha", Step::Revise, _) if rewords => said(ReplyBlock {
            summary: "Corrected.".into(),
            ..summary(order)
        }),
        _ => lean(order),
    };
    assert_eq!(
        kinds(execute(&["a"]).run(without_revising(World::new(reply)))),
        expected
    );
    assert!(execute(&["a"]).run(World::new(reply)).is_ready());
}

#[test]
fn a_blocker_that_is_upheld_after_it_was_resolved_stands_again() {
    let upholds = Ruling {
        id: FindingId(1),
        ruling: RulingKind::Upheld,
        why: String::new(),
    };
    let reply = |order: &CallOrder| match turn(order) {
        ("a", Step::Final, _) => said(ReplyBlock {
            rulings: vec![upholds.clone()],
            ..approval(order)
        }),
        _ => one_blocker(order),
    };
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(reply).with_finals());
    assert_eq!((focus.agreed(), focus.fates()), (false, vec![Fate::Open]));
}

#[test]
fn conflict_marks_go_back_to_alpha_and_are_never_agreed() {
    let mut sim = execute(&["a"]);
    sim.disk.adjust_facts = |facts| facts.conflict_marks = vec![Place::at("a", 2)];
    let focus = sim.run(World::new(lean));
    assert_eq!(focus.steps(), "alpha:draft a:draft alpha:revise a:review");
    assert_eq!(
        focus.last_stage().shortfall,
        Some(Shortfall::ConflictMarks(vec![Place::at("a", 2)]))
    );
}

#[test]
fn a_follow_up_is_proven_with_all_that_has_not_landed() {
    let tested_against = |sim: &Sim| {
        let (_, spec) = sim
            .checks
            .iter()
            .rfind(|(it, _)| *it == CheckReason::Coverage)
            .unwrap();
        let CheckPurpose::Lines(span) = &spec.purpose else {
            panic!("{spec:?}")
        };
        span.from.clone()
    };
    let mut sim = measured(on_a_branch(&[StageKind::Execute]));
    sim.run(World::new(lean));
    let first_base = tested_against(&sim);
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    sim.run(World::new(lean));
    assert_eq!(
        (sim.focus.stages.len(), tested_against(&sim)),
        (2, first_base)
    );

    sim.land(LandedOn::Branch("main".into()));
    let landed = sim.focus.tip().unwrap().commit.clone();
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    sim.run(World::new(lean));
    assert_eq!(tested_against(&sim), landed);
}

#[test]
fn an_edit_of_the_checkout_between_two_passes_hides_no_hold_of_the_first() {
    let mut sim = ticket("Add refunds");
    sim.run(writing(Flaw::EditsCi));
    sim.disk.edit_tree();
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert_eq!(sim.focus.holds(), []);
    assert_eq!(kinds(sim.run(World::new(lean))), "sensitive");
}

#[test]
fn another_package_that_the_change_touches_is_tested_with_and_without_it() {
    let mut sim = execute(&["a"]);
    sim.disk.adjust_facts = |facts| {
        facts.packages = vec![NamedCommand {
            name: "core".into(),
            command: "other".into(),
        }]
    };
    assert!(sim.run(World::new(lean)).is_ready());
    for reason in [CheckReason::Verify, CheckReason::Unchanged] {
        let (_, spec) = sim.checks.iter().find(|(it, _)| *it == reason).unwrap();
        assert_eq!(
            (NamedCommand::joined(&spec.commands), &spec.optional[..]),
            ("test; other".into(), &["core".to_owned()][..])
        );
    }
}

#[test]
fn new_tests_that_hang_on_the_base_are_ended_in_seconds() {
    let mut sim = ticket("Add refunds");
    sim.run(World::new(lean));
    let (_, spec) = sim
        .checks
        .iter()
        .find(|(it, _)| *it == CheckReason::TestsOnBase)
        .unwrap();
    assert_eq!(spec.timeout, 10);
}

#[test]
fn a_job_that_a_release_finished_keeps_its_verdict() {
    let mut sim = ticket("Add refunds");
    let mut released = sim.focus.clone();
    sim.log.clear();
    sim.run(writing(Flaw::EditsCi));
    for (at, event) in sim
        .log
        .iter()
        .filter(|(_, it)| !matches!(it, Event::HoldsFound { .. }))
    {
        released.apply(*at, event);
    }
    assert!(released.is_ready_to_land() && !sim.focus.is_ready_to_land());
}

/// Two peers write blind tests. Those of `b` fail until alpha has revised, if `fail` is set.
fn with_blind_tests(fail: bool) -> Sim {
    let mut settings = execute(&["a", "b"]).focus.settings;
    settings
        .roster
        .peers
        .iter_mut()
        .for_each(|peer| peer.options.mode = Mode::PairCode);
    let mut sim = Sim::new(Brief::default(), settings);
    let reply = |order: &CallOrder| match turn(order) {
        ("a" | "b", Step::Draft, _) => {
            let patch = Some(Patch {
                commit: commit("9"),
                diff: String::new(),
            });
            CallResult::Replied(Box::new(Reply {
                prose: "Tests.".into(),
                block: None,
                patch,
            }))
        }
        _ => lean(order),
    };
    sim.run(World::new(reply).check(|check, disk| {
        let has_those_of_b = match check {
            CheckReason::BlindTests(peers) => peers.contains(&id("b")),
            other => matches!(other, CheckReason::Repro(_)),
        };
        disk.failing = vec!["test_blind"];
        if fail && has_those_of_b && disk.tree == 1001 {
            CheckExit::Failed
        } else {
            CheckExit::Passed
        }
    }));
    sim
}

#[test]
fn blind_tests_that_pass_cost_one_run_for_all_peers() {
    let sim = with_blind_tests(false);
    let blind = sim.checks.iter().filter(|(it, _)| it.involves_a_peer());
    assert_eq!((blind.count(), sim.focus.count(Step::Revise)), (1, 0));
}

#[test]
fn a_blind_test_that_fails_is_its_authors_finding_and_closes_when_it_passes() {
    let Sim { focus, .. } = with_blind_tests(true);
    assert_eq!(
        focus.steps(),
        "alpha:draft a:draft b:draft alpha:revise a:review b:review"
    );
    let finding = focus.ledger.get(FindingId(1)).unwrap();
    assert_eq!(
        (&finding.author, finding.says.title.as_str()),
        (&id("b"), "Blind tests fail: test_blind")
    );
    assert!(finding.reproduced() && focus.fates() == [Fate::Resolved] && focus.is_ready());
}

#[test]
fn a_new_test_that_fails_and_is_then_removed_is_held() {
    let mut sim = ticket("Add refunds");
    sim.disk.adjust_report = |check, report| {
        if *check == CheckReason::Verify && report.exit == CheckExit::Failed {
            with_tests(report, |tests| _ = tests.failed.insert("test_edge".into()));
        }
    };
    let world = World::new(lean).check(|_, disk| {
        if disk.tree == 1001 {
            CheckExit::Failed
        } else {
            CheckExit::Passed
        }
    });
    assert!(
        sim.run(world).holds()[0]
            .text
            .ends_with("removed after it failed: test_edge.")
    );
}

#[rstest]
#[case::named(Some("npm test"), 0, "")]
#[case::detected(None, 0, "no_tests")]
#[case::detected_and_seen_to_run_the_code(None, 3, "")]
fn only_a_command_that_the_user_named_is_taken_at_its_word(
    #[case] named: Option<&str>,
    #[case] lines: usize,
    #[case] expected: &str,
) {
    let mut settings = job(&[StageKind::Execute], &["a"], |it| {
        it.verify = named.map(String::from)
    })
    .focus
    .settings;
    settings.detected = Some("npm test".into());
    let mut sim = measured(Sim::new(Brief::default(), settings));
    sim.disk.adjust_report = |_, report| report.measured.tests = None;
    if lines == 0 {
        sim.disk.adjust_report = |_, report| {
            report.measured.tests = None;
            report.measured.coverage = Some(LineCoverage {
                unmeasured: vec!["a.js".into()],
                ..LineCoverage::default()
            });
        };
    }
    assert_eq!(kinds(sim.run(World::new(lean))), expected);
}

#[rstest]
#[case::found_none("exit 5", "")]
#[case::could_not_load_them("exit 2", "tests_changed")]
fn the_first_tests_of_a_project_may_bring_their_settings(
    #[case] ending: &str,
    #[case] expected: &str,
) {
    fn without_tests(check: &CheckReason, report: &mut CheckReport, ending: &str) {
        if !matches!(
            check,
            CheckReason::Verify | CheckReason::Coverage | CheckReason::Lint
        ) {
            (report.exit, report.ending) = (CheckExit::Failed, ending.into());
            report.measured.tests = Some(TestList::default());
        }
    }
    let mut sim = ticket("Add refunds");
    sim.disk.adjust_facts = |facts| facts.edited_tests = vec![Place::file("pytest.ini")];
    sim.disk.adjust_report = match ending {
        "exit 5" => |check, report| without_tests(check, report, "exit 5"),
        _ => |check, report| without_tests(check, report, "exit 2"),
    };
    assert_eq!(kinds(sim.run(World::new(lean))), expected);
}

#[test]
fn alpha_is_not_called_again_for_old_tests_that_its_account_names() {
    let reply = |order: &CallOrder| match lean(order) {
        CallResult::Replied(reply) => CallResult::Replied(Box::new(Reply {
            prose: "I updated test_one.".into(),
            ..*reply
        })),
        other => other,
    };
    let world = World {
        reply: Box::new(reply),
        ..writing(Flaw::BreaksAnOldTest)
    };
    let mut sim = ticket("Change the total");
    let focus = sim.run(world);
    assert_eq!(
        (kinds(focus).as_str(), focus.count(Step::Revise)),
        ("tests_changed", 0)
    );
}

#[rstest]
#[case(None, "unmet")]
#[case(Some(vec![]), "")]
fn an_unmet_point_stands_until_a_follow_up_lists_them_again(
    #[case] later: Option<Vec<String>>,
    #[case] expected: &str,
) {
    let mut sim = on_a_branch(&[StageKind::Execute]);
    sim.run(World::new(alpha_says(|block| {
        block.unmet = Some(vec!["refunds".into()])
    })));
    sim.act(Deed::Continue(RequestedFlow::Usual, "fix the typo"));
    let focus = sim.run(World::new(alpha_says(|block| block.unmet = later.clone())));
    assert_eq!(kinds(focus), expected);
}

#[rstest]
#[case("fix the typo", "deferred")]
#[case("fix F1, please", "")]
fn a_finding_that_was_put_off_is_mended_once_the_user_names_it(
    #[case] words: &'static str,
    #[case] expected: &str,
) {
    let mut sim = on_a_branch(&[StageKind::Execute]);
    sim.run(World::new(argument(
        blocker("x"),
        AnswerKind::Deferred,
        RulingKind::Resolved,
    )));
    sim.act(Deed::Continue(RequestedFlow::Usual, words));
    sim.disk.is_all_as_asked = true;
    let focus = sim.run(World::new(lean));
    assert_eq!((focus.agreed(), kinds(focus).as_str()), (true, expected));
}

#[test]
fn the_bases_tests_are_those_that_its_runner_reported() {
    let mut sim = ticket("Add refunds");
    sim.disk.adjust_report = |_, report| {
        let names = [
            "checks/cart.js::adds",
            "cart.py::T.test_it",
            "shop.py::shop.total",
            "src/lib.rs::adds",
        ];
        with_tests(report, |tests| {
            tests.passed = names.map(String::from).into()
        });
    };
    let focus = sim.run(World::new(lean));
    assert_eq!(
        Vec::from_iter(focus.test_files_before(focus.last_stage())),
        ["cart.py", "checks/cart.js"]
    );
}

#[test]
fn a_change_to_tests_alone_needs_no_lines_and_no_test_that_fails_on_the_base() {
    let mut sim = ticket("Cover the refunds");
    sim.disk.adjust_facts = |facts| facts.has_code = false;
    sim.disk.is_all_as_asked = true;
    assert!(sim.run(writing(Flaw::HasATestThatProvesNothing)).is_ready());
}

#[rstest]
#[case("Add a pre-commit hook", FileTrait::Hook, "")]
#[case("Link settings", FileTrait::LinkOut, "leftover")]
#[case("Add a postinstall script", FileTrait::InstallScript, "")]
#[case("Add a pre-commit hook", FileTrait::InstallScript, "sensitive")]
fn a_hook_or_an_install_script_may_be_asked_for_and_a_link_that_leads_out_may_not(
    #[case] topic: &str,
    #[case] what: FileTrait,
    #[case] expected: &str,
) {
    fn remark(facts: &mut ChangeFacts, what: FileTrait) {
        facts.remarks.push(FileRemark {
            what,
            place: Place::file("settings"),
            detail: String::new(),
        });
    }
    let mut sim = ticket(topic);
    sim.disk.adjust_facts = match what {
        FileTrait::LinkOut => |facts| remark(facts, FileTrait::LinkOut),
        FileTrait::Hook => |facts| remark(facts, FileTrait::Hook),
        _ => |facts| remark(facts, FileTrait::InstallScript),
    };
    assert_eq!(kinds(sim.run(World::new(lean))), expected);
}

#[test]
fn a_project_with_no_test_command_may_get_its_first() {
    let mut sim = measured(job(&[StageKind::Execute], &["a"], |it| it.verify = None));
    sim.disk.adjust_facts = |facts| {
        facts.edited_tests = vec![Place::file("package.json")];
        facts.packages = NamedCommand::only("npm test");
    };
    let world = World::new(lean).check(|check, _| match check {
        CheckReason::Unchanged | CheckReason::OldTests => CheckExit::NotStarted,
        _ => CheckExit::Passed,
    });
    assert!(sim.run(world).is_ready());
}
