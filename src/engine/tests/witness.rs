//! Watches a simulated job: tells the oracle what was said and run, and fails the test on what must
//! never happen.
//!
//! It reads replies field by field, and calls none of the engine's rules.

use std::collections::{BTreeMap, BTreeSet};

use super::oracle::{Oracle, Said, Shown};
use super::ready_oracle::{Flaw, ReadyOracle};
use super::world::Disk;
use crate::engine::*;

pub struct Witness {
    oracle: Oracle,
    ready: ReadyOracle,
    /// The tree on which the last run of any command failed, if that was verify.
    just_failed_on: Option<u32>,
    /// Set once the tests have failed on a tree that alpha did not write.
    has_unsteady_base: bool,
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
            ready: ReadyOracle::default(),
            just_failed_on: None,
            has_unsteady_base: false,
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
                if focus.last_stage().kind == StageKind::Execute {
                    self.ready.build_ended(disk.tree);
                }
            }
            Event::Ended { .. } if focus.is_ready_to_land() && !disk.is_all_as_asked => {
                let objection = self.ready.objection_to_ready(&disk.flaws);
                assert_eq!(
                    objection,
                    None,
                    "ready after {}: {:?}",
                    focus.steps(),
                    self.ready
                );
            }
            Event::VersionAdded { .. } | Event::VerifyOutdated => self.just_failed_on = None,
            Event::CruxDecided { finding, .. } => {
                for (_, title) in reports(focus, *finding) {
                    self.oracle.closed(title);
                }
            }
            Event::UpdateAsked { .. } => self.oracle.work_moves(),
            Event::Overruled { stage, .. } => {
                if let Some(last) = focus.stages[stage.0].last_checkpoint() {
                    self.oracle.human_accepted(tree(&last.commit));
                }
            }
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
        self.tell_of_readiness(check, tree, exit);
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

    fn tell_of_readiness(&mut self, check: &CheckReason, tree: u32, exit: CheckExit) {
        let passed = exit == CheckExit::Passed;
        let is_a_second_run = self.just_failed_on.take() == Some(tree);
        match check {
            CheckReason::Verify => {
                self.ready.verify_ran(tree, passed);
                self.ready.has_seen_a_flaky_test |=
                    is_a_second_run && passed && !self.has_unsteady_base;
                self.just_failed_on =
                    (exit == CheckExit::Failed && !is_a_second_run).then_some(tree);
            }
            CheckReason::TestsOnBase => {
                self.ready
                    .could_show(tree, Flaw::HasATestThatProvesNothing, passed)
            }
            CheckReason::Trial
            | CheckReason::Base
            | CheckReason::Unchanged
            | CheckReason::Control(_)
                if !passed =>
            {
                self.has_unsteady_base = true;
                self.ready.has_seen_a_flaky_test = false;
            }
            _ => {}
        }
    }

    /// Tells the oracle of `ready` what alpha has admitted.
    fn alpha_said(&mut self, focus: &Focus, order: &CallOrder, block: &ReplyBlock) {
        let is_about_a_build = focus
            .stages
            .last()
            .is_some_and(|it| matches!(it.kind, StageKind::Execute | StageKind::Ask));
        let gives_an_account = matches!(order.step, Step::Draft | Step::Revise | Step::Final);
        if is_about_a_build && gives_an_account {
            self.ready
                .alpha_listed_unmet(block.unmet.as_ref().is_some_and(|it| !it.is_empty()));
        }
        for answer in block.answers.iter().flatten().filter(|_| gives_an_account) {
            let says = &focus.ledger.get(answer.id).unwrap().says;
            let is_clear =
                block.unclear.is_none() && says.severity != Severity::Minor && says.repro.is_none();
            self.ready.alpha_answered(
                &answer.id.to_string(),
                is_clear && answer.answer == AnswerKind::Deferred,
            );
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
        if asked.order.agent.is_alpha() && reply.is_some() {
            self.alpha_said(focus, &asked.order, block.unwrap_or(&ReplyBlock::default()));
        }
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
        for ruling in &block.rulings {
            let finding = focus.ledger.get(ruling.id).unwrap();
            let has_the_last_word =
                finding.owners().eq([&review.order.agent]) && finding.answer.is_some();
            let is_closed =
                ruling.ruling != RulingKind::Upheld && saw_enough && block.unclear.is_none();
            let is_current = review.order.version == focus.last_stage().latest()
                && review.state == CallState::Running;
            self.ready.peer_ruled(
                &ruling.id.to_string(),
                is_closed && has_the_last_word && is_current,
            );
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
