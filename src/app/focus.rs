//! `focus`: lists the jobs, or makes a job's folder and starts nothing.

use anyhow::Result;

use super::session::Session;
use crate::engine::{Choices, StageKind, Word};
use crate::store::{FocusDir, focus_file};

/// Returns the project's jobs, oldest first.
pub fn list(session: &Session) -> Result<Vec<FocusDir>> {
    Ok(session.project()?.focuses())
}

/// Creates the job's folder and its FOCUS.md. If there is no topic, the name is used as the topic.
pub fn open(session: &Session, name: &str, topic: Option<&str>) -> Result<FocusDir> {
    let dir = session.project()?.new_focus(name)?;
    let choices = Choices {
        topic: Some(session.env.secrets().redact(topic.unwrap_or(name))),
        ..Choices::default()
    };
    dir.write("FOCUS.md", focus_file::render(dir.name.as_str(), &choices))?;
    for stage in StageKind::ALL {
        std::fs::create_dir_all(dir.path().join(stage.word()).join("reviews"))?;
    }
    Ok(dir)
}
