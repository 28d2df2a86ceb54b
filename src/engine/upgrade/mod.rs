//! Reads the logs of earlier formats. Each file here keeps the rules of its day, and must not
//! change.

pub mod format_1;
