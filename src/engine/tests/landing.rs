//! What is landed, and the passes that follow a conflict or a pull request's review.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn spans(spans: &[CommitRange]) -> String {
    let shown = spans.iter().map(|it| format!("{}-{}", it.from, it.to));
    crate::text::list(shown, " ")
}

fn done(mut sim: Sim) -> Sim {
    assert!(sim.run(World::new(lean)).agreed());
    sim
}

fn in_a_worktree() -> Sim {
    done(in_line(StartSpec::default(), |_| {}))
}

fn go_on(sim: &mut Sim, text: &'static str) {
    sim.act(Deed::Continue(RequestedFlow::Usual, text));
    sim.run(World::new(lean));
}

#[test]
fn only_an_agreed_change_lands_unless_it_is_forced() {
    let refusal = |sim: &Sim, is_forced| sim.focus.may_land(is_forced).err().map(|it| it.0);
    let mut sim = execute(&["a"]);
    assert!(refusal(&sim, true).unwrap().contains("is still running"));
    sim.run(World::new(argument(
        blocker("x"),
        AnswerKind::Rejected,
        RulingKind::Upheld,
    )));
    assert!(refusal(&sim, false).unwrap().contains("was not agreed"));
    assert_eq!(refusal(&sim, true), None);
    assert_eq!(sim.focus.as_predecessor(), Predecessor::NotAgreed);
    sim.land(LandedOn::Branch("main".into()));
    assert_eq!(
        sim.focus.as_predecessor(),
        Predecessor::Agreed(Some(commit("landed")))
    );
    assert_eq!(refusal(&done(execute(&["a"])), false), None);
    assert!(
        refusal(&done(plan(&["a"])), true)
            .unwrap()
            .contains("no change")
    );
}

#[rstest]
#[case::in_place(done(execute(&["a"])), "0-1001 1002-1003")]
#[case::worktree(in_a_worktree(), "1001-1004")]
fn the_users_edits_between_two_passes_land_only_from_a_worktree(
    #[case] mut sim: Sim,
    #[case] expected: &str,
) {
    sim.disk.edit_tree();
    go_on(&mut sim, "more");
    assert_eq!(spans(&sim.focus.ranges_from(StageId(0))), expected);
}

#[test]
fn what_has_landed_does_not_land_again() {
    let mut sim = done(execute(&["a"]));
    sim.land(LandedOn::Branch("main".into()));
    sim.land(LandedOn::Branch("main".into()));
    assert!(sim.focus.is_landed() && sim.focus.delivery.landings.len() == 1);
    go_on(&mut sim, "more");
    assert!(!sim.focus.is_landed());
    assert_eq!(
        spans(&sim.focus.ranges_from(sim.focus.unlanded_from())),
        "1001-1002"
    );
}

#[test]
fn each_task_is_a_commit_and_the_last_has_what_the_review_led_to() {
    let mut sim = job(&[StageKind::Plan, StageKind::Execute], &["a"], |_| {});
    let mut objects = true;
    let focus = sim.run(World::new(|order| match turn(order) {
        ("alpha", step, _) => said(ReplyBlock {
            tasks: vec!["First".into(), "Second".into()],
            commit: format!("By {step}"),
            ..summary(order)
        }),
        (_, Step::Review, _) if order.version == VersionId(2) && std::mem::take(&mut objects) => {
            raises(order, blocker("x"))
        }
        _ => lean(order),
    }));
    let parts = focus.tasks_from(StageId(0));
    let parts: Vec<_> = parts
        .iter()
        .map(|it| format!("{} {}", it.message, spans(&it.spans)))
        .collect();
    assert_eq!(parts, ["First 0-1001", "Second 1001-1003"]);
    assert_eq!(focus.whole_from(StageId(0)).message, "By revise");
}

#[test]
fn without_a_message_of_alphas_the_topic_serves() {
    let topic = |choices: &mut Choices| choices.topic = Some("Add retries\n\nWith care.".into());
    let sim = done(job(&[StageKind::Execute], &["a"], topic));
    assert_eq!(sim.focus.whole_from(StageId(0)).message, "Add retries");
}

#[rstest]
fn an_update_is_tested_and_reviewed_against_the_new_base(#[values(true, false)] was_agreed: bool) {
    let mut sim = in_line(StartSpec::default(), |_| {});
    let light = if was_agreed {
        CheckExit::Passed
    } else {
        CheckExit::Failed
    };
    sim.run(World::new(lean).check(|check, _| {
        if *check == CheckReason::Verify {
            light
        } else {
            CheckExit::Passed
        }
    }));
    let change = sim.focus.ranges_from(StageId(0))[0].clone();
    sim.news.update = Some(Update {
        failure: None,
        target: None,
        onto: commit("later"),
        change: change.clone(),
        first_stage: StageId(0),
        step: UpdateStep::Asked,
    });
    go_on(&mut sim, "");
    let (focus, stage) = (&sim.focus, sim.focus.last_stage());
    let (base, tip) = (
        &stage.base.as_ref().unwrap().commit,
        &focus.tip().unwrap().commit,
    );
    let moves: Vec<_> = sim.branchings[1..]
        .iter()
        .map(|it| (&it.at, it.lay_on.as_ref(), it.is_new))
        .collect();
    assert_eq!(
        moves,
        [
            (&commit("later"), None, false),
            (base, Some(&change), false)
        ]
    );
    let whole = CommitRange {
        from: base.clone(),
        to: tip.clone(),
    };
    assert_eq!(sim.specs.last().unwrap().diff, Some(whole.clone()));
    assert_eq!(focus.ranges_from(StageId(0)), [whole]);
    assert!(focus.agreed());
}

#[test]
fn an_update_onto_its_own_pull_request_keeps_what_was_pushed() {
    let mut sim = in_a_worktree();
    let pushed = sim.focus.ranges_from(StageId(0)).remove(0);
    go_on(&mut sim, "repair");
    sim.news.update = Some(Update {
        failure: None,
        target: None,
        onto: commit("pushed"),
        change: sim.focus.ranges_from(StageId(1)).remove(0),
        first_stage: StageId(1),
        step: UpdateStep::Asked,
    });
    go_on(&mut sim, "");
    let repair = sim.focus.ranges_from(StageId(1)).remove(0);
    assert_eq!(sim.focus.ranges_from(StageId(0)), [pushed, repair]);
    assert!(!sim.focus.has_rebuilt_before(StageId(1)));
}

#[test]
fn what_changes_in_the_jobs_copy_during_a_review_is_part_of_the_change() {
    let mut sim = execute(&["a"]);
    let edit = |disk: &mut Disk| {
        disk.edit_tree();
        Deed::Edited
    };
    let focus = sim.run(World::new(one_blocker).during("a", Step::Review, edit));
    assert_eq!(spans(&focus.ranges_from(StageId(0))), "0-1003");
}

#[test]
fn a_review_of_the_users_own_change_never_lands() {
    assert!(
        done(review_of_own_change(&["a"]))
            .focus
            .may_land(true)
            .is_err()
    );
}

fn comment() -> Feedback {
    Feedback {
        key: "comment 1".into(),
        says: blocker("It leaks"),
    }
}

#[test]
fn alpha_answers_feedback_in_its_draft_and_a_peer_rules_and_it_is_heard_once() {
    let mut sim = in_a_worktree();
    for _ in 0..2 {
        sim.news.feedback = vec![comment()];
        go_on(&mut sim, "");
    }
    let focus = &sim.focus;
    assert_eq!(
        (focus.agreed(), focus.fates()),
        (true, vec![Fate::Resolved])
    );
    let asked = focus
        .calls
        .iter()
        .filter(|it| it.order.findings == [FindingId(1)]);
    let asked: Vec<_> = asked.map(|it| turn(&it.order)).collect();
    assert_eq!(asked, [("alpha", Step::Draft, 0), ("a", Step::Review, 1)]);
}

#[test]
fn feedback_that_is_not_mended_is_not_agreed() {
    let mut sim = in_a_worktree();
    sim.news.feedback = vec![comment()];
    sim.act(Deed::Continue(RequestedFlow::Usual, ""));
    let focus = sim.run(World::new(|order| match turn(order).0 {
        "alpha" => said(answers(order, AnswerKind::Rejected)),
        _ => said(review(order, vec![], RulingKind::Upheld)),
    }));
    assert_eq!(
        (focus.agreed(), focus.fates()),
        (false, vec![Fate::Disputed])
    );
}
