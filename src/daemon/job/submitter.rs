//! What a job has from whoever submitted it: their environment, their settings for all projects,
//! and their files.

use std::sync::Arc;
use std::{fs, io};

use anyhow::Result;

use crate::agent;
use crate::daemon::context::{self, JobContext};
use crate::engine::Focus;
use crate::store::concealed;
use crate::store::config::Config;
use crate::store::env::Env;
use crate::store::jobs::ResumeRecord;

/// The environment, settings and files that a job has from the user who submitted it.
pub struct Submitter {
    pub context: Arc<JobContext>,
    pub config: Config,
    record: ResumeRecord,
}

/// How much of a client's environment a job takes.
#[derive(Clone, Copy, PartialEq)]
pub enum EnvAdoption {
    /// Only the variables that the job has lost, such as keys after a restart.
    WhatIsMissing,
    Everything,
}

impl Submitter {
    pub fn new(context: JobContext, record: ResumeRecord, config: Config) -> Self {
        Self {
            context: Arc::new(context),
            config,
            record,
        }
    }

    /// Takes variables from a client's environment. Returns whether the job's environment has
    /// changed.
    pub fn adopt_env(&mut self, focus: &Focus, theirs: Env, adopt: EnvAdoption) -> Result<bool> {
        let JobContext {
            home,
            dir,
            env: before,
            ..
        } = &*self.context;
        let mut env = before.clone();
        concealed::find_in(
            &theirs,
            focus.choices().verify.as_deref().unwrap_or_default(),
            &mut env,
        );
        match adopt {
            EnvAdoption::WhatIsMissing => env.refill(&self.record.withheld, &theirs),
            EnvAdoption::Everything => {
                // The job is about to work again, which it cannot in a worktree that is gone.
                context::require_worktree(home, dir, focus)?;
                env.0.extend(theirs.0);
                agent::learn_secrets(&mut env, home, &dir.project);
            }
        }
        if env == *before {
            return Ok(false);
        }
        let mut still_missing = self.record.withheld.clone();
        still_missing.retain(|name, _| !env.0.contains_key(name));
        (self.record.env, self.record.withheld) = env.storable();
        self.record.withheld.extend(still_missing);
        self.context.job.save(&self.record)?;
        self.context = Arc::new(self.context.with_env(env));
        Ok(true)
    }

    /// Copies the `--context` files out of the project. A file that cannot be read is reported
    /// later, when a prompt needs it.
    pub fn keep_attachments(&self, focus: &Focus) {
        for attachment in focus.attachments() {
            let _ = self.context.attachment(attachment);
        }
    }

    /// Writes our copies of the `--context` files back to the project. Ours are removed with the
    /// job, so a later pass starts from the project's.
    pub fn restore_attachments(&self, focus: &Focus) -> io::Result<()> {
        for attachment in focus.attachments() {
            let Ok(ours) = self.context.attachment(attachment).and_then(fs::read) else {
                continue;
            };
            if fs::read(self.context.dir.inside(&attachment.file)?)
                .ok()
                .as_ref()
                != Some(&ours)
            {
                self.context.dir.write(&attachment.file, ours)?;
            }
        }
        Ok(())
    }

    /// Marks the job as inactive, so that no daemon resumes it unasked.
    pub fn sign_off(&mut self) -> io::Result<()> {
        self.record.active = false;
        self.record.lane = None;
        self.context.job.save(&self.record)
    }
}
