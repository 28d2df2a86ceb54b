//! How the program ends when it does not succeed.

pub const ERROR: u8 = 1;
pub const USAGE: u8 = 2;
pub const NEEDS_YOU: u8 = 3;

/// A mistake in how the program was called.
#[derive(Debug)]
pub struct Usage(pub String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}
