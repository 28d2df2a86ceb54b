//! The one view of a job. The terminal, the digest, the page, MCP, the notification and the pull
//! request all take their words from here. Its text is plain, with commands between backticks.

mod commands;
pub mod diff;
mod evidence_line;
mod excerpt;
mod facts;
mod job;
mod lines;
pub mod markdown;
pub mod plain;

pub use self::facts::{Conflict, JobFacts};
pub use self::job::{JobView, heading};
pub use self::lines::LineKind;
