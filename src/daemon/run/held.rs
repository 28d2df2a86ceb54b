//! Moves a finished cold draft from one machine's job folder to another's.

use std::io;

use serde::{Deserialize, Serialize};

use super::call::{HELD, hold};
use super::note::{Note, SandboxStart};
use crate::call::CallDir;
use crate::engine::{CallId, CommitId, Focus, Reply};
use crate::store::files;
use crate::store::jobs::JobDir;

/// A held draft, with all that is needed to open it. The rest of the call's folder, such as its
/// environment, is not sent.
#[derive(Clone, Serialize, Deserialize)]
pub struct HeldDraft {
    pub call: CallId,
    reply: Reply,
    harvest: Option<SandboxStart>,
}

impl HeldDraft {
    pub fn all(job: &JobDir, focus: &Focus) -> Vec<Self> {
        let held = focus.calls().iter().filter(|call| call.is_held());
        held.filter_map(|call| Self::read(job, call.id())).collect()
    }

    fn read(job: &JobDir, call: CallId) -> Option<Self> {
        let dir = CallDir(job.call(call));
        Some(Self {
            call,
            reply: files::read_json(&dir.file(HELD))?,
            harvest: Note::read(&dir).harvest,
        })
    }

    /// The commit of the work that the peer left in its sandbox.
    pub fn commit(&self) -> Option<CommitId> {
        self.reply.patch.as_ref().map(|patch| patch.commit.clone())
    }

    pub fn put_into(&self, job: &JobDir) -> io::Result<()> {
        let dir = CallDir(job.call(self.call));
        hold(&dir, &self.reply)?;
        let note = Note {
            harvest: self.harvest.clone(),
            ..Note::default()
        };
        note.write(&dir)
    }
}
