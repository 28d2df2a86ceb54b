//! Finds the files that `.gitattributes` marks as generated.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;

use super::git::checked;
use super::repo::Repo;
use crate::engine::CommitId;

/// Returns the `paths` that the attributes in `base` mark as generated. Only `base` counts, so a
/// change cannot hide its own file by marking it.
pub fn among(repo: &Repo, base: &CommitId, paths: &[&str]) -> Result<HashSet<String>> {
    let folders = paths
        .iter()
        .flat_map(|path| Path::new(path).ancestors().skip(1));
    let places: BTreeSet<_> = folders.map(|it| it.join(".gitattributes")).collect();
    let places: Vec<_> = places.into_iter().collect();
    let mut attribute_files = vec![];
    for some in places.chunks(1000) {
        let git = repo.git().args(["--literal-pathspecs", "ls-tree", "-z"]);
        attribute_files.extend(git.args([checked(base)?, "--"]).args(some).list()?);
    }
    if attribute_files.is_empty() {
        return Ok(HashSet::new());
    }
    let folder = repo.temporary_folder()?;
    let git = || {
        let git = repo.without_attributes(base)?;
        anyhow::Ok(git.env("GIT_INDEX_FILE", folder.path().join("index")))
    };
    let fill = git()?.args(["update-index", "-z", "--index-info"]);
    fill.records(attribute_files)?.run()?;
    let ask = git()?.args([
        "check-attr",
        "--cached",
        "-z",
        "--stdin",
        "linguist-generated",
    ]);
    let answers = ask.records(paths)?.list()?;
    let (answers, _) = answers.as_chunks();
    let generated = answers
        .iter()
        .filter(|[_, _, value]| matches!(value.as_slice(), b"set" | b"true"));
    Ok(generated
        .map(|[path, ..]| String::from_utf8_lossy(path).into())
        .collect())
}
