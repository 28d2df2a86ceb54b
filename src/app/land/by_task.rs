//! Keeps out of history what a review made alpha take back.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::engine::{CommitPlan, CommitRange};
use crate::workspace::Repo;
use crate::workspace::change::Change;
use crate::workspace::file_change::FileChange;

/// Returns the tasks' commits. A task that has a line which one of the `revisions` removed gets no
/// commit of its own, and is joined to the next.
pub fn without_what_was_removed(
    repo: &Repo,
    tasks: Vec<CommitPlan>,
    revisions: &[CommitRange],
) -> Result<Vec<CommitPlan>> {
    let spans = || tasks.iter().flat_map(|task| &task.spans);
    let (Some(first), Some(last), true) = (spans().next(), spans().next_back(), tasks.len() > 1)
    else {
        return Ok(tasks);
    };
    let (start, end) = (first.from.clone(), last.to.clone());
    let mut removed = BTreeSet::new();
    for revision in revisions {
        removed.extend(added_lines(&Change::between(
            repo,
            &revision.to,
            &revision.from,
        )?));
    }
    let in_the_end = added_lines(&Change::between(repo, &start, &end)?);
    removed.retain(|line| !in_the_end.contains(line));

    let mut commits: Vec<CommitPlan> = vec![];
    let mut joins_the_last = false;
    for task in tasks {
        let Some(to) = task.spans.last().map(|span| span.to.clone()) else {
            continue;
        };
        match commits.last_mut().filter(|_| joins_the_last) {
            Some(joined) => {
                joined
                    .spans
                    .iter_mut()
                    .for_each(|span| span.to = to.clone());
                joined.message += &format!("\n\n{}", task.message);
            }
            None => commits.push(task),
        }
        joins_the_last = !added_lines(&Change::between(repo, &start, &to)?).is_disjoint(&removed);
    }
    Ok(commits)
}

/// Returns each added line that has a letter or a digit. A file that has no lines to compare counts
/// as one, by the id of its new content.
fn added_lines(change: &Change) -> BTreeSet<String> {
    let of_file = |file: &FileChange| {
        let mut lines = file.added_lines();
        if file.binary || file.truncated {
            let ids = file.patch.lines().find_map(|it| it.strip_prefix("index "));
            lines.push(
                ids.and_then(|it| it.split("..").nth(1)?.split(' ').next())
                    .unwrap_or(&file.path),
            );
        }
        lines.retain(|line| line.contains(char::is_alphanumeric));
        lines.into_iter().map(String::from).collect::<Vec<_>>()
    };
    change.files.iter().flat_map(of_file).collect()
}
