//! The rules for what comes from GitHub: whose words count, which issue is a ticket, which check is
//! repaired, what is pushed unasked, and how often to look.

pub mod authority;
pub mod ci;
pub mod issue;
pub mod notes;
pub mod pace;
pub mod upkeep;
