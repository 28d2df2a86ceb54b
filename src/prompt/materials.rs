//! What a prompt needs that is not in the log.

use std::path::Path;

use crate::workspace::change::Change;

pub struct Materials<'a> {
    pub background: &'a [Background],
    /// The change under review; after `execute`, the change that was made.
    pub change: Option<&'a Change>,
    pub ignored: &'a [IgnoredText],
    /// The focus's folder, which has the logs.
    pub folder: &'a Path,
    pub room: usize,
    /// A schema holds the reply to JSON.
    pub forced: bool,
}

/// The start of a file that the user attached.
pub struct Background {
    pub name: String,
    pub text: String,
    /// The size of the whole file.
    pub bytes: usize,
    pub brief: bool,
}

/// A source file of the change that git ignores.
pub struct IgnoredText {
    pub path: String,
    /// `None` if it is no longer what the checkpoint saw.
    pub text: Option<String>,
}
