//! The few lines of a diff that a hold or a finding is about.

use std::ops::Range;

use serde::Serialize;

use super::diff::{self, DiffRow, FileDiff};
use crate::engine::Focus;
use crate::text;

const MOST_ROWS: usize = 10;
const LONGEST_ROW: usize = 300;

/// A place to read, and its code once the diff is at hand.
#[derive(Serialize)]
pub struct Excerpt {
    /// As in `src/a.rs:10`.
    pub place: String,
    /// The lines, as a patch has them.
    pub code: Vec<String>,
    /// How many more changed lines belong to it.
    pub more_lines: usize,
    /// The index of its file in the diff.
    pub file: Option<usize>,
    pub line: Option<usize>,
    #[serde(skip)]
    path: String,
}

impl Excerpt {
    pub(super) fn at(path: &str, line: Option<usize>) -> Self {
        let path = text::line(path, 400);
        Self {
            place: line.map_or(path.clone(), |line| format!("{path}:{line}")),
            code: vec![],
            more_lines: 0,
            file: None,
            line,
            path,
        }
    }

    pub(super) fn fill(&mut self, focus: &Focus, files: &[FileDiff]) {
        self.file = diff::find(files, &self.path);
        let Some(file) = self.file.map(|index| &files[index]) else {
            return;
        };
        let rows: Vec<_> = match self.line {
            None => file.rows.iter().filter(|it| it.is_a_change()).collect(),
            Some(line) => {
                let mut gaps = diff::gaps(focus).iter();
                let gap = gaps.find(|it| it.path == file.path && it.first == line);
                file.rows[around(file, line, gap.map(|it| it.last))]
                    .iter()
                    .collect()
            }
        };
        self.code = rows
            .iter()
            .take(MOST_ROWS)
            .map(|row| shortened(row))
            .collect();
        self.more_lines = rows.len().saturating_sub(MOST_ROWS);
    }
}

/// Returns the rows of the edit at this line. With `last`, it returns just those up to that line.
fn around(file: &FileDiff, line: usize, last: Option<usize>) -> Range<usize> {
    let Some(row) = file.row_of(line) else {
        return 0..0;
    };
    if let Some(end) = last.and_then(|last| file.row_of(last)) {
        return row..end.max(row) + 1;
    }
    let before = file.rows[..row].iter().rev();
    let replaced = before
        .take_while(|it| it.is_a_change() && it.line.max(1) == line)
        .count();
    let from_there = file.rows[row..]
        .iter()
        .take_while(|it| it.is_a_change())
        .count();
    row - replaced..row + from_there.max(usize::from(replaced == 0))
}

fn shortened(row: &DiffRow) -> String {
    let whole = row.marked();
    match text::head(&whole, LONGEST_ROW) {
        start if start.len() < whole.len() => format!("{start}…"),
        _ => whole,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::workspace::file_change::FileChange;

    #[rstest]
    #[case::a_replacement(2, None, "-b +B +C")]
    #[case::inside_an_edit(3, None, "+C")]
    #[case::a_removal(5, None, "-e")]
    #[case::an_unchanged_line(1, None, " a")]
    #[case::lines_that_no_test_ran(2, Some(2), "+B")]
    #[case::outside_the_diff(40, None, "")]
    fn it_has_the_edit_at_its_line(
        #[case] line: usize,
        #[case] last: Option<usize>,
        #[case] expected: &str,
    ) {
        let file = FileDiff::read(&FileChange {
            patch: "@@ -1,5 +1,5 @@\n a\n-b\n+B\n+C\n d\n-e\n f\n".into(),
            ..FileChange::default()
        });
        let rows = file.rows[around(&file, line, last)].iter();
        assert_eq!(text::list(rows.map(DiffRow::marked), " "), expected);
    }
}
