//! Replies fail closed.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn no(order: &CallOrder) -> CallResult {
    said(ReplyBlock {
        verdict: Some(Position::Disagree),
        ..approval(order)
    })
}

fn without_verdict(order: &CallOrder) -> CallResult {
    said(ReplyBlock {
        verdict: None,
        ..approval(order)
    })
}

fn unclear(order: &CallOrder, unclear: Unclear) -> CallResult {
    said(ReplyBlock {
        unclear: Some(unclear),
        ..approval(order)
    })
}

#[test]
fn a_no_in_a_review_is_a_finding_for_alpha_to_answer() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| {
        if turn(order) == ("a", Step::Review, 1) {
            no(order)
        } else {
            agreeable(order)
        }
    }));
    assert_eq!(
        focus.ledger.get(FindingId(1)).unwrap().says.title,
        "Disagrees with version 1 of plan"
    );
    assert_eq!(
        (focus.fates(), focus.last_stage().round),
        (vec![Fate::Resolved], 2)
    );
}

#[test]
fn a_no_in_a_final_is_a_dispute() {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(
        World::new(|order| {
            if turn(order) == ("a", Step::Final, 1) {
                no(order)
            } else {
                agreeable(order)
            }
        })
        .with_finals(),
    );
    assert_eq!(
        (focus.fates(), focus.outcome()),
        (vec![Fate::Disputed], Outcome::Disputed)
    );
}

/// Each peer says no in every round, and `a` has this finding of its own from round 1 on.
#[rstest]
#[case::an_open_blocker(blocker("x"), AnswerKind::Fixed, 1)]
#[case::a_dispute(blocker("x"), AnswerKind::Rejected, 1)]
#[case::only_a_minor_one(minor("x"), AnswerKind::Fixed, 2)]
fn a_no_becomes_a_finding_only_if_it_rests_on_none_of_the_peers_own(
    #[case] objection: Objection,
    #[case] answer: AnswerKind,
    #[case] of_a: usize,
) {
    let argue = argument(objection, answer, RulingKind::Upheld);
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(
        World::new(|order| {
            let CallResult::Replied(mut reply) = argue(order) else {
                unreachable!()
            };
            if order.judges() && (order.agent == id("a") || order.step == Step::Final) {
                reply.block.as_mut().unwrap().verdict = Some(Position::Disagree);
            }
            CallResult::Replied(reply)
        })
        .with_finals(),
    );
    let count = |peer| {
        focus
            .ledger
            .iter()
            .filter(|finding| finding.author == id(peer))
            .count()
    };
    assert_eq!((count("a"), count("b")), (of_a, 1));
}

#[rstest]
#[case::job(plan(&["a"]), "alpha:draft a:draft a:review a:final alpha:final")]
#[case::review(review_of_own_change(&["a"]), "a:review a:final")]
fn a_review_without_a_verdict_is_followed_by_a_final(#[case] mut sim: Sim, #[case] steps: &str) {
    let reply = |order: &CallOrder| {
        if order.step == Step::Review {
            without_verdict(order)
        } else {
            agreeable(order)
        }
    };
    let focus = sim.run(World::new(reply));
    assert_eq!((focus.steps().as_str(), focus.agreed()), (steps, true));
}

#[test]
fn a_review_of_the_users_change_that_agrees_needs_no_final() {
    let mut sim = review_of_own_change(&["a"]);
    let focus = sim.run(World::new(agreeable));
    assert_eq!((focus.steps().as_str(), focus.agreed()), ("a:review", true));
}

#[test]
fn no_objection_is_no_yes() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| {
        if order.agent.is_alpha() {
            agreeable(order)
        } else {
            without_verdict(order)
        }
    }));
    assert!(
        focus
            .steps()
            .ends_with("a:review a:final a:repair alpha:final")
    );
    assert_eq!(
        (focus.outcome(), &focus.last_stage().shortfall),
        (Outcome::Unreviewed, &Some(Shortfall::NoYes))
    );
}

#[rstest]
#[case(Unclear::Garbled("an odd verdict".into()), Outcome::Agreed)]
#[case(Unclear::MayObject("cut off".into()), Outcome::Unreviewed)]
fn a_repair_can_say_what_was_meant_but_cannot_take_back_a_possible_no(
    #[case] how: Unclear,
    #[case] outcome: Outcome,
) {
    let mut sim = plan(&["a", "b"]);
    let reply = |order: &CallOrder| {
        if turn(order) == ("a", Step::Final, 1) {
            unclear(order, how.clone())
        } else {
            agreeable(order)
        }
    };
    let focus = sim.run(World::new(reply).with_finals());
    assert_eq!(
        (focus.steps().matches("repair").count(), focus.outcome()),
        (1, outcome)
    );
}

#[rstest]
fn a_finding_outlasts_a_repair_that_fails_or_leaves_it_out(
    #[values(failed(FailureKind::Crash), prose("noise"), said(ReplyBlock { findings: Some(vec![]), ..ReplyBlock::default() }))]
    repair: CallResult,
) {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => said(ReplyBlock {
            unclear: Some(Unclear::MayObject("cut off".into())),
            ..review(order, vec![blocker("x")], RulingKind::Resolved)
        }),
        ("a", Step::Repair, _) => repair.clone(),
        _ => agreeable(order),
    }));
    assert_eq!(
        (focus.fates(), focus.last_stage().round),
        (vec![Fate::Resolved], 2)
    );
}

#[test]
fn a_final_that_cannot_be_read_takes_back_the_reviews_yes() {
    let mut sim = plan(&["a"]);
    let world = World::new(|order| match turn(order) {
        ("a", Step::Final | Step::Repair, _) => prose("On second thoughts, hm."),
        _ => agreeable(order),
    });
    let steer = |_: &mut Disk| {
        Deed::Order(Command::Steer {
            text: "go left".into(),
        })
    };
    let focus = sim.run(world.during("a", Step::Review, steer));
    assert_eq!(focus.outcome(), Outcome::Unreviewed);
}

#[test]
fn an_unclear_verdict_of_alphas_is_no_agreement() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("alpha", Step::Final | Step::Repair, _) => {
            unclear(order, Unclear::Garbled("its outcome is \"stuck\"".into()))
        }
        _ => agreeable(order),
    }));
    assert_eq!(focus.last_stage().shortfall, Some(Shortfall::UnclearAlpha));
}

#[rstest]
fn a_limit_that_meets_a_repair_loses_no_reply(
    #[values(1, 20_000)] seconds: i64,
    #[values(&["a"], &["a", "b"])] peers: &[&str],
) {
    let mut limit = Some(Failure {
        resets_at: Some(at(seconds + 3)),
        ..Failure::new(FailureKind::Quota, "")
    });
    let mut sim = job(&[StageKind::Plan], peers, |choices| {
        choices.autopilot = Some(true)
    });
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => prose("It ignores timeouts."),
        ("a", Step::Repair, _) => limit
            .take()
            .map_or_else(|| raises(order, blocker("x")), CallResult::Failed),
        _ => agreeable(order),
    }));
    let first_reviews = focus
        .calls
        .iter()
        .filter(|call| turn(&call.order) == ("a", Step::Review, 1));
    assert_eq!(
        (first_reviews.count(), focus.fates()),
        (1, vec![Fate::Resolved])
    );
}
