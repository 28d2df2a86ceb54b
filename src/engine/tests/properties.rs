//! What must hold for any order of results, failures, edits and commands. The witness checks the
//! rest in every run.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::dice::Dice;
use super::sim::*;
use crate::engine::*;

#[derive(Clone, Debug)]
struct Night {
    brief: Brief,
    settings: Settings,
    dice: Dice,
    is_measured: bool,
}

impl Night {
    fn sim(&self) -> Sim {
        let mut sim = Sim::new(self.brief.clone(), self.settings.clone());
        sim.disk.is_measured = self.is_measured;
        if self.brief.review.is_some() {
            sim.disk.edit_tree();
        }
        sim
    }

    fn run(&self) -> Sim {
        let mut sim = self.sim();
        sim.run(self.dice.world());
        sim
    }
}

prop_compose! {
    fn dice()(
        rolls in prop::collection::vec(any::<u8>(), 50..400),
        trouble in prop::sample::select(vec![0u8, 16, 32, 64, 64, 160, 255]),
        deeds in 0u32..10,
    ) -> Dice {
        Dice { rolls, trouble, deeds: Cell::new(deeds), used: Cell::new(0) }
    }
}

prop_compose! {
    fn nights()(
        dice in dice(),
        peers in 1usize..4,
        flow in prop::collection::vec(prop::sample::select([StageKind::ALL, &[StageKind::Execute]].concat()), 0..4),
        review in prop::option::weighted(0.1, any::<bool>()),
        rounds in 1u32..8,
        autopilot in prop::bool::weighted(0.3),
        quiet in prop::option::weighted(0.2, Just(Choices::THOROUGH)),
        question in prop::bool::weighted(0.05),
        verify in prop::bool::weighted(0.7),
        gate in prop::sample::select(vec![GateMode::Auto, GateMode::Auto, GateMode::Always, GateMode::EveryRounds(2)]),
        until in prop::option::weighted(0.15, 1i64..300),
        budget in prop::option::weighted(0.15, 0.1f64..5.0),
        is_measured in prop::bool::weighted(0.6),
        has_branch in prop::bool::weighted(0.3),
    ) -> Night {
        let question = question && review.is_none();
        let flow = if question { vec![StageKind::Ask] } else { flow };
        let choices = Choices {
            flow: Some(if review.is_some() { vec![StageKind::Execute] } else { flow }),
            rounds: Some(rounds),
            autopilot: Some(autopilot),
            verify: verify.then(|| "test".into()),
            quiet,
            gate: Some(gate),
            until: until.map(at),
            budget,
            ..Choices::default()
        };
        let review = review.map(|fix| ReviewTarget { base: Some(CommitId("0".into())), fix, ..ReviewTarget::default() });
        let worktree = (has_branch && review.is_none() && !question).then(|| Worktree { path: "tree".into(), branch: "branch".into() });
        Night { brief: Brief { review, question, worktree, ..Brief::default() }, settings: settings(&["a", "b", "c"][..peers], choices), dice, is_measured }
    }
}

proptest! {
    #![proptest_config(crate::seeded(4000))]

    #[test]
    fn agreed_is_earned_and_every_job_ends_or_says_that_it_waits_for_the_human(night in nights()) {
        let sim = night.run();
        let waits = sim.focus.waits_for_resume() || sim.focus.state() == State::Paused;
        prop_assert!(sim.focus.control.end.is_some() || waits, "stuck after {:#?}", &sim.log[sim.log.len().saturating_sub(8)..]);
        prop_assert_eq!(sim.focus.in_flight().count(), 0);
        if sim.focus.control.end == Some(End::Done) {
            prop_assert_eq!(sim.focus.merge_back_spec(), None, "its change was left in its copy");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn a_deadline_is_kept(mut night in nights(), seconds in 5i64..200) {
        night.settings.choices.until = Some(at(seconds));
        night.dice.deeds.set(0);
        let sim = night.run();
        let ended = sim.log.iter().find(|(_, event)| matches!(event, Event::Ended { .. }));
        prop_assert!(ended.is_some_and(|(time, _)| *time <= at(seconds)), "{:#?}", sim.log.last());
    }
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn replaying_any_prefix_of_the_written_log_gives_the_same_state(night in nights()) {
        let mut sim = night.sim();
        let mut replayed = sim.focus.clone();
        sim.log.clear();
        sim.states = Some(vec![]);
        sim.run(night.dice.world());
        for ((at, event), state) in sim.log.iter().zip(sim.states.as_ref().unwrap()) {
            replayed.apply(*at, &serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap());
            prop_assert_eq!(&replayed, state);
        }
    }

    #[test]
    fn a_log_with_lines_missing_does_not_panic(night in nights()) {
        let sim = night.run();
        let mut focus = Focus::open(night.brief.clone(), night.settings.clone(), at(0));
        let mut as_format_1 = focus.clone();
        let kept: Vec<_> = sim.log.iter().filter(|_| night.dice.roll() > 40).collect();
        for (at, event) in &kept {
            focus.apply(*at, event);
            focus.poll(*at);
            apply_format_1(&mut as_format_1, *at, event);
        }
        prop_assert_eq!(focus.seq, kept.len() + 1);
    }
}

/// So many random nights, each run to its end. They are the same every time.
pub fn finished_nights(count: usize) -> impl Iterator<Item = Sim> {
    let mut runner = TestRunner::new(crate::seeded(1));
    (0..count).map(move |_| nights().new_tree(&mut runner).unwrap().current().run())
}

/// A property that no night puts to the test holds for nothing.
#[test]
fn the_nights_reach_every_kind_of_input_and_outcome() {
    let mut seen = BTreeSet::new();
    for sim in finished_nights(1500) {
        for (_, event) in &sim.log {
            seen.insert(
                format!("{event:?}")
                    .split([' ', '('])
                    .next()
                    .unwrap()
                    .to_owned(),
            );
        }
        seen.extend(sim.focus.holds().iter().map(|hold| hold.kind.to_string()));
        if sim.focus.is_ready_to_land() {
            seen.insert("ready".into());
        }
        seen.extend(
            sim.focus
                .stages
                .iter()
                .filter_map(|stage| Some(format!("{} {}", stage.kind, stage.outcome?))),
        );
    }
    let expected = "BuildReopened,TaskHandedOver,Configured,Continued,CopyMade,CruxClarified,\
                    CruxDecided,Diagnosed,Inherited,MergedBack,NeedsMet,Rebriefed,Repaired,\
                    Restarted,Resumed,SealAsked,SentBackEmpty,Steered,SteeringPassedOn,\
                    StopAsked,TreeMovedLater,\
                    Troubled,VerifyOutdated,VerifyRewrites,WindingUp,execute agreed,execute \
                    blocked,execute disputed,execute round_limit,execute unreviewed,plan agreed,\
                    SentBackUnproven,ready";
    let unseen: Vec<_> = expected
        .split(',')
        .chain(HoldKind::words())
        .filter(|kind| !seen.contains(*kind))
        .collect();
    assert_eq!(unseen, [""; 0]);
}
