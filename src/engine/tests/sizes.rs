//! A ticket gets the calls that its size needs.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

/// A ticket with no flow, under `--autopilot`.
pub fn unsized_ticket(peers: &[&str]) -> Sim {
    ticket(StartSpec::default(), peers, |choices| {
        choices.flow = Some(vec![]);
        choices.autopilot = Some(true);
    })
}

pub fn sized(size: Size) -> impl Fn(&CallOrder) -> CallResult {
    move |order| match order.step {
        Step::Route => said(ReplyBlock {
            size: Some(size),
            ..ReplyBlock::default()
        }),
        _ => lean(order),
    }
}

#[rstest]
#[case(Size::Trivial, 3, 3)]
#[case(Size::Small, 5, 3)]
#[case(Size::Large, 23, 10)]
fn each_size_has_its_calls_and_a_follow_up_has_three(
    #[case] size: Size,
    #[case] calls: usize,
    #[case] steps: usize,
) {
    let mut sim = unsized_ticket(&["a", "b"]);
    let focus = sim.run(World::new(sized(size)));
    assert!(focus.is_ready());
    assert_eq!(
        (focus.calls.len(), focus.calls_in_a_row(None), focus.size()),
        (calls, steps, Some(size))
    );

    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    let focus = sim.run(World::new(lean));
    assert!(focus.is_ready());
    assert!(focus.steps().ends_with(" alpha:draft a:review b:review"));
    assert_eq!(focus.calls.len(), calls + 3);
}

#[rstest]
#[case(Size::Trivial, 20, Size::Trivial, 1)]
#[case(Size::Trivial, 21, Size::Small, 2)]
#[case(Size::Trivial, 401, Size::Large, 6)]
#[case(Size::Small, 400, Size::Small, 2)]
#[case(Size::Small, 401, Size::Large, 6)]
fn a_change_that_outgrows_its_size_gets_more_review(
    #[case] claimed: Size,
    #[case] lines: u64,
    #[case] size: Size,
    #[case] reviews: usize,
) {
    let mut sim = unsized_ticket(&["a", "b", "c"]);
    sim.disk.lines = lines;
    let focus = sim.run(World::new(sized(claimed)));
    assert_eq!(
        (focus.agreed(), focus.size(), focus.count(Step::Review)),
        (true, Some(size), reviews)
    );
}

#[test]
fn a_change_can_outgrow_its_size_in_a_revision() {
    let mut sim = unsized_ticket(&["a", "b"]);
    let reply = |order: &CallOrder| match turn(order) {
        ("a", Step::Review, 1) => raises(order, blocker("x")),
        _ => sized(Size::Trivial)(order),
    };
    let write = |order: &CallOrder, disk: &mut Disk| {
        disk.edit_tree();
        disk.lines = if order.step == Step::Revise { 50 } else { 1 };
    };
    let focus = sim.run(World::new(reply).write(write));
    assert_eq!(
        focus.steps(),
        "alpha:route alpha:draft a:review alpha:revise a:review b:review"
    );
}

#[test]
fn a_large_follow_up_gets_a_second_round() {
    let mut sim = unsized_ticket(&["a", "b"]);
    sim.run(World::new(sized(Size::Trivial)));
    sim.disk.lines = 401;
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert_eq!(sim.run(World::new(lean)).count(Step::Review), 1 + 4);
}

#[rstest]
#[case(failed(FailureKind::Crash))]
#[case(failed(FailureKind::Quota))]
#[case(prose("noise"))]
fn another_peer_steps_in_for_the_only_reviewer(#[case] from_a: CallResult) {
    let mut sim = unsized_ticket(&["a", "b"]);
    let reply = |order: &CallOrder| match order.agent.as_str() {
        "a" => from_a.clone(),
        _ => sized(Size::Trivial)(order),
    };
    let focus = sim.run(World::new(reply));
    assert!(focus.agreed(), "{}", focus.steps());
    assert_eq!(focus.count(Step::Review), 2);
}

#[test]
fn the_peer_that_can_write_tests_is_the_one_that_drafts() {
    let mut sim = unsized_ticket(&["a", "b", "c"]);
    sim.disk
        .edit_settings(|settings| settings.roster.peers[2].options.mode = Mode::PairCode);
    let focus = sim.run(World::new(sized(Size::Small)));
    assert_eq!(
        focus.steps(),
        "alpha:route alpha:draft c:draft c:review a:review"
    );
}

#[test]
fn thorough_is_obeyed_whatever_the_size() {
    let mut sim = unsized_ticket(&["a", "b"]);
    sim.disk
        .edit_settings(|settings| settings.choices.quiet = Some(Choices::THOROUGH));
    let focus = sim.run(World::new(sized(Size::Trivial)));
    assert_eq!(
        (focus.count(Step::Draft), focus.count(Step::Review)),
        (3, 6)
    );
}

#[rstest]
#[case(None, &[], StageKind::ALL)]
#[case(None, &[StageKind::Plan], &[StageKind::Plan])]
#[case(Some(Size::Trivial), &[StageKind::Ask], &[StageKind::Ask])]
#[case(Some(Size::Small), &[StageKind::Plan, StageKind::Execute], &[StageKind::Execute])]
fn a_flow_is_still_read_and_with_neither_all_stages_run(
    #[case] size: Option<Size>,
    #[case] flow: &[StageKind],
    #[case] stages: &[StageKind],
) {
    let reply = |order: &CallOrder| match order.step {
        Step::Route => said(ReplyBlock {
            size,
            flow: flow.into(),
            ..ReplyBlock::default()
        }),
        _ => lean(order),
    };
    let mut sim = unsized_ticket(&["a"]);
    let focus = sim.run(World::new(reply));
    let ran: Vec<_> = focus.stages.iter().map(Stage::kind).collect();
    assert_eq!((&ran[..], focus.count(Step::Repair)), (stages, 0));
}

#[test]
fn a_ticket_is_sized_at_once_however_long_it_then_waits() {
    let mut sim = unsized_ticket(&["a"]);
    sim.neighbours.queue_is_full = true;
    let focus = sim.run(World::new(sized(Size::Small)));
    assert_eq!(
        (focus.steps().as_str(), focus.state()),
        ("alpha:route", State::Queued)
    );
    assert_eq!(
        sim.specs[0].workplace,
        Workplace::SharedStart(commit("head"))
    );
    assert_eq!(sim.specs[0].access, Access::Read);
    assert!(sim.branchings.is_empty());
}

#[test]
fn while_alpha_is_away_a_ticket_waits_in_line_and_not_for_the_user() {
    let mut sim = unsized_ticket(&["a"]);
    sim.neighbours.queue_is_full = true;
    let focus = sim.run(World::new(|_| failed(FailureKind::Login)));
    assert!(!focus.waits_for_resume());
    assert_eq!(focus.as_member(at(0)).place, QueuePlace::InLine);
}
