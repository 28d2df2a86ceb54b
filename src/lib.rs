mod prompt;
mod report;
mod agent;
mod call;
mod daemon;
mod workspace;
mod engine;
mod store;
mod text;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..Default::default() }
}
