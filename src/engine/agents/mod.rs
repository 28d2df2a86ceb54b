//! The rules about agents: what a call may do, what its reply means, and when an agent is
//! unavailable.

pub mod access;
pub mod availability;
pub mod budget;
pub mod call;
pub mod estimate;
pub mod isolation;
pub mod permission;
pub mod quota;
pub mod replies;
pub mod reply;
pub mod reserve;
pub mod scrutiny;
