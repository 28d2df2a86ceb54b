//! The environment for commands that run in a copy. It is the user's, changed so that nothing in it
//! leads to the checkout's code.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::dependencies::{SECOND_VENV, USUAL_VENV};
use super::relocation::Relocation;
use super::venv;
use crate::store::env::Env;
use crate::text::pattern;
use crate::workspace::tools::Package;

/// A Python script that prints the import folders, including those of editable installs. It imports
/// no module that a file in the project could shadow.
pub const PRINT_IMPORT_PATHS: &str = r#"
import os, sys
paths = list(sys.path)
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        for package, path in getattr(module, "MAPPING", {}).items():
            for _ in package.split("."):
                path = os.path.dirname(path)
            paths.append(path)
print("\n".join(paths))
"#;

/// Returns the Pythons that the tests may run under: the one on PATH, and any beside a program that
/// the command names by absolute path. Empty if neither project nor command uses Python.
pub fn pythons(package: &Package, command: &str, env: &Env) -> BTreeSet<PathBuf> {
    if !package.is_python() && !command.contains("python") && !command.contains("pytest") {
        return BTreeSet::new();
    }
    let on_path = ["python", "python3", "pytest"].map(|name| env.which(name, &package.root));
    let words = shlex::split(command).unwrap_or_default().into_iter();
    let named = words.map(PathBuf::from).filter(|word| word.is_absolute());
    let programs = on_path.into_iter().flatten().chain(named);
    let pythons = programs.map(|program| program.with_file_name("python3"));
    pythons.filter(|python| python.is_file()).collect()
}

/// Adapts `env` to the copy. `folders` are the package and the folders above it. `import_paths` are
/// what the user's Python printed for [`PRINT_IMPORT_PATHS`].
pub fn in_copy(env: &mut Env, into: Relocation, folders: &[PathBuf], import_paths: &[PathBuf]) {
    // If the repository contains the home folder, a path into it may not belong to the project.
    if !env.home("").starts_with(into.from) {
        for (_, value) in env.0.iter_mut().filter(|(name, _)| !is_a_tools_own(name)) {
            *value = into.of_shared_paths(value);
        }
    }
    import_own_code(env, into, import_paths);
    activate_own_venv(env, into, folders);
    // Each copy builds and installs into its own folder.
    for name in [
        "CARGO_TARGET_DIR",
        "CARGO_BUILD_TARGET_DIR",
        "UV_PROJECT_ENVIRONMENT",
    ] {
        env.0.remove(name);
    }
    if shares_cargo_output(env, into.to, folders) {
        env.set("CARGO_TARGET_DIR", into.to.join("target").to_string_lossy());
    }
    env.set("POETRY_VIRTUALENVS_IN_PROJECT", "true");
    // Through a hard link, an edit in the copy would reach the cache and the user's environments.
    env.set("UV_LINK_MODE", "copy");
}

/// Returns whether the variable locates a tool's settings or login, which must not be relocated.
fn is_a_tools_own(name: &str) -> bool {
    let begins = ["PAIRCODE_", "XDG_"].iter().any(|it| name.starts_with(it));
    begins || ["HOME", "_CONFIG_DIR"].iter().any(|it| name.ends_with(it))
}

/// Puts the copy's versions of the import folders on `PYTHONPATH`. An editable install needs this
/// when its Python is not a virtual environment, and so gets no layer.
fn import_own_code(env: &mut Env, into: Relocation, import_paths: &[PathBuf]) {
    let mut seen = BTreeSet::new();
    let distinct: Vec<_> = import_paths
        .iter()
        .filter(|path| seen.insert(*path))
        .collect();
    for path in distinct.into_iter().rev() {
        let Ok(inside) = path.strip_prefix(into.from) else {
            continue;
        };
        if !inside.iter().any(|part| part == "site-packages") && into.to.join(inside).is_dir() {
            prepend(env, "PYTHONPATH", &into.to.join(inside));
        }
    }
}

/// Activates the copy's virtual environment, if the checkout has none in that place. Such an
/// environment was made for the copy.
fn activate_own_venv(env: &mut Env, into: Relocation, folders: &[PathBuf]) {
    let names = [SECOND_VENV, USUAL_VENV].into_iter();
    let mut places = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    let is_own =
        |place: &PathBuf| venv::is_venv(&into.to.join(place)) && !into.from.join(place).exists();
    let Some(own) = places.find(is_own).map(|place| into.to.join(place)) else {
        return;
    };
    prepend(env, "PATH", &own.join("bin"));
    env.set("VIRTUAL_ENV", own.to_string_lossy());
}

fn prepend(env: &mut Env, name: &str, folder: &Path) {
    let rest = env
        .get(name)
        .map_or(String::new(), |rest| format!(":{rest}"));
    env.set(name, format!("{}{rest}", folder.display()));
}

/// Returns whether Cargo's settings give the copy the same target folder as the checkout. Cargo
/// would then mistake a build of the checkout for a build of the copy.
fn shares_cargo_output(env: &Env, copy: &Path, folders: &[PathBuf]) -> bool {
    let says = |folder: &Path, setting: &Regex| {
        let files = ["config.toml", "config"].map(|name| fs::read_to_string(folder.join(name)));
        files.iter().flatten().any(|text| setting.is_match(text))
    };
    let anywhere = pattern!(r"(?m)^[^#\n]*target-dir");
    let outside = pattern!(r#"(?m)^[^#\n]*target-dir *= *['"]/"#);
    let mut own = folders
        .iter()
        .map(|folder| copy.join(folder).join(".cargo"));
    says(&env.dir("CARGO_HOME", ".cargo"), anywhere) || own.any(|folder| says(&folder, outside))
}
