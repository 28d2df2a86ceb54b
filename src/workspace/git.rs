//! Runs `git` against a project with an index of our own. A folder that is no repository gets a private one.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::store::env::Env;
use crate::store::{Project, files};
use crate::text;

/// What builds and tests leave behind, and projects often forget to ignore.
const LITTER: &str = "__pycache__/\n.pytest_cache/\n.mypy_cache/\nnode_modules\n.venv\n/target/debug/\n/target/release/\n\
    /target/tmp/\n/target/CACHEDIR.TAG\n/target/.rustc_info.json\n/HUMAN-GATE*\n";

/// The user's hooks stay silent, and no setting makes git start a program or leave files out.
const CONFIG: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "advice.addEmbeddedRepo=false",
];

#[derive(Clone)]
pub struct Repo {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The project's folder, below the top.
    pub prefix: PathBuf,
    /// The folder is no repository, and its history is in the per-user folder.
    pub private: bool,
    pub(super) git_dir: PathBuf,
    pub(super) objects: PathBuf,
    index: PathBuf,
    excludes: PathBuf,
    /// The per-user folder, if it lies inside the tree.
    own_state: Option<PathBuf>,
    sandboxed: bool,
    env: Env,
}

impl Repo {
    /// `state` is the project's folder in `home`; `scratch` takes the index and belongs to this `Repo` alone.
    pub fn open(root: &Path, home: &Path, state: &Path, scratch: &Path, env: &Env) -> Result<Self> {
        let mut env = env.clone();
        let locating = [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_COMMON_DIR",
            "GIT_OBJECT_DIRECTORY",
            "GIT_PREFIX",
        ];
        env.0.retain(|name, _| !locating.contains(&name.as_str()) && !name.ends_with("_PATHSPECS"));
        for (name, value) in [("NAME", "paircode"), ("EMAIL", "paircode@localhost")] {
            env.set(&format!("GIT_AUTHOR_{name}"), value);
            env.set(&format!("GIT_COMMITTER_{name}"), value);
        }
        env.set("LC_ALL", "C");
        env.set("GIT_OPTIONAL_LOCKS", "0");
        let asked = run(plain(&env, root).args([
            "rev-parse",
            "--show-toplevel",
            "--absolute-git-dir",
            "--git-path",
            "objects",
        ]));
        let (top, git_dir, objects, private) = match asked {
            Ok(answer) => {
                let paths: Vec<_> = answer
                    .split(|byte| *byte == b'\n')
                    .map(|path| root.join(OsStr::from_bytes(path)))
                    .collect();
                let [top, git_dir, objects, ..] = paths.as_slice() else {
                    bail!("git does not say where the repository is")
                };
                (top.clone(), git_dir.clone(), objects.clone(), false)
            }
            Err(error) if error.to_string().contains("not a git repository") => {
                let git_dir = state.join("history.git");
                if !git_dir.join("objects").is_dir() {
                    run(plain(&env, root).args(["init", "--quiet", "--bare", "--template="]).arg(&git_dir))?;
                }
                (root.to_owned(), git_dir.clone(), git_dir.join("objects"), true)
            }
            Err(error) => return Err(error),
        };
        // Naming our own file of patterns replaces the user's, so ours includes theirs.
        let theirs =
            line(plain(&env, root).args(["config", "--path", "core.excludesFile"])).map(PathBuf::from);
        let theirs =
            fs::read(theirs.unwrap_or_else(|_| env.dir("XDG_CONFIG_HOME", ".config").join("git/ignore")));
        let excludes = scratch.join("excludes");
        files::write(&excludes, [LITTER.as_bytes(), &theirs.unwrap_or_default()].concat())?;
        Ok(Self {
            prefix: root.canonicalize()?.strip_prefix(&top).unwrap_or(Path::new("")).to_owned(),
            own_state: home
                .canonicalize()
                .ok()
                .and_then(|home| Some(home.strip_prefix(&top).ok()?.to_owned())),
            index: scratch.join("index"),
            sandboxed: false,
            top,
            private,
            git_dir,
            objects,
            excludes,
            env,
        })
    }

    /// The same history, seen through another folder and index.
    pub(super) fn through(&self, top: PathBuf, index: PathBuf) -> Self {
        Self { top, index, own_state: None, sandboxed: true, ..self.clone() }
    }

    pub fn root(&self) -> PathBuf {
        self.top.join(&self.prefix).components().collect()
    }

    pub(super) fn index(&self) -> &Path {
        &self.index
    }

    /// `git`, as the user would run it in `dir`.
    pub(super) fn plain(&self, dir: &Path) -> Command {
        plain(&self.env, dir)
    }

    /// `git`, with our index.
    pub fn git(&self) -> Command {
        let mut command = self.plain(&self.top);
        command
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.top)
            .env("GIT_INDEX_FILE", &self.index);
        command
            .arg("-c")
            .arg([OsStr::new("core.excludesFile"), self.excludes.as_os_str()].join(OsStr::new("=")));
        if self.sandboxed {
            command.args(["-c", "core.sparseCheckout=false"]);
        }
        command
    }

    /// The commit that a name stands for.
    pub fn resolve(&self, name: &str) -> Option<String> {
        line(self.git().args([
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ]))
        .ok()
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        line(self.git().args(["rev-parse", &format!("{}^{{tree}}", oid(commit)?)]))
    }

    /// HEAD's commit and branch; either can be missing.
    pub fn head(&self) -> (Option<String>, Option<String>) {
        match line(self.git().args(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])) {
            Ok(answer) => {
                let mut lines = answer.lines().map(String::from);
                (lines.next(), lines.next().filter(|name| name != "HEAD"))
            }
            Err(_) => (None, None),
        }
    }

    /// Stores the working tree as it is now, untracked files included, and returns the tree's id.
    pub fn snapshot(&self) -> Result<String> {
        self.unlock()?;
        if !self.index.exists() && !self.sandboxed {
            self.seed_index()?;
        }
        let mut add = self.git();
        add.args([
            "add",
            "--all",
            "--ignore-errors",
            "--",
            ".",
            &format!(":(exclude,glob)**/{}/**", Project::DIR),
        ]);
        add.args(self.own_state.iter().map(|state| format!(":(exclude,glob){}/**", state.display())));
        let output = add.output().context("cannot run git")?;
        // 1 means that some entry was passed over: a nested repository with no commit, or an unreadable file.
        let errors = String::from_utf8_lossy(&output.stderr);
        let passable = output.status.code() == Some(1)
            && !errors.contains("No space left")
            && !errors.contains("failed to insert");
        ensure!(output.status.success() || passable, "git add failed: {}", text::line(&errors, 300));
        line(self.git().arg("write-tree"))
    }

    /// Starts from the user's index, which spares hashing every file and keeps files that are tracked though ignored.
    fn seed_index(&self) -> Result<()> {
        let theirs = self.git_dir.join("index");
        let Ok(modified) = fs::metadata(&theirs).and_then(|meta| meta.modified()) else { return Ok(()) };
        let seeded = self.through(self.top.clone(), self.index.with_extension("seed"));
        seeded.unlock()?;
        fs::copy(&theirs, &seeded.index)?;
        // Git distrusts entries that are as new as the index, so the copy must be as old as the original.
        File::options().write(true).open(&seeded.index)?.set_modified(modified)?;
        let records = format!(":(glob)**/{}/**", Project::DIR);
        run(seeded.git().args([
            "rm",
            "-r",
            "--cached",
            "--force",
            "--quiet",
            "--ignore-unmatch",
            "--",
            &records,
        ]))?;
        Ok(fs::rename(&seeded.index, &self.index)?)
    }

    /// The index is ours alone, so a lock on it is left over from a crash.
    pub(super) fn unlock(&self) -> Result<()> {
        Ok(files::remove(&self.index.with_added_extension("lock"))?)
    }

    pub fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut command = self.git();
        command.args(["commit-tree", "--no-gpg-sign", "-m", message, tree]);
        for parent in parents {
            command.args(["-p", oid(parent)?]);
        }
        line(&mut command)
    }

    /// Keeps a commit under `refs/paircode/`.
    pub fn keep(&self, name: &str, commit: &str) -> Result<()> {
        run(self.git().args(["update-ref", &format!("refs/paircode/{name}"), oid(commit)?])).map(drop)
    }

    /// A command that compares two commits, and runs no program that the repository names.
    pub fn diff(&self, from: &str, to: &str, form: &[&str]) -> Result<Command> {
        let mut command = self.git();
        command
            .args(["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"])
            .args(form)
            .args([oid(from)?, oid(to)?]);
        Ok(command)
    }

    /// The entries that differ between two commits.
    pub fn entries(&self, from: &str, to: &str) -> Result<Vec<Entry>> {
        let raw =
            run(self.git().args(["diff-tree", "-r", "-z", "--raw", "--no-renames", oid(from)?, oid(to)?]))?;
        let mut fields = raw.split(|byte| *byte == 0);
        let mut entries = vec![];
        while let (Some(meta), Some(path)) = (fields.next(), fields.next()) {
            if let [_, mode, old, new, _] = String::from_utf8_lossy(meta).split(' ').collect::<Vec<_>>()[..] {
                entries.push(Entry {
                    path: OsStr::from_bytes(path).into(),
                    mode: mode.into(),
                    old: old.into(),
                    new: new.into(),
                });
            }
        }
        Ok(entries)
    }

    /// A commit like `base`, with these entries in their new state.
    pub fn overlay(&self, base: &str, entries: &[Entry], parents: &[&str], message: &str) -> Result<String> {
        let folder = tempfile::tempdir_in(self.index.parent().unwrap_or(&self.top))?;
        let scratch = self.through(self.top.clone(), folder.path().join("index"));
        run(scratch.git().args(["read-tree", oid(base)?]))?;
        let mut list = tempfile::tempfile_in(folder.path())?;
        for entry in entries {
            list.write_all(
                &[
                    format!("{} {}\t", entry.mode, entry.new).as_bytes(),
                    entry.path.as_os_str().as_bytes(),
                    b"\0",
                ]
                .concat(),
            )?;
        }
        std::io::Seek::rewind(&mut list)?;
        run(scratch.git().args(["update-index", "--replace", "-z", "--index-info"]).stdin(list))?;
        self.commit(&line(scratch.git().arg("write-tree"))?, parents, message)
    }
}

/// One path that differs between two trees.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    pub mode: String,
    pub old: String,
    pub new: String,
}

impl Entry {
    pub fn added(&self) -> bool {
        self.old.bytes().all(|byte| byte == b'0')
    }

    pub fn deleted(&self) -> bool {
        self.new.bytes().all(|byte| byte == b'0')
    }
}

/// An id from the log goes to git only if it cannot be taken for a flag.
pub(super) fn oid(id: &str) -> Result<&str> {
    ensure!(
        !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "\"{}\" is not a commit id",
        text::line(id, 60)
    );
    Ok(id)
}

pub(super) fn plain(env: &Env, dir: &Path) -> Command {
    let mut command = env.command("git");
    command.current_dir(dir).stdin(Stdio::null());
    command.args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
    command
}

pub(super) fn run(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run git; install it, or put it on PATH")?;
    ensure!(
        output.status.success(),
        "git failed: {}",
        text::line(&String::from_utf8_lossy(&output.stderr), 300)
    );
    Ok(output.stdout)
}

pub(super) fn line(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&run(command)?).trim_end().to_owned())
}
