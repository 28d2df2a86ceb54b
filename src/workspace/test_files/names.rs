//! Tells a test by its path.

use crate::text::pattern;

pub fn is_test(path: &str) -> bool {
    pattern!(r"(^|/)(tests?|spec|testdata|fixtures|__(tests|fixtures|mocks|snapshots)__)/|(^|/)(test[_-][^/]*|conftest\.py|tests?\.\w+)$|[._-](tests?|spec|test-d)\.\w+$|Tests?\.\w+$|\.(snap|golden)$").is_match(path)
}
