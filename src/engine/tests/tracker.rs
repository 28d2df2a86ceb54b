//! What counts of all that comes from GitHub, and what is done about it unasked.

use chrono::TimeDelta;
use rstest::rstest;

use super::agents::*;
use super::ready_oracle::Flaw;
use super::sim::*;
use super::world::*;
use crate::engine::*;

#[rstest]
#[case(Some("write"), "NONE", true)]
#[case(Some("read"), "MEMBER", false)]
#[case(Some("triage"), "COLLABORATOR", false)]
#[case(None, "OWNER", true)]
#[case(None, "CONTRIBUTOR", false)]
fn the_permission_decides_who_can_write(
    #[case] permission: Option<&str>,
    #[case] association: &str,
    #[case] expected: bool,
) {
    let association = Some(association);
    assert_eq!(
        Authority {
            permission,
            association
        }
        .can_write(),
        expected
    );
}

/// It was labelled at 10, and both edited and renamed at this time.
fn edited_at(seconds: i64) -> IssueHistory {
    IssueHistory {
        title: "new".into(),
        body: "new".into(),
        is_by_a_writer: false,
        labelling: Some(Labelling {
            at: at(10),
            by: "ada".into(),
            is_by_a_writer: true,
        }),
        last_edited: Some(at(seconds)),
        revisions: vec![
            (at(seconds), Some("new".into())),
            (at(0), Some("old".into())),
        ],
        earlier_titles: vec![(at(seconds), "old".into())],
    }
}

#[rstest]
#[case(9, false, "new")]
#[case(10, false, "old")]
#[case(11, false, "old")]
#[case(11, true, "new")]
fn a_strangers_issue_counts_as_it_was_labelled(
    #[case] edited: i64,
    #[case] is_by_a_writer: bool,
    #[case] expected: &str,
) {
    let ticket = IssueHistory {
        is_by_a_writer,
        ..edited_at(edited)
    }
    .ticket()
    .unwrap();
    assert_eq!([ticket.title, ticket.body], [expected; 2]);
}

#[rstest]
#[case::the_text_is_deleted(|it: &mut IssueHistory| it.revisions[1].1 = None)]
#[case::nobody_labelled_it(|it: &mut IssueHistory| it.labelling = None)]
#[case::a_reader_did(|it: &mut IssueHistory| it.labelling.as_mut().unwrap().is_by_a_writer = false)]
fn an_issue_that_no_writer_vouches_for_is_no_ticket(#[case] change: fn(&mut IssueHistory)) {
    let mut history = edited_at(11);
    change(&mut history);
    assert!(
        history
            .ticket()
            .unwrap_err()
            .0
            .contains("put the label on again")
    );
}

/// Reads words such as `a:failed`.
fn checks(words: &str) -> Vec<CiCheck> {
    let named = words.split(' ').filter_map(|word| word.split_once(':'));
    let check = |(name, state): (&str, &str)| CiCheck {
        key: name.into(),
        name: name.into(),
        state: match state {
            "running" => CiState::Pending,
            "passed" => CiState::Passed,
            "failed" => CiState::Failed,
            "cancelled" => CiState::Cancelled,
            _ => CiState::NeedsAPerson,
        },
        report: String::new(),
        actions_job: None,
    };
    named.map(check).collect()
}

#[rstest]
#[case("a:failed b:passed c:waiting", "a:passed", "a", 0)]
#[case::timed_out("a:cancelled", "", "a", 0)]
#[case::run_again("a:cancelled a:running", "", "", 1)]
#[case::the_rest_of_a_matrix("a:failed b:cancelled", "", "a", 0)]
#[case::red_on_the_base("a:failed b:failed", "a:failed", "b", 0)]
#[case::slow_on_the_base("a:cancelled", "a:cancelled", "", 0)]
#[case::not_yet_known("a:failed", "a:running", "", 1)]
fn only_a_check_that_the_change_has_broken_is_repaired(
    #[case] own: &str,
    #[case] base: &str,
    #[case] repaired: &str,
    #[case] pending: usize,
) {
    let verdict = CiVerdict::of(&checks(own), || Ok::<_, ()>(checks(base))).unwrap();
    let names = crate::text::list(verdict.to_repair.iter().map(|it| &it.name), " ");
    assert_eq!((names.as_str(), verdict.pending), (repaired, pending));
}

fn built() -> Sim {
    let mut sim = on_a_branch(&[StageKind::Execute]);
    sim.run(World::new(lean));
    sim
}

fn follow_up(sim: &mut Sim) {
    sim.act(Deed::Continue(RequestedFlow::Usual, "more"));
    sim.run(World::new(lean));
}

#[test]
fn a_repair_is_counted_once_and_the_fourth_is_refused() {
    let (mut sim, mut repairs) = (built(), Repairs::default());
    for _ in 0..3 {
        assert!(repairs.count_one(&sim.focus).is_ok() && repairs.count_one(&sim.focus).is_ok());
        follow_up(&mut sim);
    }
    assert!(repairs.count_one(&sim.focus).is_err());
}

#[test]
fn held_work_asks_on_its_issue_and_is_not_pushed_unasked() {
    let ready = built().focus;
    assert!(ready.may_be_pushed_unasked().is_ok() && ready.issue_asks().is_empty());
    let mut sim = on_a_branch(&[StageKind::Execute]);
    let held = sim.run(World::new(lean).write(|_, disk| {
        disk.edit_tree();
        disk.flaws.insert(disk.tree, Flaw::EditsCi);
    }));
    assert!(
        held.may_be_pushed_unasked()
            .unwrap_err()
            .0
            .contains("it is held")
    );
    assert!(matches!(held.issue_asks()[..], [IssueAsk::Decision { .. }]));
}

#[test]
fn a_flood_of_comments_crowds_out_no_call_for_help() {
    let aside = |number: usize| TrackerNote::aside((number / 2).to_string(), String::new());
    let mut notes: Vec<_> = (0..1000).map(aside).collect();
    notes.push(TrackerNote::call_for_help("help".into(), String::new()));
    let kept = built().focus.unnoted(notes);
    assert_eq!(
        (kept.len(), kept[99].key.as_str(), kept[100].key.as_str()),
        (101, "99", "help")
    );
}

#[test]
fn looks_grow_rare_while_it_is_quiet_and_any_news_ends_that() {
    let (mut pace, mut now, mut looks) = (Pace::default(), at(0), 0);
    while now < at(24 * 3600) {
        pace.after_a_look("same".into(), now, Pace::OF_A_PULL_REQUEST);
        (now, looks) = (pace.due(now), looks + 1);
    }
    assert!((144..165).contains(&looks), "{looks}");
    assert!(pace.needs_reading("other", now));
    pace.after_a_look("other".into(), now, Pace::OF_A_PULL_REQUEST);
    assert!(pace.due(now) - now < TimeDelta::seconds(10));
}

#[rstest]
#[case(PullFate::Open("next".into()), false, PullFate::Open("next".into()))]
#[case(PullFate::Landed("main".into()), true, PullFate::Landed("main".into()))]
#[case(PullFate::Landed("main".into()), false, PullFate::Stranded("parent".into()))]
#[case(PullFate::Closed, true, PullFate::Stranded("parent".into()))]
fn work_that_is_merged_into_its_parent_has_landed_only_if_it_went_along(
    #[case] theirs: PullFate,
    #[case] went_along: bool,
    #[case] expected: PullFate,
) {
    assert_eq!(
        PullFate::of_merge_into("parent", theirs, || went_along),
        expected
    );
}

#[test]
fn one_follow_up_at_a_time_gets_what_is_left_of_a_budget() {
    let ticket = |uid: &str| {
        let mut sim = in_line(StartSpec::default(), |_| {});
        sim.run(World::new(lean));
        sim.focus.brief.uid = uid.into();
        sim.focus.cost_usd = Some(3.0);
        sim
    };
    let (job, mut other) = (ticket("one").focus, ticket("two"));
    let allowance =
        |budget, other: &Sim| job.follow_up_budget(budget, &[job.clone(), other.focus.clone()]);
    assert_eq!(
        allowance(Some(10.0), &other),
        FollowUpBudget::UpTo(Some(7.0))
    );
    assert!(matches!(
        allowance(Some(6.0), &other),
        FollowUpBudget::Refused(_)
    ));
    other.act(Deed::Continue(RequestedFlow::Usual, "more"));
    assert!(other.focus.holds_the_rest_of_its_budget());
    assert_eq!(allowance(Some(10.0), &other), FollowUpBudget::Later);
    assert_eq!(allowance(None, &other), FollowUpBudget::UpTo(None));
}

#[rstest]
fn a_strangers_issue_cannot_ask_for_a_change_of_ci(
    #[values(true, false)] topic_is_by_a_stranger: bool,
) {
    let mut sim = job(&[StageKind::Execute], &["a"], |it| {
        it.topic = Some("Run CI on Python 3.13".into())
    });
    sim.focus.brief.issue = Some(Issue {
        number: 1,
        title: String::new(),
        topic_is_by_a_stranger,
    });
    sim.disk.adjust_facts = |facts| {
        facts.remarks = vec![FileRemark {
            what: FileTrait::Ci,
            place: Place::file("ci.yml"),
            detail: String::new(),
        }]
    };
    let focus = sim.run(World::new(lean));
    assert_eq!(focus.is_ready(), !topic_is_by_a_stranger);
}
