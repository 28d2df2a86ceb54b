//! Splits a reply into its prose and its block, reading the block as models really write it.
//!
//! Replies fail closed: whatever cannot be read for certain is never read as approval.

mod alpha;
mod echo;
mod fields;
mod json;
mod locate;
mod review;
mod signs;
#[cfg(test)]
mod tests;

use self::echo::EchoedPrompt;
use crate::engine::{CallOrder, Failure, FailureKind, Position, Reply, ReplyBlock, Step, Unclear};

/// The kind of reply that a call was asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum ExpectedReply {
    Review,
    /// Alpha's verdict.
    Verdict,
    /// Alpha's account of a change.
    Account,
    /// A document or a short answer. Only its last block is meant for paircode.
    Other,
}

impl ExpectedReply {
    pub fn of(order: &CallOrder) -> Self {
        match (order.agent.is_alpha(), order.step) {
            (false, Step::Review | Step::Final | Step::Repair) => Self::Review,
            (true, Step::Final | Step::Repair) => Self::Verdict,
            _ if order.writes => Self::Account,
            _ => Self::Other,
        }
    }
}

/// What a call was asked, which decides how its reply is read.
pub struct ReplyContext<'a> {
    pub prompt: &'a str,
    pub expected: ExpectedReply,
    /// Set when a schema forced the model to produce a block.
    pub forced: bool,
}

pub fn parse(text: &str, asked: &ReplyContext) -> Result<Reply, Failure> {
    let prompt = EchoedPrompt::new(asked.prompt);
    let text = prompt.after_echo(text).trim();
    if text.is_empty() {
        return Err(Failure::new(
            FailureKind::BadReply,
            "it only echoed the prompt",
        ));
    }
    let mut reply = match asked.expected {
        ExpectedReply::Review => review::read(text, &prompt),
        ExpectedReply::Verdict => alpha::read_verdict(text, &prompt),
        ExpectedReply::Account => alpha::read_account(text, &prompt),
        ExpectedReply::Other => alpha::read(text, &prompt),
    };
    if asked.forced {
        match asked.expected {
            ExpectedReply::Review => review::require_quote(&mut reply, text, &prompt),
            _ => alpha::require_reason_to_halt(&mut reply),
        }
    }
    Ok(reply)
}

/// Marks an approval as unclear, for a reply whose block came before a tool call. What the tool
/// showed may have changed the reviewer's mind.
pub fn doubt_its_approval(mut reply: Reply, text: &str) -> Reply {
    let approves = |block: &&mut ReplyBlock| block.verdict == Some(Position::Agree);
    if let Some(block) = reply.block.as_mut().filter(approves) {
        let why = "it went on working after its verdict";
        block.unclear.get_or_insert(Unclear::Garbled(why.into()));
        reply.prose = text.into();
    }
    reply
}

/// Returns the review that a crashed call printed, if it objects. An objection still counts after a
/// crash, but nothing else from such a call does.
pub fn objection_before_crash(printed: &str, asked: &ReplyContext) -> Option<Reply> {
    if asked.expected != ExpectedReply::Review {
        return None;
    }
    let mut reply = parse(printed, asked).ok()?;
    let block = reply.block.as_mut().filter(|block| block.objects())?;
    block.unreviewed = Some("its program ended badly".into());
    Some(reply)
}
