//! A copy of the project at some commit, outside of it, where a peer or a peer's command runs.
//!
//! A refresh writes only the files that differ and leaves ignored ones, so build caches last. Its
//! `.git` is a convenience for the peer and is never read by us: the peer can write anything there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;

use super::history::{self, Branch};
use super::withheld::WithheldFiles;
use crate::engine::{AgentId, CommitId, Patch};
use crate::store::{Home, Project, files, sandboxes};
use crate::text;
use crate::workspace::git::checked;
use crate::workspace::patterns::Patterns;
use crate::workspace::repo::{Keeping, Repo};
use crate::workspace::{snapshot, submodules};

const PATCH_LIMIT: usize = 300_000;
/// So many patterns fit on any command line.
const MOST_SPARED: usize = 500;
pub const PROFILE: &str = "profile.md";

/// Makes a peer's sandbox, and returns the way to it: through a link in `.paircode/`, unless the
/// project's test runner would follow that and run the peer's tests along with the project's.
pub fn offer(home: &Home, project: &Project, peer: &AgentId, verify: &str) -> io::Result<PathBuf> {
    let manifest = fs::read_to_string(project.root().join("package.json")).unwrap_or_default();
    let follows_links =
        |text: &str| text.contains("vitest") || text.contains("node ") && text.contains(" --test");
    if follows_links(verify) || manifest.lines().any(follows_links) {
        sandboxes::without_link(home, project, peer)
    } else {
        sandboxes::link(home, project, peer)
    }
}

/// Whether anything but a refresh may have written to the copy.
#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Untouched,
    Used,
}

pub struct Sandbox {
    source: Repo,
    copy: Repo,
    withheld: Option<WithheldFiles>,
    /// The user may keep notes on a peer in it, which are no part of the project.
    pub(super) has_profile: bool,
}

impl Sandbox {
    pub fn new(source: &Repo, dir: PathBuf) -> Self {
        let index = dir.with_added_extension("index~");
        Self::with_index(source, dir, index)
    }

    /// What else is kept about the copy goes beside its index.
    fn with_index(source: &Repo, dir: PathBuf, index: PathBuf) -> Self {
        let mut copy = source.through(dir, index);
        copy.excludes = copy.side_file("excludes");
        Self {
            source: source.clone(),
            copy,
            withheld: None,
            has_profile: true,
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.copy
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
        self.renew_git(commit, branches)
    }

    /// Gives it a new `.git` whose HEAD is at `commit`, and leaves its files as they are.
    pub(super) fn renew_git(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        files::remove(&self.top().join(".git"))?;
        history::lend(&self.source, &self.copy, commit, branches)?;
        history::lend_tags(&self.source, &self.copy)
    }

    /// These files are left out of it from now on.
    pub fn withholding(self, withheld: WithheldFiles) -> Self {
        Self {
            withheld: Some(withheld),
            ..self
        }
    }

    /// The same, and nothing that was built, installed or left in the copy stays.
    pub fn start_afresh(&self, commit: &CommitId) -> Result<()> {
        self.copy.forget_what_was_brought()?;
        if !files::names(self.top()).is_empty() {
            files::remove(&self.seal())?;
            self.check_out(commit, Condition::Used)?;
            self.despite_read_only_folders(|| self.clean(&["-x"]))?;
        }
        self.refresh(commit, &[])
    }

    /// Like [`Sandbox::refresh`], for someone who cannot write to it, and so leaves nothing to
    /// clean up.
    pub fn refresh_to_read(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        let state = format!("{commit} {branches:?} {:?}", self.withheld);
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
        history::lend(&self.source, &self.copy, commit, branches)?;
        Ok(fs::write(self.seal(), state)?)
    }

    /// While this file is there, the copy is as the refresh that it describes left it.
    fn seal(&self) -> PathBuf {
        self.copy.side_file("sealed")
    }

    fn check_out(&self, commit: &CommitId, condition: Condition) -> Result<()> {
        // Another copy's link to a neighbour of the checkout may have this name.
        if self.top().is_symlink() {
            fs::remove_file(self.top())?;
        }
        let dirty = condition == Condition::Used && !files::names(self.top()).is_empty();
        fs::create_dir_all(self.top())?;
        self.copy.unlock()?;
        self.copy
            .write_excludes(&fs::read(&self.source.excludes)?)?;
        if self.has_profile {
            self.copy.ignore_also(&[PROFILE.into()])?;
        }
        self.despite_read_only_folders(|| {
            let git = self.copy.git().args(["-c", "checkout.workers=0"]);
            let git = git.args(["read-tree", "-u", "--reset"]);
            git.arg(checked(commit)?).run()?;
            if dirty {
                self.clean(&[])?;
                files::remove(&self.top().join(".git"))?;
            }
            Ok(())
        })?;
        if self.source.git_dir.join("info/sparse-checkout").exists() {
            snapshot::check_out_skipped(&self.copy, &self.source)?;
        }
        if let Some(withheld) = &self.withheld {
            withheld.take_out_of(&self.copy)?;
        }
        fill_submodules(&self.source, &self.copy, commit)?;
        Ok(fs::create_dir_all(files::inside(
            self.top(),
            &self.copy.prefix,
        )?)?)
    }

    fn clean(&self, more: &[&str]) -> Result<()> {
        // On the command line, no `!` in the project's `.gitignore` can overrule a pattern.
        let brought = self.copy.brought();
        let spared = brought
            .lines()
            .take(MOST_SPARED)
            .flat_map(|line| ["-e", line]);
        self.copy
            .git()
            .args(["clean", "-ffdq"])
            .args(spared)
            .args(more)
            .run()?;
        Ok(())
    }

    /// Tests and build tools leave such folders behind, and git cannot write to them.
    fn despite_read_only_folders(&self, work: impl Fn() -> Result<()>) -> Result<()> {
        work().or_else(|_| {
            files::open_up(self.top())?;
            work()
        })
    }

    /// What the peer did to a copy that began at `start`, as a diff against `against`. `None` if
    /// that is nothing. What it did to a `denied` file is dropped, since a diff would show that.
    pub fn harvest(
        &self,
        start: &CommitId,
        against: &CommitId,
        denied: &Patterns,
    ) -> Result<Option<Patch>> {
        let copy = self.copy.clone().keeping(Keeping {
            base: Some(start.clone()),
            ..self.copy.keeping.clone()
        });
        let tree = snapshot::of_everything(&copy)?.tree;
        let message = "Keep a peer's work";
        let mut commit = copy.commit_on(Some(start), &tree, message)?;
        if !denied.is_empty() {
            let mut undone = copy.entries(&commit, start)?;
            undone.retain(|entry| denied.match_file(&entry.path));
            let allowed = copy.overlay(&commit, &undone, &[], message)?;
            commit = copy.commit_on(Some(start), &copy.tree_of(&allowed)?, message)?;
        }
        if commit == *against {
            return Ok(None);
        }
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

/// Gives each submodule that the source has checked out a copy of its own, at the commit that
/// `commit` names. Nothing is fetched.
pub(super) fn fill_submodules(source: &Repo, copy: &Repo, commit: &CommitId) -> Result<()> {
    for path in submodules::checked_out(source, &source.top) {
        let place = format!("{}:{}", checked(commit)?, path.display());
        let named = source.git().args(["rev-parse", "--verify", &place]).line();
        let (Ok(named), Ok(target)) = (named, files::inside(&copy.top, &path)) else {
            continue;
        };
        let submodule = source.submodule(&path)?;
        // A submodule that has not been updated lacks that commit, and is taken as it is.
        let Some(commit) = submodule.resolve(&named).or(submodule.head().commit) else {
            continue;
        };
        let mut inner = Sandbox::with_index(&submodule, target, submodules::index_of(copy, &path));
        inner.has_profile = false;
        inner.refresh(&commit, &[])?;
    }
    Ok(())
}
