//! Builds the spec of each check: which commands run, where, and with what rights.
//!
//! Each runs confined, in a copy. The one exception is the run of the user's own code in the
//! checkout.

use super::check::CheckReason;
use super::overlay::files_for_repro;
use crate::engine::ids::{AgentId, CheckId, CommitId};
use crate::engine::ledger::Finding;
use crate::engine::op::{
    CheckPlace, CheckSpec, CommandAuthor, CopySpec, DiagnosisSpec, FileOverlay, OverlayFiles,
    Rights, SetUpSpec,
};
use crate::engine::settings::project::NamedCommand;
use crate::engine::state::checkout::CurrentTree;
use crate::engine::state::focus::Focus;
use crate::engine::state::stage::Stage;
use crate::engine::state::tree::CommitRange;

impl Focus {
    pub fn spec_of(&self, id: CheckId, check: &CheckReason) -> CheckSpec {
        let (commands, author) = match check {
            CheckReason::Repro(id) => {
                let repro = self.ledger.get(*id).and_then(|it| it.says.repro.as_deref());
                let commands = repro.map(NamedCommand::only).unwrap_or_default();
                (commands, CommandAuthor::Peer)
            }
            _ => (self.verify_commands(), CommandAuthor::User),
        };
        let place = place(self, check).filter(|_| !commands.is_empty());
        CheckSpec {
            id,
            commands,
            timeout: self.choices().verify_timeout(),
            place: place
                .unwrap_or_else(|| CheckPlace::Nowhere("the log does not say what to run".into())),
            author,
            log: format!("logs/{:03}-{}.log", id.0, check.log_name()),
            rights: rights(self, check),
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

fn place(focus: &Focus, check: &CheckReason) -> Option<CheckPlace> {
    let stage = focus.stage();
    let latest = stage.and_then(Stage::last_checkpoint);
    let latest = latest.map(|checkpoint| checkpoint.commit.clone());
    // A copy has the dependencies of alpha's latest version, whichever tree is tried in it.
    let copy = |commit, overlay| {
        CheckPlace::Copy(Box::new(CopySpec {
            commit,
            overlay,
            set_up: focus.set_up_for(latest.clone()),
        }))
    };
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
        CheckReason::Control(_) => copy(latest.clone(), None),
        CheckReason::Committed => CheckPlace::Copy(Box::new(CopySpec {
            commit: latest.clone(),
            overlay: None,
            // What an earlier run left in the copy could stand in for what the change lacks.
            set_up: SetUpSpec {
                afresh: true,
                ..focus.set_up_for(latest.clone())
            },
        })),
        CheckReason::TestsOnBase => {
            let base = &focus.review_base(stage?)?.commit;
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
