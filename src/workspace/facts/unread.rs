//! Finds the files of a change that no reviewer can read, and those that it needs and lacks.

use std::path::Path;

use super::inspected::{InspectedChange, remark};
use crate::engine::{Checkpoint, FileRemark, FileTrait, KeptOutFor, Place};
use crate::workspace::change::Change;
use crate::workspace::file_change::FileChange;
use crate::workspace::source_files::{is_a_document, is_source};

/// Returns the files that alpha wrote, and that are in no commit.
pub(super) fn left_out<'a>(before: &Checkpoint, now: &'a Checkpoint) -> Vec<&'a String> {
    let kept_out = now.kept_out.iter();
    let kept_out =
        kept_out.filter(|it| it.why != KeptOutFor::Generated && !before.kept_out.contains(it));
    let ignored_sources = now.ignored_sources.iter().map(|it| &it.path);
    let ignored_files = now.ignored_others.iter().filter(|it| !it.ends_with('/'));
    kept_out
        .map(|it| &it.path)
        .chain(ignored_sources)
        .chain(ignored_files)
        .collect()
}

impl InspectedChange<'_> {
    pub(super) fn unread(&self, left_out: &[&String]) -> Vec<FileRemark> {
        let mut remarks = vec![];
        for file in self
            .change
            .files
            .iter()
            .filter(|file| !file.deleted() && !self.is_only_moved(&file.path))
        {
            let is_media = file.binary_summary.as_ref().is_some_and(|it| it.is_media);
            if file.binary && !is_media {
                remarks.push(remark(FileTrait::Binary, Place::file(&file.path)));
            } else if file.summarised() && !is_media {
                remarks.push(remark(FileTrait::OnlyNamed, Place::file(&file.path)));
            }
        }
        for path in left_out {
            if let Some(place) = self.change.first_use_of(path) {
                remarks.push(FileRemark {
                    what: FileTrait::Lacking,
                    place,
                    detail: path.to_string(),
                });
            }
        }
        remarks
    }

    /// Returns whether the file has the very content of one that the change removes.
    fn is_only_moved(&self, path: &str) -> bool {
        let content = self.entry(path).filter(|it| it.added()).map(|it| &it.new);
        self.entries
            .iter()
            .any(|it| it.deleted() && Some(&it.old) == content)
    }
}

impl Change {
    /// Returns the first new line of code or settings that names this file.
    pub fn first_use_of(&self, path: &str) -> Option<Place> {
        let file = Path::new(path);
        // Code is imported without its ending.
        let name = if is_source(path) {
            file.file_stem()
        } else {
            file.file_name()
        };
        let name = name?.to_str()?;
        let is_in_a_name = |it: char| it.is_alphanumeric() || it == '_';
        let names_it = |line: &str| {
            let mut found = line.match_indices(name);
            found.any(|(at, _)| {
                !line[..at].ends_with(is_in_a_name)
                    && !line[at + name.len()..].starts_with(is_in_a_name)
            })
        };
        let could_use_it =
            |user: &&FileChange| !is_a_document(&user.path) && !user.path.ends_with("ignore");
        self.files.iter().filter(could_use_it).find_map(|user| {
            let (number, _) = user
                .new_lines()
                .into_iter()
                .find(|(_, line)| names_it(line))?;
            Some(Place::at(&user.path, number))
        })
    }
}
