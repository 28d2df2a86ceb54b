//! Packs files and commits into one commit that can be pushed, and inspects what a push would
//! reveal.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};

use super::entry::ChangedFile;
use super::git::{Git, checked};
use super::repo::Repo;
use crate::engine::CommitId;
use crate::text;

/// The size limit for a pack's files, which are held in memory.
const MOST_BYTES: usize = 500_000_000;
const PLAIN_FILE: &str = "100644";

pub type BundleFiles = BTreeMap<String, Vec<u8>>;

/// The history that a push would send: some commits, without the history that the remote has.
pub struct UnsentHistory<'a> {
    repo: &'a Repo,
    /// The revisions, in the form that git reads from stdin.
    revisions: String,
}

impl Repo {
    /// Returns the commits that exist in this repository.
    pub fn present(&self, commits: &BTreeSet<CommitId>) -> Result<BTreeSet<CommitId>> {
        let git = self.git().args(["cat-file", "--batch-check"]);
        let listed = git.input(listing(commits, "")?.as_bytes())?.line()?;
        let found = listed.lines().filter_map(|it| it.split_once(" commit "));
        Ok(found.map(|(id, _)| CommitId(id.into())).collect())
    }

    /// Returns the smallest subset of the commits whose history contains them all.
    pub fn tips(&self, commits: &BTreeSet<CommitId>) -> Result<Vec<CommitId>> {
        let ids = commits.iter().map(checked).collect::<Result<Vec<_>>>()?;
        let git = self.git().args(["merge-base", "--independent"]);
        let listed = git.args(ids).line()?;
        Ok(listed.lines().map(|id| CommitId(id.into())).collect())
    }

    /// Makes a commit of these files, byte for byte. No ref points to it.
    pub fn pack(
        &self,
        files: &BundleFiles,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        require_room(files.values().map(Vec::len).sum())?;
        let folder = self.temporary_folder()?;
        let scratch = self.through(folder.path().into(), folder.path().join("index"));
        let mut names = String::new();
        for (number, content) in files.values().enumerate() {
            std::fs::write(folder.path().join(number.to_string()), content)?;
            names += &format!("{number}\n");
        }
        let git = scratch.git();
        let git = git.args(["hash-object", "-w", "--no-filters", "--stdin-paths"]);
        let blobs = git.input(names.as_bytes())?.line()?;
        let entry = |(path, blob): (&String, &str)| ChangedFile {
            path: path.into(),
            mode: PLAIN_FILE.into(),
            old: String::new(),
            new: blob.into(),
        };
        let entries: Vec<_> = files.keys().zip(blobs.lines()).map(entry).collect();
        scratch.set_entries(&entries)?;
        self.commit(&scratch.write_tree()?, &Vec::from_iter(parents), message)
    }

    /// Returns the plain files of a commit. Links and executables are skipped.
    pub fn unpack(&self, commit: &CommitId) -> Result<BundleFiles> {
        let git = self.git().args(["ls-tree", "-r", "-z", "-l"]);
        let (mut paths, mut blobs, mut bytes) = (vec![], String::new(), 0);
        for record in git.arg(checked(commit)?).list()? {
            let record = String::from_utf8_lossy(&record);
            let (about, path) = record.split_once('\t').unwrap_or_default();
            if let [PLAIN_FILE, _, blob, size] = about.split_whitespace().collect::<Vec<_>>()[..] {
                bytes += size.parse::<usize>()?;
                blobs += &format!("{blob}\n");
                paths.push(path.to_owned());
            }
        }
        require_room(bytes)?;
        let mut contents = vec![];
        self.read_objects(&blobs, |content| contents.push(content))?;
        Ok(paths.into_iter().zip(contents).collect())
    }

    /// Calls `each` with the content of every object in `ids`, which has one id on each line.
    fn read_objects(&self, ids: &str, mut each: impl FnMut(Vec<u8>)) -> Result<()> {
        let git = self.git().args(["cat-file", "--batch=%(objectsize)"]);
        git.input(ids.as_bytes())?.read_all(|output| {
            let (mut output, mut size) = (BufReader::new(output), String::new());
            while output.read_line(&mut size)? > 0 {
                let bytes: usize = size.trim().parse().context("git lacks an object")?;
                let mut content = vec![0; bytes + 1];
                output.read_exact(&mut content)?;
                content.pop();
                each(content);
                size.clear();
            }
            Ok(())
        })
    }

    pub fn unsent(
        &self,
        commits: &BTreeSet<CommitId>,
        sent: &BTreeSet<CommitId>,
    ) -> Result<UnsentHistory<'_>> {
        let revisions = listing(commits, "")? + &listing(&self.present(sent)?, "^")?;
        Ok(UnsentHistory {
            repo: self,
            revisions,
        })
    }

    /// Returns the paths in the user's own index.
    pub fn tracked_files(&self) -> Result<BTreeSet<String>> {
        let paths = self.plain(&self.top).args(["ls-files", "-z"]).paths()?;
        Ok(paths.iter().map(|it| it.display().to_string()).collect())
    }
}

impl UnsentHistory<'_> {
    fn walk(&self, args: &[&str]) -> Result<Git> {
        let git = self.repo.git().args(args).arg("--stdin");
        git.input(self.revisions.as_bytes())
    }

    /// Counts the commits that paircode did not make.
    pub fn users_commits(&self) -> Result<usize> {
        let git = self.walk(&["rev-list", "--no-commit-header", "--format=%ce"])?;
        let listed = git.line()?;
        Ok(listed.lines().filter(|it| *it != Repo::EMAIL).count())
    }

    /// Returns each file that one of paircode's own commits adds, with that commit.
    pub fn added_files(&self) -> Result<Vec<(CommitId, String)>> {
        let own = format!("--committer=<{}>", Repo::EMAIL);
        let commits = self.walk(&["rev-list", &own])?.run()?;
        let git = self.repo.git().args(["diff-tree", "--stdin", "--root"]);
        let git = git.args(["-r", "-z", "--raw", "--no-renames", "--diff-filter=A"]);
        let records = git.input(&commits)?.list()?;
        let mut records = records.iter().map(|it| String::from_utf8_lossy(it));
        let (mut commit, mut added) = (CommitId::default(), vec![]);
        while let Some(record) = records.next() {
            if record.starts_with(':') {
                added.extend(records.next().map(|path| (commit.clone(), path.into())));
            } else {
                commit = CommitId(record.trim().into());
            }
        }
        Ok(added)
    }

    /// Returns the first thing that `look` finds in any object, with that object's path or id.
    pub fn find<T>(&self, look: impl Fn(&str) -> Option<T>) -> Result<Option<(T, String)>> {
        let listed = self.walk(&["rev-list", "--objects"])?.line()?;
        let objects = listed
            .lines()
            .map(|line| line.split_once(' ').unwrap_or((line, "")));
        let ids: String = objects.clone().map(|(id, _)| format!("{id}\n")).collect();
        let mut names = objects.map(|(id, path)| if path.is_empty() { id } else { path });
        let mut found = None;
        self.repo.read_objects(&ids, |content| {
            let name = names.next().unwrap_or_default();
            if found.is_none() {
                found = look(&String::from_utf8_lossy(&content)).map(|it| (it, name.to_owned()));
            }
        })?;
        Ok(found)
    }
}

fn listing(commits: &BTreeSet<CommitId>, sign: &str) -> Result<String> {
    let line = |commit| Ok(format!("{sign}{}\n", checked(commit)?));
    commits.iter().map(line).collect()
}

fn require_room(bytes: usize) -> Result<()> {
    ensure!(
        bytes <= MOST_BYTES,
        "the job's record is over the limit of {}; remove files from its logs/, and send it again",
        text::size(MOST_BYTES)
    );
    Ok(())
}
