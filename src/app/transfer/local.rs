//! A job's state on this machine, for `send` and `take`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::app::shared::checkout::Checkout;
use crate::app::shared::client::wait_until;
use crate::engine::{CommitId, JobUid, TreeId};
use crate::store::files::{self, Lock};
use crate::store::jobs::JobDir;
use crate::store::record::History;
use crate::store::{FocusDir, log};

/// How long a job that has just ended may take to tidy up.
const LEAVING: Duration = Duration::from_secs(20);

/// A job on this machine that has ended, and is locked for a transfer.
pub struct LocalJob {
    pub dir: FocusDir,
    pub history: History,
    pub job: JobDir,
    /// The lock that keeps any other process from running the job.
    _claim: Lock,
}

/// What this machine last sent or took of a job.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub parcel: CommitId,
    pub tree: TreeId,
}

impl LocalJob {
    /// Locks the job, and reads its log. Fails if the job has not ended.
    pub fn at_rest(checkout: &Checkout, dir: FocusDir) -> Result<Self> {
        let focus = log::load_job(&dir)?;
        focus.require_ended()?;
        let job = JobDir::of(&checkout.home, &focus.brief().uid)?;
        let mut claim = None;
        wait_until(LEAVING, || {
            claim = job.claim()?;
            Ok(claim.is_some())
        })?;
        let name = &dir.name;
        let claim = claim.with_context(|| {
            format!("{name} is still at work; run `paircode stop --focus {name}`")
        })?;
        let was_cut_off = job.resume_record().is_some_and(|ticket| ticket.active);
        // If the job was interrupted, the project's log may lack the last lines.
        let log = if was_cut_off && job.events().exists() {
            job.events()
        } else {
            dir.events()
        };
        let mut history = History::read(&log)?;
        history.focus = history.focus.in_folder(&dir.name);
        history.focus.require_ended()?;
        Ok(Self {
            dir,
            history,
            job,
            _claim: claim,
        })
    }
}

impl Receipt {
    /// Returns the receipt's path. `uid` must have been validated, as by [`JobDir::of`].
    fn path(checkout: &Checkout, uid: &JobUid) -> PathBuf {
        let state = checkout.home.project(checkout.project.root());
        state.join("moved").join(format!("{uid}.json"))
    }

    pub fn read(checkout: &Checkout, uid: &JobUid) -> Option<Self> {
        files::read_json(&Self::path(checkout, uid))
    }

    pub fn write(&self, checkout: &Checkout, uid: &JobUid) -> Result<()> {
        Ok(files::write_json(&Self::path(checkout, uid), self)?)
    }
}
