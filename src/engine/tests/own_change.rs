//! `paircode review`: parts, what a later review takes over, and what passes.

use rstest::rstest;

use super::agents::*;
use super::ready_oracle::Flaw;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn in_three_parts(peers: &[&str]) -> Sim {
    let mut sim = review_of_own_change(peers);
    sim.disk.parts = Some(3);
    sim
}

fn passes(focus: &Focus, fail_on: Option<Severity>) -> bool {
    let terms = GateTerms {
        fail_on,
        ..GateTerms::default()
    };
    focus.gate_failure(&terms).is_none()
}

#[test]
fn every_peer_reads_every_part_once() {
    let mut sim = in_three_parts(&["a", "b"]);
    let focus = sim.run(World::new(lean));
    assert!(focus.agreed() && focus.can_be_remembered());
    let parts = sim
        .specs
        .iter()
        .map(|it| (it.part.as_ref().unwrap().number, it.seen));
    assert_eq!(
        parts.collect::<Vec<_>>(),
        [1, 1, 2, 2, 3, 3].map(|it| (it, None))
    );
}

#[rstest]
fn a_yes_to_the_other_parts_makes_up_for_nothing(
    #[values(1, 2, 3)] part: u32,
    #[values("blocker", "no", "silence", "crash")] deed: &str,
) {
    let mut sim = in_three_parts(&["a"]);
    let with = |order: &CallOrder, verdict| {
        said(ReplyBlock {
            verdict,
            ..approval(order)
        })
    };
    let focus = sim.run(World::new(|order| match deed {
        _ if order.round != part => lean(order),
        "blocker" => raises(order, blocker("x")),
        "no" => with(order, Some(Position::Disagree)),
        "silence" => with(order, None),
        _ => failed(FailureKind::Crash),
    }));
    assert!(!focus.agreed() && !passes(focus, None));
    assert_eq!(focus.is_read_whole(), deed != "crash");
    assert!(!passes(focus, Some(Severity::Blocker)));
}

#[test]
fn a_review_that_one_peer_missed_is_not_remembered() {
    let mut sim = in_three_parts(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("b", _, 2) => failed(FailureKind::Crash),
        _ => lean(order),
    }));
    assert!(focus.agreed() && !focus.can_be_remembered());
    let approvers = focus.last_stage().approval.as_ref().unwrap().approvers();
    assert_eq!(approvers.collect::<Vec<_>>(), [&id("a")]);
}

fn with_a_finding(severity: Severity, verify: CheckExit) -> Focus {
    let finding = Objection {
        place: "a.rs:3".into(),
        ..Objection::new(severity, "It leaks".into(), String::new())
    };
    let world = World::new(|order| raises(order, finding.clone())).check(|_, _| verify);
    review_of_own_change(&["a"]).run(world).clone()
}

#[rstest]
#[case(Severity::Major, None, false)]
#[case(Severity::Major, Some(Severity::Blocker), true)]
#[case(Severity::Major, Some(Severity::Major), false)]
#[case(Severity::Minor, None, true)]
#[case(Severity::Minor, Some(Severity::Minor), false)]
fn a_finding_fails_from_the_given_gravity_on(
    #[case] severity: Severity,
    #[case] fail_on: Option<Severity>,
    #[case] expected: bool,
) {
    let focus = with_a_finding(severity, CheckExit::Passed);
    assert_eq!(passes(&focus, fail_on), expected);
    assert!(!passes(
        &with_a_finding(severity, CheckExit::Failed),
        fail_on
    ));
}

#[rstest]
#[case(CheckExit::Passed, None)]
#[case(CheckExit::Failed, Some(GateFailure::Short(Shortfall::Red)))]
fn a_dismissal_lets_only_its_finding_pass(
    #[case] verify: CheckExit,
    #[case] failure: Option<GateFailure>,
) {
    let terms = GateTerms {
        dismissed: [FindingId(1)].into(),
        ..GateTerms::default()
    };
    assert_eq!(
        with_a_finding(Severity::Blocker, verify).gate_failure(&terms),
        failure
    );
}

#[rstest]
#[case::the_same("a.rs", Severity::Major, "a b leak c d", 3, true)]
#[case::moved_down("a.rs", Severity::Minor, "x y a b leak c d", 5, true)]
#[case::graver("a.rs", Severity::Blocker, "a b leak c d", 3, false)]
#[case::in_another_file("b.rs", Severity::Major, "a b leak c d", 3, false)]
#[case::further_on("a.rs", Severity::Major, "a b leak c d e f leak", 8, false)]
#[case::next_to_it("a.rs", Severity::Major, "a b leak c d", 4, false)]
#[case::rewritten("a.rs", Severity::Major, "a b worse c d", 3, false)]
#[case::copied("a.rs", Severity::Major, "a b leak c d a b leak c d", 3, false)]
fn a_dismissal_covers_one_fault_in_one_passage(
    #[case] file: &str,
    #[case] severity: Severity,
    #[case] lines: &str,
    #[case] line: usize,
    #[case] expected: bool,
) {
    let says = Objection {
        place: format!("{file}:{line}"),
        ..Objection::new(severity, "It leaks".into(), String::new())
    };
    let dismissal = Dismissal {
        file: "a.rs".into(),
        title: "it leaks!".into(),
        severity: Severity::Major,
        why: String::new(),
        anchor: Some(Anchor::of(
            &says,
            FoundIn::Lines("a\nb\nleak\nc\nd\n", &(3..=3)),
        )),
    };
    let content = lines.replace(' ', "\n");
    assert_eq!(
        dismissal.covers(&says, FoundIn::Lines(&content, &(line..=line))),
        expected
    );
}

#[rstest]
#[case(Flaw::HasAFileNobodySaw, Some(Severity::Blocker), false)]
#[case(Flaw::SkipsAnOldTest, None, false)]
#[case(Flaw::SkipsAnOldTest, Some(Severity::Minor), false)]
#[case(Flaw::SkipsAnOldTest, Some(Severity::Major), true)]
fn a_review_has_the_holds_of_a_job(
    #[case] flaw: Flaw,
    #[case] fail_on: Option<Severity>,
    #[case] expected: bool,
) {
    let mut sim = review_of_own_change(&["a"]);
    sim.disk.is_measured = true;
    sim.disk.flaws.insert(sim.disk.tree, flaw);
    let focus = sim.run(World::new(lean));
    assert!(focus.agreed() && !focus.holds().is_empty());
    assert_eq!(passes(focus, fail_on), expected);
}

#[rstest]
#[case(RulingKind::Resolved, true)]
#[case(RulingKind::Upheld, false)]
fn a_carried_finding_stands_until_its_author_lets_it_go(
    #[case] ruling: RulingKind,
    #[case] agreed: bool,
) {
    let earlier = with_a_finding(Severity::Major, CheckExit::Passed);
    let mut sim = review_of_own_change(&["a"]);
    sim.begin_with(earlier.findings_to_carry(&Default::default(), false));
    let focus = sim.run(World::new(|order| said(review(order, vec![], ruling))));
    assert_eq!(
        (focus.steps().as_str(), focus.agreed()),
        ("a:review", agreed)
    );
}

#[test]
fn a_fix_begins_with_alpha_when_it_has_findings_in_hand() {
    let earlier = with_a_finding(Severity::Major, CheckExit::Passed);
    let mut sim = review_of(
        ReviewTarget {
            fix: true,
            ..ReviewTarget::default()
        },
        &["a"],
    );
    sim.begin_with(earlier.findings_to_carry(&Default::default(), true));
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.steps().as_str(), focus.agreed()),
        ("alpha:revise a:review", true)
    );
}

#[test]
fn nothing_of_a_change_that_is_only_read_is_run() {
    let change = ReviewTarget {
        head: Some(commit("theirs")),
        is_only_read: true,
        ..ReviewTarget::default()
    };
    let mut sim = review_of(change, &["a"]);
    sim.focus.settings.roster.peers[0].options.mode = Mode::PairCode;
    let finding = Objection {
        repro: Some("run it".into()),
        ..blocker("x")
    };
    sim.run(World::new(|order| raises(order, finding.clone())));
    assert!(
        sim.specs
            .iter()
            .all(|it| it.access == Access::Read && it.set_up.is_none())
    );
    assert!(
        sim.checks
            .iter()
            .all(|(_, it)| matches!(it.place, CheckPlace::Nowhere(_)))
    );
}

#[test]
fn a_review_with_a_reply_that_could_not_be_read_is_not_remembered() {
    let mut sim = review_of_own_change(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order).0 {
        "a" => raises(order, blocker("x")),
        _ => said(ReplyBlock {
            unclear: Some(Unclear::MayObject("odd".into())),
            ..approval(order)
        }),
    }));
    assert!(focus.is_read_whole() && !focus.can_be_remembered());
}
