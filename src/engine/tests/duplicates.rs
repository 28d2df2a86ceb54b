//! Two peers' reports of one fault.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

/// Both report it in round 1, `a` as a minor point. Then `a` withdraws it, and `b` rules `ruling`.
fn both_report(answer: AnswerKind, ruling: RulingKind) -> impl Fn(&CallOrder) -> CallResult {
    move |order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, minor("The POST is retried")),
        ("b", Step::Review, 1) => raises(order, blocker("the POST is retried.")),
        ("a", ..) => said(review(order, vec![], RulingKind::Withdrawn)),
        ("b", ..) => said(review(order, vec![], ruling)),
        _ => said(answers(order, answer)),
    }
}

#[rstest]
#[case(AnswerKind::Fixed, RulingKind::Resolved, Fate::Resolved)]
#[case(AnswerKind::Fixed, RulingKind::Upheld, Fate::Open)]
#[case(AnswerKind::Rejected, RulingKind::Withdrawn, Fate::Withdrawn)]
#[case(AnswerKind::Rejected, RulingKind::Upheld, Fate::Disputed)]
#[case(AnswerKind::Earlier, RulingKind::Resolved, Fate::FollowUp)]
fn they_are_one_finding_as_grave_as_the_graver_which_neither_closes_alone(
    #[case] answer: AnswerKind,
    #[case] ruling: RulingKind,
    #[case] fate: Fate,
) {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(World::new(both_report(answer, ruling)));
    let finding = focus.ledger.get(FindingId(1)).unwrap();
    assert_eq!((focus.fates(), finding.serious()), (vec![fate], true));
    assert_eq!(crate::text::list(finding.authors(), " "), "a b");
    assert_eq!(focus.agreed(), ruling != RulingKind::Upheld);
}

#[test]
fn the_first_to_uphold_it_is_not_overruled_by_the_second() {
    let mut sim = plan(&["b", "a"]);
    let focus = sim.run(World::new(both_report(
        AnswerKind::Rejected,
        RulingKind::Upheld,
    )));
    assert_eq!(focus.fates(), [Fate::Disputed]);
    assert_eq!(focus.ledger.get(FindingId(1)).unwrap().owner, id("b"));
}

#[test]
fn a_report_after_alphas_fix_says_that_the_fault_is_still_there() {
    let mut sim = plan(&["b", "a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) | ("b", Step::Review, 2) => raises(order, blocker("x")),
        _ => agreeable(order),
    }));
    assert_eq!((focus.fates().len(), focus.count(Step::Revise)), (2, 2));
}

#[test]
fn the_same_command_from_two_peers_is_run_for_each() {
    let proven = Objection {
        repro: Some("pytest -k acceptance".into()),
        ..blocker("x")
    };
    let mut sim = execute(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        (_, Step::Review, 1) => raises(order, proven.clone()),
        _ => agreeable(order),
    }));
    let ran = focus
        .ledger
        .iter()
        .map(|finding| finding.last_run().is_some());
    assert_eq!(ran.collect::<Vec<_>>(), [true, true]);
}

#[test]
fn a_final_that_makes_anothers_minor_point_a_blocker_reopens_the_rounds() {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, minor("x")),
        ("b", Step::Review, 1) => said(ReplyBlock {
            verdict: None,
            ..approval(order)
        }),
        ("b", Step::Final, _) => raises(order, blocker("x")),
        _ => lean(order),
    }));
    assert_eq!(
        (focus.fates(), focus.agreed()),
        (vec![Fate::Resolved], true)
    );
}

#[test]
fn a_late_report_is_no_part_of_a_finding_that_alpha_is_answering() {
    let mut sim = job(&[StageKind::Plan], &["a", "slow"], |choices| {
        (choices.rounds, choices.grace) = (Some(6), Some(3))
    });
    let world = World::new(|order| match turn(order) {
        (_, Step::Review, 1) => raises(order, blocker("x")),
        _ => lean(order),
    });
    let focus = sim.run(world.seconds(|order| match turn(order) {
        ("slow", Step::Review, 1) => 20,
        ("alpha", Step::Revise, _) => 100,
        _ => 1,
    }));
    assert_eq!(focus.fates(), [Fate::Resolved, Fate::Resolved]);
}
