//! The suites that a plain `cargo test` runs: they need only Rust and git, and take about a minute
//! together. Here the kit hides the other tools and Landlock; `main.rs` runs them again with both.

#[allow(dead_code, reason = "these suites use a part of the kit")]
mod kit;

mod calls;
mod crux;
mod gates;
mod input;
mod layers;
mod python;
mod results;
mod rules;
