//! Separates what a model copied from its prompt from what it said itself.

use crate::engine::letters;
use crate::text;

/// The length above which an echo of the prompt is removed. A shorter prompt could appear in a
/// reply by chance.
const SHORTEST_ECHO: usize = 100;
/// The fewest letters and digits that count as a quote of the work.
const SHORTEST_QUOTE: usize = 16;

/// A prompt, prepared for recognizing its parts in a reply.
pub struct EchoedPrompt {
    as_echoed: String,
    /// The prompt's own words, without white space.
    instructions: String,
    /// The work that the prompt quotes.
    work: String,
}

impl EchoedPrompt {
    pub fn new(prompt: &str) -> Self {
        let mut instructions = String::new();
        let mut work = String::new();
        let mut open: Option<(&str, &str)> = None;
        for line in prompt.lines() {
            let label = line.trim_start_matches('~');
            match open {
                Some((fence, _)) if line == fence => open = None,
                Some((_, "work" | "diff" | "reply")) => work.extend([line, "\n"]),
                Some(_) => {}
                None if line.starts_with("~~~~") => {
                    open = Some((&line[..line.len() - label.len()], label))
                }
                None => instructions.extend(line.split_whitespace()),
            }
        }
        Self {
            as_echoed: text::clean(prompt).trim().into(),
            instructions,
            work,
        }
    }

    pub fn after_echo<'a>(&self, reply: &'a str) -> &'a str {
        match reply.rsplit_once(&self.as_echoed) {
            Some((_, after)) if self.as_echoed.len() > SHORTEST_ECHO => after,
            _ => reply,
        }
    }

    /// Returns whether this block is a copy of an example in the prompt.
    pub fn has_example(&self, block: &str) -> bool {
        self.instructions
            .contains(&block.split_whitespace().collect::<String>())
    }

    pub fn work_has(&self, quote: &str) -> bool {
        let quote = letters(quote);
        quote.len() >= SHORTEST_QUOTE && letters(&self.work).contains(&quote)
    }
}
