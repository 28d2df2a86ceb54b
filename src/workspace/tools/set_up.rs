//! Finds, from a tree's lock files, the commands that make a fresh copy of it ready to test.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::package::{Package, in_folder};
use crate::engine::CommitId;
use crate::store::env::Env;
use crate::text::{self, pattern};
use crate::workspace::git::checked;
use crate::workspace::repo::Repo;

/// The kind of dependency that a set-up step installs.
#[derive(Clone, Copy, PartialEq)]
pub enum DependencyKind {
    Python,
    NodeModules,
    Crates,
    GoModules,
    Jars,
}

/// Each tool's lock file, what it installs, and its command. Among tools that install the same
/// kind, the first whose file exists is used.
const TOOLS: &[(&str, DependencyKind, &str)] = &[
    (
        "uv.lock",
        DependencyKind::Python,
        "uv sync --frozen --all-packages",
    ),
    (
        "poetry.lock",
        DependencyKind::Python,
        "poetry install --no-interaction",
    ),
    ("requirements.txt", DependencyKind::Python, PIP),
    (
        "pnpm-lock.yaml",
        DependencyKind::NodeModules,
        "pnpm install --frozen-lockfile --prefer-offline",
    ),
    (
        "yarn.lock",
        DependencyKind::NodeModules,
        "yarn install --frozen-lockfile",
    ),
    (
        "bun.lock",
        DependencyKind::NodeModules,
        "bun install --frozen-lockfile",
    ),
    (
        "bun.lockb",
        DependencyKind::NodeModules,
        "bun install --frozen-lockfile",
    ),
    ("package-lock.json", DependencyKind::NodeModules, NPM),
    ("npm-shrinkwrap.json", DependencyKind::NodeModules, NPM),
    ("Cargo.lock", DependencyKind::Crates, "cargo fetch --locked"),
    ("go.sum", DependencyKind::GoModules, "go mod download"),
    ("pom.xml", DependencyKind::Jars, "mvn -B -q test-compile"),
    (
        "gradlew",
        DependencyKind::Jars,
        "./gradlew --no-daemon testClasses",
    ),
    (
        "build.gradle",
        DependencyKind::Jars,
        "gradle --no-daemon testClasses",
    ),
    (
        "build.gradle.kts",
        DependencyKind::Jars,
        "gradle --no-daemon testClasses",
    ),
];
const NPM: &str = "npm ci --prefer-offline --no-audit --no-fund";
const VENV: &str = "python3 -m venv --system-site-packages .venv";
const PIP: &str =
    "python3 -m venv --system-site-packages .venv && .venv/bin/python -m pip install -q";
pub(super) const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

/// The steps that make a fresh copy ready to test.
pub struct SetUpPlan {
    pub steps: Vec<SetUpStep>,
    /// A hash that changes when the steps or a lock file change.
    pub key: String,
}

/// One command of a set-up.
pub struct SetUpStep {
    /// The shell command, to be run at the project's root.
    pub command: String,
    /// What the step installs, and in which folder below the root. `None` for the user's `setup`.
    pub detected: Option<(DependencyKind, PathBuf)>,
}

impl SetUpStep {
    /// Returns whether to skip this step when the user has a virtual environment. A list of
    /// requirements is not a lock file, so the user's environment is more exact.
    pub fn gives_way_to_a_venv(&self) -> bool {
        self.detected.is_some() && self.command.contains(VENV)
    }
}

/// The ids of the files in the package's folders, by path from the project's root.
type Listing = BTreeMap<PathBuf, String>;

/// Plans the set-up for a commit. `given` is the user's `setup`, which replaces all detected steps.
pub fn plan(
    repo: &Repo,
    commit: &CommitId,
    package: &Package,
    given: Option<&str>,
    env: &Env,
) -> Result<SetUpPlan> {
    let listing = list(repo, commit, package)?;
    let steps = match given {
        Some("") => vec![],
        Some(command) => own_steps(command),
        None => detect(&listing, package, env),
    };
    let mut key = String::new();
    for step in &steps {
        key += &format!("{}\n", step.command);
    }
    for (path, id) in listing.iter().filter(|_| !steps.is_empty()) {
        let locks = TOOLS.iter().map(|(lock, ..)| lock);
        if locks.chain(REQUIREMENTS).any(|lock| path.ends_with(lock)) {
            key += &format!("{id}\n");
        }
    }
    Ok(SetUpPlan {
        steps,
        key: text::sha256(key),
    })
}

/// Returns the steps for the user's `setup`. If it uses pip, a virtual environment is made first.
/// Otherwise pip would point the user's Python at the copy.
fn own_steps(command: &str) -> Vec<SetUpStep> {
    let installs_with_pip = pattern!(r"\bpip3? install").is_match(command);
    let mut steps = vec![];
    if installs_with_pip && !command.contains("venv") {
        steps.push(SetUpStep {
            command: VENV.into(),
            detected: Some((DependencyKind::Python, PathBuf::new())),
        });
    }
    steps.push(SetUpStep {
        command: command.into(),
        detected: None,
    });
    steps
}

fn list(repo: &Repo, commit: &CommitId, package: &Package) -> Result<Listing> {
    let folders = package
        .folders()
        .map(|folder| Path::new(".").join(&repo.prefix).join(folder));
    let git = repo.git().args([
        "--literal-pathspecs",
        "ls-tree",
        "-z",
        checked(commit)?,
        "--",
    ]);
    let records = git.args(folders.map(|folder| folder.join(""))).list()?;
    let read = |record: &Vec<u8>| {
        let (about, path) = str::from_utf8(record).ok()?.split_once('\t')?;
        let path = Path::new(path).strip_prefix(&repo.prefix).ok()?;
        Some((path.to_owned(), about.to_owned()))
    };
    Ok(records.iter().filter_map(read).collect())
}

fn detect(listing: &Listing, package: &Package, env: &Env) -> Vec<SetUpStep> {
    let mut steps: Vec<SetUpStep> = vec![];
    let mut folders: Vec<_> = package.folders().collect();
    // A module of a Maven or Gradle build is built from the top. For any other tool, the nearest
    // folder that has its lock file counts. The order of `TOOLS` decides between tools.
    let nearest_first = folders.clone();
    folders.reverse();
    for (lock, installs, command) in TOOLS {
        let is_done =
            |step: &SetUpStep| step.detected.as_ref().is_some_and(|(it, _)| it == installs);
        let folders = if *installs == DependencyKind::Jars {
            &folders
        } else {
            &nearest_first
        };
        let has = |folder: &Path, name: &str| listing.contains_key(&folder.join(name));
        let Some(folder) = folders.iter().find(|folder| has(folder, lock)) else {
            continue;
        };
        let mut command = command.to_string();
        if command == PIP {
            for name in REQUIREMENTS.iter().filter(|name| has(folder, name)) {
                command += &format!(" -r {name}");
            }
        } else if *lock == "yarn.lock" && has(folder, ".yarnrc.yml") {
            command = "yarn install --immutable".into();
        } else if *lock == "pom.xml" && has(folder, "mvnw") {
            command = command.replacen("mvn", "./mvnw", 1);
        }
        let program = command.split(' ').next().unwrap_or_default();
        let can_run = program.starts_with("./") || env.which(program, &package.root).is_some();
        if can_run && !steps.iter().any(is_done) {
            steps.push(SetUpStep {
                command: in_folder(folder, &command),
                detected: Some((*installs, folder.to_path_buf())),
            });
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&["uv.lock", "requirements.txt"], &["uv sync --frozen --all-packages"])]
    #[case(&["poetry.lock"], &["poetry install --no-interaction"])]
    #[case(&["requirements.txt", "requirements-dev.txt"], &["pip install -q -r requirements.txt -r requirements-dev.txt"])]
    #[case(&["package-lock.json", "web/package-lock.json"], &["cd web && npm ci --prefer-offline --no-audit --no-fund"])]
    #[case(&["pnpm-lock.yaml", "Cargo.lock"], &["pnpm install --frozen-lockfile --prefer-offline", "cargo fetch --locked"])]
    #[case(&["yarn.lock", ".yarnrc.yml"], &["yarn install --immutable"])]
    #[case(&["go.sum"], &["go mod download"])]
    #[case(&["pom.xml", "web/pom.xml", "mvnw"], &["./mvnw -B -q test-compile"])]
    #[case(&["gradlew", "build.gradle"], &["./gradlew --no-daemon testClasses"])]
    #[case::whose_tool_is_not_installed(&["bun.lock"], &[])]
    fn lock_files_name_the_steps(#[case] files: &[&str], #[case] endings: &[&str]) {
        let bin = tempfile::tempdir().unwrap();
        for tool in [
            "uv", "poetry", "python3", "npm", "pnpm", "yarn", "cargo", "go",
        ] {
            std::os::unix::fs::symlink("/bin/sh", bin.path().join(tool)).unwrap();
        }
        let mut env = Env::default();
        env.set("PATH", bin.path().to_string_lossy());
        let package = Package {
            root: bin.path().into(),
            stood_in: "web".into(),
        };
        let listing = files.iter().map(|it| (it.into(), String::new())).collect();
        let steps = detect(&listing, &package, &env);
        assert_eq!(steps.len(), endings.len());
        for (step, ending) in steps.iter().zip(endings) {
            assert!(step.command.ends_with(ending), "{}", step.command);
        }
    }
}
