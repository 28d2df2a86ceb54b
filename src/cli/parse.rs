//! Reads the command line. It tells a command from a prompt, and a flag from text that starts with
//! a dash.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use super::args::{Cli, DriveArgs, Verb};
use crate::app::UsageError;
use crate::text;

const FLAGS_OF_THE_PROGRAM: &[&str] = &["-h", "--help", "-V", "--version"];
const HOW_TO_PROMPT: &str =
    "A prompt is several words in quotes, as in `paircode \"fix the parser\"`";

pub fn verb(arguments: Vec<OsString>) -> Result<Verb> {
    let mut words = as_text(arguments)?;
    let cli = Cli::command();
    match words.first().map(String::as_str) {
        None | Some("--json" | "--all") => words.insert(0, "status".into()),
        Some(first) if first == "help" || FLAGS_OF_THE_PROGRAM.contains(&first) => {}
        Some(first) if cli.find_subcommand(first).is_some() => refuse_job_without_flag(&words)?,
        Some(first) if first.starts_with('-') || is_sentence(first) => {
            words.splice(0..0, ["drive".into(), "--bare".into()]);
        }
        Some(first) => bail!(unknown_command(&cli, first)),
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

fn unknown_command(cli: &clap::Command, word: &str) -> UsageError {
    let mut names: Vec<_> = cli.get_subcommands().map(clap::Command::get_name).collect();
    names.push("help");
    let hint = match text::closest(word, &names) {
        Some(meant) => format!("did you mean \"{meant}\"?"),
        None => "`paircode --help` lists the commands.".into(),
    };
    let word = text::line(word, 80);
    UsageError(format!(
        "unknown command \"{word}\"; {hint} {HOW_TO_PROMPT}"
    ))
}

/// Refuses `land 3`, with the flag that it lacks.
fn refuse_job_without_flag(words: &[String]) -> Result<()> {
    if let [command, job, rest @ ..] = words
        && let Some(flag) = flag_for_job(command, job)
        && rest.first().is_none_or(|next| next.starts_with('-'))
    {
        bail!(UsageError(format!(
            "to name a job, run `paircode {command} {flag} {job}`"
        )));
    }
    Ok(())
}

/// Prints the help or the version and exits, if that is what was asked for.
fn help_or_error(error: clap::Error) -> UsageError {
    let lacks_a_command = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
    if !error.use_stderr() || lacks_a_command {
        error.exit();
    }
    UsageError(one_sentence(&error))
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
