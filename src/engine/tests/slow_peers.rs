//! Going on without a slow peer costs no agreement.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

/// `fast` finds a fault in each of its first `fast_faults` reviews, and `slow` likewise.
fn run(grace: u64, seconds: i64, fast_faults: u32, slow_faults: u32) -> Focus {
    let mut sim = job(&[StageKind::Plan], &["fast", "slow"], |choices| {
        (choices.rounds, choices.grace) = (Some(6), Some(grace));
    });
    let mut left = [fast_faults, slow_faults];
    let world = World::new(|order| {
        let left = &mut left[usize::from(order.agent.as_str() == "slow")];
        if order.agent.is_alpha() {
            // A document that differs each time.
            let block = Some(summary(order));
            let prose = order.round.to_string();
            CallResult::Replied(Box::new(Reply {
                prose,
                block,
                patch: None,
            }))
        } else if order.step == Step::Review && *left > 0 {
            *left -= 1;
            raises(order, blocker(&format!("{}{left}", order.agent)))
        } else {
            lean(order)
        }
    });
    let is_slow = |order: &CallOrder| order.agent.as_str() == "slow";
    sim.run(world.seconds(|order| if is_slow(order) { seconds } else { 10 }))
        .clone()
}

#[rstest]
fn what_waiting_would_agree_on_is_agreed_with_no_more_reviews_than_the_limit(
    #[values(14, 18, 25, 33, 45, 70, 100, 500)] seconds: i64,
) {
    for fast_faults in 0..=4 {
        for slow_faults in 0..=4 {
            assert!(run(9999, seconds, fast_faults, slow_faults).agreed());
            let focus = run(3, seconds, fast_faults, slow_faults);
            assert!(
                focus.agreed(),
                "{fast_faults}, {slow_faults}: {}",
                focus.steps()
            );
            for peer in ["fast", "slow"] {
                assert!(focus.steps().matches(&format!("{peer}:review")).count() <= 5);
            }
        }
    }
}

#[test]
fn a_slow_peer_that_never_stops_objecting_still_meets_the_limit() {
    let focus = run(3, 100, 3, 99);
    assert_eq!(focus.outcome(), Outcome::RoundLimit);
    assert_eq!(focus.steps().matches("slow:review").count(), 5);
}

#[rstest]
fn so_it_is_for_code_in_tasks_with_minor_findings(
    #[values(14, 25, 70, 500)] seconds: i64,
    #[values(0, 3)] tasks: usize,
    #[values(minor, blocker)] finding: fn(&str) -> Objection,
) {
    for faults in 0..=2 {
        let mut sim = job(
            &[StageKind::Plan, StageKind::Execute],
            &["fast", "slow"],
            |choices| {
                (choices.autopilot, choices.rounds, choices.grace) = (Some(true), Some(6), Some(3));
            },
        );
        let mut left = [faults, faults];
        let world = World::new(|order| {
            let left = &mut left[usize::from(order.agent.as_str() == "slow")];
            if order.agent.is_alpha() {
                said(ReplyBlock {
                    tasks: vec!["a step".into(); tasks],
                    ..summary(order)
                })
            } else if order.stage == Some(StageId(1)) && order.step == Step::Review && *left > 0 {
                *left -= 1;
                raises(order, finding(&format!("{}{left}", order.agent)))
            } else {
                lean(order)
            }
        });
        let is_slow = |order: &CallOrder| order.agent.as_str() == "slow";
        let focus = sim.run(world.seconds(|order| if is_slow(order) { seconds } else { 10 }));
        assert!(focus.agreed(), "{faults}: {}", focus.steps());
    }
}
