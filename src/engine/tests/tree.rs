//! The tree is observed, not assumed.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn edits_the_tree(disk: &mut Disk) -> Deed {
    disk.edit_tree();
    Deed::Edited
}

fn origins(focus: &Focus) -> Vec<&Origin> {
    focus
        .last_stage()
        .versions
        .iter()
        .map(|version| &version.origin)
        .collect()
}

#[rstest]
fn an_edit_before_the_verdict_is_verified_and_reviewed(
    #[values(("a", Step::Review), ("a", Step::Final), ("alpha", Step::Final))] during: (&str, Step),
) {
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(agreeable).with_finals().during(
        during.0,
        during.1,
        edits_the_tree,
    ));
    assert_eq!(origins(focus)[1], &Origin::Outside(vec!["file".into()]));
    assert_eq!(
        (focus.last_stage().round, focus.outcome()),
        (2, Outcome::Agreed)
    );
}

#[test]
fn an_edit_before_a_writing_call_is_a_version_of_its_own_and_costs_no_round() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(one_blocker).during("a", Step::Review, edits_the_tree));
    assert!(matches!(
        origins(focus)[..],
        [Origin::Alpha(_), Origin::Outside(_), Origin::Alpha(_)]
    ));
    assert_eq!(
        (focus.last_stage().round, focus.outcome()),
        (2, Outcome::Agreed)
    );
}

#[test]
fn a_tree_that_keeps_moving_is_not_chased_all_night() {
    let mut edited_in = 0;
    let world = World::new(agreeable).human(move |focus, disk| {
        let round = focus.stage()?.round;
        (std::mem::replace(&mut edited_in, round) != round).then(|| edits_the_tree(disk))
    });
    let mut sim = execute(&["a"]);
    let focus = sim.run(world);
    assert_eq!(
        (focus.last_stage().round, focus.outcome()),
        (3, Outcome::Unreviewed)
    );
}

#[test]
fn an_edit_during_a_review_of_the_users_change_leaves_it_unreviewed() {
    let mut sim = review_of_own_change(&["a"]);
    let focus = sim.run(World::new(agreeable).during("a", Step::Review, edits_the_tree));
    assert_eq!(
        (focus.steps().as_str(), focus.outcome()),
        ("a:review", Outcome::Unreviewed)
    );
}

#[test]
fn an_edit_after_execute_is_no_success() {
    let mut sim = on_a_branch(&[StageKind::Execute, StageKind::Ask]);
    let mut edited = false;
    let focus = sim.run(World::new(agreeable).human(|focus, disk| {
        (focus.stages.len() == 2 && !std::mem::replace(&mut edited, true))
            .then(|| edits_the_tree(disk))
    }));
    assert_eq!(
        (&focus.control.caveats[..], focus.agreed()),
        (&[Caveat::TreeMoved(vec!["file".into()])][..], false)
    );
}

#[rstest]
#[case::once(1, FileKind::Committed, Outcome::Agreed)]
#[case::each_time(99, FileKind::Committed, Outcome::RoundLimit)]
#[case::new_code_each_time(99, FileKind::NewSource, Outcome::RoundLimit)]
fn what_verify_rewrites_is_a_new_version(
    #[case] mut times: u32,
    #[case] kind: FileKind,
    #[case] outcome: Outcome,
) {
    let mut sim = execute(&["a"]);
    sim.disk.moved_kind = kind;
    let focus = sim.run(World::new(agreeable).check(move |check, disk| {
        if *check == CheckReason::Verify && times > 0 {
            times -= 1;
            disk.edit_tree();
        }
        CheckExit::Passed
    }));
    assert!(matches!(
        origins(focus)[..],
        [Origin::Alpha(_), Origin::Verify(_)]
    ));
    assert_eq!(
        (focus.checks.last_id, focus.outcome()),
        (CheckId(4), outcome)
    );
}

#[rstest]
#[case::then_works(1, "", Outcome::Agreed, 1)]
#[case::never_works(9, "", Outcome::Blocked, 1)]
#[case::says_why(9, "It retries already.", Outcome::Agreed, 0)]
fn no_change_goes_back_to_alpha_unless_it_says_why(
    #[case] mut idle_calls: u32,
    #[case] reason: &str,
    #[case] outcome: Outcome,
    #[case] revisions: usize,
) {
    let world = World::new(|order| match turn(order) {
        ("alpha", Step::Draft, _) => said(ReplyBlock {
            no_change: reason.into(),
            ..ReplyBlock::default()
        }),
        _ => agreeable(order),
    });
    let mut sim = execute(&["a"]);
    let focus = sim.run(world.write(move |_, disk| match idle_calls {
        0 => disk.edit_tree(),
        _ => idle_calls -= 1,
    }));
    assert_eq!(
        (focus.outcome(), focus.steps().matches("revise").count()),
        (outcome, revisions)
    );
    assert_eq!(focus.steps().contains("review"), outcome == Outcome::Agreed);
    let approved_reason = focus
        .last_stage()
        .approval
        .as_ref()
        .and_then(|approval| approval.no_change_reason());
    assert_eq!(approved_reason.unwrap_or_default(), reason);
}

#[test]
fn a_later_pass_reviews_what_an_earlier_one_left_without_approval() {
    let mut sim = execute(&["a"]);
    sim.run(World::new(|order| {
        if order.judges() {
            failed(FailureKind::Crash)
        } else {
            agreeable(order)
        }
    }));
    sim.act(Deed::Continue(RequestedFlow::Usual, "get it reviewed"));
    assert!(sim.run(World::new(agreeable).write(|_, _| {})).agreed());
    let last_review = sim
        .specs
        .iter()
        .rfind(|spec| spec.id.order.judges())
        .unwrap();
    assert_eq!(
        last_review.diff.as_ref().unwrap().from,
        CommitId("0".into())
    );
}

#[test]
fn a_pass_of_verify_stands_for_the_same_tree_and_the_same_command_alone() {
    let mut sim = execute(&["a"]);
    let only_the_draft_writes =
        |order: &CallOrder, disk: &mut Disk| disk.tree += u32::from(order.step == Step::Draft);
    assert_eq!(
        sim.run(World::new(one_blocker).write(only_the_draft_writes))
            .checks
            .last_id,
        CheckId(3)
    );

    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(agreeable).during("a", Step::Review, |disk| {
        disk.edit_settings(|settings| settings.choices.verify = Some("other".into()));
        Deed::EditedSettings
    }));
    assert_eq!(
        focus
            .last_stage()
            .latest_version()
            .unwrap()
            .verify()
            .unwrap()
            .command,
        "other"
    );
}

#[test]
fn a_verify_command_that_is_edited_during_a_revision_is_run() {
    let only_the_draft_writes =
        |order: &CallOrder, disk: &mut Disk| disk.tree += u32::from(order.step == Step::Draft);
    let world = || World::new(one_blocker).write(only_the_draft_writes);
    let mut sim = execute(&["a"]);
    sim.run(world().during("alpha", Step::Revise, |disk| {
        disk.edit_settings(|settings| settings.choices.verify = Some("other".into()));
        Deed::EditedSettings
    }));
    sim.act(Deed::Resume);
    let focus = sim.run(world());
    let ran = focus
        .last_stage()
        .latest_version()
        .unwrap()
        .verify()
        .unwrap();
    assert_eq!((ran.command.as_str(), focus.agreed()), ("other", true));
}

#[test]
fn an_edit_after_execute_is_remembered_until_execute_runs_again() {
    let mut sim = on_a_branch(&[StageKind::Execute, StageKind::Ask]);
    let mut edit = Some(edits_the_tree);
    sim.run(World::new(agreeable).human(move |focus, disk| {
        let edit = edit.take_if(|_| focus.stages.len() == 2)?;
        Some(edit(disk))
    }));
    sim.act(Deed::Continue(
        RequestedFlow::Again(vec![StageKind::Ask]),
        "",
    ));
    let focus = sim.run(World::new(agreeable));
    assert!(matches!(focus.control.caveats[..], [Caveat::TreeMoved(_)]));
    sim.act(Deed::Continue(RequestedFlow::Usual, "go on"));
    assert!(sim.run(World::new(agreeable)).agreed());
}

#[rstest]
#[case::in_a_submodule(|disk: &mut Disk| disk.unseen = vec!["edits in lib/".into()])]
#[case::ignored_and_changed(|disk: &mut Disk| disk.changed_ignored_files = vec!["local.py"])]
fn work_that_no_prompt_can_hold_withholds_every_approval(#[case] hide: fn(&mut Disk)) {
    let mut sim = execute(&["a"]);
    hide(&mut sim.disk);
    let focus = sim.run(World::new(lean));
    assert_eq!(focus.outcome(), Outcome::Unreviewed);
    assert!(
        focus
            .calls
            .iter()
            .all(|it| it.sent.partial == it.order.judges())
    );
}
