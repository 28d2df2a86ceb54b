//! What a confined command can reach on this machine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agent::{self, credentials};
use crate::call::confine::Bounds;
use crate::engine::Grants;
use crate::store::env::Env;
use crate::store::{Home, Project};
use crate::workspace::copy::dependencies::InstalledDependencies;
use crate::workspace::copy::history;
use crate::workspace::tools::caches;
use crate::workspace::{self, Repo};

/// Returns the bounds that apply wherever a command runs. It reads no credentials and none of
/// paircode's files, and writes only to build caches.
pub fn anywhere(home: &Home, project: &Project, env: &Env) -> Bounds {
    let mut hidden = vec![home.root().into(), project.dir()];
    hidden.extend(credentials::users_files(env));
    hidden.extend(credentials::registry_files(env));
    hidden.extend(credentials::logins(env));
    Bounds {
        hidden,
        writable: build_caches(home, project, env),
        ..Bounds::default()
    }
}

/// Returns the bounds for a command that reads the checkout itself, and writes nothing there.
pub fn in_the_checkout(home: &Home, project: &Project, env: &Env) -> Bounds {
    let mut bounds = anywhere(home, project, env);
    bounds
        .hidden
        .extend(workspace::credentials::files_below(project.root()));
    bounds
}

/// Returns the caches that a confined command may write to. A cache that contains the project or
/// paircode's state is left out.
pub fn build_caches(home: &Home, project: &Project, env: &Env) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let guarded = [real(project.root()), real(home.root())];
    let mut caches = caches::existing(env);
    caches.retain(|cache| !guarded.iter().any(|it| it.starts_with(real(cache))));
    caches
}

/// Adds what config.yaml grants. A writable folder is made if it is not there.
pub fn grant(bounds: &mut Bounds, grants: &Grants, project: &Project, env: &Env) {
    let paths = |listed| agent::granted(listed, project.root(), env);
    for missing in paths(&grants.writable).iter().filter(|it| !it.exists()) {
        // If this fails, the command that writes there fails too, and reports why.
        let _ = std::fs::create_dir_all(missing);
    }
    bounds.readable.extend(paths(&grants.readable));
    bounds.writable.extend(paths(&grants.writable));
    bounds.sockets.extend(paths(&grants.sockets));
    bounds.has_own_home = grants.own_home;
}

/// The checkout as a command in a copy sees it: hidden, except for the folders lent to the copy.
#[derive(Clone)]
pub struct HiddenCheckout {
    hidden: Vec<PathBuf>,
    lent: Vec<PathBuf>,
}

impl HiddenCheckout {
    pub fn of(checkout: &Repo, env: &Env) -> Result<Self> {
        let git = checkout.common_dir();
        let mut trees = vec![checkout.top.clone()];
        // Also hide the main checkout, if this is a linked worktree.
        trees.extend(
            git.parent()
                .filter(|_| git.ends_with(".git"))
                .map(PathBuf::from),
        );
        // Do not hide a tree that contains the home folder, as a repository of dotfiles does. It
        // holds the user's tools too.
        let home = env.home("").canonicalize().unwrap_or_default();
        trees.retain(|tree| !home.starts_with(tree));

        let mut lent = history::folders_read(checkout);
        lent.extend(InstalledDependencies::find(checkout, env)?.folders(checkout));
        let on_path = std::env::split_paths(env.get("PATH").unwrap_or_default());
        let is_inside = |folder: &PathBuf| {
            folder
                .parent()
                .is_some_and(|it| it.starts_with(&checkout.top))
        };
        lent.extend(on_path.filter(is_inside));
        Ok(Self {
            hidden: [trees, vec![git.into()]].concat(),
            lent,
        })
    }

    pub fn add_to(&self, bounds: &mut Bounds) {
        bounds.hidden.extend(self.hidden.iter().cloned());
        bounds.readable.extend(self.lent.iter().cloned());
    }
}
