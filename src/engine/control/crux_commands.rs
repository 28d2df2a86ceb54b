//! The user's side of a crux: clarifying it and deciding it, by command or by editing its file.

use std::collections::BTreeSet;

use crate::engine::agents::reply::CruxOutcome;
use crate::engine::event::Event;
use crate::engine::ids::FindingId;
use crate::engine::input::{CruxFile, CruxFiles, CruxRuling, Refusal};
use crate::engine::ledger::{Attestation, Choice, Decision, Synthesis};
use crate::engine::settings::choices::ask_for_trust;
use crate::engine::state::focus::Focus;
use crate::text;

/// A crux that is written up and undecided, and its file as it is now.
struct Pending<'a> {
    drawn: &'a Synthesis,
    file: &'a CruxFile,
}

fn pending<'a>(
    focus: &'a Focus,
    id: FindingId,
    files: &'a CruxFiles,
) -> Result<Pending<'a>, Refusal> {
    let Some(crux) = focus
        .ledger
        .get(id)
        .and_then(|finding| finding.crux.as_ref())
    else {
        return Err(Refusal(format!(
            "{id} is not a crux; `paircode crux list` shows them"
        )));
    };
    if let Some(Decision { choice, .. }) = &crux.decision {
        return Err(Refusal(format!(
            "{id} is already {choice}; decisions bind, so change course with `paircode drive \
             --continue \"…\"`"
        )));
    }
    let (Some(drawn), Some(file)) = (&crux.drawn, files.get(&id)) else {
        return Err(Refusal(format!(
            "the agents are still writing up {id}; try again when JOURNEY.md says it is ready for \
             you"
        )));
    };
    Ok(Pending { drawn, file })
}

/// Refuses settings that the user has not trusted. A clarification makes calls even in a job that
/// has ended, where no hold would stop them.
pub fn require_trust(focus: &Focus, allowed: &BTreeSet<String>) -> Result<(), Refusal> {
    let untrusted = focus.settings.untrusted(allowed);
    if untrusted.is_empty() {
        Ok(())
    } else {
        Err(Refusal(ask_for_trust(&untrusted)))
    }
}

pub fn clarify(
    focus: &Focus,
    id: FindingId,
    words: &str,
    files: &CruxFiles,
) -> Result<Event, Refusal> {
    let Pending { drawn, file } = pending(focus, id, files)?;
    // The file is about to be written anew, so whatever the user put in it goes into their answer.
    let mut rewording = String::new();
    if !file.synthesis.is_empty() && file.synthesis != drawn.text.trim() {
        rewording = format!("My wording of the synthesis: {}", file.synthesis);
    }
    let text = paragraphs(&[&file.response, words, &rewording]);
    if text.is_empty() {
        return Err(Refusal(format!(
            "your answer is empty; give your answer as in `paircode crux clarify {id} \
             \"…\"`, or write it in the file"
        )));
    }
    Ok(Event::CruxClarified { finding: id, text })
}

pub fn decide(focus: &Focus, ruling: &CruxRuling, files: &CruxFiles) -> Result<Event, Refusal> {
    let CruxRuling { id, choice, .. } = *ruling;
    let pending = pending(focus, id, files)?;
    check_ruling(ruling, &pending)?;
    let Pending { drawn, file } = pending;
    let own_words = paragraphs(&[&file.response, &ruling.words]);
    let proposal = match choice {
        Choice::Rejected => {
            format!(
                "The human rejects this proposal, and it is not to be carried out: {}",
                file.synthesis
            )
        }
        Choice::Accepted | Choice::Attested | Choice::Answered => file.synthesis.clone(),
    };
    let text = paragraphs(&[&proposal, &own_words]);
    if text.is_empty() {
        return Err(Refusal(format!(
            "{id} has no synthesis to accept; say what you decide, as in `paircode crux accept \
             {id} \"…\"`"
        )));
    }
    let both_stand_behind_it = matches!(
        drawn.outcome,
        CruxOutcome::Converged | CruxOutcome::PartialOverlap
    );
    let attestation = match choice {
        Choice::Accepted
            if both_stand_behind_it && file.hash == drawn.hash && own_words.is_empty() =>
        {
            Attestation::Bilateral
        }
        Choice::Attested => Attestation::NoDialog,
        _ => Attestation::WithContext,
    };
    let path = (choice == Choice::Accepted).then(|| decision_path(focus, ruling, file));
    let decision = Decision {
        choice,
        attestation,
        text,
        file: path,
        is_a_record: ruling.folder.is_none() && !focus.is_plain(),
        stale: !file.stale_citations.is_empty(),
        keeps_the_work: choice == Choice::Attested
            && own_words.is_empty()
            && file.hash == drawn.hash,
    };
    Ok(Event::CruxDecided {
        finding: id,
        decision,
    })
}

fn check_ruling(ruling: &CruxRuling, pending: &Pending) -> Result<(), Refusal> {
    let id = ruling.id;
    let outcome = pending.drawn.outcome;
    let aligned = outcome == CruxOutcome::AlreadyAligned;
    match ruling.choice {
        Choice::Accepted if aligned => Err(Refusal(format!(
            "{id} is already_aligned, so there is nothing to accept; confirm it with `paircode \
             crux attest {id}`"
        ))),
        Choice::Attested if !aligned => Err(Refusal(format!(
            "{id} is {outcome}, and only an already_aligned crux can be attested; use `paircode \
             crux accept {id}`"
        ))),
        _ if ruling.force => Ok(()),
        _ if !pending.file.stale_citations.is_empty() => Err(Refusal(format!(
            "files that {id} cites have changed since ({}); look again, then use --force, or \
             `paircode crux clarify {id}`",
            pending.file.stale_citations.join(", ")
        ))),
        _ => Ok(()),
    }
}

fn decision_path(focus: &Focus, ruling: &CruxRuling, file: &CruxFile) -> String {
    let folder = ruling
        .folder
        .as_deref()
        .unwrap_or("converged")
        .trim_end_matches('/');
    let topic = focus.brief.name.slug();
    format!("{folder}/{topic}/{}__{}.md", ruling.id, file.slug)
}

fn paragraphs(parts: &[&str]) -> String {
    let said = parts
        .iter()
        .map(|part| part.trim())
        .filter(|part| !part.is_empty());
    text::clean(&text::list(said, "\n\n"))
}

fn undecided<'a>(
    focus: &'a Focus,
    files: &'a CruxFiles,
) -> impl Iterator<Item = (FindingId, &'a CruxFile)> {
    let files_by_id = files.iter().map(|(id, file)| (*id, file));
    files_by_id.filter(|(id, _)| pending(focus, *id, files).is_ok())
}

/// Returns the decisions that the user made by setting `status:` in a crux's file.
pub fn take_statuses(focus: &Focus, files: &CruxFiles) -> Result<Vec<Event>, Refusal> {
    let mut events = vec![];
    for (id, file) in undecided(focus, files) {
        if let Some(choice) = file.status {
            let ruling = CruxRuling {
                id,
                choice,
                words: String::new(),
                folder: None,
                force: false,
            };
            events.push(decide(focus, &ruling, files)?);
        }
    }
    Ok(events)
}

/// Takes the user's edits of crux files before a job goes on. A status is a decision, and a
/// response alone is a clarification.
pub fn take_edited_files(focus: &Focus, files: &CruxFiles) -> Result<Vec<Event>, Refusal> {
    let mut events = take_statuses(focus, files)?;
    for (id, file) in undecided(focus, files) {
        if file.status.is_none() && !file.response.is_empty() {
            events.push(clarify(focus, id, "", files)?);
            events.push(Event::Steered {
                text: format!("On {id}: {}", file.response),
            });
        }
    }
    Ok(events)
}
