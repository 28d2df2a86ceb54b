//! A job's diff, line by line, with its holds and findings where they belong.

use serde::Serialize;

use crate::engine::{CoverageGap, Fate, Finding, Focus};
use crate::report::{evidence, wording};
use crate::text;
use crate::workspace::file_change::FileChange;

/// One file's part of the diff.
#[derive(Serialize)]
pub struct FileDiff {
    pub path: String,
    pub added: u64,
    pub removed: u64,
    /// What git says of the file as a whole, such as that it is new.
    pub header: Vec<String>,
    /// Set when only the start of it is shown.
    pub is_cut: bool,
    pub rows: Vec<DiffRow>,
    /// The remarks that are about no line of the diff.
    pub remarks: Vec<DiffRemark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    /// The line that begins a hunk, or another of git's own.
    Hunk,
    Context,
    Added,
    Removed,
}

#[derive(Clone, Serialize)]
pub struct DiffRow {
    pub kind: RowKind,
    /// The number that it has, or would have, in the new file.
    pub line: usize,
    pub old_line: usize,
    pub text: String,
    /// Set when no test executed it.
    pub is_unrun: bool,
    pub remarks: Vec<DiffRemark>,
}

/// A hold or a finding, beside the code that it is about.
#[derive(Clone, Serialize)]
pub struct DiffRemark {
    pub label: String,
    pub text: String,
    pub detail: String,
    /// Set when nothing is left to do about it.
    pub is_settled: bool,
}

impl DiffRow {
    /// Returns the line as a patch has it.
    pub fn marked(&self) -> String {
        let mark = match self.kind {
            RowKind::Hunk => "",
            RowKind::Context => " ",
            RowKind::Added => "+",
            RowKind::Removed => "-",
        };
        format!("{mark}{}", self.text)
    }

    pub fn is_a_change(&self) -> bool {
        matches!(self.kind, RowKind::Added | RowKind::Removed)
    }
}

impl FileDiff {
    pub fn read(file: &FileChange) -> Self {
        let mut lines: Vec<_> = file.patch.split_terminator('\n').collect();
        if !changes_line_endings(&lines) {
            lines
                .iter_mut()
                .for_each(|it| *it = it.strip_suffix('\r').unwrap_or(it));
        }
        let lines = lines.into_iter();
        let header = lines.clone().take_while(|it| !it.starts_with("@@"));
        let says_nothing =
            text::pattern!(r"^(diff --git|index|---|\+\+\+|similarity index|rename to) ");
        let header = header.filter(|it| !says_nothing.is_match(it));
        Self {
            path: text::visible(&file.path),
            added: file.added,
            removed: file.removed,
            header: header.map(in_words).collect(),
            is_cut: file.truncated,
            rows: rows(lines.skip_while(|it| !it.starts_with("@@"))),
            remarks: vec![],
        }
    }

    /// Returns the index of the row that has this line of the new file.
    pub fn row_of(&self, line: usize) -> Option<usize> {
        let is_there = |row: &DiffRow| row.line.max(1) == line && row.kind != RowKind::Hunk;
        let is_kept = |row: &DiffRow| is_there(row) && row.kind != RowKind::Removed;
        let rows = || self.rows.iter();
        rows()
            .position(is_kept)
            .or_else(|| rows().position(is_there))
    }

    fn remark(&mut self, line: Option<usize>, remark: DiffRemark) {
        match line.and_then(|line| self.row_of(line)) {
            Some(index) => self.rows[index].remarks.push(remark),
            None => self.remarks.push(remark),
        }
    }
}

/// Returns whether some lines of a patch's code end in a carriage return, and others do not.
fn changes_line_endings(patch: &[&str]) -> bool {
    let hunks = patch.iter().skip_while(|it| !it.starts_with("@@"));
    let mut code = hunks.filter(|it| it.starts_with(['+', '-', ' ']));
    code.clone().any(|it| it.ends_with('\r')) && code.any(|it| !it.ends_with('\r'))
}

fn in_words(header: &str) -> String {
    match header {
        "new file mode 100644" => "new".into(),
        "new file mode 100755" => "new, executable".into(),
        "new file mode 120000" => "new link".into(),
        _ if header.starts_with("deleted file ") => "deleted".into(),
        _ if header.starts_with("Binary files ") => "binary".into(),
        _ => text::visible(header).replacen("rename from", "renamed from", 1),
    }
}

fn rows<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<DiffRow> {
    let (mut old_line, mut line) = (0, 0);
    let mut rows = vec![];
    for raw in lines {
        let (kind, code) = match raw.split_at_checked(1) {
            Some(("+", code)) => (RowKind::Added, code),
            Some(("-", code)) => (RowKind::Removed, code),
            Some((" ", code)) => (RowKind::Context, code),
            _ => (RowKind::Hunk, raw),
        };
        if kind == RowKind::Hunk
            && let Some(start) = text::pattern!(r"^@@ -([0-9]+)[^ ]* \+([0-9]+)").captures(raw)
        {
            old_line = start[1].parse().unwrap_or_default();
            line = start[2].parse().unwrap_or_default();
        }
        rows.push(DiffRow {
            kind,
            line,
            old_line,
            text: text::visible(code),
            is_unrun: false,
            remarks: vec![],
        });
        old_line += usize::from(matches!(kind, RowKind::Context | RowKind::Removed));
        line += usize::from(matches!(kind, RowKind::Context | RowKind::Added));
    }
    rows
}

/// Returns the index of the file that `path` means. An agent may leave out its first folders.
pub fn find(files: &[FileDiff], path: &str) -> Option<usize> {
    let path = path.trim_start_matches("./");
    let ends_so = |file: &FileDiff| std::path::Path::new(&file.path).ends_with(path);
    let exact = files.iter().position(|file| file.path == path);
    let alike: Vec<_> = (0..files.len()).filter(|it| ends_so(&files[*it])).collect();
    exact.or(match alike[..] {
        [only] if !path.is_empty() => Some(only),
        _ => None,
    })
}

/// Returns the changed lines of the job that no test executed.
pub fn gaps(focus: &Focus) -> &[CoverageGap] {
    let coverage = evidence::build(focus).and_then(|it| it.latest_version()?.coverage());
    coverage.map_or(&[], |it| &it.gaps)
}

/// Marks the lines that no test executed, and puts each hold and finding at its line.
pub fn annotate(files: &mut [FileDiff], focus: &Focus) {
    for gap in gaps(focus) {
        let rows = find(files, &gap.path).map(|index| &mut files[index].rows);
        for row in rows.into_iter().flatten() {
            row.is_unrun |=
                row.kind == RowKind::Added && (gap.first..=gap.last).contains(&row.line);
        }
    }
    let mut remark_at = |path: &str, line, remark| {
        if let Some(index) = find(files, path) {
            files[index].remark(line, remark);
        }
    };
    for hold in focus.holds() {
        for place in &hold.places {
            let remark = DiffRemark {
                label: "Read".into(),
                text: text::clean(&hold.text),
                detail: String::new(),
                is_settled: false,
            };
            remark_at(place.path(), place.line(), remark);
        }
    }
    for finding in focus.ledger().iter() {
        let says = finding.says();
        remark_at(says.file(), says.line(), of_finding(finding));
    }
}

fn of_finding(finding: &Finding) -> DiffRemark {
    let (says, fate) = (finding.says(), finding.fate());
    DiffRemark {
        label: format!(
            "{} {}, {}",
            finding.id(),
            says.severity,
            wording::in_words(fate)
        ),
        text: text::line(&says.title, 400),
        detail: format!(
            "{}: {}",
            wording::authors(finding),
            text::line(&says.detail, 2000)
        ),
        is_settled: matches!(fate, Fate::Resolved | Fate::Withdrawn | Fate::Decided),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str, patch: &str) -> FileDiff {
        FileDiff::read(&FileChange {
            path: path.into(),
            patch: patch.into(),
            ..FileChange::default()
        })
    }

    #[test]
    fn code_that_looks_like_a_header_or_hides_a_character_is_shown_as_it_is() {
        let patch = "diff --git a/x b/x\nold mode 100644\n--- a/x\n+++ b/x\n@@ -4,2 +7,2 @@ f\n a\n--- b\n+++ \u{202e}c\x1b[8m\n";
        let diff = file("x", patch);
        let rows: Vec<_> = diff
            .rows
            .iter()
            .map(|it| (it.old_line, it.line, it.marked()))
            .collect();
        assert_eq!(diff.header, ["old mode 100644"]);
        assert_eq!(
            rows[1..],
            [
                (4, 7, " a".into()),
                (5, 8, "--- b".into()),
                (6, 8, "+++ ‹U+202E›c‹U+001B›[8m".into())
            ]
        );
        assert_eq!(diff.row_of(8), Some(3));
    }

    #[test]
    fn a_carriage_return_is_shown_only_where_line_endings_differ() {
        let added = |patch| file("x", patch).rows[2].marked();
        assert_eq!(added("@@ -1 +1 @@\n-a\n+a\r\n"), "+a‹U+000D›");
        assert_eq!(added("@@ -1 +1 @@\n-a\r\n+b\r\n"), "+b");
    }

    #[test]
    fn a_short_path_means_a_file_only_if_it_can_mean_no_other() {
        let files = ["a/mod.rs", "b/mod.rs", "b/lib.rs"].map(|path| file(path, ""));
        let found = ["./b/mod.rs", "lib.rs", "mod.rs", "ib.rs", ""].map(|path| find(&files, path));
        assert_eq!(found, [Some(1), Some(2), None, None, None]);
    }
}
