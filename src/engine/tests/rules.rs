//! One test for each rule of the rounds.

use chrono::TimeDelta;
use rstest::rstest;

use super::sim::*;
use crate::engine::*;

fn job(flow: &[StageKind], peers: &[&str], change: impl FnOnce(&mut Choices)) -> Sim {
    let mut choices = Choices { flow: Some(flow.to_vec()), ..Choices::default() };
    change(&mut choices);
    Sim::new(settings(peers, choices))
}

fn plan(peers: &[&str]) -> Sim {
    job(&[StageKind::Plan], peers, |choices| choices.rounds = Some(10))
}

fn steps(focus: &Focus) -> String {
    focus
        .calls
        .iter()
        .map(|call| format!("{}:{}", call.order.agent, call.order.step))
        .collect::<Vec<_>>()
        .join(" ")
}

fn outcome(focus: &Focus) -> Outcome {
    focus.stages.last().unwrap().outcome.unwrap()
}

fn fates(focus: &Focus) -> Vec<Fate> {
    focus.ledger.iter().map(|finding| finding.fate).collect()
}

/// Peer `a` raises `objection` in round 1 and rules `ruling` from then on; alpha always gives `answer`.
fn argument(
    objection: Objection,
    answer: AnswerKind,
    ruling: RulingKind,
) -> impl FnMut(&Order) -> CallResult {
    move |order| match (order.agent.as_str(), order.step, order.round) {
        ("alpha", ..) => said(answers(order, answer)),
        ("a", Step::Review, 1) => said(review(order, vec![objection.clone()], ruling)),
        _ => said(review(order, vec![], ruling)),
    }
}

#[test]
fn alpha_is_not_called_with_nothing_to_answer() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(&mut agreeable);
    assert_eq!(steps(focus), "alpha:draft a:draft a:review a:final alpha:final");
    assert!(focus.agreed());
}

#[rstest]
#[case(AnswerKind::Fixed, RulingKind::Resolved, Fate::Resolved, Outcome::Agreed)]
#[case(AnswerKind::Rejected, RulingKind::Withdrawn, Fate::Withdrawn, Outcome::Agreed)]
#[case(AnswerKind::Deferred, RulingKind::Withdrawn, Fate::FollowUp, Outcome::Agreed)]
#[case(AnswerKind::Rejected, RulingKind::Upheld, Fate::Disputed, Outcome::Disputed)]
#[case(AnswerKind::Deferred, RulingKind::Upheld, Fate::Disputed, Outcome::Disputed)]
#[case(AnswerKind::Fixed, RulingKind::Upheld, Fate::Open, Outcome::RoundLimit)]
fn an_answer_and_a_ruling_make_a_fate(
    #[case] answer: AnswerKind,
    #[case] ruling: RulingKind,
    #[case] fate: Fate,
    #[case] expected: Outcome,
) {
    let mut sim = plan(&["a"]);
    let focus = sim.run(&mut argument(blocker("x"), answer, ruling));
    assert_eq!((fates(focus), outcome(focus)), (vec![fate], expected));
}

#[test]
fn an_unchanged_work_and_ledger_stop_the_rounds() {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| choices.autopilot = Some(true));
    let stage = &sim.run(&mut argument(blocker("x"), AnswerKind::Fixed, RulingKind::Upheld)).stages[0];
    assert_eq!((stage.ending, stage.round), (Some(Ending::NoProgress), 4));
}

#[test]
fn minor_findings_do_not_keep_a_stage_running() {
    let mut sim = plan(&["a"]);
    let minor = Objection { severity: Severity::Minor, ..blocker("x") };
    let focus = sim.run(&mut argument(minor, AnswerKind::Fixed, RulingKind::Upheld));
    assert_eq!((focus.stages[0].round, fates(focus), outcome(focus)), (1, vec![Fate::Open], Outcome::Agreed));
}

#[test]
fn a_settled_finding_raised_again_is_not_new() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(&mut |order: &Order| match order.step {
        Step::Review if order.round == 1 => {
            said(review(order, vec![blocker("Retries a POST")], RulingKind::Resolved))
        }
        Step::Review => said(review(order, vec![blocker("retries a POST!")], RulingKind::Resolved)),
        _ => agreeable(order),
    });
    assert_eq!((fates(focus), outcome(focus)), (vec![Fate::Resolved], Outcome::Agreed));
}

#[test]
fn only_the_author_closes_a_finding() {
    let mut sim = plan(&["a", "b"]);
    let mut a = argument(blocker("x"), AnswerKind::Fixed, RulingKind::Upheld);
    let focus = sim.run(&mut |order: &Order| match order.agent.as_str() {
        "b" => agreeable(&Order { findings: vec![FindingId(1)], ..order.clone() }),
        _ => a(order),
    });
    assert_eq!(fates(focus), [Fate::Open]);
}

#[test]
fn a_finding_passes_on_when_its_author_is_gone() {
    let mut sim = plan(&["a", "b"]);
    let mut rest = argument(blocker("x"), AnswerKind::Fixed, RulingKind::Resolved);
    let focus = sim.run(&mut |order: &Order| match order.agent.as_str() {
        "a" if order.round > 1 => failed(FailureKind::Missing),
        _ => rest(order),
    });
    let finding = focus.ledger.get(FindingId(1)).unwrap();
    assert_eq!((&finding.owner, finding.fate, outcome(focus)), (&id("b"), Fate::Resolved, Outcome::Agreed));
}

#[test]
fn a_blocker_in_the_finals_reopens_the_rounds() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(&mut |order: &Order| match (order.agent.as_str(), order.step, order.round) {
        ("a", Step::Final, 1) => said(review(order, vec![blocker("late")], RulingKind::Resolved)),
        _ => agreeable(order),
    });
    assert!(steps(focus).ends_with("a:final alpha:revise a:review a:final alpha:final"));
    assert_eq!(outcome(focus), Outcome::Agreed);
}

#[test]
fn a_final_that_disagrees_is_a_dispute() {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(&mut |order: &Order| match (order.agent.as_str(), order.step) {
        ("a", Step::Final) => {
            said(Block { verdict: Some(Position::Disagree), ..review(order, vec![], RulingKind::Resolved) })
        }
        _ => agreeable(order),
    });
    assert_eq!((fates(focus), outcome(focus)), (vec![Fate::Disputed], Outcome::Disputed));
}

#[test]
fn blocked_ends_the_flow() {
    let mut sim = job(StageKind::ALL, &["a"], |_| {});
    let focus = sim.run(&mut |order: &Order| {
        said(Block { outcome: Some(Advice::Blocked), ..review(order, vec![], RulingKind::Resolved) })
    });
    assert_eq!((focus.stages.len(), outcome(focus), focus.state()), (1, Outcome::Blocked, State::Done));
}

#[test]
fn a_slow_peer_holds_up_no_round_and_loses_no_finding() {
    struct Slow;
    impl World for Slow {
        fn call(&mut self, order: &Order) -> (CallResult, i64) {
            let result = match (order.agent.as_str(), order.step) {
                ("slow", Step::Review) if order.round == 1 => {
                    said(review(order, vec![blocker("late")], RulingKind::Resolved))
                }
                ("a", Step::Review) if order.round < 5 => {
                    said(review(order, vec![blocker(&order.round.to_string())], RulingKind::Resolved))
                }
                _ => agreeable(order),
            };
            (result, if order.agent.as_str() == "slow" { 100 } else { 10 })
        }
    }
    let mut sim = plan(&["a", "slow"]);
    let focus = sim.run(&mut Slow);
    let second_round = focus.calls.iter().find(|call| call.order.round == 2).unwrap();
    assert_eq!(second_round.started, Time::UNIX_EPOCH + TimeDelta::seconds(130));
    assert_eq!((fates(focus), outcome(focus)), (vec![Fate::Resolved; 5], Outcome::Agreed));
}

#[rstest]
#[case(true, State::Done)]
#[case(false, State::Waiting)]
fn only_autopilot_waits_out_a_long_quota(#[case] autopilot: bool, #[case] state: State) {
    let resets = Time::UNIX_EPOCH + TimeDelta::hours(5);
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| choices.autopilot = Some(autopilot));
    let mut out = Some(Failure { resets_at: Some(resets), ..Failure::new(FailureKind::Quota, "") });
    let focus = sim.run(&mut |order: &Order| out.take().map_or_else(|| agreeable(order), CallResult::Failed));
    assert_eq!(focus.state(), state);
    assert!(focus.calls.iter().skip(2).all(|call| call.started >= resets));
}

#[test]
fn endless_rate_limits_end_in_a_question_to_the_human() {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| choices.autopilot = Some(true));
    let focus = sim.run(&mut |_: &Order| failed(FailureKind::RateLimit));
    assert!(focus.parked() && focus.calls.len() <= 48);
}

#[rstest]
#[case(true, 5)]
#[case(false, 0)]
fn under_autopilot_an_unknown_error_is_waited_out_for_hours_before_it_fails_the_job(
    #[case] autopilot: bool,
    #[case] hours: i64,
) {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| choices.autopilot = Some(autopilot));
    let focus = sim.run(&mut |order: &Order| {
        if order.agent.is_alpha() { failed(FailureKind::Unknown) } else { agreeable(order) }
    });
    assert_eq!((focus.state(), (focus.updated - focus.opened).num_hours().min(5)), (State::Failed, hours));
}

#[test]
fn twenty_tasks_are_each_reviewed_and_then_the_whole() {
    let mut sim =
        job(&[StageKind::Plan, StageKind::Execute], &["a"], |choices| choices.verify = Some("test".into()));
    let focus = sim.run(&mut |order: &Order| match (order.agent.is_alpha(), order.step) {
        (true, Step::Final) => {
            said(Block { tasks: vec!["step".into(); 20], ..answers(order, AnswerKind::Fixed) })
        }
        _ => agreeable(order),
    });
    let reviewed: Vec<_> = focus
        .stage_calls(1)
        .iter()
        .filter(|call| call.order.step == Step::Review)
        .map(|call| call.order.task)
        .collect();
    assert_eq!(reviewed, (0..20).map(Some).chain([None]).collect::<Vec<_>>());
    assert!(focus.agreed());
}

#[test]
fn a_fault_that_comes_back_is_opened_again() {
    struct Regress;
    impl World for Regress {
        fn call(&mut self, order: &Order) -> (CallResult, i64) {
            let findings = match (order.step, order.round) {
                (Step::Review, 1) => vec![Objection { repro: Some("check".into()), ..blocker("first") }],
                (Step::Review, 2) => vec![blocker("second")],
                _ => return (agreeable(order), 1),
            };
            (said(review(order, findings, RulingKind::Resolved)), 1)
        }

        fn check(&mut self, _: &Check, version: usize) -> Light {
            if version.is_multiple_of(2) { Light::Green } else { Light::Red }
        }
    }
    let mut sim = job(&[StageKind::Execute], &["a"], |choices| choices.rounds = Some(10));
    let focus = sim.run(&mut Regress);
    assert_eq!((focus.stages[0].versions.len(), outcome(focus)), (4, Outcome::Agreed));
}
