//! Tells, without running the tests, whether their command cannot start. In doubt it reports
//! nothing. The first run finds whatever it misses, still before any paid call.

use std::path::{Component, Path, PathBuf};

use super::package::Package;
use super::verify::node_tool;
use crate::store::env::Env;

/// A Python script that exits with 0 if the project is imported from a non-editable install of this
/// folder.
const FINDS_OLD_COPY: &str = r#"
import importlib.metadata, importlib.util, json, pathlib, sys
if sys.argv[1] == "pytest":
    sys.path.remove("")
for found in importlib.metadata.distributions():
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    if origin.get("url") != pathlib.Path.cwd().as_uri() or origin["dir_info"].get("editable"):
        continue
    for name in {file.parts[0].split(".")[0] for file in found.files if file.suffix == ".py"}:
        spec = name and importlib.util.find_spec(name)
        if spec and str(spec.origin).startswith(str(found.locate_file(""))):
            sys.exit(0)
sys.exit(1)
"#;
const OLD_COPY: &str = "it would import an installed copy of the project, and miss every change; \
    install that with `pip install -e .`";

/// A quick command that fails if the tests cannot start.
pub struct ReadinessProbe {
    /// A shell command, and the folder to run it in.
    pub command: String,
    pub cwd: PathBuf,
    /// The message for a failure: its cause and its fix.
    pub problem: String,
}

/// Where the tests will run, which decides how much may still be installed first.
#[derive(Clone, Copy, PartialEq)]
pub enum TestPlace {
    Checkout,
    /// A new copy, whose set-up may install anything but the build tool itself.
    FreshCopy,
}

/// Returns the probes for a test command. Only its first step is checked, since that step may
/// install what the others need.
pub fn probes(command: &str, root: &Path, place: TestPlace, env: &Env) -> Vec<ReadinessProbe> {
    let Some((folder, words)) = first_step(command) else {
        return vec![];
    };
    let package = Package {
        root: root.into(),
        stood_in: folder.clone(),
    };
    let probe = |command: String, problem: String| ReadinessProbe {
        command,
        cwd: root.join(&folder),
        problem,
    };
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let Some(program) = words.first().filter(|_| root.join(&folder).is_dir()) else {
        return vec![];
    };
    let mut probes = vec![];
    if place == TestPlace::Checkout || is_a_build_tool(program) {
        probes.push(probe(
            can_be_found(program),
            missing(program, &package, env),
        ));
    }
    probes.extend(
        imports_an_old_copy(&words, &package).map(|command| probe(command, OLD_COPY.into())),
    );
    match words[..] {
        _ if place == TestPlace::FreshCopy => {}
        [python, "-m", "pytest", ..] => probes.push(probe(
            format!("{python} -c 'import pytest'"),
            format!("{python} has no pytest; {}", install_python(&package, env)),
        )),
        ["npm" | "pnpm" | "yarn" | "bun", "test", ..] | [_, "run", "test", ..] => {
            let problem = format!(
                "its dependencies are not installed; run `{} install`",
                node_tool(&package, &folder)
            );
            probes.extend(needs_of_test_script(&package).map(|command| probe(command, problem)));
        }
        _ => {}
    }
    probes
}

/// Returns the folder, relative to the root, in which the whole command runs. `None` if that is
/// unclear or outside the project.
pub fn folder_of(command: &str) -> Option<PathBuf> {
    let (folder, words) = first_step(command)?;
    let stays = !words.iter().any(|word| word == "cd");
    let folder = folder.strip_prefix(".").unwrap_or(&folder);
    let is_below = folder
        .components()
        .all(|it| matches!(it, Component::Normal(_)));
    (stays && is_below).then(|| folder.into())
}

/// Returns the folder and the words after any leading `cd`, if the command is simple enough to
/// read.
fn first_step(command: &str) -> Option<(PathBuf, Vec<String>)> {
    let mut words = shlex::split(command)?;
    let mut folder = PathBuf::new();
    if let [cd, name, and, ..] = &words[..]
        && cd == "cd"
        && and == "&&"
    {
        folder = name.into();
        words.drain(..3);
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._/+-".contains(c);
    let has_fallback = words.iter().any(|word| word.contains("||"));
    (words.first()?.chars().all(is_plain) && !has_fallback).then_some((folder, words))
}

fn is_a_build_tool(program: &str) -> bool {
    [
        "cargo", "go", "make", "mvn", "gradle", "npm", "uv", "poetry",
    ]
    .contains(&program)
}

fn can_be_found(program: &str) -> String {
    if program.contains('/') {
        format!("test -x {program}")
    } else {
        format!("command -v -- {program}")
    }
}

fn missing(program: &str, package: &Package, env: &Env) -> String {
    let path = package.root.join(&package.stood_in).join(program);
    match program {
        "pytest" => format!("pytest is not on PATH; {}", install_python(package, env)),
        _ if !program.contains('/') => format!("{program} is not on PATH; install it"),
        _ if path.exists() => format!("{program} is not executable; run `chmod +x {program}`"),
        _ => format!(
            "{program} does not exist; check the path, or if the job is to write it, begin the \
             command with `test -x {program} &&`"
        ),
    }
}

fn install_python(package: &Package, env: &Env) -> &'static str {
    let has = |lock| package.nearest(&package.stood_in, &[lock]).is_some();
    if has("uv.lock") && env.which("uv", &package.root).is_none() {
        "install uv"
    } else if has("uv.lock") {
        "run `uv add --dev pytest`"
    } else if has("poetry.lock") {
        "run `poetry install`"
    } else {
        "activate the project's environment, or run `pip install pytest`"
    }
}

/// Returns a command that fails if pytest would import an old copy left by `pip install .`.
fn imports_an_old_copy(words: &[&str], package: &Package) -> Option<String> {
    let (python, started_as) = match words {
        [python, "-m", "pytest", ..] => (*python, "module"),
        ["pytest", ..] => ("python3", "pytest"),
        _ => return None,
    };
    let settings = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"];
    let names_its_path = |file: &&str| package.read(&package.stood_in, file).contains("pythonpath");
    let may_be_installed = package.is_python() && !settings.iter().any(names_its_path);
    may_be_installed.then(|| format!("! {python} -c '{FINDS_OLD_COPY}' {started_as}"))
}

/// Returns a command that fails if the test script needs `node_modules`. `None` if they are
/// installed, or if no need for them is known.
fn needs_of_test_script(package: &Package) -> Option<String> {
    let folder = &package.root.join(&package.stood_in);
    let is_installed =
        |dir: &Path| dir.join("node_modules").is_dir() || dir.join(".pnp.cjs").exists();
    if folder.ancestors().any(is_installed) {
        return None;
    }
    let manifest = package.read(&package.stood_in, "package.json");
    let manifest: serde_json::Value = serde_json::from_str(&manifest).ok()?;
    let has = |kind: &str| manifest[kind].as_object().is_some_and(|it| !it.is_empty());
    if has("dependencies") {
        return Some("false".into());
    }
    let (_, words) = first_step(manifest["scripts"]["test"].as_str()?)?;
    has("devDependencies").then(|| can_be_found(&words[0]))
}
