//! The layout of `.paircode/`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::files::{self, Lock};
use crate::engine::FocusName;
use crate::text;

pub(super) const IGNORE_FILE: &str = ".gitignore";
pub(super) const HIDE_RECORDS: &str = "\
# Git sees the settings here, and not the records of jobs. `commit_records: true` in config.yaml
# changes that. paircode leaves this file alone once you have edited it.
*
!/config.yaml
!/peers.yaml
!/prompts/
!/prompts/**
";

const PEERS_TEMPLATE: &str = "\
# Who works in this project. While nothing is set here, the roster is that of peers.yaml in the
# per-user folder, or else the agent CLIs that are installed.
# `paircode handshake --write` fills it in.
#
# alpha: {cli: claude, model: opus}
# peers:
#   - id: codex
#     cli: codex
#     mode: pair-code          # opinion-only (default), pair-code, full-fork
#     daily_budget_requests: 200
";

/// A project's root folder, and the paths in its `.paircode/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Project {
    root: PathBuf,
}

impl Project {
    pub const DIR: &str = ".paircode";

    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// Finds the project that holds `start`: the nearest folder at or above it that has a
    /// `.paircode/` or a `.git`. If there is none, `start` is the project.
    pub fn around(start: &Path) -> Result<Self> {
        let start = start
            .canonicalize()
            .with_context(|| format!("cannot open {}", start.display()))?;
        // PAIRCODE_HOME may well be `~/.paircode`, and that does not make the home folder a
        // project.
        let set_up = |dir: &Path| {
            dir.join(Self::DIR).is_dir() && !dir.join(Self::DIR).join("daemon.lock").exists()
        };
        let root = start
            .ancestors()
            .find(|dir| set_up(dir) || dir.join(".git").exists());
        Ok(Self::at(root.unwrap_or(&start).to_owned()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn dir(&self) -> PathBuf {
        self.root.join(Self::DIR)
    }

    /// Returns a path in `.paircode/`, checked to be safe to write to.
    pub fn inside(&self, relative: impl AsRef<Path>) -> io::Result<PathBuf> {
        files::inside(&self.root, Path::new(Self::DIR).join(relative))
    }

    pub fn journey(&self) -> PathBuf {
        self.dir().join("JOURNEY.md")
    }

    pub fn peers(&self) -> PathBuf {
        self.dir().join("peers.yaml")
    }

    pub fn config(&self) -> PathBuf {
        self.dir().join("config.yaml")
    }

    /// Returns the path from the root to `folder`. It is empty if `folder` is outside the project,
    /// in `.paircode/` or in `node_modules/`.
    pub fn subfolder(&self, folder: &Path) -> PathBuf {
        let folder = folder.canonicalize().unwrap_or_default();
        let below = folder.strip_prefix(&self.root).unwrap_or(Path::new(""));
        let is_plain = |part: &std::ffi::OsStr| part != Self::DIR && part != "node_modules";
        if below.to_str().is_some() && below.iter().all(is_plain) {
            below.into()
        } else {
            PathBuf::new()
        }
    }

    /// Reads the project's replacements for the built-in prompts, by file name.
    pub fn read_prompts(&self) -> Result<BTreeMap<String, String>> {
        let mut prompts = BTreeMap::new();
        for name in files::names(&self.dir().join("prompts")) {
            if name.ends_with(".md") && !name.starts_with('.') {
                let source = files::read_text(
                    &self.inside(format!("prompts/{name}"))?,
                    files::SETTINGS_LIMIT,
                )?;
                prompts.extend(source.map(|source| (name, source)));
            }
        }
        Ok(prompts)
    }

    /// Creates the missing files of `.paircode/`, and touches nothing else. Returns their names.
    pub fn init(&self) -> Result<Vec<&'static str>> {
        let name = text::line(
            &self.root.file_name().unwrap_or_default().to_string_lossy(),
            80,
        );
        let journey = format!("# JOURNEY: {name}\n");
        self.inside("JOURNEY.md")?;
        self.make_missing(&[("JOURNEY.md", &journey), (IGNORE_FILE, HIDE_RECORDS)])
    }

    /// Like [`Project::init`], but also creates a peers.yaml to fill in.
    pub fn init_with_roster(&self) -> Result<Vec<&'static str>> {
        Ok([
            self.init()?,
            self.make_missing(&[("peers.yaml", PEERS_TEMPLATE)])?,
        ]
        .concat())
    }

    fn make_missing(&self, wanted: &[(&'static str, &str)]) -> Result<Vec<&'static str>> {
        let mut made = vec![];
        for (file, content) in wanted {
            if self.dir().join(file).symlink_metadata().is_err() {
                self.inside(file)
                    .and_then(|path| files::write(&path, content))
                    .with_context(|| format!("cannot set up {}", self.dir().display()))?;
                made.push(*file);
            }
        }
        Ok(made)
    }

    /// Returns the project's focuses, oldest first.
    pub fn focuses(&self) -> Vec<FocusDir> {
        let entries = fs::read_dir(self.dir()).into_iter().flatten().flatten();
        let dirs = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut focuses: Vec<_> = dirs
            .filter_map(|entry| self.focus(entry.file_name().to_str()?).ok())
            .collect();
        focuses.sort_by_cached_key(|focus| (number(focus.name.as_str()), focus.name.clone()));
        focuses
    }

    /// The folder of the focus with this name.
    pub fn folder_of(&self, name: &FocusName) -> Result<FocusDir> {
        self.focus(name.as_str())
    }

    /// The focus with exactly this folder name.
    pub fn focus(&self, name: &str) -> Result<FocusDir> {
        if number(name).is_none() || name.contains('/') {
            bail!(
                "\"{}\" is not the name of a focus; `paircode status` lists them",
                text::line(name, 80)
            );
        }
        Ok(FocusDir {
            project: self.clone(),
            name: name.into(),
        })
    }

    pub fn focus_holding(&self, path: &Path) -> Option<FocusDir> {
        let below = path.strip_prefix(self.dir()).ok()?;
        self.focus(below.iter().next()?.to_str()?).ok()
    }

    /// Finds the focus that the user means by a name, a number or a slug. The default is the
    /// latest.
    pub fn pick(&self, wanted: Option<&str>) -> Result<FocusDir> {
        let mut focuses = self.focuses().into_iter();
        let Some(wanted) = wanted.map(|wanted| wanted.trim_end_matches('/')) else {
            return focuses
                .next_back()
                .context("there is no focus here yet; start one with `paircode drive \"topic\"`");
        };
        let short = wanted
            .rsplit_once("/focus-")
            .map_or(wanted, |(_, name)| name)
            .trim_start_matches("focus-")
            .trim_start_matches('#');
        let meant = |focus: &FocusDir| {
            let rest = focus.name.as_str().trim_start_matches("focus-");
            rest == short
                || number(focus.name.as_str()) == short.parse().ok()
                || rest.split_once('-').is_some_and(|(_, slug)| slug == short)
        };
        focuses.rfind(meant).ok_or_else(|| {
            anyhow!(
                "no job is called \"{}\"; `paircode list --all` has their numbers",
                text::line(wanted, 80)
            )
        })
    }

    /// Makes the folder of the next focus.
    pub fn new_focus(&self, topic: &str) -> Result<FocusDir> {
        let (focus, _numbering) = self.next_focus(topic)?;
        fs::create_dir(focus.path())
            .with_context(|| format!("cannot make {}", focus.path().display()))?;
        Ok(focus)
    }

    /// Returns an empty folder that is no focus yet. A new focus is written there and then renamed,
    /// so that none is ever half there. The caller must hold the lock on focus numbers.
    pub fn unfinished_focus(&self) -> Result<FocusDir> {
        let dir = FocusDir {
            project: self.clone(),
            name: "opening".into(),
        };
        files::empty(&dir.inside("")?)?;
        Ok(dir)
    }

    /// Names the next focus without making its folder. Its number stays free while the lock is
    /// held.
    pub fn next_focus(&self, topic: &str) -> Result<(FocusDir, Lock)> {
        self.init()?;
        let numbering = Lock::wait(&self.inside("JOURNEY.md")?)?;
        let last = files::names(&self.dir())
            .iter()
            .filter_map(|name| number(name))
            .max()
            .unwrap_or(0);
        let focus = self.focus(&format!(
            "focus-{:02}-{}",
            last.saturating_add(1),
            slug(topic)
        ))?;
        Ok((focus, numbering))
    }
}

/// One focus's folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FocusDir {
    pub project: Project,
    pub name: FocusName,
}

impl FocusDir {
    pub fn path(&self) -> PathBuf {
        self.project.dir().join(self.name.as_str())
    }

    /// Returns the focus's number as its name spells it, such as `01`.
    pub fn number(&self) -> &str {
        self.name.number()
    }

    /// Returns the focus's number as an integer. Later focuses have higher ones.
    pub fn rank(&self) -> u64 {
        number(self.name.as_str()).unwrap_or_default()
    }

    /// Returns a path for people to read, such as `.paircode/focus-01-x/relative`.
    pub fn shown(&self, relative: &str) -> String {
        format!("{}/{}/{relative}", Project::DIR, self.name)
    }

    pub fn inside(&self, relative: &str) -> io::Result<PathBuf> {
        self.project
            .inside(Path::new(self.name.as_str()).join(relative))
    }

    pub fn events(&self) -> PathBuf {
        self.path().join("events.jsonl")
    }

    pub fn focus_file(&self) -> PathBuf {
        self.path().join("FOCUS.md")
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write_folder()?;
        files::write(&self.inside(relative)?, content)
    }

    /// Makes the folder if it is missing, but never brings a deleted project back.
    pub fn write_folder(&self) -> io::Result<()> {
        if !self.project.root.is_dir() {
            return Err(ErrorKind::NotFound.into());
        }
        fs::create_dir_all(self.inside("")?)
    }
}

fn number(name: &str) -> Option<u64> {
    name.strip_prefix("focus-")?.split('-').next()?.parse().ok()
}

/// Turns the first few words of a topic, in any script, into a folder's name.
pub fn slug(topic: &str) -> String {
    let lower = text::clean(text::head(topic, 2000))
        .to_lowercase()
        .replace(['\'', '’'], "");
    let mut slug = String::new();
    for word in lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if !slug.is_empty() && slug.len() + word.len() >= 40 {
            break;
        }
        slug = format!("{slug}-{}", text::head(word, 40));
    }
    slug.strip_prefix('-').unwrap_or("topic").into()
}
