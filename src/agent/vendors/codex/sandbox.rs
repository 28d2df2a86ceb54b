//! Codex's own sandbox. It cannot start inside paircode's confinement, so it is turned off there.
//! Elsewhere it is set up so that neither the user's nor the project's settings can widen it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml_edit::{InlineTable, Value};

use super::{hidden, settings};
use crate::agent::launch::{Launch, LaunchRequest};
use crate::engine::Access;
use crate::store::files;

const PROFILE: &str = "paircode-call";

/// Sets up Codex's sandbox for a call. It uses the stable `--sandbox` flag where it can. That flag
/// cannot deny a file, so denied files need a permission profile.
pub fn confine(request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
    let forbids_commands = settings::forbids_commands(&launch.env);
    if !forbids_commands {
        launch.args(["--ignore-rules"]);
    }
    set(launch, "approval_policy", "never");
    distrust_the_project(request, launch);
    if request.is_confined {
        launch.args(["--sandbox", "danger-full-access"]);
        return Ok(());
    }
    let mut denied = hidden::paths(request)?;
    if forbids_commands {
        // The user's rules must then be loaded, including those that allow a command. Such a
        // command runs outside the sandbox unless the sandbox hides something. So hide a decoy.
        let decoy = request.tmp.join("hidden");
        files::write(&decoy, "")?;
        denied.push(decoy.to_string_lossy().into());
    }
    if denied.is_empty() {
        by_flag(request, launch);
    } else {
        by_profile(request, launch, &denied);
    }
    Ok(())
}

pub fn set(launch: &mut Launch, key: &str, value: impl Into<Value>) {
    launch.args(["-c".into(), format!("{key}={}", value.into())]);
}

fn table<K: Into<toml_edit::Key>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    InlineTable::from_iter(entries).into()
}

/// Marks the project as untrusted. A trusted project's `.codex/` starts programs outside the
/// sandbox, and the work can change it.
fn distrust_the_project(request: &LaunchRequest, launch: &mut Launch) {
    let untrusted = |folder: &Path| {
        let entry = table([("trust_level", "untrusted".into())]);
        (folder.to_string_lossy().into_owned(), entry)
    };
    let folders = request.roots().into_iter().flat_map(Path::ancestors);
    set(launch, "projects", table(folders.map(untrusted)));
}

fn caches<'a>(request: &'a LaunchRequest) -> impl Iterator<Item = &'a PathBuf> {
    request.caches.iter().filter(|cache| cache.is_dir())
}

fn by_flag(request: &LaunchRequest, launch: &mut Launch) {
    if request.access == Access::Read {
        return launch.args(["--sandbox", "read-only"]);
    }
    launch.args(["--sandbox", "workspace-write"]);
    launch.args(caches(request).flat_map(|cache| ["--add-dir".into(), cache.to_string_lossy()]));
    let options = [
        ("writable_roots", toml_edit::Array::new().into()),
        ("exclude_slash_tmp", true.into()),
        ("network_access", Value::from(request.network)),
    ];
    for (key, value) in options {
        set(launch, &format!("sandbox_workspace_write.{key}"), value);
    }
}

fn by_profile(request: &LaunchRequest, launch: &mut Launch, denied: &[String]) {
    let writes = request.access != Access::Read;
    let mut places = vec![(":root".to_owned(), "read".into())];
    if writes {
        places.push((":workspace_roots".into(), table([(".", "write".into())])));
        places.push((":tmpdir".into(), "write".into()));
        places.extend(caches(request).map(|it| (it.to_string_lossy().into(), "write".into())));
    }
    places.extend(denied.iter().map(|path| (path.clone(), "deny".into())));
    let network = table([("enabled", (writes && request.network).into())]);
    let profile = table([("filesystem", table(places)), ("network", network)]);
    set(launch, &format!("permissions.{PROFILE}"), profile);
    set(launch, "default_permissions", PROFILE);
}
