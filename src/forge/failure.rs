//! Why a call of `gh` failed, and whether it is worth another try.

use std::fmt;
use std::process::Output;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use chrono::Utc;
use serde_json::Value;

use crate::store::secrets::Secrets;
use crate::text::{self, pattern};

/// The exit code of a `gh` that has no login at all.
const NEEDS_LOGIN: i32 = 4;
const MOST_TRIES: u64 = 3;
/// A command waits this long for a rate limit to pass. GitHub also asks for this wait where it
/// names none.
const A_MINUTE: Duration = Duration::from_secs(60);

/// The error for a request that GitHub's rate limit refused.
#[derive(Debug)]
pub struct RateLimited {
    named_wait: Option<Duration>,
}

impl RateLimited {
    /// How long no request should be made.
    pub fn wait(&self) -> Duration {
        self.named_wait.unwrap_or(A_MINUTE)
    }
}

impl fmt::Display for RateLimited {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let wait = text::duration(self.wait().as_secs_f64());
        write!(
            formatter,
            "GitHub's rate limit is reached; try again in {wait}"
        )
    }
}

impl std::error::Error for RateLimited {}

/// The error for a request to which GitHub gave no proper answer. It may have been carried out.
#[derive(Debug)]
struct Unanswered(String);

impl fmt::Display for Unanswered {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "GitHub did not answer ({}); try again", self.0)
    }
}

impl std::error::Error for Unanswered {}

/// Tries again after a fault that passes by itself. `request` must be safe to repeat.
pub fn retrying<T>(request: impl Fn() -> Result<T>) -> Result<T> {
    for tries in 1..MOST_TRIES {
        let error = match request() {
            Ok(answer) => return Ok(answer),
            Err(error) => error,
        };
        let pause = match error.downcast_ref::<RateLimited>() {
            Some(limit) => limit.named_wait.filter(|it| *it <= A_MINUTE),
            None => error.is::<Unanswered>().then(|| Duration::from_secs(tries)),
        };
        std::thread::sleep(pause.ok_or(error)?);
    }
    request()
}

/// Returns whether GitHub refused the request with this HTTP status.
pub fn has_status(error: &Error, status: u16) -> bool {
    error
        .root_cause()
        .to_string()
        .contains(&format!("HTTP {status}"))
}

pub fn of(output: &Output, secrets: &Secrets) -> Error {
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let said = text::line(&secrets.redact(&stderr), 500);
    let said = said.trim_start_matches("gh: ");
    // The answer that failed is the last one, and a blank line ends its headers.
    let (headers, body) = stdout.rsplit_once("\r\n\r\n").unwrap_or(("", &stdout));
    let headers = headers.rsplit("\nHTTP/").next().unwrap_or_default();

    if output.status.code() == Some(NEEDS_LOGIN) {
        return anyhow!("gh is not logged in; run `gh auth login`");
    }
    // With GH_HOST set, `gh` sends the request even without a login.
    if pattern!(r"HTTP 401\b").is_match(said) {
        return anyhow!(
            "gh is not logged in, or its login has expired; run `gh auth login`, or renew GH_TOKEN if you set it"
        );
    }
    let named_wait = named_wait(headers);
    if named_wait.is_some()
        || pattern!(r"(?i)rate limit|HTTP 429\b|submitted too quickly").is_match(said)
    {
        return RateLimited { named_wait }.into();
    }
    if pattern!(r#"HTTP 5\d\d\b|^error connecting to|^(Get|Post|Patch) "http"#).is_match(said) {
        return Unanswered(said.into()).into();
    }
    if pattern!(r"git remotes|not a git repository|set the GH_HOST").is_match(said) {
        return anyhow!(
            "this project has no remote on a GitHub host that gh is logged in to; add one with `git remote add origin URL`, or check `gh auth status` and GH_HOST"
        );
    }
    if pattern!(r"HTTP 40[34]\b|Could not resolve to a").is_match(said) {
        return anyhow!(
            "{said}; check that it exists, and that the account in `gh auth status` has access"
        );
    }
    match reasons(body) {
        reasons if !reasons.is_empty() && !said.contains(&reasons) => anyhow!("{said}: {reasons}"),
        _ if said.is_empty() => anyhow!("gh ended with {}; try again", output.status),
        _ => anyhow!("{said}"),
    }
}

fn named_wait(headers: &str) -> Option<Duration> {
    let number = |name: &str| {
        let mut fields = headers.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        value.trim().parse::<u32>().ok().map(i64::from)
    };
    let reset = number("x-ratelimit-reset").filter(|_| number("x-ratelimit-remaining") == Some(0));
    let seconds = number("retry-after").or(reset.map(|at| at + 1 - Utc::now().timestamp()))?;
    Some(Duration::from_secs(seconds.max(1).unsigned_abs()))
}

/// Returns the reasons in the body of a refused request. `gh` itself says only "Validation Failed".
fn reasons(body: &str) -> String {
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let errors = body["errors"].as_array().into_iter().flatten();
    let reasons = errors.filter_map(|error| {
        if let Some(message) = error["message"].as_str() {
            return Some(message.to_owned());
        }
        let field = error["field"].as_str()?;
        Some(format!("its {field} is {}", error["code"].as_str()?))
    });
    text::line(&text::list(reasons, " "), 500)
}
