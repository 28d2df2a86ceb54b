//! Builds the spec of each check: which commands run, where, and with what rights.
//!
//! Each runs confined, in a copy. The one exception is the run of the user's own code in the
//! checkout.

use super::check::CheckReason;
use super::overlay::{blind_tests, files_for_repro};
use crate::engine::ids::{AgentId, CheckId, CommitId};
use crate::engine::ledger::Finding;
use crate::engine::op::{
    CheckPlace, CheckPurpose, CheckSpec, CommandAuthor, CopySpec, DiagnosisSpec, FileOverlay,
    OverlayFiles, Rights, SetUpSpec,
};
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::checkout::CurrentTree;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::CommitRange;

impl Focus {
    pub fn spec_of(&self, id: CheckId, check: &CheckReason) -> CheckSpec {
        let (commands, author) = commands(self, check);
        let place = place(self, check).filter(|_| !commands.is_empty());
        let span = self.stage().and_then(|stage| whole_change(self, stage));
        let purpose = match (check, span) {
            (CheckReason::Lint | CheckReason::LintOnBase, _) => CheckPurpose::Complaints,
            (CheckReason::Coverage, Some(span)) => CheckPurpose::Lines(span),
            _ => CheckPurpose::Tests,
        };
        // The job's own commands were tried before anyone was paid. Another package's were not.
        let own = self.own_verify_commands();
        let is_optional = |it: &&NamedCommand| match purpose {
            CheckPurpose::Complaints => true,
            _ => author == CommandAuthor::User && !own.is_empty() && !own.contains(it),
        };
        CheckSpec {
            id,
            optional: commands
                .iter()
                .filter(is_optional)
                .map(|it| it.name.clone())
                .collect(),
            commands,
            timeout: time_limit(self, check),
            place: place
                .unwrap_or_else(|| CheckPlace::Nowhere("the log does not say what to run".into())),
            author,
            log: format!("logs/{:03}-{}.log", id.0, check.log_name()),
            rights: rights(self, check),
            purpose,
        }
    }

    pub fn diagnosis_spec(&self) -> Option<DiagnosisSpec> {
        Some(DiagnosisSpec {
            revision: self.revision,
            check: self.spec_of(self.checks.last_id, &CheckReason::Trial),
            failed: self.checks.baseline.in_jobs_copy()?.clone(),
            original: self.checks.baseline.in_checkout()?.clone(),
        })
    }

    /// Returns the set-up of a copy for this commit. `None` stands for the project as it is now.
    pub fn set_up_for(&self, commit: Option<CommitId>) -> SetUpSpec {
        let first_base = self.stages.iter().find_map(|stage| stage.base.as_ref());
        let is_first_base = first_base.is_some_and(|base| Some(&base.commit) == commit.as_ref());
        let began_as_users =
            self.after().is_none() && !self.delivery.was_taken && !self.is_of_a_stranger();
        SetUpSpec {
            is_users_code: began_as_users && (is_first_base || !self.alpha_has_written()),
            afresh: matches!(
                self.checks.baseline.failed_once,
                Some((CheckReason::Control(_), _))
            ),
            commit,
        }
    }
}

fn commands(focus: &Focus, check: &CheckReason) -> (Vec<NamedCommand>, CommandAuthor) {
    match check {
        CheckReason::Lint | CheckReason::LintOnBase => (focus.lint_commands(), CommandAuthor::User),
        CheckReason::Repro(id) => match focus.ledger.get(*id).map(|it| &it.says) {
            Some(says) if says.is_of_blind_tests => (focus.verify_commands(), CommandAuthor::User),
            says => {
                let repro = says.and_then(|it| it.repro.as_deref());
                (
                    repro.map(NamedCommand::only).unwrap_or_default(),
                    CommandAuthor::Peer,
                )
            }
        },
        _ => (focus.verify_commands(), CommandAuthor::User),
    }
}

/// Returns the limit on each command, in seconds. Under probes, or on code that they were not
/// written for, tests may never end, so their limit follows from how long the suite is known to
/// take.
fn time_limit(focus: &Focus, check: &CheckReason) -> u64 {
    let limit = focus.choices().verify_timeout();
    let (times, margin) = match check {
        CheckReason::TestsOnBase => (3.0, 10.0),
        // A time-out of these has consequences, so a busy machine must not cause one.
        CheckReason::OldTests | CheckReason::BlindTests(_) => (10.0, 120.0),
        CheckReason::Coverage => (30.0, 300.0),
        _ => return limit,
    };
    let baseline = &focus.checks.baseline;
    let runs = [
        baseline.in_jobs_copy(),
        baseline.control(),
        focus.stage().and_then(Stage::base_verify),
    ];
    let slowest = runs
        .into_iter()
        .flatten()
        .map(|ran| ran.seconds)
        .fold(0.0, f64::max);
    limit.min((times * slowest + margin) as u64)
}

/// Returns the range from the proof base to the latest checkpoint.
fn whole_change(focus: &Focus, stage: &Stage) -> Option<CommitRange> {
    Some(CommitRange {
        from: focus.proof_base(stage)?.commit.clone(),
        to: stage.last_checkpoint()?.commit.clone(),
    })
}

fn place(focus: &Focus, check: &CheckReason) -> Option<CheckPlace> {
    let stage = focus.stage();
    let latest = stage.and_then(Stage::last_checkpoint);
    let latest = latest.map(|checkpoint| checkpoint.commit.clone());
    // A copy has the dependencies of alpha's latest version, whichever tree is tried in it.
    let copy_with = |commit, overlays| {
        CheckPlace::Copy(Box::new(CopySpec {
            commit,
            overlays,
            set_up: focus.set_up_for(latest.clone()),
        }))
    };
    let copy =
        |commit, overlay: Option<FileOverlay>| copy_with(commit, overlay.into_iter().collect());
    let as_peer = |peer: &AgentId, commit, overlay| match why_it_may_not_run(focus, peer) {
        None => copy(commit, overlay),
        Some(why) => CheckPlace::Nowhere(why.into()),
    };
    let tests_between = |from: &CommitId, to: Option<CommitId>| {
        Some(FileOverlay {
            span: CommitRange {
                from: from.clone(),
                to: to?,
            },
            files: OverlayFiles::Tests,
        })
    };
    let base = stage.and_then(|stage| Some(&stage.base.as_ref()?.commit));
    let fork_of = |peer| Some(focus.fork(stage?, peer)?.commit.clone());
    Some(match check {
        CheckReason::Base if focus.review_target().is_some() => copy(Some(base?.clone()), None),
        CheckReason::Trial if focus.current_tree() != CurrentTree::JobsCopy => {
            CheckPlace::CopyOfCheckout(focus.set_up_for(None))
        }
        CheckReason::Trial | CheckReason::Base | CheckReason::Verify => {
            CheckPlace::JobsCopy(focus.set_up_for(latest.clone()))
        }
        CheckReason::Original => CheckPlace::Checkout,
        CheckReason::Control(_) | CheckReason::Coverage => copy(latest.clone(), None),
        CheckReason::Unchanged | CheckReason::LintOnBase => {
            copy(Some(focus.proof_base(stage?)?.commit.clone()), None)
        }
        CheckReason::Lint => {
            let span = whole_change(focus, stage?)?;
            copy(
                latest.clone(),
                Some(FileOverlay {
                    span,
                    files: OverlayFiles::LintSettingsOfTheBase,
                }),
            )
        }
        CheckReason::OldTests => {
            let span = whole_change(focus, stage?)?;
            copy(
                latest.clone(),
                Some(FileOverlay {
                    span,
                    files: OverlayFiles::OfTheBase(focus.test_files_before(stage?)),
                }),
            )
        }
        CheckReason::BlindTests(peers) => {
            let overlays = peers
                .iter()
                .filter_map(|peer| blind_tests(focus, stage?, peer));
            copy_with(latest.clone(), overlays.collect())
        }
        CheckReason::Committed => CheckPlace::Copy(Box::new(CopySpec {
            commit: latest.clone(),
            overlays: vec![],
            // What an earlier run left in the copy could stand in for what the change lacks.
            set_up: SetUpSpec {
                afresh: true,
                ..focus.set_up_for(latest.clone())
            },
        })),
        CheckReason::TestsOnBase => {
            let base = &focus.proof_base(stage?)?.commit;
            let tests = tests_between(base, latest.clone());
            copy(Some(base.clone()), tests)
        }
        CheckReason::Repro(id) => {
            let finding = focus.ledger.get(*id)?;
            match why_it_could_prove_nothing(focus, finding) {
                Some(why) => CheckPlace::Nowhere(why.into()),
                None => as_peer(
                    &finding.author,
                    latest.clone(),
                    files_for_repro(focus, finding),
                ),
            }
        }
        CheckReason::ForkTests(peer) => {
            as_peer(peer, latest.clone(), tests_between(base?, fork_of(peer)))
        }
        CheckReason::AlphaTests(peer) => as_peer(
            peer,
            Some(fork_of(peer)?),
            tests_between(base?, latest.clone()),
        ),
    })
}

/// Returns why the finding's command would fail whatever alpha did, if it would. The finding would
/// then count as reproduced forever.
fn why_it_could_prove_nothing(focus: &Focus, finding: &Finding) -> Option<&'static str> {
    if finding.says.repro.as_ref()?.contains("[redacted") {
        Some("a secret was taken out of it")
    } else if focus.checks.baseline.distrusts_peers_commands() && !finding.reproduced() {
        Some("tests that pass elsewhere fail in the copy, so a failure there would prove nothing")
    } else {
        None
    }
}

fn why_it_may_not_run(focus: &Focus, peer: &AgentId) -> Option<&'static str> {
    // The commands of a peer that has left the roster run as the tests do.
    let peer = focus.settings.roster.get(peer);
    let isolation = focus.isolation();
    if focus.runs_nothing() {
        Some("this change is only read; --run-tests would run it")
    } else if peer.map_or(isolation.confines_commands(), |it| {
        isolation.runs_commands_of(it)
    }) {
        None
    } else {
        Some("this system cannot confine it; `unconfined: true` in config.yaml would run it anyway")
    }
}

/// Returns the rights of a check. One that runs a peer's command or code has that peer's rights.
fn rights(focus: &Focus, check: &CheckReason) -> Rights {
    if let CheckReason::BlindTests(peers) = check {
        let mut agents = peers
            .iter()
            .filter_map(|peer| focus.settings.roster.get(peer));
        let isolation = focus.isolation();
        return Rights {
            is_confined: isolation.confines_commands() || agents.any(|it| isolation.confines(it)),
            writable: vec![],
        };
    }
    let author = match check {
        CheckReason::Repro(id) => focus.ledger.get(*id).map(|finding| &finding.author),
        CheckReason::ForkTests(peer) | CheckReason::AlphaTests(peer) => Some(peer),
        _ => None,
    };
    let author = author.filter(|_| !focus.is_of_a_stranger());
    match author.and_then(|peer| focus.settings.roster.get(peer)) {
        Some(peer) => Rights {
            is_confined: focus.isolation().confines(peer),
            writable: peer.options.writable.clone(),
        },
        None => Rights {
            is_confined: focus.isolation().confines_commands(),
            writable: vec![],
        },
    }
}
