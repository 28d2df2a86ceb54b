//! Questions before bed, and decisions in the morning.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::sizes::*;
use super::world::*;
use crate::engine::*;

fn asks(order: &CallOrder) -> CallResult {
    let question = Question {
        question: "Which currency?".into(),
        assume: "Euros.".into(),
        answer: None,
    };
    match order.step {
        Step::Route => said(ReplyBlock {
            size: Some(Size::Trivial),
            questions: vec![question],
            ..ReplyBlock::default()
        }),
        _ => lean(order),
    }
}

fn attended() -> Sim {
    let mut sim = unsized_ticket(&["a"]);
    sim.focus.brief.queued.as_mut().unwrap().is_attended = true;
    sim
}

#[rstest]
#[case(unsized_ticket(&["a"]), 1)]
#[case(attended(), 601)]
fn with_no_answer_the_job_goes_on_and_shows_what_it_assumed(
    #[case] mut sim: Sim,
    #[case] begins: i64,
) {
    let focus = sim.run(World::new(asks));
    assert_eq!(focus.began().unwrap().at, at(begins));
    assert_eq!(
        (focus.is_ready(), focus.assumptions()),
        (true, vec!["Euros."])
    );
}

#[rstest]
#[case("Yen", Some("Yen"), 1)]
#[case("euros", Some("Euros."), 0)]
#[case("", None, 0)]
fn an_answer_at_the_terminal_starts_the_job(
    #[case] typed: &str,
    #[case] answer: Option<&str>,
    #[case] steering: usize,
) {
    let mut sim = attended();
    let human = |focus: &Focus, _: &mut Disk| {
        let answer = Command::Answer(vec![typed.into()]);
        focus.waits_for_answers_until().map(|_| Deed::Order(answer))
    };
    let focus = sim.run(World::new(asks).human(human));
    assert_eq!(focus.began().unwrap().at, at(1));
    assert_eq!(focus.questions()[0].answer.as_deref(), answer);
    assert_eq!((focus.is_ready(), focus.steering().len()), (true, steering));
}

#[test]
fn an_answer_that_no_agent_heard_is_not_passed_over() {
    let mut sim = unsized_ticket(&["a"]);
    sim.run(World::new(asks));
    sim.act(Deed::Order(Command::Answer(vec!["Yen".into()])));
    assert!(sim.refusals[0].contains("has finished meanwhile"));
    assert_eq!(sim.focus.questions()[0].answer, None);
}

#[rstest]
#[case("Ship it!", 0)]
#[case("euros", 0)]
#[case("OK, looks good. Thanks!", 0)]
#[case("Ship it, but in yen", 2)]
#[case("No, keep it", 2)]
#[case("ship it?", 2)]
#[case("yes", 2)]
#[case("OK", 2)]
#[case("ok, but in yen", 2)]
fn words_that_change_nothing_cost_no_call(#[case] words: &'static str, #[case] calls: usize) {
    let mut sim = unsized_ticket(&["a"]);
    let before = sim.run(World::new(asks)).calls.len();
    sim.act(Deed::Continue(RequestedFlow::Usual, words));
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.is_ready(), focus.calls.len() - before),
        (true, calls)
    );
}

#[rstest]
fn a_dispute_that_is_decided_for_the_work_is_agreed_with_no_call(
    #[values(&["a"][..], &["a", "b"][..])] peers: &[&str],
) {
    let mut sim = execute(peers);
    let focus = sim.run(World::new(argument(
        blocker("x"),
        AnswerKind::Rejected,
        RulingKind::Upheld,
    )));
    assert_eq!(focus.outcome(), Outcome::Disputed);
    let calls = focus.calls.len();
    for words in ["ship it", ""] {
        sim.act(Deed::Continue(RequestedFlow::Usual, words));
        let focus = sim.run(World::new(lean));
        assert_eq!(
            (focus.is_ready(), focus.calls.len(), focus.fates()),
            (true, calls, vec![Fate::Decided])
        );
        assert!(focus.last_stage().approval().unwrap().is_by_the_user());
    }
}

#[test]
fn assent_does_not_stand_in_for_a_review_or_for_green_tests() {
    let mut sim = execute(&["a"]);
    let red = |check: &CheckReason, _: &mut Disk| match check {
        CheckReason::Verify => CheckExit::Failed,
        _ => CheckExit::Passed,
    };
    let calls = sim.run(World::new(lean).check(red)).calls.len();
    sim.act(Deed::Continue(RequestedFlow::Usual, "ship it"));
    assert!(!sim.focus.agreed());
    assert!(sim.run(World::new(lean)).calls.len() > calls);
}

#[test]
fn a_follow_up_does_not_inherit_the_jobs_own_breakage() {
    let mut sim = execute(&["a"]);
    let red_once_written = |check: &CheckReason, _: &mut Disk| match check {
        CheckReason::Verify => CheckExit::Failed,
        _ => CheckExit::Passed,
    };
    sim.run(World::new(lean).check(red_once_written));
    for _ in 0..2 {
        sim.act(Deed::Continue(
            RequestedFlow::Usual,
            "mention it in the README",
        ));
        let focus = sim.run(World::new(lean).check(|_, _| CheckExit::Failed));
        assert!(focus.last_stage().newly_red());
    }
}

#[rstest]
#[case("Yes, they are the same.", "yes", 0)]
#[case("No.", "No", 0)]
#[case("No, only euros.", "yes", 2)]
#[case("No currency is named.", "no", 2)]
fn a_yes_or_no_confirms_only_an_assumption_that_begins_so(
    #[case] assumed: &str,
    #[case] words: &'static str,
    #[case] calls: usize,
) {
    let mut sim = unsized_ticket(&["a"]);
    let before = sim.run(World::new(asks)).calls.len();
    sim.focus.flow.questions[0].assume = assumed.into();
    sim.act(Deed::Continue(RequestedFlow::Usual, words));
    assert_eq!(sim.run(World::new(lean)).calls.len() - before, calls);
}
