//! What a job has come to as a whole, and what is known of its holds while it runs.

use rstest::rstest;

use super::agents::*;
use super::ready_oracle::Flaw;
use super::sim::*;
use super::world::*;
use crate::engine::*;

#[test]
fn reviewers_are_told_of_every_hold_and_alpha_of_those_that_it_can_mend() {
    let mut sim = job(&[StageKind::Execute], &["a"], |it| it.verify = None);
    sim.disk.flaws.insert(1001, Flaw::HasABackup);
    sim.run(World::new(lean).write(|_, disk| disk.tree = 1001));
    let (focus, stage) = (&sim.focus, sim.focus.last_stage());
    assert_eq!(focus.holds_so_far(stage), focus.holds());
    assert_eq!(focus.holds_for_alpha(stage), focus.holds()[1..]);
    assert_eq!(focus.holds()[0].places, [Place::file("file")]);
}

#[test]
fn a_ready_change_that_is_not_in_the_checkout_needs_the_user() {
    let mut sim = execute(&["a"]);
    sim.disk.obstacle = Some(Obstacle::OtherBranch);
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.is_ready(), focus.result()),
        (true, Some(JobResult::NeedsYou))
    );
    assert_eq!(focus.standing(Circumstance::AsLogged), Standing::NeedsYou);
}

#[rstest]
#[case::before_alpha_sums_up("a", Step::Draft, false, 1)]
#[case::after_alpha_has_written("a", Step::Review, true, 2)]
#[case::before_a_revision("a", Step::Review, false, 1)]
fn steering_during_a_build_reaches_alpha(
    #[case] agent: &str,
    #[case] step: Step,
    #[case] is_clean: bool,
    #[case] builds: usize,
) {
    let steer = |_: &mut Disk| {
        Deed::Order(Command::Steer {
            text: "go left".into(),
        })
    };
    let reply = if is_clean { lean } else { one_blocker };
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(reply).during(agent, step, steer));
    assert!(focus.agreed());
    assert_eq!(
        (
            focus.steering_that_no_writer_got().count(),
            focus.stages.len()
        ),
        (0, builds)
    );
}

#[test]
fn steering_that_only_a_plans_reviewers_saw_is_named() {
    let steer = |_: &mut Disk| {
        Deed::Order(Command::Steer {
            text: "go left".into(),
        })
    };
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(lean).during("a", Step::Review, steer));
    assert_eq!(focus.steering_that_no_writer_got().count(), 1);
}

#[test]
fn a_decision_is_unheard_until_a_call_could_act_on_it() {
    let mut sim = plan(&["a"]);
    sim.run(World::new(argument(
        blocker("x"),
        AnswerKind::Rejected,
        RulingKind::Upheld,
    )));
    let ruling = CruxRuling {
        id: FindingId(1),
        choice: Choice::Rejected,
        words: "no".into(),
        folder: None,
        force: false,
    };
    sim.act(Deed::Order(Command::Decide {
        ruling,
        files: CruxFiles::new(),
    }));
    assert!(sim.focus.has_unheard_decision());
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    assert!(!sim.run(World::new(lean)).has_unheard_decision());
}

#[rstest]
#[case::a_document(StageKind::Plan, 1)]
#[case::code(StageKind::Execute, 2)]
fn an_unreviewed_revision_is_the_result_only_of_code(
    #[case] kind: StageKind,
    #[case] version: usize,
) {
    let mut sim = job(&[kind], &["a"], |it| it.rounds = Some(2));
    let reply = |order: &CallOrder| match turn(order) {
        ("a", Step::Final, _) => prose("noise"),
        (_, Step::Repair, _) => prose("noise"),
        _ => one_blocker(order),
    };
    let focus = sim.run(World::new(reply));
    assert_eq!(focus.last_stage().latest(), VersionId(2));
    assert_eq!(focus.final_version(focus.last_stage()), VersionId(version));
}

#[rstest]
#[case(StageKind::Plan, AnswerKind::Deferred, 1)]
#[case(StageKind::Plan, AnswerKind::Earlier, 0)]
#[case(StageKind::Execute, AnswerKind::Earlier, 1)]
fn only_a_correction_of_an_earlier_document_is_not_put_off(
    #[case] kind: StageKind,
    #[case] answer: AnswerKind,
    #[case] holds: usize,
) {
    let flow = [StageKind::Research, StageKind::Plan, StageKind::Execute];
    let argue = argument(blocker("x"), answer, RulingKind::Resolved);
    let reply = |order: &CallOrder| {
        if flow[order.stage.unwrap().0] == kind {
            argue(order)
        } else {
            lean(order)
        }
    };
    let mut sim = job(&flow, &["a"], |_| {});
    assert_eq!(sim.run(World::new(reply)).holds().len(), holds);
}

#[test]
fn a_closing_ask_that_finds_every_point_met_ends_the_hold() {
    let reply = |order: &CallOrder| {
        let unmet = vec!["refunds".to_owned(); usize::from(order.stage == Some(StageId(0)))];
        match order.agent.is_alpha() {
            true => said(ReplyBlock {
                unmet: Some(unmet),
                ..summary(order)
            }),
            false => lean(order),
        }
    };
    let mut sim = job(&[StageKind::Execute, StageKind::Ask], &["a"], |_| {});
    assert!(sim.run(World::new(reply)).is_ready());
}

#[test]
fn a_withdrawn_blocker_whose_command_never_failed_holds_nothing() {
    let finding = Objection {
        repro: Some("check".into()),
        ..blocker("x")
    };
    let world = World::new(argument(
        finding,
        AnswerKind::Rejected,
        RulingKind::Withdrawn,
    ));
    assert!(execute(&["a"]).run(world).is_ready());
}
