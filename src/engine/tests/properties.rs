//! What must hold for any order of results and failures.

use chrono::TimeDelta;
use proptest::prelude::*;

use super::sim::*;
use crate::engine::*;

/// A world that does whatever a list of random numbers says.
#[derive(Clone, Debug)]
struct Dice {
    rolls: Vec<u8>,
    used: usize,
    /// Out of 256, how often a call goes wrong.
    trouble: u8,
    resumes: u32,
}

impl Dice {
    fn roll(&mut self) -> u8 {
        self.used += 1;
        self.rolls[self.used % self.rolls.len()]
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[usize::from(self.roll()) % from.len()]
    }

    fn trouble(&mut self, order: &Order) -> CallResult {
        match self.roll() % 8 {
            0 | 1 => CallResult::Replied(Box::new(Reply { prose: "noise".into(), ..Reply::default() })),
            2 => said(Block {
                unreviewed: Some("could not see it".into()),
                ..review(order, vec![], RulingKind::Resolved)
            }),
            3 => CallResult::Replied(Box::new(Reply {
                block: Some(Block { findings: Some(vec![]), ..Block::default() }),
                ..Reply::default()
            })),
            4 if self.roll() < 32 => said(Block { outcome: Some(Advice::Blocked), ..Block::default() }),
            _ => failed(self.pick(FailureKind::ALL)),
        }
    }
}

impl World for Dice {
    fn call(&mut self, order: &Order) -> (CallResult, i64) {
        let result = if self.roll() < self.trouble {
            self.trouble(order)
        } else if order.agent.is_alpha() {
            let tasks = vec!["task".to_owned(); self.pick(&[0, 0, 1, 3])];
            said(Block {
                tasks,
                flow: vec![self.pick(StageKind::ALL)],
                ..answers(order, self.pick(AnswerKind::ALL))
            })
        } else {
            let objection = Objection {
                severity: self.pick(Severity::ALL),
                repro: (self.roll() < 64).then(|| "false".into()),
                ..blocker(&format!("point {}", self.roll() % 16))
            };
            let findings = vec![objection; self.pick(&[0, 0, 0, 1])];
            let verdict = Some(if self.roll() < 16 { Position::Disagree } else { Position::Agree });
            said(Block { verdict, ..review(order, findings, self.pick(RulingKind::ALL)) })
        };
        (result, self.pick(&[1, 1, 2, 3, 40]))
    }

    fn partial(&mut self) -> bool {
        self.roll() < self.trouble / 4
    }

    fn check(&mut self, _: &Check, _: usize) -> Light {
        self.pick(&[Light::Green, Light::Green, Light::Green, Light::Red, Light::NotRun])
    }

    fn tree(&mut self, _: usize) -> String {
        (self.roll() % 3).to_string()
    }

    fn meddle(&mut self, focus: &Focus) -> Option<Event> {
        let path = "HUMAN-GATE".to_owned();
        if !focus.gates.is_empty() {
            return Some(Event::GateLifted { path });
        }
        if self.resumes == 0 {
            return None;
        }
        let event = match self.roll() {
            _ if focus.parked() || matches!(focus.end, Some(End::Stopped(_) | End::Failed(_))) => {
                Event::Resumed { retry: false }
            }
            0 if focus.end.is_none() => Event::StopAsked,
            1 => Event::GateSeen { path, text: "steer".into() },
            2 if self.roll() < 32 => Event::SealAsked,
            _ => return None,
        };
        self.resumes -= 1;
        Some(event)
    }
}

prop_compose! {
    fn nights()(
        rolls in prop::collection::vec(any::<u8>(), 50..400),
        trouble in prop::sample::select(vec![0u8, 16, 64, 160, 255]),
        resumes in 0u32..6,
        peers in 1usize..4,
        flow in prop::collection::vec(prop::sample::select(StageKind::ALL), 0..5),
        rounds in 1u32..8,
        autopilot in any::<bool>(),
        verify in any::<bool>(),
        gate in prop::sample::select(vec![GateMode::Auto, GateMode::Always, GateMode::EveryRounds(2)]),
        until in prop::option::weighted(0.15, 1i64..300),
        budget in prop::option::weighted(0.15, 0.1f64..5.0),
    ) -> (Settings, Dice) {
        let choices = Choices {
            flow: Some(flow),
            rounds: Some(rounds),
            autopilot: Some(autopilot),
            verify: verify.then(|| "test".into()),
            gate: Some(gate),
            until: until.map(|seconds| Time::UNIX_EPOCH + TimeDelta::seconds(seconds)),
            budget,
            ..Choices::default()
        };
        (settings(&["a", "b", "c"][..peers], choices), Dice { rolls, used: 0, trouble, resumes })
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn every_job_ends_or_says_that_it_waits_for_the_human((settings, mut dice) in nights()) {
        let mut sim = Sim::new(settings);
        let focus = sim.run(&mut dice).clone();
        prop_assert!(focus.end.is_some() || focus.parked(), "stuck after {:?}", &sim.log[sim.log.len().saturating_sub(6)..]);
        prop_assert_eq!(focus.running().count(), 0);
    }

    #[test]
    fn agreed_needs_a_valid_review_of_the_last_version((settings, mut dice) in nights()) {
        let mut sim = Sim::new(settings.clone());
        sim.run(&mut dice);
        let mut focus = Focus::open(Brief::default(), settings, Time::UNIX_EPOCH);
        for (at, event) in &sim.log {
            if matches!(event, Event::StageEnded { outcome: Outcome::Agreed }) {
                let stage = focus.stage().unwrap();
                let last_written = stage.work().unwrap().call.map_or(stage.started, |id| focus.calls[id].ended.unwrap());
                let reviewed = focus.calls[stage.first_call..].iter().any(|call| {
                    let sound = call.block().is_some_and(|block| block.findings.is_some() && block.unreviewed.is_none());
                    call.order.judges() && sound && !call.sent.partial && call.started >= last_written
                });
                prop_assert!(reviewed);
                prop_assert!(!focus.live().any(Finding::serious));
                prop_assert!(!stage.red());
                prop_assert!(focus.unsettled.is_empty());
            }
            focus.apply(*at, event);
        }
    }

    #[test]
    fn a_deadline_is_kept((mut settings, dice) in nights(), seconds in 5i64..200) {
        let until = Time::UNIX_EPOCH + TimeDelta::seconds(seconds);
        settings.choices.until = Some(until);
        let mut sim = Sim::new(settings);
        let focus = sim.run(&mut Dice { resumes: 0, ..dice });
        prop_assert!(focus.end.is_some() && focus.updated <= until);
    }
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn replaying_any_prefix_of_the_written_log_gives_the_same_state((settings, mut dice) in nights()) {
        let mut sim = Sim::new(settings.clone());
        sim.states = Some(vec![]);
        sim.run(&mut dice);
        let mut replayed = Focus::open(Brief::default(), settings, Time::UNIX_EPOCH);
        for ((at, event), state) in sim.log.iter().zip(sim.states.as_ref().unwrap()) {
            replayed.apply(*at, &serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap());
            prop_assert_eq!(&replayed, state);
        }
    }

    #[test]
    fn a_log_with_lines_missing_does_not_panic((settings, mut dice) in nights()) {
        let mut sim = Sim::new(settings.clone());
        sim.run(&mut dice);
        let mut focus = Focus::open(Brief::default(), settings, Time::UNIX_EPOCH);
        let kept: Vec<_> = sim.log.iter().filter(|_| dice.roll() > 40).collect();
        for (at, event) in &kept {
            focus.apply(*at, event);
            next(&focus, *at);
        }
        prop_assert_eq!(focus.seq, kept.len() + 1);
    }
}
