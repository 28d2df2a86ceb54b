//! Parses a deadline, given as a time of day or as a duration.

use chrono::{Local, NaiveTime, TimeDelta};

use crate::engine::Time;
use crate::text;

/// Parses a deadline: the next time that the clock shows `time`, or that long from now.
pub fn until(time: &str) -> Result<Time, String> {
    let now = Local::now();
    let with_minutes = text::pattern!(r"(?i)^(\d{1,2}) ?([ap]m)$")
        .replace(time, "$1:00$2")
        .replace(' ', "");
    let clock = ["%H:%M", "%H:%M:%S", "%I:%M%p"]
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(&with_minutes, format).ok());
    let next = |clock| {
        (0..3)
            .filter_map(|days| {
                (now.date_naive() + TimeDelta::days(days))
                    .and_time(clock)
                    .and_local_timezone(Local)
                    .earliest()
            })
            .find(|time| *time > now)
    };
    let from_now =
        || now.checked_add_signed(TimeDelta::from_std(humantime::parse_duration(time).ok()?).ok()?);
    let found = clock
        .and_then(next)
        .or_else(from_now)
        .or_else(|| time.parse().ok());
    found
        .filter(|time| *time > now)
        .map(|time| time.to_utc())
        .ok_or_else(|| "give a time that is still to come, such as 07:00 or 8h".into())
}
