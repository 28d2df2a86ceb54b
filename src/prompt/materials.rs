//! What a prompt needs that is not in the log.

use std::path::{Path, PathBuf};

use crate::agent::rules::Rules;
use crate::workspace::change::Change;

pub struct Materials<'a> {
    pub background: &'a [Background],
    /// The change under review; after `execute`, the change that was made.
    pub change: Option<&'a Change>,
    /// The part of it that the reviewer is to read now.
    pub change_since: Option<&'a Change>,
    pub ignored: &'a [IgnoredText],
    pub rules: &'a Rules,
    /// Of the user's latest commits, a line each, for whoever writes the next one's message.
    pub subjects: &'a str,
    /// Instruction files that the agent's copy has as the base does, and not as the work does.
    pub restored: &'a [String],
    /// The agent's working folder.
    pub workdir: &'a Path,
    /// The focus's folder, which has the logs.
    pub folder: &'a Path,
    /// The agent's own folder for the stage.
    pub scratch: &'a Path,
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
    pub foreign: bool,
}

/// A source file of the change that git ignores.
pub struct IgnoredText {
    pub path: String,
    /// `None` if it is no longer what the checkpoint saw.
    pub text: Option<String>,
}

/// A file that the prompt names in place of its text. It is to be written before the call.
pub struct GivenFile {
    pub path: PathBuf,
    pub text: String,
}

impl GivenFile {
    /// In the scratch folder.
    pub const FOLDER: &str = "given";
}
