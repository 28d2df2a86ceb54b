//! Saves the files that a job wrote and that no commit has, such as source that git ignores.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;

use super::agents_files;
use crate::engine::Checkpoint;
use crate::store::files;
use crate::workspace::leftovers::Leftovers;
use crate::workspace::repo::Repo;
use crate::workspace::run_by_git::RunByGit;
use crate::workspace::source_files::is_installed;
use crate::workspace::submodules;

/// The files that are in no commit, and that must be saved before their copy is removed.
pub struct LooseFiles<'a> {
    pub checkout: &'a Repo,
    pub copy: &'a Repo,
    pub last: &'a Checkpoint,
    /// The paths that belong with the change.
    pub wanted: &'a [String],
    /// The project's folder inside the per-user folder.
    pub state: &'a Path,
}

impl LooseFiles<'_> {
    /// Saves the files. If the change was merged, the wanted files go into the checkout, but never
    /// overwrite one. All others go to the folder `aside`, and their names are returned.
    pub fn save(&self, is_merged: bool, aside: &Path) -> Result<Vec<String>> {
        let (from, checkout) = (&self.copy.top, &self.checkout.top);
        let mut paths = self.wanted.to_vec();
        paths.retain(|path| !is_installed(&from.join(path)));
        if is_merged && !paths.is_empty() {
            let run_by_git = RunByGit::of(self.checkout);
            let mut harmless = paths.clone();
            harmless.retain(|path| !run_by_git.covers(Path::new(path)));
            agents_files::add_loose(self.checkout, self.state, from, &harmless)?;
            copy_missing(from, checkout, &harmless)?;
        }
        if !self.last.ignored_others.is_empty() || !self.last.unseen.is_empty() {
            paths.extend(self.others()?);
        }
        let mut saved = vec![];
        for path in paths
            .iter()
            .filter(|path| files::beside_inside(from, path).is_ok())
        {
            let is_new = |file: &PathBuf| !are_alike(&from.join(file), &checkout.join(file));
            let is_gits = |file: &PathBuf| file.iter().any(|part| part == ".git");
            let new: Vec<_> = files::below(from, Path::new(path))
                .filter(|it| !is_gits(it) && is_new(it))
                .collect();
            for file in &new {
                files::duplicate(&from.join(file), &files::beside_inside(aside, file)?)?;
            }
            saved.extend((!new.is_empty()).then(|| path.clone()));
        }
        saved.sort();
        saved.dedup();
        Ok(saved)
    }

    /// Returns the paths of data written during the job, and of submodules with work in them.
    fn others(&self) -> Result<Vec<String>> {
        let leftovers = Leftovers::of(self.checkout, self.copy, &[])?;
        let was_written = |path: &String| {
            let mut written = self.last.ignored_others.iter();
            !self.last.unseen.is_empty() || written.any(|it| it.starts_with(path.as_str()))
        };
        let mut paths: Vec<_> = leftovers.paths.into_iter().filter(was_written).collect();
        if leftovers.has_edited_submodules {
            let submodules = submodules::checked_out(self.checkout, &self.copy.top);
            paths.extend(submodules.iter().map(|path| path.display().to_string()));
        }
        Ok(paths)
    }
}

/// Copies what is at these paths from one tree to another, and overwrites nothing.
pub fn copy_missing(from: &Path, to: &Path, paths: &[String]) -> io::Result<()> {
    let paths = paths
        .iter()
        .filter(|path| files::beside_inside(from, path).is_ok());
    for file in paths.flat_map(|path| files::below(from, Path::new(path))) {
        let Ok(target) = files::beside_inside(to, &file) else {
            continue;
        };
        if target
            .symlink_metadata()
            .is_err_and(|it| it.kind() == io::ErrorKind::NotFound)
        {
            files::duplicate(&from.join(&file), &target)?;
        }
    }
    Ok(())
}

/// Returns whether two files have the same content.
fn are_alike(one: &Path, other: &Path) -> bool {
    let size = |path: &Path| {
        path.metadata()
            .ok()
            .filter(|it| it.is_file())
            .map(|it| it.len())
    };
    size(one) == size(other) && (size(one).is_none() || fs::read(one).ok() == fs::read(other).ok())
}
