//! Shows a job while it runs, and its result. A terminal also gets a live line for each agent.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::exit::ExitStatus;
use super::print::OutputStream;
use crate::app::Session;
use crate::app::Submitted;
use crate::app::follow::{self, JobNews};
use crate::engine::{End, Focus, FocusName, JobResult};
use crate::report::{self, page};
use crate::store::FocusDir;
use crate::text;

const REDRAW: Duration = Duration::from_millis(100);

pub struct LiveView<'a> {
    session: &'a Session,
    stream: OutputStream,
    live_lines: ProgressBar,
    drawn: Instant,
}

impl<'a> LiveView<'a> {
    pub fn new(session: &'a Session, stream: OutputStream) -> Result<Self> {
        let target = if stream == OutputStream::Stdout && std::io::stdout().is_terminal() {
            ProgressDrawTarget::stdout()
        } else {
            ProgressDrawTarget::hidden()
        };
        let style = ProgressStyle::with_template("{msg:.dim}")?;
        let live_lines = ProgressBar::with_draw_target(None, target).with_style(style);
        Ok(Self {
            session,
            stream,
            live_lines,
            drawn: Instant::now(),
        })
    }

    pub fn show(&mut self, news: JobNews) {
        match news {
            JobNews::Line(line) => self.live_lines.suspend(|| self.stream.print(line)),
            JobNews::Running(focus) => self.redraw(focus),
        }
    }

    pub fn close(self) {
        self.live_lines.finish_and_clear();
    }

    fn redraw(&mut self, focus: &Focus) {
        if self.live_lines.is_hidden() || self.drawn.elapsed() < REDRAW {
            return;
        }
        let (columns, _) = ratatui::crossterm::terminal::size().unwrap_or((80, 0));
        let width = usize::from(columns).saturating_sub(4);
        let activities = follow::activities(self.session, focus);
        let lines = activities
            .iter()
            .map(|line| format!("  {}", text::line(line, width)));
        self.live_lines.set_message(text::list(lines, "\n"));
        self.drawn = Instant::now();
    }
}

/// Says that the job goes on, for a user who has stopped following it.
pub fn leave(name: &FocusName) -> ExitStatus {
    let number = name.short();
    note!(
        "\n{name} goes on without you. `paircode log -f` follows it; `paircode stop {number}` stops it."
    );
    ExitStatus::Interrupted
}

/// Follows a job that has been submitted, and has `show` print its result.
pub fn or_detach(
    session: &Session,
    submitted: Submitted,
    detaches: bool,
    show: impl FnOnce(&Focus) -> Result<()>,
) -> Result<ExitStatus> {
    let name = submitted.dir.name.clone();
    if detaches {
        OutputStream::Stderr.print_all(&submitted.banner);
        say!("{name}");
        return Ok(ExitStatus::Success);
    }
    OutputStream::Stdout.print_all(&submitted.banner);
    let mut view = LiveView::new(session, OutputStream::Stdout)?;
    let ended = follow::until_idle(session, submitted, |news| view.show(news))?;
    view.close();
    let Some(focus) = ended else {
        return Ok(leave(&name));
    };
    show(&focus)?;
    Ok(exit_status(&focus))
}

pub fn print_result(dir: &FocusDir, focus: &Focus) {
    for paragraph in report::result::paragraphs(focus) {
        say!("\n{paragraph}");
    }
    say!("\n{}", text::unescaped(&page::summary(focus).join("\n")));
    say!("Report: {}", dir.shown("REPORT.md"));
}

fn exit_status(focus: &Focus) -> ExitStatus {
    match (focus.end(), focus.result()) {
        (Some(End::Failed(_)), _) => ExitStatus::Error,
        (_, Some(JobResult::Agreed | JobResult::Untested | JobResult::Answered)) => {
            ExitStatus::Success
        }
        _ => ExitStatus::NeedsYou,
    }
}
