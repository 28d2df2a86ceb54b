//! Decides which untracked files stay out of checkpoints, and so out of prompts, copies and
//! branches.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::credentials::{holds_a_key, is_named_like_credentials};
use super::entry::ChangedFile;
use super::git::checked;
use super::patterns::Patterns;
use super::private::PrivateHashes;
use super::repo::Repo;
use super::source_files::is_source;
use crate::engine::{KeptOut, KeptOutFor};

/// The most bytes that one untracked file, or a folder of them, may have in a checkpoint.
pub const SIZE_LIMIT: u64 = 10_000_000;
/// In a folder that also has tracked files, a file up to this size does not count towards the
/// limit.
const SMALL: u64 = 100_000;
const MOST_NAMED: usize = 500;

/// Untracked files, split into those that go in a checkpoint and those that stay out.
pub struct SortedUntracked {
    pub let_in: Vec<PathBuf>,
    pub kept_out: Vec<KeptOut>,
}

struct UntrackedFile {
    path: PathBuf,
    bytes: u64,
    /// Why the file stays out, and the file or folder to name in the report.
    out: Option<(KeptOutFor, PathBuf)>,
}

/// Decides which untracked files go in. The result does not depend on what the last snapshot let
/// in. Otherwise a file of the user's could turn up as part of alpha's change.
pub(super) fn sort(repo: &Repo, untracked: Vec<PathBuf>) -> Result<SortedUntracked> {
    let included = Patterns::new(&repo.prefix, &repo.keeping.include);
    let (mut let_in, others): (Vec<_>, Vec<_>) = untracked
        .into_iter()
        .partition(|path| included.match_file(path));
    let was_ignored = repo.keeping.users_ignored.iter().map(Path::new).collect();
    let mut files: Vec<_> = others
        .into_iter()
        .map(|path| judge(repo, path, &was_ignored))
        .collect();
    judge_folders(repo, &mut files)?;
    for file in files.iter_mut().filter(|file| file.out.is_none()) {
        if looks_inside_like_credentials(repo, &file.path) {
            file.out = Some((KeptOutFor::Credentials, file.path.clone()));
        }
    }
    let_in_what_was_moved(repo, &mut files)?;
    keep_out_copies(repo, &mut files)?;
    let mut named = BTreeMap::new();
    for file in files {
        match file.out {
            None => let_in.push(file.path),
            Some((why, by)) => {
                let slash = if by == file.path { "" } else { "/" };
                named.insert(format!("{}{slash}", by.display()), why);
            }
        }
    }
    let kept_out = named.into_iter().map(|(path, why)| KeptOut { path, why });
    Ok(SortedUntracked {
        let_in,
        kept_out: kept_out.take(MOST_NAMED).collect(),
    })
}

fn judge(repo: &Repo, path: PathBuf, was_ignored: &HashSet<&Path>) -> UntrackedFile {
    let meta = repo.top.join(&path).symlink_metadata();
    let bytes = meta.map_or(0, |meta| meta.len());
    let out = if let Some(entry) = path.ancestors().find(|it| was_ignored.contains(it)) {
        Some((KeptOutFor::WasIgnored, entry.to_owned()))
    } else if is_named_like_credentials(&path.to_string_lossy()) {
        Some((KeptOutFor::Credentials, path.clone()))
    } else if bytes > SIZE_LIMIT {
        Some((KeptOutFor::Size, path.clone()))
    } else {
        None
    };
    UntrackedFile { path, bytes, out }
}

/// Returns whether the file's content looks like a key. Code in a copy is exempt, since a secret
/// that alpha writes there is blanked out.
fn looks_inside_like_credentials(repo: &Repo, path: &Path) -> bool {
    let is_code_in_a_copy = repo.sandboxed && is_source(&path.to_string_lossy());
    !is_code_in_a_copy && holds_a_key(&repo.top.join(path))
}

/// Keeps out folders that a tool made, and folders whose files are too large together.
fn judge_folders(repo: &Repo, files: &mut [UntrackedFile]) -> Result<()> {
    let is_mark = |path: &Path| path.ends_with("pyvenv.cfg") || path.ends_with("CACHEDIR.TAG");
    let marks = files.iter().filter(|file| is_mark(&file.path));
    let marked: HashSet<_> = marks
        .filter_map(|file| Some(file.path.parent()?.to_owned()))
        .collect();
    let still_in = files.iter().filter(|file| file.out.is_none());
    if marked.is_empty() && still_in.map(|file| file.bytes).sum::<u64>() <= SIZE_LIMIT {
        return Ok(());
    }
    let git = repo
        .git()
        .args(["ls-files", "-z", "--others", "--directory"]);
    let wholly_untracked: HashSet<_> = git.arg("--exclude-standard").paths()?.into_iter().collect();
    let is_untracked = |folder: &Path| folder.ancestors().any(|it| wholly_untracked.contains(it));

    let mut by_folder: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    for (index, file) in files.iter().enumerate() {
        let folder = file.path.parent().unwrap_or(Path::new(""));
        by_folder.entry(folder.into()).or_default().push(index);
    }
    // A folder sorts after the one that holds it, so the deepest is judged first.
    while let Some((folder, mut inside)) = by_folder.pop_last() {
        let whole = is_untracked(&folder);
        inside
            .retain(|index| files[*index].out.is_none() && (whole || files[*index].bytes > SMALL));
        let bytes: u64 = inside.iter().map(|index| files[*index].bytes).sum();
        if whole && marked.contains(&folder) {
            for file in files.iter_mut().filter(|it| it.path.starts_with(&folder)) {
                file.out = Some((KeptOutFor::Generated, folder.clone()));
            }
        } else if bytes > SIZE_LIMIT {
            for index in inside {
                let by = if whole { &folder } else { &files[index].path };
                files[index].out = Some((KeptOutFor::Size, by.clone()));
            }
        } else if let Some(parent) = folder.parent().filter(|parent| is_untracked(parent)) {
            by_folder.entry(parent.into()).or_default().extend(inside);
        }
    }
    Ok(())
}

/// Lets in the files of the base that were moved or put back. They still belong to the project, and
/// the change would otherwise delete them.
fn let_in_what_was_moved(repo: &Repo, files: &mut [UntrackedFile]) -> Result<()> {
    let any_is_out = files.iter().any(|file| file.out.is_some());
    let Some(base) = repo.keeping.base.as_ref().filter(|_| any_is_out) else {
        return Ok(());
    };
    let git = repo
        .git()
        .args(["diff-index", "-z", "--raw", "--no-renames"]);
    let git = git.args(["--ignore-submodules=all", "--diff-filter=D", checked(base)?]);
    let gone = ChangedFile::read_all(&git.list()?);
    if gone.is_empty() {
        return Ok(());
    }
    let ids: String = gone
        .iter()
        .map(|entry| format!("{}\n", entry.old))
        .collect();
    let git = repo.git().args(["cat-file", "--batch-check=%(objectsize)"]);
    let sizes = git.input(ids.as_bytes())?.line()?;
    let sizes: HashSet<u64> = sizes.lines().filter_map(|size| size.parse().ok()).collect();
    let names: HashSet<Option<&OsStr>> = gone.iter().map(|entry| entry.path.file_name()).collect();
    let users = repo.keeping.users_kept_out.iter();
    let users: HashSet<_> = users.map(|it| Path::new(&it.path)).collect();
    for file in files {
        if file.path.ancestors().any(|it| users.contains(it)) {
            continue;
        }
        let same_name = names.contains(&file.path.file_name());
        let same_size = sizes.contains(&file.bytes);
        let was_moved = match file.out {
            Some((KeptOutFor::Size, _)) => same_name || same_size && file.bytes > SMALL,
            Some((KeptOutFor::Credentials, _)) => {
                let git = repo.git().args(["hash-object", "--"]).arg(&file.path);
                let id = if same_size { git.line().ok() } else { None };
                gone.iter()
                    .any(|entry| entry.path == file.path || Some(&entry.old) == id.as_ref())
            }
            _ => false,
        };
        if was_moved {
            file.out = None;
        }
    }
    Ok(())
}

/// Keeps out copies of the user's private files. Content that the base also has is not private, as
/// when `.env` is a copy of `.env.example`.
fn keep_out_copies(repo: &Repo, files: &mut [UntrackedFile]) -> Result<()> {
    let Some(base) = repo.keeping.base.as_ref().filter(|_| !files.is_empty()) else {
        return Ok(());
    };
    let private = PrivateHashes::known_to(repo);
    let is_copy = |file: &&mut UntrackedFile| {
        file.out.is_none() && private.is_copied_to(&repo.top.join(&file.path), file.bytes)
    };
    let copies: Vec<_> = files.iter_mut().filter(is_copy).collect();
    if copies.is_empty() {
        return Ok(());
    }
    let in_base = repo.git().args(["ls-tree", "-r", checked(base)?]).line()?;
    for file in copies {
        let id = repo
            .git()
            .args(["hash-object", "--"])
            .arg(&file.path)
            .line()?;
        if !in_base.contains(&id) {
            file.out = Some((KeptOutFor::Copied, file.path.clone()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn these_names_say_credentials(
        #[values(
            ".env",
            "api/.env.local",
            "prod.env",
            "deploy.PEM",
            "id_ed25519",
            ".aws/config",
            "config/secrets.yml",
            "gcp-service-account.json",
            "client_secret_123.json",
            "terraform.tfstate"
        )]
        path: &str,
    ) {
        assert!(is_named_like_credentials(path));
    }

    #[rstest]
    fn these_do_not(
        #[values(
            ".env.example",
            "secrets.sample.yml",
            "id_rsa.pub",
            "src/credentials.py",
            "src/.env.ts",
            "docs/secrets.md",
            "secretary.json",
            "locales/en/auth.json",
            "environment.yml"
        )]
        path: &str,
    ) {
        assert!(!is_named_like_credentials(path));
    }
}
