//! The order of calls in a stage, and waiting for agents.

use chrono::TimeDelta;
use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

#[test]
fn alpha_is_not_called_with_nothing_to_answer() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(agreeable));
    assert_eq!(focus.steps(), "alpha:draft a:draft a:review alpha:final");
    assert!(focus.agreed());
}

#[test]
fn an_unchanged_work_and_ledger_stop_the_rounds() {
    let mut sim = plan(&["a"]);
    let stage = sim
        .run(World::new(argument(
            blocker("x"),
            AnswerKind::Fixed,
            RulingKind::Upheld,
        )))
        .last_stage();
    assert_eq!((stage.ending, stage.round), (Some(Ending::NoProgress), 4));
}

#[test]
fn minor_findings_do_not_keep_a_stage_running() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(argument(
        minor("x"),
        AnswerKind::Fixed,
        RulingKind::Upheld,
    )));
    assert_eq!(
        (focus.last_stage().round, focus.fates(), focus.outcome()),
        (1, vec![Fate::Open], Outcome::Agreed)
    );
}

#[test]
fn a_blocker_in_the_finals_reopens_the_rounds() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(
        World::new(|order| match turn(order) {
            ("a", Step::Final, 1) => raises(order, blocker("late")),
            _ => agreeable(order),
        })
        .with_finals(),
    );
    assert!(
        focus
            .steps()
            .ends_with("a:final alpha:revise a:review a:final alpha:final")
    );
    assert_eq!(focus.outcome(), Outcome::Agreed);
}

#[test]
fn blocked_ends_the_flow() {
    let mut sim = job(StageKind::ALL, &["a"], |_| {});
    let focus = sim.run(World::new(|order| {
        said(ReplyBlock {
            outcome: Some(Advice::Blocked),
            ..approval(order)
        })
    }));
    assert_eq!(
        (focus.stages.len(), focus.outcome(), focus.state()),
        (1, Outcome::Blocked, State::Done)
    );
}

#[test]
fn a_slow_peer_holds_up_no_round_and_loses_no_finding() {
    let world = World::new(|order| match turn(order) {
        ("slow", Step::Review, 1) => raises(order, blocker("late")),
        ("a", Step::Review, round @ ..5) => raises(order, blocker(&round.to_string())),
        _ => agreeable(order),
    });
    let mut sim = plan(&["a", "slow"]);
    let focus = sim.run(world.seconds(|order| {
        if order.agent.as_str() == "slow" {
            100
        } else {
            10
        }
    }));
    let second_round = focus
        .calls
        .iter()
        .find(|call| call.order.round == 2)
        .unwrap();
    assert_eq!(second_round.started, at(130));
    assert_eq!(
        (focus.fates(), focus.outcome()),
        (vec![Fate::Resolved; 5], Outcome::Agreed)
    );
}

#[rstest]
#[case(true, State::Done)]
#[case(false, State::Waiting)]
fn only_autopilot_waits_out_a_long_quota(#[case] autopilot: bool, #[case] state: State) {
    let resets = at(0) + TimeDelta::hours(5);
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
        choices.autopilot = Some(autopilot)
    });
    let mut out = Some(Failure {
        resets_at: Some(resets),
        ..Failure::new(FailureKind::Quota, "")
    });
    let focus = sim.run(World::new(|order| {
        out.take()
            .map_or_else(|| agreeable(order), CallResult::Failed)
    }));
    assert_eq!(focus.state(), state);
    assert!(
        focus
            .calls
            .iter()
            .skip(2)
            .all(|call| call.started >= resets)
    );
}

#[test]
fn endless_rate_limits_end_in_a_question_to_the_human() {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
        choices.autopilot = Some(true)
    });
    let focus = sim.run(World::new(|_| failed(FailureKind::RateLimit)));
    assert!(focus.waits_for_resume() && focus.calls.len() <= 48);
}

#[rstest]
#[case(true, 5)]
#[case(false, 0)]
fn under_autopilot_an_unknown_error_is_waited_out_for_hours_before_it_fails_the_job(
    #[case] autopilot: bool,
    #[case] hours: i64,
) {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
        choices.autopilot = Some(autopilot)
    });
    let reply = |order: &CallOrder| {
        if order.agent.is_alpha() {
            failed(FailureKind::Unknown)
        } else {
            agreeable(order)
        }
    };
    let focus = sim.run(World::new(reply));
    assert_eq!(
        (
            focus.state(),
            (focus.updated - focus.opened).num_hours().min(5)
        ),
        (State::Failed, hours)
    );
}
