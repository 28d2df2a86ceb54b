//! Stores the current working tree in git, including the untracked files that are not kept out.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::entry::ChangedFile;
use super::git::checked;
use super::kept_out::{self, SortedUntracked};
use super::patterns::Patterns;
use super::repo::{Repo, not_records};
use super::submodules;
use crate::engine::{CommitId, KeptOut, TreeId};
use crate::store::Project;
use crate::text;

/// How many levels of nested repositories are searched.
const DEEPEST_NESTING: usize = 8;

/// A stored working tree, and the untracked files that were kept out of it.
pub struct Snapshot {
    pub tree: TreeId,
    pub kept_out: Vec<KeptOut>,
}

/// Stores and returns the tree that `git add --update` would give the user.
pub(super) fn of_tracked_files(repo: &Repo) -> Result<TreeId> {
    prepare_index(repo)?;
    update_tracked(repo, &[])?;
    repo.write_tree()
}

/// Stores and returns the tree that `git commit` would commit. Our
/// index must not have been used yet.
pub(super) fn of_the_index(repo: &Repo) -> Result<TreeId> {
    prepare_index(repo)?;
    // Git writes no tree while a file has a conflict. Such a file cannot be committed as it is.
    let git = repo
        .git()
        .args(["diff-files", "-z", "--name-only", "--diff-filter=U"]);
    add(repo, &git.paths()?)?;
    repo.write_tree()
}

/// Sorts the untracked files by whether a snapshot would hold them. Nothing is stored.
pub fn untracked_files(repo: &Repo) -> Result<SortedUntracked> {
    prepare_index(repo)?;
    let mut untracked = list_untracked(repo)?;
    untracked.retain(|path| !is_folder(path));
    kept_out::sort(repo, untracked)
}

/// Stores the whole working tree. That includes what git would skip: edits hidden by an index flag,
/// and the files of a nested repository.
pub(super) fn of_everything(repo: &Repo) -> Result<Snapshot> {
    prepare_index(repo)?;
    let indexed = list_index(repo)?;
    clear_flags(repo, &indexed)?;
    let registered = submodules::registered(repo, &repo.top);
    let links = indexed
        .iter()
        .filter(|file| file.is_gitlink)
        .map(|file| file.path.clone());
    let is_nested =
        |path: &PathBuf| !registered.contains(path) && repo.top.join(path).join(".git").exists();
    let (nested, submodules): (Vec<_>, Vec<_>) = links.partition(is_nested);
    update_index(repo, &["--force-remove"], &nested)?;
    let untracked = list_through_nested_repositories(repo, &registered)?;
    let (new_submodules, untracked): (Vec<_>, Vec<_>) =
        untracked.into_iter().partition(|path| is_folder(path));
    let SortedUntracked { let_in, kept_out } = kept_out::sort(repo, untracked)?;
    // `git add` would run `git status` in each submodule, under settings that are not ours.
    let (present, gone): (Vec<_>, Vec<_>) = submodules
        .into_iter()
        .partition(|path| repo.top.join(path).is_dir());
    update_index(repo, &["--force-remove"], &gone)?;
    update_index(repo, &["--add"], &present)?;
    update_tracked(repo, &present)?;
    add(repo, &let_in)?;
    for path in new_submodules {
        // This fails for a submodule that has no commit yet.
        let _ = update_index(repo, &["--add"], &[path.components().collect()]);
    }
    Ok(Snapshot {
        tree: repo.write_tree()?,
        kept_out,
    })
}

/// Lists the files that a snapshot would hold and that may differ from `commit`. No content is
/// stored.
pub(super) fn maybe_changed_since(repo: &Repo, commit: &CommitId) -> Result<Vec<PathBuf>> {
    prepare_index(repo)?;
    let git = repo
        .git()
        .args(["diff-index", "-z", "--name-only", "--ignore-submodules"]);
    let mut paths = git
        .args([checked(commit)?, "--"])
        .args(pathspecs(repo))
        .paths()?;
    let registered = submodules::registered(repo, &repo.top);
    let mut untracked = list_through_nested_repositories(repo, &registered)?;
    untracked.retain(|path| !is_folder(path));
    paths.extend(kept_out::sort(repo, untracked)?.let_in);
    Ok(paths)
}

/// Lists every file that our index lacks, ignored or not. A folder with no indexed file is one
/// entry.
pub fn outside_the_index(repo: &Repo) -> Result<Vec<PathBuf>> {
    if !repo.index().exists() {
        prepare_index(repo)?;
    }
    let git = repo
        .git()
        .args(["ls-files", "-z", "--others", "--directory", "--"]);
    let paths = git.args(pathspecs(repo)).paths()?.into_iter();
    let paths = paths.map(|path| path.components().collect::<PathBuf>());
    let is_ours =
        |path: &PathBuf| path.ends_with(Project::DIR) || repo.own_state.as_ref() == Some(path);
    Ok(paths.filter(|path| !is_ours(path)).collect())
}

/// Puts these files into our index, other than any that cannot be read.
pub(super) fn add(repo: &Repo, paths: &[PathBuf]) -> Result<()> {
    let is_readable = |path: &&PathBuf| {
        let full = repo.top.join(path);
        full.is_symlink() || full.is_file() && File::open(full).is_ok()
    };
    let readable: Vec<_> = paths.iter().filter(is_readable).cloned().collect();
    update_index(repo, &["--add", "--remove", "--replace"], &readable)
}

/// Checks out the files that a sparse copy has skipped, and that the project has on disk.
pub(super) fn check_out_skipped(copy: &Repo, source: &Repo) -> Result<()> {
    let skipped = list_index(copy)?.into_iter().filter(|file| file.skipped);
    let mut paths: Vec<_> = skipped.map(|file| file.path).collect();
    paths.retain(|path| source.top.join(path).symlink_metadata().is_ok());
    update_index(copy, &["--no-skip-worktree"], &paths)?;
    let git = copy
        .git()
        .args(["checkout-index", "--force", "-u", "-z", "--stdin"]);
    git.records(paths.iter().map(|path| path.as_os_str().as_bytes()))?
        .run()?;
    Ok(())
}

fn is_folder(listed: &Path) -> bool {
    listed.as_os_str().as_bytes().ends_with(b"/")
}

/// Lists the untracked files that are not ignored. A nested repository is listed as a folder.
fn list_untracked(repo: &Repo) -> Result<Vec<PathBuf>> {
    let git = repo
        .git()
        .args(["ls-files", "-z", "--others", "--exclude-standard", "--"]);
    let mut untracked = git.args(pathspecs(repo)).paths()?;
    // Filter again, since git lets a `!` in the project's `.gitignore` overrule our own patterns.
    let brought = Patterns::new(Path::new(""), repo.brought().lines());
    untracked.retain(|path| !brought.match_file(path));
    Ok(untracked)
}

/// Creates our index from the user's, if it is missing. That saves hashing every file, and keeps
/// the files that are tracked though ignored.
fn prepare_index(repo: &Repo) -> Result<()> {
    repo.unlock()?;
    if repo.index().exists() || repo.sandboxed {
        return Ok(());
    }
    let theirs = repo.git_dir.join("index");
    let Ok(modified) = fs::metadata(&theirs).and_then(|meta| meta.modified()) else {
        return Ok(());
    };
    // Several workers may come here at once.
    let folder = repo.temporary_folder()?;
    let seeded = folder.path().join("index");
    fs::copy(&theirs, &seeded)?;
    // Git distrusts entries that are as new as the index, so keep the original's modification time.
    File::options()
        .write(true)
        .open(&seeded)?
        .set_modified(modified)?;
    Ok(fs::rename(seeded, repo.index())?)
}

/// Returns pathspecs for the whole tree, apart from paircode's own files.
pub(super) fn pathspecs(repo: &Repo) -> Vec<String> {
    let mut pathspecs = vec![".".into(), not_records()];
    pathspecs.extend(
        repo.own_state
            .iter()
            .map(|state| format!(":(exclude,glob){}/**", state.display())),
    );
    pathspecs
}

fn update_tracked(repo: &Repo, except: &[PathBuf]) -> Result<()> {
    let exclude =
        |path: &PathBuf| OsString::from_iter([OsStr::new(":(exclude,literal)"), path.as_os_str()]);
    let git = repo.git().args([
        "-c",
        "core.sparseCheckout=false",
        "add",
        "--update",
        "--ignore-errors",
        "--",
    ]);
    let output = git
        .args(pathspecs(repo))
        .args(except.iter().map(exclude))
        .output()?;
    // Exit code 1 means that an entry was skipped, such as a file that cannot be read.
    let errors = String::from_utf8_lossy(&output.stderr);
    let lost_data = errors.contains("No space left") || errors.contains("failed to insert");
    let tracks_nothing = errors.contains("did not match any file");
    let passable = output.status.code() == Some(1) && !lost_data || tracks_nothing;
    ensure!(
        output.status.success() || passable,
        "git add failed: {}",
        text::line(&errors, 300)
    );
    Ok(())
}

struct Indexed {
    path: PathBuf,
    is_gitlink: bool,
    assumed_unchanged: bool,
    skipped: bool,
}

/// Lists the entries of our index that are submodules, assumed unchanged, or skipped.
fn list_index(repo: &Repo) -> Result<Vec<Indexed>> {
    // Each record is `<tag> <mode> <id> <stage>\t<path>`.
    let read = |record: &Vec<u8>| {
        let tag = *record.first()?;
        let path = &record[record.iter().position(|byte| *byte == b'\t')? + 1..];
        Some(Indexed {
            path: OsStr::from_bytes(path).into(),
            is_gitlink: record
                .get(2..)?
                .starts_with(ChangedFile::GITLINK.as_bytes()),
            assumed_unchanged: tag.is_ascii_lowercase(),
            skipped: tag.eq_ignore_ascii_case(&b'S'),
        })
    };
    let records = repo
        .git()
        .args([
            "-c",
            "core.sparseCheckout=false",
            "ls-files",
            "-z",
            "--stage",
            "-v",
        ])
        .list()?;
    let entries = records.iter().filter_map(read);
    Ok(entries
        .filter(|file| file.is_gitlink || file.assumed_unchanged || file.skipped)
        .collect())
}

fn clear_flags(repo: &Repo, indexed: &[Indexed]) -> Result<()> {
    let paths = |wanted: &dyn Fn(&Indexed) -> bool| -> Vec<_> {
        indexed
            .iter()
            .filter(|file| wanted(file))
            .map(|file| file.path.clone())
            .collect()
    };
    update_index(
        repo,
        &["--no-assume-unchanged"],
        &paths(&|file| file.assumed_unchanged),
    )?;
    // A skipped file that is not on disk is outside a sparse checkout, and has not been deleted.
    let on_disk = |file: &Indexed| repo.top.join(&file.path).symlink_metadata().is_ok();
    update_index(
        repo,
        &["--no-skip-worktree"],
        &paths(&|file| file.skipped && on_disk(file)),
    )
}

pub(super) fn update_index(repo: &Repo, flags: &[&str], paths: &[PathBuf]) -> Result<()> {
    if !paths.is_empty() {
        let git = repo
            .git()
            .args(["-c", "core.sparseCheckout=false", "update-index"]);
        let git = git.args(flags).args(["-z", "--stdin"]);
        git.records(paths.iter().map(|path| path.as_os_str().as_bytes()))?
            .run()?;
    }
    Ok(())
}

/// Lists the untracked files, including those in nested repositories.
///
/// Git enters a folder that has a `.git` only if the index has a file in it. So each such folder
/// gets a placeholder entry, which `git add` later drops.
fn list_through_nested_repositories(repo: &Repo, submodules: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut untracked = list_untracked(repo)?;
    for _ in 0..DEEPEST_NESTING {
        let folders = untracked.iter().filter(|path| is_folder(path));
        let nested: Vec<_> = folders
            .filter(|folder| !submodules.contains(folder))
            .collect();
        if nested.is_empty() {
            break;
        }
        let empty = repo.git().args(["hash-object", "-w", "--stdin"]).line()?;
        let placeholder = |folder: &&PathBuf| ChangedFile {
            path: folder.join(".paircode-placeholder"),
            mode: "100644".into(),
            old: String::new(),
            new: empty.clone(),
        };
        repo.set_entries(&nested.iter().map(placeholder).collect::<Vec<_>>())?;
        untracked = list_untracked(repo)?;
    }
    Ok(untracked)
}
