//! `pause`: keeps a job from starting more calls. It writes a gate file, and so needs no daemon.

use anyhow::{Result, ensure};

use super::session::Session;
use super::shared::client::Client;
use super::steer;
use crate::daemon::protocol::JobCommand;
use crate::report::status::Summary;
use crate::store::{FocusDir, files, gates};

const GATE: &str = "HUMAN-GATE.md";

/// Pauses the job, and returns lines for the user. `steering` is added to every later prompt, and
/// may be empty.
pub fn run(session: &Session, dir: &FocusDir, steering: &str) -> Result<Vec<String>> {
    session.refuse_agents("pause it")?;
    steer::check_length(steering)?;
    let name = &dir.name;
    let state = Summary::read(dir).state;
    ensure!(
        state.is_live(),
        "{name} is {state}, so there is nothing to pause"
    );
    let before = files::read_text(&dir.inside(GATE)?, files::SETTINGS_LIMIT)?;
    let before = before.unwrap_or_else(|| gates::content("you ran `paircode pause`", ""));
    let steering = session.env.secrets().redact(steering);
    dir.write(GATE, format!("{}\n{steering}\n", before.trim_end()))?;
    if let Some((client, status)) = Client::find(&session.home)? {
        let mut client = client.up_to_date(session, &status)?;
        client.tell(session.env.clone(), dir, JobCommand::Wake)?;
    }
    let gate = dir.shown(GATE);
    Ok(vec![format!(
        "{name} is paused; calls in flight will finish. To continue, run `paircode resume` or \
         remove {gate}"
    )])
}
