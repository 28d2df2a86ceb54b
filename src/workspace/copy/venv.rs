//! Gives a copy a Python virtual environment of its own, as a layer over the user's.
//!
//! The layer has its own scripts and editable installs, which point into the copy. Every other
//! package is read from the user's environment, which no installer that runs in the layer touches.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::relocation::Relocation;
use crate::store::files;

/// The file that links the layer to the user's packages. Its name sorts first, since Python reads
/// `.pth` files in order and the others may import a package.
const LINK: &str = "!paircode.pth";
/// A file of this size or more is not treated as a script.
const SCRIPT_LIMIT: u64 = 1_000_000;

pub fn is_venv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// Returns the environment's `site-packages` folders, relative to `venv`.
pub fn site_packages(venv: &Path) -> Vec<PathBuf> {
    let versions = files::names(&venv.join("lib")).into_iter();
    let folders = versions.map(|version| Path::new("lib").join(version).join("site-packages"));
    folders.filter(|it| venv.join(it).is_dir()).collect()
}

/// A virtual environment in a copy, which reads its packages from the user's environment.
pub struct VenvLayer<'a> {
    /// The user's environment.
    pub source: &'a Path,
    /// Where the layer goes, relative to the top of the copy.
    pub place: &'a Path,
    /// Rewrites paths from the checkout to the copy.
    pub project: Relocation<'a>,
}

impl VenvLayer<'_> {
    /// Creates or updates the layer. What an installer has put into an earlier layer stays.
    pub fn make(&self) -> Result<()> {
        files::write(&self.target(".gitignore")?, "*\n")?;
        files::duplicate(&self.source.join("pyvenv.cfg"), &self.target("pyvenv.cfg")?)?;
        if self.source.join("lib64").is_symlink() {
            files::duplicate(&self.source.join("lib64"), &self.target("lib64")?)?;
        }
        for name in files::names(&self.source.join("bin")) {
            self.add_program(&Path::new("bin").join(name))?;
        }
        for folder in site_packages(self.source) {
            let theirs = self.source.join(&folder);
            let link = format!("{}\n", theirs.display());
            files::write(&self.target(folder.join(LINK))?, link)?;
            for name in files::names(&theirs) {
                self.add_editable_install(&folder, &name)?;
            }
        }
        Ok(())
    }

    fn target(&self, relative: impl AsRef<Path>) -> Result<PathBuf> {
        Ok(files::beside_inside(
            self.project.to,
            self.place.join(relative),
        )?)
    }

    fn add_program(&self, relative: &Path) -> Result<()> {
        let (source, target) = (self.source.join(relative), self.target(relative)?);
        let meta = source.symlink_metadata()?;
        if meta.is_dir() {
            return Ok(());
        }
        let may_be_script = meta.is_file() && meta.len() < SCRIPT_LIMIT;
        let Some(script) = may_be_script
            .then(|| fs::read_to_string(&source).ok())
            .flatten()
        else {
            return Ok(files::duplicate(&source, &target)?);
        };
        let layer = self.project.to.join(self.place);
        let into_the_layer = Relocation {
            from: self.source,
            to: &layer,
        };
        let script = into_the_layer.of_paths(&script, |_| true);
        files::write(&target, with_usable_first_line(&script, &layer))?;
        Ok(fs::set_permissions(&target, meta.permissions())?)
    }

    /// Copies a file of an editable install, with its paths pointed at the copy. A path is
    /// rewritten even if the copy lacks it. The control run notices a failed import, but would
    /// never notice an import of the checkout's code.
    fn add_editable_install(&self, folder: &Path, name: &str) -> Result<()> {
        let is_finder = name.starts_with('_') && name.contains("editable") && name.ends_with(".py");
        if name == LINK || !is_finder && !name.ends_with(".pth") && !name.ends_with(".egg-link") {
            return Ok(());
        }
        let Ok(text) = fs::read_to_string(self.source.join(folder).join(name)) else {
            return Ok(());
        };
        let is_project_code = |rest: &Path| !self.project.from.join(rest).starts_with(self.source);
        let text = self.project.of_paths(&text, is_project_code);
        Ok(files::write(&self.target(folder.join(name))?, text)?)
    }
}

/// Rewrites a `#!` line whose path has a space, since the system would end the path there. The
/// replacement is a command to the shell, and a harmless string to Python.
fn with_usable_first_line(script: &str, layer: &Path) -> String {
    let (first, rest) = script.split_once('\n').unwrap_or_default();
    let layer = layer.to_string_lossy();
    match first.strip_prefix("#!") {
        Some(python) if python.starts_with(&*layer) && layer.contains(' ') => {
            format!("#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n{rest}")
        }
        _ => script.into(),
    }
}
