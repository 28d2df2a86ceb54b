//! A branch and a worktree of the job's own, so that the user can go on working.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::sandbox::fill_submodules;
use crate::engine::{CommitId, Worktree};
use crate::locked;
use crate::store::env::Env;
use crate::store::files;
use crate::workspace::git::{Git, checked};
use crate::workspace::repo::Repo;
use crate::workspace::snapshot;

/// The name of a worktree ends so while it is removed.
const GOING: &str = ".removed";

/// Git reads every worktree's entry when it adds one, and fails on one that is half made.
static ADDING: Mutex<()> = Mutex::new(());

/// The files that git tracks, as they are. Uncommitted work in them is a commit on top of HEAD.
pub fn usual_start(repo: &Repo) -> Result<CommitId> {
    let message = "Keep the uncommitted work that this branch began with";
    let tree = snapshot::of_tracked_files(repo)?;
    repo.commit_on(repo.head().commit.as_ref(), &tree, message)
}

/// A folder in `dir` and a branch that are free. Nothing is made.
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

/// The same with exactly this name, free or not.
pub fn called(repo: &Repo, dir: &Path, name: &str) -> Worktree {
    Worktree {
        path: dir.join(name).join(&repo.prefix).components().collect(),
        branch: format!("paircode/{name}"),
    }
}

/// The top of its working tree. The project may be a folder below that.
pub fn top(repo: &Repo, worktree: &Worktree) -> PathBuf {
    let top = worktree.path.ancestors().nth(repo.prefix.iter().count());
    top.unwrap_or(&worktree.path).into()
}

/// It takes the place of whatever an earlier try has left.
pub fn create(repo: &Repo, worktree: &Worktree, start: &CommitId) -> Result<()> {
    own_branch(worktree)?;
    add(repo, &top(repo, worktree), &["-B", &worktree.branch], start)
}

/// One that is on no branch.
pub fn create_detached(repo: &Repo, top: &Path, start: &CommitId) -> Result<()> {
    add(repo, top, &["--detach"], start)
}

fn add(repo: &Repo, top: &Path, head: &[&str], start: &CommitId) -> Result<()> {
    {
        let _alone = locked(&ADDING);
        if top.exists() {
            remove_folder(repo, top)?;
        }
        let git = repo.plain(&repo.top).args(["worktree", "add", "--quiet"]);
        let git = git.args(["--force", "--force", "--no-checkout"]).args(head);
        git.arg(top).arg(checked(start)?).run()?;
    }
    repo.plain(top).args(["reset", "--quiet", "--hard"]).run()?;
    let scratch = repo.temporary_folder()?;
    let copy = repo.through(top.into(), scratch.path().join("index"));
    fill_submodules(repo, &copy, start)?;
    Ok(std::fs::create_dir_all(top.join(&repo.prefix))?)
}

/// Removes the worktrees in `dir` whose names begin so, and those that are half removed.
pub fn remove_folders(repo: &Repo, dir: &Path, prefix: &str) -> Result<()> {
    for name in files::names(dir).iter().filter(|it| it.starts_with(prefix)) {
        remove_folder(repo, &dir.join(name.trim_end_matches(GOING)))?;
    }
    Ok(())
}

/// Also what git keeps about it.
pub fn remove_folder(repo: &Repo, top: &Path) -> Result<()> {
    // It leaves its place in one step, since half of it would look like edits.
    let mut going = top.to_owned();
    going.as_mut_os_string().push(GOING);
    files::remove(&going)?;
    if top.exists() {
        std::fs::rename(top, &going)?;
    }
    // It fails if git knows of no such worktree.
    let git = repo.plain(&repo.top).args(["worktree", "remove"]);
    git.args(["--force", "--force"]).arg(top).output()?;
    Ok(files::remove(&going)?)
}

/// A branch that is checked out somewhere stays.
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

/// Moves the worktree's branch to a checkpoint of its own files.
pub fn advance(repo: &Repo, worktree: &Worktree, commit: &CommitId) -> Result<()> {
    let branch = own_branch(worktree)?;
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
