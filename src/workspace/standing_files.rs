//! A project's small text files as they stand at a commit, or on the disk.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::checked;
use super::repo::Repo;
use crate::engine::CommitId;
use crate::store::files;
use crate::text;

/// Of a longer file only the start is read.
const LIMIT: usize = 100_000;

/// Where the checkout's files are that git neither tracks nor ignores.
#[derive(Clone, Copy, PartialEq)]
pub enum Untracked {
    InTheCommit,
    NotInTheCommit,
}

/// Paths are from `top`.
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
    /// It needs no git.
    pub fn on_disk(root: &Path) -> Self {
        let top = root.ancestors().find(|it| it.join(".git").exists());
        Self {
            top: top.unwrap_or(root).into(),
            at: None,
        }
    }

    /// A file that the commit could not have is read from the checkout.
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

    /// Every path of the commit. On the disk, there is no such list.
    pub fn listed(&self) -> impl Iterator<Item = &PathBuf> {
        self.at.iter().flat_map(|at| &at.paths)
    }

    /// The paths in a folder that may be worth a [`Self::read`].
    pub fn below(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let mut paths: BTreeSet<_> = files::below(&self.top, folder).collect();
        if let Some(at) = &self.at {
            let from_there = at.paths.range(folder.to_owned()..);
            paths.extend(from_there.take_while(|it| it.starts_with(folder)).cloned());
        }
        paths
    }

    /// `None` if there is no such file. No link is followed out of the project.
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

    /// The ids of the commit's files that have been read since this was last asked, by whatever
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
        // Every empty file has the same id.
        if !text.trim().is_empty() {
            self.blobs_read.borrow_mut().insert(text::decode(blob));
        }
        Some(text)
    }
}

/// `None` for anything but a text file.
pub fn read_start(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    files::read_limited(std::io::Read::take(file, LIMIT as u64), LIMIT, "").ok()
}
