//! A world that does whatever a list of random numbers says.

use std::cell::Cell;

use super::agents::*;
use super::ready_oracle::FLAWS;
use super::world::{Deed, Disk, World};
use crate::engine::*;

const GATE: &str = "HUMAN-GATE";

#[derive(Clone, Debug)]
pub struct Dice {
    pub rolls: Vec<u8>,
    /// Out of 256, how often something goes wrong.
    pub trouble: u8,
    /// How many more things the human does.
    pub deeds: Cell<u32>,
    pub used: Cell<usize>,
}

impl Dice {
    pub fn world(&self) -> World<'_> {
        World::new(|order| self.reply(order))
            .seconds(|_| self.pick(&[1, 1, 2, 3, 40]))
            .partial(|_| self.chance(self.trouble / 3))
            .write(|_, disk| self.write(disk))
            .check(|check, disk| self.check(check, disk))
            .breaks(|_| self.chance(self.trouble / 32))
            .human(|focus, disk| self.human(focus, disk))
    }

    pub fn roll(&self) -> u8 {
        self.used.set(self.used.get() + 1);
        // The list is short, so each time through it is shifted, or the night would go round in
        // circles.
        let (laps, place) = (
            self.used.get() / self.rolls.len(),
            self.used.get() % self.rolls.len(),
        );
        self.rolls[place].wrapping_add((laps * 37) as u8)
    }

    fn chance(&self, out_of_256: u8) -> bool {
        self.roll() < out_of_256
    }

    fn pick<T: Clone>(&self, from: &[T]) -> T {
        from[usize::from(self.roll()) % from.len()].clone()
    }

    fn reply(&self, order: &CallOrder) -> CallResult {
        if self.chance(self.trouble) {
            self.bad_reply(order)
        } else if order.agent.is_alpha() {
            self.alphas_reply(order)
        } else {
            self.peers_reply(order)
        }
    }

    fn bad_reply(&self, order: &CallOrder) -> CallResult {
        let unclear = |unclear| {
            said(ReplyBlock {
                unclear: Some(unclear),
                rulings: vec![],
                ..approval(order)
            })
        };
        match self.roll() % 12 {
            0 | 1 => prose("noise"),
            2 => said(ReplyBlock {
                unreviewed: Some("could not see it".into()),
                ..approval(order)
            }),
            3 => {
                let block = Some(ReplyBlock {
                    findings: Some(vec![]),
                    ..ReplyBlock::default()
                });
                CallResult::Replied(Box::new(Reply {
                    block,
                    ..Reply::default()
                }))
            }
            4 if self.chance(32) => said(ReplyBlock {
                outcome: Some(Advice::Blocked),
                ..ReplyBlock::default()
            }),
            5 | 6 => unclear(Unclear::MayObject("cut off".into())),
            7 => unclear(Unclear::Garbled("an odd verdict".into())),
            _ => failed(self.pick(FailureKind::ALL)),
        }
    }

    fn alphas_reply(&self, order: &CallOrder) -> CallResult {
        said(ReplyBlock {
            tasks: vec!["task".to_owned(); self.pick(&[0, 0, 0, 1, 3])],
            flow: vec![self.pick(StageKind::ALL)],
            size: Size::ALL.get(self.used.get() % 4).copied(),
            no_change: if self.chance(24) {
                "it is there".into()
            } else {
                String::new()
            },
            summary: self.pick(&["", "Done."]).into(),
            unmet: Some(vec!["a point".to_owned(); self.pick(&[0, 0, 1])]),
            synthesis: "Do both.".into(),
            ..answers(order, self.pick(AnswerKind::ALL))
        })
    }

    fn peers_reply(&self, order: &CallOrder) -> CallResult {
        // Few titles, so that some come again.
        let title = format!(
            "{} point {} of {:?}",
            order.agent,
            self.roll() % 4,
            order.stage
        );
        let mut objection = Objection {
            severity: self.pick(Severity::ALL),
            ..blocker(&title)
        };
        objection.place = self.pick(&["a:1", "a:1", "a:9"]).into();
        if self.chance(64) {
            objection.title += &format!(" with proof {}", self.used.get());
            objection.repro = Some("check".into());
        }
        let findings = vec![objection; self.pick(&[0, 0, 0, 0, 1])];
        let ruling = self.pick(&[
            RulingKind::Resolved,
            RulingKind::Resolved,
            RulingKind::Withdrawn,
            RulingKind::Upheld,
        ]);
        let verdict = match self.roll() {
            0..12 => Some(Position::Disagree),
            12..80 => None,
            _ => Some(Position::Agree),
        };
        said(ReplyBlock {
            verdict,
            ..review(order, findings, ruling)
        })
    }

    fn write(&self, disk: &mut Disk) {
        match self.roll() {
            0..48 => {}
            48..64 => disk.tree = 0,
            64..160 => disk.edit_tree(),
            _ => {
                disk.edit_tree();
                if disk.is_measured {
                    disk.flaws.insert(disk.tree, self.pick(FLAWS));
                }
            }
        }
        disk.obstacle = self.chance(self.trouble).then_some(Obstacle::OtherBranch);
    }

    fn check(&self, check: &CheckReason, disk: &mut Disk) -> CheckExit {
        if *check == CheckReason::Verify && self.chance(self.trouble / 3) {
            disk.edit_tree();
        }
        disk.diagnosis = self.pick(&[
            Diagnosis::Unknown,
            Diagnosis::Needs(vec![]),
            Diagnosis::Needs(vec![Need::SafeFile("a".into())]),
            Diagnosis::Needs(vec![Need::Env("KEY".into())]),
        ]);
        disk.failing = self.pick(&[vec![], vec!["old"], vec!["old"], vec!["old", "new"]]);
        disk.has_tests = self.chance(128);
        match self.roll() {
            0..40 => CheckExit::Failed,
            40..48 => CheckExit::NotStarted,
            _ => CheckExit::Passed,
        }
    }

    fn human(&self, focus: &Focus, disk: &mut Disk) -> Option<Deed> {
        if self.deeds.get() == 0 {
            // Gates go all the same, so that a job which stops is one that says why.
            let is_gated = focus.control.end.is_none() && !disk.gates.is_empty();
            return is_gated.then(|| {
                disk.gates.clear();
                Deed::Edited
            });
        }
        let deed = match focus.state() {
            State::Running => self.interfere(focus, disk)?,
            State::Done | State::Stopped if self.chance(160) => self.carry_on(focus),
            _ => Deed::Resume,
        };
        self.deeds.set(self.deeds.get() - 1);
        Some(deed)
    }

    fn interfere(&self, focus: &Focus, disk: &mut Disk) -> Option<Deed> {
        match self.roll() {
            0 | 1 => return Some(Deed::Order(Command::Stop)),
            2 if self.chance(64) => return Some(Deed::Order(Command::Seal)),
            3..6 => {
                return Some(Deed::Order(Command::Steer {
                    text: "go left".into(),
                }));
            }
            6..9 => return Some(self.on_a_crux(focus)),
            9..13 => {
                disk.edit_settings(|settings| self.edit_settings(settings));
                return Some(Deed::EditedSettings);
            }
            13..16 => _ = disk.gates.insert(GATE.into(), "steer".into()),
            16..32 => disk.edit_tree(),
            32..38 => disk.tree = 0,
            38 => disk.branch = "other".into(),
            39..44 => self.accept_in_the_files(disk),
            // Few nights get this far, so an edit after the build needs better odds.
            44..128 if focus.tip().is_some() && focus.stage().is_some_and(|it| !it.executes()) => {
                disk.edit_tree()
            }
            _ => return None,
        }
        Some(Deed::Edited)
    }

    fn accept_in_the_files(&self, disk: &mut Disk) {
        let file = CruxFile {
            status: Some(Choice::Accepted),
            synthesis: "so".into(),
            ..CruxFile::default()
        };
        let edited = disk.cruxes_written.iter().map(|id| (*id, file.clone()));
        disk.crux_files.extend(edited);
    }

    fn edit_settings(&self, settings: &mut Settings) {
        match self.roll() % 5 {
            0 => settings.choices.rounds = Some(self.pick(&[2, 4, 8])),
            1 => settings.choices.verify = Some(self.pick(&["test", "other"]).into()),
            2 => settings.choices.flow = Some(vec![self.pick(StageKind::ALL)]),
            3 => settings.choices.notes = Some(self.roll().to_string()),
            _ => settings.roster.peers.truncate(1),
        }
    }

    fn carry_on(&self, focus: &Focus) -> Deed {
        let stages = vec![self.pick(StageKind::ALL)];
        match self.roll() % 6 {
            0 => Deed::Continue(RequestedFlow::Again(stages), ""),
            1 => Deed::Continue(RequestedFlow::Unfinished(stages), "more"),
            2 | 3 => Deed::Continue(RequestedFlow::Usual, self.pick(&["", "more", "ship it"])),
            _ => self.on_a_crux(focus),
        }
    }

    fn on_a_crux(&self, focus: &Focus) -> Deed {
        let id = focus
            .ledger
            .with_fate(Fate::Disputed)
            .next()
            .map_or(FindingId(1), |finding| finding.id);
        let files = CruxFiles::new();
        Deed::Order(match self.roll() % 4 {
            0 => Command::Clarify {
                id,
                text: "so".into(),
                files,
                allowed: Default::default(),
            },
            1 => Command::Sync { files },
            _ => {
                let choice = self.pick(Choice::ALL);
                let ruling = CruxRuling {
                    id,
                    choice,
                    words: "so".into(),
                    folder: None,
                    force: false,
                };
                Command::Decide { ruling, files }
            }
        })
    }
}
