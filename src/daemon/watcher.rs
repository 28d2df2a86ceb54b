//! Tells jobs at once that a gate or a setting changed. This is only for speed: each job also
//! polls.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{
    Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
};

use super::registry::Registry;
use crate::locked;
use crate::store::{Project, gates};

/// The file watcher that all jobs share.
pub struct Watcher(Mutex<WatchedFolders>);

struct WatchedFolders {
    watcher: Option<RecommendedWatcher>,
    users: BTreeMap<PathBuf, usize>,
}

impl Watcher {
    pub fn start(registry: Arc<Registry>) -> Self {
        let on_event = move |event: notify::Result<Event>| {
            let Ok(event) = event else { return };
            for path in event.paths.iter().filter(|path| matters(event.kind, path)) {
                registry.wake_project(path);
            }
        };
        // Do not watch for opens, or each of our own reads would wake the watcher.
        let kinds =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(on_event, kinds)
            .inspect_err(
                |error| tracing::warn!(%error, "no file watcher; gates are found by polling"),
            )
            .ok();
        Self(Mutex::new(WatchedFolders {
            watcher,
            users: BTreeMap::new(),
        }))
    }

    /// Swaps one job's folders for others. A folder in both is watched afresh, in case it was
    /// deleted and made again.
    pub fn swap(&self, old: &[PathBuf], new: &[PathBuf]) {
        let WatchedFolders {
            watcher: Some(watcher),
            users,
        } = &mut *locked(&self.0)
        else {
            return;
        };
        for dir in new {
            *users.entry(dir.clone()).or_default() += 1;
            if let Err(error) = watcher.watch(dir, RecursiveMode::NonRecursive) {
                tracing::warn!(%error, "cannot watch {}", dir.display());
            }
        }
        for dir in old {
            users.entry(dir.clone()).and_modify(|count| *count -= 1);
            if users.get(dir) == Some(&0) {
                users.remove(dir);
                let _ = watcher.unwatch(dir);
            }
        }
    }
}

fn matters(kind: EventKind, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let moved = matches!(
        kind,
        EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
    );
    let saved = moved || kind == EventKind::Access(AccessKind::Close(AccessMode::Write));
    match &*name {
        // On Linux, wait for the file to be closed, so that a half-written one is not read.
        "FOCUS.md" | "peers.yaml" | "config.yaml" => {
            saved || !cfg!(target_os = "linux") && !kind.is_access()
        }
        Project::DIR | "events.jsonl" => moved,
        name => gates::is_gate(name) && (saved || !kind.is_access()),
    }
}
