//! Phrases that several views share, so that they cannot disagree.

use std::collections::BTreeSet;

use chrono::Local;

use crate::engine::{
    AgentId, Call, CallState, Ending, Failure, FailureKind, Fate, Finding, Focus, Light, Move, Outcome,
    Proof, Stage, Stat, Time,
};
use crate::text;

/// `08:00`, or with its date when that is more than a night from `now`.
pub fn clock(time: Time, now: Time) -> String {
    let format = match (time - now).num_minutes().abs() {
        ..10 => "%H:%M:%S",
        10..960 => "%H:%M",
        _ => "%a %-d %b %H:%M",
    };
    time.with_timezone(&Local).format(format).to_string()
}

/// An unknown cost is never shown as nothing.
pub fn dollars(cost: Option<f64>) -> String {
    cost.map_or("unknown".into(), |cost| {
        if cost > 0.0 && cost < 0.005 { "under $0.01".into() } else { format!("${cost:.2}") }
    })
}

pub fn cost_of<'a>(calls: impl IntoIterator<Item = &'a Call>) -> String {
    let costs: Vec<_> =
        calls.into_iter().filter(|call| call.ended.is_some()).map(|call| call.usage.cost_usd).collect();
    match (
        costs.iter().flatten().copied().reduce(|sum, cost| sum + cost),
        costs.iter().filter(|cost| cost.is_none()).count(),
    ) {
        (Some(known), unknown @ 1..) => {
            format!("{} plus {} of unknown cost", dollars(Some(known)), text::count(unknown, "call"))
        }
        (known, _) => dollars(known),
    }
}

/// Where a job is: `plan r2`, `execute task 3/7 r4`.
pub fn place(stage: &Stage, round: u32, task: Option<usize>) -> String {
    let task = task.map_or(String::new(), |task| format!(" task {}/{}", task + 1, stage.tasks.len()));
    let round = if round == 0 { String::new() } else { format!(" r{round}") };
    format!("{}{task}{round}", stage.dir)
}

pub fn failure(failure: &Failure) -> String {
    let what = match failure.kind {
        FailureKind::Quota => "is out of quota",
        FailureKind::RateLimit => "is rate-limited or unreachable",
        FailureKind::Login => "is not logged in",
        FailureKind::Missing => "cannot be run",
        FailureKind::Timeout | FailureKind::Cancelled | FailureKind::Lost => {
            return format!("was ended: {}", text::cell(&failure.detail, 200));
        }
        FailureKind::TooLong => "found the prompt too long",
        FailureKind::Unknown => "reported an error",
        FailureKind::Crash => "crashed",
        FailureKind::BadReply => "gave no usable reply",
    };
    format!(
        "{what}: {}",
        text::line(&failure.detail, 400).replace('<', "\\<").replace('|', "\\|").replace('[', "\\[")
    )
}

/// Why a call is not a full review, or `None` if it is one or may yet be.
pub fn shortfall(call: &Call) -> Option<String> {
    match &call.state {
        CallState::Failed(it) => Some(failure(it)),
        CallState::Invalid(why) => Some(format!("gave no valid review: {why}")),
        CallState::Partial => Some("saw only part of the work, so its review is partial".into()),
        _ => None,
    }
}

/// Who reviewed one version in full, and who did not and why.
pub struct Attendance {
    pub reviewed: Vec<AgentId>,
    pub missing: Vec<(AgentId, String)>,
    pub same_vendor: bool,
}

impl Attendance {
    pub fn of(focus: &Focus, index: usize, version: usize) -> Self {
        Self::among(focus, index, focus.reviews_of(index, version).collect(), version)
    }

    /// Like [`Attendance::of`], with the reviews of a single task counting too.
    pub fn of_iteration(focus: &Focus, index: usize, version: usize) -> Self {
        let valid = |call: &&Call| {
            call.order.judges() && call.state == CallState::Valid && call.order.version == version
        };
        Self::among(focus, index, focus.stage_calls(index).iter().filter(valid).collect(), version)
    }

    fn among(focus: &Focus, index: usize, reviews: Vec<&Call>, version: usize) -> Self {
        let calls = focus.stage_calls(index);
        let reviewed: BTreeSet<_> = reviews.iter().map(|call| &call.order.agent).collect();
        let took_part = calls.iter().map(|call| &call.order.agent).filter(|id| !id.is_alpha());
        let peers: BTreeSet<_> = focus.peers().chain(took_part).collect();
        let why = |peer: &AgentId| {
            let upto = calls.last().map_or(0, |call| call.id + 1);
            let until_then = |call: &&Call| {
                call.id < calls.first().map_or(0, |first| first.id) || call.order.version <= version
            };
            let last = focus.calls[..upto]
                .iter()
                .filter(until_then)
                .rfind(|call| call.order.agent == *peer && call.order.repairs.is_none());
            let out = focus
                .standing(peer)
                .out
                .map(|out| format!("sat out ({}: {})", out.why, text::cell(&out.detail, 120)));
            last.and_then(shortfall).or(out).unwrap_or_else(|| "did not review this version".into())
        };
        Self {
            missing: peers.difference(&reviewed).map(|peer| ((*peer).clone(), why(peer))).collect(),
            same_vendor: !reviews.is_empty() && reviews.iter().all(|call| call.sent.same_vendor),
            reviewed: reviewed.into_iter().cloned().collect(),
        }
    }

    /// `1 of 2 peers (missing: gemini)`.
    pub fn brief(&self) -> String {
        let missing = text::list(self.missing.iter().map(|(peer, _)| peer), ", ");
        let missing = if missing.is_empty() { missing } else { format!(" (missing: {missing})") };
        let vendor = if self.same_vendor { ", same-vendor review" } else { "" };
        format!(
            "{} of {}{missing}{vendor}",
            self.reviewed.len(),
            text::count(self.reviewed.len() + self.missing.len(), "peer")
        )
    }
}

/// `agreed, reviewed by 2 of 2 peers`, with the reason for any other outcome.
pub fn stage_result(focus: &Focus, index: usize, stage: &Stage) -> String {
    let Some(outcome) = stage.outcome else { return "under way".into() };
    if stage.imported() {
        return format!(
            "taken over from old files, {}",
            if outcome == Outcome::Sealed { "sealed" } else { "not sealed" }
        );
    }
    let why = match (outcome, stage.ending) {
        (Outcome::Agreed | Outcome::Disputed | Outcome::Sealed | Outcome::Blocked, _) => "",
        (_, Some(Ending::WoundUp)) => " (time or budget ran out)",
        (_, Some(Ending::NoProgress)) => " (no progress)",
        _ if stage.red() => " (verify is red)",
        _ => "",
    };
    format!(
        "{outcome}{why}; last version reviewed by {}",
        Attendance::of(focus, index, stage.versions.len()).brief()
    )
}

pub fn stat(stat: &Stat) -> String {
    if stat.files == 0 {
        "no file changed".into()
    } else {
        format!("{} changed, +{} -{}", text::count(stat.files, "file"), stat.added, stat.removed)
    }
}

/// What verify says of a version of the code.
pub fn tested(stage: &Stage, version: usize) -> String {
    let base = if stage.base_red() { "; it was already red on the base" } else { "" };
    match stage.version(version).and_then(|version| version.verify.as_ref()) {
        Some(ran) if ran.light == Light::Green => {
            format!("verify green ({}){}", text::cell(&ran.command, 60), base.replace("already ", ""))
        }
        Some(ran) => format!("verify red ({}: {}){base}", text::cell(&ran.command, 60), ran.ending),
        None => "not tested".into(),
    }
}

/// `F7 blocker: title (src/a.rs:10), reproduced`.
pub fn finding(finding: &Finding) -> String {
    let says = &finding.says;
    let place =
        if says.place.is_empty() { String::new() } else { format!(" ({})", text::cell(&says.place, 100)) };
    format!("{} {}: {}{place}{}", finding.id, says.severity, text::cell(&says.title, 200), proof(finding))
}

pub fn proof(finding: &Finding) -> &'static str {
    match finding.proof {
        Proof::Reproduced { .. } => ", reproduced",
        Proof::NotReproduced => ", not reproduced",
        Proof::None | Proof::Pending => "",
    }
}

/// The groups in which findings are listed.
pub const FATES: [(Fate, &str); 6] = [
    (Fate::Disputed, "Disputed"),
    (Fate::Open, "Still open"),
    (Fate::Resolved, "Caught by review and fixed"),
    (Fate::FollowUp, "Follow-up work, outside the topic"),
    (Fate::Withdrawn, "Withdrawn"),
    (Fate::Decided, "Decided by you"),
];

pub fn what_happened(what: &Move) -> String {
    match what {
        Move::Raised => "raised".into(),
        Move::Answered(answer) => answer.to_string(),
        Move::Ruled(ruling) => ruling.to_string(),
        Move::Overruled(ruling) => format!("{ruling}, but its command still fails"),
        Move::Ran(Light::Green) => "its command passed".into(),
        Move::Ran(Light::Red) => "its command failed".into(),
        Move::Ran(Light::NotRun) => "its command could not be run".into(),
        Move::Inherited => "passed on".into(),
        Move::Decided => "decided".into(),
    }
}

/// A heading with a list under it, or nothing for an empty list.
pub fn section(heading: &str, items: impl IntoIterator<Item = String>) -> String {
    let list = text::list(items.into_iter().map(|item| format!("- {item}\n")), "");
    if list.is_empty() { list } else { format!("\n## {heading}\n\n{list}") }
}
