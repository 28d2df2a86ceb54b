//! No agent can write under `.paircode/`, so an edit there is the human's and needs no confirming.

use super::agents::*;
use super::sim::*;
use super::world::*;
use crate::engine::*;

#[test]
fn settings_that_are_edited_while_alpha_writes_take_effect() {
    let mut sim = execute(&["a"]);
    sim.run(World::new(agreeable).during("alpha", Step::Draft, |disk| {
        disk.edit_settings(|settings| settings.choices.verify = Some(String::new()));
        Deed::EditedSettings
    }));
    assert!(sim.focus.agreed());
    assert_eq!(sim.focus.settings, sim.disk.settings);
}

#[test]
fn a_gate_that_is_written_while_alpha_writes_pauses_and_steers() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(World::new(agreeable).during("alpha", Step::Draft, |disk| {
        disk.gates.insert("HUMAN-GATE".into(), "Go left.".into());
        Deed::Edited
    }));
    assert_eq!(focus.state(), State::Paused);
    sim.disk.gates.clear();
    let focus = sim.run(World::new(agreeable));
    assert!(focus.agreed());
    assert_eq!(focus.control.steering[0].text, "Go left.");
}

#[test]
fn a_crux_file_that_is_edited_while_alpha_writes_decides() {
    let contest = argument(blocker("x"), AnswerKind::Rejected, RulingKind::Upheld);
    let world = World::new(move |order| match order.stage {
        Some(StageId(0)) => contest(order),
        _ => agreeable(order),
    });
    let mut sim = job(&[StageKind::Plan, StageKind::Execute], &["a"], |_| {});
    sim.run(world.write(|_, disk| {
        disk.edit_tree();
        let file = CruxFile {
            status: Some(Choice::Accepted),
            synthesis: "Mine.".into(),
            ..CruxFile::default()
        };
        disk.crux_files.insert(FindingId(1), file);
    }));
    assert_eq!(sim.focus.fates(), [Fate::Disputed]);
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert_eq!(sim.focus.fates(), [Fate::Decided]);
}
