//! Tells a command from a prompt, and a flag from text that starts with a dash.

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use super::args::{Cli, Command};
use super::exit::Usage;
use crate::text;

/// Scripts may begin an unquoted prompt with one of these, from before it was a command.
const LATER_COMMANDS: &[&str] = &["ask", "queue", "land", "clean", "send", "take"];

pub fn parse(arguments: Vec<OsString>) -> Result<Command> {
    let not_text = |argument: OsString| {
        Usage(format!(
            "{argument:?} is not valid UTF-8; convert it, or give the topic on stdin with `-`"
        ))
    };
    let mut words = arguments
        .into_iter()
        .map(|argument| argument.into_string().map_err(not_text))
        .collect::<Result<Vec<_>, _>>()?;
    let cli = Cli::command();
    let is_command = |word: &str| word == "help" || cli.find_subcommand(word).is_some();
    let bare = match words.first().map(String::as_str) {
        None | Some("--json" | "--all") => {
            words.insert(0, "status".into());
            false
        }
        Some(first) if LATER_COMMANDS.contains(&first) => !fits_its_command(&words),
        Some(first) => !is_command(first) && !["-h", "--help", "-V", "--version"].contains(&first),
    };
    if let [first, second, ..] = &words[..]
        && let Some(flag) = flag_for_job(first, second)
        && words.get(2).is_none_or(|third| third.starts_with('-'))
    {
        Err(Usage(format!(
            "to name a job, run `paircode {first} {flag} {second}`"
        )))?;
    }
    if bare {
        let names: Vec<_> = cli
            .get_subcommands()
            .map(clap::Command::get_name)
            .chain(["help"])
            .filter(|name| !LATER_COMMANDS.contains(name))
            .collect();
        let lone =
            words.get(1).is_none_or(|second| second.starts_with('-')) && !words[0].contains(' ');
        let acts_on = |meant: &str| {
            cli.find_subcommand(meant).is_some_and(|command| {
                words.len() == 2
                    && (meant == "drive" && words[1].contains(' ')
                        || command.find_subcommand(&words[1]).is_some())
            })
        };
        if let Some(meant) = text::closest(&words[0], &names).filter(|meant| lone || acts_on(meant))
        {
            Err(Usage(format!(
                "unknown command \"{0}\"; did you mean \"{meant}\"? To use it as a topic, run \
                 `paircode drive {0}`",
                words[0]
            )))?;
        }
        words.splice(0..0, ["drive".into(), "--bare".into()]);
    }
    if let Some(command) = cli.find_subcommand(&words[0])
        && words.iter().all(|word| word != "--")
    {
        words = dashed_text_last(words, command);
    }
    Cli::try_parse_from(["paircode".into()].into_iter().chain(words))
        .map(|cli| cli.command)
        .map_err(|error| {
            if !error.use_stderr()
                || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            {
                error.exit();
            }
            Usage(one_sentence(&error)).into()
        })
}

/// The flag that `command` wants before `word`, if that looks like the name of a job.
fn flag_for_job(command: &str, word: &str) -> Option<&'static str> {
    match command {
        "land" | "clean" | "send" => text::pattern!(r"^(focus-\d+\S*|\d+)$")
            .is_match(word)
            .then_some("--focus"),
        "take" => text::pattern!(r"^(\S+-)?[0-9a-f]{8}$")
            .is_match(word)
            .then_some("--job"),
        _ => None,
    }
}

fn fits_its_command(words: &[String]) -> bool {
    let parsed = Cli::try_parse_from(
        ["paircode"]
            .into_iter()
            .chain(words.iter().map(String::as_str)),
    );
    let is_dashed_text =
        words[0] == "ask" && words.len() == 2 && words[1].contains(char::is_whitespace);
    is_dashed_text
        || !parsed.is_err_and(|error| error.kind() == clap::error::ErrorKind::UnknownArgument)
}

/// No flag has a space in it, so `"-v is ignored"` is text, and goes after a `--`.
fn dashed_text_last(words: Vec<String>, command: &clap::Command) -> Vec<String> {
    let flags: Vec<_> = command
        .get_arguments()
        .filter_map(|argument| Some(format!("--{}=", argument.get_long()?)))
        .collect();
    let is_text = |word: &String| {
        word.starts_with('-')
            && word.contains(char::is_whitespace)
            && !flags.iter().any(|flag| word.starts_with(flag))
    };
    let (text, mut rest): (Vec<_>, Vec<_>) = words.into_iter().partition(is_text);
    if !text.is_empty() {
        rest.push("--".into());
    }
    rest.into_iter().chain(text).collect()
}

/// The cause and the first tip, without the usage block.
fn one_sentence(error: &clap::Error) -> String {
    let whole = error.render().to_string();
    let mut paragraphs = whole.trim_start_matches("error: ").split("\n\n");
    let cause = text::line(paragraphs.next().unwrap_or_default(), 300);
    let tip = paragraphs
        .next()
        .and_then(|tips| tips.trim().lines().next()?.strip_prefix("tip: "));
    match tip {
        Some(tip) => format!("{cause}; {}", text::line(tip, 200)),
        None if cause.contains("; ") || cause.contains("such as") => cause,
        None => format!("{cause}; see `paircode --help`"),
    }
}
