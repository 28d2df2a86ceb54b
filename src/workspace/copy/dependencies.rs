//! Lends a copy the dependencies that are installed in the checkout. A symbolic link would not
//! work: workspace packages and editable installs would lead back to the checkout's code.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::relocation::Relocation;
use super::venv::{self, VenvLayer};
use crate::store::env::Env;
use crate::store::files;
use crate::workspace::repo::Repo;
use crate::workspace::snapshot;

const NODE_MODULES: &str = "node_modules";
pub const USUAL_VENV: &str = ".venv";
/// The folder for the layer over the active environment, when the project has a `.venv` too.
pub const SECOND_VENV: &str = ".venv-active";

/// The dependencies installed in the checkout. Paths are relative to its top.
#[derive(Default)]
pub struct InstalledDependencies {
    node_modules: Vec<PathBuf>,
    /// Each virtual environment's place in a copy, and its real path, which may be outside the
    /// checkout.
    venvs: Vec<(PathBuf, PathBuf)>,
}

/// A record of what a copy was lent. It tells whether the user has installed anything since.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct LentDependencies {
    active_venv: Option<PathBuf>,
    /// The modification time of each watched path, or `None` if the path did not exist.
    watched: BTreeMap<PathBuf, Option<SystemTime>>,
    /// The folders that were lent, relative to the top of the copy.
    pub lent: Vec<PathBuf>,
}

fn modified(folder: &Path) -> Option<SystemTime> {
    folder.metadata().ok()?.modified().ok()
}

/// Returns the virtual environment that `VIRTUAL_ENV` names, or else the one that `python3` is in.
pub fn active_venv(env: &Env) -> Option<PathBuf> {
    let of_python = || {
        Some(
            env.which("python3", Path::new("/"))?
                .parent()?
                .parent()?
                .to_owned(),
        )
    };
    let named = env.get("VIRTUAL_ENV").map(PathBuf::from);
    let venv = named.or_else(of_python)?.canonicalize().ok()?;
    venv::is_venv(&venv).then_some(venv)
}

impl LentDependencies {
    /// Returns the user's folders that hold what was lent.
    pub fn sources(&self) -> impl Iterator<Item = PathBuf> {
        self.watched.keys().cloned()
    }

    pub fn is_current(&self, copy: &Repo, env: &Env) -> bool {
        let mut watched = self.watched.iter();
        let is_whole = self.lent.iter().all(|path| copy.top.join(path).exists());
        is_whole
            && self.active_venv == active_venv(env)
            && watched.all(|(it, then)| modified(it) == *then)
    }
}

impl InstalledDependencies {
    pub fn find(checkout: &Repo, env: &Env) -> Result<Self> {
        let mut installed = Self::default();
        for path in snapshot::outside_the_index(checkout)? {
            let full = checkout.top.join(&path);
            if path.ends_with(NODE_MODULES) && full.is_dir() {
                installed.node_modules.push(path);
            } else if venv::is_venv(&full) {
                installed.venvs.push((path, full.canonicalize()?));
            }
        }
        let active = active_venv(env);
        if let Some(outside) =
            active.filter(|it| installed.venvs.iter().all(|(_, venv)| venv != it))
        {
            let is_taken = checkout.root().join(USUAL_VENV).exists();
            let name = if is_taken { SECOND_VENV } else { USUAL_VENV };
            installed.venvs.push((checkout.prefix.join(name), outside));
        }
        Ok(installed)
    }

    /// Returns the folders of installed dependencies. A copy's layer reads packages from them, and
    /// an agent's program may be among those packages.
    pub fn folders(&self, checkout: &Repo) -> Vec<PathBuf> {
        let node_modules = self.node_modules.iter().map(|it| checkout.top.join(it));
        node_modules
            .chain(self.venvs.iter().map(|(_, it)| it.clone()))
            .collect()
    }

    pub fn has_venv(&self) -> bool {
        !self.venvs.is_empty()
    }

    /// Records what the copy was lent. `folders` are where the user may install something later.
    pub fn loan(
        &self,
        checkout: &Repo,
        copy: &Repo,
        env: &Env,
        folders: &[PathBuf],
    ) -> LentDependencies {
        let mut watched: Vec<_> = self
            .node_modules
            .iter()
            .map(|it| checkout.top.join(it))
            .collect();
        for (_, source) in &self.venvs {
            watched.extend(venv::site_packages(source).iter().map(|it| source.join(it)));
        }
        for folder in folders {
            let usual = [NODE_MODULES, ".venv/pyvenv.cfg", "venv/pyvenv.cfg"];
            watched.extend(usual.map(|name| checkout.top.join(folder).join(name)));
        }
        let venvs = self.venvs.iter().map(|(place, _)| place);
        let places = self.node_modules.iter().chain(venvs);
        LentDependencies {
            lent: places
                .filter(|it| copy.top.join(it).exists())
                .cloned()
                .collect(),
            active_venv: active_venv(env),
            watched: watched
                .into_iter()
                .map(|it| (it.clone(), modified(&it)))
                .collect(),
        }
    }

    pub fn lend_venvs(&self, checkout: &Repo, copy: &Repo) -> Result<()> {
        for (place, source) in &self.venvs {
            let layer = VenvLayer {
                source,
                place,
                project: Relocation {
                    from: &checkout.top,
                    to: &copy.top,
                },
            };
            layer.make()?;
        }
        Ok(())
    }

    /// Copies each `node_modules` whose parent folder `wanted` accepts.
    pub fn lend_node_modules(
        &self,
        checkout: &Repo,
        copy: &Repo,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        for folder in &self.node_modules {
            let package = folder.parent().unwrap_or(folder);
            if !wanted(package) || !copy.top.join(package).is_dir() {
                continue;
            }
            let target = files::beside_inside(&copy.top, folder)?;
            files::remove(&target)?;
            let source = checkout.top.join(folder).canonicalize()?;
            for file in files::below(&source, Path::new("")) {
                lend_file(checkout, copy, &source.join(&file), &target.join(&file))?;
            }
        }
        Ok(())
    }
}

/// Copies one file or link. A link into the checkout is redirected into the copy, and any other
/// link keeps its target.
pub(super) fn lend_file(checkout: &Repo, copy: &Repo, source: &Path, target: &Path) -> Result<()> {
    let link = fs::read_link(source).ok();
    let Some((link, real)) = link.zip(source.canonicalize().ok()) else {
        return Ok(files::duplicate(source, target)?);
    };
    let leads_to = match real.strip_prefix(&checkout.top) {
        Ok(_) if link.is_relative() => link,
        Ok(inside) => copy.top.join(inside),
        Err(_) => real,
    };
    Ok(files::link(&leads_to, target)?)
}
