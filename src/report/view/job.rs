//! The view of one job, as data.

use serde::Serialize;

use super::diff::FileDiff;
use super::facts::{Conflict, JobFacts};
use super::lines::{LineKind, ViewLine};
use super::{commands, lines};
use crate::engine::{
    Focus, FocusName, Hold, JobVerb, Question, Situation, Size, Standing, TurnMark, VersionMark,
};
use crate::report::cost::Cost;
use crate::report::json::LandedJson;
use crate::report::{next_action, page, wording};
use crate::text;

/// All that is needed to decide on a job, but for its diff.
#[derive(Serialize)]
pub struct JobView {
    pub name: FocusName,
    pub number: String,
    pub title: String,
    pub standing: Standing,
    pub heading: &'static str,
    pub status: Situation,
    /// Why it has that status, in a sentence. Empty if the status says it all.
    pub reason: String,
    /// What was asked, done, assumed and proven, and what is open, in that order.
    pub account: Vec<ViewLine>,
    /// The job's size, time and cost.
    pub figures: String,
    /// The command to run next.
    pub next: Option<String>,
    /// What the user can type, beginning with the next action.
    pub commands: Vec<String>,
    pub is_for_another_branch: bool,
    pub verbs: Vec<JobVerb>,
    /// The answer that keeps the work as it is, and costs no call.
    pub free_answer: Option<&'static str>,
    pub version: VersionMark,
    pub turn: TurnMark,
    #[serde(flatten)]
    for_scripts: ForScripts,
}

/// The fields that only `--json` has. Scripts rely on them.
#[derive(Serialize)]
struct ForScripts {
    ready: bool,
    dropped: bool,
    holds: Vec<Hold>,
    summary: Option<String>,
    assumptions: Vec<String>,
    size: Option<Size>,
    questions: Vec<Question>,
    landed: Option<LandedJson>,
    lines: Vec<String>,
    warnings: Vec<String>,
    conflicts: Vec<Conflict>,
}

pub fn heading(standing: Standing) -> &'static str {
    match standing {
        Standing::Ready => "Ready to land",
        Standing::NeedsYou => "Needs a decision",
        Standing::Failed => "Failed or stopped",
        Standing::UnderWay => "Under way",
        Standing::Pushed => "In a pull request",
        Standing::Landed => "Landed",
        Standing::Finished => "Nothing to land",
    }
}

impl JobView {
    pub fn of(focus: &Focus, facts: &JobFacts) -> Self {
        let circumstance = facts.circumstance;
        let status = focus.situation(circumstance);
        let standing = focus.standing(circumstance);
        let account = lines::of(focus, facts, status);
        let next = next_action::command(focus, circumstance, &facts.branch_to_fit(focus));
        let verbs = focus.verbs(circumstance);
        let free_answer = focus
            .words_that_keep_the_work()
            .filter(|_| verbs.contains(&JobVerb::Answer));
        Self {
            name: focus.brief().name.clone(),
            number: focus.brief().name.short().into(),
            title: focus.title(),
            heading: heading(standing),
            reason: call_for_help(focus, status).unwrap_or_else(|| reason(status, facts, &account)),
            is_for_another_branch: facts.other_branch.is_some(),
            figures: figures(focus, facts),
            commands: commands::of(&focus.brief().name, next.as_deref(), &verbs),
            version: facts.version(focus).version_mark(),
            turn: focus.turn_mark(),
            for_scripts: ForScripts::of(focus, facts, &account),
            standing,
            status,
            account,
            next,
            verbs,
            free_answer,
        }
    }

    /// Gives each hold and finding its lines of code.
    pub fn quote(&mut self, focus: &Focus, files: &[FileDiff]) {
        for line in &mut self.account {
            for excerpt in &mut line.excerpts {
                excerpt.fill(focus, files);
            }
        }
    }

    pub fn lines_of(&self, kind: LineKind) -> impl Iterator<Item = &ViewLine> {
        self.account.iter().filter(move |line| line.kind == kind)
    }

    /// Returns the status with its reason, as in `held: No test executes 2 changed lines.`
    pub fn status_and_reason(&self) -> String {
        if self.reason.is_empty() {
            return self.status.to_string();
        }
        format!("{}: {}", self.status, self.reason)
    }

    /// Returns the text of a notification that the job has ended.
    pub fn in_brief(&self) -> String {
        let next = self.next.as_ref().map(|it| format!(" · {it}"));
        let status = text::line(&self.status_and_reason(), 240);
        format!(
            "{} · {status}{}",
            text::line(&self.title, 80),
            next.unwrap_or_default()
        )
    }

    /// Returns the text of a notification that the job has questions.
    pub fn its_questions(&self) -> String {
        let questions = self.lines_of(LineKind::Question).map(ViewLine::labelled);
        text::list(questions, " ")
    }
}

impl ForScripts {
    fn of(focus: &Focus, facts: &JobFacts, account: &[ViewLine]) -> Self {
        let (warnings, lines): (Vec<_>, Vec<_>) =
            account.iter().partition(|it| it.kind == LineKind::Warning);
        Self {
            ready: focus.is_ready(),
            dropped: focus.is_dropped(),
            holds: focus.holds().to_vec(),
            summary: focus.summary().map(text::clean),
            assumptions: focus.assumptions().into_iter().map(text::clean).collect(),
            size: focus.size(),
            questions: focus.questions().into(),
            landed: LandedJson::of(focus),
            lines: lines.into_iter().map(ViewLine::labelled).collect(),
            warnings: warnings.iter().map(|it| it.text.clone()).collect(),
            conflicts: facts.conflicts().cloned().collect(),
        }
    }
}

/// Returns why a job that has been pushed needs the user, if it does.
fn call_for_help(focus: &Focus, status: Situation) -> Option<String> {
    let note = focus.current_notes().rfind(|it| it.needs_the_user);
    note.filter(|_| status == Situation::Pushed)
        .map(|it| text::line(&it.text, 600))
}

/// Returns the text of the line that best explains the status.
fn reason(status: Situation, facts: &JobFacts, account: &[ViewLine]) -> String {
    if let (Situation::Ready, Some(branch)) = (status, &facts.other_branch) {
        return format!("for the branch {}", text::line(branch, 100));
    }
    let kind = match status {
        Situation::Ready => LineKind::Question,
        Situation::Held => LineKind::Hold,
        Situation::Asks => LineKind::Asks,
        Situation::Disputed => LineKind::Dispute,
        Situation::DoesNotFit => LineKind::Warning,
        _ => LineKind::State,
    };
    let line = account.iter().find(|line| line.kind == kind);
    line.map(|it| it.text.clone()).unwrap_or_default()
}

fn figures(focus: &Focus, facts: &JobFacts) -> String {
    let size = facts.size.as_ref().or(focus.tip().map(|tip| &tip.total));
    let size = size
        .filter(|it| it.files > 0)
        .map_or("No change".into(), wording::stat);
    if focus.calls().is_empty() {
        return format!("{size}; no call.");
    }
    format!(
        "{size}; {} in {}; cost {}.",
        text::count(focus.calls().len(), "call"),
        page::elapsed(focus),
        Cost::of(focus.calls())
    )
}
