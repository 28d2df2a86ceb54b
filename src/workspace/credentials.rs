//! Finds a project's credential files, and tells which values are already committed to git.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::git::{Git, checked};
use super::repo::{LOCATING, Repo};
use super::source_files::{is_installed, is_source};
use crate::engine::CommitId;
use crate::store::env::Env;
use crate::store::{Project, secrets};
use crate::text::{self, pattern};

/// How many bytes of a file are searched for a key.
const SEARCHED: u64 = 64_000;
/// How many folders deep a project is searched. The project may be the user's whole home folder.
const DEEPEST: usize = 4;
const MOST_ENTRIES: usize = 20_000;

pub(super) fn is_named_like_credentials(path: &str) -> bool {
    let secret = pattern!(
        r"(?ix-u) (^|/) (
            \.env ([._-][\w.-]*)? | [\w.-]+\.env | \.envrc | \.dev\.vars
            | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.git-credentials | \.htpasswd
            | id_(rsa|dsa|ecdsa|ed25519)[\w.-]* | kubeconfig | token\.(json|txt) | local\.settings\.json
            | ([\w.-]*[._-])? (credentials?|secrets?|passwords?|service[-_]?account|api[-_]?keys?)
              ([._-][\w.-]*)? \.(json|ya?ml|toml|txt|ini|cfg|conf|properties|csv)
            | \.?(credentials|secrets?)
        )$
        | \.(pem|key|p8|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate)$ | (^|/)\.(ssh|aws|gnupg)/ | ^auth\.json$"
    );
    let harmless = pattern!(r"(?i-u)[._-](example|sample|template|dist|pub)(\.\w+)?$");
    secret.is_match(path) && !harmless.is_match(path) && !is_source(path)
}

/// Returns the start of a file as text. It is empty for anything that is not a file.
pub fn start_of(file: &Path) -> String {
    let mut start = vec![];
    if file.is_file() {
        let _ = fs::File::open(file).and_then(|file| file.take(SEARCHED).read_to_end(&mut start));
    }
    text::decode(&start)
}

/// Returns whether the start of the file holds a private key or a token of a well-known shape.
pub(super) fn holds_a_key(file: &Path) -> bool {
    if file.is_symlink() {
        return false;
    }
    let start = start_of(file);
    pattern!(r"-----BEGIN [A-Z ]*PRIVATE KEY").is_match(&start)
        || secrets::shaped_in(&start).next().is_some()
}

/// Returns the files below `root` that are named like credentials, those at the top first. It does
/// not need git.
pub fn files_below(root: &Path) -> Vec<PathBuf> {
    let mut found = vec![];
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_ours = entry.file_name() == ".git" || entry.file_name() == Project::DIR;
        !is_folder || !is_ours && !is_installed(entry.path())
    });
    // Search the top level first, so that a large folder cannot use up the limit before it is seen.
    for depth in [1, DEEPEST] {
        for entry in walk
            .max_depth(Some(depth))
            .build()
            .flatten()
            .take(MOST_ENTRIES)
        {
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let is_wanted = is_named_like_credentials(&name.to_string_lossy());
            if is_wanted && entry.path().is_file() && !found.iter().any(|it| it == entry.path()) {
                found.push(entry.into_path());
            }
        }
    }
    found
}

/// Returns the `texts` that appear in a file of HEAD. Every agent can read those, so they are not
/// secret. Outside a repository the result is empty.
pub fn committed(env: &Env, dir: &Path, texts: &[&str]) -> BTreeSet<String> {
    let mut env = env.clone();
    env.0.retain(|name, _| !LOCATING.contains(&name.as_str()));
    search(Git::new(&env, dir), "HEAD", texts)
}

/// Like [`committed`], for any commit.
pub(super) fn committed_in(repo: &Repo, commit: &CommitId, texts: &[&str]) -> BTreeSet<String> {
    checked(commit)
        .map(|commit| search(repo.git(), commit, texts))
        .unwrap_or_default()
}

/// Returns the `texts` that `git grep` finds in `commit`. A text of several lines is searched for
/// by its longest line.
fn search(git: Git, commit: &str, texts: &[&str]) -> BTreeSet<String> {
    let lines = texts
        .iter()
        .filter_map(|text| text.lines().max_by_key(|line| line.len()));
    let patterns = text::list(lines.filter(|line| !line.is_empty()), "\n");
    if patterns.is_empty() {
        return BTreeSet::new();
    }
    let flags = ["-hoaF", "--no-color", "--no-textconv", "-f", "-"];
    let git = git
        .arg("grep")
        .args(flags)
        .args([commit, "--", ":/"])
        .input(patterns.as_bytes());
    // `git grep` fails when it finds nothing.
    let found = git.and_then(Git::line).unwrap_or_default();
    let is_found = |text: &&&str| {
        text.lines()
            .any(|line| !line.is_empty() && found.contains(line))
    };
    texts
        .iter()
        .filter(is_found)
        .map(ToString::to_string)
        .collect()
}
