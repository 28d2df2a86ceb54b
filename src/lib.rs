//! One model writes, models from other vendors attack its work, and a daemon keeps the books.
//!
//! This crate is the `paircode` program. [`main`] is its only supported item.
//! `docs/develop/architecture.md` maps the modules; each depends only on those that come after it
//! there.

mod agent;
mod app;
mod call;
mod cli;
mod daemon;
mod engine;
mod forge;
mod mcp;
mod prompt;
mod report;
mod store;
mod text;
mod web;
mod workspace;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cli::main;

/// The operations, for the tests in `tests/it/app.rs`. Unit tests are built without this, so that
/// the compiler still finds code that nothing uses.
#[cfg(not(test))]
#[doc(hidden)]
pub mod for_tests {
    pub use crate::app::*;
    pub use crate::daemon::job_worktree::WorktreeCleanup;
    pub use crate::engine::{Choices, Severity, StageKind};
    pub use crate::store::Home;
    pub use crate::store::env::Env;
}

/// A job that panics must not take the others' shared state with it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    }
}
