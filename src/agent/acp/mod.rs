//! The bridge between the supervisor and an agent that speaks the Agent Client Protocol (ACP). It
//! is a separate process, under the call's confinement. It takes the prompt on stdin, runs the
//! agent for one turn, and prints what happens as lines of JSON.

mod bridge;
mod permission;
mod turn;

pub use bridge::serve;
pub use turn::{AcpTurn, BridgeEvent};

/// The argument that runs paircode as the bridge. An [`AcpTurn`] and the agent's command follow it.
pub const BRIDGE: &str = "__acp";
