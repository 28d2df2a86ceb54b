//! What lies outside the engine: the disk, and how agents, commands and the human behave.

use std::collections::BTreeMap;

use super::ready_oracle::Flaw;
use crate::engine::*;

/// The files that the job works on. A tree is a number, and two trees are the same if their numbers
/// are.
#[derive(Clone, Debug)]
pub struct Disk {
    pub tree: u32,
    /// What the next look says of the files that have moved.
    pub moved_kind: FileKind,
    pub branch: String,
    pub gates: BTreeMap<String, String>,
    /// As FOCUS.md, peers.yaml and the prompts have them.
    pub settings: Settings,
    pub cruxes_written: Vec<FindingId>,
    /// Those of them that have been edited.
    pub crux_files: BTreeMap<FindingId, CruxFile>,
    /// The tests may be alpha's.
    pub alpha_has_written: bool,
    /// The change has tests of its own.
    pub has_tests: bool,
    /// How many prompts a review of it takes, if not the usual one.
    pub parts: Option<u32>,
    /// How many lines the change adds.
    pub lines: u64,
    pub kept_out: Vec<KeptOut>,
    /// The files in which a secret's value stands.
    pub blanked: Vec<String>,
    pub edited_brought_files: Vec<String>,
    /// Changes that no reviewer can be shown.
    pub unseen: Vec<String>,
    pub changed_ignored_files: Vec<&'static str>,
    /// What keeps a change out of the checkout.
    pub obstacle: Option<Obstacle>,
    /// What a search for the needs of the tests finds.
    pub diagnosis: Diagnosis,
    /// The tests that a run names if it fails.
    pub failing: Vec<&'static str>,
    /// Whether the project's tests are counted, its lines measured and its linter run.
    pub is_measured: bool,
    /// What is wrong with each tree that has a flaw.
    pub flaws: BTreeMap<u32, Flaw>,
    /// Set where the ticket asks for what would be a flaw, or for what needs no test.
    pub is_all_as_asked: bool,
    /// These change what a look and a run show, for what no flaw stands for.
    pub adjust_facts: fn(&mut ChangeFacts),
    pub adjust_report: fn(&CheckReason, &mut CheckReport),
    edits: u32,
}

impl Disk {
    pub fn new(settings: Settings) -> Self {
        Self {
            tree: 0,
            moved_kind: FileKind::Committed,
            branch: "main".into(),
            gates: BTreeMap::new(),
            settings,
            cruxes_written: vec![],
            crux_files: BTreeMap::new(),
            alpha_has_written: false,
            has_tests: false,
            parts: None,
            lines: 1,
            kept_out: vec![],
            blanked: vec![],
            edited_brought_files: vec![],
            unseen: vec![],
            changed_ignored_files: vec![],
            obstacle: None,
            diagnosis: Diagnosis::Unknown,
            failing: vec![],
            is_measured: false,
            is_all_as_asked: false,
            flaws: BTreeMap::new(),
            adjust_facts: |_| {},
            adjust_report: |_, _| {},
            edits: 0,
        }
    }

    /// Makes the tree one that it has never been.
    pub fn edit_tree(&mut self) {
        self.edits += 1;
        self.tree = self.edits + 1000;
    }

    pub fn edit_settings(&mut self, edit: impl FnOnce(&mut Settings)) {
        edit(&mut self.settings);
        self.edits += 1;
        self.settings.digest = self.edits.to_string();
        self.settings.file = self.settings.choices.clone();
    }
}

type Hook<'a, A, R> = Box<dyn FnMut(&A) -> R + 'a>;
type DiskHook<'a, A, R> = Box<dyn FnMut(&A, &mut Disk) -> R + 'a>;

pub struct World<'a> {
    pub reply: Hook<'a, CallOrder, CallResult>,
    pub seconds: Hook<'a, CallOrder, i64>,
    /// Whether the work is cut to fit this call's prompt.
    pub partial: Hook<'a, CallOrder, bool>,
    /// What a writing call does to the disk.
    pub write: DiskHook<'a, CallOrder, ()>,
    pub check: DiskHook<'a, CheckReason, CheckExit>,
    /// Whether git or the disk fails under this op.
    pub breaks: Hook<'a, Op, bool>,
    /// What the human does between two steps.
    pub human: DiskHook<'a, Focus, Option<Deed>>,
}

#[derive(Clone, Debug)]
pub enum Deed {
    Resume,
    Continue(RequestedFlow, &'static str),
    Order(Command),
    /// They have changed the disk.
    Edited,
    EditedSettings,
}

impl<'a> World<'a> {
    /// Every call takes a second, alpha changes the tree whenever it may, commands pass, and the
    /// human sleeps.
    pub fn new(reply: impl FnMut(&CallOrder) -> CallResult + 'a) -> Self {
        Self {
            reply: Box::new(reply),
            seconds: Box::new(|_| 1),
            partial: Box::new(|_| false),
            write: Box::new(|_, disk| disk.edit_tree()),
            check: Box::new(|_, _| CheckExit::Passed),
            breaks: Box::new(|_| false),
            human: Box::new(|_, _| None),
        }
    }

    /// No review says that it agrees, so each peer is asked for a final.
    pub fn with_finals(self) -> Self {
        let mut reply = self.reply;
        let without_the_yes = move |order: &CallOrder| {
            let mut result = reply(order);
            if let (Step::Review, CallResult::Replied(reply)) = (order.step, &mut result)
                && let Some(block) = &mut reply.block
            {
                block.verdict.take_if(|it| *it == Position::Agree);
            }
            result
        };
        Self {
            reply: Box::new(without_the_yes),
            ..self
        }
    }

    pub fn seconds(self, seconds: impl FnMut(&CallOrder) -> i64 + 'a) -> Self {
        Self {
            seconds: Box::new(seconds),
            ..self
        }
    }

    pub fn partial(self, partial: impl FnMut(&CallOrder) -> bool + 'a) -> Self {
        Self {
            partial: Box::new(partial),
            ..self
        }
    }

    pub fn write(self, write: impl FnMut(&CallOrder, &mut Disk) + 'a) -> Self {
        Self {
            write: Box::new(write),
            ..self
        }
    }

    pub fn check(self, check: impl FnMut(&CheckReason, &mut Disk) -> CheckExit + 'a) -> Self {
        Self {
            check: Box::new(check),
            ..self
        }
    }

    pub fn breaks(self, breaks: impl FnMut(&Op) -> bool + 'a) -> Self {
        Self {
            breaks: Box::new(breaks),
            ..self
        }
    }

    pub fn human(self, human: impl FnMut(&Focus, &mut Disk) -> Option<Deed> + 'a) -> Self {
        Self {
            human: Box::new(human),
            ..self
        }
    }

    /// The human does one thing, the first time that a call of this agent's at this step is
    /// running.
    pub fn during(
        self,
        agent: &'a str,
        step: Step,
        deed: impl FnOnce(&mut Disk) -> Deed + 'a,
    ) -> Self {
        let mut deed = Some(deed);
        self.human(move |focus, disk| {
            let is_due = focus
                .running()
                .any(|call| call.order.agent.as_str() == agent && call.order.step == step);
            deed.take_if(|_| is_due).map(|deed| deed(disk))
        })
    }
}
