//! Puts the lock in front of every request, and the page's policies on every response.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};

use super::lock::LockVerdict;
use super::site::Site;

const POLICIES: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub async fn admit(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match site.lock.judge(&request) {
        LockVerdict::Admitted => next.run(request).await,
        LockVerdict::Trade {
            set_cookie,
            location,
        } => ([(header::SET_COOKIE, set_cookie)], Redirect::to(&location)).into_response(),
        LockVerdict::Locked => {
            let page = site.notice(
                "This page is locked",
                "Open the address that `paircode web` printed.",
            );
            (StatusCode::UNAUTHORIZED, Html(page)).into_response()
        }
        LockVerdict::Foreign => (
            StatusCode::FORBIDDEN,
            "This request is for another host, or from another site.",
        )
            .into_response(),
    };
    for (name, policy) in POLICIES {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(policy));
    }
    response
}
