//! The commands that a project's files name, and whether the user has allowed them.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::app::session::Session;
use crate::engine::{Settings, ask_for_trust, commands_to_trust};
use crate::store::env::Env;
use crate::store::{FocusDir, Project, concealed, focus_file, trust};

pub fn in_focus_file(dir: &FocusDir, env: &Env) -> Result<BTreeSet<String>> {
    let verify = focus_file::read(dir)?.and_then(|choices| choices.verify);
    let verify = verify.map(|command| concealed::conceal(&command, env));
    Ok(commands_to_trust([].into_iter(), verify.as_deref()))
}

/// Fails unless the user has allowed every command in these settings, or does so when asked.
pub fn require(session: &Session, project: &Project, settings: &Settings) -> Result<()> {
    let unknown = settings.untrusted(&trust::allowed(&session.home, project));
    if unknown.is_empty() {
        return Ok(());
    }
    match session.front_end.allows(&unknown)? {
        Some(true) => Ok(trust::allow(&session.home, project, &unknown)?),
        Some(false) => bail!("nothing was run; `paircode trust` allows them"),
        None => bail!(ask_for_trust(&unknown)),
    }
}
