//! Which pieces each step's prompt is made of.

mod answer;
mod pieces;
mod review;
mod rules;
mod shared;

use self::pieces::Parts;
use super::fit::{Piece, Rank};
use super::ledger;
use super::materials::{GivenFile, Materials};
use crate::engine::{CallSpec, Focus, Stage, Step};
use crate::text;

/// The pieces of one prompt, and the files that they name.
pub struct PromptParts<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub files: Vec<GivenFile>,
}

pub fn gather<'a>(
    focus: &'a Focus,
    spec: &'a CallSpec,
    materials: &'a Materials<'a>,
) -> PromptParts<'a> {
    let order = &spec.id.order;
    let mut parts = Parts {
        focus,
        spec,
        order,
        materials,
        pieces: vec![],
        files: vec![],
    };
    if order.step != Step::Repair {
        parts.rules();
    }
    parts.shared();
    if let Some(broken) = order.repairs.and_then(|id| focus.call(id)) {
        parts.text("reply", "The reply", Rank::Work, &broken.reply().prose);
        parts.text(
            "findings",
            "The findings that it was to deal with",
            Rank::Findings,
            text::list(parts.asked().map(ledger::one_line), "\n"),
        );
    }
    if let Some(stage) = order.stage.and_then(|id| focus.stage_at(id)) {
        match order.step {
            Step::Draft => parts.draft(stage),
            _ if order.judges() => parts.review(stage),
            Step::Revise | Step::Final => parts.answer(stage),
            Step::Crux => parts.crux(),
            _ => {}
        }
    }
    PromptParts {
        pieces: parts.pieces,
        files: parts.files,
    }
}

impl<'a> Parts<'a> {
    /// Adds the pieces for a draft. They include no other draft of this stage.
    fn draft(&mut self, stage: &'a Stage) {
        self.carried();
        self.tasks(stage);
        self.verify(stage);
        if let Some(failure) = stage.update().and_then(|it| it.failure.as_ref()) {
            let title = "How the tests fail, with your change on the project as it is now";
            self.text("evidence", title, Rank::Evidence, failure);
        }
        if self.order.agent.is_alpha()
            && (self.order.task.is_some() || self.asked().next().is_some())
        {
            self.patches(stage);
            let title = match self.order.task {
                Some(_) => "Open findings on earlier tasks",
                None => "Open findings",
            };
            // A project's own template for a draft has no `findings`.
            let threads = self.asked().map(|finding| ledger::thread(finding, true));
            self.text(
                "carried",
                title,
                Rank::Findings,
                text::list(threads, "\n\n"),
            );
        }
    }

    fn crux(&mut self) {
        let focus = self.focus;
        for finding in self.asked() {
            let work = focus
                .stage_at(finding.raised().stage)
                .and_then(Stage::latest_version);
            self.text(
                "work",
                "The work in question",
                Rank::Earlier,
                work.map_or("", |work| work.text()),
            );
            self.threads("The disputed finding", [finding].into_iter());
            let clarified = finding.crux().into_iter().flat_map(|crux| crux.clarified());
            self.text(
                "reviews",
                "The human's answers so far",
                Rank::Human,
                text::list(clarified, "\n\n"),
            );
            let proposal = focus
                .crux_calls(finding)
                .rfind(|call| call.order().agent.is_alpha());
            if let Some(call) = proposal
                && !self.order.agent.is_alpha()
            {
                let synthesis = call.block().map_or("", |block| &block.synthesis);
                self.text(
                    "reviews",
                    "The author's position",
                    Rank::Work,
                    format!("{}\n\nProposed synthesis: {synthesis}", call.reply().prose),
                );
            }
        }
    }
}
