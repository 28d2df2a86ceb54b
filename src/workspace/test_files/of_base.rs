//! Finds what to lay over a change so that it is judged as the base is: by the base's tests, test
//! settings and scripts, or by its linters' settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::in_source;
use super::names::is_test;
use crate::engine::{CommitId, CommitRange};
use crate::text::pattern;
use crate::workspace::entry::ChangedFile;
use crate::workspace::git::checked;
use crate::workspace::repo::Repo;

/// The keys of package.json that say how the tests run.
const NODE_KEYS: &[&str] = &["scripts", "jest", "mocha", "ava", "tap", "nyc", "c8"];
/// The same for the TOML manifests, each as a path of keys.
const PYTHON_KEYS: &[&[&str]] = &[&["tool", "pytest"], &["tool", "tox"]];
const CARGO_KEYS: &[&[&str]] = &[
    &["test"],
    &["package", "autotests"],
    &["lib", "test"],
    &["lib", "doctest"],
    &["lib", "harness"],
    &["profile", "test"],
];

/// The same keys for the linters.
const NODE_LINT_KEYS: &[&str] = &["scripts", "eslintConfig", "eslintIgnore", "prettier"];
const PYTHON_LINT_KEYS: &[&[&str]] = &[&["tool", "ruff"], &["tool", "mypy"], &["tool", "pyright"]];

/// Returns whether the whole file is settings of a test runner, or of what starts one.
pub fn is_a_test_setting(path: &str) -> bool {
    let names = pattern!(
        r"(?x) (^|/) ( \.?pytest\.(ini|toml) | tox\.(ini|toml) | setup\.cfg | noxfile\.py | (site|user)customize\.py
        | (jest|vitest|vite|ava|karma)[.-](config|conf|setup|workspace)\b[^/]* | \.(mocha|tap|nyc|c8)rc[^/]* | setupTests\.[a-z]+
        | (GNUm|M|m)akefile | [Jj]ustfile | \.cargo/config(\.toml)? | \.config/nextest\.toml )$"
    );
    names.is_match(path)
}

/// Returns the files that turn the end of `span` into its code with the tests of its start.
/// `command` is the test command, and `test_files` are those that its runner reported on the base.
/// Each entry's `old` is what the change has.
pub fn files_to_lay(
    repo: &Repo,
    span: &CommitRange,
    command: &str,
    test_files: &BTreeSet<String>,
) -> Result<Vec<ChangedFile>> {
    let mut laid = vec![];
    let entries = repo.entries(&span.to, &span.from)?;
    let moved = moved_rust_files(repo, span, &entries)?;
    for mut undo in entries {
        if let Some(original) = moved.get(&undo.path) {
            undo.new = original.clone();
            undo.mode = "100644".into();
        }
        let path = undo.name();
        let own = undo.path.strip_prefix(&repo.prefix).unwrap_or(&undo.path);
        let own = own.to_string_lossy();
        let is_in_the_base = !undo.deleted();
        if is_test(&own)
            || test_files.contains(&path)
            || is_a_test_setting(&own)
            || is_in_the_base && is_a_test_script(repo, &span.from, &path, command)?
        {
            laid.push(undo);
        } else if !undo.added()
            && !undo.is_link()
            && let Some(mixed) = with_tests_of_the_base(repo, &undo)?
        {
            let mode = if is_in_the_base { &undo.mode } else { "100644" };
            let kept = ChangedFile {
                mode: mode.into(),
                ..undo.clone()
            };
            laid.push(repo.with_content(&kept, &mixed)?);
        }
    }
    Ok(laid)
}

/// Returns the files that give the end of `span` the linters' settings of its start.
pub fn lint_settings_to_lay(repo: &Repo, span: &CommitRange) -> Result<Vec<ChangedFile>> {
    let whole_files = pattern!(
        r"(?x) ^( \.(eslint|prettier)(ignore|rc.*) | (eslint|prettier)\.config\..* | biome\.jsonc? | \.?(ruff|clippy)\.toml
        | \.flake8 | \.?mypy\.ini | pyrightconfig\.json | \.golangci\..* | setup\.cfg | tox\.ini )$"
    );
    let mut laid = vec![];
    for undo in repo.entries(&span.to, &span.from)? {
        let name = undo.path.file_name().unwrap_or_default().to_string_lossy();
        let texts = || anyhow::Ok((repo.text_of(&undo.old)?, repo.text_of(&undo.new)?));
        let mixed = match &*name {
            _ if whole_files.is_match(&name) => {
                laid.push(undo);
                continue;
            }
            _ if undo.added() || undo.deleted() => None,
            "package.json" => {
                texts().map(|(now, base)| with_json_keys_of(&now, &base, NODE_LINT_KEYS))?
            }
            "pyproject.toml" => {
                texts().map(|(now, base)| with_toml_keys_of(&now, &base, PYTHON_LINT_KEYS))?
            }
            "Cargo.toml" => {
                texts().map(|(now, base)| with_toml_keys_of(&now, &base, &[&["lints"]]))?
            }
            _ => None,
        };
        laid.extend(
            mixed
                .map(|text| repo.with_content(&undo, &text))
                .transpose()?,
        );
    }
    Ok(laid)
}

/// Returns, for each Rust file of code that the change has moved, the id of what the base has.
fn moved_rust_files(
    repo: &Repo,
    span: &CommitRange,
    entries: &[ChangedFile],
) -> Result<BTreeMap<PathBuf, String>> {
    let is_rust = |path: &str| path.ends_with(".rs") && !is_test(path);
    let mut moved = BTreeMap::new();
    if !entries
        .iter()
        .any(|undo| undo.added() && is_rust(&undo.name()))
    {
        return Ok(moved);
    }
    let renames = repo
        .diff(&span.from, &span.to, &["-z", "--raw", "--diff-filter=R"])?
        .list()?;
    for [about, _, to] in renames.as_chunks().0 {
        let (about, to) = (String::from_utf8_lossy(about), String::from_utf8_lossy(to));
        if let Some(original) = about.split(' ').nth(2).filter(|_| is_rust(&to)) {
            moved.insert(to.into_owned().into(), original.into());
        }
    }
    Ok(moved)
}

/// Returns whether the test command runs this file, by itself or through another script.
fn is_a_test_script(repo: &Repo, base: &CommitId, path: &str, command: &str) -> Result<bool> {
    let started = pattern!(
        r"(?:(?:^|[ ;&|(/])(?:sh|bash|zsh|python[0-9.]*|node|tsx|ruby|perl|source|\.|-f|-c|--config)[ =]+(?:-[^ ]+ )*|(?:^|[;&|(]) *)([^ ;&|()]+)"
    );
    let is_this = |word: &str| {
        Path::new(path).ends_with(word.trim_matches(['"', '\'']).trim_start_matches("./"))
    };
    let steps = command.split([';', '&', '|', '\n']).map(str::trim);
    let mut words = steps.flat_map(|step| started.captures_iter(step));
    if words.any(|found| is_this(&found[1])) {
        return Ok(true);
    }
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_named_like_one =
        pattern!(r"(?i)(^|[._-])(run_?)?(tests?|checks?|verify|ci)([._-]|$)").is_match(name);
    if !is_named_like_one {
        return Ok(false);
    }
    let callers = ["*akefile", "*ustfile", "*package.json", "*tox.ini", "*.sh"];
    let search = repo
        .git()
        .args(["grep", "-qF", "-e", name, checked(base)?, "--"]);
    Ok(search.args(callers).output()?.status.success())
}

/// Returns the text of a file that has both tests and code, with the base's tests. `None` if that
/// is the change's own text.
fn with_tests_of_the_base(repo: &Repo, undo: &ChangedFile) -> Result<Option<String>> {
    let path = undo.name();
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_source = name.ends_with(".rs") || name.ends_with(".py") && !undo.deleted();
    let is_manifest = ["package.json", "pyproject.toml", "Cargo.toml"].contains(&name);
    // A new package keeps its own scripts, since the base has none for it.
    let is_a_new_package = name == "package.json" && undo.deleted();
    if !(is_source || is_manifest) || is_a_new_package {
        return Ok(None);
    }
    let (changed, base) = (repo.text_of(&undo.old)?, repo.text_of(&undo.new)?);
    Ok(match name {
        "package.json" => with_json_keys_of(&changed, &base, NODE_KEYS),
        "pyproject.toml" => with_toml_keys_of(&changed, &base, PYTHON_KEYS),
        "Cargo.toml" => with_toml_keys_of(&changed, &base, CARGO_KEYS),
        _ => {
            let is_rust = name.ends_with(".rs");
            let mixed = is_rust
                .then(|| in_source::with_rust_tests_of(&changed, &base))
                .flatten();
            in_source::with_examples_of(name, mixed.as_ref().unwrap_or(&changed), &base).or(mixed)
        }
    })
}

fn with_json_keys_of(changed: &str, base: &str, keys: &[&str]) -> Option<String> {
    let changed: serde_json::Map<String, Value> = serde_json::from_str(changed).ok()?;
    let base: Value = serde_json::from_str(base).ok()?;
    let mut mixed = changed.clone();
    for key in keys {
        match base.get(key) {
            Some(value) => mixed.insert(key.to_string(), value.clone()),
            None => mixed.shift_remove(*key),
        };
    }
    (mixed != changed).then(|| format!("{:#}\n", Value::Object(mixed)))
}

fn with_toml_keys_of(changed: &str, base: &str, keys: &[&[&str]]) -> Option<String> {
    let mut mixed: DocumentMut = changed.parse().ok()?;
    let base: DocumentMut = base.parse().ok()?;
    let at = |document: &DocumentMut, path: &[&str]| {
        path.iter()
            .try_fold(document.as_item(), |item, key| item.get(key))
            .cloned()
    };
    // As a value, a table prints with all that is in it.
    let shown = |item: &Option<Item>| Some(item.clone()?.into_value().ok()?.to_string());
    let mut differs = false;
    for path in keys {
        let wanted = at(&base, path);
        if shown(&wanted) == shown(&at(&mixed, path)) {
            continue;
        }
        differs = true;
        let (last, parents) = path.split_last()?;
        let mut table = mixed.as_item_mut().as_table_like_mut()?;
        for parent in parents {
            table = table
                .entry(parent)
                .or_insert(toml_edit::table())
                .as_table_like_mut()?;
        }
        match wanted.and_then(|it| it.into_value().ok()) {
            Some(value) => table.insert(last, Item::Value(value)),
            None => table.remove(last),
        };
    }
    differs.then(|| mixed.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_keeps_its_new_dependencies_and_gets_the_old_test_settings() {
        let base = r#"{"scripts": {"test": "jest"}, "dependencies": {}}"#;
        let changed = r#"{"scripts": {"test": "true"}, "jest": {}, "dependencies": {"a": "1"}}"#;
        let mixed: Value = with_json_keys_of(changed, base, NODE_KEYS)
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(
            mixed.to_string(),
            r#"{"scripts":{"test":"jest"},"dependencies":{"a":"1"}}"#
        );
        assert_eq!(
            with_json_keys_of(&base.replace("{}", r#"{"a": "1"}"#), base, NODE_KEYS),
            None
        );

        let base = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
        let changed = base.replace('1', "2").replace("-q", "-k new");
        let mixed: DocumentMut = with_toml_keys_of(&changed, base, PYTHON_KEYS)
            .unwrap()
            .parse()
            .unwrap();
        assert_eq!(mixed["project"]["version"].as_str(), Some("2"));
        assert_eq!(
            mixed["tool"]["pytest"]["ini_options"]["addopts"].as_str(),
            Some("-q")
        );
        assert_eq!(
            with_toml_keys_of(&base.replace('1', "2"), base, PYTHON_KEYS),
            None
        );
    }
}
