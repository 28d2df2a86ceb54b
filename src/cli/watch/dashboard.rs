//! What the dashboard shows, and what its keys do.

use std::collections::BTreeMap;

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::cli::{control, follow, status};
use crate::engine::{Fate, Focus};
use crate::report::status::Summary;
use crate::store::log::Replay;
use crate::store::{FocusDir, Home};
use crate::{report, text};

const ENDED_SHOWN: usize = 5;
const LINES_KEPT: usize = 100;

pub struct Job {
    pub dir: FocusDir,
    pub summary: Summary,
}

#[derive(Default)]
struct Followed {
    replay: Replay,
    lines: Vec<String>,
}

/// What the selected job is up to.
#[derive(Default)]
pub struct Detail {
    pub agents: Vec<String>,
    pub findings: Vec<String>,
    pub journey: Vec<String>,
}

#[derive(PartialEq)]
pub enum Input {
    Keys,
    Steering(String),
    ConfirmStop,
}

pub struct Dashboard {
    home: Home,
    pub jobs: Vec<Job>,
    followed: BTreeMap<FocusDir, Followed>,
    pub selected: usize,
    pub detail: Detail,
    pub input: Input,
    pub message: String,
}

impl Dashboard {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            jobs: vec![],
            followed: BTreeMap::new(),
            selected: 0,
            detail: Detail::default(),
            input: Input::Keys,
            message: String::new(),
        }
    }

    /// Jobs that are alive come first, then the latest of each project that have ended.
    pub fn scan(&mut self) -> Result<()> {
        let chosen = self.jobs.get(self.selected).map(|job| job.dir.clone());
        self.jobs.clear();
        for project in status::projects(true)? {
            for (age, dir) in project.focuses().into_iter().rev().enumerate() {
                let summary = self
                    .followed
                    .get_mut(&dir)
                    .and_then(|followed| followed.update(&dir))
                    .map_or_else(|| Summary::read(&dir), Summary::of);
                if summary.state.is_live() {
                    self.followed.entry(dir.clone()).or_default();
                }
                if summary.state.is_live() || age < ENDED_SHOWN {
                    self.jobs.push(Job { dir, summary });
                }
            }
        }
        self.jobs.sort_by_key(|job| !job.summary.state.is_live());
        self.selected = self
            .jobs
            .iter()
            .position(|job| Some(&job.dir) == chosen.as_ref())
            .unwrap_or(0);
        Ok(())
    }

    pub fn refresh(&mut self) {
        self.detail = Detail::default();
        let Some(job) = self.jobs.get_mut(self.selected) else {
            return;
        };
        let followed = self.followed.entry(job.dir.clone()).or_default();
        let Some(focus) = followed.update(&job.dir) else {
            return;
        };
        job.summary = Summary::of(focus);
        let out = focus
            .availabilities
            .iter()
            .filter_map(|(agent, availability)| {
                Some(format!(
                    "{agent} · sitting out · {}",
                    availability.out.as_ref()?.why
                ))
            });
        self.detail.agents = follow::activities(&self.home, focus)
            .into_iter()
            .chain(out)
            .collect();
        let unsettled = [Fate::Disputed, Fate::Open]
            .into_iter()
            .flat_map(|fate| focus.ledger.with_fate(fate));
        self.detail.findings = unsettled
            .map(|finding| {
                format!(
                    "{} {}",
                    finding.fate,
                    text::unescaped(&report::finding(finding))
                )
            })
            .collect();
        self.detail.journey = followed.lines.clone();
    }

    /// False to leave.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return !matches!(key.code, KeyCode::Char('c' | 'd'));
        }
        self.message.clear();
        match (std::mem::replace(&mut self.input, Input::Keys), key.code) {
            (Input::Steering(words), KeyCode::Enter) => self.act(|dir| control::steer(dir, &words)),
            (Input::Steering(_), KeyCode::Esc) => {}
            (Input::Steering(mut words), code) => {
                match code {
                    KeyCode::Char(c) => words.push(c),
                    KeyCode::Backspace => drop(words.pop()),
                    _ => {}
                }
                self.input = Input::Steering(words);
            }
            (Input::ConfirmStop, KeyCode::Char('y')) => self.act(control::stop),
            (Input::ConfirmStop, _) => {}
            (_, KeyCode::Char('q') | KeyCode::Esc) => return false,
            (_, KeyCode::Down | KeyCode::Char('j')) => {
                self.selected = (self.selected + 1).min(self.jobs.len().saturating_sub(1))
            }
            (_, KeyCode::Up | KeyCode::Char('k')) => {
                self.selected = self.selected.saturating_sub(1)
            }
            (_, KeyCode::Char('p')) => self.act(|dir| control::pause(dir, "")),
            (_, KeyCode::Char('r')) => self.act(|dir| control::resume(dir, false)),
            (_, KeyCode::Char('s')) => self.input = Input::Steering(String::new()),
            (_, KeyCode::Char('x')) => self.input = Input::ConfirmStop,
            _ => {}
        }
        true
    }

    fn act(&mut self, action: impl FnOnce(&FocusDir) -> Result<Vec<String>>) {
        let Some(job) = self.jobs.get(self.selected) else {
            return;
        };
        self.message = action(&job.dir).map_or_else(
            |error| format!("{error:#}"),
            |mut lines| lines.pop().unwrap_or_default(),
        );
    }
}

impl Followed {
    fn update(&mut self, dir: &FocusDir) -> Option<&Focus> {
        let told = |_: &Focus, record: &crate::store::log::Record| {
            self.lines.extend(
                record
                    .told
                    .iter()
                    .filter_map(|line| line.strip_prefix("- "))
                    .map(text::unescaped),
            );
            self.lines
                .drain(..self.lines.len().saturating_sub(LINES_KEPT));
        };
        self.replay.read(&dir.events(), told).ok()?;
        self.replay.focus.as_ref()
    }
}
