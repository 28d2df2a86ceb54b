//! The train, the wrap-up of a ticket, and the branch that a job is for.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn named(name: &str, after: Option<&str>) -> Sim {
    let start = StartSpec {
        after: after.map(FocusName::from),
        ..StartSpec::default()
    };
    let mut sim = ticket(start, &["a", "b"], |choices| choices.autopilot = Some(true));
    sim.focus.brief.name = name.into();
    sim.neighbours.predecessor = Some(Predecessor::Agreed(None));
    sim
}

/// A job from a word such as `b:ready<a`, which comes after `a`.
fn job_from(word: &str) -> Focus {
    let (word, after) = word
        .split_once('<')
        .map_or((word, None), |(word, after)| (word, Some(after)));
    let (name, state) = word.split_once(':').unwrap();
    let mut sim = named(name, after);
    match state {
        "working" => return sim.focus,
        "paused" => _ = sim.disk.gates.insert("gate".into(), String::new()),
        "elsewhere" => sim.focus.brief.target.as_mut().unwrap().name = "release".into(),
        _ => {}
    }
    sim.run(World::new(|order| {
        if state == "failed" {
            failed(FailureKind::Crash)
        } else {
            lean(order)
        }
    }));
    match state {
        "held" => sim.focus.control.holds.push(Hold {
            kind: HoldKind::NotRun,
            text: String::new(),
            places: vec![],
        }),
        "landed" => sim.land(LandedOn::Branch("main".into())),
        _ => {}
    }
    sim.focus
}

#[rstest]
#[case("a:ready b:ready", "a b")]
#[case("a:ready b:working c:ready", "a")]
#[case("a:paused b:failed c:landed d:elsewhere e:ready", "e")]
#[case("a:held b:ready", "b a")]
#[case("a:held b:working", "")]
#[case("a:held b:ready<a c:ready", "c a b")]
#[case("a:held b:working<a c:ready", "c a")]
#[case("a:failed b:working<a c:ready<a d:ready", "d")]
#[case("a:landed b:ready<a", "b")]
fn ready_jobs_ride_in_order_and_held_ones_at_the_end(#[case] jobs: &str, #[case] expected: &str) {
    let jobs: Vec<_> = jobs.split(' ').map(job_from).collect();
    let names = riders(&jobs, "main").into_iter().map(|it| &it.brief.name);
    assert_eq!(crate::text::list(names, " "), expected);
}

fn send_back(sim: &mut Sim) {
    let request = RepairRequest {
        onto: commit("train"),
        ahead: vec!["first".into()],
        tried: sim.focus.tip().unwrap().commit.clone(),
        why: String::new(),
        failure: None,
    };
    sim.act(Deed::Order(Command::SendBack(request)));
}

#[test]
fn a_repair_costs_three_calls_stays_in_its_queue_and_is_bounded() {
    let mut sim = named("job", None);
    let calls = sim.run(World::new(lean)).calls.len();
    assert_eq!(sim.wrap_ups, [OpId::GiveBack, OpId::Train]);
    for repairs in [1, 2, 2] {
        send_back(&mut sim);
        let focus = sim.run(World::new(lean));
        assert_eq!(focus.calls.len(), calls + 3 * repairs);
        assert!(focus.is_ready_to_land() && focus.queue_id().is_some());
    }
    assert_eq!(sim.refusals, ["alpha has rebuilt it twice already"]);
    assert_eq!(sim.branchings[1].at, commit("train"));
    assert_eq!(sim.wrap_ups.len(), 6);
}

#[test]
fn a_job_is_not_sent_back_past_its_deadline_or_once_it_has_landed() {
    let mut late = in_line(StartSpec::default(), |choices| {
        choices.until = Some(at(3600))
    });
    late.run(World::new(lean));
    late.now = at(3600);
    send_back(&mut late);
    assert!(late.focus.is_ready_to_land());

    let mut landed = named("job", None);
    landed.run(World::new(lean));
    landed.land(LandedOn::Branch("main".into()));
    send_back(&mut landed);
    assert_eq!(landed.focus.state(), State::Done);
}

#[test]
fn a_repaired_job_keeps_its_own_version_until_the_user_asks_for_more() {
    let mut sim = named("job", None);
    sim.run(World::new(lean));
    send_back(&mut sim);
    let builds = |focus: &Focus, is_below: bool| -> Vec<_> {
        focus
            .versions_to_land(|_| is_below)
            .iter()
            .map(|it| it.stages.len())
            .collect()
    };
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (builds(focus, true), builds(focus, false)),
        (vec![2, 1], vec![1, 2])
    );

    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert_eq!(builds(sim.run(World::new(lean)), false), [3]);
}

#[test]
fn after_a_failed_repair_the_job_needs_the_user_and_can_land_alone() {
    let mut sim = named("job", None);
    sim.run(World::new(lean));
    send_back(&mut sim);
    let focus = sim.run(World::new(|order| match order.agent.is_alpha() {
        true => lean(order),
        false => prose("noise"),
    }));
    assert!(!focus.is_ready_to_land() && focus.has_only_its_own_version());
    assert!(focus.versions_to_land(|_| true)[0].is_ready_to_land());
}

#[rstest]
fn the_first_version_goes_once_the_user_or_a_reviewer_has_asked_for_more(
    #[values(true, false)] steers: bool,
) {
    let mut sim = named("job", None);
    sim.run(World::new(lean));
    send_back(&mut sim);
    if steers {
        sim.act(Deed::Order(Command::Steer {
            text: "more".into(),
        }));
    }
    let focus = sim.run(World::new(|order| {
        if steers {
            lean(order)
        } else {
            one_blocker(order)
        }
    }));
    let versions = focus.versions_to_land(|_| false);
    assert_eq!((versions.len(), versions[0].stages.len()), (1, 2));
}

#[test]
fn a_job_that_is_left_off_needs_the_user_until_it_fits_again() {
    let mut sim = named("job", None);
    sim.run(World::new(lean));
    for (why, standing) in [
        (Some("red".into()), Standing::NeedsYou),
        (None, Standing::Ready),
    ] {
        sim.act(Deed::Order(Command::LeaveOff(why)));
        assert_eq!(sim.focus.standing(Circumstance::AsLogged), standing);
    }
}

#[test]
fn a_ticket_that_pauses_runs_the_train_once() {
    let mut sim = in_line(StartSpec::default(), |choices| {
        choices.gate = Some(GateMode::Always)
    });
    assert_eq!(sim.run(World::new(lean)).state(), State::Paused);
    assert_eq!(sim.wrap_ups, [OpId::Train]);
}

#[test]
fn a_wrap_up_that_fails_or_is_stopped_leaves_the_job_ready() {
    let mut sim = named("job", None);
    let breaks = |op: &Op| matches!(op, Op::GiveBack | Op::Train(_));
    let focus = sim.run(World::new(lean).breaks(breaks));
    assert!(focus.is_ready() && focus.is_at_rest());

    sim.focus.apply(sim.now, &Event::WrapUpBegan);
    assert_eq!(sim.focus.state(), State::Running);
    sim.act(Deed::Order(Command::Stop));
    assert!(sim.focus.is_ready() && sim.focus.is_at_rest());
}

#[rstest]
#[case(false, Selection::All, TargetInGit::InCurrentBranch, false)]
#[case(false, Selection::ByName, TargetInGit::InCurrentBranch, true)]
#[case(false, Selection::ByName, TargetInGit::Elsewhere, false)]
#[case(true, Selection::ByName, TargetInGit::InCurrentBranch, false)]
#[case(true, Selection::All, TargetInGit::Gone, true)]
fn a_job_lands_on_another_branch_only_if_that_is_plainly_meant(
    #[case] was_named: bool,
    #[case] selection: Selection,
    #[case] circumstance: TargetInGit,
    #[case] lands: bool,
) {
    let mut focus = named("job", None).focus;
    focus.brief.target.as_mut().unwrap().was_named = was_named;
    assert!(
        focus
            .may_land_on("main", selection, |_| unreachable!())
            .is_ok()
    );
    assert_eq!(
        focus
            .may_land_on("other", selection, |_| circumstance)
            .is_ok(),
        lands
    );
}

#[test]
fn its_own_pass_proves_only_that_tree_under_those_commands() {
    let mut sim = named("job", None);
    let focus = sim.run(World::new(lean));
    let (tree, retest) = (
        &focus.tip().unwrap().tree,
        focus.for_a_retest(focus.settings.clone()),
    );
    assert!(focus.has_passed(&retest, tree));
    assert!(!focus.has_passed(&retest, &TreeId("other".into())));
    let edits: [fn(&mut Settings); 2] = [
        |settings| settings.choices.verify = Some("other".into()),
        |settings| settings.project.setup = Some("make".into()),
    ];
    for edit in edits {
        let mut settings = focus.settings.clone();
        edit(&mut settings);
        let other = focus.for_a_retest(settings);
        assert!(!focus.has_passed(&other, tree) && other.retest_mark() != retest.retest_mark());
    }
}

#[rstest]
fn a_stranded_job_goes_on_by_itself_unless_the_user_stops_it(
    #[values(false, true)] is_stopped: bool,
) {
    let mut sim = named("job", Some("first"));
    sim.neighbours.predecessor = Some(Predecessor::NotAgreed);
    assert!(sim.run(World::new(lean)).is_stranded_by(&"first".into()));
    if is_stopped {
        sim.act(Deed::Order(Command::Stop));
        sim.run(World::new(lean));
    }
    sim.neighbours.predecessor = Some(Predecessor::Agreed(None));
    sim.act(Deed::Order(Command::Follow));
    assert_eq!(sim.run(World::new(lean)).agreed(), !is_stopped);
}
