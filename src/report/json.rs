//! The output of `report --json`. Scripts rely on these fields, so they must stay stable.

use serde::Serialize;

use super::status::{StageSummary, Summary};
use super::{evidence, holds, next_action, page};
use crate::engine::Size;
use crate::engine::{
    AgentId, CheckResult, CheckStatus, CommitId, ControlOutcome, Fate, FileDamage, Finding, Focus,
    Hold, KeptOut, Point, Question, Severity, State, TreeId,
};
use crate::text;

/// The top-level object of `report --json`.
#[derive(Serialize)]
pub struct ReportJson<'a> {
    name: String,
    topic: String,
    state: State,
    agreed: bool,
    ready: bool,
    dropped: bool,
    holds: &'a [Hold],
    summary: Option<&'a str>,
    assumptions: Vec<&'a str>,
    size: Option<Size>,
    questions: Vec<Question>,
    landed: Option<LandedJson>,
    unmerged: bool,
    headline: String,
    next_action: String,
    stages: Vec<StageSummary>,
    evidence: EvidenceJson<'a>,
    findings: Vec<ReportedFinding<'a>>,
    points: &'a [Point],
    unmet: Vec<String>,
    calls: usize,
    cost_usd: Option<f64>,
    calls_without_cost: usize,
}

#[derive(Serialize)]
struct EvidenceJson<'a> {
    approved_by: Vec<&'a AgentId>,
    verify: Option<CheckStatus>,
    tests: Option<TestCounts>,
    changed_lines: Option<LineCounts>,
    tests_need_change: Option<bool>,
    command: Option<&'a str>,
    ran_in: Option<&'static str>,
    log: Option<&'a str>,
    failing: Vec<&'a str>,
    failing_on_base: Vec<&'a str>,
    only_base_failures: bool,
    flaky: Vec<String>,
    copies: Option<ControlOutcome>,
    only_named: &'a [String],
    kept_out: Vec<KeptOut>,
    harmed: &'a [FileDamage],
}

/// The commit with which all of a job's change landed on a branch.
#[derive(Serialize)]
pub struct LandedJson {
    commit: CommitId,
    branch: String,
    tree: Option<TreeId>,
}

impl LandedJson {
    pub fn of(focus: &Focus) -> Option<Self> {
        let (landing, branch) = focus.landed_on_a_branch()?;
        Some(Self {
            commit: landing.commit.clone(),
            branch: branch.into(),
            tree: landing.tree.clone(),
        })
    }
}

/// How many tests ran.
#[derive(Serialize)]
struct TestCounts {
    base: Option<usize>,
    change: usize,
}

/// How many of the changed lines that can be executed were.
#[derive(Serialize)]
struct LineCounts {
    run: usize,
    total: usize,
}

#[derive(Serialize)]
struct ReportedFinding<'a> {
    id: String,
    severity: Severity,
    title: &'a str,
    detail: &'a str,
    #[serde(rename = "where")]
    place: &'a str,
    author: &'a AgentId,
    authors: Vec<&'a AgentId>,
    /// The title that each author gave the finding.
    titles: Vec<&'a str>,
    fate: Fate,
    reproduced: bool,
    guess: bool,
}

impl<'a> ReportJson<'a> {
    pub fn of(focus: &'a Focus) -> Self {
        let summary = Summary::of(focus);
        Self {
            name: summary.name.to_string(),
            topic: summary.topic,
            state: summary.state,
            agreed: focus.agreed(),
            ready: focus.is_ready(),
            dropped: focus.is_dropped(),
            holds: focus.holds(),
            summary: focus.summary(),
            assumptions: focus.assumptions(),
            size: focus.size(),
            questions: focus.questions().into(),
            landed: LandedJson::of(focus),
            unmerged: focus.unmerged().is_some(),
            headline: text::unescaped(&page::headline(focus)),
            next_action: text::unescaped(&next_action::sentence(focus)),
            stages: summary.stages,
            evidence: EvidenceJson::of(focus),
            findings: focus.ledger().iter().map(ReportedFinding::of).collect(),
            points: focus.points(),
            unmet: focus.unmet_after(focus.stages()),
            calls: summary.calls,
            calls_without_cost: summary.for_people.calls_without_cost,
            cost_usd: summary.cost_usd,
        }
    }
}

impl<'a> EvidenceJson<'a> {
    /// Collects the evidence for the code if the job built any, or else for its last stage.
    fn of(focus: &'a Focus) -> Self {
        let build = evidence::build(focus);
        let approval = build
            .or(focus.stages().last())
            .and_then(|stage| stage.approval());
        let work = build.and_then(|stage| stage.latest_version());
        let ran = work.and_then(|work| work.verify());
        let on_base = build.and_then(|stage| stage.base_verify());
        let checkpoint = build.and_then(|stage| stage.last_checkpoint());
        let workdir = if evidence::ran_in_a_worktree(focus) {
            "worktree"
        } else {
            "checkout"
        };
        let (base, change) = build
            .map(|it| holds::test_counts(focus, it))
            .unwrap_or_default();
        let coverage = work.and_then(|work| work.coverage());
        let coverage = coverage.filter(|it| it.total > 0 || it.unmeasured.is_empty());
        Self {
            tests: change.map(|change| TestCounts { base, change }),
            changed_lines: coverage.map(|it| LineCounts {
                run: it.run,
                total: it.total,
            }),
            approved_by: approval.iter().flat_map(|it| it.approvers()).collect(),
            verify: ran.map(|ran| {
                if ran.passed() {
                    CheckStatus::Green
                } else {
                    CheckStatus::Red
                }
            }),
            tests_need_change: work.and_then(|work| work.tests_need_change()),
            command: ran.map(|ran| ran.command.as_str()),
            ran_in: ran.map(|_| workdir),
            log: ran.and_then(|ran| ran.log.as_deref()),
            failing: ran.map(CheckResult::failed_tests).unwrap_or_default(),
            failing_on_base: on_base.map(CheckResult::failed_tests).unwrap_or_default(),
            only_base_failures: build.is_some_and(|stage| stage.inherited_red()),
            flaky: build.map(evidence::flaky).unwrap_or_default(),
            copies: focus.baseline().copies(),
            only_named: checkpoint.map_or(&[], |it| &it.only_named),
            kept_out: checkpoint.map_or(vec![], |it| focus.kept_out_of(it)),
            harmed: focus.file_damage(),
        }
    }
}

impl<'a> ReportedFinding<'a> {
    fn of(finding: &'a Finding) -> Self {
        let seconds = finding.duplicates().iter().map(|duplicate| &duplicate.says);
        let reports = [finding.says()].into_iter().chain(seconds);
        Self {
            id: finding.id().to_string(),
            severity: finding.says().severity,
            title: &finding.says().title,
            detail: &finding.says().detail,
            place: &finding.says().place,
            author: finding.author(),
            authors: finding.authors().collect(),
            titles: reports.map(|says| says.title.as_str()).collect(),
            guess: finding.says().guess,
            fate: finding.fate(),
            reproduced: finding.reproduced(),
        }
    }
}
