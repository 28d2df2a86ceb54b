//! A copy of the project at some commit, outside of it, where a peer or a peer's command runs.
//!
//! A refresh writes only the files that differ and leaves ignored ones, so build caches last. Its
//! `.git` is a convenience for the peer and is never read by us: the peer can write anything there.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::checked;
use super::repo::Repo;
use super::snapshot;
use super::submodules;
use crate::engine::{AgentId, CommitId, Patch};
use crate::store::files;
use crate::text;

/// Installed dependencies are ignored by git, yet no test runs without them.
const BORROWED: &[&str] = &["node_modules", ".venv"];
const PATCH_LIMIT: usize = 300_000;
pub const PROFILE: &str = "profile.md";

/// A name that the peer can diff against.
pub type Branch<'a> = (&'a str, &'a CommitId);

/// Whether anything but a refresh may have written to the copy.
#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Untouched,
    Used,
}

pub struct Sandbox {
    source: Repo,
    copy: Repo,
}

impl Sandbox {
    pub fn new(source: &Repo, dir: PathBuf) -> Self {
        let index = dir.with_added_extension("index~");
        Self {
            source: source.clone(),
            copy: source.through(dir, index),
        }
    }

    pub fn top(&self) -> &Path {
        &self.copy.top
    }

    /// Where the project's own folder is in the copy.
    pub fn root(&self) -> PathBuf {
        self.copy.root()
    }

    /// Makes the copy equal to `commit`, for someone who may write to it.
    pub fn refresh(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        files::remove(&self.seal())?;
        self.check_out(commit, Condition::Used)?;
        self.lend_history(commit, branches)
    }

    /// Like [`Sandbox::refresh`], for someone who cannot write to it, and so leaves nothing to
    /// clean up.
    pub fn refresh_to_read(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        let state = format!("{commit} {branches:?}");
        let sealed = if self.top().join(".git").is_dir() {
            fs::read_to_string(self.seal()).ok()
        } else {
            None
        };
        if sealed.as_ref() == Some(&state) {
            return Ok(());
        }
        files::remove(&self.seal())?;
        self.check_out(
            commit,
            if sealed.is_some() {
                Condition::Untouched
            } else {
                Condition::Used
            },
        )?;
        self.lend_history(commit, branches)?;
        Ok(fs::write(self.seal(), state)?)
    }

    /// While this file is there, the copy is as the refresh that it describes left it.
    fn seal(&self) -> PathBuf {
        self.top().with_added_extension("sealed~")
    }

    fn check_out(&self, commit: &CommitId, condition: Condition) -> Result<()> {
        let dirty = condition == Condition::Used && !files::names(self.top()).is_empty();
        fs::create_dir_all(self.top())?;
        self.copy.unlock()?;
        self.copy
            .git()
            .args(["read-tree", "-u", "--reset", checked(commit)?])
            .run()?;
        if dirty {
            self.copy
                .git()
                .args(["clean", "-ffdq", "-e", &format!("/{PROFILE}")])
                .run()?;
            files::remove(&self.top().join(".git"))?;
        }
        for path in submodules::checked_out(&self.source, &self.source.top) {
            let Ok(target) = files::inside(self.top(), &path) else {
                continue;
            };
            files::remove(&target)?;
            let prefix = format!("--prefix={}/", target.display());
            let git = self.source.plain(&self.source.top.join(&path));
            git.args(["checkout-index", "--all", "--force", &prefix])
                .run()?;
        }
        fs::create_dir_all(files::inside(self.top(), &self.copy.prefix)?)?;
        for name in BORROWED {
            let (theirs, ours) = (self.source.root().join(name), self.root().join(name));
            if theirs.is_dir() && ours.symlink_metadata().is_err() {
                symlink(theirs, ours)?;
            }
        }
        Ok(())
    }

    fn lend_history(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        let git = self.top().join(".git");
        for dir in ["objects/info", "refs/heads", "info"] {
            fs::create_dir_all(git.join(dir))?;
        }
        fs::write(git.join("HEAD"), format!("{commit}\n"))?;
        fs::write(
            git.join("objects/info/alternates"),
            self.source.objects.as_os_str().as_encoded_bytes(),
        )?;
        fs::write(
            git.join("info/exclude"),
            format!("/{PROFILE}\n{}\n", BORROWED.join("\n")),
        )?;
        if commit.0.len() > 40 {
            fs::write(
                git.join("config"),
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n",
            )?;
        }
        for (name, commit) in branches {
            fs::write(git.join("refs/heads").join(name), format!("{commit}\n"))?;
        }
        if self.copy.index().exists() {
            fs::copy(self.copy.index(), git.join("index"))?;
        }
        Ok(())
    }

    /// What the peer did to a copy that began at `start`, as a diff against `against`. `None` if
    /// that is nothing.
    pub fn harvest(&self, start: &CommitId, against: &CommitId) -> Result<Option<Patch>> {
        let left = self.copy.commit(
            &snapshot::of_everything(&self.copy)?,
            &[start],
            "Keep a peer's work",
        )?;
        let (profile, edits): (Vec<_>, Vec<_>) = self
            .copy
            .entries(start, &left)?
            .into_iter()
            .partition(|entry| entry.added() && entry.path == Path::new(PROFILE));
        if !profile.is_empty() {
            self.copy
                .git()
                .args(["update-index", "--force-remove", PROFILE])
                .run()?;
        }
        let commit = match (edits.is_empty(), profile.is_empty()) {
            (true, _) if start == against => return Ok(None),
            (true, _) => start.clone(),
            (false, true) => left,
            (false, false) => self
                .copy
                .overlay(start, &edits, &[start], "Keep a peer's work")?,
        };
        let bytes = self
            .copy
            .diff(against, &commit, &["-p", "--binary"])?
            .read_start(PATCH_LIMIT + 1)?;
        let diff = match bytes.len() {
            ..=PATCH_LIMIT => String::from_utf8_lossy(&bytes).into_owned(),
            _ => format!(
                "This patch is over {}. `git diff {against} {commit}` shows it.\n",
                text::size(PATCH_LIMIT)
            ),
        };
        Ok(Some(Patch { commit, diff }))
    }
}

/// A full-fork peer's line of work, which outlasts a focus.
impl Repo {
    /// Where the fork starts in a new stage: `base`, plus its earlier work on the files that nobody
    /// else has changed since.
    pub fn fork_start(&self, peer: &AgentId, base: &CommitId) -> Result<CommitId> {
        let known = |end: &str| self.resolve(&format!("refs/paircode/forks/{peer}/{end}"));
        let (Some(old_base), Some(tip)) = (known("base"), known("tip")) else {
            return Ok(base.clone());
        };
        let moved_on: HashSet<_> = self
            .entries(&old_base, base)?
            .into_iter()
            .map(|entry| entry.path)
            .collect();
        let mut own = self.entries(&old_base, &tip)?;
        own.retain(|entry| !moved_on.contains(&entry.path));
        self.overlay(base, &own, &[&tip, base], "Carry a fork on to a new base")
    }

    pub fn keep_fork(&self, peer: &AgentId, base: &CommitId, tip: &CommitId) -> Result<()> {
        self.keep(&format!("forks/{peer}/tip"), tip)?;
        self.keep(&format!("forks/{peer}/base"), base)
    }
}
