//! Works out which change `paircode review` is about, and reads what git knows of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::entry::ChangedFile;
use super::git::checked;
use super::repo::Repo;
use super::{checkpoint, merge, snapshot};
use crate::engine::{CommitId, CommitRange};
use crate::store::{Project, files};
use crate::text;

/// The names of a default branch, for where no remote says which that is.
const USUAL_DEFAULTS: [&str; 4] = ["main", "master", "trunk", "develop"];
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
        Some(name) => (name.into(), parting_from(repo, name, head)?),
        None => usual_base(repo, head)?.with_context(|| no_change(repo))?,
    };
    let what = format!("{} since it left {name}", head.short());
    with_a_change(repo, from, head.clone(), what)
}

/// Returns the change to review in the checkout. By default that is all of the branch's work.
pub fn in_checkout(repo: &Repo, named: Option<&str>) -> Result<ReviewedChange> {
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
    let (from, what) = match named {
        Some(name) => (
            parting_from(repo, name, &head)?,
            format!("all since {name}{more}"),
        ),
        None => match usual_base(repo, &head)? {
            Some((name, from)) => (from, format!("your branch since it left {name}{more}")),
            None => (head, "your uncommitted work".into()),
        },
    };
    with_a_change(repo, from, now.commit, what)
}

/// Returns the files whose staged change the commit `on_disk` lacks. `git commit` would commit
/// something there that a review of the files has not seen.
pub fn staged_apart(repo: &Repo, on_disk: &CommitId) -> Result<Vec<String>> {
    let head = repo.head().commit.map_or_else(|| repo.empty_commit(), Ok)?;
    let (fresh, _index) = repo.afresh()?;
    let staged = CommitRange {
        to: repo.commit_on(
            Some(&head),
            &snapshot::of_the_index(&fresh)?,
            "Compare what is staged",
        )?,
        from: head,
    };
    let merged = merge::lay_on(repo, &[staged], on_disk)?;
    let lacking = repo.entries(on_disk, &merged.commit)?;
    let mut files: BTreeSet<_> = lacking.iter().map(ChangedFile::name).collect();
    files.extend(merged.conflicts);
    Ok(files.into_iter().collect())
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

fn parting_from(repo: &Repo, name: &str, head: &CommitId) -> Result<CommitId> {
    let commit = named(repo, "--base", name)?;
    match repo.merge_base(&commit, head)? {
        Some(base) => Ok(base),
        // Comparing the two tips instead would include what the base has gained since.
        None if is_shallow(repo) => bail!("git cannot tell where the change left {name}: {DEEPEN}"),
        None => Ok(commit),
    }
}

/// Returns the branch that `head` has left, and where. `None` if it has no commit of its own.
fn usual_base(repo: &Repo, head: &CommitId) -> Result<Option<(String, CommitId)>> {
    let candidates = match default_branch(repo)? {
        Some(name) => vec![name],
        // Any of them may be the default. The one that was left first leaves nothing unread.
        None => other_branches(repo)?,
    };
    let mut earliest: Option<(String, CommitId)> = None;
    for name in candidates {
        let Some(tip) = repo.resolve(&name) else {
            continue;
        };
        let Some(base) = repo.merge_base(&tip, head)? else {
            ensure!(
                !is_shallow(repo),
                "git cannot tell where the change left {name}: {DEEPEN}"
            );
            continue;
        };
        let so_far = earliest.as_ref().map_or(head, |(_, commit)| commit);
        if base != *so_far && repo.is_ancestor(&base, so_far)? {
            earliest = Some((name, base));
        }
    }
    Ok(earliest)
}

/// A remote's branch comes before a local one, which may be behind it or have unpushed commits.
fn default_branch(repo: &Repo) -> Result<Option<String>> {
    let mut names = vec!["upstream/HEAD".to_owned(), "origin/HEAD".into()];
    for name in USUAL_DEFAULTS {
        let upstream = repo.upstream_of(name)?;
        names.extend(
            upstream
                .into_iter()
                .chain([format!("origin/{name}"), name.into()]),
        );
    }
    Ok(names.into_iter().find(|name| repo.resolve(name).is_some()))
}

/// Lists the local and remote branches, without those of jobs.
fn other_branches(repo: &Repo) -> Result<Vec<String>> {
    let git = repo.git().args([
        "for-each-ref",
        "--format=%(refname:short)",
        "refs/heads/",
        "refs/remotes/",
    ]);
    let listed = git.line()?;
    let is_of_a_job = |name: &&str| name.split('/').any(|part| part == "paircode");
    Ok(listed
        .lines()
        .filter(|it| !is_of_a_job(it))
        .map(String::from)
        .collect())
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

/// Returns the files in any `.paircode/` that the change touches. The records that this checkout's
/// own jobs have written do not count.
pub fn own_files(repo: &Repo, base: &CommitId, head: Option<&CommitId>) -> Result<Vec<String>> {
    let folder = repo.prefix.join(Project::DIR);
    let a_record = text::pattern!(r"^(focus-[^/]+/.*|JOURNEY)\.(md|jsonl|log|html)$");
    let is_a_record = |path: &PathBuf| {
        let below = path.strip_prefix(&folder);
        head.is_none() && below.is_ok_and(|it| a_record.is_match(&it.to_string_lossy()))
    };
    let mut changed = changed_in_records(repo, base, head)?;
    changed.retain(|path| !is_a_record(path));
    Ok(changed
        .iter()
        .map(|path| path.to_string_lossy().into_owned())
        .collect())
}

/// Returns the files in any `.paircode/` that the change adds, edits or removes. With no `head`,
/// the change is the checkout's tracked files.
fn changed_in_records(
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
