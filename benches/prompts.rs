//! The bytes that paircode sends.

use crate::agent::WORK_BYTES;
use crate::rig::{self, percentile, shared_prefix};

pub fn growth_and_prefix() {
    let mut world = rig::world(&["a", "b", "c"], 0, 21);
    world.set("KEEP_PROMPTS", 1);
    world.drive("--flow research,plan --rounds 22");
    for stage in ["research", "plan"] {
        let prompt = |who: &str, step: &str, round: u32| {
            world.note(&format!("prompt {who} {stage} {step} {round}"))
        };
        let growth =
            |who, step| prompt(who, step, 20).len() as f64 / prompt(who, step, 2).len() as f64;
        let shared = |round| {
            let (before, now) = (
                prompt("a", "review", round - 1),
                prompt("a", "review", round),
            );
            100.0 * shared_prefix(&before, &now) as f64 / (now.len() - WORK_BYTES) as f64
        };
        println!(
            "{stage}: round 20 over round 2 is {:.2} for a review and {:.2} for a revision; the shared prefix is {:.0}% at the median and {:.0}% at the least",
            growth("a", "review"),
            growth("alpha", "revise"),
            percentile((2..=20).map(shared), 50),
            percentile((2..=20).map(shared), 0),
        );
    }
}
