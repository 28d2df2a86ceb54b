//! Sums up the change to a lock file: which packages, versions and sources differ.

mod packages;

use std::collections::{BTreeMap, BTreeSet};

use self::packages::LockedPackage;
use crate::text::{self, pattern};

const NAMES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "poetry.lock",
    "uv.lock",
    "Pipfile.lock",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
];

pub fn is_a_lock_file(path: &str) -> bool {
    NAMES.contains(&path.rsplit('/').next().unwrap_or_default())
}

/// How two versions of a lock file differ.
#[derive(Clone, Debug, Default)]
pub struct LockChange {
    /// A line for each package that differs.
    pub lines: Vec<String>,
    /// Places that packages now come from, and that none came from before.
    pub new_sources: BTreeSet<String>,
    /// Packages whose version is the same, and whose checksum or address is not.
    pub swapped: BTreeSet<String>,
}

/// The most lines that may differ in a file whose format is not understood.
const MOST_RAW_LINES: usize = 200;

/// Compares two versions. A file that is missing is empty. If the format of either is not
/// understood, they are compared by lines, and `None` means that too many differ.
pub fn compare(path: &str, old: &str, new: &str) -> Option<LockChange> {
    match (packages::read(path, old), packages::read(path, new)) {
        (Some(before), Some(after)) => Some(difference(before, after)),
        _ => {
            let change = difference(packages::of_lines(old), packages::of_lines(new));
            (change.lines.len() <= MOST_RAW_LINES).then_some(change)
        }
    }
}

fn by_name(packages: Vec<LockedPackage>) -> BTreeMap<String, Vec<LockedPackage>> {
    let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for package in packages {
        all.entry(package.name.clone()).or_default().push(package);
    }
    all
}

fn difference(before: Vec<LockedPackage>, after: Vec<LockedPackage>) -> LockChange {
    let (before, after) = (by_name(before), by_name(after));
    let known: BTreeSet<_> = before
        .values()
        .flatten()
        .flat_map(|it| sources(&it.text))
        .collect();
    let mut change = LockChange::default();
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    for name in names {
        let only_in = |one: &BTreeMap<_, Vec<LockedPackage>>,
                       other: &BTreeMap<_, Vec<LockedPackage>>| {
            let mut own = one.get(name).cloned().unwrap_or_default();
            own.retain(|it| other.get(name).is_none_or(|theirs| !theirs.contains(it)));
            own
        };
        let mut removed = only_in(&before, &after);
        for added in only_in(&after, &before) {
            let same_version = removed.iter().position(|it| it.version == added.version);
            let earlier = same_version.or((!removed.is_empty()).then_some(0));
            let earlier = earlier.map(|index| removed.remove(index));
            change
                .new_sources
                .extend(sources(&added.text).difference(&known).cloned());
            if earlier.as_ref().is_some_and(|it| is_swapped(it, &added)) {
                change.swapped.insert(name.clone());
            }
            change.lines.push(describe(earlier.as_ref(), &added));
        }
        let gone = removed
            .iter()
            .map(|it| format!("removed {} {}", it.name, it.version));
        change.lines.extend(gone);
    }
    change.lines = change.lines.iter().map(|it| text::line(it, 1500)).collect();
    change
}

fn describe(earlier: Option<&LockedPackage>, now: &LockedPackage) -> String {
    let LockedPackage { name, version, .. } = now;
    let from = match sources(&now.text) {
        none if none.is_empty() => String::new(),
        sources => format!(", from {}", text::list(sources, " and ")),
    };
    match earlier {
        None if version.is_empty() => format!("added {name}: {}", now.text),
        None => format!("added {name} {version}{from}"),
        Some(earlier) if earlier.version != *version => {
            format!("changed {name} {} to {version}{from}", earlier.version)
        }
        Some(earlier) => {
            let only_in = |one: &str, other: &str| {
                let own = one
                    .lines()
                    .filter(|line| !other.lines().any(|it| it == *line));
                text::list(own, " ")
            };
            let (was, is) = (
                only_in(&earlier.text, &now.text),
                only_in(&now.text, &earlier.text),
            );
            format!("edited {name} {version}: now [{is}] in place of [{was}]")
        }
    }
}

/// Returns the hosts that a record fetches from, and the repositories.
fn sources(record: &str) -> BTreeSet<String> {
    let address = pattern!(
        r#"([a-z+]+)://(?:[^/@ "\n]*@)?([^/ "',\n]+)((?:/[^/ "',?#\n]+){0,2})|\b((?:github|gitlab|file|link):[^ "',#\n]+)"#
    );
    let source = |found: regex::Captures| match (found.get(1), found.get(4)) {
        (_, Some(short)) => short.as_str().to_owned(),
        // Anyone can put a repository on a forge.
        _ if found[1].contains("git") || found[2].contains("git") => {
            format!("{}{}", &found[2], &found[3])
        }
        _ if &found[1] == "http" => format!("http://{}", &found[2]),
        _ => found[2].to_owned(),
    };
    address.captures_iter(record).map(source).collect()
}

/// Returns whether the same version now stands for other bytes.
fn is_swapped(earlier: &LockedPackage, now: &LockedPackage) -> bool {
    let marks = |record: &str| -> BTreeSet<String> {
        let found = pattern!(r#"[a-z+]+://[^ "',\n]+|[A-Za-z0-9+/]{40,}"#).find_iter(record);
        found.map(|it| it.as_str().into()).collect()
    };
    let (was, is) = (marks(&earlier.text), marks(&now.text));
    !now.version.is_empty() && earlier.version == now.version && !was.is_subset(&is)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const NPM: &str = r#"{"packages": {"": {"name": "shop"}, "node_modules/pad": {"version": "1.0.0",
        "resolved": "https://a.example/pad.tgz", "funding": {"url": "https://give.example"}}}}"#;
    const CARGO: &str = "version = 4\n[[package]]\nname = 'pad'\nversion = '1.0.0'\nsource = 'sparse+https://a.example/'\n";
    const YARN: &str =
        "# yarn\n\npad@^1:\n  version \"1.0.0\"\n  resolved \"https://a.example/pad.tgz\"\n";
    const PNPM: &str =
        "packages:\n  pad@1.0.0:\n    resolution: {tarball: 'https://a.example/pad.tgz'}\n";
    const GEMS: &str = "GEM\n  remote: https://a.example/\n  specs:\n    pad (1.0.0)\n";

    #[rstest]
    #[case("package-lock.json", NPM)]
    #[case("Cargo.lock", CARGO)]
    #[case("yarn.lock", YARN)]
    #[case("pnpm-lock.yaml", PNPM)]
    #[case("Gemfile.lock", GEMS)]
    fn a_new_version_is_named_and_only_a_new_host_is_a_new_source(
        #[case] path: &str,
        #[case] old: &str,
    ) {
        let updated = compare(
            path,
            old,
            &old.replace("1.0.0", "1.2.0").replace("give", "thank"),
        )
        .unwrap();
        assert!(
            updated.lines[0].starts_with("changed pad 1.0.0 to 1.2.0"),
            "{updated:?}"
        );
        assert!(
            updated.lines.len() == 1
                && updated.new_sources.is_empty()
                && updated.swapped.is_empty()
        );

        let moved = compare(path, old, &old.replace("a.example", "b.example")).unwrap();
        assert!(moved.lines[0].contains("b.example"), "{moved:?}");
        assert_eq!(moved.new_sources, ["b.example".into()].into());
    }

    #[test]
    fn other_bytes_under_the_same_version_are_a_swap() {
        let other = compare(
            "package-lock.json",
            NPM,
            &NPM.replace("pad.tgz", "other.tgz"),
        )
        .unwrap();
        assert_eq!(other.swapped, ["pad".into()].into());
        let sum = |hash: &str| format!("a.example/pad v1.0.0 h1:{}=\n", hash.repeat(43));
        assert_eq!(
            compare("go.sum", &sum("a"), &sum("b"))
                .unwrap()
                .swapped
                .len(),
            1
        );
    }

    #[test]
    fn a_file_that_is_not_understood_is_compared_by_lines_if_few_differ() {
        let odd = compare("Cargo.lock", "old", "from https://b.example").unwrap();
        assert_eq!(odd.new_sources, ["b.example".into()].into());
        assert!(compare("Cargo.lock", "", &text::list(0..300, "\n")).is_none());
    }
}
