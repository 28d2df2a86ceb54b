//! Tells an open page when to read itself again. The jobs' logs are the source, so a daemon may
//! come and go meanwhile.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{Stream, stream};

use super::site::Site;
use crate::app::live;

const POLL: Duration = Duration::from_millis(250);

/// Sends an event at once, and then one whenever a job has changed.
pub async fn events(
    State(site): State<Arc<Site>>,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let changes = stream::unfold((site, None), |(site, last)| async move {
        loop {
            let now = Some(live::pulse(&site.session).ok());
            if now != last {
                return Some((Ok(Event::default().data("changed")), (site, now)));
            }
            tokio::time::sleep(POLL).await;
        }
    });
    Sse::new(changes).keep_alive(KeepAlive::default())
}
