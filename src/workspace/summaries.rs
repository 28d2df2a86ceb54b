//! Gives reviewers a summary of each file that nobody reads line by line: lock files and binaries.

use anyhow::Result;
use infer::MatcherType;

use super::entry::ChangedFile;
use super::file_change::{BinarySummary, FileChange};
use super::locks;
use super::repo::Repo;
use crate::engine::CommitRange;
use crate::text;

/// The most binary files that are looked into.
const MOST_BINARIES: usize = 200;
/// The first bytes of a file, which tell its kind.
const HEADER: usize = 8192;

/// Adds the summaries. A lock file's summary takes the place of its patch. `may_show` says whether
/// the user lets reviewers see a file.
pub fn add(
    repo: &Repo,
    span: &CommitRange,
    files: &mut [FileChange],
    may_show: impl Fn(&str) -> bool,
) -> Result<()> {
    let needs_one = |file: &FileChange| (file.binary || file.is_a_lock_file()) && !file.deleted();
    if !files.iter().any(needs_one) {
        return Ok(());
    }
    let entries = repo.entries(&span.from, &span.to)?;
    let mut binaries = 0;
    for file in files.iter_mut().filter(|file| needs_one(file)) {
        let entry = entries.iter().find(|entry| entry.name() == file.path);
        let Some(entry) = entry.filter(|it| !it.deleted()) else {
            continue;
        };
        if !file.binary {
            sum_up_lock(repo, entry, file, may_show(&file.path))?;
        } else if binaries < MOST_BINARIES && may_show(&file.path) {
            binaries += 1;
            file.binary_summary = Some(sum_up_binary(repo, entry)?);
        }
    }
    Ok(())
}

fn sum_up_lock(
    repo: &Repo,
    entry: &ChangedFile,
    file: &mut FileChange,
    may_show: bool,
) -> Result<()> {
    let (old, new) = (repo.text_of(&entry.old)?, repo.text_of(&entry.new)?);
    file.lock = locks::compare(&file.path, &old, &new);
    let Some(lock) = file.lock.as_ref().filter(|_| may_show) else {
        return Ok(());
    };
    let path = text::line(&file.path, 200);
    let mut lines = vec![format!(
        "# {path} is a lock file. These are all of its changes:"
    )];
    lines.extend(lock.lines.iter().map(|line| format!("#   {line}")));
    if lock.lines.is_empty() {
        lines.push("#   no package, version or source".into());
    }
    file.patch = lines.join("\n") + "\n";
    (file.truncated, file.is_excluded) = (false, false);
    Ok(())
}

fn sum_up_binary(repo: &Repo, entry: &ChangedFile) -> Result<BinarySummary> {
    let size = |id: &str| -> Result<_> {
        let bytes = repo.git().args(["cat-file", "-s", id]).line()?;
        Ok(text::size(bytes.parse()?))
    };
    let kind = infer::get(&repo.start_of(&entry.new, HEADER)?);
    let media = [
        MatcherType::Image,
        MatcherType::Audio,
        MatcherType::Video,
        MatcherType::Font,
    ];
    let before = if entry.added() {
        "new".into()
    } else {
        format!("was {}", size(&entry.old)?)
    };
    let name = kind.map_or("of an unknown kind", |it| it.mime_type());
    Ok(BinarySummary {
        text: format!("{name}, {}, {before}", size(&entry.new)?),
        is_media: kind.is_some_and(|it| media.contains(&it.matcher_type())),
    })
}
