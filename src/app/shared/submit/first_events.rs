//! Writes the first events of a job's log.

use std::hash::BuildHasher;

use anyhow::Result;
use chrono::Utc;

use crate::engine::{Brief, Event, Focus, Settings};
use crate::report::journey;
use crate::store::FocusDir;
use crate::store::log::{self, LogRecord};

/// Sixteen random hexadecimal digits.
pub fn random_id() -> String {
    format!(
        "{:016x}",
        std::hash::RandomState::new().hash_one(Utc::now())
    )
}

pub fn write_log(
    dir: &FocusDir,
    brief: Brief,
    settings: Settings,
    events: impl Iterator<Item = Event>,
) -> Result<()> {
    let at = Utc::now();
    let mut focus = Focus::open(brief.clone(), settings.clone(), at);
    let opened = Event::Opened {
        brief,
        settings: Box::new(settings),
    };
    let mut records = LogRecord::batch(at, vec![opened], |event| journey::lines(&focus, event));
    for event in events {
        focus.apply(at, &event);
        let is_told = !matches!(event, Event::Ended { .. });
        records.extend(LogRecord::batch(at, vec![event], |event| {
            if is_told {
                journey::lines(&focus, event)
            } else {
                vec![]
            }
        }));
    }
    Ok(dir.write("events.jsonl", log::encode(&records)?)?)
}
