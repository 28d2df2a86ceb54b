//! A diff, split by file, so that it can be cut to fit a prompt and the omitted files named.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result};

use super::file_change::FileChange;
use super::generated;
use super::patterns::Patterns;
use super::repo::Repo;
use super::summaries;
use crate::engine::{CommitId, CommitRange, DiffStat};
use crate::text;

/// The most bytes kept of one file's patch. `TOTAL_LIMIT` is for all files. No prompt is larger.
const FILE_LIMIT: usize = 1_000_000;
const TOTAL_LIMIT: usize = 6_000_000;
/// The size of the largest diff that `paircode review` reads in parts.
const WHOLE_LIMIT: usize = 20_000_000;
const LISTED: usize = 100;

#[derive(Clone, Copy)]
enum Keep {
    WhatFitsAPrompt,
    All,
}

#[derive(Debug)]
struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "the diff is over the limit of {}; review a smaller range, or list generated files \
             under `exclude` in .paircode/config.yaml",
            text::size(WHOLE_LIMIT)
        )
    }
}

impl std::error::Error for TooLarge {}

/// The diff between two commits.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub files: Vec<FileChange>,
}

/// The text of a change, cut to fit one reader's prompt.
#[derive(Default)]
pub struct ShownChange {
    pub text: String,
    /// Files that the reader does not see in full.
    pub left_out: Vec<String>,
}

impl Change {
    pub fn between(repo: &Repo, from: &CommitId, to: &CommitId) -> Result<Self> {
        Self::read(repo, from, to, Keep::WhatFitsAPrompt, |_| Ok(()))
    }

    /// Like [`Change::between`], but marks the files that match `exclude` or that `base` calls
    /// generated. Later commits may be alpha's, so their attributes are not used.
    pub fn for_readers(
        repo: &Repo,
        span: &CommitRange,
        base: &CommitId,
        exclude: &[String],
    ) -> Result<Self> {
        let mark = |files: &mut [FileChange]| mark_excluded(repo, base, exclude, files);
        Self::read(repo, &span.from, &span.to, Keep::WhatFitsAPrompt, mark)?
            .with_summaries(repo, span, exclude)
    }

    /// Like [`Change::for_readers`], but keeps every patch whole, apart from those of files that
    /// are only named. Fails if the diff is over the limit.
    pub fn whole(repo: &Repo, span: &CommitRange, exclude: &[String]) -> Result<Self> {
        let mark = |files: &mut [FileChange]| mark_excluded(repo, &span.from, exclude, files);
        Self::read(repo, &span.from, &span.to, Keep::All, mark)?.with_summaries(repo, span, exclude)
    }

    fn with_summaries(
        mut self,
        repo: &Repo,
        span: &CommitRange,
        exclude: &[String],
    ) -> Result<Self> {
        let excluded = Patterns::new(&repo.prefix, exclude);
        summaries::add(repo, span, &mut self.files, |path| {
            !excluded.match_file(Path::new(path))
        })?;
        Ok(self)
    }

    fn read(
        repo: &Repo,
        from: &CommitId,
        to: &CommitId,
        keep: Keep,
        mark: impl FnOnce(&mut [FileChange]) -> Result<()>,
    ) -> Result<Self> {
        let git = repo.diff(from, to, &["-z", "--numstat", "-p"])?;
        let files = git.read_all(|output| {
            let mut output = BufReader::new(output);
            let mut files = read_counts(&mut output)?;
            mark(&mut files)?;
            read_patches(output, &mut files, keep)?;
            Ok(files)
        });
        match files {
            Err(error) if error.is::<TooLarge>() => Err(error),
            files => {
                let gone = "were the refs under refs/paircode/ deleted?";
                let files = files
                    .with_context(|| format!("git cannot compare {from} with {to}; {gone}"))?;
                Ok(Self { files })
            }
        }
    }

    /// Returns the first files that [`Change::for_readers`] marked as excluded.
    pub fn only_named(&self) -> Vec<String> {
        let excluded = self.files.iter().filter(|file| file.is_excluded);
        excluded
            .take(LISTED)
            .map(|file| file.path.clone())
            .collect()
    }

    pub fn stat(&self) -> DiffStat {
        DiffStat {
            files: self.files.len(),
            added: self.files.iter().map(|file| file.added).sum(),
            removed: self.files.iter().map(|file| file.removed).sum(),
            list: self
                .files
                .iter()
                .take(LISTED)
                .map(FileChange::summary)
                .collect(),
        }
    }

    /// Returns the bytes that [`Change::show`] needs to leave nothing out.
    pub fn size(&self) -> usize {
        let size = |file: &FileChange| {
            if file.summarised() {
                file.path.len() + 100
            } else {
                file.patch.len()
            }
        };
        self.files.iter().map(size).sum::<usize>() + 100
    }

    /// Returns a line for each file that is named but not shown.
    pub fn summarised(&self) -> Vec<String> {
        let line = |file: &FileChange| match &file.binary_summary {
            Some(summary) => format!("{}: {}", file.summary(), summary.text),
            None => file.summary(),
        };
        self.files
            .iter()
            .filter(|file| file.summarised())
            .map(line)
            .collect()
    }

    /// Renders the change within `room` bytes. It shows whole files, smallest first, while they
    /// fit. Then it shows the start of the next file, and only names the rest.
    pub fn show(&self, room: usize) -> ShownChange {
        let mut readable: Vec<_> = self
            .files
            .iter()
            .filter(|file| !file.summarised())
            .collect();
        readable.sort_by_key(|file| (file.truncated, file.patch.len()));
        let names = |title: &str, names: &[String], limit: usize| {
            let list = text::list(names.iter().map(|name| format!("#   {name}\n")), "");
            let shown = text::head(&list, limit)
                .rsplit_once('\n')
                .map_or("", |(whole, _)| whole);
            let more = names.len() - shown.lines().count();
            let more = if more > 0 {
                format!("\n#   and {more} more")
            } else {
                String::new()
            };
            if names.is_empty() {
                String::new()
            } else {
                format!("# {title}:\n{shown}{more}\n")
            }
        };
        let named = names(
            "Changed, and not shown line by line",
            &self.summarised(),
            room / 8,
        );
        let fits = readable.iter().all(|file| !file.truncated)
            && named.len() + readable.iter().map(|file| file.patch.len()).sum::<usize>() <= room;
        let mut left = room.saturating_sub(named.len() + if fits { 0 } else { room / 8 + 100 });
        let (mut parts, mut left_out) = (vec![], vec![]);
        for file in readable {
            let part = text::head(&file.patch, left);
            if part.len() < file.patch.len() || file.truncated {
                left_out.push(file.summary());
            }
            left -= part.len();
            parts.push((
                &file.path,
                part.rsplit_once('\n').map_or("", |(whole, _)| whole),
            ));
        }
        parts.sort();
        let patches = parts
            .iter()
            .filter(|(_, part)| !part.is_empty())
            .map(|(_, part)| format!("{part}\n"));
        let text = format!(
            "{named}{}{}",
            names(
                "LEFT OUT, in part or whole, for lack of room",
                &left_out,
                room / 8
            ),
            text::list(patches, "")
        );
        ShownChange { text, left_out }
    }
}

fn mark_excluded(
    repo: &Repo,
    base: &CommitId,
    exclude: &[String],
    files: &mut [FileChange],
) -> Result<()> {
    let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
    let generated = generated::among(repo, base, &paths)?;
    let excluded = Patterns::new(&repo.prefix, exclude);
    for file in files {
        file.is_excluded =
            generated.contains(&file.path) || excluded.match_file(Path::new(&file.path));
    }
    Ok(())
}

/// Reads `--numstat -z` records, up to the first empty one.
fn read_counts(output: &mut impl BufRead) -> Result<Vec<FileChange>> {
    let mut field = || -> Result<String> {
        let mut bytes = vec![];
        output.read_until(0, &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes)
            .trim_end_matches('\0')
            .to_owned())
    };
    let mut files = vec![];
    while let [added, removed, path] = field()?.splitn(3, '\t').collect::<Vec<_>>()[..] {
        // A rename has its two paths in the next two fields.
        let path = if path.is_empty() {
            field().and_then(|_| field())?
        } else {
            path.to_owned()
        };
        let binary = added == "-";
        files.push(FileChange {
            path,
            added: added.parse().unwrap_or(0),
            removed: removed.parse().unwrap_or(0),
            binary,
            ..FileChange::default()
        });
    }
    Ok(files)
}

/// Reads each file's patch into `files`. Git prints the patches in the same order as the counts.
fn read_patches(mut output: impl BufRead, files: &mut [FileChange], keep: Keep) -> Result<()> {
    let (mut seen, mut total, mut at_start) = (0usize, 0, true);
    let (mut header, mut line) = (vec![], vec![]);
    while output
        .by_ref()
        .take(FILE_LIMIT as u64)
        .read_until(b'\n', &mut line)?
        > 0
    {
        // A file that became a link has two patches under one header.
        if at_start && line.starts_with(b"diff --git ") && line != header {
            (seen, header) = (seen + 1, line.clone());
        }
        if let Some(file) = files.get_mut(seen.wrapping_sub(1)) {
            // Once half of the total is used, the room is saved for small files.
            let limit = if total < TOTAL_LIMIT / 2 {
                FILE_LIMIT
            } else {
                20_000
            };
            file.truncated |= match keep {
                Keep::WhatFitsAPrompt => {
                    file.patch.len() + line.len() > limit || total > TOTAL_LIMIT
                }
                Keep::All if total > WHOLE_LIMIT => return Err(TooLarge.into()),
                Keep::All => file.summarised(),
            };
            if !file.truncated {
                file.patch.push_str(&String::from_utf8_lossy(&line));
                total += line.len();
            }
        }
        at_start = line.ends_with(b"\n");
        line.clear();
    }
    Ok(())
}
