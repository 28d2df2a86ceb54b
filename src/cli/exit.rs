//! The program's exit codes. They are a promise to scripts.

#[derive(Clone, Copy, PartialEq)]
pub enum ExitStatus {
    Success = 0,
    Error = 1,
    Usage = 2,
    NeedsYou = 3,
    Interrupted = 130,
}
