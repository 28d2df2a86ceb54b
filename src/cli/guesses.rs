//! What a user may have meant by a command that does not exist. No guess starts a paid job.

use anyhow::{Result, bail};

use super::args::Verb;
use crate::app::UsageError;
use crate::text::{self, pattern};

pub const HOW_TO_PROMPT: &str =
    "A prompt is several words in quotes, as in `paircode \"fix the parser\"`";

/// Words that other tools use, by the command that does that here.
const SYNONYMS: &[(&str, &[&str])] = &[
    ("list", &["ls", "jobs", "tickets", "inbox", "digest"]),
    ("show", &["view", "info", "inspect", "cat", "get"]),
    ("answer", &["reply", "respond", "decide"]),
    ("revise", &["amend", "edit", "redo", "rework"]),
    (
        "drop",
        &[
            "reject", "discard", "delete", "remove", "rm", "abandon", "close",
        ],
    ),
    (
        "land",
        &["merge", "accept", "approve", "ship", "commit", "apply"],
    ),
    ("web", &["ui", "serve", "open", "dashboard"]),
    ("drop --undo", &["undo", "undrop"]),
    ("stop", &["cancel", "abort", "kill"]),
    ("resume", &["continue", "retry", "restart"]),
];

pub fn is_a_job(word: &str) -> bool {
    pattern!(r"^(focus-\d+\S*|#?\d+)$").is_match(word)
}

fn synonym_of(word: &str) -> Option<&'static str> {
    let found = SYNONYMS.iter().find(|(_, others)| others.contains(&word));
    found.map(|(command, _)| *command)
}

/// Returns the error for a line whose first word is no command.
pub fn unknown_command(cli: &clap::Command, first: &str) -> UsageError {
    let mut names: Vec<_> = cli.get_subcommands().map(clap::Command::get_name).collect();
    names.push("help");
    let meant = synonym_of(&first.to_lowercase()).or_else(|| text::closest(first, &names));
    let hint = match meant {
        _ if is_a_job(first) => format!("did you mean `paircode show {}`?", text::line(first, 80)),
        Some(meant) => format!("did you mean \"{meant}\"?"),
        None => "did you mean a prompt? `paircode --help` lists the commands.".into(),
    };
    UsageError(format!(
        "unknown command \"{}\"; {hint} {HOW_TO_PROMPT}",
        text::line(first, 80)
    ))
}

/// Refuses a prompt that is a whole command in quotes, such as `"land 3"` or `"list --all"`.
pub fn refuse_a_quoted_command(cli: &clap::Command, prompt: &str) -> Result<()> {
    let lower = prompt.to_lowercase();
    let mut words = lower.split_whitespace().skip_while(|it| *it == "paircode");
    let first = words.next().unwrap_or_default();
    let command = cli.find_subcommand(first).map(clap::Command::get_name);
    let Some(command) = command.or_else(|| synonym_of(first)) else {
        return Ok(());
    };
    let rest: Vec<_> = words
        .filter(|it| !["job", "jobs", "ticket", "tickets", "and"].contains(it))
        .collect();
    let is_an_argument = |word: &&str| is_a_job(word) || word.starts_with('-') || *word == "all";
    let takes_text = ["answer", "revise", "steer"].contains(&command);
    if rest.iter().all(is_an_argument) || takes_text && rest.first().is_some_and(|it| is_a_job(it))
    {
        bail!(UsageError(format!(
            "that reads as a command; did you mean \"{command}\"? Type it without the quotes"
        )));
    }
    Ok(())
}

/// Refuses a paid command whose text only names jobs or findings.
pub fn refuse_ids_as_text(verb: &Verb) -> Result<()> {
    let are_jobs = |words: &[String]| !words.is_empty() && words.iter().all(|it| is_a_job(it));
    let are_findings =
        |words: &[String]| pattern!(r"(?i)^(F\d+[, ]*)+$").is_match(&words.join(" "));
    let meant = match verb {
        Verb::Drive(args) if are_jobs(&args.topic) && args.carry_on => {
            "`paircode resume N` or `paircode revise N \"…\"`? To give a number as an answer, use `paircode answer N \"…\"`"
        }
        Verb::Drive(args) if are_jobs(&args.topic) && args.issue.is_none() => {
            "`paircode resume N`, or `paircode drive --issue N`?"
        }
        Verb::Revise(args) if are_jobs(&args.text) => {
            "`paircode revise N \"…\"`? It takes one job, and your words"
        }
        Verb::Ask(args) if is_a_job(&args.question) => "`paircode show N`?",
        Verb::Review(args) if args.dismiss.is_empty() && are_findings(&args.intent) => {
            "`paircode review --fix`, which has alpha answer every finding? `--dismiss ID` leaves one out"
        }
        Verb::Review(args) if args.dismiss.is_empty() && are_jobs(&args.intent) => {
            "`paircode show N`, or `paircode review --pr N`?"
        }
        _ => return Ok(()),
    };
    bail!(UsageError(format!(
        "an id says nothing of what to do; did you mean {meant}"
    )))
}
