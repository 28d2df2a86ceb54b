//! Tells from a run's output whether it lacked a dependency that the package declares. Other failed
//! imports do not count, since they may be what the job is meant to fix.

use super::package::Package;
use super::set_up::REQUIREMENTS;
use crate::text::{self, pattern};

pub fn is_missing(output: &str, package: &Package) -> bool {
    let read = |file: &str| package.read(&package.stood_in, file);
    let lists = REQUIREMENTS.iter().chain(&["pyproject.toml"]);
    let lists = text::list(lists.map(|file| read(file)), "\n");
    lacks_node_package(output, &read("package.json"))
        || lacks_python_package(output, &lists)
        || output.contains("missing go.sum entry")
}

fn lacks_node_package(output: &str, manifest: &str) -> bool {
    let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap_or_default();
    let is_declared = |name: &str| {
        manifest["dependencies"][name].is_string() || manifest["devDependencies"][name].is_string()
    };
    let missing = pattern!(r"Cannot find (?:module|package) '([@\w./-]+)'");
    missing.captures_iter(output).any(|it| is_declared(&it[1]))
}

/// Returns whether a required Python package was missing. That counts only if pytest could not load
/// a file of tests, since a single test may need an optional package.
fn lacks_python_package(output: &str, lists: &str) -> bool {
    if !pattern!(r"errors? during collection|ERROR collecting|while loading conftest")
        .is_match(output)
    {
        return false;
    }
    let requirement =
        pattern!(r#"(?m)(?:^|\[\s*["']|,\s*["']|^\s*["'])([\w.-]+)(?:[\s<>~\[;"']|==|$)"#);
    let is_required = |name: &str| {
        let mut required = requirement.captures_iter(lists);
        required.any(|it| it[1].replace('-', "_").eq_ignore_ascii_case(name))
    };
    let missing = pattern!(r"No module named '(\w+)'");
    missing.captures_iter(output).any(|it| is_required(&it[1]))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("left-pad", true)]
    #[case("@shop/tax", true)]
    #[case("./cart", false)]
    #[case("undeclared", false)]
    fn a_node_package_counts_if_it_is_declared(#[case] name: &str, #[case] counts: bool) {
        let manifest =
            r#"{"dependencies": {"left-pad": "1"}, "devDependencies": {"@shop/tax": "1"}}"#;
        let output = format!("Error: Cannot find module '{name}'");
        assert_eq!(lacks_node_package(&output, manifest), counts);
    }

    #[rstest]
    #[case("pytest\nType-Stubs==1\n", true)]
    #[case("dependencies = ['a', \"type_stubs>=2\"]", true)]
    #[case("dependencies = [\n  \"type-stubs\",\n]", true)]
    #[case("name = \"type_stubs\"", false)]
    #[case("type-stubs-extra", false)]
    fn a_python_package_counts_if_it_is_required(#[case] lists: &str, #[case] counts: bool) {
        let output = "No module named 'type_stubs'\nInterrupted: 1 error during collection";
        assert_eq!(lacks_python_package(output, lists), counts);
        assert!(!lacks_python_package(
            "No module named 'type_stubs'\n1 failed",
            lists
        ));
    }
}
