//! Tells whether two peers have reported the same fault.
//!
//! A wrong guess loses nothing: alpha is shown both reports, and each peer must close its own.

use std::collections::BTreeSet;

use crate::engine::agents::reply::Objection;
use crate::text::pattern;

/// Two reports of one fault may be this many lines apart.
const NEAR: u64 = 3;
/// Words are compared by this many first letters, so that "retries" matches "retried".
const STEM: usize = 5;
const FILLERS: &str = "a an and are as at be but by does for from has in is it its missing no not of \
    on or that the this to when with";

pub fn is_one_fault(one: &Objection, other: &Objection) -> bool {
    // A command closes only its own finding, since the same command may run each peer's own tests.
    if one.repro.is_some() || other.repro.is_some() || one.file() != other.file() {
        return false;
    }
    let (words, others) = (stems(&one.title), stems(&other.title));
    let shared = words.intersection(&others).count();
    let same_title = one.gist() == other.gist();
    match (line(one), line(other)) {
        (Some(here), Some(there)) => {
            let is_alike = shared >= 2 && 2 * shared >= words.len().min(others.len());
            here.abs_diff(there) <= NEAR && (same_title || is_alike)
        }
        _ => same_title || shared >= 3 && 5 * shared >= 4 * words.len().max(others.len()),
    }
}

fn line(says: &Objection) -> Option<u64> {
    let found = pattern!(r"(?::|#L)(\d+)").captures(&says.place)?;
    found[1].parse().ok()
}

fn stems(title: &str) -> BTreeSet<String> {
    let title = title.to_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric());
    let is_telling = |word: &&str| !word.is_empty() && FILLERS.split(' ').all(|it| it != *word);
    words
        .filter(is_telling)
        .map(|word| word.chars().take(STEM).collect())
        .collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::engine::agents::reply::Severity;

    #[rstest]
    #[case("POST is retried", "", "post is retried.", "", true)]
    #[case(
        "A POST is retried",
        "a.rs:10",
        "Retries a POST that is not idempotent",
        "a.rs:12",
        true
    )]
    #[case(
        "The plan ignores request timeouts",
        "",
        "Plan ignores the request timeout",
        "",
        true
    )]
    #[case("POST is retried", "a.rs:10", "POST is retried", "a.rs:90", false)]
    #[case("POST is retried", "a.rs:10", "POST is retried", "b.rs:10", false)]
    #[case(
        "Missing null check",
        "a.rs:10",
        "Missing bounds check",
        "a.rs:10",
        false
    )]
    #[case("Step 2 has no test", "", "Step 3 has no test", "", false)]
    fn it_takes_one_place_and_like_words(
        #[case] title: &str,
        #[case] place: &str,
        #[case] other_title: &str,
        #[case] other_place: &str,
        #[case] expected: bool,
    ) {
        let says = |title: &str, place: &str| Objection {
            place: place.into(),
            ..Objection::new(Severity::Major, title.into(), String::new())
        };
        let (one, other) = (says(title, place), says(other_title, other_place));
        assert_eq!(is_one_fault(&one, &other), expected);
    }
}
