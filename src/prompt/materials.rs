//! What a prompt needs that is not in the log.

use std::path::{Path, PathBuf};

use crate::agent::rules::Rules;
use crate::workspace::change::Change;

/// The inputs to a prompt that come from outside the log.
pub struct Materials<'a> {
    pub background: &'a [Background],
    /// The change under review; after `execute`, the change that was made.
    pub change: Option<&'a Change>,
    /// The part of the change that the reviewer is to read in this call.
    pub change_since: Option<&'a Change>,
    pub ignored: &'a [IgnoredText],
    pub rules: &'a Rules,
    /// The subjects of the user's latest commits, one to a line, as a model for the next message.
    pub subjects: &'a str,
    /// The instruction files that were reset to the base's version in the agent's copy.
    pub restored: &'a [String],
    /// The agent's working folder.
    pub workdir: &'a Path,
    /// The focus's folder, which has the logs.
    pub folder: &'a Path,
    /// The agent's own folder for the stage.
    pub scratch: &'a Path,
    pub room: usize,
    /// Set when a schema forces the reply to be JSON.
    pub forced: bool,
}

/// The start of a file that the user attached.
pub struct Background {
    pub name: String,
    pub text: String,
    /// The size of the whole file.
    pub bytes: usize,
    pub brief: bool,
    pub foreign: bool,
}

/// A source file of the change that git ignores.
pub struct IgnoredText {
    pub path: String,
    /// The file's text, or `None` if it has changed since the checkpoint.
    pub text: Option<String>,
}

/// A file that the prompt names instead of quoting its text. It must be written before the call.
pub struct GivenFile {
    pub path: PathBuf,
    pub text: String,
}

impl GivenFile {
    /// The folder for these files, inside the scratch folder.
    pub const FOLDER: &str = "given";
}
