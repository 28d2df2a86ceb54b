//! How findings open and close.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

fn with_repro(title: &str) -> Objection {
    Objection {
        repro: Some("check".into()),
        ..blocker(title)
    }
}

fn at_place(place: &str, objection: Objection) -> Objection {
    Objection {
        place: place.into(),
        ..objection
    }
}

fn repeating_f1(objection: Objection) -> Objection {
    Objection {
        repeats: Some(FindingId(1)),
        ..objection
    }
}

fn moves(focus: &Focus) -> Vec<ThreadMove> {
    focus
        .ledger
        .get(FindingId(1))
        .unwrap()
        .thread
        .iter()
        .map(|entry| entry.what.clone())
        .collect()
}

/// A repro fails the first time, and passes ever after.
fn mended_once() -> impl FnMut(&CheckReason, &mut Disk) -> CheckExit {
    let mut fails = true;
    move |check, _| match check {
        CheckReason::Repro(_) if std::mem::take(&mut fails) => CheckExit::Failed,
        _ => CheckExit::Passed,
    }
}

fn repro_always(exit: CheckExit) -> impl FnMut(&CheckReason, &mut Disk) -> CheckExit {
    move |check, _| {
        if matches!(check, CheckReason::Repro(_)) {
            exit
        } else {
            CheckExit::Passed
        }
    }
}

#[rstest]
#[case(
    AnswerKind::Fixed,
    RulingKind::Resolved,
    Fate::Resolved,
    Outcome::Agreed,
    2
)]
#[case(
    AnswerKind::Fixed,
    RulingKind::Withdrawn,
    Fate::Withdrawn,
    Outcome::Agreed,
    2
)]
#[case(
    AnswerKind::Rejected,
    RulingKind::Withdrawn,
    Fate::Withdrawn,
    Outcome::Agreed,
    2
)]
#[case(
    AnswerKind::Rejected,
    RulingKind::Resolved,
    Fate::Withdrawn,
    Outcome::Agreed,
    2
)]
#[case(
    AnswerKind::Deferred,
    RulingKind::Withdrawn,
    Fate::FollowUp,
    Outcome::Agreed,
    2
)]
#[case(
    AnswerKind::Rejected,
    RulingKind::Upheld,
    Fate::Disputed,
    Outcome::Disputed,
    3
)]
#[case(
    AnswerKind::Deferred,
    RulingKind::Upheld,
    Fate::Disputed,
    Outcome::Disputed,
    3
)]
#[case(
    AnswerKind::Fixed,
    RulingKind::Upheld,
    Fate::Open,
    Outcome::RoundLimit,
    4
)]
fn an_answer_and_a_ruling_make_a_fate(
    #[case] answer: AnswerKind,
    #[case] ruling: RulingKind,
    #[case] fate: Fate,
    #[case] outcome: Outcome,
    #[case] rounds: u32,
) {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(argument(blocker("x"), answer, ruling)));
    assert_eq!(
        (focus.fates(), focus.outcome(), focus.last_stage().round),
        (vec![fate], outcome, rounds)
    );
    let finding = focus.ledger.get(FindingId(1)).unwrap();
    assert_eq!(
        finding.accepted(),
        [Fate::Resolved, Fate::FollowUp].contains(&fate)
    );
}

/// Round 1 raises `first`, alpha gives `answer`, and round 2 rules `ruling` and states `again`.
#[rstest]
#[case::a_like_title_drops_nothing(
    blocker("x"),
    AnswerKind::Fixed,
    RulingKind::Resolved,
    blocker("X!"),
    2
)]
#[case::nor_after_a_withdrawal(
    blocker("x"),
    AnswerKind::Rejected,
    RulingKind::Withdrawn,
    blocker("x"),
    2
)]
#[case::declared(
    blocker("x"),
    AnswerKind::Rejected,
    RulingKind::Withdrawn,
    repeating_f1(blocker("y")),
    1
)]
#[case::declared_but_graver(
    minor("x"),
    AnswerKind::Rejected,
    RulingKind::Withdrawn,
    repeating_f1(blocker("x")),
    2
)]
#[case::declared_with_proof(
    blocker("x"),
    AnswerKind::Rejected,
    RulingKind::Withdrawn,
    repeating_f1(with_repro("x")),
    2
)]
#[case::a_mended_fault_is_back(
    blocker("x"),
    AnswerKind::Fixed,
    RulingKind::Resolved,
    repeating_f1(blocker("x")),
    2
)]
#[case::declared_and_minor(
    blocker("x"),
    AnswerKind::Fixed,
    RulingKind::Resolved,
    repeating_f1(minor("x")),
    1
)]
#[case::still_open(blocker("x"), AnswerKind::Fixed, RulingKind::Upheld, blocker("x"), 1)]
#[case::still_open_and_declared(
    blocker("x"),
    AnswerKind::Fixed,
    RulingKind::Upheld,
    repeating_f1(blocker("y")),
    1
)]
#[case::open_at_another_line(
    blocker("x"),
    AnswerKind::Fixed,
    RulingKind::Upheld,
    at_place("a:9", blocker("x")),
    2
)]
#[case::open_and_now_graver(minor("x"), AnswerKind::Fixed, RulingKind::Upheld, blocker("x"), 2)]
fn a_finding_that_is_stated_again_is_new_unless_nothing_is_lost(
    #[case] first: Objection,
    #[case] answer: AnswerKind,
    #[case] ruling: RulingKind,
    #[case] again: Objection,
    #[case] findings: usize,
) {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
        choices.quiet = Some(2)
    });
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, first.clone()),
        ("a", Step::Review, 2) => said(review(order, vec![again.clone()], ruling)),
        ("alpha", ..) => said(answers(order, answer)),
        _ => agreeable(order),
    }));
    assert_eq!(focus.fates().len(), findings);
    let second = focus
        .calls
        .iter()
        .find(|call| turn(&call.order) == ("a", Step::Review, 2))
        .unwrap();
    assert_eq!(second.repeats.len(), 2 - findings);
}

#[rstest]
#[case::the_same_command(with_repro("x"), 1)]
#[case::declared(repeating_f1(with_repro("y")), 1)]
#[case::another_command(Objection { repro: Some("other".into()), ..blocker("x") }, 2)]
#[case::no_command(blocker("x"), 2)]
fn a_command_that_passes_on_this_version_disproves_a_repeat(
    #[case] again: Objection,
    #[case] findings: usize,
) {
    let world = World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, with_repro("x")),
        ("a", Step::Review, 2) => raises(order, again.clone()),
        _ => agreeable(order),
    });
    let mut sim = job(&[StageKind::Execute], &["a"], |choices| {
        choices.rounds = Some(3)
    });
    assert_eq!(sim.run(world.check(mended_once())).fates().len(), findings);
}

#[test]
fn a_command_that_passed_on_an_earlier_version_disproves_nothing() {
    let world = World::new(|order| match turn(order) {
        ("a", Step::Review, 1 | 3) => raises(order, with_repro("x")),
        ("a", Step::Review, 2) => raises(order, blocker("other")),
        _ => agreeable(order),
    });
    assert_eq!(
        execute(&["a"])
            .run(world.check(mended_once()))
            .fates()
            .len(),
        3
    );
}

#[test]
fn a_reply_numbers_its_findings_in_order_around_those_that_it_shares() {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        (_, Step::Review, 1) => said(review(
            order,
            vec![
                minor(order.agent.as_str()),
                blocker("x"),
                blocker("x"),
                minor(&format!("{}2", order.agent)),
            ],
            RulingKind::Upheld,
        )),
        _ => agreeable(order),
    }));
    let findings: Vec<_> = focus
        .ledger
        .iter()
        .map(|it| format!("{} {} {}", it.id, it.author, it.says.title))
        .collect();
    assert_eq!(
        findings,
        ["F1 a a", "F2 a x", "F3 a a2", "F4 b b", "F5 b b2"]
    );
}

#[test]
fn a_dispute_that_is_stated_again_stays_one_dispute_and_is_a_no() {
    let contest = argument(blocker("x"), AnswerKind::Rejected, RulingKind::Upheld);
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(
        World::new(|order| match turn(order) {
            ("b", Step::Final, _) => raises(order, blocker("x")),
            _ => contest(order),
        })
        .with_finals(),
    );
    let last_word = focus
        .calls
        .iter()
        .rfind(|call| call.order.judges() && call.order.agent == id("b"))
        .unwrap();
    assert_eq!(
        (focus.fates(), last_word.stance),
        (vec![Fate::Disputed], Some(Stance::Object))
    );
}

#[test]
fn only_the_author_closes_a_finding() {
    let upholds = argument(blocker("x"), AnswerKind::Fixed, RulingKind::Upheld);
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("b", _, 2..) => agreeable(&CallOrder {
            findings: vec![FindingId(1)],
            ..order.clone()
        }),
        _ => upholds(order),
    }));
    assert_eq!(focus.fates(), [Fate::Open]);
}

#[test]
fn of_two_rulings_in_one_reply_the_one_that_upholds_counts() {
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
        choices.rounds = Some(3)
    });
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review | Step::Final, 2) => {
            let rulings = [
                review(order, vec![], RulingKind::Upheld).rulings,
                approval(order).rulings,
            ]
            .concat();
            said(ReplyBlock {
                rulings,
                ..approval(order)
            })
        }
        _ => one_blocker(order),
    }));
    assert_eq!(focus.fates(), [Fate::Open]);
    assert!(
        focus
            .calls
            .iter()
            .all(|call| call.stance != Some(Stance::Approve))
    );
}

#[test]
fn a_finding_passes_on_when_its_author_is_gone() {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", _, 2..) => failed(FailureKind::Missing),
        _ => one_blocker(order),
    }));
    let finding = focus.ledger.get(FindingId(1)).unwrap();
    assert_eq!(
        (&finding.owner, finding.fate, focus.outcome()),
        (&id("b"), Fate::Resolved, Outcome::Agreed)
    );
}

#[rstest]
#[case(&["a"], Fate::Open)]
#[case(&["a", "b"], Fate::Resolved)]
fn a_partial_review_closes_nothing_and_a_peer_that_sees_all_takes_over(
    #[case] peers: &[&str],
    #[case] fate: Fate,
) {
    let mut sim = plan(peers);
    let focus =
        sim.run(World::new(one_blocker).partial(|order| order.agent == id("a") && order.round > 1));
    assert_eq!(focus.fates(), [fate]);
    assert_eq!(
        moves(focus)[2],
        ThreadMove::RuledOnPart(RulingKind::Resolved)
    );
    let closer = focus
        .ledger
        .iter()
        .flat_map(|it| &it.thread)
        .find(|entry| matches!(entry.what, ThreadMove::Ruled(_)));
    assert_eq!(
        closer.and_then(|entry| entry.by.clone()),
        peers.get(1).map(|peer| id(peer))
    );
}

#[rstest]
#[case(RulingKind::Resolved, false)]
#[case(RulingKind::Withdrawn, true)]
fn a_slow_ruling_is_not_about_an_answer_that_came_after_it_began(
    #[case] ruling: RulingKind,
    #[case] counts: bool,
) {
    let world = World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, blocker("x")),
        ("a", Step::Review, 2) => said(review(order, vec![], ruling)),
        ("b", Step::Review, 2) => raises(order, blocker("y")),
        // Its first reply gives no answer, so its second is asked for one.
        ("alpha", Step::Revise, 1) => said(ReplyBlock {
            answers: Some(vec![]),
            ..ReplyBlock::default()
        }),
        _ => agreeable(order),
    });
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(world.seconds(|order| {
        if turn(order) == ("a", Step::Review, 2) {
            100
        } else {
            1
        }
    }));
    let slow = focus
        .calls
        .iter()
        .find(|call| turn(&call.order) == ("a", Step::Review, 2))
        .unwrap();
    let thread = &focus.ledger.get(FindingId(1)).unwrap().thread;
    assert_eq!(
        thread.iter().any(|entry| entry.call == Some(slow.id)),
        counts
    );
}

#[test]
fn a_finding_about_code_is_closed_only_in_execute() {
    let mut sim = job(&[StageKind::Execute, StageKind::Ask], &["a"], |it| {
        it.rounds = Some(2)
    });
    let focus = sim.run(World::new(|order| match (order.stage, turn(order)) {
        (Some(StageId(0)), ("a", Step::Review, 1)) => raises(order, minor("x")),
        (Some(StageId(1)), ("a", ..)) => agreeable(&CallOrder {
            findings: vec![FindingId(1)],
            ..order.clone()
        }),
        _ => agreeable(order),
    }));
    assert_eq!(focus.fates(), [Fate::Open]);
}

#[rstest]
#[case(StageKind::Execute, CheckExit::Passed, Proof::NotReproduced)]
#[case(StageKind::Execute, CheckExit::TimedOut, Proof::NotReproduced)]
#[case(StageKind::Plan, CheckExit::Failed, Proof::None)]
fn a_command_proves_a_fault_only_by_failing_on_code(
    #[case] stage: StageKind,
    #[case] exit: CheckExit,
    #[case] proof: Proof,
) {
    let world = World::new(argument(
        with_repro("x"),
        AnswerKind::Fixed,
        RulingKind::Resolved,
    ));
    let mut sim = job(&[stage], &["a"], |_| {});
    let focus = sim.run(world.check(repro_always(exit)));
    assert_eq!(
        (
            focus.ledger.get(FindingId(1)).unwrap().proof,
            focus.outcome()
        ),
        (proof, Outcome::Agreed)
    );
}

#[rstest]
#[case(AnswerKind::Fixed, Fate::Open)]
#[case(AnswerKind::Rejected, Fate::Disputed)]
fn no_word_closes_a_finding_whose_command_fails(#[case] answer: AnswerKind, #[case] fate: Fate) {
    let world = World::new(argument(with_repro("x"), answer, RulingKind::Resolved));
    let mut sim = execute(&["a"]);
    let focus = sim.run(world.check(repro_always(CheckExit::Failed)));
    assert_eq!(focus.fates(), [fate]);
    assert!(moves(focus).contains(&ThreadMove::Overruled(RulingKind::Resolved)));
}

#[rstest]
#[case(AnswerKind::Fixed, minor("x"), false)]
#[case(AnswerKind::Deferred, minor("x"), true)]
#[case(AnswerKind::Rejected, Objection { severity: Severity::Minor, ..with_repro("x") }, false)]
fn in_its_verdict_alpha_fixes_nothing_and_contests_no_proof(
    #[case] answer: AnswerKind,
    #[case] objection: Objection,
    #[case] counts: bool,
) {
    let world = World::new(argument(objection, answer, RulingKind::Resolved));
    let mut sim = job(&[StageKind::Execute], &["a"], |it| it.rounds = Some(2));
    let focus = sim.run(world.check(repro_always(CheckExit::Failed)));
    assert_eq!(moves(focus).contains(&ThreadMove::Answered(answer)), counts);
}

#[test]
fn a_fault_that_comes_back_is_opened_again() {
    let world = World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, with_repro("first")),
        ("a", Step::Review, 2) => raises(order, blocker("second")),
        _ => agreeable(order),
    });
    let mut runs = [CheckExit::Failed, CheckExit::Passed, CheckExit::Failed].into_iter();
    let world = world.check(move |check, _| match check {
        CheckReason::Repro(_) => runs.next().unwrap_or(CheckExit::Passed),
        _ => CheckExit::Passed,
    });
    let mut sim = execute(&["a"]);
    let focus = sim.run(world);
    assert_eq!(
        (focus.last_stage().latest(), focus.outcome()),
        (VersionId(4), Outcome::Agreed)
    );
}

#[rstest]
#[case("b", Some(Position::Agree), true)]
#[case("b", None, false)]
#[case::its_own("a", None, true)]
fn what_another_peer_withdrew_is_a_repeat_only_for_one_that_agrees(
    #[case] peer: &str,
    #[case] verdict: Option<Position>,
    #[case] is_a_repeat: bool,
) {
    let gives_way = argument(blocker("x"), AnswerKind::Rejected, RulingKind::Withdrawn);
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(
        World::new(|order| match turn(order) {
            (agent, Step::Final, _) if agent == peer => said(ReplyBlock {
                verdict,
                ..review(order, vec![repeating_f1(blocker("x"))], RulingKind::Upheld)
            }),
            _ => gives_way(order),
        })
        .with_finals(),
    );
    assert_eq!(
        (focus.fates().len() == 1, focus.agreed()),
        (is_a_repeat, is_a_repeat)
    );
}

#[test]
fn a_command_that_lost_a_secret_is_not_run() {
    let repro = Some("psql -W [redacted]".into());
    let world = World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(
            order,
            Objection {
                repro: repro.clone(),
                ..blocker("x")
            },
        ),
        _ => agreeable(order),
    });
    let mut sim = execute(&["a"]);
    let focus = sim.run(world.check(repro_always(CheckExit::Failed)));
    assert_eq!(focus.fates(), [Fate::Resolved]);
}

#[rstest]
#[case::upholds_a_minor(minor("x"), RulingKind::Upheld, None)]
#[case::repeats_a_minor(minor("x"), RulingKind::Upheld, Some(minor("x")))]
#[case::resolves_a_blocker(blocker("x"), RulingKind::Resolved, None)]
fn a_review_is_a_yes_although_it(
    #[case] first: Objection,
    #[case] ruling: RulingKind,
    #[case] again: Option<Objection>,
) {
    let mut sim = plan(&["a", "b"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, first.clone()),
        ("b", Step::Review, 1) => raises(order, blocker("y")),
        ("a", Step::Review, 2) => said(review(order, again.clone().into_iter().collect(), ruling)),
        _ => agreeable(order),
    }));
    let second = focus
        .calls
        .iter()
        .find(|call| turn(&call.order) == ("a", Step::Review, 2));
    assert_eq!(second.unwrap().stance, Some(Stance::Approve));
}

#[test]
fn a_repeat_without_the_command_is_still_a_repeat() {
    let mut sim = plan(&["a"]);
    let focus = sim.run(World::new(|order| match turn(order) {
        ("a", Step::Review, 1) => raises(order, with_repro("x")),
        ("a", Step::Review, 2) => said(review(order, vec![blocker("x")], RulingKind::Upheld)),
        _ => agreeable(order),
    }));
    assert_eq!(focus.fates().len(), 1);
}

#[test]
fn an_answer_is_ruled_on_once() {
    let contest = argument(blocker("x"), AnswerKind::Rejected, RulingKind::Upheld);
    let mut sim = job(&[StageKind::Plan], &["a"], |choices| {
        choices.rounds = Some(4)
    });
    let focus = sim.run(World::new(|order| match turn(order) {
        ("alpha", Step::Revise | Step::Final, 2..) => said(ReplyBlock {
            answers: Some(vec![]),
            ..answers(order, AnswerKind::Rejected)
        }),
        _ => contest(order),
    }));
    assert_eq!(focus.fates(), [Fate::Open]);
}
