//! Colours code by its syntax. That is slow, so the page asks only for the rows that come into
//! view.

use std::path::Path;
use std::sync::LazyLock;

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, ScopeStack, SyntaxReference, SyntaxSet};

use crate::report::view::diff::RowKind;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);

/// Rows past this many, and longer ones, stay plain.
const MOST_ROWS: usize = 500;
const LONGEST_ROW: usize = 500;

/// The class for each kind of scope. The first that fits counts.
const CLASSES: [(&str, &str); 9] = [
    ("comment", "comment"),
    ("string", "string"),
    ("constant", "constant"),
    ("keyword.operator", ""),
    ("keyword", "keyword"),
    ("storage", "keyword"),
    ("entity", "name"),
    ("support", "name"),
    ("markup.heading", "name"),
];

#[derive(Deserialize)]
pub struct RowsToColour {
    path: String,
    rows: Vec<(RowKind, String)>,
}

/// A row as pieces of text, each with its class. It is empty for a row that stays plain.
type ColouredRow = Vec<(&'static str, String)>;

/// Reads one side of a diff, line after line.
#[derive(Clone)]
struct SyntaxReader {
    state: ParseState,
    scopes: ScopeStack,
}

pub async fn of_rows(
    Json(wanted): Json<RowsToColour>,
) -> Result<Json<Vec<ColouredRow>>, StatusCode> {
    let rows = tokio::task::spawn_blocking(move || colour(&wanted)).await;
    rows.map(Json)
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

fn colour(wanted: &RowsToColour) -> Vec<ColouredRow> {
    let Some(syntax) = syntax_of(Path::new(&wanted.path)) else {
        return vec![];
    };
    let fresh = SyntaxReader {
        state: ParseState::new(syntax),
        scopes: ScopeStack::new(),
    };
    let (mut old, mut new) = (fresh.clone(), fresh.clone());
    let mut colour_row = |(kind, text): &(RowKind, String)| match kind {
        RowKind::Hunk => {
            (old, new) = (fresh.clone(), fresh.clone());
            None
        }
        RowKind::Removed => old.read(text),
        RowKind::Added => new.read(text),
        RowKind::Context => old.read(text).and(new.read(text)),
    };
    let rows = wanted.rows.iter().take(MOST_ROWS);
    rows.map(|row| colour_row(row).unwrap_or_default())
        .collect()
}

fn syntax_of(path: &Path) -> Option<&'static SyntaxReference> {
    let mut names = [path.file_name(), path.extension()].into_iter().flatten();
    names.find_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?))
}

impl SyntaxReader {
    fn read(&mut self, line: &str) -> Option<ColouredRow> {
        if line.len() > LONGEST_ROW {
            return None;
        }
        let steps = self.state.parse_line(line, &SYNTAXES).ok()?;
        let mut pieces = vec![];
        for (text, step) in ScopeRegionIterator::new(&steps, line) {
            self.scopes.apply(step).ok()?;
            if !text.is_empty() {
                pieces.push((self.class(), text.into()));
            }
        }
        Some(pieces)
    }

    fn class(&self) -> &'static str {
        let innermost_first = self.scopes.as_slice().iter().rev();
        let mut names = innermost_first.map(|scope| scope.build_string());
        let class = names.find_map(|name| CLASSES.iter().find(|(kind, _)| name.starts_with(kind)));
        class.map_or("", |(_, class)| class)
    }
}
