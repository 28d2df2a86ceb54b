//! The lines of a job's view: what was asked, done, assumed and proven, and what is open.

use serde::Serialize;

use super::evidence_line;
use super::excerpt::Excerpt;
use super::facts::JobFacts;
use crate::engine::{
    Circumstance, Fate, Finding, Focus, FocusName, Hold, HoldKind, Place, Situation, SteeringSource,
};
use crate::report::{evidence, page, status, wording};
use crate::text;

/// The most characters of one line.
const LONGEST: usize = 2000;
/// The most places of one hold whose code is quoted.
const MOST_PLACES: usize = 6;
/// The most notes of a kind from GitHub. JOURNEY.md has the others.
const MOST_NOTES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    /// Where the job is, or why it ended as it did.
    State,
    Asked,
    Done,
    Assumed,
    Evidence,
    /// The message with which it would land.
    Commit,
    Hold,
    /// A question whose answer was assumed.
    Question,
    /// A question at which alpha stopped.
    Asks,
    Dispute,
    /// What one side of a dispute says.
    Position,
    Finding,
    Decided,
    Warning,
    Note,
}

#[derive(Serialize)]
pub struct ViewLine {
    pub kind: LineKind,
    pub label: String,
    pub text: String,
    /// The places to read.
    pub excerpts: Vec<Excerpt>,
    /// How many more places there are.
    pub more_places: usize,
}

impl ViewLine {
    fn new(kind: LineKind, label: &str, words: &str) -> Self {
        Self {
            kind,
            label: label.into(),
            text: text::line(words, LONGEST),
            excerpts: vec![],
            more_places: 0,
        }
    }

    fn of_hold(hold: &Hold) -> Self {
        let places = hold.places.iter().filter(|it| !it.path().is_empty());
        let excerpt = |place: &Place| Excerpt::at(place.path(), place.line());
        Self {
            excerpts: places.take(MOST_PLACES).map(excerpt).collect(),
            more_places: hold.places.len().saturating_sub(MOST_PLACES),
            ..Self::new(LineKind::Hold, "Read", &hold.text)
        }
    }

    fn of_finding(kind: LineKind, label: &str, finding: &Finding) -> Self {
        let says = finding.says();
        let words = format!(
            "{} ({} {}{})",
            says.title.trim_end_matches('.'),
            finding.id(),
            says.severity,
            wording::proof(finding)
        );
        let excerpt = (!says.file().is_empty()).then(|| Excerpt::at(says.file(), says.line()));
        Self {
            excerpts: excerpt.into_iter().collect(),
            ..Self::new(kind, label, &words)
        }
    }

    pub fn labelled(&self) -> String {
        format!("{}: {}", self.label, self.text)
    }
}

pub fn of(focus: &Focus, facts: &JobFacts, status: Situation) -> Vec<ViewLine> {
    let version = facts.version(focus);
    let mut lines = vec![];
    let mut add = |kind, label, words: Option<String>| {
        lines.extend(words.map(|it| ViewLine::new(kind, label, &it)));
    };
    add(LineKind::State, "Now", state(focus, facts, status));
    add(LineKind::Asked, "Asked", rest_of_the_ticket(focus));
    for words in later_requests(focus) {
        add(LineKind::Asked, "Also asked", Some(words));
    }
    for (place, summary) in version.summaries().into_iter().enumerate() {
        let label = if place == 0 { "Done" } else { "Also done" };
        add(LineKind::Done, label, Some(summary.into()));
    }
    for assumption in assumptions(focus, version) {
        add(LineKind::Assumed, "Assumed", Some(assumption));
    }
    add(LineKind::Evidence, "Evidence", evidence_line::of(version));
    let message = focus
        .awaits_landing()
        .then(|| version.message_for_landing());
    add(
        LineKind::Commit,
        "Commit",
        message.map(|it| it.replacen("\n\n", " · ", 1)),
    );
    lines.extend(version.holds().iter().map(ViewLine::of_hold));
    lines.extend(findings(focus));
    lines.extend(questions(focus));
    lines.extend(from_the_tracker(focus, status));
    for warning in warnings(focus, facts) {
        lines.push(ViewLine::new(LineKind::Warning, "Warning", &warning));
    }
    for note in notes(focus, facts) {
        lines.push(ViewLine::new(LineKind::Note, "Note", &note));
    }
    lines
}

fn state(focus: &Focus, facts: &JobFacts, status: Situation) -> Option<String> {
    let markdown = match status {
        Situation::Ready
        | Situation::Held
        | Situation::Asks
        | Situation::Disputed
        | Situation::DoesNotFit => return None,
        Situation::CutOff => "No daemon is running it.".into(),
        Situation::Dropped if facts.circumstance == Circumstance::Cleaned => {
            "`paircode clean` has removed its work.".into()
        }
        Situation::Dropped => "Its work is kept until `paircode clean`.".into(),
        Situation::Landed if facts.circumstance == Circumstance::InHead => {
            "Its branch has its change already.".into()
        }
        Situation::Landed | Situation::Pushed => {
            format!("It was {}.", wording::landing(focus.landings().last()?))
        }
        Situation::NotAgreed => why_not_agreed(focus),
        Situation::Done => page::headline(focus),
        _ => {
            let detail = status::detail(focus);
            let prefix = format!("{}: ", focus.state());
            return Some(detail.strip_prefix(&prefix).unwrap_or(&detail).into());
        }
    };
    Some(text::unescaped(&markdown))
}

fn why_not_agreed(focus: &Focus) -> String {
    let mut stages = focus.current_pass().iter();
    let Some(stage) = stages.rfind(|stage| wording::trouble(stage).is_some()) else {
        return page::headline(focus);
    };
    let facts = stage.last_checkpoint().and_then(|it| it.facts.as_ref());
    if let Some(mark) = facts.and_then(|it| it.conflict_marks.first()) {
        return format!(
            "conflict marks are left at {}",
            text::cell(&mark.to_string(), 200)
        );
    }
    let ran = stage.latest_version().and_then(|it| it.verify());
    if let Some(ran) = ran.filter(|_| stage.red() && !stage.inherited_red()) {
        return format!("the tests fail: {}", text::cell(&ran.cause(), 200));
    }
    let why = stage
        .outcome()
        .and_then(|it| wording::why_not_agreed(stage, it));
    why.unwrap_or_else(|| format!("{} is {}", stage.dir(), wording::stage_result(focus, stage)))
}

/// Returns what the ticket says beyond its title.
fn rest_of_the_ticket(focus: &Focus) -> Option<String> {
    let topic = text::line(focus.topic(), LONGEST);
    let rest = topic.strip_prefix(&focus.title()).unwrap_or(&topic).trim();
    (!rest.is_empty()).then(|| rest.into())
}

/// Returns what the user has told the job since, apart from what is shown as a decision.
fn later_requests(focus: &Focus) -> Vec<String> {
    let answers = focus
        .questions()
        .iter()
        .filter_map(|it| it.answer.as_deref());
    let decisions = focus.ledger().iter().filter_map(|it| it.crux()?.decision());
    let decided: Vec<_> = answers
        .chain(decisions.map(|it| it.text.as_str()))
        .collect();
    let is_a_decision = |words: &str| {
        decided
            .iter()
            .any(|it| words == *it || words.ends_with(&format!(": {it}")))
    };
    let said = focus
        .steering()
        .iter()
        .filter(|it| it.source != SteeringSource::FocusFile && !is_a_decision(&it.text));
    let without_quoted_code = |words: &str| {
        text::pattern!(r"(?s)\n~{4,}diff\n.*?\n~{4,}\n")
            .replace_all(words, ": ")
            .into_owned()
    };
    said.map(|it| without_quoted_code(&it.text)).collect()
}

/// Returns the assumptions that are not shown beside a question.
fn assumptions(focus: &Focus, version: &Focus) -> Vec<String> {
    let is_of_a_question = |words: &&str| focus.questions().iter().any(|it| it.assume == *words);
    let all = version.assumptions().into_iter();
    all.filter(|it| !is_of_a_question(it))
        .map(String::from)
        .collect()
}

fn questions(focus: &Focus) -> Vec<ViewLine> {
    let mut lines = vec![];
    for it in focus.questions() {
        lines.push(match &it.answer {
            Some(answer) => ViewLine::new(
                LineKind::Decided,
                "Decided",
                &format!("{} {answer}", it.question),
            ),
            None => ViewLine::new(
                LineKind::Question,
                "Question",
                &format!("{} Assumed: {}", it.question, it.assume),
            ),
        });
    }
    if let Some(reply) = focus.blocking_reply() {
        let words = format!("{} {}", reply.summary, reply.next_action);
        lines.push(ViewLine::new(LineKind::Asks, "Question", &words));
    }
    lines
}

fn findings(focus: &Focus) -> Vec<ViewLine> {
    let is_held = focus.holds().iter().any(|it| it.kind == HoldKind::Deferred);
    let mut lines = vec![];
    for finding in focus.ledger().iter() {
        match finding.fate() {
            Fate::Disputed => lines.extend(dispute(finding)),
            Fate::Open if finding.serious() => {
                lines.push(ViewLine::of_finding(LineKind::Finding, "Open", finding))
            }
            Fate::FollowUp if finding.serious() && !is_held => lines.push(ViewLine::of_finding(
                LineKind::Finding,
                "Not fixed",
                finding,
            )),
            Fate::Decided => lines.extend(decision(finding)),
            _ => {}
        }
    }
    lines
}

fn dispute(finding: &Finding) -> Vec<ViewLine> {
    let drawn = finding.crux().and_then(|crux| crux.drawn());
    let mut thread = finding.thread().iter();
    let alphas_answer = thread.rfind(|it| it.by.as_ref().is_some_and(|by| by.is_alpha()));
    let alpha_says = alphas_answer.map(|it| &it.why).filter(|it| !it.is_empty());
    let positions = [
        (
            format!("{} says", finding.author()),
            Some(&finding.says().detail),
        ),
        (
            "Alpha says".into(),
            alpha_says.or(drawn.map(|it| &it.alpha_says)),
        ),
        ("Proposed".into(), drawn.map(|it| &it.text)),
    ];
    let mut lines = vec![ViewLine::of_finding(LineKind::Dispute, "Dispute", finding)];
    for (label, words) in positions {
        let words = words.filter(|it| !it.trim().is_empty());
        lines.extend(words.map(|it| ViewLine::new(LineKind::Position, &label, it)));
    }
    lines
}

fn decision(finding: &Finding) -> Option<ViewLine> {
    let decision = finding.crux()?.decision()?;
    let title = finding.says().title.trim_end_matches('.');
    let outcome = if decision.keeps_the_work {
        "It was overruled, and the change stays as it is."
    } else {
        &decision.text
    };
    let words = format!("A reviewer objected: {title}. {outcome}");
    Some(ViewLine::new(LineKind::Decided, "Decided", &words))
}

/// Returns the latest notes on the job's issue and pull request.
fn from_the_tracker(focus: &Focus, status: Situation) -> Vec<ViewLine> {
    let (calls, asides): (Vec<_>, Vec<_>) = focus
        .current_notes()
        .rev()
        .partition(|it| it.needs_the_user);
    let calls = calls
        .iter()
        .take(MOST_NOTES)
        .filter(|_| status != Situation::Dropped);
    let calls = calls.map(|it| ViewLine::new(LineKind::Warning, "Warning", &it.text));
    let asides = asides.iter().take(MOST_NOTES).rev();
    calls
        .chain(asides.map(|it| ViewLine::new(LineKind::Note, "On GitHub", &it.text)))
        .collect()
}

fn warnings(focus: &Focus, facts: &JobFacts) -> Vec<String> {
    let mut warnings = vec![];
    match facts.circumstance {
        Circumstance::Edited => warnings.push(
            "its worktree or branch has been edited since, and nobody has reviewed that".into(),
        ),
        Circumstance::LacksItsParent => {
            warnings.push("it builds on a job that you threw away".into())
        }
        _ => {}
    }
    warnings.extend(wording::unmerged(focus).map(|it| text::unescaped(&it)));
    warnings.extend(focus.left_off_the_train().map(String::from));
    for conflict in facts.conflicts() {
        let files = text::line(&conflict.files.join(", "), 200);
        warnings.push(format!("it conflicts with {} in {files}", conflict.with));
    }
    if facts.untried_rivals > 0 {
        let jobs = text::count(facts.untried_rivals, "more job");
        warnings.push(format!(
            "it may conflict with {jobs} that change the same files"
        ));
    }
    if focus.has_only_its_own_version() {
        warnings.insert(0, "it does not fit with the tickets before it, and its repair was not agreed. It is shown as it was first built, which lands without them".into());
    } else if facts.lands_as_first_built {
        warnings.push(
            "it was rebuilt on a job that you threw away, so it lands as it was first built".into(),
        );
    }
    if let Some(branch) = &facts.other_branch {
        warnings.push(format!(
            "it is for the branch {branch}, and you are on another"
        ));
    }
    if facts.is_landing_undone {
        let number = focus.brief().name.short();
        warnings.push(format!(
            "its branch no longer has it; `paircode land {number}` lands it again"
        ));
    }
    let lacks = evidence::build(focus).and_then(page::lacks);
    let harm = evidence::harm(focus.file_damage());
    warnings.extend(lacks.into_iter().chain(harm).map(|it| text::unescaped(&it)));
    warnings.into_iter().map(|it| it + ".").collect()
}

fn notes(focus: &Focus, facts: &JobFacts) -> Vec<String> {
    let mut markdown = vec![];
    if !facts.rides_behind.is_empty() {
        let ahead = text::list(facts.rides_behind.iter().map(FocusName::short), ", ");
        markdown.push(format!("It is shown as it was rebuilt on the jobs before it ({ahead}). Without them it lands as it was first built, which is not shown."));
    }
    markdown.extend(
        facts
            .lands_after
            .iter()
            .map(|it| format!("It lands after job {}.", it.short())),
    );
    markdown.extend(page::not_yet_tested(focus));
    markdown.extend(page::uncovered_points(focus));
    let unseen = focus.tip().into_iter().flat_map(|it| &it.unseen).take(3);
    markdown
        .extend(unseen.map(|it| format!("No reviewer could be shown {}.", text::cell(it, 200))));
    markdown.iter().map(|it| text::unescaped(it)).collect()
}
