//! What a reviewer is shown: all of the work, or what has changed since its last review.

use std::time::Duration;

use similar::TextDiff;

use super::pieces::Parts;
use crate::engine::{Finding, Stage};
use crate::prompt::fit::{Body, Rank};
use crate::prompt::ledger;
use crate::text;
use crate::workspace::change::Change;

/// The size in bytes up to which work is always shown whole. That costs less than opening a file.
const SMALL: usize = 2000;
/// The time limit for comparing two documents. Past it, the diff is only longer than it need be.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// The heading for alpha's summary. The summary becomes its verdict, so it is under review too.
const CLAIMS: &str = "What the author will tell the human. A false claim here is a finding";

impl<'a> Parts<'a> {
    pub(super) fn review(&mut self, stage: &'a Stage) {
        let (focus, order) = (self.focus, self.order);
        self.text(
            "settled",
            "Settled findings",
            Rank::Evidence,
            ledger::settled(focus, order),
        );
        self.own_words(stage);
        self.tasks(stage);
        // In a split review, findings on the other parts would take this part's room.
        let is_due =
            |finding: &Finding| !stage.is_split() || order.findings.contains(&finding.id());
        let held = focus
            .open_findings()
            .filter(|it| it.is_held_by(&order.agent) && is_due(it));
        self.threads("Your open findings", held);
        self.verify(stage);
        let title = format!(
            "What has been run so far. The work is now at version {}",
            order.version
        );
        self.text(
            "evidence",
            title,
            Rank::Evidence,
            ledger::runs(focus, stage),
        );
        let work = stage.latest_version().map_or("", |work| work.text());
        match self.materials.change.filter(|_| stage.executes()) {
            Some(change) => {
                self.text("work", "The author's own account", Rank::Evidence, work);
                self.claims(stage, CLAIMS);
                if focus.brief().review.is_none() && order.task.is_none() {
                    let title = "The commit message. It is part of the change";
                    self.text("work", title, Rank::Work, focus.message_for_landing());
                }
                self.code(stage, change);
            }
            None => {
                self.document(stage, work);
                self.claims(stage, CLAIMS);
            }
        }
    }

    fn own_words(&mut self, stage: &'a Stage) {
        let (focus, peer) = (self.focus, &self.order.agent);
        let Some(last) = focus.last_review(stage, peer) else {
            let title = "Your own draft, written before you saw the work";
            let draft = focus.draft_of(stage, peer).unwrap_or_default();
            return self.text("own_draft", title, Rank::Opinions, draft);
        };
        let checked = last.block().map_or("", |block| &block.checked);
        let notes = format!("{}\n{checked}", last.reply().prose);
        self.text(
            "own_draft",
            "Your notes from your last review",
            Rank::Opinions,
            notes.trim().to_owned(),
        );
    }

    fn document(&mut self, stage: &'a Stage, work: &'a str) {
        let seen = self.spec.seen.and_then(|version| stage.version(version));
        let seen = seen.filter(|_| work.len() > SMALL);
        let difference = seen.map(|seen| difference(seen.text(), work));
        match difference.filter(|it| it.len() < work.len()) {
            Some(difference) => {
                let path = self.give("work.md", work.into());
                self.point_to_the_whole("work", difference.is_empty(), &path);
                let title = "What has changed since your last review";
                self.text("work", title, Rank::Work, difference);
            }
            None => self.add(
                "work",
                "The work under review",
                Rank::Work,
                Body::Text(work.into()),
            ),
        }
    }

    fn code(&mut self, stage: &'a Stage, whole: &'a Change) {
        let is_worth_it = |since: &&Change| whole.size() > SMALL && since.size() < whole.size();
        match self.materials.change_since {
            Some(part) if self.spec.part.is_some() => self.part(whole, part),
            Some(since) if self.order.task.is_some() => {
                self.add(
                    "diff",
                    "The change under review",
                    Rank::Work,
                    Body::Diff(since),
                );
            }
            Some(since) if is_worth_it(&since) => self.changed_code(whole, since),
            _ if whole.files.is_empty() => {
                let title = "The change under review is EMPTY: no file was changed";
                self.add("diff", title, Rank::Work, Body::Diff(whole));
                let title = "The author's reason why no change is needed. Agree only if it holds";
                let reason = self.focus.no_change_reason(stage).unwrap_or_default();
                self.text("diff", title, Rank::Work, reason);
            }
            _ => self.add(
                "diff",
                "The change under review",
                Rank::Work,
                Body::Diff(whole),
            ),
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

    fn part(&mut self, whole: &Change, own: &'a Change) {
        let Some(part) = &self.spec.part else { return };
        self.list_the_files(whole);
        let mut title = "The change under review".to_owned();
        if part.of > 1 {
            title += &format!(
                ", part {} of {}. Other calls have the other parts",
                part.number, part.of
            );
        }
        if part.division.read_before.is_some() {
            title += ". Files that are as an earlier review saw them are left out";
        }
        self.add(
            "diff",
            title + ". Give your verdict on what is here",
            Rank::Work,
            Body::Diff(own),
        );
    }

    fn changed_code(&mut self, whole: &Change, since: &'a Change) {
        let path = self.give("change.diff", whole.show(whole.size()).text);
        self.point_to_the_whole("diff", since.files.is_empty(), &path);
        self.list_the_files(whole);
        if !since.files.is_empty() {
            let title = "What has changed since your last review";
            self.add("diff", title, Rank::Work, Body::Diff(since));
        }
    }

    fn list_the_files(&mut self, whole: &Change) {
        let files = whole.stat().list.join("\n");
        self.text(
            "diff",
            "The files of the whole change",
            Rank::Evidence,
            files,
        );
    }

    fn point_to_the_whole(&mut self, slot: &'static str, is_unchanged: bool, path: &str) {
        let title = if is_unchanged {
            "The work is as you last reviewed it. All of it is in this file"
        } else {
            "You have reviewed the work before. All of it, as it is now, is in this file"
        };
        self.text(slot, title, Rank::Work, path.to_owned());
    }
}

fn difference(before: &str, now: &str) -> String {
    let (before, now) = (format!("{before}\n"), format!("{now}\n"));
    let lines = TextDiff::configure()
        .timeout(DIFF_TIME)
        .diff_lines(&before, &now);
    lines.unified_diff().context_radius(2).to_string()
}
