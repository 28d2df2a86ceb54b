//! Phrases that several views share, so that they cannot disagree.

use std::collections::BTreeSet;

use chrono::Local;

use crate::engine::{
    AgentId, AnswerKind, Attestation, Call, CallState, Caveat, CheckStatus, Delay, DiffStat,
    Ending, Failure, FailureKind, Fate, Finding, Focus, Judgement, LandedOn, Landing, Obstacle,
    Origin, Outcome, Proof, Severity, Shortfall, Stage, StartCondition, TaskId, ThreadMove, Time,
    VersionId, Wait, Word,
};
use crate::text;

/// Formats a time as `08:00`. It adds seconds within 10 minutes of `now`, and the date from 16
/// hours.
pub fn clock(time: Time, now: Time) -> String {
    let format = match (time - now).num_minutes().abs() {
        ..10 => "%H:%M:%S",
        10..960 => "%H:%M",
        _ => "%a %-d %b %H:%M",
    };
    time.with_timezone(&Local).format(format).to_string()
}

/// Turns a keyword of the files and the JSON into words for a sentence.
pub fn in_words(word: impl Word) -> String {
    word.word().replace('_', " ")
}

pub fn outcome_in_words(outcome: Outcome) -> String {
    match outcome {
        Outcome::RoundLimit => "not settled".into(),
        other => other.to_string(),
    }
}

pub fn attested(attestation: Attestation) -> &'static str {
    match attestation {
        Attestation::Bilateral => "as both sides proposed",
        Attestation::NoDialog => "both sides had meant the same",
        Attestation::WithContext => "on your own judgement",
    }
}

pub fn review_rounds(stage: &Stage) -> String {
    match stage.round() {
        0 => "no round of review".into(),
        rounds => format!("{} of review", text::count(rounds as usize, "round")),
    }
}

/// Says where a job is, as in `plan r2` or `execute task 3/7 r4`.
pub fn place(stage: &Stage, round: u32, task: Option<TaskId>) -> String {
    let task = task.map_or(String::new(), |task| {
        format!(" task {}/{}", task.number(), stage.tasks().len())
    });
    let round = if round == 0 {
        String::new()
    } else {
        format!(" r{round}")
    };
    format!("{}{task}{round}", stage.dir())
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
        text::line(&failure.detail, 400)
            .replace('<', "\\<")
            .replace('|', "\\|")
            .replace('[', "\\[")
    )
}

/// Returns why a call is not a full review, or `None` if it is one or may yet be.
pub fn shortfall(call: &Call) -> Option<String> {
    match call.state() {
        CallState::Failed(it) => Some(failure(it)),
        CallState::Judged(Judgement::Invalid(why)) => {
            Some(format!("gave no valid review: {}", text::cell(why, 300)))
        }
        CallState::Judged(Judgement::Partial) => {
            Some("saw only part of the work, so its review is partial".into())
        }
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
    pub fn of(focus: &Focus, stage: &Stage, version: VersionId) -> Self {
        Self::among(
            focus,
            stage,
            focus.reviews_of(stage, version).collect(),
            version,
        )
    }

    /// Like [`Attendance::of`], with the reviews of a single task counting too.
    pub fn of_iteration(focus: &Focus, stage: &Stage, version: VersionId) -> Self {
        let valid = |call: &&Call| {
            call.order().judges() && call.is_valid() && call.order().version == version
        };
        Self::among(
            focus,
            stage,
            focus.stage_calls(stage).iter().filter(valid).collect(),
            version,
        )
    }

    fn among(focus: &Focus, stage: &Stage, reviews: Vec<&Call>, version: VersionId) -> Self {
        let calls = focus.stage_calls(stage);
        let reviewed: BTreeSet<_> = reviews.iter().map(|call| &call.order().agent).collect();
        let took_part = calls
            .iter()
            .map(|call| &call.order().agent)
            .filter(|id| !id.is_alpha());
        let peers: BTreeSet<_> = focus
            .reviewers(stage)
            .into_iter()
            .chain(took_part)
            .collect();
        let why = |peer: &AgentId| {
            let upto = calls.last().map_or(0, |call| call.id().number());
            let until_then =
                |call: &&Call| call.id() < stage.first_call() || call.order().version <= version;
            let last = focus.calls()[..upto]
                .iter()
                .filter(until_then)
                .rfind(|call| call.order().agent == *peer && call.order().repairs.is_none());
            let out = focus
                .availability(peer)
                .out
                .map(|out| format!("sat out ({}: {})", out.why, text::cell(&out.detail, 120)));
            last.and_then(shortfall)
                .or(out)
                .unwrap_or_else(|| "did not review this version".into())
        };
        Self {
            missing: peers
                .difference(&reviewed)
                .map(|peer| ((*peer).clone(), why(peer)))
                .collect(),
            same_vendor: !reviews.is_empty() && reviews.iter().all(|call| call.sent().same_vendor),
            reviewed: reviewed.into_iter().cloned().collect(),
        }
    }

    /// Sums up the attendance, as in `1 of 2 peers (missing: gemini)`.
    pub fn brief(&self) -> String {
        let missing = text::list(self.missing.iter().map(|(peer, _)| peer), ", ");
        let missing = if missing.is_empty() {
            missing
        } else {
            format!(" (missing: {missing})")
        };
        let vendor = if self.same_vendor {
            ", same-vendor review"
        } else {
            ""
        };
        format!(
            "{} of {}{missing}{vendor}",
            self.reviewed.len(),
            text::count(self.reviewed.len() + self.missing.len(), "peer")
        )
    }
}

/// Describes a stage's outcome and who reviewed its last version, with the reason if it was not
/// agreed.
pub fn stage_result(focus: &Focus, stage: &Stage) -> String {
    let Some(outcome) = stage.outcome() else {
        return "under way".into();
    };
    if stage.imported() {
        return format!(
            "taken over from old files, {}",
            if outcome == Outcome::Sealed {
                "sealed"
            } else {
                "not sealed"
            }
        );
    }
    if focus.only_answers(stage) {
        return "answered, with no review".into();
    }
    let has_findings = matches!(stage.shortfall(), Some(Shortfall::OpenFinding(_)));
    let found = (focus.review_only() && has_findings).then(|| "findings stand".to_owned());
    let by_the_user = stage
        .approval()
        .filter(|it| it.is_by_the_user())
        .map(|_| "by your decision".to_owned());
    let why = found
        .or(by_the_user)
        .or_else(|| why_not_agreed(stage, outcome))
        .map_or(String::new(), |why| format!(" ({why})"));
    format!(
        "{}{why}; last version reviewed by {}",
        outcome_in_words(outcome),
        Attendance::of(focus, stage, stage.latest()).brief()
    )
}

pub fn why_not_agreed(stage: &Stage, outcome: Outcome) -> Option<String> {
    Some(match (stage.shortfall(), outcome, stage.ending()) {
        (Some(Shortfall::NoWork), ..) => {
            "there is no change, and alpha did not say why none is needed".into()
        }
        (Some(Shortfall::Objection(peer)), ..) => format!("{peer}'s last review disagrees"),
        (_, Outcome::Agreed | Outcome::Disputed | Outcome::Sealed | Outcome::Blocked, _) => {
            return None;
        }
        (_, _, Some(Ending::WoundUp)) => "time or budget ran out".into(),
        (_, _, Some(Ending::NoProgress)) => "no progress".into(),
        _ if stage.inherited_red() => "verify is red, with only the base's own failures".into(),
        _ if stage.red() => "verify is red".into(),
        (Some(Shortfall::VerifyRewrites(changed)), ..) => {
            format!("verify changes {} each time it runs", files(changed))
        }
        (Some(Shortfall::Secret(blanked)), ..) => {
            format!("a secret was taken out of {}", files(blanked))
        }
        (Some(Shortfall::ConflictMarks(places)), ..) => {
            format!(
                "conflict marks are left at {}",
                text::cell(&text::list(places, ", "), 300)
            )
        }
        (Some(Shortfall::TreeNotSeen), ..) => {
            "there was no time to compare the tree with what was reviewed".into()
        }
        (Some(Shortfall::UnclearReview(peer)), ..) => {
            format!("{peer}'s last review is unclear, and may be an objection")
        }
        (Some(Shortfall::UnclearAlpha), ..) => "alpha's verdict is unclear".into(),
        (Some(Shortfall::NoYes), Outcome::Unreviewed, _) => "no peer said that it agrees".into(),
        _ => match stage.latest_version()?.origin() {
            Origin::Outside(changed) => {
                format!("the tree changed after the review: {}", files(changed))
            }
            _ if outcome == Outcome::RoundLimit => "the rounds ran out".into(),
            _ => return None,
        },
    })
}

pub fn files(paths: &[String]) -> String {
    text::cell(&paths.join(", "), 300)
}

/// Says why a job that is done is not a success.
pub fn caveat(focus: &Focus, caveat: &Caveat) -> String {
    match caveat {
        Caveat::LateSteering(words) => format!(
            "your steering came too late to be acted on: {}",
            text::cell(words, 200)
        ),
        Caveat::TreeMoved(changed) => format!(
            "the tree has changed since execute was agreed: {}",
            files(changed)
        ),
        Caveat::TreeUnseen => "there was no time to compare the tree with what was agreed".into(),
        Caveat::EarlierStage(id) => focus.stage_at(*id).and_then(trouble).unwrap_or_default(),
        Caveat::OpenFinding(id) => format!("{id} is still open"),
        Caveat::Unmet(points) => format!(
            "the change still lacks: {}",
            text::cell(&points.join("; "), 300)
        ),
        Caveat::NothingRan => "no stage ran".into(),
    }
}

/// Describes a stage that ended and was not agreed, as in `plan is unreviewed`.
pub fn trouble(stage: &Stage) -> Option<String> {
    match stage.outcome()? {
        Outcome::Agreed => None,
        outcome => Some(format!("{} is {}", stage.dir(), outcome_in_words(outcome))),
    }
}

/// Says in Markdown why the change is not in the checkout, and which command brings it there.
pub fn unmerged(focus: &Focus) -> Option<String> {
    let copied_from = focus.copied_from()?;
    let why = match &focus.unmerged()?.obstacle {
        Obstacle::Conflicts(paths) => format!("it conflicts with your edits in {}", files(paths)),
        Obstacle::OtherBranch => {
            let branch = copied_from
                .branch
                .as_deref()
                .map(|it| it.trim_start_matches("refs/heads/"));
            format!(
                "you have left {}",
                text::cell(branch.unwrap_or("the commit that it began at"), 100)
            )
        }
        Obstacle::RunByGit(paths) => format!(
            "your git would run {}, which you should read first",
            files(paths)
        ),
        Obstacle::Failure(why) => text::cell(why, 300),
    };
    let number = focus.brief().name.number();
    Some(format!(
        "the change is not in your checkout: {why}; `paircode merge-back --focus {number}` brings it in"
    ))
}

pub fn withheld(gate_text: &str) -> String {
    format!(
        "a gate's text was not sent to any agent, since alpha could have written it; if you wrote \
         it, send it \
         with `paircode steer`: {}",
        text::cell(gate_text, 200)
    )
}

pub fn delay_reason(hold: &Delay) -> String {
    match hold {
        Delay::Queue(other) => format!(
            "queued behind {other}, which edits the same tree; --worktree would not have to wait"
        ),
        Delay::Turn(StartCondition::Time(at)) => {
            let at = at.with_timezone(&Local);
            format!("queued until {}", at.format("%Y-%m-%d %H:%M"))
        }
        Delay::Turn(StartCondition::Job(other)) => format!("queued until {other} is agreed"),
        Delay::Turn(StartCondition::Room) => {
            "queued until the accounts have room for another job".into()
        }
        Delay::Turn(StartCondition::Size) => "queued, and being sized".into(),
        Delay::Turn(StartCondition::Answers(until)) => {
            format!(
                "queued until you answer, or until {}",
                until.with_timezone(&Local).format("%H:%M")
            )
        }
        Delay::Problem(why) => format!("paused: {}", text::line(why, 600)),
        Delay::Unconfirmed => {
            "paused by an edit of the settings; `paircode resume` continues it".into()
        }
    }
}

/// Counts findings, as in `1 blocker and 2 minor findings`. They must come most serious first.
pub fn severities(findings: &[&Finding]) -> String {
    let count = |same: &[&Finding]| match same[0].says().severity {
        Severity::Blocker => text::count(same.len(), "blocker"),
        other => text::count(same.len(), &format!("{other} finding")),
    };
    let alike = findings.chunk_by(|a, b| a.says().severity == b.says().severity);
    text::list(alike.map(count), " and ")
}

pub fn landing(landing: &Landing) -> String {
    match &landing.on {
        LandedOn::Branch(branch) if let Some(url) = &landing.merged_in => format!(
            "merged into {} as {}, by {}",
            text::cell(branch, 100),
            landing.commit.short(),
            text::cell(url, 200)
        ),
        LandedOn::Branch(branch) => {
            format!(
                "landed on {} as {}",
                text::cell(branch, 100),
                landing.commit.short()
            )
        }
        LandedOn::PullRequest(pull) => format!("pushed to {}", text::cell(&pull.url, 200)),
    }
}

pub fn wait_reason(wait: &Wait, now: Time) -> String {
    match wait.until {
        Some(until) => format!(
            "waiting until {}: {}",
            clock(until, now),
            text::line(&wait.why, 400)
        ),
        None => format!(
            "waiting for `paircode resume`: {}",
            text::line(&wait.why, 500)
        ),
    }
}

pub fn stat(stat: &DiffStat) -> String {
    if stat.files == 0 {
        "no file changed".into()
    } else {
        format!(
            "{} changed, +{} -{}",
            text::count(stat.files, "file"),
            stat.added,
            stat.removed
        )
    }
}

/// Describes the result of verify for a version of the code.
pub fn tested(stage: &Stage, version: VersionId) -> String {
    let base = if stage.base_red() {
        "; it was already red on the base"
    } else {
        ""
    };
    match stage.version(version).and_then(|version| version.verify()) {
        Some(ran) if ran.status == CheckStatus::Green => {
            format!(
                "verify green ({}){}",
                text::cell(&ran.command, 60),
                base.replace("already ", "")
            )
        }
        Some(ran) => format!(
            "verify red ({}: {}){base}",
            text::cell(&ran.command, 60),
            ran.ending
        ),
        None => "not tested".into(),
    }
}

/// Describes a finding, as in `F7 blocker: title (src/a.rs:10), reproduced`.
pub fn finding(finding: &Finding) -> String {
    let says = finding.says();
    let place = if says.place.is_empty() {
        String::new()
    } else {
        format!(" ({})", text::cell(&says.place, 100))
    };
    format!(
        "{} {}: {}{place}{}",
        finding.id(),
        says.severity,
        text::cell(&says.title, 200),
        proof(finding)
    )
}

pub fn proof(finding: &Finding) -> &'static str {
    let is_fixed = finding.fate() == Fate::Resolved;
    match finding.proof() {
        Proof::Reproduced { .. } if is_fixed => ", reproduced, and its command passes now",
        Proof::Reproduced { .. } => ", reproduced",
        Proof::NotReproduced if !finding.was_run_after_a_fix() => ", not reproduced",
        Proof::NotReproduced => "",
        _ if is_fixed => "",
        Proof::None | Proof::Pending if finding.says().guess => ", a guess",
        Proof::None | Proof::Pending => "",
    }
}

pub fn authors(finding: &Finding) -> String {
    text::list(finding.authors(), " and ")
}

/// The groups in which findings are listed.
pub const FATES: [(Fate, &str); 6] = [
    (Fate::Disputed, "Disputed"),
    (Fate::Open, "Still open"),
    (Fate::Resolved, "Caught by review and fixed"),
    (Fate::FollowUp, "Valid, and left as follow-up work"),
    (Fate::Withdrawn, "Withdrawn"),
    (Fate::Decided, "Decided by you"),
];

pub fn what_happened(what: &ThreadMove) -> String {
    match what {
        ThreadMove::Raised => "raised".into(),
        ThreadMove::Answered(AnswerKind::Earlier) => "referred back".into(),
        ThreadMove::Answered(answer) => answer.to_string(),
        ThreadMove::Ruled(ruling) | ThreadMove::LetGo(ruling) => ruling.to_string(),
        ThreadMove::Overruled(ruling) => format!("{ruling}, but its command still fails"),
        ThreadMove::RuledOnPart(ruling) => format!("{ruling}, on seeing only part of the work"),
        ThreadMove::Ran(CheckStatus::Green) => "its command passed".into(),
        ThreadMove::Ran(CheckStatus::Red) => "its command failed".into(),
        ThreadMove::Ran(CheckStatus::NotRun) => "its command could not be run".into(),
        ThreadMove::Inherited => "passed on".into(),
        ThreadMove::Decided => "decided".into(),
    }
}

/// Returns a heading with a list under it, or nothing for an empty list.
pub fn section(heading: &str, items: impl IntoIterator<Item = String>) -> String {
    let list = text::list(items.into_iter().map(|item| format!("- {item}\n")), "");
    if list.is_empty() {
        list
    } else {
        format!("\n## {heading}\n\n{list}")
    }
}
