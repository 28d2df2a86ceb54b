//! The package that the user is working in: their current folder within a project.

use std::fs;
use std::path::{Path, PathBuf};

/// A project's root, and the folder in it where the user ran paircode.
#[derive(Clone)]
pub struct Package {
    /// The root of the project, or of a copy of it.
    pub root: PathBuf,
    /// The user's current folder, relative to the root.
    pub stood_in: PathBuf,
}

impl Package {
    /// Returns the user's folder and each folder above it, relative to the root.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.stood_in.ancestors()
    }

    pub(super) fn has(&self, folder: &Path, name: &str) -> bool {
        self.root.join(folder).join(name).exists()
    }

    /// Returns a file's text, which is empty if the file is missing.
    pub(super) fn read(&self, folder: &Path, name: &str) -> String {
        let bytes = fs::read(self.root.join(folder).join(name)).unwrap_or_default();
        crate::text::decode(&bytes)
    }

    /// Returns the nearest folder at or above `folder` that has one of these files.
    pub(super) fn nearest<'a>(&self, folder: &'a Path, names: &[&str]) -> Option<&'a Path> {
        let mut folders = folder.ancestors();
        folders.find(|folder| names.iter().any(|name| self.has(folder, name)))
    }

    pub fn is_python(&self) -> bool {
        let manifests = ["pyproject.toml", "setup.py", "setup.cfg"];
        self.nearest(&self.stood_in, &manifests).is_some()
    }
}

/// Returns a shell command to run at the root, which runs `command` in `folder`.
pub(super) fn in_folder(folder: &Path, command: &str) -> String {
    if folder == Path::new("") {
        return command.into();
    }
    // Without the dot, a name could pass for a flag.
    let dot = if folder.to_string_lossy().starts_with('-') {
        "./"
    } else {
        ""
    };
    format!("cd {dot}{} && {command}", quoted(folder))
}

pub(super) fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}
