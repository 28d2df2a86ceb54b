//! Drives the real binary with scripted agents of known delay. `docs/develop/performance.md` has
//! the figures.
//!
//! `cargo bench` runs all of them; `cargo bench -- gate status` runs those named.

mod agent;
mod calls;
mod copies;
#[allow(dead_code, reason = "the benchmarks use a part of the tests' kit")]
#[path = "../tests/it/kit/mod.rs"]
mod kit;
mod morning;
mod prompts;
mod python;
mod queue;
mod rig;
mod scale;
mod timing;
mod vendors;

const BENCHMARKS: &[(&str, fn())] = &[
    ("calls", calls::beside_the_release),
    ("overhead", timing::overhead),
    ("fifty", timing::fifty_jobs),
    ("queue", queue::ten_and_a_hundred),
    ("night", queue::calls_of_a_night),
    ("disk", queue::four_and_forty),
    ("morning", morning::three_hundred_jobs),
    ("gaps", timing::gaps),
    ("slow", timing::slow_peer),
    ("gate", timing::gate),
    ("prompts", prompts::growth_and_prefix),
    ("idle", scale::idle),
    ("status", scale::status),
    ("growth", scale::growth),
    ("repository", scale::big_repository),
    ("copies", copies::reuse_and_large_files),
    ("copy", copies::making_a_copy),
    ("soak", scale::soak),
    ("python", python::compare),
    ("startup", vendors::startup),
    ("cache", vendors::cache),
    ("resume", vendors::resume),
];

fn main() {
    if agent::is_wanted() {
        return agent::run();
    }
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (name, run) in BENCHMARKS
        .iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|wanted| wanted == name))
    {
        println!("## {name}");
        run();
    }
}
