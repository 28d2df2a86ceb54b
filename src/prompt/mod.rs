//! Makes one prompt from a template and the state of a focus, within the agent's size limit.
//!
//! A prompt holds the current version, or what is new in it, and the open findings. Agents' text
//! goes in as quoted data, and no agent is named to another.

mod build;
mod evidence;
mod fit;
mod ledger;
mod materials;
mod parts;
mod templates;

pub use build::build;
pub use fit::Prompt;
pub use materials::{Background, GivenFile, IgnoredText, Materials};
pub use templates::Templates;
