//! Manages the branch and the copy of a job that has its own branch. The branch is in the user's
//! repository. Users know the copy as the job's worktree.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::job_copy::{self, JobCopy};
use super::linked_worktree;
use crate::engine::Time;
use crate::engine::{Checkpoint, CommitId, Worktree};
use crate::store::files;
use crate::workspace::git::checked;
use crate::workspace::repo::{Head, Repo};
use crate::workspace::snapshot;

/// Returns a commit of the tracked files as they are. It is HEAD, or a commit on top of HEAD if
/// they have uncommitted work.
pub fn usual_start(repo: &Repo) -> Result<CommitId> {
    repo.require_settled()?;
    let message = "Keep the uncommitted work that this branch began with";
    let tree = snapshot::of_tracked_files(repo)?;
    repo.commit_on(repo.head().commit.as_ref(), &tree, message)
}

/// Returns the start of a branch that follows a job which began with the checkout. It is that job's
/// result, without the user's untracked files or the commits that hold them.
pub fn start_after(repo: &Repo, base: &Checkpoint, result: &CommitId) -> Result<CommitId> {
    let parent = match &base.head {
        Some(head) => head.clone(),
        None => repo.empty_commit()?,
    };
    let tracked = repo.tracked_files()?;
    let mut untracked = repo.entries(&base.commit, &parent)?;
    untracked.retain(|entry| entry.deleted() && !tracked.contains(&entry.name()));
    repo.overlay(
        result,
        &untracked,
        &[&parent],
        "Keep the work that this branch began with",
    )
}

/// Picks an unused folder in `dir` and an unused branch, named after the focus. Creates nothing.
pub fn named_after(repo: &Repo, dir: &Path, focus: &str) -> Worktree {
    let numbered = (2..).map(|number| format!("{focus}-{number}"));
    let is_free = |name: &String| {
        let branch = format!("refs/heads/paircode/{name}");
        !dir.join(name).exists() && repo.resolve(&branch).is_none()
    };
    let mut names = [focus.to_owned()].into_iter().chain(numbered);
    let name = names.find(is_free).unwrap_or_default();
    called(repo, dir, &name)
}

/// Returns the folder in `dir` and the branch with exactly this name, whether in use or not.
pub fn called(repo: &Repo, dir: &Path, name: &str) -> Worktree {
    Worktree {
        path: dir.join(name).join(&repo.prefix).components().collect(),
        branch: format!("paircode/{name}"),
    }
}

/// Returns the top of the worktree. The project may be a folder below that.
pub fn top(repo: &Repo, worktree: &Worktree) -> PathBuf {
    let top = worktree.path.ancestors().nth(repo.prefix.iter().count());
    top.unwrap_or(&worktree.path).into()
}

pub fn copy_of(repo: &Repo, worktree: &Worktree) -> Result<JobCopy> {
    JobCopy::at(repo, top(repo, worktree))
}

/// Creates the copy and its branch at `start`, replacing whatever an earlier try left.
pub fn create(repo: &Repo, worktree: &Worktree, start: &CommitId) -> Result<()> {
    let head = head_at(worktree, start)?;
    remove_folder(repo, &top(repo, worktree))?;
    copy_of(repo, worktree)?.fill(start, &head)?;
    set_branch(repo, worktree, start)
}

/// Creates the branch of a job that has yet to begin, so that no other checkout of the repository
/// picks the same name.
pub fn reserve_branch(repo: &Repo, worktree: &Worktree, start: &CommitId) -> Result<()> {
    set_branch(repo, worktree, start)
}

/// Makes a copy again that has been given back. Its branch is left as it is.
pub fn refill(copy: &JobCopy, worktree: &Worktree, commit: &CommitId) -> Result<()> {
    copy.fill(commit, &head_at(worktree, commit)?)
}

/// Removes the copies in `dir` whose names start with `prefix`, including half-removed ones.
pub fn remove_folders(repo: &Repo, dir: &Path, prefix: &str) -> Result<()> {
    for name in files::names(dir).iter().filter(|it| it.starts_with(prefix)) {
        let own_name = name.split('.').next().unwrap_or(name);
        remove_folder(repo, &dir.join(own_name))?;
    }
    Ok(())
}

pub fn remove_folder(repo: &Repo, top: &Path) -> Result<()> {
    job_copy::remove(top)?;
    linked_worktree::forget(repo, top)
}

/// Deletes the job's branch, unless it is checked out somewhere.
pub fn remove_branch(repo: &Repo, worktree: &Worktree) -> Result<()> {
    own_branch(worktree)?;
    let git = repo
        .plain(&repo.top)
        .args(["branch", "--quiet", "-D", "--"]);
    git.arg(&worktree.branch).output()?;
    Ok(())
}

fn own_branch(worktree: &Worktree) -> Result<String> {
    ensure!(
        worktree.branch.starts_with("paircode/"),
        "{} is not a branch of paircode's",
        worktree.branch
    );
    Ok(format!("refs/heads/{}", worktree.branch))
}

fn head_at(worktree: &Worktree, commit: &CommitId) -> Result<Head> {
    Ok(Head {
        commit: Some(commit.clone()),
        branch: Some(own_branch(worktree)?),
    })
}

/// Points the job's branch at `commit`. Fails while the user has the branch checked out.
fn set_branch(repo: &Repo, worktree: &Worktree, commit: &CommitId) -> Result<()> {
    let git = repo
        .plain(&repo.top)
        .args(["branch", "--force", "--no-track", "--"]);
    git.args([&worktree.branch, checked(commit)?]).run()?;
    Ok(())
}

/// Moves the worktree's branch to a checkpoint of its own files. A branch that the user has checked
/// out, or has committed to, stays where it is.
pub fn advance(repo: &Repo, worktree: &Worktree, commit: &CommitId) -> Result<()> {
    let copy = copy_of(repo, worktree)?;
    let is_ours = match (
        repo.resolve(&own_branch(worktree)?),
        copy.repo().head().commit,
    ) {
        (Some(tip), Some(last)) => tip == last || repo.is_ancestor(&tip, &last)?,
        _ => true,
    };
    if is_ours {
        let _ = set_branch(repo, worktree, commit);
    }
    copy.set_head(&head_at(worktree, commit)?)
}

/// Returns whether anything in the worktree that git does not ignore has been written after `time`.
/// That starts no process, and so is much cheaper than a checkpoint.
pub fn is_written_after(top: &Path, time: Time) -> bool {
    let mut walk = ignore::WalkBuilder::new(top);
    walk.standard_filters(false)
        .git_ignore(true)
        .filter_entry(|entry| entry.file_name() != ".git");
    let time = (time.timestamp(), i64::from(time.timestamp_subsec_nanos()));
    let mut entries = walk
        .build()
        .flatten()
        .filter_map(|entry| entry.metadata().ok());
    entries.any(|it| (it.ctime(), it.ctime_nsec()) > time)
}
