//! A home of its own for each call to Codex that we confine. It writes databases beside its
//! settings, and a command that could write there could add a program for the user's next session
//! to run. So the call gets links to their settings, and can write only their login.

use std::path::Path;
use std::{fs, io};

use anyhow::Result;

use super::settings;
use crate::agent::launch::{Launch, Request};
use crate::store::env::Env;
use crate::store::files;
use crate::text::pattern;

const LOGIN: &str = "auth.json";

pub fn make(request: &Request, launch: &mut Launch) -> Result<()> {
    if !request.is_confined {
        return Ok(());
    }
    let users = settings::folder(&launch.env);
    // The keyring knows a login by the path of its home.
    if settings::uses_the_keyring(&launch.env) {
        launch.state.push(users);
        launch.use_the_keyring();
        return Ok(());
    }
    // It will not keep its state in the temporary folder.
    let ours = request.tmp.with_added_extension("codex");
    files::empty(&ours)?;
    let is_needed = |name: &String| {
        let is_a_setting = pattern!(r"\.(toml|md)$|^(\.env|\.credentials\.json|auth\.json|rules)$");
        is_a_setting.is_match(name) || name == "sessions" && request.branches_off.is_some()
    };
    for name in files::names(&users).into_iter().filter(is_needed) {
        files::link(&users.join(&name), &ours.join(name))?;
    }
    launch.env.set("CODEX_HOME", ours.to_string_lossy());
    launch.state.extend([ours, users.join(LOGIN)]);
    launch.readable.push(users);
    Ok(())
}

/// If it saves a refreshed token by a rename, that puts a file in place of our link.
pub fn save_login(env_of_call: &Env, env_of_job: &Env) -> io::Result<()> {
    let [written, kept] = [env_of_call, env_of_job].map(|env| settings::folder(env).join(LOGIN));
    let is_a_file = |path: &Path| path.symlink_metadata().is_ok_and(|meta| meta.is_file());
    if written != kept && is_a_file(&written) && kept.is_file() {
        // In place, so that it keeps its mode.
        fs::write(kept, fs::read(&written)?)?;
        fs::remove_file(written)?;
    }
    Ok(())
}
