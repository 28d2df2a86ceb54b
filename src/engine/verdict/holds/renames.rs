//! Tells a test that is gone from one that has moved, or has a slightly different name.

use std::collections::BTreeMap;

use crate::engine::words::letters;

/// How alike two titles must be, from 0 to 1, to be those of one test.
const ALIKE: f64 = 0.6;
/// With more pairs than this, only equal titles are matched.
const MOST_PAIRS: usize = 40_000;

/// Returns a test's own title: without its file, class or module, its parameters, and "test".
fn title(name: &str) -> String {
    let without_parameters = name.split('[').next().unwrap_or(name);
    let own = without_parameters.rsplit("::").next().unwrap_or(name);
    letters(own).replace("test", "")
}

/// Returns those of the `gone` tests that none of the `new` ones stands for. Each stands for one.
pub fn without_renamed<'a>(mut gone: Vec<&'a str>, new: Vec<&str>) -> Vec<&'a str> {
    let mut unmatched: BTreeMap<String, usize> = BTreeMap::new();
    for name in new {
        *unmatched.entry(title(name)).or_default() += 1;
    }

    gone.retain(|name| !take(unmatched.get_mut(&title(name))));
    if gone.len() * unmatched.len() <= MOST_PAIRS {
        gone.retain(|name| {
            let old = title(name);
            let is_alike = |new: &str| strsim::normalized_levenshtein(&old, new) >= ALIKE;
            let alike = unmatched
                .iter_mut()
                .find(|(new, left)| **left > 0 && is_alike(new));
            !take(alike.map(|(_, left)| left))
        });
    }
    gone
}

/// Uses up one of the new tests of a title, and returns whether any was left.
fn take(left: Option<&mut usize>) -> bool {
    match left {
        Some(left @ 1..) => {
            *left -= 1;
            true
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(&["a.py::test_total"], &["b.py::Cart::test_total"], 0)]
    #[case(&["a.py::test_total[0x7f1]"], &["a.py::test_total[0x9c2]"], 0)]
    #[case(&["a.js::add up 1", "a.js::add up 2"], &["a.js::adds up 1", "a.js::adds up 2"], 0)]
    #[case(&["a.js::cart add up"], &["a.js::cart adds up"], 0)]
    #[case(&["a.py::test_base64_bad"], &["a.py::test_is_b64", "a.py::test_refund"], 1)]
    #[case(&["a.py::test_total[1]", "a.py::test_total[2]"], &["b.py::test_total[1]"], 1)]
    fn only_a_test_of_a_like_name_stands_for_one_that_is_gone(
        #[case] gone: &[&str],
        #[case] new: &[&str],
        #[case] left: usize,
    ) {
        assert_eq!(without_renamed(gone.into(), new.into()).len(), left);
    }
}
