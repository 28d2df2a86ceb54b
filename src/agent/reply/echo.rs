//! Tells what a model copied from its prompt from what it said itself.

use crate::engine::letters;
use crate::text;

/// A prompt shorter than this could turn up in a reply by chance.
const SHORTEST_ECHO: usize = 100;
/// In letters and digits.
const SHORTEST_QUOTE: usize = 16;

pub struct EchoedPrompt {
    as_echoed: String,
    /// The prompt's own words, without white space.
    instructions: String,
    /// The work that it quotes.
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

    /// Whether this block is the prompt's example of one.
    pub fn has_example(&self, block: &str) -> bool {
        self.instructions
            .contains(&block.split_whitespace().collect::<String>())
    }

    pub fn work_has(&self, quote: &str) -> bool {
        let quote = letters(quote);
        quote.len() >= SHORTEST_QUOTE && letters(&self.work).contains(&quote)
    }
}
