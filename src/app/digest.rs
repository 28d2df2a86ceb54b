//! `report --all`: one page on all of the project's jobs, with what git knows about each.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::session::Session;
use super::shared::checkout::Checkout;
use crate::engine::{
    ChangeInGit, CommitId, CommitRange, DiffStat, Focus, FocusName, StageId, Standing,
};
use crate::report::digest::{Conflict, Digest, GitFacts};
use crate::store::{files, log};
use crate::workspace::change::Change;
use crate::workspace::{Repo, merge};

/// The most earlier jobs, among those that change the same files, that a job is checked against for
/// conflicts.
const MOST_RIVALS: usize = 10;

pub fn run(session: &Session) -> Result<Digest> {
    let project = session.project()?;
    let jobs: Vec<_> = log::load_all(&project).map(|(_, focus)| focus).collect();
    let mut in_git = vec![GitFacts::default(); jobs.len()];
    if jobs
        .iter()
        .any(|job| job.tip().is_some() || job.is_a_ticket())
    {
        let checkout = Checkout::open(session, &project)?;
        ask_git(&checkout, &jobs, &mut in_git)?;
    }
    let folder = project
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    Ok(Digest::of(&folder, jobs.iter().zip(in_git)))
}

/// Writes the digest to REPORT.html in `.paircode/`, and returns that path.
pub fn write_html(session: &Session) -> Result<PathBuf> {
    let html = run(session)?.html()?;
    let project = session.project()?;
    project.init()?;
    let path = project.inside("REPORT.html")?;
    files::write(&path, html)?;
    Ok(path)
}

/// A change that has not landed yet, and that applies to HEAD without conflicts.
struct UnlandedChange {
    /// The indexes of the unlanded jobs that this one builds on, followed by its own index.
    line: Vec<usize>,
    spans: Vec<CommitRange>,
    paths: BTreeSet<PathBuf>,
    /// HEAD with the changes of all the jobs in `line`.
    result: CommitId,
}

impl UnlandedChange {
    fn job(&self) -> usize {
        self.line.last().copied().unwrap_or_default()
    }
}

fn ask_git(checkout: &Checkout, jobs: &[Focus], in_git: &mut [GitFacts]) -> Result<()> {
    let repo = &checkout.repo;
    let mut pending: Vec<UnlandedChange> = vec![];
    for (index, job) in jobs.iter().enumerate() {
        if checkout.is_thrown_away(job)? {
            in_git[index].change = ChangeInGit::Cleaned;
            continue;
        }
        if job.landed_on_a_branch().is_some() && checkout.has_refs_of(job)? {
            in_git[index].size = Some(measure(repo, &job.ranges_from(StageId(0)))?.0);
            in_git[index].is_landing_undone = !checkout.has_change_of(job);
        }
        let spans = job.ranges_from(job.unlanded_from());
        let can_land = matches!(
            job.standing(ChangeInGit::Fits),
            Standing::Ready | Standing::NeedsYou | Standing::Pushed
        );
        if spans.is_empty() || !can_land {
            continue;
        }
        if !checkout.has_refs_of(job)? {
            in_git[index].change = ChangeInGit::Cleaned;
            continue;
        }
        let (size, paths) = measure(repo, &spans)?;
        in_git[index].size = Some(size);
        in_git[index].lands_as_first_built = checkout.version_to_land(job).tip() != job.tip();
        if let Some(parent) = job.unlanded_parent(jobs)
            && checkout.is_thrown_away(parent)?
            && !checkout.has_change_of(parent)
        {
            in_git[index].change = ChangeInGit::LacksItsParent;
            continue;
        }
        if job.agreed() && is_edited(checkout, job)? {
            in_git[index].change = ChangeInGit::Edited;
            continue;
        }
        let Some((branch, head)) = &tip_for(repo, job) else {
            continue;
        };
        let after = job.after();
        let before = pending
            .iter()
            .find(|it| Some(&jobs[it.job()].brief().name) == after);
        let waits_in_vain = jobs
            .iter()
            .zip(&*in_git)
            .any(|(other, facts)| Some(&other.brief().name) == after && facts.with_head.is_some());
        in_git[index].lands_after = after.filter(|_| before.is_some() || waits_in_vain).cloned();
        if waits_in_vain {
            continue;
        }
        let mut merged = merge::lay_on(repo, &spans, before.map_or(head, |it| &it.result))?;
        // The train has rebuilt it on the jobs before it, so it fits if they do.
        let mut ahead = job.rebuilt_behind().iter();
        let is_pending = |name: &FocusName| {
            pending
                .iter()
                .any(|it| jobs[it.job()].brief().name == *name)
        };
        if ahead.any(is_pending)
            && let Some(tip) = job.tip()
        {
            merged = merge::lay_on(repo, &[], &tip.commit)?;
        } else if !merged.conflicts.is_empty() {
            let own = job.own_version().ranges_from(job.unlanded_from());
            merged = merge::lay_on(repo, &own, before.map_or(head, |it| &it.result))?;
        }
        if !merged.conflicts.is_empty() {
            in_git[index].change = ChangeInGit::ConflictsWithHead;
            in_git[index].with_head = Some(Conflict::new(branch, merged.conflicts));
        } else if merged.commit == *head {
            in_git[index].change = ChangeInGit::InHead;
        } else {
            let line = before
                .iter()
                .flat_map(|it| &it.line)
                .copied()
                .chain([index]);
            pending.push(UnlandedChange {
                line: line.collect(),
                spans,
                paths,
                result: merged.commit,
            });
        }
    }
    find_rivals(repo, jobs, &pending, in_git)
}

/// Returns the name and the tip of the job's target, or else of the current branch.
fn tip_for(repo: &Repo, job: &Focus) -> Option<(String, CommitId)> {
    let of_target = job
        .target()
        .and_then(|it| Some((repo.branch_tip(&it.name)?, it.name)));
    let current = || {
        Some((
            repo.head().commit?,
            repo.branch_named_by("HEAD").unwrap_or("HEAD".into()),
        ))
    };
    of_target.or_else(current).map(|(tip, name)| (name, tip))
}

/// Returns whether `land` would refuse the job for an edit of its worktree or its branch.
fn is_edited(checkout: &Checkout, job: &Focus) -> Result<bool> {
    match checkout.worktree_of(job)? {
        Some(worktree) => worktree.has_later_edits(),
        None => Ok(false),
    }
}

fn measure(repo: &Repo, spans: &[CommitRange]) -> Result<(DiffStat, BTreeSet<PathBuf>)> {
    let (mut size, mut paths) = (DiffStat::default(), BTreeSet::new());
    for span in spans {
        let stat = Change::between(repo, &span.from, &span.to)?.stat();
        size.added += stat.added;
        size.removed += stat.removed;
        paths.extend(
            repo.entries(&span.from, &span.to)?
                .into_iter()
                .map(|it| it.path),
        );
    }
    size.files = paths.len();
    Ok((size, paths))
}

fn find_rivals(
    repo: &Repo,
    jobs: &[Focus],
    pending: &[UnlandedChange],
    in_git: &mut [GitFacts],
) -> Result<()> {
    for (place, later) in pending.iter().enumerate() {
        let is_rival = |it: &&UnlandedChange| {
            let shares_a_target = jobs[it.job()].target().map(|it| it.name)
                == jobs[later.job()].target().map(|it| it.name);
            let is_settled = jobs[later.job()]
                .rebuilt_behind()
                .contains(&jobs[it.job()].brief().name);
            shares_a_target
                && !is_settled
                && !later.line.contains(&it.job())
                && !it.paths.is_disjoint(&later.paths)
        };
        let rivals: Vec<_> = pending[..place].iter().filter(is_rival).collect();
        in_git[later.job()].untried_rivals = rivals.len().saturating_sub(MOST_RIVALS);
        for earlier in rivals.into_iter().take(MOST_RIVALS) {
            let is_missing = |it: &&UnlandedChange| {
                later.line.contains(&it.job()) && !earlier.line.contains(&it.job())
            };
            let missing = pending.iter().filter(is_missing);
            let spans: Vec<_> = missing.flat_map(|it| it.spans.clone()).collect();
            let files = merge::lay_on(repo, &spans, &earlier.result)?.conflicts;
            if files.is_empty() {
                continue;
            }
            for (one, other) in [(earlier, later), (later, earlier)] {
                let conflict =
                    Conflict::new(jobs[other.job()].brief().name.as_str(), files.clone());
                in_git[one.job()].with_jobs.push(conflict);
            }
        }
    }
    Ok(())
}
