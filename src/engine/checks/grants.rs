//! What confined commands get beyond their copy, and the search for the fewest grants that the
//! tests need.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::words::is_default;
use crate::text;

/// The search runs the tests at most this often. After that it keeps what it has not ruled out.
const MOST_RUNS: usize = 24;

/// What widens the confinement. All but `own_home` are keys of `config.yaml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    /// The names of secret variables.
    pub env: Vec<String>,
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    pub sockets: Vec<String>,
    /// Set when nothing is confined.
    #[serde(skip_serializing_if = "is_default")]
    pub unconfined: bool,
    /// Set when the tests were found to need [`Need::OwnHome`].
    #[serde(skip_serializing_if = "is_default")]
    pub own_home: bool,
}

impl Grants {
    /// Returns one line for each grant, as it is shown when the user is asked to trust it.
    pub(in crate::engine) fn to_trust(&self) -> BTreeSet<String> {
        let lists = [
            ("env", &self.env),
            ("readable", &self.readable),
            ("writable", &self.writable),
            ("sockets", &self.sockets),
        ];
        let mut lines = BTreeSet::new();
        for (key, values) in lists {
            lines.extend(values.iter().map(|value| format!("{key}: {value:?}")));
        }
        if self.unconfined {
            lines.insert("unconfined: agents and their code run with your rights".into());
        }
        lines
    }
}

/// One thing that the tests have in the checkout and lack in a confined copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// A pattern for files that are safe to bring in unasked.
    SafeFile(String),
    /// A pattern for credentials, build output or large files.
    File(String),
    Env(String),
    Readable(String),
    Writable(String),
    Socket(String),
    /// A throw-away home folder, for tests that make files at the top of the user's.
    OwnHome,
}

impl Need {
    pub fn is_safe(&self) -> bool {
        matches!(self, Need::SafeFile(_) | Need::OwnHome)
    }

    /// What the user is told that the tests need.
    pub fn name(&self) -> &str {
        match self.setting() {
            Some((_, value)) => value.trim_start_matches('/'),
            None => "a home folder of their own",
        }
    }

    /// The key of `config.yaml` that grants it, and what to list there.
    fn setting(&self) -> Option<(&'static str, &str)> {
        match self {
            Need::SafeFile(pattern) | Need::File(pattern) => Some(("copy", pattern)),
            Need::Env(name) => Some(("env", name)),
            Need::Readable(path) => Some(("readable", path)),
            Need::Writable(path) => Some(("writable", path)),
            Need::Socket(path) => Some(("sockets", path)),
            Need::OwnHome => None,
        }
    }
}

/// Why the tests fail in a confined copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Diagnosis {
    /// A copy of the checkout passes with these needs met. If there are none, the job's base is
    /// red.
    Needs(Vec<Need>),
    /// Nothing that can be granted makes them pass.
    Unknown,
}

/// Returns the lines to add to `config.yaml`, such as `env: [STRIPE_KEY]`. Safe needs are left out.
pub fn lines_to_add(needs: &[Need]) -> Vec<String> {
    let mut by_key: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let to_ask_for = needs.iter().filter(|it| !it.is_safe());
    for (key, value) in to_ask_for.filter_map(Need::setting) {
        let is_plain = text::pattern!(r"^[\w./~][\w./-]*$").is_match(value) && value != "~";
        let value = if is_plain {
            value.into()
        } else {
            serde_json::Value::from(value).to_string()
        };
        by_key.entry(key).or_default().push(value);
    }
    let line = |(key, values): (&str, Vec<String>)| format!("{key}: [{}]", values.join(", "));
    by_key.into_iter().map(line).collect()
}

/// Something that the tests may need.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub need: Need,
    /// Set when the output of the failing run names it.
    pub is_named: bool,
}

/// Finds the fewest suspects with which `passes` holds. If either of two would do, it takes the
/// first.
pub fn diagnose<E>(
    suspects: &[Suspect],
    passes: impl FnMut(&[Need]) -> Result<bool, E>,
) -> Result<Diagnosis, E> {
    let those = |is_wanted: fn(&Suspect) -> bool| -> Vec<Need> {
        let wanted = suspects.iter().filter(|it| is_wanted(it));
        wanted.map(|it| it.need.clone()).collect()
    };
    let likeliest_first = [
        vec![],
        those(|it| it.is_named && it.need.is_safe()),
        those(|it| it.need.is_safe()),
        those(|it| it.is_named),
        those(|_| true),
    ];
    let mut search = GrantSearch {
        passes,
        tried: BTreeMap::new(),
    };
    for enough in likeliest_first {
        if search.passes_with(&enough)? {
            return Ok(Diagnosis::Needs(search.least_of(&[], &enough)?));
        }
    }
    Ok(Diagnosis::Unknown)
}

struct GrantSearch<F> {
    passes: F,
    tried: BTreeMap<BTreeSet<Need>, bool>,
}

impl<E, F: FnMut(&[Need]) -> Result<bool, E>> GrantSearch<F> {
    fn passes_with(&mut self, needs: &[Need]) -> Result<bool, E> {
        let set: BTreeSet<_> = needs.iter().cloned().collect();
        if let Some(passed) = self.tried.get(&set) {
            return Ok(*passed);
        }
        let passed = self.tried.len() < MOST_RUNS && (self.passes)(needs)?;
        if self.tried.len() < MOST_RUNS {
            self.tried.insert(set, passed);
        }
        Ok(passed)
    }

    /// Returns the needs in `enough` that are required besides `given`. The tests must pass with
    /// both lists together.
    fn least_of(&mut self, given: &[Need], enough: &[Need]) -> Result<Vec<Need>, E> {
        if self.passes_with(given)? {
            return Ok(vec![]);
        }
        if enough.len() <= 1 {
            return Ok(enough.into());
        }
        let (first, second) = enough.split_at(enough.len() / 2);
        let of_second = self.least_of(&[given, first].concat(), second)?;
        let of_first = self.least_of(&[given, &of_second].concat(), first)?;
        Ok([of_first, of_second].concat())
    }
}
