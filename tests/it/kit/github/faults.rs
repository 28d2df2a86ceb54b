//! What goes wrong between `gh` and the stand-in.

use std::collections::VecDeque;

use super::hub::Answer;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A 502, and the request is not carried out.
    Refused,
    /// A 502, although the request is carried out.
    LostAnswer,
    /// The request is carried out, and never answered.
    Silence,
    /// The secondary rate limit, for this many seconds.
    Limit(u32),
}

/// What happens to the next requests. `None` is a request that goes well.
#[derive(Default)]
pub struct Faults {
    pub of_reads: VecDeque<Option<Fault>>,
    pub of_writes: VecDeque<Option<Fault>>,
}

impl Faults {
    pub fn next(&mut self, is_write: bool) -> Option<Fault> {
        let planned = if is_write {
            &mut self.of_writes
        } else {
            &mut self.of_reads
        };
        planned.pop_front().flatten()
    }
}

pub fn bad_gateway() -> Answer {
    Answer::refusal(502, "Server Error")
}

pub fn limit(seconds: u32) -> Answer {
    let mut answer = Answer::refusal(403, "You have exceeded a secondary rate limit.");
    answer.headers.push(("Retry-After", seconds.to_string()));
    answer
}
