//! A branch and a worktree of the job's own, so that the user can go on working.

use std::path::Path;

use anyhow::{Result, ensure};

use super::sandbox::fill_submodules;
use crate::engine::{CommitId, Worktree};
use crate::store::env::Env;
use crate::workspace::git::{Git, checked};
use crate::workspace::repo::Repo;
use crate::workspace::snapshot;

/// Starts from the files that git tracks, as they are. Uncommitted work in them becomes the
/// branch's first commit.
pub fn create(repo: &Repo, dir: &Path, name: &str) -> Result<Worktree> {
    ensure!(
        !repo.private,
        "--worktree needs a git repository; run `git init`, or leave the flag out"
    );
    let message = "Keep the uncommitted work that this branch began with";
    let start = repo.commit_on(
        repo.head().commit.as_ref(),
        &snapshot::of_tracked_files(repo)?,
        message,
    )?;
    let mut names = (1..).map(|number| {
        if number == 1 {
            name.to_owned()
        } else {
            format!("{name}-{number}")
        }
    });
    let free = |name: &String| {
        !dir.join(name).exists()
            && repo
                .resolve(&format!("refs/heads/paircode/{name}"))
                .is_none()
    };
    let name = names.find(free).unwrap_or_default();
    let (top, branch) = (dir.join(&name), format!("paircode/{name}"));
    repo.plain(&repo.top)
        .args(["worktree", "add", "--quiet", "-b", &branch])
        .arg(&top)
        .arg(&start.0)
        .run()?;
    let scratch = repo.temporary_folder()?;
    fill_submodules(
        repo,
        &repo.through(top.clone(), scratch.path().join("index")),
        &start,
    )?;
    let path = top.join(&repo.prefix).components().collect();
    std::fs::create_dir_all(&path)?;
    Ok(Worktree { path, branch })
}

/// Moves the worktree's branch to a checkpoint of its own files.
pub fn advance(repo: &Repo, worktree: &Worktree, commit: &CommitId) -> Result<()> {
    ensure!(
        worktree.branch.starts_with("paircode/"),
        "{} is not a branch of paircode's",
        worktree.branch
    );
    let branch = format!("refs/heads/{}", worktree.branch);
    repo.plain(&repo.top)
        .args(["symbolic-ref", "HEAD", &branch])
        .run()?;
    repo.plain(&repo.top)
        .args(["reset", "--quiet", checked(commit)?, "--"])
        .run()?;
    Ok(())
}

/// A worktree finds its repository by an absolute path, which a move of the project breaks.
pub fn reattach(worktree: &Worktree, project: &Path, env: &Env) {
    let link = |top: &Path| std::fs::read_to_string(top.join(".git")).ok();
    let Some((top, link)) = worktree
        .path
        .ancestors()
        .find_map(|top| Some((top, link(top)?)))
    else {
        return;
    };
    if !top.join(link.trim_start_matches("gitdir:").trim()).exists() {
        // If this fails, the next git command says why.
        let _ = Git::new(env, project)
            .args(["worktree", "repair"])
            .arg(top)
            .run();
    }
}
