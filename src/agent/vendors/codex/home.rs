//! A separate home folder for each confined call to Codex. Codex writes databases beside its
//! settings, and a command that could write there could add a program for the user's next session
//! to run. So the call gets links to the user's settings, and borrows their login.

use anyhow::Result;

use super::login::LentLogin;
use super::settings;
use crate::agent::launch::{Launch, LaunchRequest};
use crate::store::files;
use crate::text::pattern;

pub fn make(request: &LaunchRequest, launch: &mut Launch) -> Result<()> {
    if !request.is_confined {
        return Ok(());
    }
    let users = settings::folder(&launch.env);
    // The keyring finds a login by the path of its home, so the home cannot move.
    if settings::uses_the_keyring(&launch.env) {
        launch.state.push(users);
        launch.use_the_keyring();
        return Ok(());
    }
    // Codex refuses to keep its state in the temporary folder.
    let ours = request.tmp.with_added_extension("codex");
    files::empty(&ours)?;
    let is_needed = |name: &String| {
        let is_a_setting = pattern!(r"\.(toml|md)$|^(\.env|\.credentials\.json|rules)$");
        is_a_setting.is_match(name) || name == "sessions" && request.branches_off.is_some()
    };
    for name in files::names(&users).into_iter().filter(is_needed) {
        files::link(&users.join(&name), &ours.join(name))?;
    }
    launch.state.extend(LentLogin::of(&users).lend_to(&ours)?);
    launch.env.set("CODEX_HOME", ours.to_string_lossy());
    launch.state.push(ours);
    launch.readable.push(users);
    Ok(())
}
