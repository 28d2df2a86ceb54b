//! REPORT.md: what was done, whether to trust it, and what the user has to decide.

use std::collections::BTreeSet;

use super::cost::Cost;
use super::status::{self, Counts};
use super::wording::{self, Attendance, section};
use super::{
    call_file, consensus, coverage, crux, evidence, holds, next_action, questions, result, stats,
};
use crate::engine::{End, Fate, Finding, Focus, HoldKind, Stage, State, Step, Time, VersionId};
use crate::text::{self, cell};

const SUMMARY_WORDS: usize = 190;

pub fn headline(focus: &Focus) -> String {
    let of_stages = focus
        .current_pass()
        .iter()
        .filter_map(wording::trouble)
        .take(4);
    let caveats = focus
        .caveats()
        .iter()
        .take(4)
        .map(|caveat| wording::caveat(focus, caveat));
    let has_findings = focus
        .standing_findings(&BTreeSet::new())
        .iter()
        .any(|it| it.serious());
    let troubles = text::list(of_stages.chain(caveats), ", ");
    if focus.is_dropped() {
        return "You dropped it.".into();
    }
    let state = match focus.end() {
        Some(End::Done) => State::Done,
        Some(End::Failed(_)) => State::Failed,
        _ => focus.state(),
    };
    match state {
        State::Done if focus.is_ready() => "Every stage agreed.".into(),
        State::Done if focus.agreed() => format!(
            "Every stage agreed, and the change has {}.",
            text::count(focus.holds().len(), "hold")
        ),
        State::Done if focus.review_only() && focus.is_read_whole() && has_findings => {
            format!(
                "It needs you: {}.",
                wording::severities(&focus.standing_findings(&BTreeSet::new()))
            )
        }
        State::Done if focus.is_question() => {
            let answered = result::answers(focus).count();
            let asked = text::count(focus.peers().count() + 1, "agent");
            format!("{answered} of {asked} answered. Nobody reviewed the answers.")
        }
        State::Done if !troubles.is_empty() => format!("It needs you: {troubles}."),
        State::Done if focus.has_unheard_decision() => {
            "It needs you: a decision has not been carried out.".into()
        }
        State::Done => "It needs you: a dispute is undecided.".into(),
        state => {
            format!(
                "Not finished ({state}): {}.",
                text::cell_with_code(&status::detail(focus), 600)
            )
        }
    }
}

/// Lists what is known to be wrong or unchecked, but does not prevent agreement.
fn left_as_it_is(focus: &Focus) -> Vec<String> {
    let follow_ups = focus.ledger().with_fate(Fate::FollowUp);
    let has_a_hold = focus.holds().iter().any(|it| it.kind == HoldKind::Deferred);
    let serious = follow_ups
        .filter(|finding| finding.serious() && !has_a_hold)
        .take(2);
    let mut lines: Vec<_> = serious
        .map(|finding| format!("Valid, but not fixed: {}.", wording::finding(finding)))
        .collect();
    lines.extend(uncovered_points(focus));
    lines
}

pub(super) fn uncovered_points(focus: &Focus) -> impl Iterator<Item = String> {
    let points = focus.points().iter();
    let bare = points.filter(|point| point.covered_by.is_none()).take(2);
    bare.map(|it| format!("No test or review covers: {}", cell(&it.point, 120)))
}

/// Returns a warning about the files that alpha made and that are in no commit.
pub(super) fn lacks(stage: &Stage) -> Option<String> {
    let checkpoint = stage.last_checkpoint()?;
    let mut made = stage.newly_kept_out(checkpoint);
    made.extend(checkpoint.ignored_sources.iter().map(|it| it.path.clone()));
    let warn = || {
        format!(
            "the change lacks {}; the report says why",
            wording::files(&made)
        )
    };
    (!made.is_empty()).then(warn)
}

/// Returns a note about edits that the tests have not run on: alpha's last, or the user's own.
pub(super) fn not_yet_tested(focus: &Focus) -> Option<String> {
    if focus.has_left_edits_in_its_copy() {
        let number = focus.brief().name.short();
        return Some(format!(
            "Alpha was cut off; `paircode diff {number}` shows any edits that it had made."
        ));
    }
    let users_edits = focus.untested_edits_of_the_user();
    (!users_edits.is_empty()).then(|| {
        format!(
            "You changed {} while the job ran, and the tests have not run on both changes together.",
            wording::files(users_edits)
        )
    })
}

/// Returns the verdict and the next action, as lines of Markdown. Every hold is there, and the rest
/// is cut to stay under 200 words.
pub fn summary(focus: &Focus) -> Vec<String> {
    let mut lines = vec![
        headline(focus),
        format!("Next: {}", next_action::sentence(focus)),
    ];
    lines.extend(questions::blocking(focus));
    lines.extend(
        focus
            .left_off_the_train()
            .map(|why| format!("Warning: {}.", cell(why, 600))),
    );
    lines.extend(holds::lines(focus));
    lines.extend(wording::unmerged(focus).map(|why| format!("Note: {why}.")));
    let totals = format!(
        "Findings: {}. {} in {}; cost {}.",
        Counts::of(focus),
        text::count(focus.calls().len(), "call"),
        elapsed(focus),
        Cost::of(focus.calls())
    );
    let mut optional = evidence::summary(focus);
    let has_evidence = !optional.is_empty();
    optional.extend(not_yet_tested(focus).map(|it| format!("Note: {it}")));
    optional.extend(
        holds::assumptions(focus)
            .iter()
            .take(2)
            .map(|it| format!("Assumed: {it}")),
    );
    let harm = evidence::harm(focus.file_damage()).into_iter().take(3);
    optional.extend(harm.map(|harm| format!("Warning about your own files: {harm}.")));
    optional.extend(left_as_it_is(focus));
    let withheld = focus.withheld().iter().take(2);
    optional.extend(withheld.map(|text| format!("Note: {}", wording::withheld(text))));
    for steering in focus.steering_that_no_writer_got().take(2) {
        optional.push(format!(
            "Note: the peers saw this steering before they approved, but alpha had \
             finished writing: {}",
            cell(&steering.text, 200)
        ));
    }
    if let Some(stage) = focus.stages().iter().rfind(|stage| stage.executes()) {
        optional.extend(lacks(stage).map(|it| format!("Warning: {it}.")));
        let change = stage.last_checkpoint().map(|it| wording::stat(&it.total));
        let branch = focus
            .brief()
            .worktree
            .as_ref()
            .map_or(String::new(), |worktree| {
                format!(" on the branch {}", worktree.branch)
            });
        let change_name = if focus.stages_before(stage).iter().any(Stage::executes) {
            format!("Further change in {}", stage.dir())
        } else {
            "Change".into()
        };
        let tested = if has_evidence {
            String::new()
        } else {
            format!("; {}", wording::tested(stage, stage.latest()))
        };
        optional.extend(change.map(|stat| format!("{change_name}{branch}: {stat}{tested}.")));
    }
    let stages = focus
        .stages()
        .iter()
        .skip(focus.stages().len().saturating_sub(4));
    optional.extend(
        stages.map(|stage| format!("{}: {}.", stage.dir(), wording::stage_result(focus, stage))),
    );
    let cut = focus
        .calls()
        .iter()
        .any(|call| !call.sent().cuts.is_empty());
    let warned = focus
        .calls()
        .iter()
        .any(|call| !call.usage().warnings.is_empty());
    if cut {
        optional.push("Some prompts were cut to fit.".into());
    }
    if warned {
        optional.push("There are warnings in the report.".into());
    }
    optional.extend(
        focus
            .summary()
            .filter(|_| focus.blocking_reply().is_none())
            .map(|it| format!("Alpha says: {}", cell(it, 300))),
    );
    let words = |lines: &[String]| {
        lines
            .iter()
            .map(|line| line.split_whitespace().count() + 1)
            .sum::<usize>()
    };
    for line in optional {
        if words(&lines) + words(&[line.clone(), totals.clone()]) < SUMMARY_WORDS - 20 {
            lines.push(line);
        }
    }
    lines.push(totals);
    lines
}

/// Returns the page to save on disk. For a job that has not ended it is dated, since it goes stale.
pub fn stored(focus: &Focus) -> String {
    let page = markdown(focus);
    if focus.end().is_some() {
        return page;
    }
    let at = focus
        .updated()
        .with_timezone(&chrono::Local)
        .format("%Y-%m-%d %H:%M");
    page.replacen(
        "\n\n",
        &format!("\n\n*As of {at}. `paircode report` is up to date.*\n\n"),
        1,
    )
}

pub fn elapsed(focus: &Focus) -> String {
    let began = focus.began().map_or(focus.opened(), |began| began.at);
    text::duration((last_activity(focus) - began).as_seconds_f64())
}

/// Returns the time of the job's last activity. What the user does after its end does not count.
pub(super) fn last_activity(focus: &Focus) -> Time {
    let last_call = focus.calls().iter().filter_map(|call| call.ended()).max();
    match (focus.end(), last_call) {
        (Some(_), Some(time)) => time,
        _ => focus.updated(),
    }
}

/// Lists each stage's reviewers, and why any peer was not among them.
pub fn reviewers(focus: &Focus, link: impl Fn(&str, &str) -> String) -> Vec<String> {
    let mut lines = vec![];
    for stage in focus.stages() {
        let name = if stage.ended().is_some() {
            link(stage.dir(), &format!("{}/consensus.md", stage.dir()))
        } else {
            stage.dir().to_owned()
        };
        let mut line = format!(
            "{name}, {}: {}",
            wording::review_rounds(stage),
            wording::stage_result(focus, stage)
        );
        let missing = if stage.ended().is_some() && !focus.only_answers(stage) {
            Attendance::of(focus, stage, stage.latest()).missing
        } else {
            vec![]
        };
        let missed = focus.peers().filter_map(|peer| {
            let calls = || {
                focus
                    .stage_calls(stage)
                    .iter()
                    .filter(|call| call.order().agent == *peer)
            };
            let reviewed: std::collections::BTreeSet<_> = calls()
                .filter(|call| call.order().step == Step::Review && call.counts())
                .map(|call| call.order().round)
                .collect();
            let why = calls()
                .rev()
                .find_map(wording::shortfall)
                .map_or(String::new(), |why| {
                    format!("; it {why}").replacen("; it is ", "; it was ", 1)
                });
            (stage.ended().is_some()
                && !reviewed.is_empty()
                && reviewed.len() < stage.round() as usize)
                .then(|| {
                    format!(
                        "{peer} reviewed in {} of {} review rounds{why}",
                        reviewed.len(),
                        stage.round()
                    )
                })
        });
        for note in missing
            .into_iter()
            .map(|(peer, why)| format!("{peer} {why}"))
            .chain(missed)
            .chain(consensus::caveats(focus, stage))
        {
            line += &format!("\n  - {note}");
        }
        lines.push(line);
    }
    lines
}

pub fn markdown(focus: &Focus) -> String {
    let link = |label: &str, path: &str| format!("[{label}]({path})");
    let lines = summary(focus);
    let mut page = format!("# {}\n\n**{}**\n\n", cell(focus.topic(), 80), lines[0]);
    page += &text::list(lines[1..].iter().map(|line| format!("- {line}\n")), "");
    for stage in focus.stages().iter().filter(|stage| stage.executes()) {
        let version = stage
            .version_ids()
            .rfind(|version| stage.checkpoint(*version).is_some())
            .unwrap_or(VersionId::BASE);
        let files = stage
            .checkpoint(version)
            .into_iter()
            .flat_map(|checkpoint| &checkpoint.total.list)
            .take(30)
            .map(|file| cell(file, 240));
        let details = (version > VersionId::BASE).then(|| {
            format!(
                "`paircode diff {}` shows it; see also {}",
                focus.brief().name.short(),
                link(
                    "the last iteration",
                    &format!("{}/iter-{version:03}.md", stage.dir())
                )
            )
        });
        let heading = if stage.dir() == "execute" {
            "The change".into()
        } else {
            format!("The change in {}", stage.dir())
        };
        page += &section(
            &heading,
            consensus::code_facts(focus, stage, version)
                .into_iter()
                .chain(files)
                .chain(details),
        );
    }
    page += &section("Questions that nobody has answered", questions::open(focus));
    page += &section("What alpha assumed", holds::assumptions(focus));
    page += &section(
        "What covers each point of the topic, by alpha's account",
        coverage::lines(focus),
    );
    if focus.is_question() {
        for (who, answer) in result::answers(focus) {
            page += &format!(
                "\n## The answer of {who}\n\n{}\n",
                text::fenced("text", answer)
            );
        }
    }
    page += &section("Your own files", evidence::harm(focus.file_damage()));
    let listed = |finding: &Finding| {
        let source = finding
            .call()
            .and_then(|id| focus.call(id))
            .and_then(|call| call_file::call_path(focus, call));
        let author = source.map_or(finding.author().to_string(), |path| {
            link(finding.author().as_str(), &path)
        });
        let crux = finding.crux().and_then(|crux| {
            let state = crux
                .decision()
                .map_or(wording::in_words(crux.drawn()?.outcome), |decision| {
                    decision.choice.to_string()
                });
            Some(format!("; {}", link(&state, &crux::path(finding.id()))))
        });
        let others = finding.duplicates().iter().map(|duplicate| {
            if duplicate.says.title == finding.says().title {
                format!(" and {}", duplicate.by.agent)
            } else {
                format!(
                    " and {} ({})",
                    duplicate.by.agent,
                    cell(&duplicate.says.title, 200)
                )
            }
        });
        format!(
            "{}, from {author}{}{}",
            wording::finding(finding),
            text::list(others, ""),
            crux.unwrap_or_default()
        )
    };
    for (fate, heading) in wording::FATES {
        page += &section(
            if fate == Fate::Disputed {
                "Decisions waiting"
            } else {
                heading
            },
            focus.ledger().with_fate(fate).map(listed),
        );
    }
    page += &section("Who really reviewed", reviewers(focus, link));
    let finals = focus.stages().iter().filter(|stage| {
        stage.outcome().is_some()
            && stage.latest_version().is_some()
            && (stage.verdict().is_some()
                || stage
                    .latest_version()
                    .is_some_and(|work| work.call().is_some()))
    });
    page += &section(
        "Results",
        finals.map(|stage| {
            link(
                &format!("{}/alpha-FINAL.md", stage.dir()),
                &format!("{}/alpha-FINAL.md", stage.dir()),
            )
        }),
    );
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    page += &format!(
        "\n## Time and cost\n\n{}{}",
        row(stats::COLUMNS.map(String::from).into()),
        row(vec!["---".into(); stats::COLUMNS.len()])
    );
    for stats in stats::of([focus]).iter() {
        page += &row(stats.cells().into());
    }
    page += &section("Time not spent working", gaps(focus));
    page
}

pub fn gaps(focus: &Focus) -> Vec<String> {
    let of = |state: State| {
        let gaps: Vec<_> = focus
            .idle_periods()
            .iter()
            .filter(|gap| gap.state == state)
            .collect();
        let seconds = gaps
            .iter()
            .map(|gap| (gap.to.unwrap_or(focus.updated()) - gap.from).as_seconds_f64())
            .sum();
        (!gaps.is_empty()).then(|| {
            format!(
                "{state} {}, for {} in all",
                text::count(gaps.len(), "time"),
                text::duration(seconds)
            )
        })
    };
    [State::Queued, State::Paused, State::Waiting]
        .into_iter()
        .filter_map(of)
        .collect()
}
