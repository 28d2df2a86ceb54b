//! Finds the files that the checkout has and a copy lacks, since the tests may need them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::named_files::BESIDE;
use crate::engine::{Need, Suspect};
use crate::store::files;
use crate::text::pattern;
use crate::workspace::credentials::{holds_a_key, is_named_like_credentials};
use crate::workspace::kept_out::SIZE_LIMIT;
use crate::workspace::patterns::Patterns;
use crate::workspace::repo::Repo;
use crate::workspace::source_files::is_installed;
use crate::workspace::{ignored, snapshot};

/// A folder with more files than this is suggested as a whole, not file by file.
const MOST_ONE_BY_ONE: usize = 20;
/// A folder with more files than this is not safe to bring in without asking.
const MOST_SAFE_FILES: usize = 2000;
/// A file or folder larger than this is tried only if the failing run names it.
const MOST_BYTES_UNNAMED: u64 = 200_000_000;

/// Lists the missing files that could explain a failing run's `output`, the safe ones first. The
/// index of `checkout` holds what a copy gets anyway. Files that an agent wrote are left out.
pub fn suspects(
    checkout: &Repo,
    denied: &Patterns,
    agents_files: &[String],
    output: &str,
) -> Result<Vec<Suspect>> {
    let mut suspects = beside(checkout, output);
    let mut entries = snapshot::outside_the_index(checkout)?;
    let tracked = checkout.tracked_files()?.into_iter().map(PathBuf::from);
    entries.extend(tracked.filter(|path| denied.match_file(path)));
    for entry in entries {
        let name = entry.to_string_lossy();
        let is_cache = ignored::is_cache(&format!("{name}/")) && !name.ends_with(".egg-info");
        let is_made_again =
            is_cache || ignored::is_cache(&name) || is_installed(&checkout.top.join(&entry));
        let is_an_agents = agents_files
            .iter()
            .any(|it| Path::new(it).starts_with(&entry));
        if is_made_again || is_an_agents || !entry.starts_with(&checkout.prefix) {
            continue;
        }
        let inside: Vec<_> = files::below(&checkout.top, &entry)
            .take(MOST_SAFE_FILES + 1)
            .collect();
        let is_output = ignored::is_rebuilt(&checkout.top, &format!("{name}/"));
        if inside.len() > MOST_ONE_BY_ONE || is_output {
            suspects.extend(judge(checkout, denied, &entry, &inside, output)?);
            continue;
        }
        for file in &inside {
            suspects.extend(judge(
                checkout,
                denied,
                file,
                std::slice::from_ref(file),
                output,
            )?);
        }
    }
    suspects.sort_by_key(|suspect| !suspect.need.is_safe());
    Ok(suspects)
}

fn judge(
    checkout: &Repo,
    denied: &Patterns,
    entry: &Path,
    inside: &[PathBuf],
    output: &str,
) -> Result<Option<Suspect>> {
    let size = |file: &PathBuf| checkout.top.join(file).metadata().map_or(0, |it| it.len());
    let bytes: u64 = inside.iter().map(size).sum();
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let is_named = output.contains(&*name);
    if bytes > MOST_BYTES_UNNAMED && !is_named {
        return Ok(None);
    }
    let is_private = |file: &PathBuf| {
        let by_name = is_named_like_credentials(&file.to_string_lossy()) || denied.match_file(file);
        by_name || holds_a_key(&checkout.top.join(file))
    };
    let is_small = bytes <= SIZE_LIMIT && inside.len() <= MOST_SAFE_FILES;
    let is_safe =
        is_small && !inside.iter().any(is_private) && !ignored::is_build_output(checkout, inside)?;
    let pattern = pattern_for(entry.strip_prefix(&checkout.prefix)?);
    let need = if is_safe {
        Need::SafeFile(pattern)
    } else {
        Need::File(pattern)
    };
    Ok(Some(Suspect { need, is_named }))
}

fn pattern_for(path: &Path) -> String {
    let path = path.to_string_lossy();
    let literal = pattern!(r"[\\*?\[{}!#]").replace_all(&path, r"\$0");
    let anchor = if path.contains('/') { "" } else { "/" };
    format!("{anchor}{literal}")
}

/// Returns the folders beside the checkout that `output` names. A link to one is safe, since the
/// folder can already be read by its own path.
fn beside(checkout: &Repo, output: &str) -> Vec<Suspect> {
    let Some(parent) = checkout.top.parent() else {
        return vec![];
    };
    let is_wanted = |name: &String| {
        let folder = parent.join(name);
        output.contains(&format!("/{name}")) && folder.is_dir() && folder != checkout.top
    };
    let suspect = |name| Suspect {
        need: Need::SafeFile(format!("{BESIDE}{name}")),
        is_named: true,
    };
    files::names(parent)
        .into_iter()
        .filter(is_wanted)
        .map(suspect)
        .collect()
}
