//! Guards the user's files that no checkpoint holds, such as `.env`, against a job that works in
//! their checkout. Small ones are copied aside, and of the rest it is known that they were there.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ignored;
use super::repo::Repo;
use crate::engine::{Harm, HarmFate, KeptOut};
use crate::store::files;

const FILE_LIMIT: u64 = 5_000_000;
const TOTAL_LIMIT: u64 = 100_000_000;
/// Of a folder with more files than this, it is only known that it was there.
const MOST_IN_A_FOLDER: usize = 2000;
const MOST_TOLD: usize = 200;

pub struct Saved<'a> {
    pub repo: &'a Repo,
    /// Holds the list and the copies, and goes with the job.
    pub folder: PathBuf,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct List {
    /// By path from the top of the working tree.
    files: BTreeMap<String, Known>,
    /// Folders and files of which it is only known that they were there.
    only_seen: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Known {
    bytes: u64,
    modified: SystemTime,
    is_copied: bool,
    /// What it holds is the user's, and not what the tests or alpha write there.
    is_users: bool,
}

impl Known {
    fn describes(&self, meta: &fs::Metadata) -> bool {
        meta.len() == self.bytes && meta.modified().ok() == Some(self.modified)
    }
}

impl Saved<'_> {
    /// The first time, this settles which files are the user's. Later ones are the job's own, which
    /// alpha may remove. One that has changed since `tests_began` is taken for the tests' output.
    pub fn save(&self, kept_out: &[KeptOut], tests_began: SystemTime) -> Result<()> {
        let known: Option<List> = files::read_json(&self.list());
        let (paths, mut folders) = match &known {
            Some(list) => (list.files.keys().cloned().collect(), list.only_seen.clone()),
            None => self.find(kept_out)?,
        };
        folders.retain(|folder| self.repo.top.join(folder).exists());
        let mut present: Vec<_> = paths
            .into_iter()
            .filter_map(|path| Some((self.repo.top.join(&path).symlink_metadata().ok()?, path)))
            .collect();
        present.sort_by_key(|(meta, _)| meta.len());
        let mut list = List {
            only_seen: folders,
            files: BTreeMap::new(),
        };
        let mut total = 0;
        for (meta, path) in present {
            total += meta.len();
            let before = known.as_ref().and_then(|list| list.files.get(&path));
            let is_copied = match before {
                Some(before) if before.describes(&meta) => before.is_copied,
                _ if meta.len() > FILE_LIMIT || total > TOTAL_LIMIT => false,
                // One that cannot be read cannot be brought back, and that is told if it is lost.
                _ => files::duplicate(&self.repo.top.join(&path), &self.copy_of(&path)).is_ok(),
            };
            let file = Known {
                bytes: meta.len(),
                modified: meta.modified()?,
                is_copied,
                is_users: before.map_or(meta.modified()? < tests_began, |it| it.is_users),
            };
            list.files.insert(path, file);
        }
        if known.as_ref() != Some(&list) {
            files::write_json(&self.list(), &list)?;
        }
        Ok(())
    }

    /// The files to watch, and what is only looked for.
    fn find(&self, kept_out: &[KeptOut]) -> Result<(Vec<String>, Vec<String>)> {
        let (mut paths, mut folders) = (vec![], vec![]);
        let kept_out = kept_out.iter().map(|it| it.path.clone());
        for entry in ignored::users_entries(self.repo)?
            .into_iter()
            .chain(kept_out)
        {
            let inside = files::below(&self.repo.top, Path::new(&entry));
            let is_rebuilt = ignored::is_rebuilt(&self.repo.top, &entry);
            let inside: Vec<_> = inside
                .take(if is_rebuilt { 0 } else { MOST_IN_A_FOLDER })
                .collect();
            if is_rebuilt || inside.len() == MOST_IN_A_FOLDER {
                folders.push(entry);
            }
            let names = inside.iter().filter_map(|path| path.to_str());
            paths.extend(
                names
                    .filter(|name| !ignored::is_cache(name))
                    .map(String::from),
            );
        }
        let made = ignored::made_by_a_tool(self.repo, &paths)?;
        paths.retain(|path| !made.contains(path));
        folders.extend(made);
        Ok((paths, folders))
    }

    /// Puts back what has been deleted or emptied since it was saved, and says what has happened.
    /// What an overwritten file held goes into the folder `aside`.
    pub fn rescue(&self, aside: &Path) -> Vec<Harm> {
        let mut list: List = files::read_json(&self.list()).unwrap_or_default();
        let is_gone = |path: &&String| !self.repo.top.join(path).exists();
        let lost = |path: &String| Harm {
            path: path.clone(),
            fate: HarmFate::Lost,
        };
        let mut harm: Vec<_> = list.only_seen.iter().filter(is_gone).map(lost).collect();
        for (path, known) in &mut list.files {
            let Some(fate) = self.rescue_one(path, *known, aside) else {
                continue;
            };
            known.is_users &= fate == HarmFate::PutBack;
            harm.push(Harm {
                path: path.clone(),
                fate,
            });
        }
        if !harm.is_empty() {
            // If this fails, a file that alpha overwrites again is set aside again.
            let _ = files::write_json(&self.list(), &list);
        }
        harm.sort_by_key(|harm| harm.fate == HarmFate::PutBack);
        harm.truncate(MOST_TOLD);
        harm
    }

    fn rescue_one(&self, path: &str, known: Known, aside: &Path) -> Option<HarmFate> {
        let now = self.repo.top.join(path).symlink_metadata().ok();
        let is_destroyed = match &now {
            Some(meta) if known.describes(meta) => return None,
            Some(meta) => meta.is_file() && meta.len() == 0 && known.bytes > 0,
            None => true,
        };
        if !known.is_copied {
            let is_cut_short = now.is_none_or(|meta| meta.len() < known.bytes);
            return is_cut_short.then_some(HarmFate::Lost);
        }
        let copy = self.copy_of(path);
        let put_back = || files::duplicate(&copy, &files::beside_inside(&self.repo.top, path)?);
        if is_destroyed && put_back().is_ok() {
            return Some(HarmFate::PutBack);
        }
        let is_loss = is_destroyed || known.is_users;
        if !is_loss || has_every_line(&self.repo.top.join(path), &copy) {
            return None;
        }
        let mut places = (1..).map(|number| aside.join(number.to_string()).join(path));
        let kept = places.find(|place| place.symlink_metadata().is_err())?;
        Some(match files::duplicate(&copy, &kept) {
            Ok(()) => HarmFate::Overwritten(kept.display().to_string()),
            Err(_) => HarmFate::Lost,
        })
    }

    fn list(&self) -> PathBuf {
        self.folder.join("list.json")
    }

    fn copy_of(&self, path: &str) -> PathBuf {
        self.folder.join("files").join(path)
    }
}

fn has_every_line(now: &Path, before: &Path) -> bool {
    let is_small = now
        .metadata()
        .is_ok_and(|it| it.is_file() && it.len() <= 2 * FILE_LIMIT);
    let read = || Some((fs::read(now).ok()?, fs::read(before).ok()?));
    let Some((now, before)) = is_small.then(read).flatten() else {
        return false;
    };
    let lines: HashSet<_> = now.split(|byte| *byte == b'\n').collect();
    let mut wanted = before.split(|byte| *byte == b'\n');
    wanted.all(|line| line.is_empty() || lines.contains(line))
}
