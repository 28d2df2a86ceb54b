//! Finds the linters and type checkers that a project has set up, as `verify.rs` finds its tests.

use std::path::Path;

use super::package::{Package, in_folder};
use super::verify::node_tool;
use crate::engine::NamedCommand;
use crate::store::env::Env;
use crate::store::files;

/// A tool for Python: its name, its arguments, its own files of settings, and its section in a
/// shared one.
struct PythonTool(
    &'static str,
    &'static str,
    &'static [&'static str],
    &'static [&'static str],
);

const PYTHON_TOOLS: &[PythonTool] = &[
    PythonTool(
        "ruff",
        "check --no-fix .",
        &["ruff.toml", ".ruff.toml"],
        &["[tool.ruff"],
    ),
    PythonTool(
        "flake8",
        "--extend-exclude=.venv,venv .",
        &[".flake8"],
        &["[flake8]"],
    ),
    PythonTool(
        "mypy",
        ".",
        &["mypy.ini", ".mypy.ini"],
        &["[tool.mypy", "[mypy]"],
    ),
    PythonTool("pyright", ".", &["pyrightconfig.json"], &["[tool.pyright"]),
];
const SHARED_SETTINGS: &[&str] = &["pyproject.toml", "setup.cfg", "tox.ini"];
const TYPE_SCRIPTS: &[&str] = &[
    "typecheck",
    "type-check",
    "check-types",
    "test:types",
    "types",
];

/// Returns the commands of the nearest package that has any. They are run at the project's root.
pub fn detect(package: &Package, env: &Env) -> Vec<NamedCommand> {
    let in_one = |folder: &Path| {
        let mut found = [
            python(package, folder, env),
            node(package, folder),
            compiled(package, folder, env),
        ]
        .concat();
        let has_target = package
            .read(folder, "Makefile")
            .lines()
            .any(|it| it.starts_with("lint:"));
        if found.is_empty() && has_target {
            found.push(("make lint", "make lint".into()));
        }
        let named = |(name, command): (&str, String)| NamedCommand {
            name: name.into(),
            command: in_folder(folder, &command),
        };
        found.into_iter().map(named).collect::<Vec<_>>()
    };
    package
        .folders()
        .map(in_one)
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

fn python(package: &Package, folder: &Path, env: &Env) -> Vec<(&'static str, String)> {
    let shared: String = SHARED_SETTINGS
        .iter()
        .map(|name| package.read(folder, name))
        .collect();
    let mut found = vec![];
    for PythonTool(name, arguments, own_files, sections) in PYTHON_TOOLS {
        let has_own_file = own_files.iter().any(|file| package.has(folder, file));
        if !has_own_file && !sections.iter().any(|section| shared.contains(section)) {
            continue;
        }
        let is_locked = package
            .read(folder, "uv.lock")
            .contains(&format!("name = \"{name}\""));
        let mut in_venvs = [".venv", "venv"]
            .map(|venv| format!("{venv}/bin/{name}"))
            .into_iter();
        let program = match in_venvs.find(|path| package.has(folder, path)) {
            _ if is_locked && env.which("uv", &package.root).is_some() => {
                format!("uv run --frozen --all-groups {name}")
            }
            Some(path) => path,
            None => name.to_string(),
        };
        // Its settings may name the files to check, and an argument would override them.
        let names_its_files = *name == "mypy"
            && (shared.clone() + &package.read(folder, "mypy.ini")).contains("\nfiles");
        let arguments = if names_its_files { "" } else { arguments };
        found.push((*name, format!("{program} {arguments}").trim_end().into()));
    }
    found
}

fn node(package: &Package, folder: &Path) -> Vec<(&'static str, String)> {
    let manifest: serde_json::Value = package
        .read(folder, "package.json")
        .parse()
        .unwrap_or_default();
    let tool = node_tool(package, folder);
    let script = |name: &&str| {
        manifest["scripts"][name]
            .is_string()
            .then(|| format!("{tool} run {name}"))
    };
    let has_compiler = package.has(folder, "tsconfig.json")
        && manifest["devDependencies"]["typescript"].is_string();
    let compiler = has_compiler.then(|| "npx --no-install tsc --noEmit".to_owned());
    let lint = script(&"lint").map(|command| ("lint", command));
    let types = TYPE_SCRIPTS.iter().find_map(script).or(compiler);
    lint.into_iter()
        .chain(types.map(|command| ("types", command)))
        .collect()
}

fn compiled(package: &Package, folder: &Path, env: &Env) -> Vec<(&'static str, String)> {
    let mut found = vec![];
    if package.has(folder, "go.mod") {
        found.push(("go vet", "go vet ./...".into()));
        let is_set_up = ["yml", "yaml", "toml", "json"]
            .iter()
            .any(|it| package.has(folder, &format!(".golangci.{it}")));
        if is_set_up && env.which("golangci-lint", &package.root).is_some() {
            found.push(("golangci-lint", "golangci-lint run".into()));
        }
    }
    if package.has(folder, "Cargo.toml") && uses_clippy(package, folder) {
        found.push((
            "clippy",
            "cargo clippy --workspace --all-targets --keep-going -- -D warnings".into(),
        ));
    }
    found
}

fn uses_clippy(package: &Package, folder: &Path) -> bool {
    let workflows = Path::new(".github/workflows");
    let names = files::names(&package.root.join(workflows));
    let of_ci = names.iter().map(|name| package.read(workflows, name));
    let own = ["Cargo.toml", "Makefile", ".gitlab-ci.yml"].map(|name| package.read(folder, name));
    let has_settings = package.has(folder, "clippy.toml") || package.has(folder, ".clippy.toml");
    has_settings || of_ci.chain(own).any(|text| text.contains("clippy"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&[("pyproject.toml", "[tool.ruff]\n[tool.mypy]"), (".venv/bin/mypy", "")], "ruff check --no-fix .; .venv/bin/mypy .")]
    #[case(&[("pyproject.toml", "[project]")], "")]
    #[case(&[("package.json", r#"{"scripts": {"lint": "x", "typecheck": "y"}}"#), ("yarn.lock", "")], "yarn run lint; yarn run typecheck")]
    #[case(&[("package.json", r#"{"devDependencies": {"typescript": "5"}}"#), ("tsconfig.json", "")], "npx --no-install tsc --noEmit")]
    #[case(&[("go.mod", "")], "go vet ./...")]
    #[case(&[("Cargo.toml", "")], "")]
    #[case(&[("Cargo.toml", ""), (".github/workflows/ci.yml", "run: cargo clippy")], "cargo clippy --workspace --all-targets --keep-going -- -D warnings")]
    #[case(&[("Makefile", "lint:\n\tx")], "make lint")]
    fn only_what_the_project_has_set_up_is_found(
        #[case] tree: &[(&str, &str)],
        #[case] expected: &str,
    ) {
        let root = tempfile::tempdir().unwrap();
        for (file, content) in tree {
            files::write(&root.path().join(file), content).unwrap();
        }
        let package = Package {
            root: root.path().into(),
            stood_in: "src".into(),
        };
        assert_eq!(
            NamedCommand::joined(&detect(&package, &Env::default())),
            expected
        );
    }
}
