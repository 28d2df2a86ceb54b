//! What the page's buttons do. Each is one call of `app`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use super::site::Site;
use crate::app::land::LandRequest;
use crate::app::revise::{LineComment, ReviseRequest};
use crate::app::{self, JobOptions, Session, Told, Transcript};
use crate::engine::{FocusName, TurnMark, VersionMark};
use crate::locked;

#[derive(Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case")]
pub enum PageAction {
    Queue {
        text: String,
        autopilot: bool,
    },
    Land {
        versions: BTreeMap<FocusName, VersionMark>,
    },
    Answer {
        job: FocusName,
        turn: TurnMark,
        text: String,
    },
    Revise {
        job: FocusName,
        turn: TurnMark,
        text: String,
        comments: Vec<LineComment>,
    },
    Steer {
        job: FocusName,
        text: String,
    },
    Pause {
        job: FocusName,
    },
    Resume {
        job: FocusName,
    },
    Stop {
        job: FocusName,
    },
    Drop {
        job: FocusName,
    },
    Undrop {
        job: FocusName,
    },
}

/// The action runs to its end, even if the browser goes away.
pub async fn perform(
    State(site): State<Arc<Site>>,
    Json(action): Json<PageAction>,
) -> Result<Json<Told>, StatusCode> {
    let perform = move || {
        Transcript::of(&site.session, site.cancellation.clone(), |session| {
            act(&site, session, action)
        })
    };
    let told = tokio::task::spawn_blocking(perform).await;
    told.map(Json)
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

fn act(site: &Site, session: &Session, action: PageAction) -> Result<Vec<String>> {
    let dir = |job: &FocusName| session.job(Some(job.as_str()));
    match action {
        PageAction::Queue { text, autopilot } => {
            let mut options = JobOptions::default();
            options.choices.autopilot = autopilot.then_some(true);
            app::add_tickets::run(session, &text, options)
        }
        PageAction::Land { versions } => {
            ensure!(!versions.is_empty(), "no job is named");
            let names: Vec<_> = versions.keys().map(FocusName::to_string).collect();
            let request = LandRequest {
                shown: Some(versions),
                ..LandRequest::default()
            };
            app::land::unattended(session, &names, &request)
        }
        PageAction::Answer { job, turn, text } => {
            let _alone = locked(&site.taking_a_turn);
            app::answer::run(session, dir(&job)?, &text, Some(&turn))?;
            Ok(says(&job, "has your answer"))
        }
        PageAction::Revise {
            job,
            turn,
            text,
            comments,
        } => {
            let _alone = locked(&site.taking_a_turn);
            let request = ReviseRequest {
                words: text,
                comments,
                shown: Some(turn),
                ..ReviseRequest::default()
            };
            app::revise::run(session, dir(&job)?, request)?;
            Ok(says(&job, "is being revised"))
        }
        PageAction::Steer { job, text } => app::steer::run(session, &dir(&job)?, &text),
        PageAction::Pause { job } => {
            app::pause::run(session, &dir(&job)?, "")?;
            Ok(says(&job, "is paused; calls in flight will finish"))
        }
        PageAction::Resume { job } => app::resume::run(session, &dir(&job)?, false),
        PageAction::Stop { job } => {
            app::stop::run(session, &dir(&job)?)?;
            Ok(says(&job, "is stopped"))
        }
        PageAction::Drop { job } => {
            let details = app::drop::run(session, &dir(&job)?)?.split_off(1);
            Ok([says(&job, "is dropped"), details].concat())
        }
        PageAction::Undrop { job } => app::drop::undo(session, &dir(&job)?),
    }
}

/// The terminal's lines name commands and files, where the page has buttons.
fn says(job: &FocusName, what: &str) -> Vec<String> {
    vec![format!("Job {} {what}.", job.short())]
}
