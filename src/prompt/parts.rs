//! Which pieces each step's prompt is made of.

use std::borrow::Cow;

use super::fit::{Body, Piece, Rank};
use super::materials::Materials;
use super::{evidence, ledger};
use crate::engine::{Call, Fate, Finding, Focus, Order, Stage, SteeringSource, Step, Task, TaskId};
use crate::text;

struct Parts<'a> {
    focus: &'a Focus,
    order: &'a Order,
    materials: &'a Materials<'a>,
    pieces: Vec<Piece<'a>>,
}

pub fn gather<'a>(
    focus: &'a Focus,
    order: &'a Order,
    materials: &'a Materials<'a>,
) -> Vec<Piece<'a>> {
    let mut parts = Parts {
        focus,
        order,
        materials,
        pieces: vec![],
    };
    parts.shared();
    if let Some(broken) = order.repairs.and_then(|id| focus.call(id)) {
        parts.text("reply", "The reply", Rank::Work, &broken.reply.prose);
        parts.text(
            "findings",
            "The findings that it was to deal with",
            Rank::Findings,
            text::list(parts.asked().map(ledger::one_line), "\n"),
        );
    }
    let Some(stage) = order.stage.and_then(|id| focus.stage_at(id)) else {
        return parts.pieces;
    };
    match order.step {
        Step::Draft => parts.draft(stage),
        Step::Review | Step::Final if order.judges() => parts.review(stage),
        Step::Revise | Step::Final => parts.answer(stage),
        Step::Crux => parts.crux(),
        _ => {}
    }
    parts.pieces
}

impl<'a> Parts<'a> {
    fn add(&mut self, slot: &'static str, title: impl Into<String>, rank: Rank, body: Body<'a>) {
        self.pieces.push(Piece {
            slot,
            title: title.into(),
            rank,
            body,
        });
    }

    /// Adds nothing for an empty text.
    fn text(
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

    fn asked(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        let focus = self.focus;
        self.order
            .findings
            .iter()
            .filter_map(move |id| focus.ledger.get(*id))
    }

    fn threads(&mut self, title: &str, findings: impl Iterator<Item = &'a Finding>) {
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

    fn shared(&mut self) {
        let focus = self.focus;
        self.text("topic", "", Rank::Human, focus.topic());
        for file in self.materials.background {
            let (title, rank) = match file.brief {
                true => ("What was said before this job began".into(), Rank::Brief),
                false => (
                    format!("Background: {}", text::line(&file.name, 120)),
                    Rank::Background,
                ),
            };
            self.add(
                "background",
                title,
                rank,
                Body::Start(&file.text, file.bytes),
            );
        }
        if let Some(stage) = self.order.stage.and_then(|id| focus.stage_at(id)) {
            self.earlier_stages(stage);
        }
        self.text(
            "decisions",
            "The human's decisions. They bind: carry them out, and do not reopen them",
            Rank::Human,
            ledger::decisions(focus),
        );
        // An edit of FOCUS.md is in the topic or the notes already.
        let said = focus
            .steering
            .iter()
            .filter(|steering| steering.source != SteeringSource::FocusFile);
        let steering = focus
            .choices()
            .notes
            .iter()
            .chain(said.map(|steering| &steering.text));
        self.text(
            "steering",
            "From the human. This goes ahead of the topic, and the later ahead of the earlier",
            Rank::Human,
            text::list(steering, "\n\n"),
        );
    }

    fn earlier_stages(&mut self, current: &Stage) {
        let earlier = self.focus.stages_before(current);
        for stage in earlier {
            let is_replaced = earlier
                .iter()
                .any(|later| later.id > stage.id && later.kind == stage.kind);
            if !is_replaced {
                let title = format!("The result of the {} stage", stage.kind);
                self.text("earlier", title, Rank::Earlier, digest(self.focus, stage));
            }
        }
        if let Some(change) = self.materials.change
            && !current.executes()
        {
            self.add(
                "earlier",
                "The change that was made",
                Rank::Opinions,
                Body::Diff(change),
            );
        }
    }

    /// No draft of this stage is among these pieces.
    fn draft(&mut self, stage: &'a Stage) {
        self.carried();
        self.tasks(stage);
        self.verify(stage);
    }

    fn review(&mut self, stage: &'a Stage) {
        let (focus, order) = (self.focus, self.order);
        self.text(
            "settled",
            "Settled findings",
            Rank::Evidence,
            ledger::settled(focus, order),
        );
        let reviewed =
            |call: &Call| call.order.agent == order.agent && call.order.judges() && call.counts();
        if !focus.stage_calls(stage).iter().any(reviewed) {
            let title = "Your own draft, written before you saw the work. What does the work miss \
                         that this has?";
            self.text(
                "own_draft",
                title,
                Rank::Opinions,
                focus.draft_of(stage, &order.agent).unwrap_or_default(),
            );
        }
        self.tasks(stage);
        self.threads(
            "Your open findings",
            focus.live().filter(|finding| finding.owner == order.agent),
        );
        self.verify(stage);
        let work = stage.work().map_or("", |work| &work.text);
        let (true, Some(change)) = (stage.executes(), self.materials.change) else {
            return self.add(
                "work",
                "The work under review",
                Rank::Work,
                Body::Text(work.into()),
            );
        };
        self.text("work", "The author's own account", Rank::Evidence, work);
        if change.files.is_empty() {
            self.add(
                "diff",
                "The change under review is EMPTY: no file was changed",
                Rank::Work,
                Body::Diff(change),
            );
            let title = "The author's reason why no change is needed. Agree only if it holds";
            self.text(
                "diff",
                title,
                Rank::Work,
                focus.no_change_reason(stage).unwrap_or_default(),
            );
        } else {
            self.add(
                "diff",
                "The change under review",
                Rank::Work,
                Body::Diff(change),
            );
        }
        for file in self.materials.ignored {
            let title = format!(
                "Also written, and in no commit because git ignores it: {}",
                text::line(&file.path, 200)
            );
            self.text(
                "diff",
                title,
                Rank::Work,
                file.text.as_deref().unwrap_or_default(),
            );
        }
    }

    /// For alpha's revision and its verdict.
    fn answer(&mut self, stage: &'a Stage) {
        let (focus, order) = (self.focus, self.order);
        self.carried();
        self.tasks(stage);
        self.text(
            "work",
            "Your current version",
            Rank::Work,
            stage.work().map_or("", |work| &work.text),
        );
        let calls = focus.stage_calls(stage);
        let answered = |call: &&Call| call.order.step == Step::Revise && call.produced.is_some();
        // What came in since alpha last began to revise; a slow review may have begun long before.
        let since = calls.iter().rfind(answered).map(|call| call.started);
        let fresh = |call: &&Call| !call.order.agent.is_alpha() && call.ended >= since;
        for call in calls.iter().filter(fresh) {
            let who = format!(
                "Reviewer {}",
                focus
                    .peers()
                    .position(|peer| *peer == call.order.agent)
                    .map_or(0, |place| place + 1)
            );
            if order.step == Step::Final {
                if call.order.step == Step::Final
                    && call.counts()
                    && call.order.version == order.version
                {
                    let verdict = call
                        .block()
                        .and_then(|block| block.verdict)
                        .map_or("none given".into(), |verdict| verdict.to_string());
                    self.text(
                        "reviews",
                        format!("{who}'s last word"),
                        Rank::Evidence,
                        format!("{}\n\nVerdict: {verdict}", call.reply.prose),
                    );
                }
                continue;
            }
            match (call.order.step, call.why_invalid()) {
                (Step::Draft, _) => self.text(
                    "drafts",
                    format!("{who}'s own draft, written without seeing yours"),
                    Rank::Opinions,
                    &call.reply.prose,
                ),
                (Step::Review | Step::Final, Some(_)) => {
                    self.text(
                        "reviews",
                        format!("{who}'s reply, which did not count as a review"),
                        Rank::Opinions,
                        &call.reply.prose,
                    );
                }
                (Step::Review | Step::Final, _) => self.text(
                    "reviews",
                    format!("{who}'s review"),
                    Rank::Opinions,
                    &call.reply.prose,
                ),
                _ => {}
            }
            if let Some(patch) = &call.reply.patch {
                let fork = stage.executes() && focus.fork(stage, &call.order.agent).is_some();
                self.text(
                    "patches",
                    format!(
                        "{who}'s {}",
                        if fork {
                            "own solution, as a diff from the base"
                        } else {
                            "patch"
                        }
                    ),
                    Rank::Earlier,
                    &patch.diff,
                );
            }
        }
        self.verify(stage);
        self.threads("Open findings", self.asked());
    }

    fn crux(&mut self) {
        let focus = self.focus;
        for finding in self.asked() {
            let work = focus.stage_at(finding.raised.stage).and_then(Stage::work);
            self.text(
                "work",
                "The work in question",
                Rank::Earlier,
                work.map_or("", |work| &work.text),
            );
            self.threads("The disputed finding", [finding].into_iter());
            let clarified = finding.crux.iter().flat_map(|crux| &crux.clarified);
            self.text(
                "reviews",
                "The human's answers so far",
                Rank::Human,
                text::list(clarified, "\n\n"),
            );
            let proposal = focus
                .crux_calls(finding)
                .rfind(|call| call.order.agent.is_alpha());
            if let Some(call) = proposal
                && !self.order.agent.is_alpha()
            {
                let synthesis = call.block().map_or("", |block| &block.synthesis);
                self.text(
                    "reviews",
                    "The author's position",
                    Rank::Work,
                    format!("{}\n\nProposed synthesis: {synthesis}", call.reply.prose),
                );
            }
        }
    }

    /// What is open or disputed, and is not for this reply to answer.
    fn carried(&mut self) {
        let unsettled = |finding: &&Finding| {
            matches!(finding.fate, Fate::Open | Fate::Disputed)
                && !self.order.findings.contains(&finding.id)
        };
        let lines = self.focus.ledger.iter().filter(unsettled).map(|finding| {
            format!(
                "{}. {}",
                ledger::one_line(finding),
                text::line(&finding.says.detail, 300)
            )
        });
        self.text(
            "carried",
            "Findings that are unsettled. A dispute is for the human to decide",
            Rank::Evidence,
            text::list(lines, "\n"),
        );
    }

    fn tasks(&mut self, stage: &'a Stage) {
        // A peer's cold draft is of the whole change.
        let is_peers_draft = !self.order.agent.is_alpha() && self.order.step == Step::Draft;
        let current = if is_peers_draft {
            None
        } else {
            self.order.task
        };
        let line = |(index, task): (usize, &Task)| match task.ending {
            _ if Some(TaskId(index)) == current => format!("{}. (now) {}", index + 1, task.title),
            Some(_) => format!("{}. (built) {}", index + 1, text::line(&task.title, 100)),
            None => format!("{}. {}", index + 1, text::line(&task.title, 200)),
        };
        self.text(
            "tasks",
            "The tasks",
            Rank::Findings,
            text::list(stage.tasks.iter().enumerate().map(line), "\n"),
        );
    }

    /// What the program itself found out about the code.
    fn verify(&mut self, stage: &'a Stage) {
        if stage.executes() {
            let pieces =
                evidence::pieces(self.focus, stage, &self.order.agent, self.materials.folder);
            self.pieces.extend(pieces);
        }
    }
}

/// A finished stage's result and consensus, with no reviewer named.
fn digest(focus: &Focus, stage: &Stage) -> String {
    let work = stage.version(focus.final_version(stage));
    let mut parts = vec![format!(
        "Outcome of its review: {}.",
        stage
            .outcome
            .map_or("none".into(), |outcome| outcome.to_string())
    )];
    if stage.executes() {
        parts.push(
            work.and_then(|work| work.verify.as_ref())
                .map_or("Not tested.".into(), |ran| {
                    format!("Tests ({}): {}.", ran.command, ran.light)
                }),
        );
    }
    parts.extend(
        focus
            .verdict(stage)
            .map(|verdict| format!("Verdict: {} Next: {}", verdict.summary, verdict.next_action)),
    );
    parts.extend(work.map(|work| work.text.clone()));
    parts.join("\n\n")
}
