//! Takes checkpoints, notices harm to the user's own work, and goes back.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};

use super::change::Change;
use super::git::{line, oid, run};
use super::{Repo, test_files};
use crate::engine::Checkpoint;
use crate::text;

/// The working tree as a commit on top of `after`, or of HEAD. An unchanged tree makes no new commit.
pub fn take(repo: &Repo, after: Option<&Checkpoint>, message: &str) -> Result<Checkpoint> {
    let (tree, (head, branch)) = both(|| repo.snapshot(), || repo.head());
    let tree = tree?;
    let parent = match (after, &head) {
        (Some(after), _) => Some((after.commit.clone(), after.tree.clone())),
        (None, Some(head)) => Some((head.clone(), repo.tree_of(head)?)),
        (None, None) => None,
    };
    let commit = match parent {
        Some((commit, same)) if same == tree => commit,
        Some((parent, _)) => repo.commit(&tree, &[&parent], message)?,
        None => repo.commit(&tree, &[], message)?,
    };
    Ok(Checkpoint { commit, tree, head, branch, ..Checkpoint::default() })
}

/// Two pieces of work side by side: the next call waits for a checkpoint.
pub fn both<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// An existing commit as a checkpoint, or an empty one for `None`.
pub fn at(repo: &Repo, commit: Option<&str>) -> Result<Checkpoint> {
    let commit = match commit {
        Some(commit) => commit.to_owned(),
        None => repo.commit(&line(repo.git().arg("mktree"))?, &[], "Start from nothing")?,
    };
    let (head, branch) = repo.head();
    Ok(Checkpoint { tree: repo.tree_of(&commit)?, commit, head, branch, ..Checkpoint::default() })
}

/// Fills in what changed, and returns the whole change.
pub fn describe(
    repo: &Repo,
    checkpoint: &mut Checkpoint,
    base: &Checkpoint,
    before: &Checkpoint,
) -> Result<Change> {
    let since = |earlier: &Checkpoint| Change::between(repo, &earlier.commit, &checkpoint.commit);
    let (change, step) = both(|| since(base), || (before.commit != base.commit).then(|| since(before)));
    let (change, step) = (change?, step.transpose()?);
    (checkpoint.total, checkpoint.latest) = (change.stat(), step.as_ref().unwrap_or(&change).stat());
    checkpoint.weakened = test_files::weakened(&change);
    checkpoint.unseen.retain(|edit| !base.unseen.contains(edit));
    Ok(change)
}

/// Uncommitted edits inside submodules, which a commit of the outer repository cannot hold.
pub fn submodule_edits(repo: &Repo) -> Vec<String> {
    let dirty = |path: String| {
        let mut git = repo.plain(&repo.top.join(&path));
        let status = line(git.args(["status", "--porcelain"])).ok().filter(|status| !status.is_empty())?;
        let diff =
            run(repo.plain(&repo.top.join(&path)).args(["diff-index", "-p", "HEAD"])).unwrap_or_default();
        Some(format!(
            "uncommitted edits in the submodule {path} ({})",
            &text::sha256([status.as_bytes(), &diff].concat())[..8]
        ))
    };
    submodules(repo).into_iter().filter_map(dirty).collect()
}

/// The submodules that are checked out.
pub(super) fn submodules(repo: &Repo) -> Vec<String> {
    if !repo.top.join(".gitmodules").is_file() {
        return vec![];
    }
    let listed = line(repo.git().args(["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"]))
        .unwrap_or_default();
    let paths =
        listed.split('\0').filter_map(|entry| entry.split_once('\n')).map(|(_, path)| path.to_owned());
    paths
        .filter(|path| {
            crate::store::files::inside(&repo.top, path).is_ok_and(|dir| dir.join(".git").exists())
        })
        .collect()
}

/// What the step from `before` to `now` did to the user's HEAD or uncommitted work, and how to undo it.
/// `mine` is the tree as the user left it.
pub fn harm(repo: &Repo, mine: &Checkpoint, before: &Checkpoint, now: &Checkpoint) -> Result<Option<String>> {
    let mut harms = vec![];
    if (&before.head, &before.branch) != (&now.head, &now.branch) {
        let short =
            |head: &Option<String>| head.as_deref().map_or("nothing", |head| text::head(head, 12)).to_owned();
        let undo = match (&before.head, &before.branch) {
            (_, Some(branch)) if before.branch != now.branch => {
                format!("git symbolic-ref HEAD {} && git reset", quote(branch))
            }
            (Some(head), _) => format!("git reset {head}"),
            (None, _) => "git update-ref -d HEAD".into(),
        };
        harms.push(format!(
            "HEAD moved from {} to {} while alpha worked; if that was not you, `{undo}` moves it back",
            short(&before.head),
            short(&now.head)
        ));
    }
    if let Some(head) = mine.head.as_ref().filter(|head| **head != mine.commit && before.tree != now.tree) {
        let committed: HashMap<_, _> =
            repo.entries(head, &mine.commit)?.into_iter().map(|entry| (entry.path, entry.old)).collect();
        let step = repo.entries(&before.commit, &now.commit)?;
        let moved: HashSet<_> = step.iter().filter(|entry| entry.added()).map(|entry| &entry.new).collect();
        let undone = step
            .iter()
            .filter(|entry| committed.get(&entry.path) == Some(&entry.new) && !moved.contains(&entry.old));
        let lost: Vec<_> = undone.map(|entry| quote(&entry.path.to_string_lossy())).collect();
        if !lost.is_empty() {
            let paths = if lost.len() <= 8 { lost.join(" ") } else { ":/".into() };
            harms.push(format!(
                "your uncommitted work in {} is gone; `git restore --source={} -- {paths}` brings it back",
                text::count(lost.len(), "file"),
                mine.commit
            ));
        }
    }
    Ok(Some(harms.join(", and ")).filter(|harms| !harms.is_empty()))
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), String::from)
}

/// Makes the working tree equal to `target`. What was there is kept under the ref `keep_as`, and returned.
pub fn restore(repo: &Repo, target: &str, keep_as: &str) -> Result<String> {
    let now = take(repo, None, "Keep the tree as it was before a restore")?;
    repo.keep(keep_as, &now.commit)?;
    run(repo.git().args(["read-tree", "-m", "-u", &now.commit, oid(target)?]))?;
    Ok(now.commit)
}

/// What `paircode review` compares with: where the user's work parts from `named`; with no name, HEAD if there
/// is uncommitted work, else where the branch parts from the default one.
pub fn review_base(repo: &Repo, named: Option<&str>) -> Result<Option<String>> {
    let (tree, head) = (repo.snapshot()?, repo.head().0);
    let parting = |name: &str| {
        let commit = repo.resolve(name)?;
        Some(line(repo.git().args(["merge-base", "HEAD", &commit])).unwrap_or(commit))
    };
    let base = match (named, head) {
        (Some(name), _) => parting(name)
            .with_context(|| format!("--base {name} names no commit; try a branch, such as main"))?,
        (None, None) => return Ok(None),
        (None, Some(head)) if repo.tree_of(&head)? != tree => head,
        (None, Some(head)) => ["origin/HEAD", "main", "master", "@{upstream}"]
            .into_iter()
            .filter_map(parting)
            .find(|base| *base != head)
            .unwrap_or(head),
    };
    if repo.tree_of(&base)? == tree {
        bail!(
            "there is no change to review; name what to compare with, as in `paircode review --base HEAD~1`"
        );
    }
    Ok(Some(base))
}
