//! Patterns for paths, as in `.gitignore`.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// A set of `.gitignore` patterns, anchored at one folder.
pub struct Patterns {
    /// The folder that the patterns are relative to, from the top of the working tree.
    folder: PathBuf,
    matcher: Gitignore,
}

impl Patterns {
    /// Compiles the patterns. As in git, an invalid line is skipped.
    pub fn new(folder: &Path, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        for line in lines {
            let _ = builder.add_line(None, line.as_ref());
        }
        Self {
            folder: folder.into(),
            matcher: builder.build().unwrap_or_else(|_| Gitignore::empty()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.matcher.is_empty()
    }

    pub fn match_file(&self, from_top: &Path) -> bool {
        self.matches(from_top, false)
    }

    pub fn match_folder(&self, from_top: &Path) -> bool {
        self.matches(from_top, true)
    }

    fn matches(&self, from_top: &Path, is_folder: bool) -> bool {
        let Ok(path) = from_top.strip_prefix(&self.folder) else {
            return false;
        };
        let found = self.matcher.matched_path_or_any_parents(path, is_folder);
        found.is_ignore()
    }
}
