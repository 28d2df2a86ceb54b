//! When what is left of a quota keeps an agent out.

use rstest::rstest;

use super::agents::id;
use super::sim::at;
use crate::engine::agents::availability::UnavailableReason;
use crate::engine::*;

fn agent(model: &str, reserve: Option<u8>, extra_usage: bool) -> Agent {
    let options = AgentOptions {
        model: Some(model.into()),
        reserve,
        extra_usage,
        ..AgentOptions::default()
    };
    Agent {
        id: id("a"),
        cli: "any".into(),
        options,
    }
}

/// A short limit that resets at 100, and one on the model "big" that resets at 900.
fn quota(short: f64, big: f64) -> Quota {
    let window = |name: &str, used_percent, resets, model: Option<&str>| QuotaWindow {
        name: name.into(),
        used_percent,
        resets_at: at(resets),
        model: model.map(String::from),
    };
    Quota {
        windows: vec![
            window("short", short, 100, None),
            window("big", big, 900, Some("big")),
        ],
        extra_usage_until: None,
    }
}

fn out(quota: &Quota, agent: &Agent, now: i64) -> Option<(UnavailableReason, i64)> {
    let out = quota.keeps_out(agent, at(now))?;
    Some((out.why, out.until.unwrap().timestamp()))
}

#[rstest]
#[case(quota(99.0, 0.0), agent("small", None, false), None)]
#[case(quota(100.0, 0.0), agent("small", None, false), Some((UnavailableReason::Quota, 100)))]
#[case(quota(100.0, 0.0), agent("small", None, true), None)]
#[case(quota(79.0, 0.0), agent("small", Some(20), false), None)]
#[case(quota(80.0, 0.0), agent("small", Some(20), true), Some((UnavailableReason::Reserve, 100)))]
#[case(quota(0.0, 100.0), agent("small", Some(20), false), None)]
#[case(quota(100.0, 85.0), agent("the-Big-4", Some(20), false), Some((UnavailableReason::Reserve, 900)))]
fn a_limit_or_a_reserve_holds_until_the_reset(
    #[case] quota: Quota,
    #[case] agent: Agent,
    #[case] expected: Option<(UnavailableReason, i64)>,
) {
    assert_eq!(out(&quota, &agent, 0), expected);
    assert_eq!(out(&quota, &agent, 900), None);
}

#[test]
fn extra_usage_stops_every_model_although_an_earlier_call_ends_later() {
    let mut known = Quota {
        extra_usage_until: Some(at(500)),
        ..Quota::default()
    };
    known.update(quota(50.0, 0.0), at(1));
    let stopped = Some((UnavailableReason::ExtraUsage, 500));
    assert_eq!(out(&known, &agent("small", None, false), 2), stopped);
    assert_eq!(out(&known, &agent("small", None, false), 500), None);
    assert_eq!(out(&known, &agent("small", None, true), 2), None);
}
