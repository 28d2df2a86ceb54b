//! One page for all of a project's jobs: what can land, what needs a decision, and what failed.

use anyhow::Result;
use serde::Serialize;

use super::cost::Cost;
use super::{evidence, html, page, wording};
use crate::engine::{DiffStat, End, Fate, Focus, State};
use crate::text::{self, cell};

/// In the order of the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Ready,
    NeedsYou,
    Failed,
    UnderWay,
    Pushed,
    Landed,
    /// It is done, and has nothing to land.
    Finished,
}

impl Standing {
    pub fn of(focus: &Focus) -> Self {
        match &focus.end {
            None if focus.state() == State::Paused || focus.parked() => Self::NeedsYou,
            None => Self::UnderWay,
            Some(_) if focus.is_all_pushed() => Self::Pushed,
            Some(_) if focus.is_landed() => Self::Landed,
            Some(End::Stopped(_) | End::Failed(_)) => Self::Failed,
            _ if focus.is_question() => Self::Finished,
            _ if !focus.agreed() => Self::NeedsYou,
            _ if focus.is_ready_to_land() => Self::Ready,
            _ => Self::Finished,
        }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Ready => "Ready to land",
            Self::NeedsYou => "Needs a decision",
            Self::Failed => "Failed or stopped",
            Self::UnderWay => "Under way",
            Self::Pushed => "In a pull request",
            Self::Landed => "Landed",
            Self::Finished => "Nothing to land",
        }
    }
}

/// `ready to land: 2, needs a decision: 1`.
pub fn counts(standings: impl Iterator<Item = Standing>) -> String {
    let mut standings: Vec<_> = standings.collect();
    standings.sort();
    let count = |same: &[Standing]| format!("{}: {}", same[0].heading().to_lowercase(), same.len());
    text::list(standings.chunk_by(PartialEq::eq).map(count), ", ")
}

/// What the repository says about a job's change today.
#[derive(Clone, Default)]
pub struct GitFacts {
    pub size: Option<DiffStat>,
    pub is_in_head: bool,
    pub is_cleaned: bool,
    /// The job that it builds on, while that has not landed.
    pub lands_after: Option<String>,
    pub with_head: Option<Conflict>,
    pub with_jobs: Vec<Conflict>,
    /// Further jobs that change the same files.
    pub untried_rivals: usize,
}

#[derive(Clone, Serialize)]
pub struct Conflict {
    /// A branch or a focus.
    with: String,
    files: Vec<String>,
}

impl Conflict {
    pub fn new(with: &str, files: Vec<String>) -> Self {
        let with = with.into();
        Self { with, files }
    }
}

/// Its fields are those of `report --all --json`. All texts are plain.
#[derive(Serialize)]
pub struct Digest {
    project: String,
    summary: String,
    jobs: Vec<DigestEntry>,
}

#[derive(Serialize)]
struct DigestEntry {
    name: String,
    title: String,
    standing: Standing,
    heading: &'static str,
    /// Where it stands, and the evidence.
    lines: Vec<String>,
    warnings: Vec<String>,
    conflicts: Vec<Conflict>,
    /// Size, time and cost.
    figures: String,
    /// The command to type.
    next: Option<String>,
}

impl Digest {
    pub fn of<'a>(project: &str, jobs: impl Iterator<Item = (&'a Focus, GitFacts)>) -> Self {
        let (focuses, mut jobs): (Vec<_>, Vec<_>) = jobs
            .map(|(focus, in_git)| (focus, DigestEntry::of(focus, in_git)))
            .unzip();
        jobs.sort_by_key(|job| job.standing);
        let calls = || focuses.iter().flat_map(|focus| &focus.calls);
        let summary = match jobs.len() {
            0 => "There is no job here yet.".into(),
            all => format!(
                "{} ({}). {}; cost {}.",
                text::count(all, "job"),
                counts(jobs.iter().map(|job| job.standing)),
                text::count(calls().count(), "call"),
                Cost::of(calls())
            ),
        };
        Self {
            project: text::line(project, 80),
            summary,
            jobs,
        }
    }

    pub fn html(&self) -> Result<String> {
        html::fill(include_str!("digest.html"), &serde_json::to_value(self)?)
    }

    pub fn markdown(&self) -> String {
        let mut page = format!("# {}\n\n{}\n", cell(&self.project, 80), self.summary);
        for group in self.jobs.chunk_by(|a, b| a.standing == b.standing) {
            page += &format!("\n## {}\n", group[0].heading);
            for job in group {
                page += &format!("\n### {}: {}\n\n", job.name, cell(&job.title, 100));
                let warnings = job.warnings.iter().map(|it| format!("Warning: {it}"));
                for line in job.lines.iter().cloned().chain(warnings) {
                    page += &format!("- {}\n", cell(&line, 800));
                }
                page += &format!("- {}\n", job.figures);
                page.extend(job.next.iter().map(|it| format!("- Next: `{it}`\n")));
            }
        }
        page
    }
}

impl DigestEntry {
    fn of(focus: &Focus, in_git: GitFacts) -> Self {
        let standing = match Standing::of(focus) {
            _ if in_git.is_in_head => Standing::Landed,
            _ if in_git.is_cleaned => Standing::Finished,
            Standing::Ready if in_git.with_head.is_some() => Standing::NeedsYou,
            standing => standing,
        };
        let conflicts = in_git.with_head.iter().chain(&in_git.with_jobs);
        let conflicts: Vec<_> = conflicts.cloned().collect();
        let warn = |it: &Conflict| {
            let files = text::line(&it.files.join(", "), 200);
            format!("it conflicts with {} in {files}.", it.with)
        };
        let mut warnings: Vec<_> = conflicts.iter().map(warn).collect();
        if in_git.untried_rivals > 0 {
            let jobs = text::count(in_git.untried_rivals, "more job");
            warnings.push(format!(
                "it may conflict with {jobs} that change the same files."
            ));
        }
        let lines = lines(focus, standing, &in_git);
        let plain = |line: &String| text::unescaped(line).replace('`', "");
        Self {
            name: focus.brief.name.clone(),
            title: focus.title(),
            heading: standing.heading(),
            lines: lines.iter().map(plain).collect(),
            figures: figures(focus, &in_git),
            next: next(focus, standing, &in_git),
            standing,
            warnings,
            conflicts,
        }
    }
}

/// As Markdown.
fn lines(focus: &Focus, standing: Standing, in_git: &GitFacts) -> Vec<String> {
    let landing = focus
        .landings
        .last()
        .map(|it| format!("It was {}.", wording::landing(it)));
    match standing {
        _ if in_git.is_in_head => return vec!["HEAD has its change.".into()],
        _ if in_git.is_cleaned => return vec!["Its checkpoints have been removed.".into()],
        Standing::Landed | Standing::Pushed => return landing.into_iter().collect(),
        _ => {}
    }
    let mut lines = vec![page::headline(focus)];
    lines.extend(wording::unmerged(focus).map(|why| format!("Note: {why}.")));
    if let Some(stage) = evidence::build(focus).filter(|stage| stage.outcome.is_some()) {
        lines.push(format!(
            "{}: {}.",
            stage.dir,
            wording::stage_result(focus, stage)
        ));
        let tested = evidence::summary(focus);
        if tested.is_empty() {
            lines.push(format!(
                "Evidence: {}.",
                wording::tested(stage, stage.latest())
            ));
        }
        lines.extend(tested);
        lines.extend(page::lacks(stage));
        let unseen = stage
            .last_checkpoint()
            .into_iter()
            .flat_map(|it| &it.unseen);
        lines.extend(
            unseen
                .take(3)
                .map(|it| format!("No reviewer could be shown {}.", cell(it, 200))),
        );
        if stage
            .last_checkpoint()
            .is_some_and(|it| !it.weakened.is_empty())
        {
            lines.push("Warning: the tests may have been weakened.".into());
        }
    }
    lines.extend(page::left_as_it_is(focus));
    let unsettled = focus
        .ledger
        .iter()
        .filter(|it| it.serious() && matches!(it.fate, Fate::Open | Fate::Disputed));
    lines.extend(
        unsettled
            .take(3)
            .map(|it| format!("Unsettled: {}.", wording::finding(it))),
    );
    lines.extend(
        in_git
            .lands_after
            .iter()
            .map(|it| format!("It lands after {it}.")),
    );
    lines
}

fn figures(focus: &Focus, in_git: &GitFacts) -> String {
    let size = in_git.size.as_ref().or(focus.tip().map(|tip| &tip.total));
    let size = size
        .filter(|it| it.files > 0)
        .map_or("No change".into(), wording::stat);
    if focus.calls.is_empty() {
        return format!("{size}; no call.");
    }
    format!(
        "{size}; {} in {}; cost {}.",
        text::count(focus.calls.len(), "call"),
        page::elapsed(focus),
        Cost::of(&focus.calls)
    )
}

fn next(focus: &Focus, standing: Standing, in_git: &GitFacts) -> Option<String> {
    let is_disputed = focus.ledger.with_fate(Fate::Disputed).next().is_some();
    let behind = in_git
        .with_head
        .as_ref()
        .filter(|_| focus.brief.worktree.is_some());
    let command = match (standing, behind) {
        (Standing::Landed | Standing::Finished, _) => return None,
        (Standing::NeedsYou, Some(conflict)) if focus.agreed() => {
            let base = shlex::try_quote(&conflict.with).ok()?;
            format!("drive --continue --base {base}")
        }
        (Standing::Ready, _) if focus.pushed().is_some() => "land --pr".into(),
        (Standing::Ready, _) => "land".into(),
        (Standing::NeedsYou, _) if focus.end.is_none() => "resume".into(),
        (Standing::NeedsYou, _) if is_disputed => "crux list".into(),
        (Standing::NeedsYou, _) => "report".into(),
        (Standing::Failed, _) if focus.awaits_turn() => "resume".into(),
        (Standing::Failed | Standing::Pushed, _) => "drive --continue".into(),
        (Standing::UnderWay, _) => "log -f".into(),
    };
    let number = focus.brief.name.split('-').nth(1)?;
    Some(format!("paircode {command} --focus {number}"))
}
