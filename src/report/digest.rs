//! One page for all of a project's jobs: what can land, what needs a decision, and what failed.

use anyhow::Result;
use serde::Serialize;

use super::cost::Cost;
use super::json::LandedJson;
use super::{evidence, holds, html, next_action, page, questions, wording};
use crate::engine::Size;
use crate::engine::{ChangeInGit, DiffStat, Fate, Focus, FocusName, Hold, Question, Standing};
use crate::text::{self, cell};

fn heading(standing: Standing) -> &'static str {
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

/// Counts the jobs of each standing, as in `ready to land: 2, needs a decision: 1`.
pub fn counts(standings: impl Iterator<Item = Standing>) -> String {
    let mut standings: Vec<_> = standings.collect();
    standings.sort();
    let count = |same: &[Standing]| format!("{}: {}", heading(same[0]).to_lowercase(), same.len());
    text::list(standings.chunk_by(PartialEq::eq).map(count), ", ")
}

/// The current state of a job's change in the repository.
#[derive(Clone, Default)]
pub struct GitFacts {
    pub size: Option<DiffStat>,
    pub change: ChangeInGit,
    /// The job that this one builds on, as long as that has not landed.
    pub lands_after: Option<FocusName>,
    pub with_head: Option<Conflict>,
    pub with_jobs: Vec<Conflict>,
    /// The number of further jobs that change the same files and were not checked for conflicts.
    pub untried_rivals: usize,
    /// Set when the train had it rebuilt on a job that has been thrown away since.
    pub lands_as_first_built: bool,
    /// Set when the user has taken its landing off the branch.
    pub is_landing_undone: bool,
}

/// The files in which a job's change conflicts with a branch or another job.
#[derive(Clone, Serialize)]
pub struct Conflict {
    /// The name of the other branch or focus.
    with: String,
    files: Vec<String>,
}

impl Conflict {
    pub fn new(with: &str, files: Vec<String>) -> Self {
        let with = with.into();
        Self { with, files }
    }
}

/// The page for all jobs. Its fields are those of `report --all --json`, and all its text is plain.
#[derive(Serialize)]
pub struct Digest {
    project: String,
    summary: String,
    jobs: Vec<DigestEntry>,
}

#[derive(Serialize)]
struct DigestEntry {
    name: FocusName,
    title: String,
    standing: Standing,
    heading: &'static str,
    ready: bool,
    holds: Vec<Hold>,
    summary: Option<String>,
    assumptions: Vec<String>,
    size: Option<Size>,
    questions: Vec<Question>,
    landed: Option<LandedJson>,
    /// The job's status and its evidence.
    lines: Vec<String>,
    warnings: Vec<String>,
    conflicts: Vec<Conflict>,
    /// The job's size, time and cost.
    figures: String,
    /// The command that the user should run next.
    next: Option<String>,
}

impl Digest {
    pub fn of<'a>(project: &str, jobs: impl Iterator<Item = (&'a Focus, GitFacts)>) -> Self {
        let (focuses, mut jobs): (Vec<_>, Vec<_>) = jobs
            .map(|(focus, in_git)| (focus, DigestEntry::of(focus, in_git)))
            .unzip();
        jobs.sort_by_key(|job| job.standing);
        let calls = || focuses.iter().flat_map(|focus| focus.calls());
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
        let standing = focus.standing(in_git.change);
        let conflicts = in_git.with_head.iter().chain(&in_git.with_jobs);
        let conflicts: Vec<_> = conflicts.cloned().collect();
        let warn = |it: &Conflict| {
            let files = text::line(&it.files.join(", "), 200);
            format!("it conflicts with {} in {files}.", it.with)
        };
        let mut warnings: Vec<_> = conflicts.iter().map(warn).collect();
        if in_git.change == ChangeInGit::Edited {
            warnings.push(
                "its worktree or branch has been edited since, and nobody has reviewed that."
                    .into(),
            );
        }
        warnings.extend(
            focus
                .left_off_the_train()
                .map(|why| format!("{}.", text::line(why, 600))),
        );
        if in_git.change == ChangeInGit::LacksItsParent {
            warnings.push("it builds on a job that you threw away.".into());
        }
        if in_git.lands_as_first_built {
            warnings.push(
                "it was rebuilt on a job that you threw away, so it lands as it was first built."
                    .into(),
            );
        }
        if in_git.is_landing_undone {
            let number = focus.brief().name.number();
            warnings.push(format!(
                "its branch no longer has it; paircode land --focus {number} lands it again."
            ));
        }
        if in_git.untried_rivals > 0 {
            let jobs = text::count(in_git.untried_rivals, "more job");
            warnings.push(format!(
                "it may conflict with {jobs} that change the same files."
            ));
        }
        let target = focus.target().map_or("HEAD".into(), |it| it.name);
        let head = in_git.with_head.as_ref().map_or(&target, |it| &it.with);
        let lines = lines(focus, standing, &in_git);
        let plain = |line: &String| text::unescaped(line).replace('`', "");
        Self {
            name: focus.brief().name.clone(),
            title: focus.title(),
            heading: heading(standing),
            ready: focus.is_ready(),
            holds: focus.holds().to_vec(),
            summary: focus.summary().map(text::clean),
            assumptions: focus.assumptions().into_iter().map(text::clean).collect(),
            size: focus.size(),
            questions: focus.questions().into(),
            landed: LandedJson::of(focus),
            lines: lines.iter().map(plain).collect(),
            figures: figures(focus, &in_git),
            next: next_action::command(focus, in_git.change, head),
            standing,
            warnings,
            conflicts,
        }
    }
}

/// Returns a job's status and evidence, as lines of Markdown.
fn lines(focus: &Focus, standing: Standing, in_git: &GitFacts) -> Vec<String> {
    let landing = focus
        .landings()
        .last()
        .map(|it| format!("It was {}.", wording::landing(it)));
    match standing {
        _ if in_git.change == ChangeInGit::InHead => {
            return vec!["Its branch has its change already.".into()];
        }
        _ if in_git.change == ChangeInGit::Cleaned => {
            return vec!["Its checkpoints have been removed.".into()];
        }
        Standing::Landed | Standing::Pushed => return landing.into_iter().collect(),
        _ => {}
    }
    let mut lines = vec![page::headline(focus)];
    let summary = focus
        .summary()
        .map(|it| format!("Alpha says: {}", cell(it, 400)));
    lines.extend(questions::blocking(focus).or(summary));
    if focus.has_only_its_own_version() {
        lines.push("It does not fit with the tickets before it. Without them, `paircode land --focus` takes it as it was first built.".into());
    }
    lines.extend(holds::lines(focus));
    lines.extend(questions::open(focus));
    lines.extend(
        holds::assumptions(focus)
            .iter()
            .skip(focus.open_questions().count())
            .take(3)
            .map(|it| format!("Assumed: {it}")),
    );
    lines.extend(wording::unmerged(focus).map(|why| format!("Note: {why}.")));
    if let Some(stage) = evidence::build(focus).filter(|stage| stage.outcome().is_some()) {
        lines.push(format!(
            "{}: {}.",
            stage.dir(),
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
    }
    lines.extend(page::left_as_it_is(focus));
    let unsettled = focus
        .ledger()
        .iter()
        .filter(|it| it.serious() && matches!(it.fate(), Fate::Open | Fate::Disputed));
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
