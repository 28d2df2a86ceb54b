//! What the user chose, and what the machine can do.

pub mod choices;
pub mod machine;
pub mod project;
