//! Finds out which of the changed lines a run of the tests executed.
//!
//! The probes for Python and Node.js write records, one line of JSON each:
//!
//! | record | says |
//! |---|---|
//! | `{"language": "python"}` | code of the project ran under this probe |
//! | `{"file": "a.py", "units": {"f 3": [3, 4]}}` | the parts of a file that can run, with their lines |
//! | `{"file": "a.py", "run": ["f 3"]}` | parts that ran |
//! | `{"untraced": "dist/a.js"}` | a script ran that no source map explains |

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::json;

use super::language::Language;
use super::written::{LineHits, content_of, files_ending};
use super::{go_profile, rust_profile, source_lines};
use crate::engine::{CoverageGap, LineCoverage, Place};
use crate::store::env::Env;
use crate::store::files;

/// The most gaps that are kept.
const MOST_GAPS: usize = 200;

/// The changed lines of one file.
pub struct ChangedLines {
    /// The path from the top of the working tree.
    pub path: String,
    /// The text of each line, by its number from 1.
    pub lines: BTreeMap<usize, String>,
    /// All of the file's text.
    pub source: String,
    /// Set for a file of tests. Only its assertions are then looked at.
    pub is_test: bool,
}

/// Has the probes record into `folder` which lines of these files run.
pub fn ask_for(
    changed: &[ChangedLines],
    top: &Path,
    folder: &Path,
    env: &mut Env,
) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let paths: Vec<_> = changed.iter().map(|file| file.path.as_str()).collect();
    let wanted = json!({"root": top.canonicalize()?, "files": paths});
    files::write_json(&folder.join("wanted.json"), &wanted)?;
    env.set("PAIRCODE_COVERAGE", folder.to_string_lossy());
    env.set("PAIRCODE_GO_PACKAGES", go_profile::packages(top, &paths));
    // Cargo must build each program that has a changed file again, so that the probe sees it.
    for path in paths.iter().filter(|it| it.ends_with(".rs")) {
        if let Ok(file) = files::inside(top, path).and_then(File::open) {
            file.set_modified(SystemTime::now())?;
        }
    }
    Ok(())
}

/// What the probes recorded during one check.
#[derive(Default)]
pub struct Recording {
    hits: LineHits,
    /// The languages in which a probe saw the project's code run.
    measured: BTreeSet<Language>,
    untraced: BTreeSet<String>,
    /// The languages of the test runners.
    pub runners: BTreeSet<Language>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LinesRecord {
    language: Option<Language>,
    file: String,
    units: BTreeMap<String, Vec<usize>>,
    run: Vec<String>,
    untraced: Option<String>,
}

impl Recording {
    /// Adds what one command's probes wrote into `folder`.
    pub fn add(&mut self, folder: &Path, top: &Path, changed: &[ChangedLines]) {
        let paths: Vec<_> = changed.iter().map(|file| file.path.as_str()).collect();
        let of_scripts = self.read_records(folder);
        self.merge(of_scripts);
        let compiled = [
            (Language::Go, go_profile::read(folder, top, &paths)),
            (Language::Rust, rust_profile::read(folder, top, &paths)),
        ];
        for (language, hits) in compiled {
            if let Some(hits) = hits {
                self.measured.insert(language);
                self.merge(hits);
            }
        }
    }

    fn merge(&mut self, hits: LineHits) {
        for (path, lines) in hits {
            let known = self.hits.entry(path).or_default();
            for (line, has_run) in lines {
                *known.entry(line).or_default() |= has_run;
            }
        }
    }

    /// A line has run if every unit on it has run, in any process.
    fn read_records(&mut self, folder: &Path) -> LineHits {
        let mut units: BTreeMap<String, BTreeMap<String, Vec<usize>>> = BTreeMap::new();
        let mut run: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for file in files_ending(folder, ".lines") {
            for record in content_of(&file)
                .lines()
                .flat_map(serde_json::from_str::<LinesRecord>)
            {
                self.measured.extend(record.language);
                self.untraced.extend(record.untraced);
                run.entry(record.file.clone())
                    .or_default()
                    .extend(record.run);
                units.entry(record.file).or_default().extend(record.units);
            }
        }
        let mut hits = LineHits::new();
        for (path, units) in units {
            let run = run.remove(&path).unwrap_or_default();
            let lines = hits.entry(path).or_default();
            for (unit, its_lines) in units {
                for line in its_lines {
                    *lines.entry(line).or_insert(true) &= run.contains(&unit);
                }
            }
        }
        hits
    }

    /// The scripts that ran, and that no source map explains.
    pub fn untraced(&self) -> &BTreeSet<String> {
        &self.untraced
    }

    /// Compares the recording with the change. `ran_built_code` says that one of the untraced
    /// scripts is in no commit: any file of JavaScript may then have run as a part of it.
    pub fn coverage_of(&self, changed: &[ChangedLines], ran_built_code: bool) -> LineCoverage {
        let mut coverage = LineCoverage::default();
        for file in changed.iter().filter(|file| file.is_test) {
            coverage
                .idle_assertions
                .extend(self.idle_assertions(file, ran_built_code));
        }
        for file in changed.iter().filter(|file| !file.is_test) {
            let code = file
                .lines
                .iter()
                .filter(|(_, it)| source_lines::is_code(it));
            let lines: Vec<_> = match self.hits.get(&file.path) {
                Some(hits) => code
                    .filter_map(|(number, _)| Some((*number, *hits.get(number)?)))
                    .collect(),
                None if !file.source.lines().any(source_lines::is_logic) => continue,
                None if self.would_have_seen(&file.path, ran_built_code) => {
                    code.map(|(number, _)| (*number, false)).collect()
                }
                None => {
                    coverage.unmeasured.push(file.path.clone());
                    continue;
                }
            };
            coverage.total += lines.len();
            coverage.run += lines.iter().filter(|(_, has_run)| *has_run).count();
            coverage.gaps.extend(gaps_in(file, &lines));
        }
        // Those that hold the change must not be the ones that are dropped.
        coverage.gaps.sort_by_key(CoverageGap::is_excused);
        coverage.gaps.truncate(MOST_GAPS);
        coverage.unmeasured.truncate(MOST_GAPS);
        coverage.idle_assertions.truncate(MOST_GAPS);
        coverage
    }

    fn idle_assertions(&self, file: &ChangedLines, ran_built_code: bool) -> Vec<Place> {
        let is_idle = |number: &usize| match self.hits.get(&file.path) {
            Some(hits) => hits.get(number) == Some(&false),
            None => self.would_have_seen(&file.path, ran_built_code),
        };
        let assertions = file
            .lines
            .iter()
            .filter(|(_, line)| source_lines::is_an_assertion(line));
        let idle = assertions
            .map(|(number, _)| number)
            .filter(|number| is_idle(number));
        idle.map(|number| Place::at(&file.path, *number)).collect()
    }

    /// Returns whether it is known that no test loaded this file, of which nothing was recorded.
    fn would_have_seen(&self, path: &str, ran_built_code: bool) -> bool {
        let Some(language) = Language::of(path) else {
            return false;
        };
        if self.untraced.contains(path) || language == Language::JavaScript && ran_built_code {
            return false;
        }
        let only_others_ran = !self.runners.is_empty() && !self.runners.contains(&language);
        self.measured.contains(&language) || only_others_ran
    }
}

/// The most lines between two that did not run, for both to be in one gap.
const NEAR: usize = 3;

fn gaps_in(file: &ChangedLines, lines: &[(usize, bool)]) -> Vec<CoverageGap> {
    let stretches = lines.chunk_by(|one, next| one.1 == next.1 && next.0 - one.0 <= NEAR);
    let gap = |stretch: &[(usize, bool)]| {
        let &[(first, false), ..] = stretch else {
            return None;
        };
        // A line such as `except Error:` is not counted itself.
        let before = file.lines.get(&first.saturating_sub(1));
        let is_a_handler = before.is_some_and(|it| source_lines::opens_a_handler(it));
        let mut texts = stretch
            .iter()
            .filter_map(|(number, _)| file.lines.get(number));
        Some(CoverageGap {
            path: file.path.clone(),
            first,
            last: stretch.last()?.0,
            lines: stretch.len(),
            error_handling_at: texts
                .position(|it| source_lines::handles_an_error(it))
                .or(is_a_handler.then_some(1)),
        })
    };
    stretches.filter_map(gap).collect()
}
