//! The stand-in's GraphQL. It knows a query by its name, and gives all that it has.

use serde_json::{Value, json};

use super::hub::{Answer, HOST, Hub, Issue, LABEL, LARGEST_PAGE, REPOSITORY, Thread, association};

pub fn answer(hub: &Hub, request: &Value) -> Answer {
    if hub.is_limited {
        return error("RATE_LIMITED", "API rate limit exceeded for user ID 1.");
    }
    let query = request["query"].as_str().unwrap_or_default();
    let variables = &request["variables"];
    let after = &variables["after"];
    let data = if query.contains("query RepositoryInfo(") {
        let url = format!("http://{HOST}/{REPOSITORY}");
        json!({"repository": {"url": url, "defaultBranchRef": {"name": "main"}}})
    } else if query.contains("query Viewer ") {
        json!({"viewer": {"login": hub.viewer}})
    } else if query.contains("query IssueHistory(") {
        json!({"repository": {"issue": history(&hub.issues[&variables["number"].as_u64().unwrap()])}})
    } else if query.contains("query Threads(") {
        let threads = hub.threads.iter().enumerate();
        let own = threads.filter(|(_, thread)| variables["number"] == thread.pull);
        let nodes = own.map(|(id, thread)| thread_node(id, thread)).collect();
        json!({"repository": {"pullRequest": {"reviewThreads": page(nodes, after)}}})
    } else if query.contains("query Comments(") {
        let id: usize = variables["thread"].as_str().unwrap().parse().unwrap();
        json!({"node": {"comments": comments(id, &hub.threads[id], after)}})
    } else {
        return error("UNKNOWN", "The stand-in does not know this query.");
    };
    Answer::json(200, json!({"data": data}))
}

/// GraphQL fails with the status of a success.
fn error(kind: &str, message: &str) -> Answer {
    Answer::json(200, json!({"errors": [{"type": kind, "message": message}]}))
}

fn account(login: &str) -> Value {
    json!({"__typename": "User", "login": login})
}

/// An issue that was never edited has no edits. One that was has its first text among them.
fn history(issue: &Issue) -> Value {
    let edits = if issue.bodies.len() > 1 {
        &issue.bodies[..]
    } else {
        &[]
    };
    let edit_nodes = edits
        .iter()
        .rev()
        .map(|(at, body)| json!({"editedAt": at, "deletedAt": null, "diff": body}));
    let events = issue.labelled.iter().map(|(by, at)| {
        json!({"__typename": "LabeledEvent", "createdAt": at, "label": {"name": LABEL}, "actor": account(by)})
    });
    json!({
        "title": issue.title,
        "body": issue.body(),
        "lastEditedAt": edits.last().map(|(at, _)| at),
        "author": account(&issue.author),
        "authorAssociation": association(&issue.author),
        "userContentEdits": {"nodes": edit_nodes.collect::<Vec<_>>()},
        "timelineItems": {"nodes": events.collect::<Vec<_>>()},
    })
}

fn thread_node(id: usize, thread: &Thread) -> Value {
    json!({
        "id": id.to_string(),
        "isResolved": thread.is_resolved,
        "path": thread.path,
        "line": thread.line,
        "originalLine": thread.line,
        "comments": comments(id, thread, &Value::Null),
    })
}

fn comments(id: usize, thread: &Thread, after: &Value) -> Value {
    let nodes = thread
        .comments
        .iter()
        .enumerate()
        .map(|(place, (author, body))| {
            let id = format!("{id}-{place}");
            json!({
                "id": id,
                "state": "SUBMITTED",
                "body": body,
                "isMinimized": false,
                "author": account(author),
                "authorAssociation": association(author),
            })
        });
    page(nodes.collect(), after)
}

/// A cursor is the number of nodes that have been given.
fn page(nodes: Vec<Value>, after: &Value) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = nodes.len().min(start + LARGEST_PAGE);
    let info = json!({"hasNextPage": end < nodes.len(), "endCursor": end.to_string()});
    json!({"pageInfo": info, "nodes": nodes[start..end]})
}
