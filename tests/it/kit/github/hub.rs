//! What the stand-in for GitHub knows, and the shape of its answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde::Serialize;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

use crate::kit::finish;
use crate::kit::real::plain_path;

pub const HOST: &str = "github.localhost";
pub const OWNER: &str = "acme";
pub const REPOSITORY: &str = "acme/widgets";
pub const LARGEST_PAGE: usize = 100;

#[derive(Default)]
pub struct Hub {
    pub remote: PathBuf,
    pub issues: BTreeMap<u64, Issue>,
    pub pulls: BTreeMap<u64, Pull>,
    /// A check's id is its place here, and so is a thread's.
    pub checks: Vec<Check>,
    pub threads: Vec<Thread>,
    /// The comments that were posted, each with its `body`, and `path` and `line` if it has them.
    pub posted: Vec<Value>,
    pub is_limited: bool,
    pub holds: bool,
    pub held: Vec<(Request, Answer)>,
}

pub struct Issue {
    pub title: String,
    pub body: String,
    pub comments: Vec<String>,
}

#[derive(Serialize)]
pub struct Pull {
    pub number: u64,
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub state: String,
}

pub struct Check {
    pub commit: String,
    pub name: String,
    pub log: String,
}

pub struct Thread {
    pub pull: u64,
    pub path: String,
    pub line: u64,
    pub comments: Vec<String>,
    pub is_resolved: bool,
}

impl Hub {
    pub fn changes(&self, pull: &Pull, path: &str) -> bool {
        let mut git = Command::new(plain_path().join("git"));
        git.env_clear().current_dir(&self.remote);
        let range = format!("{}...{}", pull.base, pull.head);
        !finish(git.args(["diff", "--name-only", &range, "--", path]))
            .out
            .is_empty()
    }

    /// The commit that a branch of the remote is at.
    pub fn tip(&self, branch: &str) -> Option<String> {
        let mut git = Command::new(plain_path().join("git"));
        git.env_clear().current_dir(&self.remote);
        let ran = finish(git.args(["rev-parse", "--verify", &format!("refs/heads/{branch}")]));
        (ran.code == 0).then(|| ran.out.trim().into())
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
