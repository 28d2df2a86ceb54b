//! A job's status and verbs, dropping it, and whether it is still as it was shown.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;
use crate::text;

fn job_that_is(word: &str) -> Sim {
    let mut sim = match word {
        "a review" => review_of_own_change(&["a"]),
        _ => on_a_branch(&[StageKind::Execute]),
    };
    match word {
        "at work" => {}
        "failed" => _ = sim.run(World::new(|_| failed(FailureKind::Crash))),
        "disputed" => {
            _ = sim.run(World::new(argument(
                blocker("x"),
                AnswerKind::Rejected,
                RulingKind::Upheld,
            )))
        }
        _ => _ = sim.run(World::new(lean)),
    }
    match word {
        "held" => sim.focus.control.holds.push(Hold {
            kind: HoldKind::NotRun,
            text: String::new(),
            places: vec![],
        }),
        "landed" => sim.land(LandedOn::Branch("main".into())),
        "dropped" => sim.act(Deed::Order(Command::Drop)),
        _ => {}
    }
    sim
}

#[rstest]
#[case("ready", Circumstance::AsLogged, "ready: land revise drop")]
#[case("ready", Circumstance::ConflictsWithHead, "does not fit: revise drop")]
#[case("held", Circumstance::AsLogged, "held: land revise drop")]
#[case("disputed", Circumstance::AsLogged, "disputed: answer revise drop")]
#[case("failed", Circumstance::AsLogged, "failed: resume revise drop")]
#[case("at work", Circumstance::AsLogged, "running: steer pause stop drop")]
#[case("at work", Circumstance::CutOff, "cut off: resume steer stop drop")]
#[case("landed", Circumstance::AsLogged, "landed, unlisted: ")]
#[case("dropped", Circumstance::AsLogged, "dropped, unlisted: undrop")]
#[case("dropped", Circumstance::Cleaned, "dropped, unlisted: ")]
#[case("a review", Circumstance::InHead, "done, unlisted: ")]
fn each_status_has_its_verbs(
    #[case] job: &str,
    #[case] circumstance: Circumstance,
    #[case] expected: &str,
) {
    let focus = job_that_is(job).focus;
    let listing = if focus.is_listed(circumstance) {
        ""
    } else {
        ", unlisted"
    };
    let verbs = text::list(focus.verbs(circumstance), " ");
    assert_eq!(
        format!("{}{listing}: {verbs}", focus.situation(circumstance)),
        expected
    );
}

#[rstest]
fn nothing_is_spent_on_a_dropped_job_and_it_does_not_land(
    #[values("ready", "disputed", "failed", "at work")] job: &str,
) {
    let mut sim = job_that_is(job);
    sim.act(Deed::Order(Command::Drop));
    let calls = sim.focus.calls.len();
    sim.act(Deed::Order(Command::Resume { retry: true }));
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    let focus = sim.run(World::new(lean)).clone();
    assert_eq!((focus.calls.len(), sim.refusals.len()), (calls, 2));
    assert!(focus.end().is_some() && focus.may_land(true).is_err());
    assert_eq!(focus.as_predecessor(), Predecessor::Dropped);
    assert!(riders(&[focus], "main").is_empty());
}

#[test]
fn a_drop_is_undone_whole_and_a_landed_job_is_not_dropped() {
    let mut sim = job_that_is("dropped");
    let facts = || CleanFacts {
        drops_unlanded: false,
        is_awaited: false,
        user_has_change: || false,
    };
    assert_eq!(sim.focus.why_it_is_kept(facts()), None);
    sim.act(Deed::Order(Command::Undrop));
    assert!(sim.focus.is_ready_to_land());
    assert_eq!(
        sim.focus.why_it_is_kept(facts()),
        Some(KeepReason::NotLanded)
    );
    let landed = job_that_is("landed").focus;
    assert!(landed.may_be_dropped(|| true).is_err() && landed.may_be_dropped(|| false).is_ok());
}

#[test]
fn only_a_plain_jobs_own_change_is_taken_out_of_the_checkout() {
    let mut plain = execute(&["a"]);
    assert_eq!(plain.run(World::new(lean)).work_in_the_checkout().len(), 1);
    for other in ["ready", "a review"] {
        assert!(job_that_is(other).focus.work_in_the_checkout().is_empty());
    }
}

#[test]
fn a_follow_up_or_a_new_hold_outdates_what_was_shown() {
    let mut sim = job_that_is("ready");
    let (version, turn) = (sim.focus.version_mark(), sim.focus.turn_mark());
    let is_as_shown = |focus: &Focus| focus.only_the_shown(&[focus], &version).is_ok();
    assert!(is_as_shown(&sim.focus) && sim.focus.require_turn(&turn).is_ok());
    assert!(!is_as_shown(&job_that_is("held").focus));
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert!(sim.focus.require_turn(&turn).is_err());
    assert!(!is_as_shown(sim.run(World::new(lean))));
}
