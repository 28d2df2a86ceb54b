//! The commands that the program runs itself: which, and where.
//!
//! Verify is the user's command and runs as they would run it. Whatever a peer wrote runs confined,
//! on a copy.

use super::access::drafted;
use super::check::{Check, Confinement};
use super::focus::Focus;
use super::ids::{AgentId, CheckId, CommitId};
use super::ledger::Finding;
use super::op::{
    Borrow, Borrowed, CheckPlace, CheckSpec, CommandAuthor, CopySpec, Rights, SetUpSpec,
};
use super::project::NamedCommand;
use super::settings::Agent;
use super::stage::Stage;
use super::tree::Span;

impl Focus {
    pub fn spec_of(&self, id: CheckId, check: &Check) -> CheckSpec {
        let (commands, author) = match check {
            Check::Repro(id) => {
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
            log: format!("logs/{:03}-{}.log", id.0, log_name(check)),
            guards_users_files: *check == Check::Verify && self.alpha_has_written(),
        }
    }

    /// `None` stands for the project as it is now.
    pub(super) fn set_up_for(&self, commit: Option<CommitId>) -> SetUpSpec {
        let first_base = self.stages.iter().find_map(|stage| stage.base.as_ref());
        let is_first_base = first_base.is_some_and(|base| Some(&base.commit) == commit.as_ref());
        SetUpSpec {
            is_users_tree: is_first_base || !self.alpha_has_written(),
            afresh: matches!(self.trial.failed_once, Some((Check::Control(_), _))),
            commit,
        }
    }
}

fn log_name(check: &Check) -> String {
    match check {
        Check::Trial => "trial".into(),
        Check::Base => "base".into(),
        Check::Verify => "verify".into(),
        Check::Original => "checkout".into(),
        Check::Control(_) => "control".into(),
        Check::Committed => "committed".into(),
        Check::TestsOnBase => "tests-on-base".into(),
        Check::Repro(id) => format!("repro-{id}"),
        Check::ForkTests(peer) => format!("tests-of-{peer}"),
        Check::AlphaTests(peer) => format!("tests-on-{peer}"),
    }
}

fn place(focus: &Focus, check: &Check) -> Option<CheckPlace> {
    let stage = focus.stage();
    let latest = stage.and_then(Stage::last_checkpoint);
    let latest = latest.map(|checkpoint| checkpoint.commit.clone());
    // A copy has the dependencies of alpha's latest version, whichever tree is tried in it.
    let copy = |commit, borrow, rights| {
        CheckPlace::Copy(Box::new(CopySpec {
            commit,
            borrow,
            rights,
            set_up: focus.set_up_for(latest.clone()),
        }))
    };
    let as_peer = |peer: &AgentId, commit, borrow| match peers_rights(focus, peer) {
        Ok(rights) => copy(commit, borrow, rights),
        Err(why) => CheckPlace::Nowhere(why.into()),
    };
    let tests_between = |from: &CommitId, to: Option<CommitId>| {
        Some(Borrow {
            span: Span {
                from: from.clone(),
                to: to?,
            },
            files: Borrowed::Tests,
        })
    };
    let base = stage.and_then(|stage| Some(&stage.base.as_ref()?.commit));
    let fork_of = |peer| Some(focus.fork(stage?, peer)?.commit.clone());
    let sound_rights = || {
        let way = focus.trial.sound_way().unwrap_or(Confinement::AsAPeer);
        Rights::of(way, &focus.settings.roster.peers)
    };
    Some(match check {
        Check::Base if focus.own_change().is_some() => {
            copy(Some(base?.clone()), None, sound_rights())
        }
        Check::Trial | Check::Base | Check::Verify => CheckPlace::Workdir {
            tree: latest.clone(),
        },
        Check::Original => CheckPlace::Checkout,
        Check::Control(way) => {
            let rights = Rights::of(*way, &focus.settings.roster.peers);
            copy(latest.clone(), None, rights)
        }
        Check::Committed => CheckPlace::Copy(Box::new(CopySpec {
            commit: latest.clone(),
            borrow: None,
            rights: sound_rights(),
            // What an earlier run left in the copy could stand in for what the change lacks.
            set_up: SetUpSpec {
                afresh: true,
                ..focus.set_up_for(latest.clone())
            },
        })),
        Check::TestsOnBase => {
            let base = &focus.review_base(stage?)?.commit;
            let tests = tests_between(base, latest.clone());
            copy(Some(base.clone()), tests, sound_rights())
        }
        Check::Repro(id) => {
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
        Check::ForkTests(peer) => {
            as_peer(peer, latest.clone(), tests_between(base?, fork_of(peer)))
        }
        Check::AlphaTests(peer) => as_peer(
            peer,
            Some(fork_of(peer)?),
            tests_between(base?, latest.clone()),
        ),
    })
}

/// It would fail whatever alpha did, and so count as reproduced for good.
fn why_it_could_prove_nothing(focus: &Focus, finding: &Finding) -> Option<&'static str> {
    if finding.says.repro.as_ref()?.contains("[redacted") {
        Some("a secret was taken out of it")
    } else if focus.trial.distrusts_peers_commands() && !finding.reproduced() {
        Some("sound tests fail in the copy, so a failure there would prove nothing")
    } else {
        None
    }
}

fn peers_rights(focus: &Focus, peer: &AgentId) -> Result<Rights, &'static str> {
    if focus.runs_nothing() {
        return Err("this change is only read; --run-tests would run it");
    }
    let peer = focus.settings.roster.get(peer);
    if peer.map_or(focus.machine.confines, |peer| {
        focus.machine.runs_commands_of(peer)
    }) {
        Ok(Rights::common_to(peer.map_or(&[], std::slice::from_ref)))
    } else {
        Err(
            "this system cannot confine it; `unconfined: true` for the peer in peers.yaml would \
             run it anyway",
        )
    }
}

impl Rights {
    fn of(way: Confinement, peers: &[Agent]) -> Self {
        match way {
            Confinement::AsAPeer => Self::common_to(peers),
            Confinement::AsTheUser => Rights::Users,
        }
    }

    /// What passes with these rights passes with those of any one of the peers.
    fn common_to(peers: &[Agent]) -> Self {
        let mut confined = peers.iter().filter(|peer| !peer.options.unconfined);
        let Some(first) = confined.next() else {
            return match peers {
                [] => Rights::ConfinedPeers { writable: vec![] },
                _ => Rights::UnconfinedPeers,
            };
        };
        let mut writable = first.options.writable.clone();
        for peer in confined {
            writable.retain(|path| peer.options.writable.contains(path));
        }
        Rights::ConfinedPeers { writable }
    }
}

/// What the finding's author had in its sandbox when it raised it.
fn files_for_repro(focus: &Focus, finding: &Finding) -> Option<Borrow> {
    let call = focus.call(finding.call?)?;
    let stage = focus.stage_at(finding.raised.stage)?;
    let named = finding.says.files.clone();
    let mut draft = None;
    // A fork's patch is from the base, and any other is from the version under review.
    let (from, patch) = if focus.fork(stage, &finding.author).is_some() {
        let until_then = focus
            .calls_of(stage, &finding.author)
            .filter(|it| it.id <= call.id);
        let patch = until_then.rev().find_map(|call| call.reply.patch.as_ref());
        (stage.base.as_ref()?, patch)
    } else {
        draft = drafted(focus, stage, &finding.author).filter(|_| !named.is_empty());
        (
            stage.checkpoint(call.order.version)?,
            call.reply.patch.as_ref(),
        )
    };
    let span = patch.map(|patch| Span {
        from: from.commit.clone(),
        to: patch.commit.clone(),
    });
    Some(Borrow {
        span: span.or_else(|| draft.clone())?,
        files: Borrowed::ForRepro { named, draft },
    })
}

/// A file that one side wrote, and that could be laid over the other side's code.
pub struct OfferedFile<'a> {
    /// From the project's folder.
    pub path: &'a str,
    pub is_test: bool,
    pub is_new: bool,
    /// The other side changed it as well.
    pub in_both: bool,
    /// The peer's cold draft wrote it.
    pub in_draft: bool,
}

impl Borrowed {
    /// The peer's own fix must stay behind, or every repro would pass.
    pub fn takes(&self, offered: &OfferedFile, command: &str) -> bool {
        let named = match self {
            Borrowed::Tests => return offered.is_test,
            Borrowed::PeersOwn { .. } => {
                let is_own = offered.is_test || offered.is_new && offered.in_draft;
                return is_own && !offered.in_both;
            }
            Borrowed::ForRepro { named, .. } => named,
        };
        if named.is_empty() {
            return offered.is_test || offered.is_new && !offered.in_both;
        }
        let is_named = named
            .iter()
            .any(|name| name.trim_start_matches("./") == offered.path);
        (is_named || command.contains(offered.path)) && (offered.is_test || offered.is_new)
    }
}
