//! What the tickets of a queue share.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

const WORKING: QueuePlace = QueuePlace::Working {
    is_short_of_quota: false,
};
const SHORT: QueuePlace = QueuePlace::Working {
    is_short_of_quota: true,
};

#[rstest]
#[case(&[], &[], true)]
#[case(&[WORKING], &[], true)]
#[case(&[WORKING], &[WORKING], false)]
#[case(&[WORKING, QueuePlace::InLine], &[], false)]
#[case(&[WORKING], &[QueuePlace::InLine], true)]
#[case(&[WORKING, QueuePlace::Paused, QueuePlace::NotDue, QueuePlace::Over], &[], true)]
#[case(&[], &[QueuePlace::Sizing], false)]
#[case(&[SHORT], &[], false)]
#[case(&[], &[SHORT], false)]
fn two_run_at_once_in_order_unless_quota_is_short(
    #[case] ahead: &[QueuePlace],
    #[case] behind: &[QueuePlace],
    #[case] has_room: bool,
) {
    let members = |places: &[QueuePlace]| -> Vec<_> {
        let member = |&place| QueueMember {
            place,
            spent_usd: 0.0,
        };
        places.iter().map(member).collect()
    };
    for (calls, calls_of_one_vendor, peers) in [(16, 2, 1), (7, 4, 3)] {
        let capacity = Capacity {
            calls,
            calls_of_one_vendor,
            peers,
        };
        assert_eq!(
            capacity.has_room(&members(ahead), &members(behind)),
            has_room
        );
    }
}

#[test]
fn one_job_runs_however_few_calls_are_allowed() {
    let capacity = Capacity {
        calls: 1,
        calls_of_one_vendor: 4,
        peers: 3,
    };
    assert!(capacity.has_room(&[], &[]));
}

#[rstest]
#[case(70.0, 100, false)]
#[case(80.0, 100, true)]
#[case(80.0, 0, false)]
fn under_a_quarter_of_a_limit_is_short_until_it_resets(
    #[case] used_percent: f64,
    #[case] resets: i64,
    #[case] is_short_of_quota: bool,
) {
    let mut sim = in_line(StartSpec::default(), |choices| {
        choices.gate = Some(GateMode::Always)
    });
    let mut focus = sim.run(World::new(lean)).clone();
    focus.control.gates.clear();
    focus.calls[0].usage.quota = Some(Quota {
        windows: vec![QuotaWindow {
            name: "5-hour".into(),
            used_percent,
            resets_at: at(resets),
            model: None,
        }],
        extra_usage_until: None,
    });
    assert_eq!(
        focus.as_member(at(50)).place,
        QueuePlace::Working { is_short_of_quota }
    );
}

#[test]
fn what_the_others_spent_counts_against_the_budget() {
    let mut sim = in_line(StartSpec::default(), |choices| choices.budget = Some(5.0));
    sim.neighbours.others_spent_usd = 5.0;
    let focus = sim.run(World::new(lean));
    assert_eq!((focus.state(), focus.calls.len()), (State::Stopped, 0));
    assert!(sim.branchings.is_empty());
}

#[test]
fn a_job_that_is_given_more_to_do_has_left_its_queue() {
    let mut sim = in_line(StartSpec::default(), |choices| choices.budget = Some(5.0));
    assert!(sim.run(World::new(lean)).agreed());
    sim.neighbours.others_spent_usd = 5.0;
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.agreed(), focus.stages.len(), focus.queue_id()),
        (true, 2, None)
    );
}
