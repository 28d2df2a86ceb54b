//! A branch and a worktree of the job's own, so that the user can go on working.

use std::path::Path;

use anyhow::{Result, ensure};

use super::git::{oid, plain, run};
use super::{Repo, checkpoint};
use crate::engine::Worktree;
use crate::store::env::Env;

/// Starts from the user's tree as it is. Uncommitted work becomes the branch's first commit.
pub fn create(repo: &Repo, dir: &Path, name: &str) -> Result<Worktree> {
    ensure!(!repo.private, "--worktree needs a git repository; run `git init`, or leave the flag out");
    let start = checkpoint::take(repo, None, "Keep the uncommitted work that this branch began with")?;
    let names = (1..).map(|number| if number == 1 { name.to_owned() } else { format!("{name}-{number}") });
    let free = |name: &String| {
        !dir.join(name).exists() && repo.resolve(&format!("refs/heads/paircode/{name}")).is_none()
    };
    let name = { names }.find(free).unwrap_or_default();
    let (top, branch) = (dir.join(&name), format!("paircode/{name}"));
    run(repo
        .plain(&repo.top)
        .args(["worktree", "add", "--quiet", "-b", &branch])
        .arg(&top)
        .arg(&start.commit))?;
    let path = top.join(&repo.prefix).components().collect();
    std::fs::create_dir_all(&path)?;
    Ok(Worktree { path, branch })
}

/// Moves the worktree's branch to a checkpoint of its own files.
pub fn advance(repo: &Repo, worktree: &Worktree, commit: &str) -> Result<()> {
    ensure!(worktree.branch.starts_with("paircode/"), "{} is not a branch of paircode's", worktree.branch);
    let branch = format!("refs/heads/{}", worktree.branch);
    run(repo.plain(&repo.top).args(["symbolic-ref", "HEAD", &branch]))?;
    run(repo.plain(&repo.top).args(["reset", "--quiet", oid(commit)?, "--"])).map(drop)
}

/// A worktree finds its repository by an absolute path, which a move of the project breaks.
pub fn reattach(worktree: &Worktree, project: &Path, env: &Env) {
    let link = |top: &Path| std::fs::read_to_string(top.join(".git")).ok();
    let Some((top, link)) = worktree.path.ancestors().find_map(|top| Some((top, link(top)?))) else { return };
    if !top.join(link.trim_start_matches("gitdir:").trim()).exists() {
        // If this fails, the next git command says why.
        let _ = run(plain(env, project).args(["worktree", "repair"]).arg(top));
    }
}
