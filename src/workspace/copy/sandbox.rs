//! A copy of the project at some commit, outside the project, where a peer or its command runs.
//!
//! A refresh writes only the files that differ and leaves ignored ones, so build caches survive.
//! The copy's `.git` is for the peer. paircode never reads it, since the peer can write anything
//! there.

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
use crate::workspace::repo::{CheckpointPolicy, Repo};
use crate::workspace::{snapshot, submodules};

const PATCH_LIMIT: usize = 300_000;
/// The most patterns passed to `git clean`. This many fit on any command line.
const MOST_SPARED: usize = 500;
pub const PROFILE: &str = "profile.md";

/// Makes a peer's sandbox and returns its path, which goes through a link in `.paircode/`. There is
/// no link if the project's test runner would follow it and run the peer's tests too.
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
enum SandboxCondition {
    Untouched,
    Used,
}

/// A copy of the project that can be reset to any commit.
pub struct Sandbox {
    source: Repo,
    copy: Repo,
    withheld: Option<WithheldFiles>,
    /// Set when the copy may hold the user's notes on a peer, which are not part of the project.
    pub(super) has_profile: bool,
}

impl Sandbox {
    pub fn new(source: &Repo, dir: PathBuf) -> Self {
        let index = dir.with_added_extension("index~");
        Self::with_index(source, dir, index)
    }

    /// Opens a sandbox with this index file. Its side files go beside the index.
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

    /// Returns the project's folder inside the copy.
    pub fn root(&self) -> PathBuf {
        self.copy.root()
    }

    /// Makes the copy equal to `commit`, for someone who may write to it.
    pub fn refresh(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        files::remove(&self.seal())?;
        self.check_out(commit, SandboxCondition::Used)?;
        self.renew_git(commit, branches)
    }

    /// Gives the copy a new `.git` whose HEAD is at `commit`, and leaves its files as they are.
    pub(super) fn renew_git(&self, commit: &CommitId, branches: &[Branch]) -> Result<()> {
        files::remove(&self.top().join(".git"))?;
        history::lend(&self.source, &self.copy, commit, branches)?;
        history::lend_tags(&self.source, &self.copy)
    }

    /// Returns the sandbox, set to leave these files out of every later refresh.
    pub fn withholding(self, withheld: WithheldFiles) -> Self {
        Self {
            withheld: Some(withheld),
            ..self
        }
    }

    /// Like [`Sandbox::refresh`], but also removes all that was built, installed or left in the
    /// copy.
    pub fn start_afresh(&self, commit: &CommitId) -> Result<()> {
        self.copy.forget_what_was_brought()?;
        if !files::names(self.top()).is_empty() {
            files::remove(&self.seal())?;
            self.check_out(commit, SandboxCondition::Used)?;
            self.despite_read_only_folders(|| self.clean(&["-x"]))?;
        }
        self.refresh(commit, &[])
    }

    /// Like [`Sandbox::refresh`], for a reader who cannot write to the copy. Nothing needs cleaning
    /// after such a reader.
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
                SandboxCondition::Untouched
            } else {
                SandboxCondition::Used
            },
        )?;
        history::lend(&self.source, &self.copy, commit, branches)?;
        Ok(fs::write(self.seal(), state)?)
    }

    /// Returns the path of the file that describes the last read-only refresh. While that file
    /// exists, the copy is unchanged since.
    fn seal(&self) -> PathBuf {
        self.copy.side_file("sealed")
    }

    fn check_out(&self, commit: &CommitId, condition: SandboxCondition) -> Result<()> {
        // Another copy may have put a link here, to a folder beside the checkout.
        if self.top().is_symlink() {
            fs::remove_file(self.top())?;
        }
        let dirty = condition == SandboxCondition::Used && !files::names(self.top()).is_empty();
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
        // The patterns go on the command line, where no `!` in `.gitignore` can overrule them.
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

    /// Runs `work`, and if it fails, makes all folders writable and runs it again. Tests and build
    /// tools leave read-only folders behind.
    fn despite_read_only_folders(&self, work: impl Fn() -> Result<()>) -> Result<()> {
        work().or_else(|_| {
            files::open_up(self.top())?;
            work()
        })
    }

    /// Returns the peer's work on a copy that began at `start`, as a diff from `against`. `None` if
    /// there is no difference. Edits to `denied` files are dropped, since the diff would reveal
    /// them.
    pub fn harvest(
        &self,
        start: &CommitId,
        against: &CommitId,
        denied: &Patterns,
    ) -> Result<Option<Patch>> {
        let copy = self.copy.clone().keeping(CheckpointPolicy {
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
        // An outdated submodule lacks that commit, so its HEAD is used instead.
        let Some(commit) = submodule.resolve(&named).or(submodule.head().commit) else {
            continue;
        };
        let mut inner = Sandbox::with_index(&submodule, target, submodules::index_of(copy, &path));
        inner.has_profile = false;
        inner.refresh(&commit, &[])?;
    }
    Ok(())
}
