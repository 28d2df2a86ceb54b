//! A focus in brief, as `status --json` gives it. Scripts rely on these fields, so they must stay
//! stable.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cost::Cost;
use super::quota;
use super::wording::{self, delay_reason, wait_reason};
use crate::engine::{
    AgentId, End, Fate, Focus, FocusName, JobResult, Outcome, Quota, StageKind, State, Time,
};
use crate::store::{FocusDir, files, legacy, log};
use crate::text;

/// The file that caches a summary, so that `status` need not read the whole log of an ended job.
pub const CACHE: &str = ".status.json";

/// A job's state, stages and totals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub name: FocusName,
    pub topic: String,
    pub state: State,
    /// Where the job is, or why it is not running.
    pub detail: String,
    pub waiting_until: Option<Time>,
    pub stages: Vec<StageSummary>,
    pub findings: Counts,
    pub calls: usize,
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub quota: BTreeMap<AgentId, Quota>,
    #[serde(skip)]
    pub for_people: ForPeople,
}

/// The parts of a summary that are used only in text for people, not in the JSON.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ForPeople {
    pub result: Option<JobResult>,
    pub calls_without_cost: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageSummary {
    pub name: StageKind,
    /// The number of rounds, counting the cold draft as the first.
    pub rounds: u32,
    pub outcome: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks: Option<Tasks>,
}

/// How many of a stage's tasks are done.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tasks {
    pub done: usize,
    pub total: usize,
}

/// The number of findings with each fate.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub open: usize,
    pub resolved: usize,
    pub disputed: usize,
    pub withdrawn: usize,
    pub follow_up: usize,
    pub decided: usize,
}

impl Counts {
    pub fn of(focus: &Focus) -> Self {
        let count = |fate| focus.ledger().with_fate(fate).count();
        let [open, resolved, disputed, withdrawn, follow_up, decided] = [
            Fate::Open,
            Fate::Resolved,
            Fate::Disputed,
            Fate::Withdrawn,
            Fate::FollowUp,
            Fate::Decided,
        ]
        .map(count);
        Self {
            open,
            resolved,
            disputed,
            withdrawn,
            follow_up,
            decided,
        }
    }
}

impl std::fmt::Display for Counts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} open, {} resolved, {} disputed",
            self.open, self.resolved, self.disputed
        )?;
        let rare = [
            (self.withdrawn, "withdrawn"),
            (self.follow_up, "for follow-up"),
            (self.decided, "decided"),
        ];
        rare.into_iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, name)| write!(f, ", {count} {name}"))
    }
}

#[derive(Serialize, Deserialize)]
struct CachedSummary {
    log_bytes: u64,
    summary: Summary,
    for_people: ForPeople,
}

/// Says where a job is, or why it is not running.
pub fn detail(focus: &Focus) -> String {
    match (
        focus.end(),
        focus.gates().iter().next(),
        focus.delay(),
        focus.wait(),
    ) {
        _ if focus.wrap_up().is_some() && focus.state().is_live() => {
            "trying the finished tickets together".into()
        }
        _ if focus.is_dropped() => "you dropped it".into(),
        (Some(End::Done), ..) => match focus.result() {
            Some(JobResult::Agreed) => "every stage agreed".into(),
            Some(JobResult::Untested) => "every stage agreed, and nothing was tested".into(),
            Some(JobResult::Held) => "every stage agreed, and the change is held".into(),
            Some(JobResult::Answered) => "answered".into(),
            _ if focus.agreed() => {
                "every stage agreed, and the change is not in your checkout yet".into()
            }
            _ => "it needs you".into(),
        },
        (Some(End::Stopped(why) | End::Failed(why)), ..) => text::line(why, 600),
        (_, Some((path, _)), ..) => format!("paused by the gate {}", text::line(path, 200)),
        (_, _, Some(hold), _) => delay_reason(hold),
        (_, _, _, Some(wait)) => wait_reason(wait, focus.updated()),
        _ if focus.stage().is_none() && focus.running_check().is_some() => {
            "trying the tests".into()
        }
        _ => focus.stage().map_or("starting".into(), |stage| {
            format!(
                "{}: {}",
                wording::place(stage, stage.round(), stage.series().task()),
                stage.phase()
            )
        }),
    }
}

impl Summary {
    /// Returns the state and the detail. The state appears once, even if the detail starts with it.
    pub fn state_and_detail(&self) -> String {
        let state = format!("{}: ", self.state);
        let detail = self.detail.strip_prefix(&state).unwrap_or(&self.detail);
        format!("{state}{detail}")
    }

    pub fn of(focus: &Focus) -> Self {
        let begun = focus.stages().iter().map(|stage| StageSummary {
            name: stage.kind(),
            rounds: stage.round() + 1,
            outcome: stage.outcome(),
            tasks: (!stage.tasks().is_empty()).then(|| Tasks {
                done: stage
                    .tasks()
                    .iter()
                    .filter(|task| task.ending().is_some())
                    .count(),
                total: stage.tasks().len(),
            }),
        });
        let ahead = if focus.end() == Some(&End::Done) {
            vec![]
        } else {
            focus.remaining().unwrap_or_default()
        };
        Self {
            name: focus.brief().name.clone(),
            topic: focus.topic().into(),
            state: focus.state(),
            detail: detail(focus),
            waiting_until: focus.wait().and_then(|wait| wait.until),
            stages: begun
                .chain(ahead.into_iter().map(|name| StageSummary {
                    name,
                    rounds: 0,
                    outcome: None,
                    tasks: None,
                }))
                .collect(),
            findings: Counts::of(focus),
            calls: focus.calls().len(),
            cost_usd: focus.cost_usd().map(|cost| (cost * 1e6).round() / 1e6),
            quota: quota::by_agent(focus.calls()),
            for_people: ForPeople {
                result: focus.result(),
                calls_without_cost: Cost::of(focus.calls()).unknown_calls,
            },
        }
    }

    /// Returns the job's findings, calls and cost in one line.
    pub fn totals(&self) -> String {
        let cost = Cost {
            known_usd: self.cost_usd,
            unknown_calls: self.for_people.calls_without_cost,
        };
        let calls = text::count(self.calls, "call");
        format!("findings: {} · {calls} · cost {cost}", self.findings)
    }

    /// Returns the job's state, or its result if it is done.
    pub fn standing(&self) -> String {
        let mut outcomes = self.stages.iter().filter_map(|stage| stage.outcome);
        match (
            self.for_people.result,
            outcomes.rfind(|it| *it != Outcome::Agreed),
        ) {
            (Some(JobResult::NeedsYou), Some(outcome)) => wording::outcome_in_words(outcome),
            (Some(result), _) => wording::in_words(result),
            (None, _) => self.state.to_string(),
        }
    }

    /// Reads a summary from the disk alone. An unreadable focus is shown as `failed`, so that the
    /// others are still listed.
    pub fn read(dir: &FocusDir) -> Self {
        let Ok(log) = dir.events().metadata() else {
            return Self::without_log(dir);
        };
        if let Some(cached) = files::read_json::<CachedSummary>(&dir.path().join(CACHE))
            .filter(|cached| cached.log_bytes == log.len())
        {
            return Self {
                name: dir.name.clone(),
                for_people: cached.for_people,
                ..cached.summary
            };
        }
        match log::load(dir) {
            Ok(Some(focus)) => Self::of(&focus),
            Ok(None) => Self::without_log(dir),
            Err(error) => Self {
                state: State::Failed,
                detail: format!("{error:#}"),
                ..Self::without_log(dir)
            },
        }
    }

    pub fn cache(focus: &Focus, log_bytes: u64) -> serde_json::Result<String> {
        let summary = Self::of(focus);
        serde_json::to_string(&CachedSummary {
            log_bytes,
            for_people: summary.for_people,
            summary,
        })
    }

    fn without_log(dir: &FocusDir) -> Self {
        let old = legacy::stages(dir);
        let sealed = !old.is_empty() && old.iter().all(|stage| stage.sealed);
        let stages = old.iter().map(|stage| StageSummary {
            name: stage.kind,
            rounds: stage.rounds,
            outcome: stage.sealed.then_some(Outcome::Sealed),
            tasks: None,
        });
        Self {
            name: dir.name.clone(),
            topic: legacy::topic(dir),
            state: if sealed { State::Done } else { State::Stopped },
            detail: "no job has run it; `paircode drive --continue` carries it on".into(),
            waiting_until: None,
            stages: stages.collect(),
            findings: Counts::default(),
            calls: old.iter().map(|stage| stage.calls).sum(),
            cost_usd: None,
            quota: BTreeMap::new(),
            for_people: ForPeople::default(),
        }
    }
}
