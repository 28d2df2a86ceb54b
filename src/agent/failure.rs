//! Classifies a failure from the words of its error message. Vendors try their structured fields
//! first, since wordings change. A message that nothing here matches is unknown, and is shown as
//! is.

use chrono::{Datelike, FixedOffset, Local, NaiveDate, NaiveTime, Offset, TimeDelta};

use crate::engine::{Failure, FailureKind, Time};
use crate::store::env::Env;
use crate::text::{self, pattern};

/// Returns a failure if the CLI complained of an unknown flag. All of `stderr` is searched, since a
/// long usage text may follow the complaint.
pub(super) fn refused_flag(stderr: &str) -> Option<Failure> {
    let complaint = pattern!(
        r"(?im)^.*((unknown|unexpected|unrecognized) (option|argument|flag)|flag provided but not defined).*$"
    );
    let line = text::line(complaint.find(stderr)?.as_str(), 120);
    let detail = format!(
        "this version of the CLI refuses a flag ({line}); update it, or check `args` in peers.yaml"
    );
    Some(Failure::new(FailureKind::Missing, detail))
}

pub(super) fn classify(message: &str, now: Time, env: &Env) -> Failure {
    let lower = message.to_lowercase();
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let status = |codes: &[&str]| {
        pattern!(r"(?:status|error|code|http|rejected)\W{1,4}(\d{3})\b")
            .captures_iter(&lower)
            .any(|found| codes.contains(&&found[1]))
    };
    let kind = if has(&[
        "prompt is too long",
        "input_too_large",
        "context length",
        "context window",
        "context_length",
        "exceeds the maximum",
        "too many tokens",
    ]) {
        FailureKind::TooLong
    } else if has(&["not your usage limit"]) {
        FailureKind::RateLimit
    } else if has(&["flagged for possible", "violate our usage policy"]) {
        FailureKind::BadReply
    } else if pattern!(
        r"model_not_found|issue with the selected model|model\b.{0,80}(does not exist|is not supported|is not found)"
    )
    .is_match(&lower)
    {
        FailureKind::Missing
    } else if has(&[
        "usage limit",
        "spend cap",
        "quota",
        "credit balance",
        "out of credits",
        "out of extra usage",
    ]) || pattern!(r"(hit|reached) your .{0,30}limit|limit reached").is_match(&lower)
        && !has(&["rate limit"])
    {
        FailureKind::Quota
    } else if status(&["401"])
        || has(&[
            "not logged in",
            "/login",
            "api key",
            "api_key",
            "x-api-key",
            "unauthorized",
            "authenticat",
            "sign in again",
            "auth method",
            "token has expired",
            "refresh token",
            // Waiting does not fix these, but another login may.
            "upgrade your plan",
            "upgrade to plus",
        ])
    {
        FailureKind::Login
    } else if status(&["408", "429", "500", "502", "503", "504", "529"])
        || has(&[
            "rate limit",
            "ratelimit",
            "rate_limit",
            "too many requests",
            "overloaded",
            "high demand",
            "at capacity",
            "resource_exhausted",
            "unavailable",
        ])
        || has(&[
            "could not connect",
            "unable to connect",
            "connection error",
            "connection refused",
            "fetch failed",
            "stream disconnected",
            "error sending request",
            "enotfound",
            "econnre",
            "timed out",
        ])
    {
        FailureKind::RateLimit
    } else {
        FailureKind::Unknown
    };
    let resets_at = match kind {
        FailureKind::Quota | FailureKind::RateLimit => reset_time(&lower, now, || zone(env)),
        _ => None,
    };
    let fix = match kind {
        FailureKind::Missing => "; check its `model` in peers.yaml",
        _ => "",
    };
    Failure {
        kind,
        detail: text::line(message, 300) + fix,
        resets_at,
        one_model: kind == FailureKind::Quota && has(&["switch to another model"]),
    }
}

/// Returns the job's time zone. A CLI prints clock times in it, and the daemon's may differ.
fn zone(env: &Env) -> FixedOffset {
    let answer = crate::call::ask(env.command("/bin/date").arg("+%z"), 5);
    answer
        .ok()
        .and_then(|(_, offset)| offset.trim().parse().ok())
        .unwrap_or_else(|| Local::now().offset().fix())
}

/// Returns the time at which a limit resets. It reads "try again in 2h 3m", "resets 11:42am (UTC)"
/// and "try again at Dec 27th, 2026 7:32 PM".
fn reset_time(lower: &str, now: Time, zone: impl FnOnce() -> FixedOffset) -> Option<Time> {
    if let Some(found) =
        pattern!(r"(?:again|retry|resets?) (?:in|after) ((?:\d+(?:\.\d+)? ?[a-z]+[, ]*)+)")
            .captures(lower)
    {
        let part = |part: regex::Captures| {
            let unit = [
                ("ms", 0.001),
                ("s", 1.0),
                ("m", 60.0),
                ("h", 3600.0),
                ("d", 86400.0),
            ]
            .into_iter()
            .find(|(start, _)| part[2].starts_with(start));
            Some(part[1].parse::<f64>().ok()? * unit?.1)
        };
        let seconds: f64 = pattern!(r"(\d+(?:\.\d+)?) ?([a-z]+)")
            .captures_iter(&found[1])
            .filter_map(part)
            .sum();
        return (seconds > 0.0).then(|| now + TimeDelta::seconds(seconds.min(3e7).ceil() as i64));
    }
    let clock = pattern!(
        r"(?:again at|resets?(?: at)?) (?:([a-z]{3})[a-z]* (\d{1,2})(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?(\d{1,2})(?::(\d\d))?\s?([ap]m)( \(utc\))?"
    );
    let found = clock.captures(lower)?;
    let zone = if found.get(7).is_some() {
        chrono::Utc.fix()
    } else {
        zone()
    };
    let hour = found[4].parse::<u32>().ok()? % 12 + if &found[6] == "pm" { 12 } else { 0 };
    let time = NaiveTime::from_hms_opt(
        hour,
        found
            .get(5)
            .map_or(Ok(0), |minute| minute.as_str().parse())
            .ok()?,
        0,
    )?;
    let today = now.with_timezone(&zone).date_naive();
    let date = |month: regex::Match| {
        let in_year = |year: i32| {
            let written = format!("{year} {} {}", month.as_str(), &found[2]);
            NaiveDate::parse_from_str(&written, "%Y %b %d").ok()
        };
        if let Some(year) = found.get(3) {
            return in_year(year.as_str().parse().ok()?);
        }
        // A date with no year is the nearest such date. Late in December, "Jan 2" is next year.
        let dates = (today.year() - 1..=today.year() + 1).filter_map(in_year);
        dates.min_by_key(|date| (*date - today).abs())
    };
    let stated = found.get(1).and_then(date);
    // The seconds were left out, so the end of that minute is the first safe moment.
    let reset = stated
        .unwrap_or(today)
        .and_time(time)
        .and_local_timezone(zone)
        .single()?
        .to_utc()
        + TimeDelta::minutes(1);
    Some(if stated.is_none() && reset < now - TimeDelta::minutes(5) {
        reset + TimeDelta::days(1)
    } else {
        reset
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("or try again at 11:41 am.", "2026-03-01T09:42:00Z")]
    #[case("try again at 9:00 am.", "2026-03-02T07:01:00Z")]
    #[case("try again at mar 3rd, 2026 7:32 pm.", "2026-03-03T17:33:00Z")]
    #[case("limit · resets 11:42am (utc)", "2026-03-01T11:43:00Z")]
    #[case("resets mar 5 at 12am", "2026-03-04T22:01:00Z")]
    #[case("please retry in 32.5s", "2026-03-01T08:00:33Z")]
    #[case("your quota will reset after 2h3m10s.", "2026-03-01T10:03:10Z")]
    #[case("try again in 2 days 3 hours", "2026-03-03T11:00:00Z")]
    fn reset_times_are_read_in_the_jobs_zone(#[case] message: &str, #[case] expected: Time) {
        let now = "2026-03-01T08:00:00Z".parse().unwrap();
        assert_eq!(
            reset_time(message, now, || "+0200".parse().unwrap()),
            Some(expected)
        );
    }

    #[rstest]
    #[case(
        "2026-12-30T08:00:00Z",
        "resets jan 2 at 1am (utc)",
        "2027-01-02T01:01:00Z"
    )]
    #[case(
        "2027-01-01T00:02:00Z",
        "resets dec 31 at 11pm (utc)",
        "2026-12-31T23:01:00Z"
    )]
    fn a_date_with_no_year_is_the_nearest_one(
        #[case] now: Time,
        #[case] message: &str,
        #[case] expected: Time,
    ) {
        assert_eq!(
            reset_time(message, now, || chrono::Utc.fix()),
            Some(expected)
        );
    }
}
