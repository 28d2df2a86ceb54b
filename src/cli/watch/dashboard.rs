//! What the dashboard shows, and what its keys do.

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::app::watch::{JobDetail, JobMonitor, WatchedJob};
use crate::app::{Session, pause, resume, steer, stop};
use crate::store::FocusDir;

/// What the next key does.
#[derive(PartialEq)]
pub enum InputMode {
    Keys,
    Steering(String),
    ConfirmStop,
}

pub struct Dashboard<'a> {
    session: &'a Session,
    monitor: JobMonitor,
    pub jobs: Vec<WatchedJob>,
    pub selected: usize,
    pub detail: JobDetail,
    pub input: InputMode,
    pub message: String,
}

impl<'a> Dashboard<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self {
            session,
            monitor: JobMonitor::default(),
            jobs: vec![],
            selected: 0,
            detail: JobDetail::default(),
            input: InputMode::Keys,
            message: String::new(),
        }
    }

    /// Lists the jobs again, and keeps the same one selected.
    pub fn scan(&mut self) -> Result<()> {
        let chosen = self.jobs.get(self.selected).map(|job| job.dir.clone());
        self.jobs = self.monitor.scan(self.session)?;
        let is_chosen = |job: &WatchedJob| Some(&job.dir) == chosen.as_ref();
        self.selected = self.jobs.iter().position(is_chosen).unwrap_or(0);
        Ok(())
    }

    pub fn refresh(&mut self) {
        self.detail = match self.jobs.get_mut(self.selected) {
            Some(job) => self.monitor.refresh(self.session, job),
            None => JobDetail::default(),
        };
    }

    /// Acts on a key. Returns false if the user wants to leave.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return !matches!(key.code, KeyCode::Char('c' | 'd'));
        }
        self.message.clear();
        match (
            std::mem::replace(&mut self.input, InputMode::Keys),
            key.code,
        ) {
            (InputMode::Steering(words), KeyCode::Enter) => {
                self.act(|session, dir| steer::run(session, dir, &words))
            }
            (InputMode::Steering(_), KeyCode::Esc) => {}
            (InputMode::Steering(mut words), code) => {
                match code {
                    KeyCode::Char(c) => words.push(c),
                    KeyCode::Backspace => drop(words.pop()),
                    _ => {}
                }
                self.input = InputMode::Steering(words);
            }
            (InputMode::ConfirmStop, KeyCode::Char('y')) => self.act(stop::run),
            (InputMode::ConfirmStop, _) => {}
            (_, KeyCode::Char('q') | KeyCode::Esc) => return false,
            (_, KeyCode::Down | KeyCode::Char('j')) => {
                self.selected = (self.selected + 1).min(self.jobs.len().saturating_sub(1))
            }
            (_, KeyCode::Up | KeyCode::Char('k')) => {
                self.selected = self.selected.saturating_sub(1)
            }
            (_, KeyCode::Char('p')) => self.act(|session, dir| pause::run(session, dir, "")),
            (_, KeyCode::Char('r')) => self.act(|session, dir| resume::run(session, dir, false)),
            (_, KeyCode::Char('s')) => self.input = InputMode::Steering(String::new()),
            (_, KeyCode::Char('x')) => self.input = InputMode::ConfirmStop,
            _ => {}
        }
        true
    }

    fn act(&mut self, action: impl FnOnce(&Session, &FocusDir) -> Result<Vec<String>>) {
        let Some(job) = self.jobs.get(self.selected) else {
            return;
        };
        self.message = action(self.session, &job.dir).map_or_else(
            |error| format!("{error:#}"),
            |mut lines| lines.pop().unwrap_or_default(),
        );
    }
}
