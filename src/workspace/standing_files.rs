//! Reads a project's small text files, either from a commit or from the disk.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::checked;
use super::repo::Repo;
use crate::engine::CommitId;
use crate::store::files;
use crate::text;

/// The most bytes read from one file. The rest is cut off.
const LIMIT: usize = 100_000;

/// Whether the commit includes the checkout's files that git neither tracks nor ignores.
#[derive(Clone, Copy, PartialEq)]
pub enum Untracked {
    InTheCommit,
    NotInTheCommit,
}

/// A reader of the project's files, at a commit or on disk. Paths are relative to `top`.
pub struct StandingFiles<'a> {
    /// The top of the user's checkout.
    pub top: PathBuf,
    at: Option<AtCommit<'a>>,
}

struct AtCommit<'a> {
    repo: &'a Repo,
    untracked: Untracked,
    commit: &'a CommitId,
    paths: BTreeSet<PathBuf>,
    blobs_read: RefCell<BTreeSet<String>>,
}

impl<'a> StandingFiles<'a> {
    /// Returns a reader of the files on disk, which does not need git.
    pub fn on_disk(root: &Path) -> Self {
        let top = root.ancestors().find(|it| it.join(".git").exists());
        Self {
            top: top.unwrap_or(root).into(),
            at: None,
        }
    }

    /// Returns a reader of the commit's files. A file that the commit could not hold, such as an
    /// ignored one, is read from the checkout.
    pub fn at(repo: &'a Repo, commit: &'a CommitId, untracked: Untracked) -> Result<Self> {
        let list = ["ls-tree", "-r", "-z", "--name-only", "--full-tree"];
        let paths = repo.git().args(list).arg(checked(commit)?).paths()?;
        Ok(Self {
            top: repo.top.clone(),
            at: Some(AtCommit {
                repo,
                untracked,
                commit,
                paths: paths.into_iter().collect(),
                blobs_read: RefCell::default(),
            }),
        })
    }

    /// Returns every path in the commit. A reader of the disk returns none.
    pub fn listed(&self) -> impl Iterator<Item = &PathBuf> {
        self.at.iter().flat_map(|at| &at.paths)
    }

    /// Returns the paths in a folder, on disk or in the commit, to try with [`Self::read`].
    pub fn below(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let mut paths: BTreeSet<_> = files::below(&self.top, folder).collect();
        if let Some(at) = &self.at {
            let from_there = at.paths.range(folder.to_owned()..);
            paths.extend(from_there.take_while(|it| it.starts_with(folder)).cloned());
        }
        paths
    }

    /// Returns a file's text, or `None` if it is missing. No link is followed out of the project.
    pub fn read(&self, path: &Path) -> Option<String> {
        let Some(at) = &self.at else {
            return self.read_from_disk(path);
        };
        if path.ancestors().any(|it| at.paths.contains(it)) {
            return at.read(path);
        }
        let text = self.read_from_disk(path)?;
        if at.untracked == Untracked::NotInTheCommit {
            return Some(text);
        }
        let ask = at.repo.plain(&self.top).args(["check-ignore", "--"]);
        ask.arg(path).run().ok().map(|_| text)
    }

    /// Returns the ids of the commit's files that were read since the last call, even through a
    /// link.
    pub fn take_blobs_read(&self) -> BTreeSet<String> {
        let at = self.at.as_ref();
        at.map(|at| at.blobs_read.take()).unwrap_or_default()
    }

    pub fn read_from_disk(&self, path: &Path) -> Option<String> {
        let real = self.top.join(path).canonicalize().ok()?;
        let is_inside = real.starts_with(self.top.canonicalize().ok()?);
        is_inside.then(|| read_start(&real))?
    }
}

impl AtCommit<'_> {
    fn read(&self, path: &Path) -> Option<String> {
        let wanted = format!("{}:{}\n", self.commit, path.display());
        let git = self.repo.git();
        let git = git.args([
            "cat-file",
            "--batch=%(objecttype) %(objectname)",
            "--follow-symlinks",
        ]);
        let answer = git.input(wanted.as_bytes()).ok()?.read_start(LIMIT).ok()?;
        let mut parts = answer.strip_prefix(b"blob ")?.splitn(2, |it| *it == b'\n');
        let (blob, content) = (parts.next()?, parts.next()?);
        let text = text::decode(content.strip_suffix(b"\n").unwrap_or(content));
        // Empty files are not recorded, since they all have the same id.
        if !text.trim().is_empty() {
            self.blobs_read.borrow_mut().insert(text::decode(blob));
        }
        Some(text)
    }
}

/// Returns the start of a text file, or `None` for anything else.
pub fn read_start(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    files::read_limited(std::io::Read::take(file, LIMIT as u64), LIMIT, "").ok()
}
