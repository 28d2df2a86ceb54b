//! The focus that a command is about.

use anyhow::{Context, Result};

use super::args::Which;
use crate::engine::Focus;
use crate::store::{FocusDir, Project};

impl Which {
    pub fn dir(&self) -> Result<FocusDir> {
        Project::here()?.pick(self.focus.as_deref())
    }
}

pub fn load(dir: &FocusDir) -> Result<Focus> {
    crate::store::log::load(dir)?.with_context(|| {
        format!(
            "no job has run {}; `paircode drive --continue` starts one",
            dir.name
        )
    })
}
