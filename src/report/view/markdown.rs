//! The lines of a job's view as Markdown, for the digest and for a pull request.

use super::lines::ViewLine;
use crate::text::{self, cell, cell_with_code};

const LONGEST: usize = 2400;

/// Returns an item of a list: these words, and the code that the line is about.
pub fn item(words: &str, line: &ViewLine) -> String {
    let mut item = format!("- {}\n", cell_with_code(words, LONGEST));
    for excerpt in &line.excerpts {
        item += &format!("  - {}\n", cell(&excerpt.place, 400));
        if excerpt.code.is_empty() {
            continue;
        }
        for row in text::fenced("diff", &excerpt.code.join("\n")).lines() {
            item += &format!("    {row}\n");
        }
    }
    if line.more_places > 0 {
        item += &format!("  - and {}\n", text::count(line.more_places, "more place"));
    }
    item
}
