//! Watches a simulated job: tells the oracle what was said and run, and fails the test on what must
//! never happen.
//!
//! It reads replies field by field, and calls none of the engine's rules.

use std::collections::{BTreeMap, BTreeSet};

use super::oracle::{Oracle, Said, Shown};
use super::world::Disk;
use crate::engine::*;

pub struct Witness {
    oracle: Oracle,
    shown: Vec<Shown>,
    /// What a review said before its repair.
    first_said: BTreeMap<CallId, (Said, Option<Unclear>)>,
    /// The findings whose commands have passed, with the tree.
    disproved: Vec<(String, u32)>,
    /// Each version that a peer has seen all of, with its tree if it is code.
    seen_whole: BTreeSet<(AgentId, VersionId, Option<u32>)>,
    is_stopped: bool,
}

impl Witness {
    pub fn new(settings: &Settings) -> Self {
        let mut oracle = Oracle::default();
        oracle.verify_is_required = has_verify(settings);
        Self {
            oracle,
            shown: vec![],
            first_said: BTreeMap::new(),

            disproved: vec![],
            seen_whole: BTreeSet::new(),
            is_stopped: false,
        }
    }

    pub fn human_stands_behind(&mut self, settings: &Settings) {
        self.oracle.verify_is_required &= has_verify(settings);
    }

    pub fn event(&mut self, focus: &Focus, event: &Event, disk: &Disk) {
        match event {
            Event::StageStarted { stage } => {
                self.oracle.stage_began(*stage == StageKind::Execute);
                self.oracle.has_worktree = focus.brief.worktree.is_some();
                self.seen_whole.clear();
            }
            Event::Checkpointed { checkpoint } if focus.last_stage().versions.is_empty() => {
                self.oracle.base_taken(tree(&checkpoint.commit));
            }
            Event::StageEnded { outcome, .. } => {
                let agreed = *outcome == Outcome::Agreed;
                if let (true, Some(lack)) = (agreed, self.oracle.objection_to_agreed(disk.tree)) {
                    let steps = focus.steps();
                    panic!(
                        "agreed without \"{lack}\" on the tree {}, after {steps}: {:?}",
                        disk.tree, self.oracle
                    );
                }
                self.oracle.stage_ended(agreed, disk.tree);
            }
            Event::CruxDecided { finding, .. } => {
                for (_, title) in reports(focus, *finding) {
                    self.oracle.closed(title);
                }
            }
            Event::UpdateAsked { .. } => self.oracle.work_moves(),
            Event::StopAsked | Event::ClarifyingStopped => self.is_stopped = true,
            Event::Resumed { .. } | Event::Continued { .. } | Event::CruxClarified { .. } => {
                self.is_stopped = false
            }
            _ => {}
        }
    }

    pub fn launched(&mut self, focus: &Focus, spec: &CallSpec, partial: bool, now: Time) {
        let order = &spec.id.order;
        assert!(!self.is_stopped, "a call after a stop");
        assert!(
            focus.running().all(|call| call.order.agent != order.agent),
            "two calls at once"
        );
        if focus.control.end.is_none() {
            assert!(focus.control.gates.is_empty(), "a call under a gate");
            assert!(
                focus.choices().until.is_none_or(|until| now < until),
                "a call after the deadline"
            );
        }
        assert!(
            spec.is_confined
                || !focus.isolation().confines_commands()
                || spec.agent.options.unconfined,
            "an unconfined call"
        );
        assert!(
            spec.workplace != Workplace::Checkout || spec.access == Access::Read,
            "an agent writes in the checkout"
        );
        let knows_the_rest = spec.seen.is_none_or(|seen| {
            let from = spec.diff_since.as_ref().map(|span| tree(&span.from));
            self.seen_whole.contains(&(order.agent.clone(), seen, from))
        });
        self.shown.push(Shown {
            turns_of_alphas: self.oracle.turns_of_alphas(),
            diff: spec
                .diff
                .as_ref()
                .map(|span| (tree(&span.from), tree(&span.to))),
            is_all_of_it: !partial && order.task.is_none() && knows_the_rest,
        });
    }

    pub fn checked(&mut self, focus: &Focus, check: &CheckReason, tree: u32, exit: CheckExit) {
        match (check, exit) {
            (CheckReason::Verify, _) => self.oracle.verify_ran(tree, exit == CheckExit::Passed),
            (CheckReason::Repro(id), CheckExit::Passed)
                if focus.ledger.get(*id).unwrap().reproduced() =>
            {
                for (_, title) in reports(focus, *id) {
                    self.oracle.closed(title);
                    self.disproved.push((title.into(), tree));
                }
            }
            _ => {}
        }
    }

    pub fn replied(&mut self, focus: &Focus, call: &Call, result: &CallResult) {
        let asked = call
            .order
            .repairs
            .map_or(call, |broken| &focus.calls[broken.0]);
        let reply = if let CallResult::Replied(reply) = result {
            Some(reply)
        } else {
            None
        };
        let block = reply.and_then(|reply| reply.block.as_ref());
        match (asked.order.agent.is_alpha(), asked.order.step, block) {
            (true, Step::Draft | Step::Revise, _) => {
                if call.id == asked.id && (reply.is_some() || call.order.writes) {
                    self.oracle.alpha_took_a_turn();
                }
                if block.is_some_and(|block| !block.no_change.is_empty()) {
                    self.oracle.alpha_gave_a_reason_for_no_change();
                }
            }
            (false, Step::Review | Step::Final, Some(block)) => self.reviewed(focus, asked, block),
            _ => {}
        }
    }

    /// `block` is the review's own, or its repair's.
    fn reviewed(&mut self, focus: &Focus, review: &Call, block: &ReplyBlock) {
        let saw_enough = !review.sent.partial && block.unreviewed.is_none();
        for ruling in block
            .rulings
            .iter()
            .filter(|ruling| ruling.ruling != RulingKind::Upheld && saw_enough)
        {
            // No peer closes the report of another that still holds to it.
            let finding = focus.ledger.get(ruling.id).unwrap();
            for (author, title) in reports(focus, ruling.id) {
                if *author == review.order.agent || !finding.is_held_by(author) {
                    self.oracle.closed(title);
                }
            }
        }
        let shown = &self.shown[review.id.0];
        if saw_enough && shown.is_all_of_it {
            let is_code = focus.last_stage().kind == StageKind::Execute;
            let tree = shown.diff.filter(|_| is_code).map(|(_, tree)| tree);
            self.seen_whole
                .insert((review.order.agent.clone(), review.order.version, tree));
        }
        let serious: Vec<_> = block
            .findings
            .iter()
            .flatten()
            .filter(|says| says.severity != Severity::Minor)
            .collect();
        for says in serious.iter().filter(|says| says.repeats.is_none()) {
            let on_tree = self.shown[review.id.0]
                .diff
                .map(|(_, tree)| (says.title.clone(), tree));
            if says.repro.is_none() || on_tree.is_none_or(|it| !self.disproved.contains(&it)) {
                self.oracle.raised(&says.title);
            }
        }
        let upholds = block
            .rulings
            .iter()
            .any(|ruling| ruling.ruling == RulingKind::Upheld);
        let raises = serious
            .iter()
            .any(|says| says.repeats.is_none() && says.repro.is_none());
        let said = match (self.first_said.get(&review.id), block.verdict) {
            (Some((Said::No, _)), _) | (_, Some(Position::Disagree)) => Said::No,
            _ if raises => Said::No,
            (Some((_, Some(Unclear::MayObject(_)))), _) if !upholds && serious.is_empty() => {
                Said::Unclear
            }
            _ if block.unclear.is_some() && !upholds && serious.is_empty() => Said::Unclear,
            (_, Some(Position::Agree)) if block.unreviewed.is_none() => Said::Yes,
            _ => Said::NeitherYesNorNo,
        };
        let first = self
            .first_said
            .insert(review.id, (said, block.unclear.clone()));
        if first.is_some() {
            self.oracle.peer_restates(review.order.agent.as_str());
        }
        self.oracle.peer_said(
            review.order.agent.as_str(),
            said,
            self.shown[review.id.0].clone(),
        );
    }
}

fn has_verify(settings: &Settings) -> bool {
    settings
        .choices
        .verify
        .as_ref()
        .is_some_and(|command| !command.is_empty())
}

fn tree(commit: &CommitId) -> u32 {
    commit.0.parse().unwrap()
}

/// The titles that a prompt would give beside the id, with the author of each.
fn reports(focus: &Focus, id: FindingId) -> Vec<(&AgentId, &str)> {
    let finding = focus.ledger.get(id).unwrap();
    let seconds = finding
        .duplicates
        .iter()
        .map(|it| (&it.by.agent, it.says.title.as_str()));
    [(&finding.author, finding.says.title.as_str())]
        .into_iter()
        .chain(seconds)
        .collect()
}
