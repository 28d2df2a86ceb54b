//! Splits a reply into its prose and its block, reading the block as models really write it.

mod block;
mod locate;
#[cfg(test)]
mod tests;

use crate::engine::{Block, Failure, FailureKind, Reply};
use crate::text::{self, pattern};

/// `prompt` is what the agent was sent. `forced` says that a schema made the model produce a block.
pub fn parse(text: &str, prompt: &str, forced: bool) -> Result<Reply, Failure> {
    let prompt_as_echoed = text::clean(prompt);
    let text = match text.rsplit_once(prompt_as_echoed.trim()) {
        Some((_, after)) if prompt.len() > 100 => after,
        _ => text,
    };
    let Some((range, value)) = locate::last_block(text, block::is_meant) else {
        let prose = Some(text.trim().to_owned()).filter(|prose| !prose.is_empty());
        return prose
            .map(|prose| Reply { prose, ..Reply::default() })
            .ok_or_else(|| Failure::new(FailureKind::BadReply, "it only echoed the prompt"));
    };
    let (instructions, quoted) = split_prompt(prompt);
    if squeezed(&instructions).contains(&squeezed(&value.source)) {
        return Ok(Reply { prose: text.trim().into(), ..Reply::default() });
    }
    let prose =
        format!("{}\n\n{}", text[..range.start].trim_end(), text[range.end..].trim_start()).trim().to_owned();
    let mut block = block::read(&value.json);
    if block.findings.as_ref().is_some_and(Vec::is_empty) && block.unreviewed.is_none() {
        block.unreviewed = doubt(&block, &prose, forced.then(|| block::quote(&value.json)), &quoted);
    }
    if forced && block.halts() && block.summary.is_empty() {
        // The schema made it pick some word. Only a reason shows that it meant to end the job.
        block.outcome = None;
    }
    Ok(Reply { prose, block: Some(block), patch: None })
}

/// Why a review that finds nothing should not be believed.
fn doubt(block: &Block, prose: &str, quote: Option<String>, quoted: &str) -> Option<String> {
    let blind = pattern!(
        r"(?i)\b(could not|couldn.t|cannot|can.t|unable to|not able to|do not|don.t) (see|read|open|access|find) (a|any|the|your) (diff|work|draft|document|request|change|plan)s?\s*([.,;:!]|$|to review|so\b|because\b|in (the|your) (prompt|message))"
    );
    if blind.is_match(prose) || blind.is_match(&block.checked) {
        return Some("it said that it could not see the work".into());
    }
    // A schema gets a well-formed block out of any model, so the block alone shows nothing.
    let quote = crate::engine::letters(&quote?);
    (quote.len() < 16 || !crate::engine::letters(quoted).contains(&quote))
        .then(|| "it found nothing, and could not quote the work".into())
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// A prompt's own words, and the work that it quotes.
fn split_prompt(prompt: &str) -> (String, String) {
    let (mut instructions, mut work) = (String::new(), String::new());
    let mut open: Option<(&str, &str)> = None;
    for line in prompt.lines() {
        let label = line.trim_start_matches('~');
        match open {
            Some((fence, _)) if line == fence => open = None,
            Some((_, "work" | "diff" | "reply")) => work.extend([line, "\n"]),
            Some(_) => {}
            None if line.starts_with("~~~~") => open = Some((&line[..line.len() - label.len()], label)),
            None => instructions.extend([line, "\n"]),
        }
    }
    (instructions, work)
}
