//! The rules of a job, as a state machine.
//!
//! [`Focus::apply`] folds one [`Event`] into the state and [`next`] says what to do now. Nothing here reads a
//! file or a clock: time is an argument, so a whole night can be simulated in a millisecond.
//!
//! The driver's side of the bargain: carry out the actions, report each as an event, and ask again after
//! every event. An action that was not carried out is simply offered again.

mod apply;
mod call;
mod crux;
mod event;
mod focus;
mod ids;
mod ledger;
mod next;
mod onward;
mod outcome;
mod reply;
mod rounds;
mod settings;
mod settle;
mod stage;
mod standing;
#[cfg(test)]
mod tests;
mod work;

pub use call::*;
pub use crux::*;
pub use event::*;
pub use focus::*;
pub(crate) use ids::words;
pub use ids::*;
pub use ledger::*;
pub use next::{Action, next};
pub use onward::*;
pub use reply::*;
pub use settings::*;
pub use stage::*;
pub use standing::*;
pub use work::*;
