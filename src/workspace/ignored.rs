//! Finds the files that git ignores and that were written during a job. No checkpoint holds them,
//! yet a test may need them.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use chrono::DateTime;

use super::patterns::Patterns;
use super::repo::Repo;
use super::snapshot;
use super::source_files::{is_installed, is_source};
use crate::engine::{IgnoredSource, KeptOut, Time};
use crate::store::{Project, files, gates};
use crate::text::{self, pattern};

/// The most ignored source files shown to reviewers. Past this or `MOST_BYTES` none is shown, which
/// blocks their approval.
const MOST_SOURCES: usize = 50;
pub(super) const MOST_BYTES: u64 = 200_000;
/// How many entries of one ignored folder are looked at.
const MOST_ENTRIES: usize = 20_000;
const MOST_NAMED: usize = 20;
const MOST_HELD_BACK: usize = 2000;

/// The ignored files that were written during a job.
#[derive(Default)]
pub struct WrittenIgnoredFiles {
    pub sources: Vec<IgnoredSource>,
    /// Build output and data, each named by the ignored file or folder that holds it.
    pub others: Vec<String>,
    /// The written files that had been brought into the copy.
    pub brought_files: Vec<String>,
    /// A note that is set when there are too many sources to show.
    pub unseen: Option<String>,
}

/// Lists what git ignores. A wholly ignored folder is one entry, which ends in `/`.
fn list(repo: &Repo) -> Result<Vec<Vec<u8>>> {
    let git = repo.git().args([
        "ls-files",
        "-z",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
        "--",
    ]);
    git.args(snapshot::pathspecs(repo)).list()
}

/// Lists what git ignores, apart from caches and paircode's own files.
pub(super) fn users_entries(repo: &Repo) -> Result<Vec<String>> {
    let entries = list(repo)?.into_iter();
    let entries = entries.filter_map(|path| String::from_utf8(path).ok());
    let is_ours = |path: &Path| {
        let is_gate = path
            .file_name()
            .is_some_and(|it| gates::is_gate(&it.to_string_lossy()));
        is_gate || path.ends_with(Project::DIR) || repo.own_state.as_deref() == Some(path)
    };
    Ok(entries
        .filter(|path| !is_cache(path) && !is_ours(Path::new(path)))
        .collect())
}

/// Returns the first of [`users_entries`], as many as a base checkpoint records.
pub(super) fn to_hold_back(repo: &Repo) -> Result<Vec<String>> {
    let mut entries = users_entries(repo)?;
    entries.truncate(MOST_HELD_BACK);
    Ok(entries)
}

/// Returns whether the path is a cache or an intermediate build file, which nobody would miss.
pub(super) fn is_cache(path: &str) -> bool {
    let caches = pattern!(
        r"(?x-u) (^|/) (__pycache__ | \.\w*cache | \.gradle | \.tox | \.DS_Store | \.coverage) (/|$)
        | \.(o|d|a|class|pyc|map|tsbuildinfo|sw[op]|pid)$ | \.egg-info/"
    );
    caches.is_match(path)
}

/// Returns whether the entry is in a folder that an installer or a build can make again.
pub(super) fn is_rebuilt(top: &Path, entry: &str) -> bool {
    let outputs = pattern!(
        r"(?x-u)(^|/)( build | _build | dist | target | obj | coverage | htmlcov | \.next | \.nuxt
        | \.svelte-kit | \.output | \.turbo | \.angular )/"
    );
    outputs.is_match(entry) || is_installed(&top.join(entry))
}

/// Returns the ignored `paths` that a compiler or a generator made.
pub(super) fn made_by_a_tool(repo: &Repo, paths: &[String]) -> Result<HashSet<String>> {
    let mut compiled = CompiledStems { repo, stems: None };
    let mut made = HashSet::new();
    for path in paths {
        let is_generated = is_source(path) && !is_written_by_hand(&repo.top.join(path), path);
        if is_generated || is_a_library(path) || compiled.has_source_of(path)? {
            made.insert(path.clone());
        }
    }
    Ok(made)
}

/// Returns whether any of the files was built from the checkout's code. In a copy, such a file
/// would be used instead of the copy's own build.
pub(super) fn is_build_output(repo: &Repo, files: &[PathBuf]) -> Result<bool> {
    let mut compiled = CompiledStems { repo, stems: None };
    for path in files.iter().map(|file| file.to_string_lossy()) {
        if is_rebuilt(&repo.top, &path) || is_a_library(&path) || compiled.has_source_of(&path)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_a_library(path: &str) -> bool {
    pattern!(r"\.(so|dylib|node|wasm)$").is_match(path)
}

/// Finds the ignored files that were written after `since`. Kept-out files count as ignored.
pub fn written_since(
    repo: &Repo,
    since: Time,
    kept_out: &[KeptOut],
) -> Result<WrittenIgnoredFiles> {
    let mut sources = BTreeSet::new();
    let mut others = BTreeSet::new();
    let mut brought_files = BTreeSet::new();
    let mut compiled = CompiledStems { repo, stems: None };
    let brought = Patterns::new(Path::new(""), repo.brought().lines());
    // A file keeps its modification time when it is brought into a copy.
    let is_as_it_was_brought = |file: &Path| {
        let modified = repo.top.join(file).metadata().and_then(|it| it.modified());
        brought.match_file(file) && modified.is_ok_and(|time| Time::from(time) <= since)
    };
    let kept_out = kept_out.iter().map(|it| it.path.clone().into_bytes());
    for ignored in list(repo)?.into_iter().chain(kept_out) {
        let ignored = Path::new(OsStr::from_bytes(&ignored));
        if is_in_a_cache_that_ignores_itself(repo, ignored) {
            continue;
        }
        let (files, saw_all) = written_below(repo, ignored, since);
        if !saw_all {
            others.insert(format!("{} (too large to look through)", ignored.display()));
        }
        for file in files.into_iter().filter(|file| !is_as_it_was_brought(file)) {
            let name = file.to_string_lossy().into_owned();
            if brought.match_file(&file) {
                brought_files.insert(name.clone());
            }
            if is_written_by_hand(&repo.top.join(&file), &name) && !compiled.has_source_of(&name)? {
                sources.insert(name);
            } else {
                others.insert(ignored.display().to_string());
            }
        }
    }
    let mut written = WrittenIgnoredFiles {
        others: others.into_iter().take(MOST_NAMED).collect(),
        brought_files: brought_files.into_iter().take(MOST_NAMED).collect(),
        ..WrittenIgnoredFiles::default()
    };
    let bytes: u64 = sources
        .iter()
        .filter_map(|path| repo.top.join(path).metadata().ok())
        .map(|meta| meta.len())
        .sum();
    if sources.len() > MOST_SOURCES || bytes > MOST_BYTES {
        let (count, some) = (
            text::count(sources.len(), "source file"),
            text::list(sources.iter().take(3), ", "),
        );
        written.unseen = Some(format!(
            "{count} that git ignores, which are too much to show ({some})"
        ));
        return Ok(written);
    }
    for path in sources {
        let hash = hash(&fs::read(repo.top.join(&path)).unwrap_or_default());
        written.sources.push(IgnoredSource { path, hash });
    }
    Ok(written)
}

/// Returns the file's text, unless it has changed since the checkpoint.
pub fn read(repo: &Repo, source: &IgnoredSource) -> Option<String> {
    let bytes = fs::read(files::inside(&repo.top, &source.path).ok()?).ok()?;
    (hash(&bytes) == source.hash).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

fn hash(bytes: &[u8]) -> String {
    text::sha256(bytes)[..16].into()
}

/// Returns whether the entry is in a cache folder that has its own `.gitignore`, as Ruff's does.
/// Git lists the contents of such a folder, and not the folder.
fn is_in_a_cache_that_ignores_itself(repo: &Repo, entry: &Path) -> bool {
    let Some(parent) = entry.parent().filter(|parent| *parent != Path::new("")) else {
        return false;
    };
    let folder = repo.top.join(parent);
    is_beside_the_point(&folder) && folder.join(".gitignore").exists()
}

/// Returns the files at or below `start` that were written after `since`, and whether the search
/// was complete.
fn written_below(repo: &Repo, start: &Path, since: Time) -> (Vec<PathBuf>, bool) {
    let mut written = vec![];
    let mut to_visit = vec![start.to_owned()];
    for _ in 0..MOST_ENTRIES {
        let Some(path) = to_visit.pop() else { break };
        let full = repo.top.join(&path);
        let Ok(meta) = full.symlink_metadata() else {
            continue;
        };
        if is_beside_the_point(&full) || repo.own_state.as_ref() == Some(&path) {
            continue;
        }
        // Unlike the modification time, the ctime cannot be set back.
        let changed = DateTime::from_timestamp(meta.ctime(), meta.ctime_nsec() as u32);
        if meta.is_dir() {
            to_visit.extend(files::names(&full).into_iter().map(|name| path.join(name)));
        } else if meta.is_file() && changed > Some(since) {
            written.push(path);
        }
    }
    (written, to_visit.is_empty())
}

/// Returns whether the path is an installed dependency, a cache, a log or one of paircode's files.
fn is_beside_the_point(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let known = pattern!(
        r"(?x)^( node_modules | \.venv | \.git | \.gradle | \.tox | __pycache__ | \.\w*cache | .*\.egg-info
        | .*\.(log|pyc|sw[op]) | nohup\.out | \.DS_Store | \.coverage | CACHEDIR\.TAG | \.rustc_info\.json )$"
    );
    let is_marked = |dir: &Path| {
        ["CACHEDIR.TAG", "pyvenv.cfg"]
            .iter()
            .any(|mark| dir.join(mark).exists())
    };
    let in_marked_folder = path
        .parent()
        .is_some_and(|parent| parent.ends_with("target") && is_marked(parent));
    known.is_match(&name)
        || name == Project::DIR
        || gates::is_gate(&name)
        || is_marked(path)
        || in_marked_folder
}

/// Returns whether the file is code, and neither its folder nor its start says that a tool made it.
fn is_written_by_hand(full: &Path, name: &str) -> bool {
    let output_folders = pattern!(
        r"(?x)(^|/)( build | _build | dist | out | target | obj | coverage | htmlcov | site | vendor | deps | gen
        | generated | __generated__ | \.next | \.nuxt | \.svelte-kit | \.output | \.turbo | \.angular )/"
    );
    if output_folders.is_match(name) {
        return false;
    }
    let mut start = vec![];
    let _ = fs::File::open(full).and_then(|file| file.take(500).read_to_end(&mut start));
    let says_generated = pattern!(r"(?i)@generated|generated by|auto-?generated|do not edit");
    (is_source(name) || start.starts_with(b"#!"))
        && !says_generated.is_match(&String::from_utf8_lossy(&start))
}

/// The stems of the project's files that compile to JavaScript or CSS. They are listed on first
/// use.
struct CompiledStems<'a> {
    repo: &'a Repo,
    stems: Option<HashSet<String>>,
}

impl CompiledStems<'_> {
    fn has_source_of(&mut self, path: &str) -> Result<bool> {
        if !pattern!(r"\.([cm]?js|d\.[cm]?ts|css)$").is_match(path) {
            return Ok(false);
        }
        if self.stems.is_none() {
            let git = self.repo.git().args([
                "ls-files", "-z", "--", "*.ts", "*.tsx", "*.mts", "*.jsx", "*.scss",
            ]);
            self.stems = Some(
                git.list()?
                    .iter()
                    .map(|path| stem(&String::from_utf8_lossy(path)))
                    .collect(),
            );
        }
        Ok(self
            .stems
            .as_ref()
            .is_some_and(|stems| stems.contains(&stem(path))))
    }
}

fn stem(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.split('.').next().unwrap_or_default().to_owned()
}
