//! Finds the packages that a change touches, and that the job's own test command leaves out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::package::Package;
use super::readiness::folder_of;
use super::verify;
use crate::engine::NamedCommand;
use crate::store::env::Env;
use crate::text::pattern;
use crate::workspace::facts::code;
use crate::workspace::source_files::is_a_document;
use crate::workspace::test_files::is_test;

/// The job's test commands.
pub struct OwnCommands<'a> {
    pub commands: &'a [NamedCommand],
    /// Set if the user named them. They are then taken to test all that is below their folder.
    pub are_the_users: bool,
}

/// Returns the test command of each such package, named after its folder. `paths` are from the
/// project's root. A package is looked for under each of `roots`, so that a change cannot hide it.
pub fn packages(
    paths: &[&Path],
    roots: &[PathBuf],
    own: &OwnCommands,
    env: &Env,
) -> Vec<NamedCommand> {
    let needs_tests = |path: &&&Path| !is_a_document(&path.to_string_lossy());
    let folders: BTreeSet<_> = paths
        .iter()
        .filter(needs_tests)
        .filter_map(|it| it.parent())
        .collect();
    let mut found: Vec<NamedCommand> = vec![];
    for folder in folders {
        // A sample project among the tests is no package.
        let is_a_package = |it: &&Path| {
            let name = format!("{}/", it.display());
            !is_test(&name) && !code::is_beside_the_product(&name)
        };
        let nearest = folder.ancestors().filter(is_a_package).find_map(|folder| {
            let package = |root: &PathBuf| Package {
                root: root.clone(),
                stood_in: folder.into(),
            };
            let command = roots
                .iter()
                .find_map(|root| verify::of_folder(&package(root), folder, env))?;
            Some((folder, command))
        });
        let Some((home, command)) = nearest else {
            continue;
        };
        let is_known = own
            .commands
            .iter()
            .chain(&found)
            .any(|it| it.command == command);
        if !is_known && !own.cover(home, &command) {
            let name = home.to_string_lossy();
            let name = if name.is_empty() { "." } else { &name };
            found.push(NamedCommand {
                name: name.into(),
                command,
            });
        }
    }
    found
}

impl OwnCommands<'_> {
    /// Returns whether these commands test the package in `folder`, whose own command is `its_own`.
    fn cover(&self, folder: &Path, its_own: &str) -> bool {
        self.commands.iter().any(|named| {
            let Some(home) = folder_of(&named.command) else {
                return self.are_the_users;
            };
            let is_a_workspace =
                pattern!(r"--workspace| -r |--filter|foreach|go list -m|mvnw? |gradlew? ");
            let tests_members =
                is_a_workspace.is_match(&named.command) && tool(&named.command) == tool(its_own);
            folder == home || folder.starts_with(home) && (self.are_the_users || tests_members)
        })
    }
}

/// Returns the kind of build tool that a detected command runs.
fn tool(command: &str) -> &str {
    let program = command
        .rsplit("&& ")
        .next()
        .and_then(|it| it.split([' ', '/']).find(|it| !it.starts_with('.')));
    match program.unwrap_or_default() {
        "npm" | "pnpm" | "yarn" | "bun" => "node",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::store::files;

    #[rstest]
    #[case("cd api && make test", false, "api/a core/b", "cd core && make test")]
    #[case(
        "cd api && make test",
        true,
        "core/src/b core/c",
        "cd core && make test"
    )]
    #[case("cd api && make test", false, "core/README.md", "")]
    #[case(
        "cargo test --workspace",
        false,
        "member/src/lib.rs web/a.js",
        "cd web && npm test"
    )]
    #[case("cargo test", false, "member/src/lib.rs", "cd member && cargo test")]
    #[case("./check", true, "web/a.js", "")]
    #[case("cargo test", false, "tests/sample/src/lib.rs", "")]
    fn a_touched_package_is_tested_once(
        #[case] own: &str,
        #[case] are_the_users: bool,
        #[case] changed: &str,
        #[case] expected: &str,
    ) {
        let root = tempfile::tempdir().unwrap();
        for (file, content) in [
            ("Cargo.toml", ""),
            ("member/Cargo.toml", ""),
            ("tests/sample/Cargo.toml", ""),
            ("api/Makefile", "test:"),
            ("core/Makefile", "test:"),
            ("web/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ] {
            files::write(&root.path().join(file), content).unwrap();
        }
        let paths: Vec<_> = changed.split(' ').map(Path::new).collect();
        let own = OwnCommands {
            commands: &NamedCommand::only(own),
            are_the_users,
        };
        let found = packages(&paths, &[root.path().into()], &own, &Env::default());
        assert_eq!(NamedCommand::joined(&found), expected);
    }
}
