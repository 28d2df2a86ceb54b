//! `crux`.

use anyhow::Result;

use super::args::{CruxAction, RulingArgs};
use super::print;
use crate::app::{Session, crux};
use crate::engine::{Choice, CruxRuling, Finding};
use crate::store::FocusDir;
use crate::{report, text};

pub fn run(session: &Session, dir: &FocusDir, action: CruxAction) -> Result<()> {
    let decide = |choice, args: RulingArgs, folder| {
        let ruling = CruxRuling {
            id: args.id,
            choice,
            words: args.text.join(" "),
            folder,
            force: args.force,
        };
        crux::decide(session, dir, ruling)
    };
    let lines = match action {
        CruxAction::List => list(dir)?,
        CruxAction::Show { id } => vec![crux::show(dir, id)?],
        CruxAction::Clarify { id, text } => {
            let mut clarified = crux::clarify(session, dir, id, text.join(" "))?;
            clarified
                .lines
                .extend(clarified.finding.as_ref().and_then(line));
            clarified.lines
        }
        CruxAction::Accept { ruling, dir } => decide(Choice::Accepted, ruling, dir)?,
        CruxAction::Reject(ruling) => decide(Choice::Rejected, ruling, None)?,
        CruxAction::Attest(ruling) => decide(Choice::Attested, ruling, None)?,
        CruxAction::Sync => crux::sync(session, dir)?,
    };
    print::lines(&lines);
    Ok(())
}

fn list(dir: &FocusDir) -> Result<Vec<String>> {
    let findings = crux::list(dir)?;
    if findings.is_empty() {
        return Ok(vec![format!("{} has no crux", dir.name)]);
    }
    Ok(findings.iter().filter_map(line).collect())
}

fn line(finding: &Finding) -> Option<String> {
    let crux = finding.crux()?;
    let outcome = match crux.drawn() {
        Some(drawn) => drawn.outcome.to_string(),
        None => "being written up".into(),
    };
    let status = match crux.decision() {
        Some(decision) => format!("{}, {}", decision.choice, decision.attestation),
        None => "pending".into(),
    };
    let finding = text::unescaped(&report::finding(finding));
    Some(format!("{finding} [{outcome}; {status}]"))
}
