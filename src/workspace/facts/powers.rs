//! Finds where a change alters what runs with the user's or CI's rights, or where packages come
//! from.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::inspected::{InspectedChange, remark, remark_naming};
use crate::engine::{FileRemark, FileTrait, Place};
use crate::text::pattern;
use crate::workspace::entry::ChangedFile;
use crate::workspace::file_change::FileChange;
use crate::workspace::locks;

/// The scripts of package.json that run by themselves on an install or a release.
const INSTALL_SCRIPTS: &[&str] = &[
    "preinstall",
    "install",
    "postinstall",
    "prepare",
    "preprepare",
    "postprepare",
    "prepack",
    "postpack",
    "prepublish",
    "prepublishOnly",
    "publish",
    "postpublish",
    "dependencies",
];
const DEPENDENCY_KEYS: &[&str] = &[
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "overrides",
    "resolutions",
    "pnpm",
];

/// Returns what any change to this file is, if its name alone says so.
fn by_name(path: &str) -> Option<FileTrait> {
    let ci = pattern!(
        r"(?x) ^\.(github|gitea|forgejo)/(workflows|actions|scripts)/ | ^\.(ci|circleci|buildkite|woodpecker)/
        | (^|/)(\.(gitlab-ci|travis|drone|cirrus|readthedocs)|\.?appveyor|(azure|bitbucket)-pipelines|cloudbuild|action)\.ya?ml$
        | (^|/)(Jenkinsfile|CODEOWNERS)$ | ^\.github/dependabot\."
    );
    let hooks = pattern!(
        r"(?x) (^|/)\.(husky|githooks|devcontainer|claude|codex|gemini)/
        | (^|/)(\.pre-commit-config\.ya?ml|\.?lefthook[^/]*|\.lintstagedrc[^/]*|\.envrc|\.mcp\.json|opencode\.jsonc?|\.vscode/(tasks|settings)\.json)$"
    );
    let sources = pattern!(
        r"(?x) (^|/)(\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|bunfig\.toml|pip\.(conf|ini)|uv\.toml|\.cargo/config(\.toml)?|\.gitmodules)$"
    );
    let kinds = [
        (ci, FileTrait::Ci),
        (hooks, FileTrait::Hook),
        (sources, FileTrait::PackageSource),
        (
            pattern!(r"(^|/)(binding\.gyp|[^/]+\.pth)$"),
            FileTrait::InstallScript,
        ),
    ];
    let found = kinds.into_iter().find(|(names, _)| names.is_match(path));
    found.map(|(_, what)| what)
}

/// Returns what a new line of this manifest is, if it names a source or runs on an install.
fn by_line(path: &str, line: &str) -> Option<FileTrait> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let source = match name {
        "Cargo.toml" => pattern!(r"(^|[ {,.])(git|registry|registry-index) *=|^\[(patch|replace)"),
        "go.mod" => pattern!(r"=>"),
        "pyproject.toml" | "Pipfile" => {
            pattern!(r"(^|[ {,])(git|url|(extra-)?index(-url)?|find-links) *=|@ *[a-z+]+://")
        }
        "Gemfile" => pattern!(r"^ *source |\b(git|github|source):"),
        "setup.py" => {
            let runs =
                pattern!(r"\b(cmdclass|subprocess|os\.system|exec|eval|urllib|dependency_links)\b");
            return runs.is_match(line).then_some(FileTrait::InstallScript);
        }
        _ if pattern!(r"(requirements|constraints)[^.]*\.(txt|in)$").is_match(path) => {
            pattern!(r"^[^#]*(://|--(extra-)?index-url|--find-links|--trusted-host)|^-[if] ")
        }
        _ => return None,
    };
    source.is_match(line).then_some(FileTrait::PackageSource)
}

impl InspectedChange<'_> {
    pub(super) fn powers(&self, left_out: &[&String]) -> Result<Vec<FileRemark>> {
        // A file that is in no commit still reaches the checkout with a merge back.
        let powerful = left_out
            .iter()
            .filter_map(|path| Some(remark(by_name(path)?, Place::file(path))));
        let mut remarks: Vec<_> = powerful.collect();
        for entry in &self.entries {
            let path = entry.name();
            let file = self.file(&path).filter(|file| !file.deleted());
            let is_submodule = entry.mode == ChangedFile::GITLINK;
            let drops_a_lock = entry.deleted() && locks::is_a_lock_file(&path);
            let what = by_name(&path)
                .or((is_submodule || drops_a_lock).then_some(FileTrait::PackageSource));
            if let Some(what) = what.or_else(|| {
                self.is_cargos_build_script(&entry.path)
                    .then_some(FileTrait::InstallScript)
            }) {
                let first = file.and_then(|it| it.edits().first().copied());
                remarks.push(remark(
                    what,
                    first.map_or(Place::file(&path), |it| Place::at(&path, it)),
                ));
            }
            let Some(file) = file else { continue };
            for (number, line) in file.new_lines() {
                remarks.extend(
                    by_line(&path, line).map(|what| remark(what, Place::at(&path, number))),
                );
            }
            if path.rsplit('/').next() == Some("package.json") {
                remarks.extend(self.in_node_manifest(entry, file)?);
            }
            let Some(lock) = &file.lock else { continue };
            let of_lock = [
                (FileTrait::PackageSource, &lock.new_sources),
                (FileTrait::SwappedPackage, &lock.swapped),
            ];
            for (what, names) in of_lock.into_iter().filter(|(_, names)| !names.is_empty()) {
                remarks.push(remark_naming(what, Place::file(&path), names));
            }
        }
        Ok(remarks)
    }

    fn is_cargos_build_script(&self, path: &Path) -> bool {
        let manifest = path.with_file_name("Cargo.toml");
        path.ends_with("build.rs")
            && self
                .repo
                .has_path(&self.span.to, &manifest.to_string_lossy())
    }

    fn in_node_manifest(&self, entry: &ChangedFile, file: &FileChange) -> Result<Vec<FileRemark>> {
        let read = |id| anyhow::Ok(self.repo.text_of(id)?.parse::<Value>().unwrap_or_default());
        let (old, new) = (read(&entry.old)?, read(&entry.new)?);
        let place_of = |text: &str| {
            let found = file
                .new_lines()
                .into_iter()
                .find(|(_, line)| line.contains(text));
            found.map_or(Place::file(&file.path), |(number, _)| {
                Place::at(&file.path, number)
            })
        };
        let mut remarks = vec![];
        for name in INSTALL_SCRIPTS {
            if !new["scripts"][name].is_null() && new["scripts"][name] != old["scripts"][name] {
                remarks.push(remark(
                    FileTrait::InstallScript,
                    place_of(&format!("\"{name}\"")),
                ));
            }
        }
        // A plain range of versions has neither a colon nor a slash.
        let elsewhere = pattern!(r#":("[^"]*[:/][^"]*")"#);
        for key in DEPENDENCY_KEYS {
            let before = old[key].to_string();
            for found in elsewhere.captures_iter(&new[key].to_string()) {
                let is_of_the_project = pattern!("^\"(workspace|catalog):").is_match(&found[1]);
                if !is_of_the_project && !before.contains(&found[1]) {
                    remarks.push(remark(FileTrait::PackageSource, place_of(&found[1])));
                }
            }
        }
        Ok(remarks)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("Cargo.toml", "pad = { git = \"https://a.example/pad\" }", true)]
    #[case("Cargo.toml", "repository = \"https://a.example/shop\"", false)]
    #[case("go.mod", "replace a.example/pad => b.example/pad v1.0.0", true)]
    #[case("go.mod", "require a.example/pad v1.0.0", false)]
    #[case(
        "api/requirements-dev.txt",
        "--extra-index-url https://a.example",
        true
    )]
    #[case("requirements.txt", "pad==1.0  # see https://a.example", false)]
    #[case("pyproject.toml", "  \"pad @ git+https://a.example/pad\",", true)]
    #[case("pyproject.toml", "Homepage = \"https://a.example\"", false)]
    fn a_manifest_names_a_source_only_where_packages_are_fetched(
        #[case] path: &str,
        #[case] line: &str,
        #[case] does: bool,
    ) {
        assert_eq!(
            by_line(path, line),
            does.then_some(FileTrait::PackageSource)
        );
    }
}
