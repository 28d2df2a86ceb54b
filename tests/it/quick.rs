//! The suites that a plain `cargo test` runs. They need only Rust and git, so the kit hides the
//! other tools from them. `main.rs` has the other suites.

#[allow(dead_code, reason = "these suites use a part of the kit")]
mod kit;

mod calls;
mod crux;
mod docs;
mod gates;
mod input;
mod layers;
mod python;
mod results;
mod rules;
