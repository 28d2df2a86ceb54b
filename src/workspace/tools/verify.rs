//! Finds a project's test command from its files, starting in the user's current folder.

use std::path::{Path, PathBuf};

use super::package::{Package, in_folder, quoted};
use crate::store::env::Env;
use crate::store::files;

/// Returns the project's test command, which is to be run at the project's root.
pub fn detect(package: &Package, env: &Env) -> Option<String> {
    package
        .folders()
        .find_map(|folder| of_folder(package, folder, env))
}

/// Returns the test command of the package in this very folder, if there is one.
pub(super) fn of_folder(package: &Package, folder: &Path, env: &Env) -> Option<String> {
    let here = PackageFolder {
        package,
        folder,
        env,
    };
    let own_tool = here
        .cargo()
        .or_else(|| here.node())
        .or_else(|| here.pytest())
        .or_else(|| here.go());
    let in_here = |command: String| in_folder(folder, &command);
    own_tool
        .map(in_here)
        .or_else(|| here.make().map(in_here))
        .or_else(|| here.maven())
        .or_else(|| here.gradle().map(in_here))
}

/// Returns the package manager that the nearest lock file implies, or else npm.
pub(super) fn node_tool(package: &Package, folder: &Path) -> &'static str {
    let locks = [
        ("pnpm-lock.yaml", "pnpm"),
        ("pnpm-workspace.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("package-lock.json", "npm"),
    ];
    let named_in = |folder| locks.iter().find(|(lock, _)| package.has(folder, lock));
    let nearest = folder.ancestors().find_map(named_in);
    nearest.map_or("npm", |(_, tool)| tool)
}

struct PackageFolder<'a> {
    package: &'a Package,
    folder: &'a Path,
    env: &'a Env,
}

impl PackageFolder<'_> {
    fn has(&self, name: &str) -> bool {
        self.package.has(self.folder, name)
    }

    fn read(&self, name: &str) -> String {
        self.package.read(self.folder, name)
    }

    fn is_on_path(&self, program: &str) -> bool {
        self.env.which(program, &self.package.root).is_some()
    }

    /// Returns the relative path to the nearest file of this name, at or above this folder.
    fn way_to(&self, name: &str) -> Option<PathBuf> {
        let holder = self.package.nearest(self.folder, &[name])?;
        let levels = self.folder.iter().count() - holder.iter().count();
        Some(PathBuf::from_iter(vec![".."; levels]).join(name))
    }

    fn cargo(&self) -> Option<String> {
        if !self.has("Cargo.toml") {
            return None;
        }
        let is_workspace = self.read("Cargo.toml").contains("[workspace]");
        Some(
            if is_workspace {
                "cargo test --workspace"
            } else {
                "cargo test"
            }
            .into(),
        )
    }

    fn node(&self) -> Option<String> {
        let manifest: serde_json::Value = serde_json::from_str(&self.read("package.json")).ok()?;
        let script = manifest["scripts"]["test"].as_str();
        let has_tests = script.is_some_and(|script| !script.contains("no test specified"));
        Some(match node_tool(self.package, self.folder) {
            // `bun test` is Bun's own runner, and not the script.
            "bun" if has_tests => "bun run test".into(),
            tool if has_tests => format!("{tool} test"),
            "pnpm" if self.has("pnpm-workspace.yaml") => "pnpm -r --no-bail test".into(),
            _ if manifest["workspaces"].is_null() => return None,
            "bun" => "bun run --filter '*' test".into(),
            "yarn" if self.has(".yarnrc.yml") => "yarn workspaces foreach --all run test".into(),
            // This covers Yarn 1, which fails for a member with no tests. npm can use Yarn's
            // install.
            _ => "npm test --workspaces --if-present".into(),
        })
    }

    fn pytest(&self) -> Option<String> {
        if !self.uses_pytest() {
            return None;
        }
        let is_locked_by = |lock, tool| self.way_to(lock).is_some() && self.is_on_path(tool);
        let mut venvs = [".venv", "venv"].into_iter();
        let own_pytest = venvs.find_map(|venv| self.way_to(&format!("{venv}/bin/pytest")));
        Some(match own_pytest {
            _ if is_locked_by("uv.lock", "uv") && self.uv_has_pytest() => {
                format!("uv run --frozen{} pytest", self.uv_extra())
            }
            Some(pytest) => format!("{} -m pytest", quoted(&pytest.with_file_name("python"))),
            None if is_locked_by("poetry.lock", "poetry") => "poetry run pytest".into(),
            None if self.is_on_path("pytest") && !self.is_on_path("python3") => "pytest".into(),
            None => "python3 -m pytest".into(),
        })
    }

    /// Returns whether this folder is a package that pytest tests. Below the root, test files alone
    /// are not enough, since the user may be in `tests/`.
    fn uses_pytest(&self) -> bool {
        let manifests = ["pyproject.toml", "setup.cfg", "tox.ini"];
        if self.has("pytest.ini") || manifests.iter().any(|it| self.read(it).contains("pytest")) {
            return true;
        }
        let mut marks = manifests.iter().chain(&["setup.py", "requirements.txt"]);
        let is_package = self.folder == Path::new("") || marks.any(|name| self.has(name));
        let is_test = |name: &String| {
            name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py")
        };
        let here = self.package.root.join(self.folder);
        let mut folders = ["", "tests", "test"].iter();
        is_package && folders.any(|it| files::names(&here.join(it)).iter().any(is_test))
    }

    /// Returns whether `uv.lock` lists pytest. If not, `uv run` would start whichever pytest is on
    /// PATH, in another environment.
    fn uv_has_pytest(&self) -> bool {
        let holder = self.package.nearest(self.folder, &["uv.lock"]);
        holder.is_some_and(|it| {
            self.package
                .read(it, "uv.lock")
                .contains("name = \"pytest\"")
        })
    }

    /// Returns the flag that makes uv install pytest. It is empty if no flag is needed.
    fn uv_extra(&self) -> String {
        let project: toml_edit::DocumentMut =
            self.read("pyproject.toml").parse().unwrap_or_default();
        let holders = |table: Option<&toml_edit::Item>| -> Vec<String> {
            let entries = table.and_then(toml_edit::Item::as_table_like);
            let entries = entries.into_iter().flat_map(|table| table.iter());
            let with_pytest = entries.filter(|(_, list)| list.to_string().contains("pytest"));
            with_pytest.map(|(name, _)| name.into()).collect()
        };
        let groups = holders(project.get("dependency-groups"));
        let extras = holders(
            project
                .get("project")
                .and_then(|it| it.get("optional-dependencies")),
        );
        let uv = project.get("tool").and_then(|tool| tool.get("uv"));
        let defaults = uv.and_then(|uv| uv.get("default-groups"));
        let defaults = defaults.map_or("dev".into(), ToString::to_string);
        match (groups.first(), extras.first()) {
            _ if groups.iter().any(|group| defaults.contains(group)) => String::new(),
            (Some(group), _) => format!(" --group {}", quoted(Path::new(group))),
            (None, Some(extra)) => format!(" --extra {}", quoted(Path::new(extra))),
            (None, None) => String::new(),
        }
    }

    fn go(&self) -> Option<String> {
        if self.has("go.work") {
            return Some("go test $(go list -m -f '{{.Path}}/...')".into());
        }
        self.has("go.mod").then(|| "go test ./...".into())
    }

    /// Returns the Maven command. It builds a module from the top, with the modules that it needs.
    fn maven(&self) -> Option<String> {
        let with_pom = self.folder.ancestors();
        let top = with_pom
            .filter(|it| self.package.has(it, "pom.xml"))
            .last()?;
        let program = if self.package.has(top, "mvnw") {
            "./mvnw"
        } else {
            "mvn"
        };
        let command = match self.folder.strip_prefix(top).ok()? {
            _ if !self.has("pom.xml") => return None,
            module if module == Path::new("") => format!("{program} -B test"),
            module => format!("{program} -B test -am -pl {}", quoted(module)),
        };
        Some(in_folder(top, &command))
    }

    fn gradle(&self) -> Option<String> {
        let scripts = [
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ];
        if !scripts.iter().any(|name| self.has(name)) {
            return None;
        }
        let wrapper = self
            .way_to("gradlew")
            .map(|way| quoted(&Path::new(".").join(way)));
        Some(format!(
            "{} --no-daemon test",
            wrapper.unwrap_or("gradle".into())
        ))
    }

    fn make(&self) -> Option<String> {
        let makefile = ["Makefile", "makefile", "GNUmakefile"].map(|name| self.read(name));
        let makefile = makefile.join("\n");
        let is_target = |target: &&str| {
            let mut rules = makefile.lines().filter_map(|line| line.split_once(':'));
            rules.any(|(name, rest)| name.trim_end() == *target && !rest.starts_with('='))
        };
        let target = ["test", "check"].into_iter().find(is_target)?;
        Some(format!("make {target}"))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use rstest::rstest;

    use super::*;

    const JEST: &str = r#"{"scripts": {"test": "jest"}}"#;
    const NO_TESTS: &str =
        r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    const MEMBERS: &str = r#"{"workspaces": ["packages/*"]}"#;
    const UV_LOCK: (&str, &str) = ("uv.lock", "name = \"pytest\"");

    #[rstest]
    #[case(&[("Cargo.toml", "[package]")], "", "cargo test")]
    #[case(&[("package.json", JEST)], "", "npm test")]
    #[case(&[("package.json", JEST), ("bun.lock", "")], "", "bun run test")]
    #[case(&[("package.json", NO_TESTS)], "", "")]
    #[case(&[("package.json", "{}"), ("pnpm-workspace.yaml", "")], "", "pnpm -r --no-bail test")]
    #[case(&[("a b/package.json", JEST), ("yarn.lock", "")], "a b/src", "cd 'a b' && yarn test")]
    #[case(&[("package.json", MEMBERS), ("yarn.lock", "")], "", "npm test --workspaces --if-present")]
    #[case(&[("package.json", MEMBERS), ("bun.lock", "")], "", "bun run --filter '*' test")]
    #[case(&[("go.work", ""), ("a/go.mod", "")], "", "go test $(go list -m -f '{{.Path}}/...')")]
    #[case(&[("tests/test_a.py", "")], "tests", "python3 -m pytest")]
    #[case(&[("a/pytest.ini", ""), ("venv/bin/pytest", "")], "a", "cd a && ../venv/bin/python -m pytest")]
    #[case(&[("pyproject.toml", "[dependency-groups]\ndev = ['pytest']"), UV_LOCK], "", "uv run --frozen pytest")]
    #[case(&[("pyproject.toml", "[dependency-groups]\nci = ['pytest']"), UV_LOCK], "", "uv run --frozen --group ci pytest")]
    #[case(&[("pyproject.toml", "[project.optional-dependencies]\nt = ['pytest']"), UV_LOCK], "", "uv run --frozen --extra t pytest")]
    #[case(&[("pytest.ini", ""), ("uv.lock", "")], "", "python3 -m pytest")]
    #[case(&[("go.mod", "")], "cmd/x", "go test ./...")]
    #[case(&[("pom.xml", ""), ("core/pom.xml", "")], "core/src", "mvn -B test -am -pl core")]
    #[case(&[("gradlew", ""), ("app/build.gradle", "")], "app", "cd app && ./../gradlew --no-daemon test")]
    #[case(&[("Makefile", "test:"), ("api/Makefile", "all:\ncheck: all\n")], "api", "cd api && make check")]
    #[case(&[("Makefile", "test := 1\n")], "", "")]
    fn the_nearest_package_names_the_command(
        #[case] tree: &[(&str, &str)],
        #[case] stood_in: &str,
        #[case] expected: &str,
    ) {
        let root = tempfile::tempdir().unwrap();
        for (file, content) in tree {
            files::write(&root.path().join(file), content).unwrap();
        }
        symlink("/bin/sh", root.path().join("uv")).unwrap();
        let mut env = Env::default();
        env.set("PATH", root.path().to_string_lossy());
        let package = Package {
            root: root.path().into(),
            stood_in: stood_in.into(),
        };
        assert_eq!(detect(&package, &env).unwrap_or_default(), expected);
    }
}
