//! Tickets that are typed into the page.

use anyhow::{Result, bail};

use super::queue::{self, QueueRequest, QueueStep};
use super::session::Session;
use super::shared::submit::JobOptions;
use super::usage_error::UsageError;
use crate::store::files;
use crate::text;

/// Submits tickets that the user typed, and keeps them as a list in `.paircode/tickets/`. Text that
/// is no list is one ticket. Returns lines for the user.
pub fn run(session: &Session, tickets: &str, options: JobOptions) -> Result<Vec<String>> {
    let tickets = text::clean(tickets.trim());
    if tickets.is_empty() {
        bail!(UsageError("there is no ticket; say what to work on".into()));
    }
    let tickets = session.env.secrets().redact(&tickets);
    let is_a_list = text::pattern!(r"^(#{1,6}|[-*+]|[0-9]+[.)])\s").is_match(&tickets);
    let list = if is_a_list {
        format!("{tickets}\n")
    } else {
        format!("## [ ] {tickets}\n")
    };
    let project = session.project()?;
    project.init()?;
    // The same text is the same list, so that sending it twice starts nothing twice.
    let file = project.inside(format!("tickets/{}.md", &text::sha256(&list)[..12]))?;
    files::write(&file, list)?;
    let mut lines = vec![];
    let request = QueueRequest {
        file,
        options,
        ..QueueRequest::default()
    };
    let list = queue::run(session, &request, |step| {
        if let QueueStep::Opened { ticket, job } = step {
            lines.push(format!(
                "{} is job {}",
                text::line(&ticket.title, 80),
                job.name.short()
            ));
        }
    })?;
    for item in &list.items {
        let job = item.job.as_ref().map(|it| it.brief().name.short());
        let title = text::line(&item.ticket.title, 80);
        lines.extend(
            job.map(|job| {
                format!("{title} is job {job} already; reword it to have it built again")
            }),
        );
    }
    lines.extend(list.doubts);
    Ok(lines)
}
