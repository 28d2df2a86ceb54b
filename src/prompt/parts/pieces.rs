//! Collects the pieces of one prompt, and builds the ones that several steps share.

use std::borrow::Cow;

use crate::engine::{
    Call, CallOrder, CallSpec, Fate, Finding, Focus, ReplyBlock, Stage, Step, Task, TaskId,
};
use crate::prompt::fit::{Body, Piece, Rank};
use crate::prompt::materials::{GivenFile, Materials};
use crate::prompt::{evidence, ledger};
use crate::text;

/// The pieces and files of one prompt while they are being collected.
pub struct Parts<'a> {
    pub focus: &'a Focus,
    pub spec: &'a CallSpec,
    pub order: &'a CallOrder,
    pub materials: &'a Materials<'a>,
    pub pieces: Vec<Piece<'a>>,
    pub files: Vec<GivenFile>,
}

impl<'a> Parts<'a> {
    pub fn add(
        &mut self,
        slot: &'static str,
        title: impl Into<String>,
        rank: Rank,
        body: Body<'a>,
    ) {
        self.pieces.push(Piece {
            slot,
            title: title.into(),
            rank,
            body,
        });
    }

    /// Adds a piece of text, unless the text is empty.
    pub fn text(
        &mut self,
        slot: &'static str,
        title: impl Into<String>,
        rank: Rank,
        text: impl Into<Cow<'a, str>>,
    ) {
        let text = text.into();
        if !text.is_empty() {
            self.add(slot, title, rank, Body::Text(text));
        }
    }

    pub fn asked(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let focus = self.focus;
        self.order
            .findings
            .iter()
            .filter_map(move |id| focus.ledger().get(*id))
    }

    pub fn threads(&mut self, title: &str, findings: impl Iterator<Item = &'a Finding>) {
        let alpha = self.order.agent.is_alpha();
        self.text(
            "findings",
            title,
            Rank::Findings,
            text::list(
                findings.map(|finding| ledger::thread(finding, alpha)),
                "\n\n",
            ),
        );
    }

    /// Registers a file to be written to the agent's scratch folder, and returns its path.
    pub fn give(&mut self, name: &str, text: String) -> String {
        let path = self.materials.scratch.join(GivenFile::FOLDER).join(name);
        let shown = path.display().to_string();
        self.files.push(GivenFile { path, text });
        shown
    }

    pub fn opens_files(&self) -> bool {
        self.focus.machine().abilities(&self.spec.agent).reads_files
    }

    /// Adds the open or disputed findings that this reply does not have to answer.
    pub fn carried(&mut self) {
        let focus = self.focus;
        let unsettled = |finding: &&Finding| {
            matches!(finding.fate(), Fate::Open | Fate::Disputed)
                && !self.order.findings.contains(&finding.id())
                && !focus.is_note(finding)
        };
        let statements = focus
            .ledger()
            .iter()
            .filter(unsettled)
            .map(ledger::statement);
        let statements = text::list(statements, "\n\n");
        let title = "Findings that are unsettled. A dispute is for the human to decide";
        self.text("carried", title, Rank::Evidence, statements);
    }

    pub fn tasks(&mut self, stage: &'a Stage) {
        // A peer's cold draft is of the whole change.
        let is_peers_draft = !self.order.agent.is_alpha() && self.order.step == Step::Draft;
        let current = if is_peers_draft {
            None
        } else {
            self.order.task
        };
        let line = |(index, task): (usize, &Task)| match task.ending() {
            _ if Some(TaskId(index)) == current => format!("{}. (now) {}", index + 1, task.title()),
            Some(_) => format!("{}. (built) {}", index + 1, text::line(task.title(), 100)),
            None => format!("{}. {}", index + 1, task.title()),
        };
        self.text(
            "tasks",
            "The tasks",
            Rank::Findings,
            text::list(stage.tasks().iter().enumerate().map(line), "\n"),
        );
    }

    /// Adds what alpha's last block says about the work.
    pub fn claims(&mut self, stage: &Stage, title: &str) {
        let block = self.focus.last_writing(stage).and_then(Call::block);
        self.text(
            "work",
            title,
            Rank::Evidence,
            block.map(claims).unwrap_or_default(),
        );
    }

    /// Adds what paircode itself found out about the code.
    pub fn verify(&mut self, stage: &'a Stage) {
        if stage.executes() {
            let pieces =
                evidence::pieces(self.focus, stage, &self.order.agent, self.materials.folder);
            self.pieces.extend(pieces);
        }
    }
}

fn claims(block: &ReplyBlock) -> String {
    let mut lines = vec![block.summary.clone()];
    lines.extend(block.tasks.iter().map(|task| format!("Task: {task}")));
    lines.extend(block.assumptions.iter().map(|it| format!("Assumed: {it}")));
    for point in &block.points {
        let cover = point.covered_by.as_deref().unwrap_or("nothing");
        lines.push(format!("{}: covered by {cover}", point.point));
    }
    lines.extend(
        block
            .unmet
            .iter()
            .flatten()
            .map(|it| format!("Unmet: {it}")),
    );
    lines.join("\n").trim().into()
}
