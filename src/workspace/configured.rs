//! Settings by which git starts a program. Alpha can write `.git/config` and our git runs
//! unconfined, so only those settings are obeyed that were there when the job began.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::repo::Repo;
use super::submodules;
use crate::text::{self, pattern};

/// These name a program outright.
const PROGRAMS: &str =
    r"^(filter\..*\.(clean|smudge|process)|hook\..*\.command|lfs\.(extension|customtransfer)\..*)$";
/// These can start one when git fetches, as it does for an object that a partial clone lacks.
const TRANSPORTS: &str = concat!(
    r"^(credential\..*|protocol\..*|url\..*|core\.(sshcommand|gitproxy|askpass)",
    r"|remote\..*\.(url|uploadpack|vcs|proxy))$"
);
/// An empty variable, from which a setting takes its value.
const EMPTY: &str = "PAIRCODE_EMPTY";

struct Setting {
    key: String,
    /// Of the key and the value, which may hold a password.
    hash: String,
}

fn settings(repo: &Repo) -> Result<Vec<Setting>> {
    let pattern = format!("{PROGRAMS}|{TRANSPORTS}");
    let submodules = submodules::at_any_depth(repo, &repo.top);
    let in_submodule = |path: &PathBuf| repo.plain(&repo.top.join(path));
    let mut settings = vec![];
    for git in [repo.git()]
        .into_iter()
        .chain(submodules.iter().map(in_submodule))
    {
        // It fails when there is no such setting.
        let listed = git
            .args(["config", "-z", "--get-regexp", &pattern])
            .output()?
            .stdout;
        for entry in String::from_utf8_lossy(&listed).split_terminator('\0') {
            let key = entry.lines().next().unwrap_or_default().to_owned();
            settings.push(Setting {
                key,
                hash: text::sha256(entry)[..12].into(),
            });
        }
    }
    Ok(settings)
}

/// What to pin when a job begins.
pub fn commands(repo: &Repo) -> Result<BTreeSet<String>> {
    Ok(settings(repo)?
        .into_iter()
        .map(|setting| setting.hash)
        .collect())
}

/// The same repository, with every such setting switched off that is not among `pinned`.
pub fn only(repo: &Repo, pinned: &BTreeSet<String>) -> Result<Repo> {
    let mut guarded = repo.clone();
    guarded.env.set(EMPTY, "");
    for Setting { key, hash } in settings(repo)? {
        if pinned.contains(&hash) {
            continue;
        }
        if !pattern!(PROGRAMS).is_match(&key) {
            guarded.env.set("GIT_ALLOW_PROTOCOL", "none");
            continue;
        }
        // Unlike `-c`, this takes a key with a `=` in it.
        guarded
            .overrides
            .push(format!("--config-env={key}={EMPTY}"));
        if key.starts_with("filter.")
            && let Some((filter, _)) = key.rsplit_once('.')
        {
            guarded
                .overrides
                .push(format!("--config-env={filter}.required={EMPTY}"));
        }
    }
    Ok(guarded)
}
