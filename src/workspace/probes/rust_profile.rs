//! Reads the counters that Rust's `-Cinstrument-coverage` writes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use llvm_profparser::{CoverageMapping, merge_profiles};

use super::written::{LineHits, content_of, files_ending};

/// A region that claims more lines than this is not from the compiler.
const LONGEST_REGION: usize = 100_000;

/// Returns the lines of these files. `None` if no program wrote counters that can be read.
pub fn read(folder: &Path, top: &Path, paths: &[&str]) -> Option<LineHits> {
    let profiles = files_ending(folder, ".profraw");
    if profiles.is_empty() {
        return None;
    }
    let top = top.canonicalize().ok()?;
    let mut programs = files_ending(folder, ".program");
    let compiled = files_ending(folder, ".rustc");
    let compiled = compiled.iter().filter_map(|it| program_of(&content_of(it)));
    programs.extend(compiled.filter(|program| program.starts_with(&top) && program.is_file()));
    // The parser panics on some files that it does not understand.
    let parse = || hits_in(&profiles, &programs, &top, paths);
    let hits = std::panic::catch_unwind(parse).ok()?;
    hits.inspect_err(|error| tracing::warn!("Rust's counters cannot be read: {error:#}"))
        .ok()
}

/// Returns the program that the compiler writes when it has these arguments, one on each line.
fn program_of(arguments: &str) -> Option<PathBuf> {
    let after = |flag: &str| arguments.lines().skip_while(|it| *it != flag).nth(1);
    let suffix = arguments
        .lines()
        .find_map(|it| it.strip_prefix("extra-filename="));
    let name = format!("{}{}", after("--crate-name")?, suffix.unwrap_or_default());
    Path::new(after("--out-dir")?)
        .join(name)
        .canonicalize()
        .ok()
}

fn hits_in(
    profiles: &[PathBuf],
    programs: &[PathBuf],
    top: &Path,
    paths: &[&str],
) -> Result<LineHits> {
    let wanted = |file: &Path| {
        let file = top.join(file).canonicalize().ok()?;
        paths.iter().find(|path| top.join(path) == file)
    };
    let counters = merge_profiles(profiles)?;
    let mapping = CoverageMapping::new(programs, &counters, true)?;
    let report = mapping.generate_subreport(|files| files.iter().any(|it| wanted(it).is_some()))?;
    let mut hits = LineHits::new();
    for (file, regions) in &report.files {
        let Some(path) = wanted(file) else { continue };
        let lines = hits.entry(path.to_string()).or_default();
        for (region, count) in &regions.hits {
            for line in (region.line_start..=region.line_end).take(LONGEST_REGION) {
                *lines.entry(line).or_default() |= *count > 0;
            }
        }
    }
    Ok(hits)
}
