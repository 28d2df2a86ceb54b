//! A second name for every file of `.paircode/`, for when alpha runs `git clean -fdx` or
//! `git stash -u`.
//!
//! Hard links cost no space, follow appends, and bring back the very file that a `tail -f` has
//! open.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::project::Project;
use super::{files, gates, journey};

pub fn take(project: &Project, backup: &Path) -> io::Result<()> {
    mirror(&project.inside("")?, backup, Mirror::Exactly)
}

/// Puts back the files that are gone.
pub fn restore(project: &Project, backup: &Path) -> io::Result<()> {
    if !backup.is_dir() || !project.root().is_dir() {
        return Ok(());
    }
    journey::keeping_new_lines(project, || {
        mirror(backup, &project.inside("")?, Mirror::WhatIsMissing)
    })
}

/// Changes if any file of `.paircode/` is made, written to, replaced or removed.
pub fn fingerprint(project: &Project) -> u64 {
    fn walk(dir: &Path, hasher: &mut DefaultHasher) {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(meta) if !meta.is_dir() => {
                    (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()).hash(hasher)
                }
                Ok(_) if entry.file_name() != "sandbox" => walk(&entry.path(), hasher),
                _ => {}
            }
            entry.file_name().hash(hasher);
        }
    }
    let mut hasher = DefaultHasher::new();
    walk(&project.dir(), &mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Mirror {
    WhatIsMissing,
    /// Also replaces what differs, and removes what the source no longer has.
    Exactly,
}

fn mirror(from: &Path, to: &Path, how: Mirror) -> io::Result<()> {
    let exact = how == Mirror::Exactly;
    fs::create_dir_all(to)?;
    let names = files::names(from);
    if exact {
        for stale in files::names(to)
            .iter()
            .filter(|name| names.binary_search(name).is_err())
        {
            files::remove(&to.join(stale))?;
        }
    }
    for name in names
        .iter()
        .filter(|name| *name != "sandbox" && !name.starts_with(".tmp") && !gates::is_gate(name))
    {
        let (source, target) = (from.join(name), to.join(name));
        let Ok(meta) = source.symlink_metadata() else {
            continue;
        };
        match target.symlink_metadata() {
            Ok(there) if there.is_symlink() => {}
            _ if meta.is_dir() => mirror(&source, &target, how)?,
            Ok(there) if (there.dev(), there.ino()) == (meta.dev(), meta.ino()) => {}
            // Another job may have begun it anew. Its lines are added again.
            Ok(_) if !exact && name == journey::NAME && !goes_on_from(&target, &source)? => {
                link(&source, &target)?
            }
            // `git reset --hard` takes a committed log back to an older, shorter self.
            Ok(there) if !exact && name == "events.jsonl" && there.len() < meta.len() => {
                link(&source, &target)?
            }
            Ok(_) if !exact => {}
            Ok(there) if there.len() == meta.len() && there.modified()? > meta.modified()? => {}
            _ if meta.is_file() => link(&source, &target)?,
            _ => {}
        }
    }
    Ok(())
}

fn goes_on_from(later: &Path, earlier: &Path) -> io::Result<bool> {
    Ok(fs::read(later)?.starts_with(&fs::read(earlier)?))
}

/// Across file systems it has to be a copy. Another job may be doing the same at this moment.
fn link(source: &Path, target: &Path) -> io::Result<()> {
    files::remove(target)?;
    match fs::hard_link(source, target) {
        Err(error)
            if !matches!(
                error.kind(),
                io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound
            ) =>
        {
            fs::copy(source, target).map(drop)
        }
        _ => Ok(()),
    }
}
