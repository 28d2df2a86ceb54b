//! `watch`: a dashboard of all jobs.

mod dashboard;
mod view;

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::dashboard::Dashboard;
use super::signals;
use crate::app::{Cancellation, Session};

const REFRESH: Duration = Duration::from_millis(250);
/// Looking for new projects and focuses costs more than reading what a known job has added.
const RESCAN: Duration = Duration::from_secs(1);

pub fn run(session: &Session) -> Result<()> {
    ensure!(
        std::io::stdout().is_terminal() && std::io::stdin().is_terminal(),
        "`watch` needs a terminal; in a pipe use `paircode log -f` or `paircode status --json`"
    );
    let mut dashboard = Dashboard::new(session);
    let cancellation = signals::catch(Cancellation::SHORT_GRACE, || drop(ratatui::try_restore()))?;
    // This also restores the terminal on a panic.
    let mut terminal = ratatui::try_init()?;
    let result = show(&mut dashboard, &mut terminal, &cancellation);
    let _ = ratatui::try_restore();
    result
}

fn show(
    dashboard: &mut Dashboard,
    terminal: &mut DefaultTerminal,
    cancellation: &Cancellation,
) -> Result<()> {
    let mut scanned = None;
    while !cancellation.is_requested() {
        if scanned.is_none_or(|scanned: Instant| scanned.elapsed() > RESCAN) {
            dashboard.scan()?;
            scanned = Some(Instant::now());
        }
        dashboard.refresh();
        terminal.draw(|frame| view::draw(frame, dashboard))?;
        if event::poll(REFRESH)?
            && let Event::Key(key) = event::read()?
            && key.kind == KeyEventKind::Press
            && !dashboard.press(key)
        {
            break;
        }
    }
    Ok(())
}
