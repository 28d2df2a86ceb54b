//! Says whether `agreed` is true, from what the simulated agents said and what the simulated tree
//! held.
//!
//! It imports nothing of the engine's, on purpose: a fault that the two shared would go unseen.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Said {
    Yes,
    No,
    Unclear,
    NeitherYesNorNo,
}

/// What a reviewer's prompt held.
#[derive(Clone, Debug)]
pub struct Shown {
    /// How often alpha had replied with work, or been cut short at it.
    pub turns_of_alphas: u32,
    /// The two trees of its diff.
    pub diff: Option<(u32, u32)>,
    pub is_all_of_it: bool,
}

#[derive(Debug, Default)]
pub struct Oracle {
    /// The human has never done without a verify command.
    pub verify_is_required: bool,
    /// All that changes where the job works will be landed, whoever changed it.
    pub has_worktree: bool,
    stage: Stage,
    /// The tree that an `execute` which was not agreed began from.
    unapproved_since: Option<u32>,
}

#[derive(Debug, Default)]
struct Stage {
    is_code: bool,
    turns_of_alphas: u32,
    /// The tree before alpha first wrote.
    base: Option<u32>,
    last_words: BTreeMap<String, (Said, Shown)>,
    /// The same, before each peer's latest reply.
    earlier_words: BTreeMap<String, Option<(Said, Shown)>>,
    /// Blockers and major findings, by title.
    standing: BTreeSet<String>,
    /// Whether verify passed the last time that it ran on a tree.
    verified: BTreeMap<u32, bool>,
    has_reason_for_no_change: bool,
}

impl Oracle {
    pub fn stage_began(&mut self, is_code: bool) {
        self.stage = Stage {
            is_code,
            ..Stage::default()
        };
    }

    /// All of the work is to be laid on another base, so nothing of it is in that base.
    pub fn work_moves(&mut self) {
        self.unapproved_since = None;
    }

    pub fn base_taken(&mut self, tree: u32) {
        self.stage.base = Some(tree);
    }

    pub fn stage_ended(&mut self, agreed: bool, on_disk: u32) {
        if let Some(base) = self.stage.base {
            self.unapproved_since = if agreed {
                self.has_worktree.then_some(on_disk)
            } else {
                self.unapproved_since.or(Some(base))
            };
        }
    }

    /// The human has overruled all that stood against this tree.
    pub fn human_accepted(&mut self, tree: u32) {
        self.unapproved_since = self.has_worktree.then_some(tree);
    }

    pub fn turns_of_alphas(&self) -> u32 {
        self.stage.turns_of_alphas
    }

    pub fn alpha_took_a_turn(&mut self) {
        self.stage.turns_of_alphas += 1;
    }

    pub fn alpha_gave_a_reason_for_no_change(&mut self) {
        self.stage.has_reason_for_no_change = true;
    }

    /// Its latest reply is about to be restated, and counts only as that.
    pub fn peer_restates(&mut self, peer: &str) {
        if let Some(Some(earlier)) = self.stage.earlier_words.remove(peer) {
            self.stage.last_words.insert(peer.into(), earlier);
        }
    }

    pub fn peer_said(&mut self, peer: &str, said: Said, shown: Shown) {
        let earlier = self.stage.last_words.get(peer).cloned();
        self.stage.earlier_words.insert(peer.into(), earlier);
        let was_yes = self
            .stage
            .last_words
            .get(peer)
            .is_some_and(|(last, _)| *last == Said::Yes);
        let adds_nothing =
            said == Said::NeitherYesNorNo || said == Said::Yes && !shown.is_all_of_it;
        if !(was_yes && adds_nothing) {
            self.stage.last_words.insert(peer.into(), (said, shown));
        }
    }

    pub fn raised(&mut self, title: &str) {
        self.stage.standing.insert(title.into());
    }

    /// By a peer that saw enough, by its command, or by the human.
    pub fn closed(&mut self, title: &str) {
        self.stage.standing.remove(title);
    }

    pub fn verify_ran(&mut self, tree: u32, passed: bool) {
        self.stage.verified.insert(tree, passed);
    }

    /// Which of the four conditions fails, with this tree on disk.
    pub fn objection_to_agreed(&self, on_disk: u32) -> Option<&'static str> {
        let stage = &self.stage;
        let base = self.unapproved_since.or(stage.base);
        let is_current = |shown: &Shown| shown.turns_of_alphas == stage.turns_of_alphas;
        let is_on_disk =
            |shown: &Shown| !stage.is_code || shown.diff == base.map(|base| (base, on_disk));
        let words = || stage.last_words.values();
        let yeses: Vec<_> = words()
            .filter(|(said, shown)| *said == Said::Yes && shown.is_all_of_it && is_current(shown))
            .collect();
        let is_no = |(said, shown): &(Said, Shown)| {
            *said == Said::Unclear || *said == Said::No && is_current(shown) && is_on_disk(shown)
        };
        let is_verified = !self.verify_is_required || stage.verified.get(&on_disk) == Some(&true);
        if yeses.is_empty() {
            Some("a yes")
        } else if !stage.standing.is_empty() || words().any(is_no) {
            Some("no objection")
        } else if stage.is_code
            && !(is_verified && yeses.iter().any(|(_, shown)| is_on_disk(shown)))
        {
            Some("the same tree")
        } else if stage.is_code && base == Some(on_disk) && !stage.has_reason_for_no_change {
            Some("work")
        } else {
            None
        }
    }
}
