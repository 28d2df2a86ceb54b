//! Reads logs of earlier formats. Each file here keeps the rules of its format, and must not
//! change.

pub mod format_1;
