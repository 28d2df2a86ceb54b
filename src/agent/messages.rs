//! Picks which of a call's messages are its reply. Usually that is the last one. If the work came
//! before a tool call and only a sign-off follows, the reply starts at the work.

use std::collections::VecDeque;

use super::output::{CallMetadata, REPLY_LIMIT};
use crate::text::pattern;

/// The length above which a message with no heading and no block may be the work. A shorter one is
/// a remark before a tool call.
const SUBSTANTIAL: usize = 400;

/// The messages that an agent wrote during one call.
#[derive(Default)]
pub struct Messages {
    earlier: VecDeque<String>,
    current: String,
}

impl Messages {
    /// Adds to the message that is being written.
    pub fn push(&mut self, text: &str) {
        if self.current.len() <= REPLY_LIMIT {
            self.current.push_str(text);
        }
    }

    /// Ends the current message. What follows is another one.
    pub fn close(&mut self) {
        let message = std::mem::take(&mut self.current);
        if message.trim().is_empty() {
            return;
        }
        self.earlier.push_back(message);
        while self.earlier.iter().map(String::len).sum::<usize>() > 3 * REPLY_LIMIT {
            self.earlier.pop_front();
        }
    }

    pub fn push_whole(&mut self, message: &str) {
        self.close();
        self.push(message);
        self.close();
    }

    pub fn ends_with(&self, message: &str) -> bool {
        let last = self.earlier.back().map(|last| last.trim());
        last.is_some_and(|last| last.ends_with(message.trim()))
    }

    /// Returns the message that holds the work, with all the messages after it.
    pub fn reply(mut self, heard: &mut CallMetadata) -> String {
        self.close();
        let Some(last) = self.earlier.pop_back() else {
            return String::new();
        };
        let candidates = self.earlier.iter().enumerate();
        let work = candidates
            .filter(|(_, message)| is_the_work(message, &last))
            .max_by_key(|(_, message)| message.len());
        let start = work.map_or(self.earlier.len(), |(index, _)| index);
        let mut kept: Vec<_> = self.earlier.drain(start..).collect();
        heard.block_came_early = !has_block(&last) && kept.iter().any(|it| has_block(it));
        kept.push(last);
        kept.join("\n\n")
    }
}

fn has_block(message: &str) -> bool {
    pattern!(r#"(?i)```json|"(findings|verdict)"\s*:"#).is_match(message)
}

fn has_heading(message: &str) -> bool {
    pattern!(r"(?m)^#{1,4} \S").is_match(message)
}

fn is_the_work(earlier: &str, last: &str) -> bool {
    if has_block(earlier) && !has_block(last) {
        return true;
    }
    match (has_heading(earlier), has_heading(last)) {
        // The last message is a new version of the earlier one, unless it is only a summary.
        (true, true) => earlier.len() > 3 * last.len(),
        (true, false) => earlier.len() > last.len(),
        // Plain prose before a message with a block is only thinking aloud.
        (false, false) => earlier.len() > last.len().max(SUBSTANTIAL) && !has_block(last),
        (false, true) => false,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const PLAN: &str = "# Plan\n\nFirst change the parser, and then its callers, with a test each.";
    const NO: &str = "```json\n{\"verdict\": \"disagree\"}\n```";

    #[rstest]
    #[case::a_remark_goes(&["I will look.", "It is 4."], 1)]
    #[case::a_sign_off_follows(&["I will look.", PLAN, "One more look.", "Done."], 1)]
    #[case::only_the_block_follows(&[PLAN, NO], 0)]
    #[case::a_verdict_stays(&[NO, "I have looked again, and what I said above is all there is."], 0)]
    #[case::a_new_version_replaces(&[PLAN, "# Plan\n\nChange the parser alone."], 1)]
    #[case::long_prose_is_work(&[&"A finding. ".repeat(50), "That is all."], 0)]
    #[case::musing_is_no_revision(&[&"Let me think. ".repeat(50), NO], 1)]
    fn the_reply_starts_at_the_work(#[case] said: &[&str], #[case] start: usize) {
        let mut messages = Messages::default();
        said.iter().for_each(|it| messages.push_whole(it));
        let reply = messages.reply(&mut CallMetadata::default());
        assert_eq!(reply, said[start..].join("\n\n"));
    }
}
