//! Control does what it says.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn steer(_: &mut Disk) -> Deed {
    Deed::Order(Command::Steer {
        text: "No Postgres.".into(),
    })
}

fn never_reviews(order: &CallOrder) -> CallResult {
    if order.judges() {
        failed(FailureKind::Crash)
    } else {
        agreeable(order)
    }
}

#[test]
fn a_stop_leaves_a_dispute_to_be_written_up_after_the_resume() {
    let contest = || argument(blocker("x"), AnswerKind::Rejected, RulingKind::Upheld);
    let mut sim = plan(&["a"]);
    let focus =
        sim.run(World::new(contest()).during("alpha", Step::Final, |_| Deed::Order(Command::Stop)));
    assert_eq!(
        (focus.state(), focus.fates()),
        (State::Stopped, vec![Fate::Disputed])
    );
    assert!(focus.steps().ends_with("alpha:final"));
    sim.act(Deed::Resume);
    assert!(
        sim.run(World::new(contest()))
            .steps()
            .ends_with("alpha:crux a:crux")
    );
}

#[test]
fn a_stop_ends_the_calls_that_a_clarification_began() {
    let contest = || argument(blocker("x"), AnswerKind::Rejected, RulingKind::Upheld);
    let mut sim = plan(&["a"]);
    let calls = sim.run(World::new(contest())).calls.len();
    let (files, allowed) = Default::default();
    sim.act(Deed::Order(Command::Clarify {
        id: FindingId(1),
        text: "So.".into(),
        files,
        allowed,
    }));
    let focus =
        sim.run(World::new(contest()).during("alpha", Step::Crux, |_| Deed::Order(Command::Stop)));
    assert_eq!((focus.calls.len(), focus.state()), (calls + 1, State::Done));
    assert!(
        focus
            .ledger
            .get(FindingId(1))
            .unwrap()
            .crux
            .as_ref()
            .unwrap()
            .drawn
            .is_some()
    );
}

#[test]
fn a_stop_goes_ahead_of_a_seal_that_git_holds_up() {
    let git_fails =
        |op: &Op| matches!(op, Op::Snapshot(spec) if spec.id.look == SnapshotReason::NewVersion);
    let mut sim = execute(&["a"]);
    assert_eq!(
        sim.run(World::new(agreeable).breaks(git_fails)).state(),
        State::Paused
    );
    sim.act(Deed::Order(Command::Seal));
    sim.act(Deed::Order(Command::Stop));
    assert_eq!(
        sim.run(World::new(agreeable).breaks(git_fails)).state(),
        State::Stopped
    );
    assert_eq!(sim.focus.poll(sim.now), []);
}

#[test]
fn a_deadline_does_not_wait_for_git() {
    let mut sim = in_line(StartSpec::default(), |choices| choices.until = Some(at(60)));
    let git_fails =
        |op: &Op| matches!(op, Op::Snapshot(spec) if spec.id.look == SnapshotReason::NewVersion);
    let focus = sim.run(World::new(agreeable).breaks(git_fails));
    assert_eq!(
        (focus.updated, focus.outcome()),
        (at(60), Outcome::Unreviewed)
    );
}

#[rstest]
#[case("a", Step::Review, true)]
#[case("a", Step::Final, false)]
#[case("alpha", Step::Final, false)]
fn steering_is_heard_or_the_job_says_that_it_came_too_late(
    #[case] agent: &str,
    #[case] step: Step,
    #[case] heard: bool,
) {
    let mut sim = plan(&["a"]);
    let focus = sim.run(
        World::new(agreeable)
            .with_finals()
            .during(agent, step, steer),
    );
    assert_eq!(focus.agreed(), heard);
    assert_eq!(
        focus
            .control
            .caveats
            .contains(&Caveat::LateSteering("No Postgres.".into())),
        !heard
    );
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    assert!(sim.run(World::new(agreeable)).agreed());
}

#[test]
fn a_late_edit_of_the_notes_is_late_steering_too() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(agreeable).during("alpha", Step::Final, |disk| {
        disk.edit_settings(|settings| settings.choices.notes = Some("No Postgres.".into()));
        Deed::EditedSettings
    }));
    assert!(matches!(
        focus.control.caveats[..],
        [Caveat::LateSteering(_)]
    ));
}

#[test]
fn continuing_after_an_edit_of_the_flow_does_the_work() {
    let mut sim = job(&[StageKind::Research, StageKind::Ask], &["a"], |_| {});
    sim.run(World::new(agreeable));
    sim.disk
        .edit_settings(|settings| settings.choices.flow = Some(vec![StageKind::Ask]));
    sim.act(Deed::Continue(RequestedFlow::Usual, "again"));
    assert_eq!(sim.run(World::new(agreeable)).last_stage().dir, "ask-2");
}

#[test]
fn continuing_runs_a_stage_that_fell_short_before_it_builds_on_it() {
    let mut sim = plan(&["a"]);
    assert_eq!(
        sim.run(World::new(never_reviews)).outcome(),
        Outcome::Unreviewed
    );
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    let focus = sim.run(World::new(agreeable));
    let dirs: Vec<_> = focus
        .current_pass()
        .iter()
        .map(|stage| stage.dir.as_str())
        .collect();
    assert_eq!(
        (dirs, focus.agreed()),
        (vec!["plan-2", "execute", "ask"], true)
    );
}

#[test]
fn a_pass_is_no_success_while_an_earlier_stage_stands_unagreed() {
    let mut sim = execute(&["a"]);
    sim.run(World::new(never_reviews));
    sim.act(Deed::Continue(
        RequestedFlow::Again(vec![StageKind::Ask]),
        "",
    ));
    let focus = sim.run(World::new(agreeable));
    assert_eq!(
        (focus.outcome(), &focus.control.caveats[..]),
        (Outcome::Agreed, &[Caveat::EarlierStage(StageId(0))][..])
    );
    assert!(!focus.agreed());
}

#[test]
fn a_fork_goes_on_from_what_it_had_when_its_quota_ran_out() {
    let mut settings = execute(&["f"]).focus.settings;
    settings.roster.peers[0].options.mode = Mode::FullFork;
    let mut sim = Sim::new(Brief::default(), settings);
    let mut limit = Some(failed(FailureKind::RateLimit));
    sim.run(World::new(|order| {
        limit
            .take_if(|_| order.agent == id("f"))
            .unwrap_or_else(|| agreeable(order))
    }));
    let tip = |spec: &CallSpec| {
        if let Workplace::Fork { tip, .. } = &spec.workplace {
            Some(tip.clone())
        } else {
            None
        }
    };
    let tips: Vec<_> = sim.specs.iter().filter_map(tip).take(2).collect();
    assert_eq!(tips, [None, Some(CommitId("f0".into()))]);
}

#[test]
fn a_result_that_is_no_longer_wanted_changes_nothing() {
    let mut sim = plan(&["a"]);
    sim.disk.gates.insert("HUMAN-GATE".into(), String::new());
    let focus = sim.run(World::new(agreeable)).clone();
    sim.disk.gates.clear();
    sim.run(World::new(agreeable));
    let launch = OpId::Launch(sim.specs[0].id.clone());
    assert_eq!(
        focus.handle(
            Input::Finished(launch, OpResult::Admitted(CallDetails::default())),
            at(0)
        ),
        Ok(vec![])
    );
}

#[test]
fn a_job_that_is_taken_up_after_its_deadline_does_its_work() {
    for deed in [Deed::Resume, Deed::Continue(RequestedFlow::Usual, "")] {
        let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
            choices.until = Some(at(5000))
        });
        sim.run(World::new(agreeable).during("a", Step::Review, |_| Deed::Order(Command::Stop)));
        sim.now = at(9000);
        sim.act(deed);
        assert!(sim.run(World::new(agreeable)).agreed());
    }
}

#[test]
fn a_blocker_that_was_sealed_in_is_not_forgotten_by_a_later_pass() {
    let mut sim = execute(&["a"]);
    sim.run(World::new(one_blocker).during("alpha", Step::Revise, |_| Deed::Order(Command::Seal)));
    sim.act(Deed::Continue(
        RequestedFlow::Again(vec![StageKind::Ask]),
        "",
    ));
    let focus = sim.run(World::new(agreeable));
    assert_eq!(focus.control.caveats, [Caveat::OpenFinding(FindingId(1))]);
}

#[test]
fn a_verdict_of_alphas_that_cannot_be_read_is_no_consent() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("alpha", Step::Final | Step::Repair, _) => prose("I cannot go on without credentials."),
        _ => agreeable(order),
    }));
    assert_eq!(focus.last_stage().shortfall, Some(Shortfall::UnclearAlpha));
}

#[test]
fn a_decision_is_not_agreed_before_anyone_could_act_on_it() {
    let mut sim = plan(&["a"]);
    sim.run(World::new(argument(
        blocker("x"),
        AnswerKind::Rejected,
        RulingKind::Upheld,
    )));
    sim.act(Deed::Continue(
        RequestedFlow::Again(vec![StageKind::Ask]),
        "",
    ));
    sim.run(World::new(agreeable));
    let ruling = CruxRuling {
        id: FindingId(1),
        choice: Choice::Rejected,
        words: "Do neither.".into(),
        folder: None,
        force: false,
    };
    sim.act(Deed::Order(Command::Decide {
        ruling,
        files: CruxFiles::new(),
    }));
    assert_eq!(
        (sim.focus.fates(), sim.focus.agreed()),
        (vec![Fate::Decided], false)
    );
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    assert!(sim.run(World::new(agreeable)).agreed());
}

#[rstest]
#[case::without_a_crux(Shortfall::Objection(id("a")), "plan-2")]
#[case::with_one(Shortfall::Dispute(FindingId(1)), "execute")]
fn a_disputed_stage_runs_again_unless_the_human_can_settle_it(
    #[case] shortfall: Shortfall,
    #[case] next: &str,
) {
    let mut sim = plan(&["a"]);
    sim.run(World::new(agreeable));
    let ended = Event::StageEnded {
        outcome: Outcome::Disputed,
        approval: None,
        shortfall: Some(shortfall),
    };
    sim.focus.apply(sim.now, &ended);
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    assert_eq!(sim.run(World::new(agreeable)).current_pass()[0].dir, next);
}

#[test]
fn the_edits_of_a_draft_whose_text_is_lost_stay_out_of_the_base() {
    let mut sim = execute(&["a"]);
    let alpha_is_first = |order: &CallOrder| if order.agent.is_alpha() { 1 } else { 100 };
    let mut stop = Some(Deed::Order(Command::Stop));
    sim.run(
        World::new(agreeable)
            .seconds(alpha_is_first)
            .human(|focus, _| stop.take_if(|_| focus.calls.iter().any(Call::is_held))),
    );
    assert_eq!(std::mem::take(&mut sim.held).len(), 1);
    sim.act(Deed::Resume);
    let focus = sim.run(World::new(agreeable));
    assert_eq!(focus.steps().matches("alpha:draft").count(), 2);
    assert_eq!(
        focus.last_stage().base.as_ref().unwrap().commit,
        CommitId("0".into())
    );
}
