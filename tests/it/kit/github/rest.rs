//! The stand-in's REST API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::hub::{
    Answer, Check, HOST, Hub, LABEL, LARGEST_PAGE, OWNER, Pull, REPOSITORY, association, can_write,
};

/// GitHub keeps logs on another host, and redirects to it.
const LOGS: &str = "http://logs.localhost/";

/// `target` is a path and its query.
pub fn answer(hub: &mut Hub, method: &str, target: &str, body: &Value) -> Answer {
    if hub.is_limited {
        return Answer::refusal(403, "API rate limit exceeded for user ID 1.");
    }
    route(hub, method, target, body).unwrap_or_else(Answer::not_found)
}

pub fn stored_log(hub: &Hub, url: &str) -> Option<Answer> {
    let id: usize = url.strip_prefix(LOGS)?.parse().ok()?;
    let lines = hub.checks.get(id)?.log.lines();
    let lines = lines.chain([
        "##[error]Process completed with exit code 1.",
        "Post job cleanup.",
    ]);
    let stamped = lines.map(|line| format!("2026-01-02T03:04:05.1234567Z {line}\n"));
    Some(Answer {
        status: 200,
        headers: vec![("Content-Type", "text/plain".into())],
        body: format!("\u{feff}{}", stamped.collect::<String>()),
    })
}

fn route(hub: &mut Hub, method: &str, target: &str, body: &Value) -> Option<Answer> {
    let path = target.split('?').next()?;
    let below = path.strip_prefix(&format!("repos/{REPOSITORY}/"))?;
    let parts: Vec<_> = below.split('/').collect();
    let number = parts.get(1).and_then(|part| part.parse::<u64>().ok());
    Some(match (method, &parts[..]) {
        ("GET", ["issues", _]) => Answer::json(200, issue(hub, number?)?),
        ("GET", ["issues"]) => page(target, None, labelled_issues(hub, target)),
        ("GET", ["labels", LABEL]) => Answer::json(200, json!({"name": LABEL})),
        ("GET", ["collaborators", login, "permission"]) => {
            let permission = if can_write(login) { "write" } else { "read" };
            Answer::json(200, json!({"permission": permission}))
        }
        ("GET", [kind, _, "comments"]) => {
            page(target, None, comments(hub, number?, *kind == "pulls"))
        }
        ("POST", [_, _, "comments"]) => {
            if let Some(path) = body["path"].as_str()
                && !hub.changes(hub.pulls.get(&number?)?, path)
            {
                return Some(invalid(json!({"field": "path", "code": "invalid"})));
            }
            hub.add_comment(number?, &hub.viewer.clone(), body.clone());
            Answer::json(201, body.clone())
        }
        ("GET", ["pulls"]) => page(target, None, matching_pulls(hub, target)),
        ("POST", ["pulls"]) => create(hub, body)?,
        ("GET", ["pulls", _]) => Answer::json(200, record(hub, hub.pulls.get(&number?)?)),
        ("PATCH", ["pulls", _]) => update(hub, number?, body)?,
        ("GET", ["pulls", _, "reviews"]) => page(target, None, reviews(hub, number?)),
        ("GET", ["commits", commit, "check-runs"]) => {
            page(target, Some("check_runs"), check_runs(hub, commit))
        }
        ("GET", ["commits", _, "status"]) => page(target, Some("statuses"), vec![]),
        ("GET", ["actions", "jobs", id, "logs"]) => Answer {
            status: 302,
            headers: vec![("Location", format!("{LOGS}{id}"))],
            body: String::new(),
        },
        _ => return None,
    })
}

/// To GitHub, a pull request is an issue too.
fn issue(hub: &Hub, number: u64) -> Option<Value> {
    let user = json!({"login": "reporter"});
    if let Some(pull) = hub.pulls.get(&number) {
        return Some(
            json!({"title": pull.title, "body": pull.body, "user": user, "pull_request": {}}),
        );
    }
    let issue = hub.issues.get(&number)?;
    let mut record = remark(&issue.author, issue.body());
    record["number"] = json!(number);
    record["title"] = json!(issue.title);
    record["comments"] = json!(comments(hub, number, false).len());
    let labelled = issue.labelled.as_ref().map(|(_, at)| at);
    record["updated_at"] = json!(issue.bodies.last().map(|(at, _)| at).max(labelled));
    Some(record)
}

fn remark(author: &str, body: &str) -> Value {
    json!({"body": body, "user": {"login": author}, "author_association": association(author)})
}

/// Newest first.
fn labelled_issues(hub: &Hub, target: &str) -> Vec<Value> {
    assert_eq!(query(target)["labels"], LABEL);
    let issues = hub.issues.iter().rev();
    let listed = issues.filter(|(_, it)| it.is_open && it.labelled.is_some());
    listed
        .filter_map(|(number, _)| issue(hub, *number))
        .collect()
}

fn comments(hub: &Hub, number: u64, on_lines: bool) -> Vec<Value> {
    let all = hub.comments.iter().enumerate();
    let own = all.filter(|(_, it)| it.on == number && it.fields["path"].is_string() == on_lines);
    let records = own.map(|(id, comment)| {
        let mut record = remark(&comment.author, comment.fields["body"].as_str().unwrap());
        record["id"] = json!(id);
        record["created_at"] = json!(comment.at);
        record
    });
    records.collect()
}

fn reviews(hub: &Hub, number: u64) -> Vec<Value> {
    let own = hub
        .reviews
        .iter()
        .enumerate()
        .filter(|(_, it)| it.pull == number);
    let records = own.map(|(id, review)| {
        let mut record = remark(&review.author, &review.body);
        record["id"] = json!(id);
        record["state"] = json!(review.state);
        record
    });
    records.collect()
}

/// Newest first. As GitHub does, it ignores a `head` that names no owner.
fn matching_pulls(hub: &Hub, target: &str) -> Vec<Value> {
    let query = query(target);
    let head = query.get("head").and_then(|head| head.split_once(':'));
    let wants_all = query.get("state").is_some_and(|state| state == "all");
    let pulls = hub.pulls.values().rev();
    pulls
        .filter(|pull| wants_all || pull.state == "OPEN")
        .filter(|pull| head.is_none_or(|head| head == (OWNER, &pull.head)))
        .map(|pull| record(hub, pull))
        .collect()
}

fn create(hub: &mut Hub, request: &Value) -> Option<Answer> {
    let head = request["head"].as_str()?;
    let head = head.strip_prefix(&format!("{OWNER}:")).unwrap_or(head);
    let base = request["base"].as_str()?;
    for (field, branch) in [("head", head), ("base", base)] {
        if hub.tip(branch).is_none() {
            return Some(invalid(json!({"field": field, "code": "invalid"})));
        }
    }
    let mut open = hub.pulls.values().filter(|pull| pull.state == "OPEN");
    if open.any(|pull| pull.head == head) {
        let message = format!("A pull request already exists for {OWNER}:{head}.");
        return Some(invalid(json!({"code": "custom", "message": message})));
    }
    let highest = hub.issues.keys().chain(hub.pulls.keys()).max();
    let pull = Pull {
        number: highest.map_or(1, |number| number + 1),
        head: head.into(),
        base: base.into(),
        title: request["title"].as_str()?.into(),
        body: request["body"].as_str()?.into(),
        state: "OPEN".into(),
        merge: None,
    };
    if let Some(name) = hub.check_of_new_pulls.clone() {
        let commit = hub.tip(head)?;
        hub.checks.push(Check {
            commit,
            name,
            conclusion: None,
            log: String::new(),
        });
    }
    let answer = Answer::json(201, record(hub, &pull));
    hub.pulls.insert(pull.number, pull);
    Some(answer)
}

fn update(hub: &mut Hub, number: u64, request: &Value) -> Option<Answer> {
    let base = request["base"].as_str()?;
    if hub.tip(base).is_none() {
        let message = format!("Proposed base branch '{base}' was not found");
        return Some(invalid(
            json!({"field": "base", "code": "invalid", "message": message}),
        ));
    }
    let pull = hub.pulls.get_mut(&number)?;
    pull.base = base.into();
    pull.body = request["body"].as_str()?.into();
    Some(Answer::json(200, record(hub, &hub.pulls[&number])))
}

fn invalid(error: Value) -> Answer {
    Answer::json(
        422,
        json!({"message": "Validation Failed", "errors": [error]}),
    )
}

fn record(hub: &Hub, pull: &Pull) -> Value {
    let merge = pull.merge.as_ref();
    let head = merge
        .map(|it| it.head.clone())
        .or_else(|| hub.tip(&pull.head));
    let threads = hub.threads.iter().filter(|it| it.pull == pull.number);
    json!({
        "number": pull.number,
        "html_url": format!("http://{HOST}/{REPOSITORY}/pull/{}", pull.number),
        "state": if pull.state == "OPEN" { "open" } else { "closed" },
        "merged_at": merge.map(|it| it.at),
        "merge_commit_sha": merge.map(|it| &it.commit),
        "mergeable": (pull.state == "OPEN").then(|| hub.merged_tree(pull).is_some()),
        // It stands for a time that moves with each review.
        "updated_at": reviews(hub, pull.number).len().to_string(),
        "comments": comments(hub, pull.number, false).len(),
        "review_comments": threads.map(|it| it.comments.len()).sum::<usize>(),
        "title": pull.title,
        "body": (!pull.body.is_empty()).then_some(&pull.body),
        "head": {"ref": pull.head, "sha": head.unwrap_or_default()},
        "base": {"ref": pull.base, "sha": hub.tip(&pull.base).unwrap_or_default()},
    })
}

/// The latest run of each name.
fn check_runs(hub: &Hub, commit: &str) -> Vec<Value> {
    let checks = hub.checks.iter().enumerate();
    let own = checks.filter(|(_, check)| check.commit == commit);
    let latest: BTreeMap<_, _> = own.map(|(id, check)| (&check.name, id)).collect();
    let runs = latest.into_iter().map(|(name, id)| {
        json!({
            "id": id,
            "name": name,
            "conclusion": hub.checks[id].conclusion,
            "html_url": format!("http://{HOST}/{REPOSITORY}/actions/runs/1/job/{id}"),
            "output": {"title": null, "summary": null, "text": null},
            "app": {"slug": "github-actions"},
        })
    });
    runs.collect()
}

/// The page that `target` asks for: an array, or an object that has it under `key`.
fn page(target: &str, key: Option<&str>, items: Vec<Value>) -> Answer {
    let query = query(target);
    let figure = |name, usual: usize| query.get(name).map_or(usual, |it| it.parse().unwrap());
    let size = figure("per_page", 30).min(LARGEST_PAGE);
    let number = figure("page", 1);
    let shown: Vec<_> = items.iter().skip((number - 1) * size).take(size).collect();
    let body = match key {
        Some(key) => json!({"total_count": items.len(), key: shown}),
        None => json!(shown),
    };
    let mut answer = Answer::json(200, body);
    if number * size < items.len() {
        let first = target.split("&page=").next().unwrap();
        let mark = if first.contains('?') { "" } else { "?" };
        let next = format!("http://api.{HOST}/{first}{mark}&page={}", number + 1);
        answer
            .headers
            .push(("Link", format!("<{next}>; rel=\"next\"")));
    }
    answer
}

fn query(target: &str) -> BTreeMap<&str, String> {
    let (_, query) = target.split_once('?').unwrap_or_default();
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name, decoded(value))).collect()
}

fn decoded(value: &str) -> String {
    let value = value.replace('+', " ");
    let mut pieces = value.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at(2);
        bytes.push(u8::from_str_radix(code, 16).unwrap());
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).unwrap()
}
