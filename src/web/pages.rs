//! The pages, and the styles and scripts that they use.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use serde::{Deserialize, Serialize};

use super::site::Site;
use crate::app::list::ListScope;
use crate::app::live::{self, LiveProject};
use crate::report::html;
use crate::report::view::JobView;
use crate::report::view::diff::FileDiff;
use crate::text;

const SCRIPTS: [(&str, &str); 8] = [
    ("main.js", include_str!("assets/main.js")),
    ("actions.js", include_str!("assets/actions.js")),
    ("colours.js", include_str!("assets/colours.js")),
    ("comments.js", include_str!("assets/comments.js")),
    ("dom.js", include_str!("assets/dom.js")),
    ("keys.js", include_str!("assets/keys.js")),
    ("live.js", include_str!("assets/live.js")),
    ("server.js", include_str!("assets/server.js")),
];
const STYLES: [&str; 2] = [
    include_str!("assets/page.css"),
    include_str!("assets/diff.css"),
];

#[derive(Deserialize)]
pub struct PageQuery {
    /// Set to list the settled jobs too.
    all: Option<String>,
    /// The key of the diff that the browser has, and that need not be sent again.
    diff: Option<String>,
}

#[derive(Serialize)]
struct OverviewPage {
    project: LiveProject,
    has_all: bool,
}

#[derive(Serialize)]
struct JobPage {
    project: LiveProject,
    job: JobView,
    results: Vec<String>,
    diff_key: String,
    diff: Option<Vec<FileDiff>>,
}

pub async fn overview(State(site): State<Arc<Site>>, Query(query): Query<PageQuery>) -> Response {
    respond(site, move |site| {
        let has_all = query.all.is_some();
        let scope = if has_all {
            ListScope::All
        } else {
            ListScope::Open
        };
        let project = live::project(&site.session, scope)?;
        site.render("overview.html", OverviewPage { project, has_all })
    })
    .await
}

pub async fn job(
    State(site): State<Arc<Site>>,
    Path(name): Path<String>,
    Query(query): Query<PageQuery>,
) -> Response {
    respond(site, move |site| {
        let dir = site.session.job(Some(&name))?;
        let (shown, project) = live::job(&site.session, &dir)?;
        let diff_key = text::sha256(serde_json::to_vec(&shown.diff)?);
        let page = JobPage {
            diff: Some(shown.diff).filter(|_| query.diff.as_ref() != Some(&diff_key)),
            job: shown.view,
            results: shown.results,
            project,
            diff_key,
        };
        site.render("job.html", page)
    })
    .await
}

async fn respond(
    site: Arc<Site>,
    render: impl FnOnce(&Site) -> Result<String> + Send + 'static,
) -> Response {
    let respond = move || match render(&site) {
        Ok(page) => (StatusCode::OK, Html(page)),
        Err(error) => {
            let page = site.notice("This cannot be shown", &format!("{error:#}"));
            (StatusCode::NOT_FOUND, Html(page))
        }
    };
    let response = tokio::task::spawn_blocking(respond).await;
    response
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        .into_response()
}

pub async fn asset(Path(name): Path<String>) -> Response {
    let script = SCRIPTS.iter().find(|(known, _)| *known == name);
    let (kind, content) = match (name.as_str(), script) {
        (_, Some((_, script))) => ("text/javascript; charset=utf-8", script.to_string()),
        ("style.css", _) => (
            "text/css; charset=utf-8",
            [html::STYLES, STYLES].concat().concat(),
        ),
        ("icon.svg", _) => ("image/svg+xml", include_str!("assets/icon.svg").into()),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    ([(header::CONTENT_TYPE, kind)], content).into_response()
}
