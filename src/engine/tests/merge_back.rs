//! A job with no branch builds in a copy of the checkout, and its change goes back once.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn place_of(sim: &Sim, is_wanted: impl Fn(&Event) -> bool) -> usize {
    let mut events = sim.log.iter();
    events.position(|(_, event)| is_wanted(event)).unwrap()
}

#[test]
fn the_checkout_is_copied_for_execute_and_gets_the_change_before_the_next_stage() {
    let mut sim = job(StageKind::ALL, &["a"], |_| {});
    assert!(sim.run(World::new(agreeable)).agreed());
    let began = |kind| place_of(&sim, |it| *it == Event::StageStarted { stage: kind });
    let order = [
        began(StageKind::Execute),
        place_of(&sim, |it| matches!(it, Event::CopyMade { .. })),
        place_of(&sim, |it| matches!(it, Event::MergedBack { .. })),
        began(StageKind::Ask),
    ];
    assert!(order.is_sorted(), "{order:?}");
    assert_eq!((sim.copyings.len(), sim.merges.len()), (1, 1));
    assert_eq!(sim.merges[0].last.commit, commit("1001"));
}

#[test]
fn a_change_that_is_not_agreed_goes_back_too() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(|order| match order.judges() {
        true => failed(FailureKind::Crash),
        false => agreeable(order),
    }));
    assert_eq!((focus.agreed(), sim.merges.len()), (false, 1));
}

#[test]
fn a_job_that_is_stopped_keeps_its_change_in_its_copy() {
    let mut sim = execute(&["a"]);
    sim.run(World::new(agreeable).during("a", Step::Review, |_| Deed::Order(Command::Stop)));
    assert_eq!((sim.focus.state(), sim.merges.len()), (State::Stopped, 0));
    sim.act(Deed::Resume);
    assert!(sim.run(World::new(agreeable)).agreed());
    assert_eq!((sim.copyings.len(), sim.merges.len()), (1, 1));
}

#[test]
fn a_merge_back_that_outlasts_the_deadline_is_left_to_resume() {
    let mut sim = job(&[StageKind::Execute], &["a"], |it| it.until = Some(at(100)));
    let focus = sim.run(World::new(agreeable).breaks(|op| matches!(op, Op::MergeBack(_))));
    let why = "the deadline passed before its change was merged into your checkout";
    assert_eq!(focus.control.end, Some(End::Stopped(why.into())));
    assert_eq!(focus.poll(at(1000)), []);
    assert_eq!(focus.current_tree(), CurrentTree::JobsCopy);
    let calls = focus.calls.len();
    sim.act(Deed::Resume);
    assert!(sim.run(World::new(agreeable)).agreed());
    assert_eq!((sim.merges.len(), sim.focus.calls.len()), (1, calls));
}

#[rstest]
#[case::a_branch(on_a_branch(&[StageKind::Execute]))]
#[case::a_review(review_of_own_change(&["a"]))]
#[case::a_plan(plan(&["a"]))]
fn nothing_is_written_to_the_checkout_by(#[case] mut sim: Sim) {
    assert!(sim.run(World::new(agreeable)).agreed());
    assert_eq!(sim.merges, []);
}

fn conflicted() -> Sim {
    let mut sim = execute(&["a"]);
    sim.disk.obstacle = Some(Obstacle::Conflicts(vec!["file".into()]));
    assert_eq!(sim.run(World::new(agreeable)).state(), State::Done);
    sim
}

#[test]
fn a_change_that_met_an_obstacle_waits_for_the_user() {
    let mut sim = conflicted();
    assert_eq!(
        sim.focus.current_tree(),
        CurrentTree::Commit(commit("1001"))
    );
    assert!(sim.focus.delivery.unmerged.is_some());
    assert!(sim.feed(Input::Command(Command::Applied)));
    assert_eq!((&sim.focus.delivery.unmerged, sim.merges.len()), (&None, 1));
}

#[test]
fn the_next_pass_goes_on_from_a_change_that_the_checkout_lacks() {
    let mut sim = conflicted();
    sim.disk.obstacle = None;
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert!(sim.run(World::new(agreeable)).delivery.unmerged.is_none());
    let (work, _) = sim.copyings[1].unmerged.clone().unwrap();
    assert_eq!(work, commit("1001"));
    assert_eq!(sim.merges[1].from, sim.merges[0].from);
}
