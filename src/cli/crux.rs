//! `crux`. Reading needs no daemon; every change goes through it.

use std::time::Duration;

use anyhow::{Context, Result};

use super::args::{CruxAction, Ruling};
use super::chosen;
use super::client::{self, wait_until};
use crate::daemon::protocol::Command;
use crate::engine::{Choice, CruxRuling, Finding};
use crate::report::{self, crux};
use crate::store::{FocusDir, files};
use crate::text;

pub fn run(dir: &FocusDir, action: CruxAction) -> Result<Vec<String>> {
    let decide = |choice, Ruling { id, text, force }, folder| {
        client::tell(
            dir,
            Command::Decide(CruxRuling {
                id,
                choice,
                words: text.join(" "),
                folder,
                force,
            }),
        )
    };
    match action {
        CruxAction::List => {
            let lines: Vec<_> = chosen::load(dir)?.ledger.iter().filter_map(line).collect();
            Ok(if lines.is_empty() {
                vec![format!("{} has no crux", dir.name)]
            } else {
                lines
            })
        }
        CruxAction::Show { id } => {
            let focus = chosen::load(dir)?;
            let written = focus
                .ledger
                .get(id)
                .and_then(|finding| crux::render(&focus, finding));
            let file = files::read_text(&dir.inside(&crux::path(id))?, 4 * files::SETTINGS_LIMIT)?;
            Ok(vec![file.or(written).with_context(|| {
                format!("{id} is no crux; `paircode crux list` shows them")
            })?])
        }
        CruxAction::Clarify { id, text } => {
            let mut lines = client::tell(
                dir,
                Command::Clarify {
                    id,
                    text: text.join(" "),
                },
            )?;
            let focus = chosen::load(dir)?;
            if focus.end.is_none() {
                lines.push("they will take it up at the end of the stage under way".into());
                return Ok(lines);
            }
            let mut told = None;
            wait_until(
                Duration::from_secs(2 * focus.choices().call_timeout() + 30),
                || {
                    let focus = chosen::load(dir)?;
                    told = focus
                        .ledger
                        .get(id)
                        .filter(|finding| {
                            finding
                                .crux
                                .as_ref()
                                .is_some_and(|crux| crux.drawn.is_some())
                        })
                        .and_then(line);
                    Ok(told.is_some())
                },
            )?;
            Ok(lines.into_iter().chain(told).collect())
        }
        CruxAction::Accept {
            ruling,
            dir: folder,
        } => decide(Choice::Accepted, ruling, folder),
        CruxAction::Reject(ruling) => decide(Choice::Rejected, ruling, None),
        CruxAction::Attest(ruling) => decide(Choice::Attested, ruling, None),
        CruxAction::Sync => client::tell(dir, Command::Sync),
    }
}

fn line(finding: &Finding) -> Option<String> {
    let crux = finding.crux.as_ref()?;
    let outcome = crux
        .drawn
        .as_ref()
        .map_or("being written up".into(), |drawn| drawn.outcome.to_string());
    let status = match &crux.decision {
        Some(decision) => format!("{}, {}", decision.choice, decision.attestation),
        None => "pending".into(),
    };
    Some(format!(
        "{} [{outcome}; {status}]",
        text::unescaped(&report::finding(finding))
    ))
}
