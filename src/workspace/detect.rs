//! Finds a project's test command from its files.

use std::fs;
use std::path::Path;

use crate::store::env::Env;
use crate::store::files;

pub fn verify_command(root: &Path, env: &Env) -> Option<String> {
    let has = |name: &str| root.join(name).is_file();
    let read = |name: &str| fs::read_to_string(root.join(name)).unwrap_or_default();
    if has("Cargo.toml") {
        return Some(
            if read("Cargo.toml").contains("[workspace]") {
                "cargo test --workspace"
            } else {
                "cargo test"
            }
            .into(),
        );
    }
    let package: serde_json::Value =
        serde_json::from_str(&read("package.json")).unwrap_or_default();
    if package["scripts"]["test"]
        .as_str()
        .is_some_and(|script| !script.contains("no test specified"))
    {
        let tool = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")]
            .into_iter()
            .find(|(lock, _)| has(lock));
        return Some(format!("{} test", tool.map_or("npm", |(_, tool)| tool)));
    }
    let is_pytest = |name: &String| {
        name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py")
    };
    let configured = ["pyproject.toml", "setup.cfg", "tox.ini"]
        .iter()
        .any(|name| read(name).contains("pytest"));
    if has("pytest.ini")
        || configured
        || ["", "tests", "test"]
            .iter()
            .any(|dir| files::names(&root.join(dir)).iter().any(is_pytest))
    {
        return Some(
            match (
                has(".venv/bin/pytest"),
                env.which("pytest", root).is_some() && env.which("python3", root).is_none(),
            ) {
                (true, _) => ".venv/bin/python -m pytest",
                (_, true) => "pytest",
                _ => "python3 -m pytest",
            }
            .into(),
        );
    }
    if has("go.mod") {
        return Some("go test ./...".into());
    }
    let makefile = ["Makefile", "makefile", "GNUmakefile"].map(read).join("\n");
    let targets = |target: &&str| {
        makefile.lines().any(|line| {
            line.split_once(':')
                .is_some_and(|(name, rest)| name.trim_end() == *target && !rest.starts_with('='))
        })
    };
    ["test", "check"]
        .into_iter()
        .find(targets)
        .map(|target| format!("make {target}"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Cargo.toml", "[package]", Some("cargo test"))]
    #[case("package.json", r#"{"scripts": {"test": "jest"}}"#, Some("npm test"))]
    #[case(
        "package.json",
        r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
        None
    )]
    #[case("tests/test_a.py", "", Some("python3 -m pytest"))]
    #[case("go.mod", "", Some("go test ./..."))]
    #[case("Makefile", "all:\ntest: all\n", Some("make test"))]
    #[case("Makefile", "test := 1\n", None)]
    fn the_files_name_the_command(
        #[case] file: &str,
        #[case] content: &str,
        #[case] expected: Option<&str>,
    ) {
        let root = tempfile::tempdir().unwrap();
        files::write(&root.path().join(file), content).unwrap();
        assert_eq!(
            verify_command(root.path(), &Env::default()).as_deref(),
            expected
        );
    }
}
