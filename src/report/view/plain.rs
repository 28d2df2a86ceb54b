//! A job's view and its diff as plain text, for a terminal or for MCP.

use unicode_width::UnicodeWidthStr;

use super::diff::FileDiff;
use super::excerpt::Excerpt;
use super::job::JobView;
use crate::text;

const LONGEST_TITLE: usize = 44;
const LONGEST_STATUS: usize = 140;

/// Returns a line for each job, in columns.
pub fn list(jobs: &[JobView]) -> Vec<String> {
    let title = |job: &JobView| text::line(&job.title, LONGEST_TITLE);
    let number_width = jobs.iter().map(|it| it.number.len()).max().unwrap_or(0);
    let title_width = jobs.iter().map(|it| title(it).width()).max().unwrap_or(0);
    let line = |job: &JobView| {
        let title = title(job);
        let padding = " ".repeat(title_width - title.width());
        let status = text::line(&job.status_and_reason(), LONGEST_STATUS);
        format!("{:>number_width$}  {title}{padding}  {status}", job.number)
    };
    jobs.iter().map(line).collect()
}

/// Returns a heading, and the job's account and commands below it.
pub fn card(job: &JobView) -> Vec<String> {
    let mut body = vec![];
    for line in &job.account {
        body.push(line.labelled());
        body.extend(line.excerpts.iter().flat_map(excerpt));
        if line.more_places > 0 {
            body.push(format!(
                "  and {}",
                text::count(line.more_places, "more place")
            ));
        }
    }
    body.push(job.figures.clone());
    if let Some(words) = job.free_answer {
        body.push(format!(
            "To keep it as it is, with no call: paircode answer {} \"{words}\"",
            job.number
        ));
    }
    if !job.commands.is_empty() {
        body.push(job.commands.join(" · "));
    }
    let heading = format!("{}  {}  [{}]", job.number, job.title, job.status);
    let body = body.into_iter().map(|line| format!("   {line}"));
    [heading].into_iter().chain(body).collect()
}

fn excerpt(excerpt: &Excerpt) -> Vec<String> {
    let mut lines = vec![format!("  {}", excerpt.place)];
    lines.extend(excerpt.code.iter().map(|it| format!("    {it}")));
    if excerpt.more_lines > 0 {
        lines.push(format!(
            "    and {}",
            text::count(excerpt.more_lines, "more line")
        ));
    }
    lines
}

/// Returns the lines that come before a file's rows.
pub fn file_heading(file: &FileDiff) -> Vec<String> {
    let mut lines = vec![format!(
        "=== {}  +{} -{}",
        file.path, file.added, file.removed
    )];
    lines.extend(file.header.iter().cloned());
    if file.is_cut {
        lines.push("It is too large to show whole; `paircode diff` has all of it.".into());
    }
    lines
}
