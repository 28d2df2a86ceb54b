//! Finds the facts about a change's files that the engine's verdict rests on.

pub mod code;
mod debris;
mod inspected;
mod powers;
mod unread;

use anyhow::Result;

pub use self::inspected::InspectedChange;
use super::entry::ChangedFile;
use super::file_change::FileChange;
use super::source_files::is_a_document;
use super::test_files::{is_test, of_base};
use crate::engine::{ChangeFacts, ChangeSpec, Checkpoint, Place};
use crate::text::pattern;

/// The most places that are kept of one kind.
const MOST_PLACES: usize = 40;

impl InspectedChange<'_> {
    /// Returns the facts. `now` is the checkpoint at the end of the change, and `command` is the
    /// test command.
    pub fn facts(&self, spec: &ChangeSpec, now: &Checkpoint, command: &str) -> Result<ChangeFacts> {
        let before = &spec.proof_base;
        let laid = of_base::files_to_lay(self.repo, self.span, command, &spec.test_files)?;
        let left_out = unread::left_out(before, now);
        let mut remarks = self.unread(&left_out);
        remarks.extend(self.powers(&left_out)?);
        remarks.extend(self.debris(before.head.as_ref())?);
        remarks.sort_by_key(|remark| remark.what);
        let of_each_kind = remarks.chunk_by(|one, next| one.what == next.what);
        let mut paths = self.entries.iter().map(ChangedFile::name);
        Ok(ChangeFacts {
            needs_tests: paths.any(|path| !is_a_document(&path)),
            has_code: self
                .change
                .files
                .iter()
                .any(|it| code::is_measured(self.repo, &it.path) && it.added > 0),
            touches_tests: !laid.is_empty(),
            edited_tests: self.edits_of(&laid),
            conflict_marks: self.conflict_marks()?,
            remarks: of_each_kind
                .flat_map(|it| it.iter().take(MOST_PLACES))
                .cloned()
                .collect(),
            ..ChangeFacts::default()
        })
    }

    /// Returns where the change edits those of these files that the base has.
    fn edits_of(&self, laid: &[ChangedFile]) -> Vec<Place> {
        let mut places = vec![];
        for path in laid.iter().map(ChangedFile::name) {
            // A new file of settings changes how the old tests run.
            let is_new = self.entry(&path).is_some_and(ChangedFile::added);
            if is_new && !of_base::is_a_test_setting(&path) && !path.ends_with("conftest.py") {
                continue;
            }
            match self
                .file(&path)
                .filter(|file| !file.deleted())
                .map(FileChange::edits)
            {
                Some(lines) if !lines.is_empty() => {
                    places.extend(lines.iter().map(|it| Place::at(&path, *it)))
                }
                _ => places.push(Place::file(&path)),
            }
        }
        places.truncate(10 * MOST_PLACES);
        places
    }

    /// Returns the first mark of each file in which the change leaves a conflict.
    fn conflict_marks(&self) -> Result<Vec<Place>> {
        let opens = pattern!(r"(?m)^<{7}( |$)");
        let closes = pattern!(r"(?m)^>{7}( |$)");
        let mut places = vec![];
        for file in self
            .change
            .files
            .iter()
            .filter(|it| !it.binary && it.added > 0)
        {
            let has_whole_patch = !file.truncated && !file.is_a_lock_file();
            let may_have_one =
                !has_whole_patch || pattern!(r"(?m)^\+[<>]{7}").is_match(&file.patch);
            let Some(entry) = self.entry(&file.path).filter(|_| may_have_one) else {
                continue;
            };
            // A tool's tests may need a conflict to work on.
            let is_a_sample = entry.added() && is_test(&file.path)
                || opens.is_match(&self.repo.text_of(&entry.old)?);
            let now = self.repo.text_of(&entry.new)?;
            if let Some(mark) = opens
                .find(&now)
                .filter(|_| closes.is_match(&now) && !is_a_sample)
            {
                places.push(Place::at(
                    &file.path,
                    now[..mark.start()].matches('\n').count() + 1,
                ));
            }
        }
        places.truncate(MOST_PLACES);
        Ok(places)
    }
}
