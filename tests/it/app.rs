//! `land`, `queue` and `review`, called in this process as a front end calls them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use paircode::for_tests::land::{self, LandRequest, request::LandOutcome};
use paircode::for_tests::queue::{self, QueueRequest, QueueStep};
use paircode::for_tests::review::{self, FinishedReview, ReviewRequest};
use paircode::for_tests::{
    Cancellation, Choices, Env, FrontEnd, Home, JobOptions, Session, Severity, StageKind,
    UsageError, WorktreeCleanup,
};

use crate::kit::{BINARY, World, has};

/// Alpha writes a file with a name of its own.
const BUILDS: &str = r#"alpha/execute/draft/*) echo x >"file$$"; sum_up Built;;"#;

/// A user who is shown everything, and gives one answer to every question.
#[derive(Default)]
pub struct User {
    shown: Mutex<Vec<String>>,
    answer: Option<bool>,
    cancellation: Cancellation,
}

impl FrontEnd for User {
    fn progress(&self, text: &str) {
        self.shown.lock().unwrap().push(text.into());
    }

    fn allows(&self, commands: &BTreeSet<String>) -> Result<Option<bool>> {
        self.shown.lock().unwrap().extend(commands.iter().cloned());
        Ok(self.answer)
    }

    fn cancellation(&self, _: Duration) -> Result<Cancellation> {
        Ok(self.cancellation.clone())
    }
}

/// Nothing in it comes from this process's own environment or folder.
pub fn session(world: &World, user: &Arc<User>) -> Session {
    Session {
        home: Home::at(world.dir.join("state")),
        env: Env(world.env.clone()),
        program: BINARY.into(),
        folder: Some(world.project.clone()),
        named_project: None,
        front_end: user.clone(),
    }
}

fn with_a_finished_job() -> World {
    let world = World::new(&["a"], BUILDS);
    world.git("config user.name Test");
    world.git("config user.email test@example.com");
    world
        .drive("--worktree --flow execute --verify true")
        .exits(0);
    world
}

fn only_execute() -> JobOptions {
    let choices = Choices {
        flow: Some(vec![StageKind::Execute]),
        ..Choices::default()
    };
    JobOptions {
        choices,
        ..JobOptions::default()
    }
}

#[test]
fn land_returns_the_commit_and_knows_it_the_next_time() {
    let world = with_a_finished_job();
    let user = Arc::default();
    let session = session(&world, &user);
    let request = LandRequest {
        message: Some("Add a file".into()),
        ..LandRequest::default()
    };

    let landed = land::one(&session, Some("1"), &request).unwrap();
    let LandOutcome::OnBranch {
        branch,
        commit,
        stat,
    } = landed.outcome
    else {
        panic!("it did not land on a branch");
    };
    assert_eq!(branch, "main");
    assert_eq!(stat.unwrap().files, 1);
    assert_eq!(
        world.git("log -1 --format='%H %s'"),
        format!("{commit} Add a file\n")
    );
    assert!(matches!(
        landed.cleanup,
        Ok(Some(WorktreeCleanup::Removed { saved: None }))
    ));
    assert_eq!(
        *user.shown.lock().unwrap(),
        ["focus-01-topic: `true` has passed on these very files"]
    );

    let again = land::one(&session, None, &request).unwrap();
    assert!(matches!(again.outcome, LandOutcome::Earlier(landing) if landing.commit == commit));
}

#[test]
fn land_commits_nothing_for_red_tests_a_cancel_or_an_agent() {
    let world = with_a_finished_job();
    let head = world.git("rev-parse HEAD");
    let user = Arc::default();
    let mut session = session(&world, &user);
    let refusal = |session: &Session, verify: &str| {
        let request = LandRequest {
            verify: Some(verify.into()),
            ..LandRequest::default()
        };
        land::one(session, None, &request)
            .err()
            .unwrap()
            .to_string()
    };

    has(
        &refusal(&session, "echo broken; false"),
        "verify is red on main",
    );
    assert_eq!(user.shown.lock().unwrap().last().unwrap(), "broken");
    user.cancellation.request();
    has(&refusal(&session, "none"), "interrupted");
    session.env.set("PAIRCODE_AGENT", "a");
    has(&refusal(&session, "none"), "may not land");
    assert_eq!(world.git("rev-parse HEAD"), head);
}

#[test]
fn queue_opens_each_new_ticket_once_and_tells_each_step() {
    let world = World::new(&["a"], BUILDS);
    world.write("tonight.md", "- [ ] One\n- [x] Done\n- [ ] Two\n");
    let session = session(&world, &Arc::default());
    let request = QueueRequest {
        file: "tonight.md".into(),
        options: only_execute(),
        ..QueueRequest::default()
    };

    let mut steps = vec![];
    let note = |step: QueueStep| {
        steps.push(match step {
            QueueStep::Read(list) => format!("read {}", list.items.len()),
            QueueStep::Reworded { job, .. } => format!("reworded {}", job.name),
            QueueStep::Checked { .. } => "checked".into(),
            QueueStep::Opened { ticket, job } => format!("{} is {}", ticket.title, job.name),
        });
    };
    queue::run(&session, &request, note).unwrap();
    assert_eq!(
        steps,
        [
            "read 3",
            "checked",
            "One is focus-01-one",
            "Two is focus-02-two"
        ]
    );

    world.wait("both jobs", || {
        world.focuses().iter().all(|job| job["state"] == "done")
    });
    let items = queue::run(&session, &request, |_| {}).unwrap();
    let has_job: Vec<_> = items.items.iter().map(|item| item.job.is_some()).collect();
    assert_eq!(has_job, [true, false, true]);
    assert_eq!(world.focuses().len(), 2);
}

#[test]
fn queue_asks_its_front_end_for_trust_and_refuses_the_foreground() {
    let world = World::new(&["a"], BUILDS);
    world.write("tonight.md", "- [ ] One\n");
    world.write(".paircode/config.yaml", "verify: make check\n");
    let user = Arc::new(User {
        answer: Some(false),
        ..User::default()
    });
    let session = session(&world, &user);
    let mut request = QueueRequest {
        file: "tonight.md".into(),
        options: only_execute(),
        ..QueueRequest::default()
    };

    let refused = queue::run(&session, &request, |_| {}).err().unwrap();
    has(&refused.to_string(), "nothing was run");
    assert_eq!(*user.shown.lock().unwrap(), ["verify: \"make check\""]);
    request.options.in_foreground = true;
    let misused = queue::run(&session, &request, |_| {}).err().unwrap();
    assert!(misused.is::<UsageError>());
    assert!(world.focuses().is_empty());
}

fn reviewed(session: &Session) -> FinishedReview {
    let request = ReviewRequest {
        fail_on: Some(Severity::Major),
        ..ReviewRequest::default()
    };
    let started = review::start(session, request, |_| {}).unwrap();
    started.finish(session, |_| {}).unwrap().unwrap()
}

#[test]
fn review_returns_its_findings_remembers_them_and_forgets_a_dismissed_one() {
    let world = World::new(
        &["a"],
        r#"a/*) raise blocker 'It is wrong' '"where": "README.md:2"';;"#,
    );
    world.write("README.md", "hello\nwrong\n");
    let session = session(&world, &Arc::default());

    let first = reviewed(&session);
    let report = first.report();
    assert!(!report.passes());
    let [placed] = &report.findings[..] else {
        panic!("there is not one finding");
    };
    assert_eq!(placed.source.as_ref().unwrap().text, ["wrong"]);
    assert!(!reviewed(&session).report().passes());

    let dismissed = review::dismiss(&session, &["F1".parse().unwrap()], "meant").unwrap();
    assert_eq!(dismissed.new[0].title, "It is wrong");
    assert!(reviewed(&session).report().passes());
    assert_eq!(world.calls(""), ["a/execute/review/1"]);
}
