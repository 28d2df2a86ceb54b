//! The files that paircode writes about a stage: `consensus.md`, `*-FINAL.md` and `iter-NNN.md`.

use std::collections::{BTreeMap, BTreeSet};

use super::call_file::{call_path, header, reply_file};
use super::wording::{self, Attendance, section};
use super::{evidence, holds};
use crate::engine::{
    Advice, CheckReason, CheckStatus, Ending, Fate, Finding, Focus, Moment, Origin, ReplyBlock,
    Stage, Stance, Step, VersionId, Word,
};
use crate::text::{self, cell};

pub fn files(focus: &Focus, stage: &Stage) -> Vec<(String, String)> {
    let last =
        alpha_final(focus, stage).map(|text| (format!("{}/alpha-FINAL.md", stage.dir()), text));
    last.into_iter()
        .chain(peers_finals(focus, stage))
        .chain([(
            format!("{}/consensus.md", stage.dir()),
            consensus(focus, stage),
        )])
        .collect()
}

/// Returns the `-FINAL.md` of each peer whose last counted reply was an ordinary review.
fn peers_finals(focus: &Focus, stage: &Stage) -> Vec<(String, String)> {
    let counted = focus
        .stage_calls(stage)
        .iter()
        .filter(|call| call.order().judges() && call.counts());
    let last_words: BTreeMap<_, _> = counted.map(|call| (&call.order().agent, call)).collect();
    let reviews = last_words
        .into_iter()
        .filter(|(_, call)| call.order().step == Step::Review && call.order().task.is_none());
    reviews
        .map(|(peer, call)| {
            (
                format!("{}/{peer}-FINAL.md", stage.dir()),
                reply_file(focus, call),
            )
        })
        .collect()
}

fn alpha_final(focus: &Focus, stage: &Stage) -> Option<String> {
    let number = focus.final_version(stage);
    let version = stage.version(number)?;
    let head = header(focus.call(version.call().or(stage.verdict())?)?);
    let mut status = format!(
        "This is version {number}, reviewed by {}.",
        Attendance::of(focus, stage, number).brief()
    );
    if number < stage.latest() {
        status.push_str(&format!(
            " alpha-v{}.md came later, and no peer reviewed it.",
            stage.latest()
        ));
    }
    let said = stage
        .verdict()
        .and_then(|id| focus.call(id))
        .filter(|call| call.order().step == Step::Final)
        .map_or("", |call| &call.reply().prose);
    Some(format!(
        "{head}{}\n\n---\n\n## Verdict\n\n{status} The stage's outcome is `{}`.\n\n{said}\n\n{}",
        version.text(),
        stage.outcome()?,
        verdict(focus, stage)
    ))
}

fn verdict(focus: &Focus, stage: &Stage) -> String {
    let is_given = |block: &&ReplyBlock| block.outcome.is_some() || block.sums_up();
    match focus.verdict(stage).filter(is_given) {
        Some(block) => format!(
            "Alpha says `{}`: {}\n\nNext action: {}\n",
            block.outcome.unwrap_or(Advice::Proceed),
            cell(&block.summary, 2000),
            cell(&block.next_action, 1000)
        ),
        None => "Alpha gave no verdict.\n".into(),
    }
}

fn consensus(focus: &Focus, stage: &Stage) -> String {
    let version = stage.latest();
    let mut page = format!(
        "# Consensus: {}\n\n**{}.**\n\nThe outcome is `{}`, after {}.\n",
        stage.dir(),
        wording::stage_result(focus, stage),
        stage.outcome().map_or("none", Word::word),
        wording::review_rounds(stage)
    );
    let approvers = text::list(
        stage
            .approval()
            .into_iter()
            .flat_map(|approval| approval.approvers()),
        ", ",
    );
    if !approvers.is_empty() {
        page += &format!("\nVersion {version} was approved by {approvers}.\n");
    }
    page += &section(
        "Who reviewed the last version",
        reviewers(
            focus,
            stage,
            &Attendance::of(focus, stage, version),
            version,
        ),
    );
    page += &section("The change", code_facts(focus, stage, version));
    let here = |finding: &&Finding| {
        finding.raised().stage <= stage.id()
            && finding
                .closed()
                .is_none_or(|closed| closed.stage >= stage.id())
    };
    let fate_then = |finding: &Finding| {
        if finding
            .closed()
            .is_some_and(|closed| closed.stage == stage.id())
        {
            finding.fate()
        } else {
            Fate::Open
        }
    };
    for (fate, heading) in wording::FATES {
        let findings = focus
            .ledger()
            .iter()
            .filter(here)
            .filter(|finding| fate_then(finding) == fate);
        page += &section(
            heading,
            findings.map(|finding| {
                format!(
                    "{}, from {}",
                    wording::finding(finding),
                    wording::authors(finding)
                )
            }),
        );
    }
    page += &section("Cuts and warnings", caveats(focus, stage));
    page + "\n## Verdict\n\n" + &verdict(focus, stage)
}

fn reviewers(
    focus: &Focus,
    stage: &Stage,
    attendance: &Attendance,
    version: VersionId,
) -> Vec<String> {
    let present = attendance.reviewed.iter().filter_map(|peer| {
        let last = focus.stage_calls(stage).iter().rfind(|call| {
            call.order().agent == *peer
                && call.order().judges()
                && call.order().version == version
                && call.counts()
        })?;
        let position = match last.stance() {
            Some(Stance::Approve) => "agrees",
            Some(Stance::Object) => "disagrees",
            _ => "reviewed it, and stated no position",
        };
        let model = last
            .sent()
            .model
            .as_ref()
            .map_or(String::new(), |model| format!(":{}", cell(model, 60)));
        let vendor = if last.sent().same_vendor {
            ", same-vendor"
        } else {
            ""
        };
        let file = call_path(focus, last)?.split_once('/')?.1.to_owned();
        Some(format!(
            "{peer} ({}{model}{vendor}) {position}: [{file}]({file})",
            last.sent().cli
        ))
    });
    present
        .chain(
            attendance
                .missing
                .iter()
                .map(|(peer, why)| format!("{peer} approved nothing. It {why}")),
        )
        .collect()
}

/// Lists what paircode itself knows about one version of the code.
pub(super) fn code_facts(focus: &Focus, stage: &Stage, version: VersionId) -> Vec<String> {
    let Some(work) = stage.version(version) else {
        return vec![];
    };
    let Some(checkpoint) = work.checkpoint() else {
        return vec![];
    };
    let mut facts = vec![
        format!("{} since the base", wording::stat(&checkpoint.total)),
        wording::tested(stage, version),
    ];
    if let Some(ran) = work.verify() {
        facts.extend(
            ran.log
                .as_ref()
                .map(|log| format!("its whole output is in {}", cell(log, 200))),
        );
        if !ran.flaky.is_empty() {
            facts.push(format!(
                "flaky, failing in one run and not in the next: {}",
                wording::files(&ran.flaky)
            ));
        }
    }
    facts.extend(work.tests_need_change().map(|need| {
        format!(
            "its tests on the base: {}",
            if need {
                "red, so they need the change"
            } else {
                "green, so they do not need the change"
            }
        )
    }));
    let gaps = work.coverage().into_iter().flat_map(|it| &it.gaps);
    let gaps = text::list(gaps.map(holds::gap), ", ");
    if !gaps.is_empty() {
        facts.push(format!(
            "changed lines that no test executed: {}",
            cell(&gaps, 2000)
        ));
    }
    facts.extend(
        checkpoint
            .unseen
            .iter()
            .map(|unseen| format!("not in the diff, and not reviewed: {}", cell(unseen, 300))),
    );
    let ignored = |what: &str, path: &str| {
        format!(
            "in no commit, since git ignores it, {what}: {}",
            cell(path, 300)
        )
    };
    facts.extend(
        checkpoint
            .ignored_sources
            .iter()
            .map(|source| ignored("but shown to the reviewers", &source.path)),
    );
    facts.extend(
        checkpoint
            .ignored_others
            .iter()
            .map(|path| ignored("and not reviewed", path)),
    );
    if !checkpoint.only_named.is_empty() {
        facts.push(format!(
            "generated or excluded, and so named to the reviewers but not shown: {}",
            wording::files(&checkpoint.only_named)
        ));
    }
    facts.extend(
        evidence::kept_out(&focus.kept_out_of(checkpoint))
            .map(|line| text::cell_with_code(&line, 1500)),
    );
    match work.origin() {
        Origin::Verify(files) => facts.push(format!(
            "verify made this version, by changing {}",
            wording::files(files)
        )),
        Origin::Outside(files) => facts.push(format!(
            "the tree changed after version {}, and not by alpha: {}",
            version.previous(),
            wording::files(files)
        )),
        Origin::Alpha(_) | Origin::Found => {}
    }
    if let Some(reason) = stage
        .approval()
        .and_then(|approval| approval.no_change_reason())
    {
        facts.push(format!(
            "the peers agree that no change is needed: {}",
            cell(reason, 600)
        ));
    }
    for (check, ran) in work
        .runs()
        .iter()
        .filter(|(_, ran)| ran.status != CheckStatus::NotRun)
    {
        facts.extend(match check {
            CheckReason::ForkTests(peer) => {
                Some(format!("{peer}'s tests on alpha's code: {}", ran.status))
            }
            CheckReason::AlphaTests(peer) => {
                Some(format!("alpha's tests on {peer}'s code: {}", ran.status))
            }
            _ => None,
        });
    }
    if !stage.tasks().is_empty() && version == stage.latest() {
        let built = stage
            .tasks()
            .iter()
            .filter(|task| task.ending().is_some())
            .count();
        facts.push(format!(
            "{built} of {} built",
            text::count(stage.tasks().len(), "task")
        ));
        let unsettled = stage
            .tasks()
            .iter()
            .enumerate()
            .filter_map(|(index, task)| {
                Some((
                    index,
                    task,
                    task.ending()
                        .filter(|ending| !matches!(ending, Ending::Converged | Ending::Built))?,
                ))
            });
        facts.extend(unsettled.map(|(index, task, ending)| {
            format!(
                "task {} ended with {}: {}",
                index + 1,
                wording::in_words(ending),
                cell(task.title(), 100)
            )
        }));
    }
    facts
}

/// Lists every warning of a stage, and the last cut to each agent's prompt.
pub(super) fn caveats(focus: &Focus, stage: &Stage) -> Vec<String> {
    let mut cuts = BTreeMap::new();
    let mut warnings = BTreeSet::new();
    for call in focus.stage_calls(stage) {
        let who = &call.order().agent;
        warnings.extend(
            call.usage()
                .warnings
                .iter()
                .map(|warning| format!("{who} {}", cell(warning, 400))),
        );
        if !call.sent().cuts.is_empty() {
            cuts.insert(
                (who, call.sent().partial),
                format!(
                    "{who}'s prompt was cut to fit: {}",
                    cell(&call.sent().cuts.join("; "), 600)
                ),
            );
        }
    }
    cuts.into_values().chain(warnings).collect()
}

pub fn iteration(focus: &Focus, stage: &Stage, number: VersionId) -> Option<(String, String)> {
    let version = stage.version(number)?;
    let checkpoint = version.checkpoint()?;
    let mut page = format!(
        "# Iteration {number}\n\nCheckpoint `{}`. `paircode diff --iter {number}` shows this \
         step.\n",
        checkpoint.commit
    );
    let unlisted = checkpoint
        .latest
        .files
        .saturating_sub(checkpoint.latest.list.len());
    let files = checkpoint
        .latest
        .list
        .iter()
        .map(|file| cell(file, 240))
        .chain((unlisted > 0).then(|| format!("and {unlisted} more")));
    page += &section(
        "What changed in this step",
        [wording::stat(&checkpoint.latest)].into_iter().chain(files),
    );
    page += &section("The whole change", code_facts(focus, stage, number));
    if let Some(ran) = version.verify().filter(|ran| !ran.output.trim().is_empty()) {
        page += &format!(
            "\n{}\n",
            text::fenced("text", text::tail(&ran.output, 6000))
        );
    }
    let here = |when: Moment| (when.stage, when.version) == (stage.id(), number);
    page += &section(
        "Findings opened",
        focus
            .ledger()
            .iter()
            .filter(|finding| here(finding.raised()))
            .map(wording::finding),
    );
    let closed = focus
        .ledger()
        .iter()
        .filter(|finding| finding.closed().is_some_and(here));
    page += &section(
        "Findings closed",
        closed.map(|finding| format!("{}: {}", wording::finding(finding), finding.fate())),
    );
    let attendance = Attendance::of_iteration(focus, stage, number);
    let asked = focus
        .stage_calls(stage)
        .iter()
        .any(|call| call.order().judges() && call.order().version == number);
    page += &section(
        "Reviewers",
        if asked {
            reviewers(focus, stage, &attendance, number)
        } else {
            vec!["no peer has been asked about this version".into()]
        },
    );
    Some((format!("{}/iter-{number:03}.md", stage.dir()), page))
}
