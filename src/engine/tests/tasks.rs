//! A plan that is built task by task.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn build(peers: &[&str]) -> Sim {
    job(&[StageKind::Plan, StageKind::Execute], peers, |choices| {
        choices.autopilot = Some(true)
    })
}

fn planning(tasks: usize, order: &CallOrder) -> CallResult {
    if order.agent.is_alpha() {
        said(ReplyBlock {
            tasks: vec!["step".into(); tasks],
            ..summary(order)
        })
    } else {
        lean(order)
    }
}

#[rstest]
fn each_is_reviewed_while_the_next_is_built_and_then_the_whole(#[values(2, 3, 20)] tasks: usize) {
    let mut sim = build(&["a", "b"]);
    let focus = sim.run(World::new(|order| planning(tasks, order)).seconds(|_| 60));
    assert_eq!(
        (
            focus.calls_in_a_row(Some(focus.last_stage())),
            focus.agreed()
        ),
        (tasks + 2, true)
    );
    let reviews = sim.specs.iter().filter(|spec| {
        let order = &spec.id.order;
        order.stage == Some(StageId(1)) && turn(order).0 == "a" && order.step == Step::Review
    });
    let shown: Vec<_> = reviews
        .map(|spec| (spec.id.order.task, spec.seen))
        .collect();
    let of_tasks = (0..tasks - 1).map(|task| (Some(TaskId(task)), Some(VersionId(task))));
    let of_the_whole = [(None, None), (None, Some(VersionId(tasks)))];
    assert_eq!(shown, of_tasks.chain(of_the_whole).collect::<Vec<_>>());
}

#[rstest]
#[case::in_time_for_the_next_task(5, Step::Draft)]
#[case::some_tasks_later(25, Step::Draft)]
#[case::after_the_last(500, Step::Revise)]
fn a_late_blocker_on_an_early_task_is_answered_and_ruled_on(
    #[case] seconds: i64,
    #[case] answered_in: Step,
    #[values(RulingKind::Resolved, RulingKind::Upheld)] ruling: RulingKind,
) {
    let is_of_the_first =
        |order: &CallOrder| order.step == Step::Review && order.task == Some(TaskId(0));
    let world = World::new(|order| match order.step {
        _ if is_of_the_first(order) => raises(order, blocker("early")),
        Step::Review | Step::Final => said(review(order, vec![], ruling)),
        _ => planning(6, order),
    });
    let mut sim = build(&["a"]);
    let focus = sim.run(world.seconds(|order| if is_of_the_first(order) { seconds } else { 10 }));
    let answer = &focus.ledger.get(FindingId(1)).unwrap().thread[1];
    assert_eq!(focus.calls[answer.call.unwrap().0].order.step, answered_in);
    assert_eq!(focus.agreed(), ruling == RulingKind::Resolved);

    let calls = focus.stage_calls(focus.last_stage());
    let whole = calls
        .iter()
        .find(|it| it.order.judges() && it.order.task.is_none())
        .unwrap();
    assert!(
        focus.calls[..whole.id.0]
            .iter()
            .all(|it| it.ended <= Some(whole.started))
    );
}

#[test]
fn a_finding_that_alpha_passes_over_while_it_builds_gets_a_revision() {
    let mut sim = build(&["a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) if order.task.is_some() => raises(order, blocker("early")),
        ("alpha", Step::Draft, _) if order.writes => prose("Built."),
        _ => planning(4, order),
    }));
    assert_eq!(
        (focus.count(Step::Revise), focus.fates()),
        (1, vec![Fate::Resolved])
    );
}

#[test]
fn nothing_is_built_or_reviewed_on_a_task_that_stays_red() {
    let mut sim = build(&["a"]);
    let world = World::new(|order| planning(3, order));
    let focus = sim.run(world.check(|check, _| match check {
        CheckReason::Verify => CheckExit::Failed,
        _ => CheckExit::Passed,
    }));
    let calls = focus.stage_calls(focus.last_stage());
    assert!(
        calls
            .iter()
            .all(|it| it.order.task == Some(TaskId(0)) && !it.order.judges())
    );
    assert_eq!(focus.last_stage().ending, Some(Ending::Red));
}
