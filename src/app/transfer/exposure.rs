//! Finds the secrets and private files that sending a job's commits would expose. The commits
//! cannot be redacted, since the record names them by their hashes.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use crate::engine::CommitId;
use crate::store::env::{Env, is_for_paircode};
use crate::text;
use crate::workspace::Repo;
use crate::workspace::parcel::UnsentHistory;

pub fn refuse_secrets(unsent: &UnsentHistory, env: &Env) -> Result<()> {
    let secrets = env.secrets();
    if secrets.is_empty() {
        return Ok(());
    }
    let variable_in = |content: &str| {
        if !secrets.are_in(content) {
            return None;
        }
        let mut variables = env.0.iter();
        let (name, _) = variables.find(|(name, value)| {
            let alone = Env([(name.to_string(), value.to_string())].into());
            alone.secrets().are_in(content)
        })?;
        Some(name)
    };
    if let Some((variable, place)) = unsent.find(variable_in)? {
        ensure!(
            !is_for_paircode(variable),
            "the job's commits have one of your secrets, in {}, so nothing was sent",
            text::line(&secrets.redact(&place), 200)
        );
        bail!(
            "the job's commits have the value of {variable}, in {}, so nothing was sent; if that \
             is no secret, run `env -u {variable} paircode send`",
            text::line(&secrets.redact(&place), 200)
        );
    }
    Ok(())
}

/// The files in the commits that no agent added, and that the user has not given to git.
pub fn untracked_files(
    checkout: &Repo,
    unsent: &UnsentHistory,
    by_agents: &BTreeSet<CommitId>,
) -> Result<Vec<String>> {
    let (mut agents, mut users) = (BTreeSet::new(), BTreeSet::new());
    for (commit, path) in unsent.added_files()? {
        if by_agents.contains(&commit) {
            agents.insert(path);
        } else {
            users.insert(path);
        }
    }
    let tracked = checkout.tracked_files()?;
    users.retain(|path| !agents.contains(path) && !tracked.contains(path));
    Ok(users.into_iter().collect())
}
