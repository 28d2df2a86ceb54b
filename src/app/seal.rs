//! `seal`: accepts the latest versions of a stage as final, at the user's request.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::session::Session;
use super::shared::client::{self, wait_until};
use crate::daemon::protocol::JobCommand;
use crate::engine::{StageKind, Word};
use crate::store::{FocusDir, legacy, log};

/// An agent's final version.
pub struct SealedFile {
    pub agent: String,
    /// The file's name in the stage's folder.
    pub name: String,
}

pub fn run(session: &Session, dir: &FocusDir, stage: StageKind) -> Result<Vec<SealedFile>> {
    let focus = log::load(dir)?;
    let known = focus
        .as_ref()
        .and_then(|focus| focus.stages().iter().rfind(|known| known.kind() == stage));
    let folder = known.map_or(stage.word(), |known| known.dir());
    let under_way = known.is_some_and(|known| known.outcome().is_none());
    if under_way {
        let count = focus.as_ref().map_or(0, |focus| focus.stages().len());
        client::tell(session, dir, JobCommand::Seal)?;
        let sealed = || {
            Ok(log::load_job(dir)?
                .stages()
                .get(count - 1)
                .is_some_and(|stage| stage.outcome().is_some()))
        };
        ensure!(
            wait_until(Duration::from_secs(30), sealed)?,
            "{stage} is not sealed yet; see `paircode status`"
        );
    }
    let latest = legacy::latest(dir, folder);
    if latest.is_empty() && !under_way {
        bail!(
            "{} has no version to seal; run `paircode stage {stage}` first",
            dir.shown(folder)
        );
    }
    let seal = |(agent, version): (String, String)| {
        let name = format!("{agent}-FINAL.md");
        // A final file that a job wrote includes its verdict, so it is not replaced.
        if known.is_none() || !dir.path().join(folder).join(&name).exists() {
            dir.write(
                &format!("{folder}/{name}"),
                std::fs::read(dir.inside(&format!("{folder}/{version}"))?)?,
            )?;
        }
        Ok(SealedFile { agent, name })
    };
    latest.into_iter().map(seal).collect()
}
