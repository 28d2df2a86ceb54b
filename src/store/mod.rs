//! What paircode keeps on disk, and how it is read and written. Nothing here starts a program.

pub mod concealed;
pub mod config;
pub mod env;
pub mod files;
pub mod focus_file;
pub mod gates;
mod home;
pub mod job_config;
pub mod jobs;
pub mod journey;
pub mod lanes;
pub mod legacy;
pub mod log;
pub mod peers_file;
mod project;
pub mod record;
pub mod records;
pub mod reviews;
pub mod sandboxes;
pub mod secrets;
pub mod short_path;
pub mod sizing_copies;
pub mod ticket_list;
pub mod times;
pub mod trust;
pub mod watches;
pub mod yaml;

pub use home::Home;
pub use project::{FocusDir, Project, slug};
