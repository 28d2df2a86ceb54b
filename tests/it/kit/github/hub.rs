//! What the stand-in for GitHub knows, and the shape of its answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use serde::Serialize;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

use super::faults::Faults;
use super::{STRANGER, USER, WRITER};
use crate::kit::real::plain_path;
use crate::kit::{Ran, finish};

pub const HOST: &str = "github.localhost";
pub const OWNER: &str = "acme";
pub const REPOSITORY: &str = "acme/widgets";
pub const LARGEST_PAGE: usize = 100;
pub const LABEL: &str = "night";

#[derive(Default)]
pub struct Hub {
    pub remote: PathBuf,
    pub viewer: String,
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    /// A check's id is its place here, and so is that of a thread, a comment or a review.
    pub checks: Vec<Check>,
    pub check_of_new_pulls: Option<String>,
    pub threads: Vec<Thread>,
    pub comments: Vec<Comment>,
    pub reviews: Vec<Review>,
    /// When each request came, and whether it was a write.
    pub requests: Vec<(Instant, bool)>,
    pub faults: Faults,
    pub is_limited: bool,
    pub holds: bool,
    pub held: Vec<(Request, Answer)>,
    pub clock: DateTime<Utc>,
}

pub struct Issue {
    pub author: String,
    pub title: String,
    /// The text from each of these times on.
    pub bodies: Vec<(DateTime<Utc>, String)>,
    /// Who gave it the label, and when.
    pub labelled: Option<(String, DateTime<Utc>)>,
    pub is_open: bool,
}

#[derive(Default, Serialize)]
pub struct Pull {
    pub number: u64,
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub state: String,
    #[serde(skip)]
    pub merge: Option<Merge>,
}

pub struct Merge {
    pub at: DateTime<Utc>,
    pub head: String,
    pub commit: String,
}

pub struct Comment {
    /// The number of its issue or pull request.
    pub on: u64,
    pub author: String,
    pub at: DateTime<Utc>,
    /// As it was posted: its `body`, and `path` and `line` if it has them.
    pub fields: Value,
}

pub struct Review {
    pub pull: u64,
    pub author: String,
    pub state: String,
    pub body: String,
}

pub struct Check {
    pub commit: String,
    pub name: String,
    pub conclusion: Option<String>,
    pub log: String,
}

pub struct Thread {
    pub pull: u64,
    pub path: String,
    pub line: u64,
    /// Each with its author.
    pub comments: Vec<(String, String)>,
    pub is_resolved: bool,
}

pub fn can_write(login: &str) -> bool {
    [USER, WRITER].contains(&login)
}

pub fn association(login: &str) -> &'static str {
    if login == STRANGER { "NONE" } else { "MEMBER" }
}

impl Issue {
    pub fn body(&self) -> &str {
        &self.bodies.last().unwrap().1
    }
}

impl Hub {
    /// GitHub's times are in whole seconds. Here each event has its own, and all lie in the past.
    pub fn tick(&mut self) -> DateTime<Utc> {
        let earliest = Utc::now().trunc_subsecs(0) - TimeDelta::days(1);
        self.clock = self.clock.max(earliest) + TimeDelta::seconds(1);
        self.clock
    }

    pub fn add_comment(&mut self, on: u64, author: &str, fields: Value) {
        let at = self.tick();
        self.comments.push(Comment {
            on,
            author: author.into(),
            at,
            fields,
        });
    }

    pub fn git(&self, args: &[&str]) -> Ran {
        let mut git = Command::new(plain_path().join("git"));
        git.env_clear().current_dir(&self.remote);
        git.args(["-c", "user.name=GitHub", "-c", "user.email=hub@example.com"]);
        let mut ran = finish(git.args(args));
        ran.out = ran.out.trim().into();
        ran
    }

    pub fn changes(&self, pull: &Pull, path: &str) -> bool {
        let range = format!("{}...{}", pull.base, pull.head);
        !self
            .git(&["diff", "--name-only", &range, "--", path])
            .out
            .is_empty()
    }

    /// The commit that a branch of the remote is at.
    pub fn tip(&self, branch: &str) -> Option<String> {
        let ran = self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]);
        (ran.code == 0).then_some(ran.out)
    }

    /// The tree that merging it would give. `None` if it conflicts.
    pub fn merged_tree(&self, pull: &Pull) -> Option<String> {
        let ran = self.git(&["merge-tree", "--write-tree", &pull.base, &pull.head]);
        (ran.code == 0).then_some(ran.out)
    }

    pub fn squash(&mut self, number: u64) {
        let (at, pull) = (self.tick(), &self.pulls[&number]);
        let tree = self.merged_tree(pull).expect("it conflicts");
        let commit = self
            .git(&["commit-tree", &tree, "-p", &pull.base, "-m", &pull.title])
            .exits(0)
            .out;
        self.git(&["update-ref", &format!("refs/heads/{}", pull.base), &commit])
            .exits(0);
        for (number, issue) in &mut self.issues {
            issue.is_open &= !pull.body.contains(&format!("Closes #{number}."));
        }
        let head = self.tip(&pull.head).unwrap();
        let pull = self.pulls.get_mut(&number).unwrap();
        pull.state = "MERGED".into();
        pull.merge = Some(Merge { at, head, commit });
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Answer {
    pub fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: vec![("Content-Type", "application/json; charset=utf-8".into())],
            body: body.to_string(),
        }
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message}))
    }

    pub fn not_found() -> Self {
        Self::refusal(404, "Not Found")
    }

    pub fn send(self, request: Request) {
        let mut response = Response::from_data(self.body).with_status_code(self.status);
        for (name, value) in self.headers {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        // Whoever asked may have been killed.
        let _ = request.respond(response);
    }
}
