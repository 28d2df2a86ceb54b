//! Limits, logins and failures, from the real CLIs' own output.

use chrono::{DateTime, Utc};
use rstest::rstest;
use serde_json::{Value, json};

use crate::kit::api::{Api, Asked, Say};
use crate::kit::login::{NEW_TOKEN, Token};
use crate::kit::real::{agreeable, as_alpha, as_peer};
use crate::kit::*;

fn in_two_hours() -> i64 {
    Utc::now().timestamp() + 7200
}

/// With the headers in which Anthropic's API tells of a login's limits.
fn limited(say: Say, limits: &[(&str, &dyn ToString)]) -> Say {
    let header = |(name, value): &(&str, &dyn ToString)| {
        (
            format!("anthropic-ratelimit-unified-{name}"),
            value.to_string(),
        )
    };
    Say::With(Box::new(say), limits.iter().map(header).collect())
}

fn anthropic_error(status: u16, kind: &str) -> Say {
    Say::Refuse(
        status,
        json!({"type": "error", "error": {"type": kind, "message": "no"}}),
    )
}

fn codex_limit(headers: &[(&str, &str)]) -> Say {
    let headers = headers
        .iter()
        .map(|(name, value)| (format!("x-codex-{name}"), value.to_string()));
    Say::With(Box::new(Say::Quota(in_two_hours())), headers.collect())
}

fn waits_until(world: &World) -> i64 {
    world.wait_state("waiting");
    let until = world.status()["waiting_until"]
        .as_str()
        .unwrap()
        .parse::<DateTime<Utc>>();
    until.unwrap().timestamp()
}

fn first_failure(world: &World) -> Value {
    world.wait("a failure", || !world.failures().is_empty());
    world.failures().remove(0)
}

#[rstest]
#[case::spend_cap("codex", "quota", "spend cap", || codex_limit(&[("rate-limit-reached-type", "workspace_member_usage_limit_reached")]))]
#[case::not_in_the_plan("codex", "login", "upgrade to Plus", || Say::Refuse(429, json!({"error": {"type": "usage_not_included"}})))]
#[case::timeout("codex", "rate_limit", "Timeout", || Say::Refuse(408, json!({})))]
#[case::flagged("codex", "bad_reply", "cybersecurity", || Say::Refuse(400, json!({"error": {"code": "cyber_policy"}})))]
#[case::throttle("claude", "rate_limit", "not your usage limit", || anthropic_error(429, "rate_limit_error"))]
#[case::no_such_model("claude", "missing", "check its `model`", || anthropic_error(404, "not_found_error"))]
#[case::its_own_budget("claude", "missing", "Reached maximum budget", || Say::Tool("Glob".into(), json!({"pattern": "*"})))]
#[case::per_minute("gemini", "rate_limit", "exceeded your current quota", || {
    let limit = json!({"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "GenerateRequestsPerMinute"}]});
    Say::Refuse(429, json!({"error": {"code": 429, "message": "You exceeded your current quota", "details": [limit]}}))
})]
#[case::a_loop("gemini", "bad_reply", "in a loop", || Say::Tool("read_file".into(), json!({"file_path": "README.md"})))]
fn each_failure_lands_in_its_kind(
    #[case] cli: &str,
    #[case] kind: &str,
    #[case] detail: &str,
    #[case] answer: fn() -> Say,
) {
    let api = Api::start(move |_| answer());
    let more = if cli == "claude" {
        ", args: [--max-budget-usd, '0.001']"
    } else {
        ""
    };
    let mut world = as_peer(cli, more, &api);
    world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-token");
    world.detach("--flow ask");
    let failure = first_failure(&world);
    assert_eq!(failure["kind"], kind, "{failure}");
    has(failure["detail"].as_str().unwrap(), detail);
}

#[rstest]
#[case(503, "unavailable", "rate_limit")]
#[case(400, "invalid_grant", "login")]
fn a_token_endpoint_that_is_down_is_waited_for_and_one_that_refuses_is_not(
    #[case] status: u16,
    #[case] error: &str,
    #[case] kind: &str,
) {
    let api = Api::start(|_| Say::BadKey);
    let mut world = as_peer("claude", "", &api);
    world.log_in("claude", Token::Expired, &api);
    api.route("/token", status, json!({"error": error}));
    world.detach("--flow ask");
    let failure = first_failure(&world);
    assert_eq!(failure["kind"], kind, "{failure}");
}

#[rstest]
#[case("claude", "opus", || limited(anthropic_error(429, "rate_limit_error"), &[("status", &"rejected"), ("reset", &in_two_hours()), ("representative-claim", &"seven_day_opus")]))]
#[case("codex", "spark", || codex_limit(&[("active-limit", "codex_other"), ("other-limit-name", "spark")]))]
fn a_limit_on_one_model_moves_to_the_fallback_on_the_same_account(
    #[case] cli: &str,
    #[case] model: &'static str,
    #[case] refusal: fn() -> Say,
) {
    let is_limited = move |asked: &Asked| asked.body["model"].to_string().contains(model);
    let api = Api::start(move |asked| {
        if is_limited(asked) {
            refusal()
        } else {
            agreeable(asked)
        }
    });
    let more = format!(", model: {model}, fallback: '{cli}:sonnet'");
    let mut world = as_alpha(cli, &more, &api);
    world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-token");
    world.drive("--flow ask").exits(0);
    assert_eq!(world.failures()[0]["kind"], "quota");
    let refused = || {
        api.all_requests()
            .iter()
            .filter(|it| is_limited(it))
            .count()
    };
    let before = refused();
    world.drive("--flow ask").exits(0);
    assert_eq!(refused(), before);
}

#[test]
fn after_the_first_call_on_extra_usage_no_job_makes_another_unless_it_is_allowed() {
    let reset = in_two_hours();
    let api = Api::start(move |asked| {
        let limits: &[(&str, &dyn ToString)] = &[
            ("status", &"rejected"),
            ("reset", &reset),
            ("overage-status", &"allowed"),
        ];
        limited(agreeable(asked), limits)
    });
    let mut world = as_alpha("claude", "", &api);
    world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-token");
    world.detach("--flow ask --autopilot");
    assert_eq!(waits_until(&world), reset);
    has(&world.journey(), "this call was billed as extra usage");
    has(
        &world.file("ask/alpha-v1.md"),
        "A draft over the Claude wire",
    );
    has(&world.ok(&["status"]), "alpha: on paid extra usage until");
    world.ok(&["stop"]);
    world.wait_state("stopped");
    world.ok(&["daemon", "stop"]);
    has(
        &world.drive("--flow ask").exits(3).out,
        "`extra_usage: true`",
    );
    for resume in [&["resume"][..], &["resume", "--now"]] {
        let before = world.events("sat_out").len();
        world.ok(resume);
        world.wait("another refusal", || world.events("sat_out").len() > before);
    }
    has(&world.ok(&["doctor"]), "on paid extra usage until");
    assert_eq!(api.all_requests().len(), 1);

    world.ok(&["stop"]);
    world.edit(
        ".paircode/peers.yaml",
        "cli: claude",
        "cli: claude, extra_usage: true",
    );
    has(
        &world.drive("--flow ask").exits(1).err,
        "paid extra usage for alpha",
    );
    world.ok(&["trust"]);
    world.drive("--flow ask").exits(0);
}

#[test]
fn a_reserve_holds_as_soon_as_a_call_tells_that_it_is_reached() {
    let (reset, mut used) = (in_two_hours(), 0.65);
    let api = Api::start(move |asked| {
        used += 0.1;
        let limits: &[(&str, &dyn ToString)] = &[
            ("status", &"allowed"),
            ("5h-utilization", &used),
            ("5h-reset", &reset),
        ];
        limited(agreeable(asked), limits)
    });
    let mut world = as_alpha("claude", "", &api);
    world.set("CLAUDE_CODE_OAUTH_TOKEN", "dummy-login-token");
    world.config("reserve: 20%");
    world.detach("--flow research,plan --autopilot");
    assert_eq!(waits_until(&world), reset);
    assert_eq!(api.all_requests().len(), 2);
    has(
        &world.ok(&["status"]),
        "alpha: 15% of the 5-hour limit left until",
    );
    assert_eq!(
        world.status()["quota"]["alpha"]["windows"][0]["name"],
        "5-hour"
    );
}

/// What each vendor's page of usage says. Both accounts could go on with paid credits.
fn tell_usage(api: &Api, used: u32, reset: i64) {
    let window = json!({"utilization": used, "resets_at": DateTime::from_timestamp(reset, 0)});
    let claudes = json!({"five_hour": window, "extra_usage": {"is_enabled": true}});
    api.route("/oauth/usage", 200, claudes);
    let window = json!({"used_percent": used, "limit_window_seconds": 18_000, "reset_after_seconds": 7200, "reset_at": reset});
    let limit = json!({"allowed": true, "limit_reached": false, "primary_window": window});
    let credits = json!({"has_credits": true, "unlimited": false, "balance": "9"});
    api.route(
        "/wham/usage",
        200,
        json!({"plan_type": "plus", "rate_limit": limit, "credits": credits}),
    );
}

#[rstest]
fn what_is_left_is_shown_and_heeded_before_any_call(
    #[values("claude", "codex")] cli: &str,
    #[values((42, ""), (100, ""), (85, ", reserve: 20"))] account: (u32, &str),
) {
    let ((used, more), reset) = (account, in_two_hours());
    let api = Api::start(agreeable);
    let mut world = as_alpha(cli, more, &api);
    world.log_in(cli, Token::Valid, &api);
    tell_usage(&api, used, reset);
    let left = format!("{}% of the 5-hour limit left until", 100 - used);
    has(&world.ok(&["doctor"]), &left);
    let ran = world.drive("--flow ask");
    has(&ran.out, &left);
    if used == 42 {
        ran.exits(0);
        has(&world.ok(&["status"]), &left);
    } else {
        has(&ran.exits(3).out, "it sits out until");
        assert!(api.all_requests().is_empty());
    }
}

#[rstest]
fn a_token_that_is_refreshed_under_confinement_is_saved(
    #[values("claude", "codex", "gemini")] cli: &str,
) {
    let api = Api::start(agreeable);
    let mut world = as_peer(cli, "", &api);
    let file = world.log_in(cli, Token::Expired, &api);
    // Asking for the quota would refresh it first, outside the confinement.
    let real = real::tool(&format!("npm/node_modules/.bin/{cli}"));
    let only_calls = format!(
        "[ -n \"$PAIRCODE_AGENT\" ] && exec {} \"$@\"",
        real.display()
    );
    world.program(cli, &only_calls);
    world.drive("--flow ask").exits(0);
    has(&world.read(file), NEW_TOKEN);
    assert_eq!(world.sh(&format!("stat -c %F {file}")), "regular file\n");
    assert!(
        api.all_requests()
            .iter()
            .all(|it| it.credentials != "Bearer old")
    );
}
