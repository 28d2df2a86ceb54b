//! No call is paid for that can add nothing to what is known.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

#[rstest]
#[case::by_default(false, None, 20, 8)]
#[case::under_autopilot(true, None, 22, 9)]
#[case::thorough(true, Some(Choices::THOROUGH), 36, 16)]
#[case::as_focus_md_says(true, Some(1), 20, 8)]
fn four_clean_stages_take_the_calls_that_were_announced(
    #[case] autopilot: bool,
    #[case] quiet: Option<u32>,
    #[case] calls: usize,
    #[case] in_a_row: usize,
) {
    let mut sim = job(StageKind::ALL, &["a", "b"], |choices| {
        (choices.autopilot, choices.quiet, choices.rounds) = (Some(autopilot), quiet, None);
    });
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.calls.len(), focus.calls_in_a_row(None)),
        (calls, in_a_row)
    );
    assert_eq!(
        Estimate::of(StageKind::ALL, 2, focus.choices()).usual,
        calls
    );
    assert!(focus.agreed());
}

#[test]
fn a_job_that_never_settles_stays_within_its_estimate() {
    let mut sim = job(StageKind::ALL, &["a", "b"], |_| {});
    let focus = sim.run(World::new(|order| match turn(order) {
        (peer, Step::Review, round) => raises(order, blocker(&format!("{peer}{round}"))),
        _ => agreeable(order),
    }));
    let most = Estimate::of(StageKind::ALL, 2, focus.choices()).most;
    assert!((most / 2..=most).contains(&focus.calls.len()));
}

#[test]
fn a_final_is_only_for_an_agent_that_left_its_word_out() {
    let mut sim = plan(&["a", "old"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("old", Step::Review, _) => said(ReplyBlock {
            verdict: None,
            ..approval(order)
        }),
        _ => lean(order),
    }));
    assert!(focus.steps().ends_with("a:review old:review old:final") && focus.agreed());
}

#[rstest]
#[case::left_out(ReplyBlock::default())]
#[case::unclear(ReplyBlock { unclear: Some(Unclear::Garbled("odd".into())), summary: "Hm.".into(), ..ReplyBlock::default() })]
fn the_summary_of_an_earlier_version_or_an_unclear_one_is_no_verdict(#[case] block: ReplyBlock) {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, blocker("x")),
        ("alpha", Step::Revise | Step::Repair, _) => said(ReplyBlock {
            answers: Some(vec![]),
            ..block.clone()
        }),
        _ => lean(order),
    }));
    assert!(focus.steps().ends_with("a:review alpha:final"));
}

#[test]
fn steering_during_the_last_review_is_heard_in_a_final() {
    let steer = |_: &mut Disk| {
        Deed::Order(Command::Steer {
            text: "go left".into(),
        })
    };
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(lean).during("a", Step::Review, steer));
    assert!(focus.steps().ends_with("a:review a:final") && focus.agreed());
}

fn with_a_minor_point_each_round(order: &CallOrder) -> CallResult {
    match turn(order) {
        ("a", Step::Review, round) => raises(order, minor(&format!("{:?} {round}", order.stage))),
        _ => lean(order),
    }
}

#[test]
fn minor_findings_on_a_document_buy_no_revision_and_become_notes() {
    let mut sim = job(&[StageKind::Research, StageKind::Plan], &["a"], |choices| {
        choices.quiet = Some(3)
    });
    let focus = sim.run(World::new(with_a_minor_point_each_round));
    assert!(
        focus
            .calls
            .iter()
            .all(|call| call.order.findings.is_empty())
    );
    assert_eq!(
        focus.ledger.iter().filter(|it| focus.is_note(it)).count(),
        6
    );
    assert_eq!((focus.count(Step::Revise), focus.agreed()), (0, true));
}

#[rstest]
#[case::by_default(1, 10, 1, 2)]
#[case::under_autopilot(2, 10, 1, 2)]
#[case::thorough(3, 10, 1, 3)]
#[case::with_no_round_left_to_review_the_answer(1, 2, 0, 1)]
fn minor_findings_on_code_are_answered_once(
    #[case] quiet: u32,
    #[case] rounds: u32,
    #[case] revisions: usize,
    #[case] reviews: usize,
) {
    let mut sim = job(&[StageKind::Execute], &["a"], |choices| {
        (choices.quiet, choices.rounds) = (Some(quiet), Some(rounds));
    });
    let focus = sim.run(World::new(with_a_minor_point_each_round));
    assert_eq!(
        (focus.count(Step::Revise), focus.count(Step::Review)),
        (revisions, reviews)
    );
    assert!(focus.agreed());
}

#[rstest]
#[case::whole(false, Some(VersionId::FIRST))]
#[case::in_part(true, None)]
fn a_later_review_gets_the_difference_only_if_the_last_saw_all(
    #[case] partial: bool,
    #[case] seen: Option<VersionId>,
) {
    let mut sim = execute(&["a"]);
    sim.run(World::new(one_blocker).partial(|order| partial && order.round == 1));
    let reviews = sim
        .specs
        .iter()
        .filter(|it| it.id.order.step == Step::Review);
    let shown: Vec<_> = reviews
        .map(|it| (it.seen, it.diff_since.is_some()))
        .collect();
    assert_eq!(shown, [(None, false), (seen, seen.is_some())]);
}

#[test]
fn a_peer_that_inherits_a_finding_gets_all_of_the_work_again() {
    let is_cut = |order: &CallOrder| order.agent == id("a") && order.round > 1;
    let mut sim = plan(&["a", "b"]);
    assert!(sim.run(World::new(one_blocker).partial(is_cut)).agreed());
    let of_b = sim
        .specs
        .iter()
        .filter(|it| it.id.order.agent == id("b") && it.id.order.judges());
    let shown: Vec<_> = of_b
        .map(|it| (it.id.order.findings.len(), it.seen.is_some()))
        .collect();
    assert_eq!(shown, [(0, false), (0, true), (1, false)]);
}

#[test]
fn a_peer_that_cannot_use_the_difference_gets_all_of_the_work_again() {
    let mut sim = plan(&["a"]);
    let mut is_first = true;
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 2) if std::mem::take(&mut is_first) => said(ReplyBlock {
            unreviewed: Some("it cannot open files".into()),
            ..ReplyBlock::default()
        }),
        _ => one_blocker(order),
    }));
    assert!(focus.agreed());
    let reviews = sim
        .specs
        .iter()
        .filter(|it| it.id.order.step == Step::Review);
    let seen: Vec<_> = reviews.map(|it| it.seen).collect();
    assert_eq!(seen, [None, Some(VersionId::FIRST), None]);
}

#[rstest]
#[case::all(&[], Some(JobResult::Answered))]
#[case::without_alpha(&["alpha"], Some(JobResult::Answered))]
#[case::nobody(&["alpha", "a", "b"], None)]
fn a_question_is_one_call_for_each_agent_and_is_never_agreed(
    #[case] failing: &[&str],
    #[case] result: Option<JobResult>,
) {
    let brief = Brief {
        question: true,
        ..Brief::default()
    };
    let mut sim = Sim::new(
        brief,
        job(&[StageKind::Ask], &["a", "b"], |_| {}).focus.settings,
    );
    let focus = sim.run(World::new(|order| {
        if failing.contains(&order.agent.as_str()) {
            failed(FailureKind::Crash)
        } else {
            lean(order)
        }
    }));
    assert_eq!(
        (focus.steps().as_str(), focus.result()),
        ("alpha:draft a:draft b:draft", result)
    );
}

#[test]
fn a_build_that_follows_a_question_can_be_agreed() {
    let brief = Brief {
        question: true,
        ..Brief::default()
    };
    let mut sim = Sim::new(brief, job(&[StageKind::Ask], &["a"], |_| {}).focus.settings);
    sim.run(World::new(lean));
    sim.act(Deed::Continue(
        RequestedFlow::Unfinished(vec![StageKind::Execute]),
        "do it",
    ));
    assert_eq!(sim.run(World::new(lean)).result(), Some(JobResult::Agreed));
}
