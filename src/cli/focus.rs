//! `focus` and `seal`, for running a job stage by stage.

use anyhow::Result;

use crate::app::{self, Session};
use crate::engine::StageKind;
use crate::store::FocusDir;

pub fn list_or_open(session: &Session, name: &[String], topic: Option<&str>) -> Result<()> {
    if name.is_empty() {
        list(&app::focus::list(session)?);
        return Ok(());
    }
    let dir = app::focus::open(session, &name.join(" "), topic)?;
    say!(
        "opened {}; `paircode stage research` runs its first stage",
        dir.name
    );
    Ok(())
}

fn list(focuses: &[FocusDir]) {
    let Some((latest, earlier)) = focuses.split_last() else {
        return say!("There is no focus here yet.");
    };
    for dir in earlier {
        say!("{}", dir.name);
    }
    say!("{}  (active)", latest.name);
}

pub fn seal(session: &Session, dir: &FocusDir, stage: StageKind) -> Result<()> {
    for file in app::seal::run(session, dir, stage)? {
        say!("{} → {}", file.agent, file.name);
    }
    Ok(())
}
