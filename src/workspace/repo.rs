//! A project's repository, accessed through paircode's own index. A folder that is not a repository
//! gets a private one.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::entry::ChangedFile;
use super::filters::Filters;
use super::git::{Git, checked};
use super::interrupt::Interrupt;
use crate::engine::{CommitId, Focus, KeptOut, TreeId};
use crate::store::env::Env;
use crate::store::{Project, files};

/// The git arguments that print the top of the tree, the git folder and the objects folder.
const LOCATE: [&str; 5] = [
    "rev-parse",
    "--show-toplevel",
    "--absolute-git-dir",
    "--git-path",
    "objects",
];

/// The variables that could point git at a repository other than the project's.
pub(super) const LOCATING: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// A working tree (the user's checkout or a copy), its repository, and our own index for it.
#[derive(Clone)]
pub struct Repo {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The project's folder, below the top.
    pub prefix: PathBuf,
    /// Set when the folder is not a repository, and its history is kept in the per-user folder.
    pub private: bool,
    pub(super) git_dir: PathBuf,
    pub(super) objects: PathBuf,
    /// The per-user folder, if it lies inside the tree.
    pub(super) own_state: Option<PathBuf>,
    /// Set when the working tree is one of paircode's copies.
    pub(super) sandboxed: bool,
    /// The git arguments that make the filters start in the checkout.
    overrides: Vec<String>,
    /// The user's git filters, read on first use.
    filters: Arc<OnceLock<Filters>>,
    pub(super) env: Env,
    pub(super) keeping: CheckpointPolicy,
    /// The file of patterns that our git ignores, besides the project's own.
    pub(super) excludes: PathBuf,
    index: PathBuf,
    scratch: PathBuf,
    interrupt: Option<Interrupt>,
}

/// What a job knows about which untracked files belong in its checkpoints.
#[derive(Clone, Default)]
pub struct CheckpointPolicy {
    /// Patterns for files that always go in, whatever they look like.
    pub include: Vec<String>,
    /// The commit whose files always go in, wherever they are moved.
    pub base: Option<CommitId>,
    /// The paths that git ignored at the base. They stay out.
    pub users_ignored: Vec<String>,
    /// The user's files that were kept out of the base. They stay out too.
    pub users_kept_out: Vec<KeptOut>,
    /// The file with hashes of the user's private files. Copies of those stay out too.
    pub private: Option<PathBuf>,
}

impl CheckpointPolicy {
    pub fn of(focus: &Focus) -> Self {
        let build = focus.stages().iter().rfind(|stage| stage.executes());
        let base = build.and_then(|stage| focus.review_base(stage));
        Self {
            include: focus.settings().project.include.clone(),
            base: base.map(|base| base.commit.clone()),
            users_kept_out: base.map(|base| base.kept_out.clone()).unwrap_or_default(),
            users_ignored: base
                .map(|base| base.users_ignored.clone())
                .unwrap_or_default(),
            private: None,
        }
    }
}

/// Where HEAD points: a commit and a branch, either of which can be missing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Head {
    pub commit: Option<CommitId>,
    pub branch: Option<String>,
}

impl Repo {
    /// The author's and committer's address on paircode's own commits.
    pub(super) const EMAIL: &str = "paircode@localhost";

    /// Opens the repository that holds `root`. `state` is the project's folder in `home`. `scratch`
    /// holds the index, and belongs to this `Repo` alone.
    pub fn open(root: &Path, home: &Path, state: &Path, scratch: &Path, env: &Env) -> Result<Self> {
        let env = environment(env);
        let asked = Git::new(&env, root).args(LOCATE).run();
        let private = asked
            .as_ref()
            .is_err_and(|error| error.to_string().contains("not a git repository"));
        let [top, git_dir, objects] = if private {
            private_history(&env, root, state)?
        } else {
            paths(root, &asked?)?
        };
        let excludes = scratch.join("excludes");
        let home = home.canonicalize().ok();
        let repo = Self {
            prefix: root
                .canonicalize()?
                .strip_prefix(&top)
                .unwrap_or(Path::new(""))
                .to_owned(),
            own_state: home.and_then(|home| Some(home.strip_prefix(&top).ok()?.to_owned())),
            index: scratch.join("index"),
            scratch: scratch.to_owned(),
            sandboxed: false,
            overrides: vec![],
            filters: Arc::default(),
            interrupt: None,
            top,
            private,
            git_dir,
            objects,
            env,
            excludes,
            keeping: CheckpointPolicy::default(),
        };
        repo.write_usual_excludes()?;
        Ok(repo)
    }

    /// Opens the submodule at this path of the user's checkout.
    pub(super) fn submodule(&self, path: &Path) -> Result<Self> {
        let root = self.top.join(path);
        let [top, git_dir, objects] = paths(&root, &self.plain(&root).args(LOCATE).run()?)?;
        Ok(Self {
            prefix: PathBuf::new(),
            index: git_dir.join("index"),
            filters: Arc::default(),
            top,
            git_dir,
            objects,
            ..self.clone()
        })
    }

    pub fn keeping(self, keeping: CheckpointPolicy) -> Self {
        Self { keeping, ..self }
    }

    /// Returns this repository with commands that end when `interrupt` is raised.
    pub fn ended_by(&self, interrupt: &Interrupt) -> Self {
        Self {
            interrupt: Some(interrupt.clone()),
            ..self.clone()
        }
    }

    /// Returns this repository with another working tree and index.
    pub(super) fn through(&self, top: PathBuf, index: PathBuf) -> Self {
        let mut copy = Self {
            top,
            index,
            own_state: None,
            sandboxed: true,
            ..self.clone()
        };
        if !self.sandboxed {
            copy.overrides = self.filters().start_in(&self.top, &mut copy.env);
        }
        copy
    }

    pub(super) fn filters(&self) -> &Filters {
        self.filters.get_or_init(|| Filters::configured(self.git()))
    }

    /// The git folder that all worktrees of the repository share.
    pub fn common_dir(&self) -> &Path {
        self.objects.parent().unwrap_or(&self.git_dir)
    }

    /// Returns this repository with a fresh index that knows nothing of earlier snapshots. The
    /// index lasts as long as the returned folder.
    pub fn afresh(&self) -> Result<(Self, tempfile::TempDir)> {
        let folder = self.temporary_folder()?;
        let repo = Self {
            index: folder.path().join("index"),
            ..self.clone()
        };
        Ok((repo, folder))
    }

    /// Returns the path of a side file, which holds paircode's own data about this working tree.
    /// Whoever works in a copy cannot write there.
    pub(super) fn side_file(&self, name: &str) -> PathBuf {
        if self.sandboxed {
            self.index.with_extension(format!("{name}~"))
        } else {
            self.git_dir.join(format!("paircode-{name}"))
        }
    }

    /// The lock that is held while a job is landed in this checkout.
    pub fn landing_lock(&self) -> PathBuf {
        self.side_file("land.lock")
    }

    pub(super) fn temporary_folder(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(&self.scratch)?)
    }

    /// Returns whether this is a partial clone, in which git fetches objects as it needs them.
    pub(super) fn is_partial(&self) -> bool {
        let packs = files::names(&self.objects.join("pack"));
        packs.iter().any(|name| name.ends_with(".promisor"))
    }

    /// Quotes a text for use as a value in a git config file.
    pub(super) fn quoted(text: &str) -> String {
        let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
        format!("\"{}\"", escaped.replace('\n', "\\n"))
    }

    pub fn root(&self) -> PathBuf {
        self.top.join(&self.prefix).components().collect()
    }

    pub(super) fn index(&self) -> &Path {
        &self.index
    }

    /// Returns a git command that uses whatever repository and index it finds from `dir`.
    pub(super) fn plain(&self, dir: &Path) -> Git {
        Git::new(&self.env, dir)
            .args(&self.overrides)
            .ended_by(self.interrupt.clone())
    }

    /// Returns a git command that uses our own index.
    pub(super) fn git(&self) -> Git {
        let excludes = [OsStr::new("core.excludesFile"), self.excludes.as_os_str()];
        self.plain(&self.top)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", &self.index)
            .arg("-c")
            .arg(excludes.join(OsStr::new("=")))
    }

    /// Returns the commit that a name stands for, if there is one.
    pub fn resolve(&self, name: &str) -> Option<CommitId> {
        let commit = format!("{name}^{{commit}}");
        self.git()
            .args([
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &commit,
            ])
            .line()
            .ok()
            .map(CommitId)
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.git()
            .args(["rev-parse", &format!("{}^{{tree}}", checked(commit)?)])
            .line()
            .map(TreeId)
    }

    /// Returns HEAD. For a copy, that is the HEAD that we gave it, whatever its `.git` says.
    pub fn head(&self) -> Head {
        if self.sandboxed {
            return files::read_json(&self.side_file("head")).unwrap_or_default();
        }
        let Ok(answer) = self
            .git()
            .args(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])
            .line()
        else {
            return Head::default();
        };
        let mut lines = answer.lines().map(String::from);
        Head {
            commit: lines.next().map(CommitId),
            branch: lines.next().filter(|name| name != "HEAD"),
        }
    }

    pub(super) fn set_head_of_copy(&self, head: &Head) -> Result<()> {
        Ok(files::write_json(&self.side_file("head"), head)?)
    }

    /// Removes the lock on our index. Nobody else uses that index, so a lock is left from a crash.
    pub(super) fn unlock(&self) -> Result<()> {
        Ok(files::remove(&self.index.with_added_extension("lock"))?)
    }

    pub(super) fn commit(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut git = self
            .git()
            .args(["commit-tree", "--no-gpg-sign", "-m", message, &tree.0]);
        for parent in parents {
            git = git.args(["-p", checked(parent)?]);
        }
        git.line().map(CommitId)
    }

    pub(super) fn empty_commit(&self) -> Result<CommitId> {
        let tree = TreeId(self.git().arg("mktree").line()?);
        self.commit(&tree, &[], "Start from nothing")
    }

    /// Commits `tree` on top of `parent`, or returns `parent` if it already has that tree.
    pub(super) fn commit_on(
        &self,
        parent: Option<&CommitId>,
        tree: &TreeId,
        message: &str,
    ) -> Result<CommitId> {
        match parent {
            Some(parent) if self.tree_of(parent)? == *tree => Ok(parent.clone()),
            _ => self.commit(tree, parent.as_slice(), message),
        }
    }

    /// Adds one file to the user's own index.
    pub fn stage(&self, path: &Path) -> Result<()> {
        self.plain(path.parent().unwrap_or(&self.top))
            .args(["--literal-pathspecs", "add", "--"])
            .arg(path)
            .run()?;
        Ok(())
    }

    /// Returns a command that compares two commits. It runs no program that the repository names,
    /// and no attribute can make it treat text as binary.
    pub fn diff(&self, from: &CommitId, to: &CommitId, form: &[&str]) -> Result<Git> {
        let git = self
            .without_attributes(to)?
            .args(["-c", "core.bigFileThreshold=512m"])
            .args([
                "diff-tree",
                "-r",
                "-M",
                "--no-ext-diff",
                "--no-textconv",
                "--ignore-submodules=none",
            ]);
        Ok(git
            .args(form)
            .args([checked(from)?, checked(to)?, "--", &not_records()]))
    }

    /// Returns a git command that reads our objects but ignores the repository's own attributes.
    pub(super) fn without_attributes(&self, any_commit: &CommitId) -> Result<Git> {
        Ok(self
            .plain(&self.scratch)
            .env("GIT_DIR", self.empty_repository(any_commit)?)
            .env("GIT_OBJECT_DIRECTORY", &self.objects))
    }

    /// Makes an empty repository that borrows our objects. It is needed because no git option
    /// overrides a repository's own `info/attributes`.
    fn empty_repository(&self, any_commit: &CommitId) -> Result<PathBuf> {
        let dir = self.scratch.join("diff.git");
        if dir.join("HEAD").exists() {
            return Ok(dir);
        }
        let format = if any_commit.0.len() > 40 {
            "sha256"
        } else {
            "sha1"
        };
        // The real settings are included, so that a partial clone can fetch what it lacks.
        let settings = Self::quoted(&self.objects.with_file_name("config").to_string_lossy());
        let config = format!(
            "[include]\npath = {settings}\n[core]\nrepositoryformatversion = 1\nbare = true\n\
             [extensions]\nobjectformat = {format}\n"
        );
        fs::create_dir_all(dir.join("refs"))?;
        files::write(&dir.join("config"), config)?;
        files::write(&dir.join("info/attributes"), "* !diff !merge\n")?;
        files::write(&dir.join("HEAD"), "ref: refs/heads/none\n")?;
        Ok(dir)
    }

    /// Returns the entries that differ between two commits, apart from those in `.paircode/`.
    pub fn entries(&self, from: &CommitId, to: &CommitId) -> Result<Vec<ChangedFile>> {
        if from == to {
            return Ok(vec![]);
        }
        let git = self.git().args([
            "diff-tree",
            "-r",
            "-z",
            "--raw",
            "--no-renames",
            "--ignore-submodules=none",
        ]);
        let git = git.args([checked(from)?, checked(to)?, "--", &not_records()]);
        Ok(ChangedFile::read_all(&git.list()?))
    }

    /// Makes a commit with the files of `base`, and these entries in their new state.
    pub fn overlay(
        &self,
        base: &CommitId,
        entries: &[ChangedFile],
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let folder = self.temporary_folder()?;
        let scratch = self.through(self.top.clone(), folder.path().join("index"));
        scratch.git().args(["read-tree", checked(base)?]).run()?;
        scratch.set_entries(entries)?;
        self.commit(&scratch.write_tree()?, parents, message)
    }

    /// Puts these entries into our index in their new state.
    pub(super) fn set_entries(&self, entries: &[ChangedFile]) -> Result<()> {
        let record = |entry: &ChangedFile| {
            [
                format!("{} {}\t", entry.mode, entry.new).as_bytes(),
                entry.path.as_os_str().as_bytes(),
            ]
            .concat()
        };
        let git = self
            .git()
            .args(["update-index", "--replace", "-z", "--index-info"]);
        git.records(entries.iter().map(record))?.run()?;
        Ok(())
    }

    /// Writes our index as a tree. Missing content is allowed, since a partial clone lacks some.
    pub(super) fn write_tree(&self) -> Result<TreeId> {
        let git = self.git().args(["write-tree", "--missing-ok"]);
        git.line().map(TreeId)
    }
}

fn environment(users: &Env) -> Env {
    let mut env = users.clone();
    env.0
        .retain(|name, _| !LOCATING.contains(&name.as_str()) && !name.ends_with("_PATHSPECS"));
    for role in ["AUTHOR", "COMMITTER"] {
        env.set(&format!("GIT_{role}_NAME"), "paircode");
        env.set(&format!("GIT_{role}_EMAIL"), Repo::EMAIL);
    }
    env.set("LC_ALL", "C");
    env.set("GIT_OPTIONAL_LOCKS", "0");
    env
}

/// Parses the top, the git folder and the objects folder from the output of `git rev-parse`.
fn paths(root: &Path, answer: &[u8]) -> Result<[PathBuf; 3]> {
    let mut paths = answer
        .split(|byte| *byte == b'\n')
        .map(|path| root.join(OsStr::from_bytes(path)));
    match (paths.next(), paths.next(), paths.next()) {
        (Some(top), Some(git_dir), Some(objects)) => Ok([top, git_dir, objects]),
        _ => bail!("git does not say where the repository is"),
    }
}

fn private_history(env: &Env, root: &Path, state: &Path) -> Result<[PathBuf; 3]> {
    let git_dir = state.join("history.git");
    let objects = git_dir.join("objects");
    if !objects.is_dir() {
        Git::new(env, root)
            .args(["init", "--quiet", "--bare", "--template="])
            .arg(&git_dir)
            .run()?;
    }
    Ok([root.to_owned(), git_dir, objects])
}

/// Returns a pathspec that excludes `.paircode/`. What the user has committed there stays unchanged
/// in every checkpoint, and is part of no change.
pub(super) fn not_records() -> String {
    format!(":(exclude,glob)**/{}/**", Project::DIR)
}
