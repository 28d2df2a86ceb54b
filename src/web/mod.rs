//! The live page: one more client of `app`, as the terminal is. It decides nothing.
//!
//! The page can commit code, and agents can reach loopback. So every request passes `guard` first.

mod actions;
mod colours;
mod guard;
mod lock;
mod pages;
mod pulse;
mod site;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::routing::{get, post};
use axum::{Router, middleware};

use self::site::Site;
use crate::app::{Cancellation, Session};

const POLL: Duration = Duration::from_millis(100);

/// A server that has its port, and does not answer yet.
pub struct WebServer {
    listener: TcpListener,
    site: Site,
}

impl WebServer {
    pub fn bind(session: &Session, port: u16) -> Result<Self> {
        session.refuse_agents("serve its page")?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("cannot listen on port {port}; `--port 0` takes any free one")
        })?;
        let site = Site::new(session, listener.local_addr()?.port())?;
        Ok(Self { listener, site })
    }

    /// Returns the address to open, with its token.
    pub fn address(&self) -> String {
        self.site.lock.address()
    }

    /// Serves until `cancellation` is requested. That also interrupts a landing.
    pub fn serve(mut self, cancellation: Cancellation) -> Result<()> {
        self.site.cancellation = cancellation.clone();
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            tokio::select! {
                served = axum::serve(listener, routes(Arc::new(self.site))) => Ok(served?),
                () = is_requested(&cancellation) => Ok(()),
            }
        })
    }
}

fn routes(site: Arc<Site>) -> Router {
    Router::new()
        .route("/", get(pages::overview))
        .route("/jobs/{job}", get(pages::job))
        .route("/assets/{name}", get(pages::asset))
        .route("/events", get(pulse::events))
        .route("/actions", post(actions::perform))
        .route("/colours", post(colours::of_rows))
        .layer(middleware::from_fn_with_state(site.clone(), guard::admit))
        .with_state(site)
}

async fn is_requested(cancellation: &Cancellation) {
    while !cancellation.is_requested() {
        tokio::time::sleep(POLL).await;
    }
}
