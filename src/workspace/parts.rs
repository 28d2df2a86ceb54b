//! Divides a change that is too large for one prompt: by file, and a large file by its lines.

use std::collections::HashSet;

use anyhow::Result;

use super::change::Change;
use super::file_change::FileChange;
use super::repo::Repo;
use crate::engine::{CommitRange, ReviewSplit};
use crate::text::{self, pattern};

/// Divides the change into one or more parts. The same arguments give the same parts.
pub fn divide(
    repo: &Repo,
    span: &CommitRange,
    exclude: &[String],
    division: &ReviewSplit,
) -> Result<Vec<Change>> {
    let mut change = Change::whole(repo, span, exclude)?;
    if let Some(earlier) = &division.read_before {
        let known = unchanged_files(repo, earlier, span)?;
        change.files.retain(|file| !known.contains(&file.path));
    }
    Ok(pack(change, division.part_bytes))
}

/// Returns the files that both spans change in exactly the same way.
pub fn unchanged_files(
    repo: &Repo,
    earlier: &CommitRange,
    now: &CommitRange,
) -> Result<HashSet<String>> {
    let steps = |span: &CommitRange| -> Result<HashSet<_>> {
        let entries = repo.entries(&span.from, &span.to)?.into_iter();
        Ok(entries
            .map(|it| (it.name(), it.mode, it.old, it.new))
            .collect())
    };
    let (earlier, now) = (steps(earlier)?, steps(now)?);
    Ok(earlier.intersection(&now).map(|it| it.0.clone()).collect())
}

fn pack(change: Change, room: usize) -> Vec<Change> {
    let mut parts = vec![];
    let (mut part, mut used) = (Change::default(), 0);
    for piece in change.files.into_iter().flat_map(|file| pieces(file, room)) {
        let size = if piece.summarised() {
            piece.path.len() + 40
        } else {
            piece.patch.len()
        };
        if used + size > room && used > 0 {
            parts.push(std::mem::take(&mut part));
            used = 0;
        }
        used += size;
        part.files.push(piece);
    }
    parts.push(part);
    parts
}

/// Cuts a file's patch into pieces that fit `room`. Each piece after the first names the line of
/// the new file at which it continues.
fn pieces(mut file: FileChange, room: usize) -> Vec<FileChange> {
    if file.patch.len() <= room || file.summarised() {
        return vec![file];
    }
    let patch = std::mem::take(&mut file.patch);
    let mut pieces = vec![];
    let (mut piece, mut number) = (String::new(), 0);
    for line in patch.split_inclusive('\n') {
        let mut rest = line;
        while !rest.is_empty() {
            let chunk = text::head(rest, (room / 2).max(4));
            if piece.len() + chunk.len() >= room {
                let heading = format!("# {}, from line {number}\n", text::line(&file.path, 200));
                pieces.push(std::mem::replace(&mut piece, heading));
            }
            piece += chunk;
            rest = &rest[chunk.len()..];
        }
        number = line_after(line, number);
    }
    pieces.push(piece);
    let with_patch = |mut patch: String| {
        if !patch.ends_with('\n') {
            patch.push('\n');
        }
        FileChange {
            patch,
            ..file.clone()
        }
    };
    pieces.into_iter().map(with_patch).collect()
}

fn line_after(line: &str, number: u64) -> u64 {
    if line.starts_with([' ', '+']) {
        return number + 1;
    }
    let hunk = pattern!(r"^@@ -\S+ \+(\d+)").captures(line);
    hunk.and_then(|it| it[1].parse().ok()).unwrap_or(number)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn file(path: &str, patch: String) -> FileChange {
        FileChange {
            path: path.into(),
            patch,
            ..FileChange::default()
        }
    }

    #[test]
    fn a_piece_says_where_it_goes_on() {
        let lines: String = (10..50).map(|number| format!("+{number}\n")).collect();
        let cut = pieces(file("a", format!("@@ -0,0 +10,40 @@\n{lines}")), 100);
        assert!(
            cut[1].patch.starts_with("# a, from line 30\n+30\n"),
            "{}",
            cut[1].patch
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn every_part_fits_and_nothing_is_lost(patches in prop::collection::vec("(\\+[xé]{0,300}\n){1,9}", 1..6)) {
            let files = patches.iter().map(|patch| file("a", patch.clone())).collect();
            let mut shown = String::new();
            for part in pack(Change { files }, 200) {
                prop_assert!(part.size() <= 300);
                shown += &part.show(part.size()).text;
            }
            let letters = |text: &str| text.matches(['x', 'é']).count();
            prop_assert_eq!(letters(&shown), letters(&patches.concat()));
        }
    }
}
