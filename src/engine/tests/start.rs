//! Jobs that wait for a time, for another job, or for room.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn after(predecessor: Option<Predecessor>) -> Sim {
    let start = StartSpec {
        after: Some("first".into()),
        ..StartSpec::default()
    };
    let mut sim = in_line(start, |_| {});
    sim.neighbours.predecessor = predecessor;
    sim
}

#[test]
fn nothing_is_made_or_called_before_its_time() {
    let start = StartSpec {
        at: Some(at(3600)),
        ..StartSpec::default()
    };
    let mut sim = in_line(start, |_| {});
    let focus = sim.run(World::new(lean));
    assert!(focus.agreed());
    assert_eq!(
        focus.schedule.began.as_ref().map(|began| began.at),
        Some(at(3600))
    );
    assert!(focus.calls[0].started >= at(3600));
    assert_eq!(sim.branchings.len(), 1);
    assert_eq!(sim.branchings[0].at, commit("head"));
}

#[rstest]
#[case(Some("result"), "result")]
#[case(None, "head")]
fn it_starts_from_the_result_of_the_job_before_it(
    #[case] result: Option<&str>,
    #[case] from: &str,
) {
    let mut sim = after(Some(Predecessor::Live));
    assert_eq!(sim.run(World::new(lean)).state(), State::Queued);
    assert!(sim.branchings.is_empty() && sim.focus.calls.is_empty());
    sim.neighbours.predecessor = Some(Predecessor::Agreed(result.map(commit)));
    assert!(sim.run(World::new(lean)).agreed());
    assert_eq!(sim.branchings[0].at, commit(from));
}

#[rstest]
#[case(Some(Predecessor::NotAgreed), "first, which was not agreed")]
#[case(Some(Predecessor::Unfinished), "first, which did not finish")]
#[case(None, "first, which is gone")]
fn it_stops_and_says_why_until_that_job_is_agreed(
    #[case] predecessor: Option<Predecessor>,
    #[case] why: &str,
) {
    let mut sim = after(predecessor);
    let focus = sim.run(World::new(lean));
    assert!(matches!(&focus.control.end, Some(End::Stopped(said)) if said.contains(why)));
    assert!(focus.calls.is_empty());
    assert_eq!(focus.as_predecessor(), Predecessor::Unfinished);
    sim.neighbours.predecessor = Some(Predecessor::Agreed(None));
    sim.act(Deed::Resume);
    assert!(sim.run(World::new(lean)).agreed());
}

#[test]
fn it_waits_for_room_and_takes_none_under_a_gate() {
    let mut sim = in_line(StartSpec::default(), |_| {});
    sim.neighbours.queue_is_full = true;
    assert_eq!(
        sim.run(World::new(lean)).as_member(at(0)).place,
        QueuePlace::InLine
    );
    sim.neighbours.queue_is_full = false;
    sim.disk.gates.insert("gate".into(), String::new());
    let focus = sim.run(World::new(lean));
    assert!(focus.awaits_turn());
    assert_eq!(focus.as_member(at(0)).place, QueuePlace::Paused);
    sim.act(Deed::Resume);
    assert!(sim.run(World::new(lean)).agreed());
}

#[test]
fn a_deadline_ends_a_job_that_is_still_in_line() {
    let mut sim = in_line(StartSpec::default(), |choices| {
        choices.until = Some(at(600))
    });
    sim.neighbours.queue_is_full = true;
    assert_eq!(sim.run(World::new(lean)).state(), State::Stopped);
    assert!(sim.branchings.is_empty() && sim.now <= at(600));
}

#[test]
fn git_that_fails_once_does_not_end_the_job() {
    let mut sim = in_line(StartSpec::default(), |_| {});
    let mut fails = true;
    let breaks = |op: &Op| matches!(op, Op::Branch(_)) && std::mem::take(&mut fails);
    assert!(sim.run(World::new(lean).breaks(breaks)).agreed());
}
