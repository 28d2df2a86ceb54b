//! The bridge between the supervisor and an agent that speaks the Agent Client Protocol. It is a
//! process of its own, under the call's confinement. It takes the prompt on stdin, sees the agent
//! through one turn, and prints what happens as lines of JSON.

mod bridge;
mod permission;
mod turn;

pub use bridge::serve;
pub use turn::{AcpTurn, BridgeEvent};

/// The argument that makes paircode the bridge. A [`AcpTurn`] and the agent's command follow it.
pub const BRIDGE: &str = "__acp";
