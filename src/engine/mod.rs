//! The rules of a job, as a state machine. Nothing here reads a file or a clock: time is an
//! argument, so a whole night can be simulated in a millisecond.
//!
//! - [`Focus::handle`] decides. It takes an [`Input`] and returns events, or refuses.
//! - [`Focus::apply`] records one [`Event`]. It decides nothing.
//! - [`Focus::poll`] lists the [`Op`]s that should be running.
//!
//! What the driver must guarantee:
//!
//! 1. The events of one `handle` are applied in order, and are stored all or not at all.
//! 2. After each input it observes the files, and feeds [`Input::Tick`] until that decides nothing.
//! 3. It then runs what `poll` lists, and ends what `poll` no longer lists. Whatever
//!    [`Focus::in_flight`] lists has been promised a result, also when it is ended or when an
//!    earlier driver started it.
//! 4. No op that [`Focus::in_flight`] lists begins before the event that started it is durable.

mod access;
mod apply;
mod approval;
mod availability;
mod brief;
mod call;
mod check;
mod checkout;
mod command;
mod continuation;
mod crux_commands;
mod estimate;
mod event;
mod evidence;
mod feedback;
mod focus;
pub mod format_1;
mod grants;
mod handle;
mod ids;
mod input;
mod isolation;
mod landed;
mod landing;
mod ledger;
mod lifecycle;
mod machine;
mod merge_back;
mod observe;
mod op;
mod own_change;
mod permission;
mod places;
mod poll;
mod project;
mod proof;
mod protocol;
mod queue;
mod quota;
mod replies;
mod reply;
mod reserve;
mod settings;
mod stage;
mod start;
#[cfg(test)]
mod tests;
mod travel;
mod tree;
mod trial;
mod unmet;
mod unstarted;
mod update;
mod verify;
mod versions;
mod words;

pub use approval::Shortfall;
pub use availability::*;
pub use brief::*;
pub use call::*;
pub use check::*;
pub use checkout::*;
pub use continuation::*;
pub use estimate::Estimate;
pub use event::*;
pub use focus::*;
pub use grants::*;
pub use ids::*;
pub use input::*;
pub use landed::*;
pub use landing::*;
pub use ledger::*;
pub use lifecycle::*;
pub use machine::*;
pub use op::*;
pub use own_change::Dismissal;
pub use permission::*;
pub use places::OfferedFile;
pub use project::*;
pub use queue::*;
pub use quota::*;
pub use reply::*;
pub use settings::*;
pub use stage::*;
pub use start::Turn;
pub use travel::{Lineage, Relation, TreeToSend};
pub use tree::*;
pub use trial::*;
pub use update::*;
pub use words::{Word, is_default, letters};
