//! Jobs that move to another machine.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn take(sim: &mut Sim) -> bool {
    sim.feed(Input::Command(Command::Take(Arrival {
        name: "focus-07-here".into(),
        worktree: Worktree {
            path: "here".into(),
            branch: "paircode/here".into(),
        },
        detected: Some("local test".into()),
    })))
}

/// An `execute` job in the checkout, stopped as soon as this holds.
fn stopped_when(is_time: impl Fn(&Focus) -> bool) -> Sim {
    let mut sim = execute(&["a"]);
    let stop = |focus: &Focus, _: &mut Disk| {
        let runs = focus.control.end.is_none() && !focus.control.stopping;
        (runs && is_time(focus)).then_some(Deed::Order(Command::Stop))
    };
    let seconds = |order: &CallOrder| if order.agent.is_alpha() { 9 } else { 1 };
    sim.run(World::new(one_blocker).seconds(seconds).human(stop));
    assert_eq!(sim.focus.state(), State::Stopped);
    sim
}

fn done() -> Sim {
    let mut sim = execute(&["a"]);
    assert!(sim.run(World::new(lean)).agreed());
    sim
}

#[test]
fn it_goes_on_in_the_worktree_that_it_is_given_and_repeats_no_finished_call() {
    let mut sim = stopped_when(|focus| focus.running().any(|it| it.order.step == Step::Revise));
    assert!(sim.focus.has_unkept_edits() && sim.focus.checks.baseline.copies.is_some());
    assert!(matches!(
        sim.focus.tree_to_send(),
        TreeToSend::OnDisk(Some(_))
    ));
    sim.begin_with(vec![Event::NeedsMet { needs: vec![] }]);
    assert!(take(&mut sim));
    assert!(!sim.focus.checks.has_met_needs);
    assert_eq!(sim.focus.brief.name.as_str(), "focus-07-here");
    assert!(sim.focus.checks.baseline.copies.is_none() && !sim.focus.awaits_worktree());
    sim.act(Deed::Resume);
    assert!(sim.run(World::new(one_blocker)).agreed());
    assert!(!sim.focus.needs_checkout() && sim.focus.checks.baseline.copies.is_some());
    let calls = sim.focus.calls.iter();
    let first_reviews = calls.filter(|call| turn(&call.order) == ("a", Step::Review, 1));
    assert_eq!(first_reviews.count(), 1);
}

#[test]
fn a_job_that_is_done_stays_agreed_and_leaves_the_checkout_behind() {
    let mut sim = done();
    assert!(matches!(
        sim.focus.tree_to_send(),
        TreeToSend::Checkpoint(_)
    ));
    assert!(take(&mut sim));
    assert!(sim.focus.is_ready_to_land() && sim.focus.checks.baseline.copies.is_some());
    assert!(matches!(sim.focus.tree_to_send(), TreeToSend::OnDisk(_)));
}

#[test]
fn what_the_user_edited_in_the_checkout_does_not_become_the_jobs() {
    let mut sim = done();
    sim.disk.edit_tree();
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    sim.run(World::new(lean));
    let (spans, by_agents) = (
        sim.focus.ranges_from(StageId(0)),
        sim.focus.commits_by_agents(),
    );
    assert_eq!(spans.len(), 2);
    assert!(!by_agents.contains(&spans[1].from) && by_agents.contains(&spans[1].to));
    assert!(sim.focus.commits().contains(&spans[1].from));
    assert!(take(&mut sim));
    assert_eq!(sim.focus.ranges_from(StageId(0)), spans);
}

#[test]
fn only_a_job_that_has_begun_and_ended_and_not_landed_travels() {
    let why = |sim: &Sim| sim.focus.may_travel().unwrap_err().0;
    assert!(why(&execute(&["a"])).contains("has not ended"));
    let mut review = review_of_own_change(&["a"]);
    review.run(World::new(lean));
    assert!(why(&review).contains("your own change"));
    let mut waiting = in_line(StartSpec::default(), |choices| {
        choices.until = Some(at(600))
    });
    waiting.neighbours.queue_is_full = true;
    waiting.run(World::new(lean));
    assert!(why(&waiting).contains("has not begun"));
    let mut landed = done();
    landed.land(LandedOn::Branch("main".into()));
    assert!(why(&landed).contains("has landed") && !take(&mut landed));
}

#[test]
fn no_gate_or_detected_command_of_the_other_machine_holds_here() {
    let mut sim = done();
    let gate = GateFile {
        path: "src/main.rs".into(),
        why: String::new(),
        text: String::new(),
    };
    let seen = |path: &str, doubted| Event::GateSeen {
        path: path.into(),
        text: path.into(),
        doubted,
    };
    let ordered = Event::GateOrdered { gate };
    for event in [seen("yours", false), seen("alphas", true), ordered] {
        sim.focus.apply(sim.now, &event);
    }
    sim.focus.settings.choices.verify = None;
    sim.focus.settings.detected = Some("their test".into());
    assert!(take(&mut sim));
    let focus = &sim.focus;
    assert!(focus.control.gates.is_empty() && focus.control.gates_to_write.is_empty());
    assert_eq!(focus.control.steering[0].text, "yours");
    assert_eq!(focus.control.steering.len(), 1);

    assert_eq!(focus.verify_commands(), NamedCommand::only("local test"));
}

#[rstest]
#[case("../elsewhere")]
#[case("/etc")]
#[case(".git/hooks")]
fn a_record_that_names_a_path_outside_the_work_is_refused(#[case] path: &str) {
    let mut sim = done();
    sim.focus.brief.stood_in = path.into();
    assert!(!take(&mut sim) && sim.refusals[0].contains(path));
}

#[test]
fn a_record_does_not_choose_the_branch_that_is_pushed() {
    let mut sim = done();
    sim.land(LandedOn::PullRequest(PullRequest {
        number: 1,
        url: String::new(),
        branch: "main".into(),
        base: "main".into(),
    }));
    assert!(!take(&mut sim));
}

#[rstest]
#[case(&[1, 2], &[1, 2], Relation::Same)]
#[case(&[1, 2, 3], &[1, 2], Relation::Ahead)]
#[case(&[1], &[1, 2], Relation::Behind)]
#[case(&[1, 3], &[1, 2, 4], Relation::Diverged)]
fn two_records_are_compared_by_what_took_the_job_further(
    #[case] ours: &[i64],
    #[case] theirs: &[i64],
    #[case] relation: Relation,
) {
    let lineage = |seconds: &[i64]| {
        let mut lineage = Lineage::default();
        for second in seconds {
            lineage.add(at(*second), &Event::RoundStarted);
        }
        lineage
    };
    let mut ours = lineage(ours);
    ours.add(at(9), &Event::Retired);
    assert_eq!(ours.relation_to(&lineage(theirs)), relation);
}
