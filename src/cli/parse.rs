//! Reads the command line. It tells a command from a prompt, and a flag from text that starts with
//! a dash.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use super::args::{Cli, DriveArgs, Verb};
use super::guesses::{self, HOW_TO_PROMPT, is_a_job};
use crate::app::UsageError;
use crate::text;

const FLAGS_OF_THE_PROGRAM: &[&str] = &["-h", "--help", "-V", "--version"];
/// The commands whose `--focus N` may be written as `N`, and that take no other words.
const TAKE_A_JOB: &[&str] = &[
    "clean",
    "diff",
    "log",
    "merge-back",
    "report",
    "resume",
    "send",
    "stats",
    "stop",
];
/// The same, for those that take text after it.
const TAKE_A_JOB_AND_TEXT: &[&str] = &["pause", "steer"];

/// What a command line asks for.
pub enum Invocation {
    Run(Box<Verb>),
    Help { has_every_command: bool },
}

pub fn invocation(arguments: Vec<OsString>) -> Result<Invocation> {
    let words = as_text(arguments)?;
    let as_typed: Vec<_> = words.iter().map(String::as_str).collect();
    Ok(match as_typed[..] {
        ["help" | "-h" | "--help"] => Invocation::Help {
            has_every_command: false,
        },
        ["help" | "-h" | "--help", "--all" | "all"] => Invocation::Help {
            has_every_command: true,
        },
        _ => Invocation::Run(Box::new(verb(words)?)),
    })
}

fn verb(mut words: Vec<String>) -> Result<Verb> {
    let cli = Cli::command();
    match words.first().map(String::as_str) {
        None | Some("--json" | "--all") => words.insert(0, "status".into()),
        Some(first) if first == "help" || FLAGS_OF_THE_PROGRAM.contains(&first) => {}
        Some(first) if cli.find_subcommand(first).is_some() => words = with_flag_for_the_job(words),
        Some(first) if first.starts_with('-') || is_sentence(first) => {
            guesses::refuse_a_quoted_command(&cli, first)?;
            words.splice(0..0, ["drive".into(), "--bare".into()]);
        }
        Some(first) => bail!(guesses::unknown_command(&cli, first)),
    }
    if let Some(command) = cli.find_subcommand(&words[0])
        && words.iter().all(|word| word != "--")
    {
        words = dashed_text_last(words, command);
    }
    let line = ["paircode".into()].into_iter().chain(words);
    let verb = Cli::try_parse_from(line).map_err(help_or_error)?.command;
    if let Verb::Drive(args) = &verb
        && args.bare
        && !says_what_to_do(args)
    {
        bail!(UsageError(format!("there is no prompt. {HOW_TO_PROMPT}")));
    }
    guesses::refuse_ids_as_text(&verb)?;
    Ok(verb)
}

fn as_text(arguments: Vec<OsString>) -> Result<Vec<String>, UsageError> {
    let not_text = |argument: OsString| {
        UsageError(format!(
            "{argument:?} is not valid UTF-8; convert it, or give the topic on stdin with `-`"
        ))
    };
    let words = arguments.into_iter().map(OsString::into_string);
    words.map(|word| word.map_err(not_text)).collect()
}

/// Only several words in one argument are a prompt, so that a mistyped command starts no paid job.
fn is_sentence(argument: &str) -> bool {
    let is_written_without_spaces =
        text::pattern!(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]");
    argument.split_whitespace().count() > 1 || is_written_without_spaces.is_match(argument)
}

/// Whether a line with no command is meant to start a job.
fn says_what_to_do(args: &DriveArgs) -> bool {
    let has_a_prompt = matches!(&args.topic[..], [only] if only == "-" || is_sentence(only));
    has_a_prompt || args.carry_on || args.issue.is_some()
}

/// Turns `stop 3` into `stop --focus 3`.
fn with_flag_for_the_job(mut words: Vec<String>) -> Vec<String> {
    let [command, rest @ ..] = &words[..] else {
        return words;
    };
    let command = command.as_str();
    let is_named = rest.iter().any(|it| it.starts_with("--focus"));
    let flag = match rest {
        _ if is_named => return words,
        [job, ..] if TAKE_A_JOB.contains(&command) && !job.starts_with('-') => "--focus",
        [job, ..] if TAKE_A_JOB_AND_TEXT.contains(&command) && is_a_job(job) => "--focus",
        [job, ..] if command == "take" && !job.starts_with('-') => "--job",
        _ => return words,
    };
    words.insert(1, flag.into());
    words
}

/// Prints the help or the version and exits, if that is what was asked for.
fn help_or_error(error: clap::Error) -> UsageError {
    let lacks_a_command = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if !error.use_stderr() || lacks_a_command {
        error.exit();
    }
    UsageError(one_sentence(&error))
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

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("fix the parser", true)]
    #[case("修复解析器", true)]
    #[case("パーサーを直して", true)]
    #[case("-", true)]
    #[case("parser", false)]
    #[case("ыефегы", false)]
    fn one_argument_starts_a_job_only_if_it_is_a_prompt(
        #[case] argument: &str,
        #[case] starts: bool,
    ) {
        let parsed = verb(vec![argument.into()]);
        assert_eq!(matches!(parsed, Ok(Verb::Drive(_))), starts);
    }
}
