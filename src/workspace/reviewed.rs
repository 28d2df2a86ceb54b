//! Works out which change `paircode review` is about, and reads what git knows of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::git::checked;
use super::repo::Repo;
use super::{checkpoint, snapshot};
use crate::engine::{CommitId, CommitRange};
use crate::store::{Project, files};
use crate::text;

const USUAL_BASES: [&str; 6] = [
    "origin/HEAD",
    "main",
    "master",
    "origin/main",
    "origin/master",
    "@{upstream}",
];
const DEEPEN: &str = "this clone is shallow; run `git fetch --unshallow`, or check out with \
                      `fetch-depth: 0`";
const MESSAGES_LIMIT: usize = 30_000;

/// The change that a review is about.
pub struct ReviewedChange {
    pub span: CommitRange,
    /// A description of the change for the user, and of why it was chosen.
    pub what: String,
}

/// Returns the change up to `head`, from where it branched off `named` or else the default branch.
pub fn up_to(repo: &Repo, named: Option<&str>, head: &CommitId) -> Result<ReviewedChange> {
    let (name, from) = match named {
        Some(name) => (name, parting_from(repo, name, head)?),
        None => usual_base(repo, head)?.with_context(|| no_change(repo))?,
    };
    let what = format!("{} since it left {name}", head.short());
    with_a_change(repo, from, head.clone(), what)
}

/// Returns the change to review in the checkout. By default, edits to tracked files make the
/// uncommitted work the change. Untracked files do so only if the branch has no commits of its own.
pub fn in_checkout(repo: &Repo, named: Option<&str>) -> Result<ReviewedChange> {
    let tracked = snapshot::of_tracked_files(repo)?;
    let now = checkpoint::take(repo, None, "Compare the project")?;
    let Some(head) = now.head else {
        let what = "all files, since there is no commit yet".into();
        return with_a_change(repo, repo.empty_commit()?, now.commit, what);
    };
    let more = if now.commit == head {
        ""
    } else {
        ", with what is uncommitted or untracked"
    };
    let has_edits = repo.tree_of(&head)? != tracked;
    let (from, what) = match (named, usual_base(repo, &head)?) {
        (Some(name), _) => (
            parting_from(repo, name, &head)?,
            format!("all since {name}{more}"),
        ),
        (None, Some((name, _))) if has_edits => (
            head,
            format!("your uncommitted work; `--base {name}` takes the branch's commits too"),
        ),
        (None, Some((name, from))) => (from, format!("your branch since it left {name}{more}")),
        (None, None) => (head, "your uncommitted work".into()),
    };
    with_a_change(repo, from, now.commit, what)
}

fn with_a_change(
    repo: &Repo,
    from: CommitId,
    to: CommitId,
    what: String,
) -> Result<ReviewedChange> {
    ensure!(!repo.entries(&from, &to)?.is_empty(), no_change(repo));
    Ok(ReviewedChange {
        span: CommitRange { from, to },
        what,
    })
}

fn no_change(repo: &Repo) -> String {
    let fix = "name what to compare with, as in `paircode review --base HEAD~1`";
    let shallow = if is_shallow(repo) {
        format!(". Also, {DEEPEN}")
    } else {
        String::new()
    };
    format!("there is no change to review; {fix}{shallow}")
}

pub fn is_shallow(repo: &Repo) -> bool {
    let asked = repo.git().args(["rev-parse", "--is-shallow-repository"]);
    asked.line().is_ok_and(|answer| answer == "true")
}

/// Resolves a name that the user gave to a commit. `flag` is its option, for the error message.
pub fn named(repo: &Repo, flag: &str, name: &str) -> Result<CommitId> {
    let fix = if is_shallow(repo) {
        DEEPEN
    } else {
        "try a branch, such as main"
    };
    repo.resolve(name)
        .with_context(|| format!("{flag} {name} names no commit; {fix}"))
}

fn merge_base(repo: &Repo, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
    let git = repo
        .git()
        .args(["merge-base", checked(one)?, checked(other)?]);
    Ok(git.line().ok().map(CommitId))
}

fn parting_from(repo: &Repo, name: &str, head: &CommitId) -> Result<CommitId> {
    let commit = named(repo, "--base", name)?;
    match merge_base(repo, &commit, head)? {
        Some(base) => Ok(base),
        // Comparing the two tips instead would include what the base has gained since.
        None if is_shallow(repo) => bail!("git cannot tell where the change left {name}: {DEEPEN}"),
        None => Ok(commit),
    }
}

fn usual_base(repo: &Repo, head: &CommitId) -> Result<Option<(&'static str, CommitId)>> {
    for name in USUAL_BASES {
        if let Some(commit) = repo.resolve(name)
            && let Some(base) = merge_base(repo, &commit, head)?
            && base != *head
        {
            return Ok(Some((name, base)));
        }
    }
    Ok(None)
}

/// Returns the messages of the user's commits in the span, oldest first.
pub fn messages(repo: &Repo, span: &CommitRange) -> Result<String> {
    let git = repo
        .git()
        .args(["rev-list", "--reverse", "--no-merges", "--no-commit-header"]);
    let git = git.args([
        "--format=%ae%x00%B%x00",
        checked(&span.to)?,
        "--not",
        checked(&span.from)?,
    ]);
    let listed = String::from_utf8_lossy(&git.read_start(MESSAGES_LIMIT)?).into_owned();
    let fields: Vec<_> = listed.split('\0').map(str::trim).collect();
    let theirs = fields
        .as_chunks()
        .0
        .iter()
        .filter(|[email, _]| *email != "paircode@localhost");
    Ok(text::list(
        theirs.map(|[_, message]| message),
        "\n\n---\n\n",
    ))
}

/// Returns the text of a file in a commit. `path` is relative to the top of the working tree.
pub fn file_in(repo: &Repo, commit: &CommitId, path: &Path) -> Option<String> {
    let name = format!("{}:{}", checked(commit).ok()?, path.to_str()?);
    let git = repo.git().args(["cat-file", "blob", &name]);
    Some(text::decode(
        &git.read_start(20 * files::SETTINGS_LIMIT).ok()?,
    ))
}

/// Returns the files in any `.paircode/` that the change adds, edits or removes. With no `head`,
/// the change is the checkout's tracked files.
pub fn changed_in_records(
    repo: &Repo,
    base: &CommitId,
    head: Option<&CommitId>,
) -> Result<Vec<PathBuf>> {
    let git = match head {
        Some(head) => repo
            .git()
            .args(["diff-tree", "-r", checked(base)?, checked(head)?]),
        None => {
            repo.plain(&repo.top)
                .args(["diff", "--no-ext-diff", "--no-relative", checked(base)?])
        }
    };
    let git = git.args(["--name-only", "--no-renames", "-z", "--"]);
    git.arg(format!(":(glob)**/{}/**", Project::DIR)).paths()
}

/// Returns the base's text of each of this project's settings and prompt files that the change
/// touches.
pub fn settings_of_base(
    repo: &Repo,
    base: &CommitId,
    head: Option<&CommitId>,
) -> Result<BTreeMap<String, Option<String>>> {
    let folder = repo.prefix.join(Project::DIR);
    let mut texts = BTreeMap::new();
    for path in changed_in_records(repo, base, head)? {
        let name = path
            .strip_prefix(&folder)
            .unwrap_or(&path)
            .to_string_lossy();
        if text::pattern!(r"^(config\.yaml|peers\.yaml|prompts/[^/.][^/]*\.md)$").is_match(&name) {
            texts.insert(name.into_owned(), file_in(repo, base, &path));
        }
    }
    Ok(texts)
}
