//! A list that is read again: no ticket is lost, and none runs twice.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::sizes::*;
use super::world::*;
use crate::engine::input::TicketEdit;
use crate::engine::*;

const TITLE: &str = "Export all orders";

/// How a ticket is matched with the job of [`TITLE`]: as the `same`, as `edited`, or as `new`.
fn matched(fate: &str, title: &str, edit: impl FnOnce(&mut TicketMarks)) -> &'static str {
    let mut sim = in_line(StartSpec::default(), |choices| {
        choices.topic = Some(TITLE.into())
    });
    sim.focus.brief.queued.as_mut().unwrap().ticket = marks(TITLE, TITLE);
    sim.run(World::new(lean));
    if fate == "landed" {
        sim.land(LandedOn::Branch("main".into()));
    }
    let jobs = [EarlierJob {
        focus: sim.focus,
        is_discarded: fate == "discarded",
    }];
    let mut marks = marks(title, title);
    edit(&mut marks);
    match &jobs_of_tickets(
        &[TicketKey {
            marks: &marks,
            title,
            text_as_written: String::new(),
        }],
        &jobs,
    )[0]
    {
        Some(found) if found.is_in_doubt => "in doubt",
        Some(found) if found.is_edited => "edited",
        Some(_) => "same",
        None => "new",
    }
}

#[rstest]
#[case("ready", ["same", "edited", "same", "same"])]
#[case("landed", ["same", "new", "new", "same"])]
#[case("discarded", ["same", "new", "new", "same"])]
fn only_work_that_may_yet_land_is_revised_or_moved(
    #[case] fate: &str,
    #[case] expected: [&str; 4],
) {
    let seen = [
        matched(fate, TITLE, |_| {}),
        matched(fate, TITLE, |it| it.text = "new notes".into()),
        matched(fate, TITLE, |it| it.list = "renamed".into()),
        matched(fate, TITLE, |it| it.headings = Some("other".into())),
    ];
    assert_eq!(seen, expected);
}

#[rstest]
#[case("Export all ordres", "in doubt")]
#[case("Export all orders as CSV", "in doubt")]
#[case("Import all orders", "new")]
#[case("Export old orders", "new")]
#[case("Export", "new")]
fn a_like_title_of_a_ticket_that_is_built_is_in_doubt(#[case] title: &str, #[case] expected: &str) {
    assert_eq!(matched("ready", title, |_| {}), expected);
}

#[test]
fn a_new_tick_is_no_edit_and_a_tick_that_is_taken_back_is_one() {
    assert_eq!(
        matched("ready", TITLE, |it| it.ticked = [0, 1].into()),
        "same"
    );
    assert_eq!(matched("ready", TITLE, |it| it.ticked.clear()), "edited");
}

fn reword(sim: &mut Sim, budget: Option<f64>) {
    let (marks, text) = (marks("title", "edited"), "edited".into());
    let edit = TicketEdit {
        marks,
        text,
        budget,
    };
    sim.act(Deed::Order(Command::Reword(Box::new(edit))));
}

#[test]
fn an_edit_of_a_finished_ticket_is_a_follow_up() {
    let mut sim = in_line(StartSpec::default(), |_| {});
    let calls = sim.run(World::new(lean)).calls.len();
    reword(&mut sim, None);
    assert!(!sim.focus.is_ready_to_land());
    let focus = sim.run(World::new(lean));
    assert_eq!(
        (focus.is_ready_to_land(), focus.calls.len()),
        (true, calls + 2)
    );
    assert_eq!(focus.brief.queued.as_ref().unwrap().ticket.text, "edited");
}

#[test]
fn an_edit_of_a_ticket_in_line_has_it_sized_again() {
    let mut sim = unsized_ticket(&["a"]);
    sim.neighbours.queue_is_full = true;
    sim.run(World::new(sized(Size::Large)));
    reword(&mut sim, None);
    sim.neighbours.queue_is_full = false;
    let focus = sim.run(World::new(sized(Size::Trivial)));
    assert_eq!(
        focus.steps(),
        "alpha:route alpha:route alpha:draft a:review"
    );
}

#[test]
fn a_follow_up_keeps_to_the_budget_that_came_with_the_edit() {
    let mut sim = in_line(StartSpec::default(), |_| {});
    let calls = sim.run(World::new(lean)).calls.len();
    reword(&mut sim, Some(0.001));
    let focus = sim.run(World::new(lean));
    assert_eq!((focus.agreed(), focus.calls.len()), (false, calls));
    assert_eq!(
        focus.next_action(Circumstance::AsLogged),
        NextAction::RaiseTheBudget
    );
}
