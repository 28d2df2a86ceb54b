//! Careful reads and writes: atomic, limited in size, and never through a planted symbolic link.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::fcntl::OFlag;
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::text;

/// The most bytes that a settings file may have.
pub const SETTINGS_LIMIT: usize = 1_000_000;

/// Writes a file atomically: readers see the old content or the new, never a part.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    temporary_beside(path, content.as_ref())?.persist(path)?;
    Ok(())
}

/// Like [`write`], but the file also survives a power cut.
pub fn write_synced(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let temporary = temporary_beside(path, content.as_ref())?;
    temporary.as_file().sync_data()?;
    temporary.persist(path)?;
    File::open(folder_of(path))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

fn temporary_beside(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let dir = folder_of(path);
    let create = || {
        tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(dir)
    };
    let mut temporary = create().or_else(|_| fs::create_dir_all(dir).and_then(|()| create()))?;
    temporary.as_file_mut().write_all(content)?;
    Ok(temporary)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write(path, serde_json::to_vec(value)?)
}

/// Reads a JSON file. Returns `None` if it is missing or cannot be parsed.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn open_to_append(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .custom_flags(OFlag::O_NOFOLLOW.bits())
        .open(path)
}

/// Appends all of `bytes` or none of them.
pub fn append(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    let before = file.metadata()?.len();
    file.write_all(bytes)
        .inspect_err(|_| drop(file.set_len(before)))
}

/// Reads a text file that a person saved, in whatever encoding. Returns `None` if it is missing.
pub fn read_text(path: &Path, limit: usize) -> Result<Option<String>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.with_context(|| format!("cannot read {}", path.display()))?,
    };
    read_limited(file, limit, &path.display().to_string()).map(Some)
}

pub fn read_limited(source: impl Read, limit: usize, name: &str) -> Result<String> {
    let mut bytes = vec![];
    source
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    if bytes.len() > limit {
        bail!(
            "{name} is larger than the limit of {}; make it shorter",
            text::size(limit)
        );
    }
    let text = text::decode(&bytes);
    if text.contains('\0') {
        bail!("{name} is not text; save it as UTF-8, or as UTF-16 with a byte order mark");
    }
    Ok(text)
}

/// Returns `root/relative`. Fails if the path has a `..` or a symbolic link, which could lead out.
pub fn inside(root: &Path, relative: impl AsRef<Path>) -> io::Result<PathBuf> {
    let mut path = root.to_owned();
    for part in relative.as_ref().components() {
        path.push(part);
        if !matches!(part, Component::Normal(_) | Component::CurDir) {
            return Err(io::Error::other(format!(
                "{} leads out of {}",
                relative.as_ref().display(),
                root.display()
            )));
        }
        if path.is_symlink() {
            return Err(io::Error::other(format!(
                "{} is a symbolic link; remove it",
                path.display()
            )));
        }
    }
    Ok(path)
}

/// Like [`inside`], but the last part may be a link. It is for a file that is about to be replaced.
pub fn beside_inside(root: &Path, relative: impl AsRef<Path>) -> io::Result<PathBuf> {
    let relative = relative.as_ref();
    let name = relative.file_name().ok_or(ErrorKind::InvalidInput)?;
    Ok(inside(root, relative.parent().unwrap_or(Path::new("")))?.join(name))
}

/// Replaces whatever is at `target` with a copy of a file or link. The copy has the same mode and
/// time, and shares its blocks if the disk allows. A pipe or a socket is skipped.
pub fn duplicate(source: &Path, target: &Path) -> io::Result<()> {
    let meta = source.symlink_metadata()?;
    if meta.is_symlink() {
        return link(&fs::read_link(source)?, target);
    }
    if !meta.is_file() {
        return Ok(());
    }
    make_room(target)?;
    reflink_copy::reflink_or_copy(source, target)?;
    fs::set_permissions(target, meta.permissions())?;
    File::open(target)?.set_modified(meta.modified()?)
}

/// Puts a symbolic link in place of whatever is at `target`.
pub fn link(leads_to: &Path, target: &Path) -> io::Result<()> {
    make_room(target)?;
    std::os::unix::fs::symlink(leads_to, target)
}

fn make_room(target: &Path) -> io::Result<()> {
    remove(target)?;
    fs::create_dir_all(folder_of(target))
}

/// Lists the files and links at or below `root/start`, relative to `root`. No link below
/// `root` is followed.
pub fn below<'a>(root: &'a Path, start: &Path) -> impl Iterator<Item = PathBuf> + use<'a> {
    let starts_at_root = start.as_os_str().is_empty();
    // Drop any trailing slash, which would make the walk follow a link.
    let start: PathBuf = root.join(start).components().collect();
    let entries = WalkDir::new(start)
        .follow_root_links(starts_at_root)
        .into_iter()
        .flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(move |entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()))
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(meta) if meta.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| open_up(path).and_then(|()| fs::remove_dir_all(path))),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Makes every folder below `dir` writable. Build tools leave read-only ones behind.
pub fn open_up(dir: &Path) -> io::Result<()> {
    fs::set_permissions(dir, PermissionsExt::from_mode(0o700))?;
    let entries = fs::read_dir(dir)?.flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .try_for_each(|it| open_up(&it.path()))
}

/// Leaves an empty folder at `path`, whatever was there.
pub fn empty(path: &Path) -> io::Result<()> {
    if !path.is_symlink() && fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()) {
        return Ok(());
    }
    remove(path)?;
    fs::create_dir_all(path)
}

/// Returns the sorted names in a folder, or none if it cannot be read.
pub fn names(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// An exclusive lock, held until it is dropped or its process dies.
pub struct Lock(File);

impl Lock {
    pub fn wait(path: &Path) -> io::Result<Self> {
        Self::wait_for(open_to_append(path)?)
    }

    /// Waits for a lock on the folder itself, which leaves no lock file in it.
    pub fn wait_for_folder(folder: &Path) -> io::Result<Self> {
        Self::wait_for(File::open(folder)?)
    }

    fn wait_for(file: File) -> io::Result<Self> {
        fs2::FileExt::lock_exclusive(&file)?;
        Ok(Self(file))
    }

    /// Takes the lock without waiting. Returns `None` if another process holds it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        let file = open_to_append(path)?;
        match fs2::FileExt::try_lock_exclusive(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Waits for the lock, and makes its folder if need be. Returns `None` if the caller gives up.
    pub fn wait_unless(path: &Path, gives_up: impl Fn() -> bool) -> io::Result<Option<Self>> {
        fs::create_dir_all(folder_of(path))?;
        loop {
            let taken = Self::try_take(path)?;
            if taken.is_some() || gives_up() {
                return Ok(taken);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Returns a handle for a child process, which then holds the lock even if this process is
    /// killed.
    pub fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is starting may share the descriptor
        // for a moment.
        let _ = fs2::FileExt::unlock(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn read_only_folders_are_opened_up_but_not_through_a_link() {
        let root = tempfile::tempdir().unwrap();
        let [top, inner, outside] =
            ["top", "top/inner", "outside"].map(|name| root.path().join(name));
        write(&inner.join("file"), "").unwrap();
        fs::create_dir(&outside).unwrap();
        std::os::unix::fs::symlink(&outside, top.join("link")).unwrap();
        for dir in [&inner, &top, &outside] {
            fs::set_permissions(dir, PermissionsExt::from_mode(0o500)).unwrap();
        }
        open_up(&top).unwrap();
        let mode = |dir: &Path| dir.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(
            [mode(&top), mode(&inner), mode(&outside)],
            [0o700, 0o700, 0o500]
        );
    }
}
