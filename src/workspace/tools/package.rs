//! Where in a project the user stands.

use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Package {
    /// The project, or a copy of it.
    pub root: PathBuf,
    /// From the root.
    pub stood_in: PathBuf,
}

impl Package {
    /// The folder that the user stands in, and each above it up to the root, from the root.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.stood_in.ancestors()
    }

    pub(super) fn has(&self, folder: &Path, name: &str) -> bool {
        self.root.join(folder).join(name).exists()
    }

    /// Empty for a file that is not there.
    pub(super) fn read(&self, folder: &Path, name: &str) -> String {
        let bytes = fs::read(self.root.join(folder).join(name)).unwrap_or_default();
        crate::text::decode(&bytes)
    }

    /// The nearest folder at or above `folder` that has one of these files.
    pub(super) fn nearest<'a>(&self, folder: &'a Path, names: &[&str]) -> Option<&'a Path> {
        let mut folders = folder.ancestors();
        folders.find(|folder| names.iter().any(|name| self.has(folder, name)))
    }

    pub fn is_python(&self) -> bool {
        let manifests = ["pyproject.toml", "setup.py", "setup.cfg"];
        self.nearest(&self.stood_in, &manifests).is_some()
    }
}

/// A command that is run at the root, and does this in `folder`.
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
