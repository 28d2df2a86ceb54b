//! Has the jobs that stopped for this one go on, once it does.

use std::sync::Arc;

use crate::daemon::context::JobContext;
use crate::daemon::inbox::Courier;
use crate::daemon::protocol::JobCommand;
use crate::engine::Focus;
use crate::store::log;

/// What a job knows of those that come after it.
pub struct Followers {
    /// Set when none of them can be stranded.
    are_free: bool,
}

impl Followers {
    pub fn of(focus: &Focus) -> Self {
        // An earlier daemon may have been killed between continuing the job and freeing them.
        let may_have_been_missed = focus.end().is_none() && focus.taken_up() > 0;
        Self {
            are_free: focus.frees_its_followers() && !may_have_been_missed,
        }
    }

    pub fn free_if_due(&mut self, focus: &Focus, context: &Arc<JobContext>, courier: &Courier) {
        let were_free = std::mem::replace(&mut self.are_free, focus.frees_its_followers());
        if were_free || !self.are_free {
            return;
        }
        let (context, courier) = (context.clone(), courier.clone());
        std::thread::spawn(move || {
            for (dir, job) in log::load_all(&context.dir.project) {
                if job.is_stranded_by(&context.dir.name)
                    && let Err(error) = courier.tell(&dir, &context.env, JobCommand::Follow)
                {
                    tracing::warn!("cannot have {} go on: {error:#}", dir.name);
                }
            }
        });
    }
}
