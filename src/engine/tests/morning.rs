//! The rules that are asked about a job afterwards: what to do next, what `clean` may remove, what
//! a later review takes over, and where a job that builds on it may land.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::LazyLock;

use rstest::rstest;

use super::agents::*;
use super::properties::finished_nights;
use super::sim::*;
use super::world::*;
use crate::engine::*;

const EVERY_STATE_IN_GIT: [Circumstance; 4] = [
    Circumstance::AsLogged,
    Circumstance::ConflictsWithHead,
    Circumstance::InHead,
    Circumstance::Cleaned,
];

fn pull_request() -> LandedOn {
    LandedOn::PullRequest(PullRequest {
        number: 1,
        url: "url".into(),
        branch: "paircode/parent".into(),
        base: "main".into(),
    })
}

fn add_more_work(sim: &mut Sim) {
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    sim.run(World::new(lean));
}

/// The name of an enum's variant.
fn kind(value: impl Debug) -> String {
    let shown = format!("{value:?}");
    shown.split(['(', ' ']).next().unwrap().into()
}

fn for_each_job(look: impl FnMut(&Focus)) {
    static JOBS: LazyLock<Vec<Focus>> = LazyLock::new(|| [random_jobs(), rare_jobs()].concat());
    JOBS.iter().for_each(look);
}

/// Each as it ends. One that is ready is also there once it has landed, and with more work after
/// that.
fn random_jobs() -> Vec<Focus> {
    let mut jobs = vec![];
    for (index, mut sim) in finished_nights(1500).enumerate() {
        jobs.push(sim.focus.clone());
        if sim.focus.is_ready_to_land() {
            sim.land(if index % 2 == 0 {
                pull_request()
            } else {
                LandedOn::Branch("main".into())
            });
            jobs.push(sim.focus.clone());
            add_more_work(&mut sim);
            jobs.push(sim.focus);
        }
    }
    jobs
}

/// The states that random nights seldom or never end in.
fn rare_jobs() -> Vec<Focus> {
    let ended = |mut sim: Sim, world: World| sim.run(world).clone();
    let always_red = || {
        World::new(lean).check(|_, disk| {
            disk.failing = vec!["old"];
            CheckExit::Failed
        })
    };
    let one_objects_and_one_crashes = World::new(|order| match turn(order) {
        ("a", ..) => raises(order, blocker("x")),
        _ => failed(FailureKind::Crash),
    });
    let start = StartSpec {
        after: Some("gone".into()),
        ..StartSpec::default()
    };
    let for_later = StartSpec {
        at: Some(at(DAY)),
        ..StartSpec::default()
    };
    let mut stopped_in_line = in_line(for_later, |_| {});
    stopped_in_line.act(Deed::Order(Command::Stop));
    let mut gated = execute(&["a"]);
    gated.disk.gates.insert("HUMAN-GATE".into(), String::new());
    vec![
        execute(&["a"]).focus,
        ended(in_line(start, |_| {}), World::new(lean)),
        ended(stopped_in_line, World::new(lean)),
        ended(gated, World::new(lean)),
        ended(execute(&["a"]), always_red()),
        ended(review_of_own_change(&["a"]), always_red()),
        ended(review_of_own_change(&["a"]), World::new(one_blocker)),
        ended(
            review_of_own_change(&["a", "b"]),
            one_objects_and_one_crashes,
        ),
    ]
}

#[test]
fn only_agreed_work_is_called_ready_and_every_action_is_reached() {
    let mut seen = BTreeSet::new();
    for_each_job(|focus| {
        for circumstance in EVERY_STATE_IN_GIT {
            let (standing, action) = (
                focus.standing(circumstance),
                focus.next_action(circumstance),
            );
            if standing == Standing::Ready {
                assert!(focus.holds().is_empty() && focus.unmerged().is_none());
                assert!(focus.may_land(false).is_ok() && circumstance == Circumstance::AsLogged);
                assert!(
                    ["Land", "UpdatePullRequest"].contains(&&*kind(&action)),
                    "{action:?}"
                );
            }
            if circumstance == Circumstance::AsLogged {
                assert_eq!(action == NextAction::Wait, standing == Standing::UnderWay);
            }
            seen.extend([kind(standing), kind(action)]);
        }
    });
    let expected = "Ready NeedsYou Failed UnderWay Pushed Landed Finished Land Wait LiftThePause \
                    ResumeWhenAgentIsBack CarryOn StartAgain ReviewAnAnswer DecideDisputes \
                    CarryOutDecisions UpdateToHead MergeBack TakeUpFeedback Nothing \
                    UpdatePullRequest FollowAlpha ReviewAgain FixFindings AnswerAlpha \
                    FixFailuresOfTheBase HaveItReviewed RunStageAgain BuildWhatIsMissing \
                    PassOnSteering ReviewTheTree ReadWhatIsOpen ReadTheHolds \
                    FreeItsPredecessor RaiseTheBudget";
    let unseen: Vec<_> = expected
        .split(' ')
        .filter(|it| !seen.contains(*it))
        .collect();
    assert_eq!(unseen, [""; 0]);
}

#[test]
fn clean_takes_no_live_job_and_no_unlanded_work_unasked() {
    let mut seen = BTreeSet::new();
    for_each_job(|focus| {
        let why_kept = |drops_unlanded, is_awaited, is_in_head| {
            focus.why_it_is_kept(CleanFacts {
                drops_unlanded,
                is_awaited,
                user_has_change: || is_in_head,
            })
        };
        assert_eq!(
            why_kept(true, true, false).is_some(),
            focus.control.end.is_none()
        );
        let unlanded = focus.ranges_from(focus.unlanded_from());
        if !unlanded.is_empty() && !focus.review_only() {
            assert!(why_kept(false, false, false).is_some());
            assert!(why_kept(false, true, true).is_some());
            let may_go = why_kept(false, false, true).is_none();
            assert_eq!(may_go, focus.control.end == Some(End::Done));
        }
        seen.extend([false, true].map(|it| why_kept(false, it, false).map_or("Goes".into(), kind)));
    });
    assert_eq!(
        Vec::from_iter(seen),
        ["Awaited", "Goes", "LandingIsGone", "Live", "NotLanded"]
    );
}

#[test]
fn a_job_waits_for_another_only_until_it_has_its_worktree() {
    let parent = execute(&["a"]).focus.in_folder(&"parent".into());
    let mut child = in_line(
        StartSpec {
            after: Some("parent".into()),
            ..StartSpec::default()
        },
        |_| {},
    );
    assert!(child.focus.waits_to_start_from(&parent));
    assert!(
        !child
            .focus
            .waits_to_start_from(&parent.clone().in_folder(&"other".into()))
    );
    child.neighbours.predecessor = Some(Predecessor::Agreed(None));
    assert!(!child.run(World::new(lean)).waits_to_start_from(&parent));
}

#[test]
fn a_review_is_reused_only_if_every_peer_read_it_under_the_same_settings() {
    let mut seen = BTreeSet::new();
    let none = &BTreeSet::new();
    for_each_job(|focus| {
        let recall = focus.recall(false, none, &focus.settings);
        let has_findings = !focus.standing_findings(none).is_empty();
        seen.insert(kind(recall));
        if recall != Recall::Usable {
            return assert_eq!(recall == Recall::StopLooking, has_findings);
        }
        assert!(focus.is_read_whole() && focus.reviewed_change().is_some());
        let other_peers = settings(&["z"], Choices::default());
        assert_ne!(focus.recall(false, none, &other_peers), Recall::Usable);
        assert_ne!(focus.recall(true, none, &focus.settings), Recall::Usable);

        let some_files = Overlap::Files {
            common: 1,
            files: 2,
        };
        assert_eq!(focus.reuse(Overlap::Whole, false, none), Reuse::Result);
        assert_eq!(
            focus.reuse(some_files, false, none),
            Reuse::ReadTheRest { files_read: 1 }
        );
        assert_eq!(focus.reuse(some_files, true, none), Reuse::Nothing);
        let with_fix = focus.reuse(Overlap::Whole, true, none);
        assert_eq!(with_fix == Reuse::FindingsForAlpha, has_findings);
        assert!(with_fix != Reuse::Result || focus.agreed());
        seen.insert(kind(with_fix));
    });
    assert_eq!(
        Vec::from_iter(seen),
        [
            "FindingsForAlpha",
            "Nothing",
            "Result",
            "Skip",
            "StopLooking",
            "Usable"
        ]
    );
}

#[test]
fn a_no_that_names_no_finding_is_about_every_file() {
    let says_no = |order: &CallOrder| {
        said(ReplyBlock {
            verdict: Some(Position::Disagree),
            ..approval(order)
        })
    };
    assert!(
        !review_of_own_change(&["a"])
            .run(World::new(says_no))
            .holds_file_by_file()
    );
    assert!(
        review_of_own_change(&["a"])
            .run(World::new(one_blocker))
            .holds_file_by_file()
    );
}

#[rstest]
#[case::open(PullFate::Open("parent".into()), false, Ok(Some("parent")))]
#[case::merged(PullFate::Landed("release".into()), false, Ok(Some("release")))]
#[case::closed(PullFate::Closed, false, Err("has been closed"))]
#[case::stranded(PullFate::Stranded("dead".into()), false, Err("too late"))]
#[case::with_unpushed_work(PullFate::Open("parent".into()), true, Err("--pr` first"))]
fn a_pull_request_goes_where_its_parents_work_is(
    #[case] fate: PullFate,
    #[case] has_unpushed_work: bool,
    #[case] expected: Result<Option<&str>, &str>,
) {
    let mut sim = on_a_branch(&[StageKind::Execute]);
    sim.run(World::new(lean));
    sim.land(pull_request());
    if has_unpushed_work {
        add_more_work(&mut sim);
    }
    let (job, parent) = (execute(&["a"]).focus, sim.focus.in_folder(&"parent".into()));
    let stack = |is_forced| Stack {
        job: &job,
        parent: &parent,
        is_forced,
    };
    let base = |is_forced| stack(is_forced).pull_request_base(fate.clone(), false);
    match expected {
        Ok(branch) => assert_eq!(base(false).unwrap().as_deref(), branch),
        Err(why) => assert!(base(false).unwrap_err().0.contains(why) && base(true).is_ok()),
    }
    assert!(
        stack(false).require_landed_parent().is_err()
            && stack(true).require_landed_parent().is_ok()
    );
    assert!(
        stack(false).require_parent_in("main").is_err()
            && stack(true).require_parent_in("main").is_ok()
    );
}
