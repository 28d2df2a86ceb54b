//! What the closing `ask` finds unmet.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

const FLOW: &[StageKind] = &[StageKind::Execute, StageKind::Ask];

/// Alpha says that something is unmet in every stage before `met_from`.
fn unmet_until(met_from: usize) -> impl Fn(&CallOrder) -> CallResult {
    move |order| {
        if order.agent.is_alpha() && order.stage < Some(StageId(met_from)) {
            said(ReplyBlock {
                unmet: Some(vec!["the docs".into()]),
                ..summary(order)
            })
        } else {
            lean(order)
        }
    }
}

fn folders(focus: &Focus) -> String {
    crate::text::list(focus.stages.iter().map(|stage| &stage.dir), " ")
}

#[rstest]
#[case::met_at_once(1, "execute ask", true)]
#[case::met_the_second_time(2, "execute ask execute-2 ask-2", true)]
#[case::never_met(99, "execute ask execute-2 ask-2", false)]
fn it_reopens_execute_once(#[case] met_from: usize, #[case] stages: &str, #[case] agreed: bool) {
    let mut sim = job(FLOW, &["a"], |_| {});
    let focus = sim.run(World::new(unmet_until(met_from)));
    assert_eq!((folders(focus).as_str(), focus.agreed()), (stages, agreed));
    assert_eq!(
        focus
            .control
            .caveats
            .contains(&Caveat::Unmet(vec!["the docs".into()])),
        !agreed
    );
}

#[test]
fn the_second_check_is_of_the_whole_change() {
    let mut sim = job(FLOW, &["a"], |_| {});
    sim.run(World::new(unmet_until(2)));
    let span = sim.specs.last().unwrap().diff.clone().unwrap();
    assert_eq!((span.from.0.as_str(), span.to.0.as_str()), ("0", "1002"));
}

#[test]
fn a_question_or_a_check_that_the_human_asked_for_alone_edits_nothing() {
    let mut sim = job(&[StageKind::Ask], &["a"], |_| {});
    assert!(sim.run(World::new(unmet_until(99))).agreed());

    let mut sim = execute(&["a"]);
    sim.run(World::new(lean));
    sim.act(Deed::Continue(
        RequestedFlow::Again(vec![StageKind::Ask]),
        "",
    ));
    let focus = sim.run(World::new(unmet_until(99)));
    assert_eq!(
        (folders(focus).as_str(), focus.agreed()),
        ("execute ask", false)
    );
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    assert!(sim.run(World::new(lean)).agreed());
}

fn is_first_check(order: &CallOrder) -> bool {
    order.stage == Some(StageId(1))
}

#[rstest]
#[case::a_blocker(blocker("It corrupts the index"), "execute ask execute-2 ask-2")]
#[case::a_note(minor("A name is odd"), "execute ask")]
fn a_fault_that_alpha_puts_down_to_the_build_is_unmet(
    #[case] finding: Objection,
    #[case] stages: &str,
) {
    let admits = argument(finding, AnswerKind::Earlier, RulingKind::Resolved);
    let mut sim = job(FLOW, &["a"], |_| {});
    let focus = sim.run(World::new(|order| {
        if is_first_check(order) {
            admits(order)
        } else {
            lean(order)
        }
    }));
    assert_eq!((folders(focus).as_str(), focus.agreed()), (stages, true));
}

#[rstest]
#[case::says_nothing(None, "execute ask execute-2 ask-2")]
#[case::takes_it_back(Some(vec![]), "execute ask")]
fn only_an_empty_list_in_a_revision_takes_it_back(
    #[case] unmet: Option<Vec<String>>,
    #[case] stages: &str,
) {
    let mut sim = job(FLOW, &["a"], |_| {});
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) if is_first_check(order) => raises(order, blocker("x")),
        ("alpha", Step::Revise, _) => said(ReplyBlock {
            unmet: unmet.clone(),
            ..summary(order)
        }),
        _ => unmet_until(2)(order),
    }));
    assert_eq!(folders(focus), stages);
}

#[test]
fn a_repair_of_the_answers_loses_neither_it_nor_the_summary() {
    let mut sim = job(FLOW, &["a"], |_| {});
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) if is_first_check(order) => raises(order, blocker("x")),
        ("alpha", Step::Revise, _) => said(ReplyBlock {
            unmet: Some(vec!["the docs".into()]),
            answers: None,
            ..summary(order)
        }),
        ("alpha", Step::Repair, _) => agreeable(order),
        _ => lean(order),
    }));
    assert_eq!(folders(focus), "execute ask execute-2 ask-2");
    assert_eq!(
        (focus.count(Step::Repair), focus.count(Step::Final)),
        (1, 0)
    );
}

#[rstest]
#[case::says_nothing(None, false)]
#[case::takes_it_back(Some(vec![]), true)]
fn a_second_build_that_changes_nothing_meets_nothing(
    #[case] unmet: Option<Vec<String>>,
    #[case] agreed: bool,
) {
    let mut sim = job(FLOW, &["a"], |_| {});
    let world = World::new(|order| match order.stage {
        Some(StageId(2)) if order.agent.is_alpha() => said(ReplyBlock {
            no_change: "It cannot be done.".into(),
            ..summary(order)
        }),
        Some(StageId(3)) if order.agent.is_alpha() => said(ReplyBlock {
            unmet: unmet.clone(),
            ..summary(order)
        }),
        _ => unmet_until(2)(order),
    });
    let focus = sim.run(world.write(|order, disk| {
        if order.stage == Some(StageId(0)) {
            disk.edit_tree();
        }
    }));
    assert_eq!(folders(focus), "execute ask execute-2 ask-2");
    assert_eq!(focus.agreed(), agreed);
}
