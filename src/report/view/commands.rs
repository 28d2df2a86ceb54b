//! The commands under a job's view.

use crate::engine::{FocusName, JobVerb};

/// Returns the next command, and then one for each other verb. The reader has the view before them,
/// so the command that shows it is left out.
pub fn of(job: &FocusName, next: Option<&str>, verbs: &[JobVerb]) -> Vec<String> {
    let number = job.short();
    let next = next.filter(|it| *it != format!("paircode show {number}"));
    let is_the_next =
        |verb: &&JobVerb| next.is_some_and(|it| it.starts_with(&format!("paircode {verb} ")));
    let others = verbs.iter().filter(|verb| !is_the_next(verb));
    let others = others.map(|verb| match verb {
        JobVerb::Answer | JobVerb::Revise | JobVerb::Steer => {
            format!("paircode {verb} {number} \"…\"")
        }
        JobVerb::Undrop => format!("paircode drop --undo {number}"),
        _ => format!("paircode {verb} {number}"),
    });
    next.map(String::from).into_iter().chain(others).collect()
}
