//! Stores the working tree as it is now, untracked files included.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::repo::{Entry, Repo};
use super::submodules;
use crate::engine::TreeId;
use crate::store::Project;
use crate::text;

/// How many repositories inside one another are looked into.
const DEEPEST_NESTING: usize = 8;

/// The tree that `git add --all` would give the user.
pub fn as_git_sees_it(repo: &Repo) -> Result<TreeId> {
    prepare_index(repo)?;
    add_all(repo, &[])?;
    repo.write_tree()
}

/// Also what git would pass over: edits behind an index flag, and the files of a repository inside
/// this one.
pub fn of_everything(repo: &Repo) -> Result<TreeId> {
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
    update_index(repo, "--force-remove", &nested)?;
    open_nested_repositories(repo, &registered)?;
    // `git add` would run `git status` in each submodule, under settings that are not ours.
    let (present, gone): (Vec<_>, Vec<_>) = submodules
        .into_iter()
        .partition(|path| repo.top.join(path).is_dir());
    update_index(repo, "--force-remove", &gone)?;
    update_index(repo, "--add", &present)?;
    add_all(repo, &present)?;
    repo.write_tree()
}

/// Starts from the user's index, which spares hashing every file and keeps files that are tracked
/// though ignored.
fn prepare_index(repo: &Repo) -> Result<()> {
    repo.unlock()?;
    if repo.index().exists() || repo.sandboxed {
        return Ok(());
    }
    let theirs = repo.git_dir.join("index");
    let Ok(modified) = fs::metadata(&theirs).and_then(|meta| meta.modified()) else {
        return Ok(());
    };
    let seeded = repo.through(repo.top.clone(), repo.index().with_extension("seed"));
    seeded.unlock()?;
    fs::copy(&theirs, seeded.index())?;
    // Git distrusts entries that are as new as the index, so the copy must be as old as the
    // original.
    File::options()
        .write(true)
        .open(seeded.index())?
        .set_modified(modified)?;
    let records = format!(":(glob)**/{}/**", Project::DIR);
    seeded
        .git()
        .args([
            "rm",
            "-r",
            "--cached",
            "--force",
            "--quiet",
            "--ignore-unmatch",
            "--",
            &records,
        ])
        .run()?;
    Ok(fs::rename(seeded.index(), repo.index())?)
}

/// The whole tree but for paircode's own files.
pub(super) fn pathspecs(repo: &Repo) -> Vec<String> {
    let mut pathspecs = vec![".".into(), format!(":(exclude,glob)**/{}/**", Project::DIR)];
    pathspecs.extend(
        repo.own_state
            .iter()
            .map(|state| format!(":(exclude,glob){}/**", state.display())),
    );
    pathspecs
}

fn add_all(repo: &Repo, except: &[PathBuf]) -> Result<()> {
    let exclude =
        |path: &PathBuf| OsString::from_iter([OsStr::new(":(exclude,literal)"), path.as_os_str()]);
    let git = repo.git().args([
        "-c",
        "core.sparseCheckout=false",
        "add",
        "--all",
        "--ignore-errors",
        "--",
    ]);
    let output = git
        .args(pathspecs(repo))
        .args(except.iter().map(exclude))
        .output()?;
    // 1 means that some entry was passed over, such as a file that cannot be read.
    let errors = String::from_utf8_lossy(&output.stderr);
    let lost_data = errors.contains("No space left") || errors.contains("failed to insert");
    let passable = output.status.code() == Some(1) && !lost_data;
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

/// The entries of our index that are anything but a plain file.
fn list_index(repo: &Repo) -> Result<Vec<Indexed>> {
    // Each record is `<tag> <mode> <id> <stage>\t<path>`.
    let read = |record: &Vec<u8>| {
        let tag = *record.first()?;
        let path = &record[record.iter().position(|byte| *byte == b'\t')? + 1..];
        Some(Indexed {
            path: OsStr::from_bytes(path).into(),
            is_gitlink: record.get(2..)?.starts_with(Entry::GITLINK.as_bytes()),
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
        "--no-assume-unchanged",
        &paths(&|file| file.assumed_unchanged),
    )?;
    // A skipped file that is not on disk is outside a sparse checkout, and has not been deleted.
    let on_disk = |file: &Indexed| repo.top.join(&file.path).symlink_metadata().is_ok();
    update_index(
        repo,
        "--no-skip-worktree",
        &paths(&|file| file.skipped && on_disk(file)),
    )
}

fn update_index(repo: &Repo, flag: &str, paths: &[PathBuf]) -> Result<()> {
    if !paths.is_empty() {
        let git = repo.git().args([
            "-c",
            "core.sparseCheckout=false",
            "update-index",
            flag,
            "-z",
            "--stdin",
        ]);
        git.records(paths.iter().map(|path| path.as_os_str().as_bytes()))?
            .run()?;
    }
    Ok(())
}

/// Git enters a folder that has a `.git` only if the index has a file in it. So each gets an entry
/// for a file that does not exist, which `git add` then drops.
fn open_nested_repositories(repo: &Repo, submodules: &[PathBuf]) -> Result<()> {
    for _ in 0..DEEPEST_NESTING {
        let git = repo
            .git()
            .args(["ls-files", "-z", "--others", "--exclude-standard", "--"]);
        let untracked = git.args(pathspecs(repo)).list()?;
        let folders = untracked
            .iter()
            .filter(|path| path.ends_with(b"/"))
            .map(|path| Path::new(OsStr::from_bytes(path)));
        let nested: Vec<_> = folders
            .filter(|folder| submodules.iter().all(|known| known != folder))
            .collect();
        if nested.is_empty() {
            break;
        }
        let empty = repo.git().args(["hash-object", "-w", "--stdin"]).line()?;
        let placeholder = |folder: &&Path| Entry {
            path: folder.join(".paircode-placeholder"),
            mode: "100644".into(),
            old: String::new(),
            new: empty.clone(),
        };
        repo.set_entries(&nested.iter().map(placeholder).collect::<Vec<_>>())?;
    }
    Ok(())
}
