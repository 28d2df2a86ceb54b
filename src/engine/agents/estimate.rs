//! How many calls a job takes, as far as that can be said before it starts.

use crate::engine::settings::choices::{Choices, StageKind};

/// The expected number of calls in a job.
pub struct Estimate {
    /// The number of calls if no review finds anything.
    pub usual: usize,
    /// The calls that each further round adds: a revision and its reviews.
    pub each_further_round: usize,
    /// The upper limit, not counting retries, tasks, disputes and rounds that a slow peer makes up.
    pub most: usize,
}

impl Estimate {
    /// Returns the usual calls of a trivial and of a small change, with the call that sizes it.
    pub fn of_light_builds(peers: usize) -> [usize; 2] {
        let (size_and_build, one_peer) = (2, peers.min(1));
        [
            size_and_build + one_peer,
            size_and_build + one_peer + peers.min(2),
        ]
    }

    pub fn of(stages: &[StageKind], peers: usize, choices: &Choices) -> Self {
        let everyone = peers + 1;
        let usual = |stage: &StageKind| everyone + peers * choices.quiet_in(*stage) as usize;
        let most = |stage: &StageKind| {
            let rounds = choices.rounds_in(*stage) as usize;
            let mends_of_red = if *stage == StageKind::Execute {
                rounds
            } else {
                0
            };
            everyone * (rounds + 1) + mends_of_red
        };
        let mut from_the_build = stages.iter().skip_while(|it| **it != StageKind::Execute);
        let reopened: &[_] = if from_the_build.any(|stage| *stage == StageKind::Ask) {
            &[StageKind::Execute, StageKind::Ask]
        } else {
            &[]
        };
        Self {
            usual: stages.iter().map(usual).sum(),
            each_further_round: everyone,
            most: stages.iter().chain(reopened).map(most).sum(),
        }
    }
}
