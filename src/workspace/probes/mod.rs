//! Sees into a run of the tests: which tests ran, and which of the changed lines they executed.
//!
//! The probes are small scripts that the runners load through the environment. So they work under
//! any command, such as `make test`, and change no file of the project.

mod go_profile;
mod install;
mod language;
pub mod lines;
mod named;
mod printed;
pub mod reports;
mod rust_profile;
mod source_lines;
mod written;

pub use install::Probes;
pub use language::Language;
