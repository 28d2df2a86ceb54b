//! Reads the profiles of `go test -coverprofile`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::written::{LineHits, content_of, files_ending};
use crate::text::{self, pattern};

/// A block that claims more lines than this is not from Go.
const LONGEST_BLOCK: usize = 100_000;

/// Returns the name that Go has for a file: its module's path, and then its own in the module.
fn import_path(top: &Path, path: &str) -> Option<String> {
    let path = Path::new(path);
    path.ancestors().skip(1).find_map(|folder| {
        let manifest = content_of(&top.join(folder).join("go.mod"));
        let module = pattern!(r#"(?m)^module[ \t]+"?([^ \t\r\n"]+)"#).captures(&manifest)?;
        let inside = path.strip_prefix(folder).ok()?;
        Some(format!("{}/{}", &module[1], inside.display()))
    })
}

fn by_import_path<'a>(top: &Path, paths: &[&'a str]) -> BTreeMap<String, &'a str> {
    let of_go = paths.iter().filter(|path| path.ends_with(".go"));
    of_go
        .filter_map(|path| Some((import_path(top, path)?, *path)))
        .collect()
}

/// Returns the packages of these files, as `-coverpkg` takes them.
pub fn packages(top: &Path, paths: &[&str]) -> String {
    let files = by_import_path(top, paths);
    let packages = files
        .keys()
        .filter_map(|file| Some(file.rsplit_once('/')?.0));
    text::list(packages.collect::<BTreeSet<_>>(), ",")
}

/// Returns the lines of these files. `None` if Go wrote no profile.
pub fn read(folder: &Path, top: &Path, paths: &[&str]) -> Option<LineHits> {
    let profiles = files_ending(folder, ".gocover");
    let wanted = by_import_path(top, paths);
    let block = pattern!(r"(?m)^(.+):([0-9]+)\.[0-9]+,([0-9]+)\.[0-9]+ [1-9][0-9]* ([0-9]+)$");
    let mut hits = LineHits::new();
    for profile in &profiles {
        for found in block.captures_iter(&content_of(profile)) {
            let lines = (found[2].parse::<usize>(), found[3].parse::<usize>());
            let (Some(path), (Ok(first), Ok(last))) = (wanted.get(&found[1]), lines) else {
                continue;
            };
            let lines = hits.entry(path.to_string()).or_default();
            for line in (first..=last).take(LONGEST_BLOCK) {
                *lines.entry(line).or_default() |= &found[4] != "0";
            }
        }
    }
    (!profiles.is_empty()).then_some(hits)
}
