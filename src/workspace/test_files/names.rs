//! Tells a test by its path.

use crate::text::pattern;

/// Returns whether the file is a test, or something that only tests use.
pub fn is_test(path: &str) -> bool {
    let folders = pattern!(
        r"(?x) (^|/)(([a-z0-9]+[_-])?tests|test|testdata|test_?(util|helper)s?|fixtures|__(tests|fixtures|mocks|snapshots)__)/
        | ^([^/]+/[^/]+/)?specs?/"
    );
    let names = pattern!(
        r"(?x) (^|/)(test[_-][^/]*|conftest\.py|tests?\.\w+)$ | [._-](tests?|test-d)\.\w+$ | [._-]spec\.([cm]?[jt]sx?|rb|lua)$
        | Tests?\.(java|kt|scala|groovy|cs|swift|php)$ | \.(snap|golden)$"
    );
    folders.is_match(path) || names.is_match(path)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    fn these_are_tests(
        #[values(
            "specs/cart.js",
            "unit_tests/cart.py",
            "internal/testutil/a.go",
            "src/a.spec.ts",
            "a/CartTest.java"
        )]
        path: &str,
    ) {
        assert!(is_test(path));
    }

    #[rstest]
    fn these_are_not(
        #[values(
            "src/api_spec.py",
            "src/spec/parser.ts",
            "src/ABTest.tsx",
            "src/latest/a.py",
            "shop/testing.py"
        )]
        path: &str,
    ) {
        assert!(!is_test(path));
    }
}
