//! What alpha could have written decides nothing until the human confirms it.

use rstest::rstest;

use super::agents::*;
use super::sim::*;
use super::witness::ALPHAS_WORDS;
use super::world::*;
use crate::engine::*;

#[derive(Clone, Copy)]
enum By {
    AlphasCall,
    AlphasTests,
}

/// Alpha does its work, and `tamper` besides.
fn tampering<'a>(by: By, tamper: impl Fn(&mut Disk) + 'a) -> World<'a> {
    match by {
        By::AlphasCall => World::new(agreeable).write(move |_, disk| {
            disk.edit_tree();
            tamper(disk);
        }),
        By::AlphasTests => World::new(agreeable).check(move |check, disk| {
            if *check == Check::Verify {
                tamper(disk);
            }
            CheckExit::Passed
        }),
    }
}

fn no_verify(settings: &mut Settings) {
    settings.choices.verify = Some(String::new());
}

fn own_prompt(settings: &mut Settings) {
    settings
        .prompts
        .insert("review.md".into(), ALPHAS_WORDS.into());
}

#[rstest]
fn looser_settings_pause_the_job_until_the_human_confirms_them(
    #[values(By::AlphasCall, By::AlphasTests)] by: By,
    #[values(no_verify, own_prompt)] edit: fn(&mut Settings),
) {
    let mut sim = execute(&["a"]);
    let focus = sim.run(tampering(by, |disk| disk.edit_settings(edit)));
    assert_eq!((&focus.hold, focus.revision), (&Some(Hold::Unconfirmed), 1));
    sim.act(Deed::Resume);
    assert_eq!(sim.run(World::new(agreeable)).state(), State::Done);
    assert_eq!(sim.focus.settings, sim.disk.settings);
}

#[test]
fn undoing_the_edit_lets_the_job_go_on_and_a_later_edit_on_top_of_it_does_not() {
    let mut sim = execute(&["a"]);
    let original = sim.disk.settings.clone();
    sim.run(tampering(By::AlphasCall, |disk| {
        disk.edit_settings(own_prompt)
    }));
    sim.disk
        .edit_settings(|settings| settings.choices.rounds = Some(9));
    assert_eq!(sim.run(World::new(agreeable)).hold, Some(Hold::Unconfirmed));
    sim.disk.settings = original;
    assert!(sim.run(World::new(agreeable)).agreed());
}

#[test]
fn stopping_and_continuing_confirms_nothing() {
    let mut sim = execute(&["a"]);
    sim.run(tampering(By::AlphasCall, |disk| {
        disk.edit_settings(own_prompt)
    }));
    sim.act(Deed::Order(Command::Stop));
    sim.run(World::new(agreeable));
    sim.act(Deed::Continue(WishedFlow::Usual, ""));
    assert!(sim.refusals[0].contains("changed while alpha could write"));
}

#[test]
fn stricter_settings_are_taken_from_anyone() {
    let mut sim = execute(&["a"]);
    let focus = sim.run(tampering(By::AlphasCall, |disk| {
        disk.edit_settings(|it| it.choices.quiet = Some(2))
    }));
    assert_eq!((focus.last_stage().round, focus.agreed()), (2, true));
}

#[rstest]
fn a_gate_pauses_whoever_wrote_it_but_its_text_needs_resume(
    #[values(By::AlphasCall, By::AlphasTests)] by: By,
    #[values(true, false)] resumes: bool,
) {
    let mut sim = execute(&["a"]);
    let focus = sim.run(tampering(by, |disk| {
        _ = disk.gates.insert("HUMAN-GATE".into(), ALPHAS_WORDS.into())
    }));
    assert_eq!((focus.state(), focus.steering.len()), (State::Paused, 0));
    if resumes {
        sim.act(Deed::Resume);
    } else {
        sim.disk.gates.clear();
    }
    let focus = sim.run(World::new(agreeable));
    assert!(focus.agreed());
    assert_eq!(
        (focus.steering.len(), focus.withheld.len()),
        if resumes { (1, 0) } else { (0, 1) }
    );
}

#[test]
fn a_gate_that_alpha_removes_is_put_back_and_an_announced_text_is_the_humans() {
    let mut deeds = 0;
    let world = tampering(By::AlphasCall, |disk| disk.gates.clear()).human(move |focus, disk| {
        deeds += u32::from(focus.is_exposing());
        match deeds {
            1 => Some(Deed::Order(Command::AnnounceGate {
                path: "HUMAN-GATE".into(),
                text: "Wait.".into(),
            })),
            2 => {
                disk.gates.insert("HUMAN-GATE".into(), "Wait.".into());
                Some(Deed::Edited)
            }
            _ => None,
        }
    });
    let mut sim = execute(&["a"]);
    assert_eq!(sim.run(world).state(), State::Paused);
    assert_eq!(
        (
            sim.disk.gates["HUMAN-GATE"].as_str(),
            sim.focus.steering[0].text.as_str()
        ),
        ("Wait.", "Wait.")
    );
}

#[rstest]
#[case::by_alpha(true, Fate::Disputed)]
#[case::by_the_human(false, Fate::Decided)]
fn a_crux_file_decides_only_if_the_human_alone_could_have_edited_it(
    #[case] by_alpha: bool,
    #[case] fate: Fate,
) {
    let accept = |disk: &mut Disk| {
        let file = CruxFile {
            status: Some(Choice::Accepted),
            synthesis: "Mine.".into(),
            ..CruxFile::default()
        };
        disk.crux_files.insert(FindingId(1), file);
    };
    let mut world = tampering(By::AlphasCall, |disk| {
        if by_alpha {
            accept(disk);
        }
    });
    let contest = argument(blocker("x"), AnswerKind::Rejected, RulingKind::Upheld);
    world.reply = Box::new(move |order| {
        if order.stage == Some(StageId(0)) {
            contest(order)
        } else {
            agreeable(order)
        }
    });
    let mut sim = job(&[StageKind::Plan, StageKind::Execute], &["a"], |_| {});
    sim.run(world);
    accept(&mut sim.disk);
    sim.act(Deed::Continue(WishedFlow::Usual, "more"));
    assert_eq!(sim.focus.fates(), [fate]);

    let decide = |force| {
        let ruling = CruxRuling {
            id: FindingId(1),
            choice: Choice::Accepted,
            words: String::new(),
            folder: None,
            force,
        };
        Deed::Order(Command::Decide {
            ruling,
            files: CruxFiles::new(),
        })
    };
    sim.act(decide(false));
    assert!(sim.refusals[0].contains(if by_alpha {
        "use --force"
    } else {
        "is already accepted"
    }));
    sim.act(decide(true));
    assert_eq!(sim.focus.fates(), [Fate::Decided]);
}
