//! Finds what a change leaves in the project that is no part of the work.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::Result;

use super::inspected::{InspectedChange, remark};
use crate::engine::{CommitId, FileRemark, FileTrait, Place};
use crate::text::pattern;
use crate::workspace::entry::ChangedFile;
use crate::workspace::patterns::Patterns;
use crate::workspace::source_files::is_in_the_source;
use crate::workspace::test_files::is_test;

/// Returns what a new file is, if its name says that it is a leftover.
fn by_name(path: &str) -> Option<FileTrait> {
    let backup = pattern!(
        r"(?-u)\.(bak|backup|orig|rej|old|save|swp)(\.\w+)?$|~$|([_-](bak|orig)| copy)\.\w+$|_(BACKUP|BASE|LOCAL|REMOTE)_\d+"
    );
    let output = pattern!(
        r"(?i-u)\.(log|out|pid|prof|profraw|tmp|dump)$|(^|/)(\w+[_-])?(out|output|results?|log|stdout|stderr)\.txt$|^(out|output|results?)\.(json|csv)$|(^|/)(\.coverage|coverage\.(xml|txt)|lcov\.info|junit\.xml|\.DS_Store)$"
    );
    let scratch = pattern!(
        r"(?i-u)^((tmp|temp|scratch|repro)([_-]\w+)?|debug_\w+|\w+[_-](tmp|temp|scratch))\.\w+$|^(tmp|temp|scratch)/"
    );
    let compiled = pattern!(r"\.(pyc|o|class|tsbuildinfo)$");
    // A test may need a log or a compiled file to work on.
    let is_a_sample = is_test(path) && path.contains('/');
    match path {
        _ if backup.is_match(path) => Some(FileTrait::Backup),
        _ if is_a_sample => None,
        _ if output.is_match(path) || scratch.is_match(path) => Some(FileTrait::Scratch),
        _ if compiled.is_match(path) => Some(FileTrait::BuildOutput),
        _ => None,
    }
}

/// Returns the file that this one is named after, as `cart_old.py` is after `cart.py`. By itself
/// such a name is ordinary.
fn original_of(path: &str) -> Option<String> {
    let found = pattern!(r"(?i)^(.+)[_-](?:backup|copy|old|fixed)(\.[a-z]+)$").captures(path)?;
    Some(format!("{}{}", &found[1], &found[2]))
}

/// Returns the folder of build output that this file is in, going by its name.
fn output_folder(path: &str) -> Option<&str> {
    let folders = pattern!(
        r"^(.*?/)??(build|dist|target|out|coverage|htmlcov|node_modules|__pycache__|\.next|[^/]+\.egg-info)/"
    );
    let folder = folders.find(path)?.as_str();
    let is_a_module = is_in_the_source(folder) && !folder.ends_with(".egg-info/");
    (!is_a_module && !is_test(folder)).then_some(folder)
}

/// Returns whether a link at `path` to `target` leads out of the working tree.
fn leads_out(path: &Path, target: &str) -> bool {
    let mut depth = path.components().count() - 1;
    for part in Path::new(target).components() {
        match part {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            _ => return true,
        }
    }
    false
}

impl InspectedChange<'_> {
    pub(super) fn debris(&self, head: Option<&CommitId>) -> Result<Vec<FileRemark>> {
        let mut remarks = vec![];
        let mut folders = BTreeSet::new();
        for entry in self.entries.iter().filter(|entry| !entry.deleted()) {
            let path = entry.name();
            if entry.is_link() && leads_out(&entry.path, &self.repo.text_of(&entry.new)?) {
                remarks.push(remark(FileTrait::LinkOut, Place::file(&path)));
            }
            if !entry.added() {
                continue;
            }
            if let Some(folder) = output_folder(&path) {
                folders.insert(folder.to_owned());
            } else if let Some(what) = by_name(&path) {
                remarks.push(remark(what, Place::file(&path)));
            } else if original_of(&path).is_some_and(|it| self.repo.has_path(&self.span.from, &it))
            {
                remarks.push(remark(FileTrait::Backup, Place::file(&path)));
            }
        }
        // Some projects commit what they build.
        folders.retain(|folder| !self.repo.has_path(&self.span.from, folder));
        remarks.extend(
            folders
                .iter()
                .map(|it| remark(FileTrait::BuildOutput, Place::file(it))),
        );
        for entry in self
            .entries
            .iter()
            .filter(|it| it.path.ends_with(".gitignore"))
        {
            if let Some(head) = head {
                remarks.extend(self.newly_ignored_by(entry, head)?);
            }
        }
        Ok(remarks)
    }

    /// Finds the files that the change tells git to ignore, and that its commit would still track.
    fn newly_ignored_by(&self, entry: &ChangedFile, head: &CommitId) -> Result<Vec<FileRemark>> {
        let folder = entry.path.parent().unwrap_or(Path::new(""));
        let rules = |id| -> Result<_> {
            let lines: Vec<_> = self.repo.text_of(id)?.lines().map(String::from).collect();
            Ok(Patterns::new(folder, &lines))
        };
        let (before, now) = (rules(&entry.old)?, rules(&entry.new)?);
        // The base also has the user's untracked files, and a commit would not.
        let in_head = self.repo.files_of(head)?;
        let mut paths = self.repo.files_of(&self.span.to)?;
        paths.retain(|path| {
            path.starts_with(folder) && now.match_file(path) && !before.match_file(path)
        });
        paths.retain(|path| {
            self.entry(&path.to_string_lossy())
                .is_some_and(ChangedFile::added)
                || in_head.contains(path)
        });
        let tracked = |path: &std::path::PathBuf| {
            remark(
                FileTrait::StillTracked,
                Place::file(&path.to_string_lossy()),
            )
        };
        Ok(paths.iter().map(tracked).collect())
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn these_are_leftovers(
        #[values(
            "a/shop.py.bak",
            "shop.py.orig",
            "shop.old.js",
            "logs/run.log",
            "test_output.txt",
            "debug_tmp.py",
            "a.pyc",
            "build/lib/a.py",
            "src/a.egg-info/PKG-INFO"
        )]
        path: &str,
    ) {
        assert!(by_name(path).is_some() || output_folder(path).is_some());
    }

    #[rstest]
    fn these_are_not(
        #[values(
            "src/deep_copy.py",
            "db_backup.py",
            "tests/data/server.log",
            "src/debug_view.py",
            "src/build/mod.rs",
            "template.py"
        )]
        path: &str,
    ) {
        assert_eq!((by_name(path), output_folder(path)), (None, None));
    }

    #[rstest]
    #[case("a/link", "../b", false)]
    #[case("a/link", "../../b", true)]
    #[case("link", "/data", true)]
    fn a_link_may_lead_out(#[case] path: &str, #[case] target: &str, #[case] does: bool) {
        assert_eq!(leads_out(Path::new(path), target), does);
    }
}
