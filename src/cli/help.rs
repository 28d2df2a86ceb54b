//! The program's help. `--help` has the daily commands, and `help --all` has every one.

use clap::{Command, CommandFactory};

use super::args::Cli;

const DAILY: &[&str] = &[
    "queue", "list", "show", "answer", "revise", "drop", "land", "web", "drive", "review", "doctor",
];

const ONE_SCREEN: &str = "\
Tickets go in at night. In the morning you land each, or decide on it.

Usage: paircode COMMAND, or paircode \"a prompt of several words\"

{subcommands}

Jobs go by number, as in `paircode land 3`.
`paircode COMMAND --help` has its flags, and `paircode help --all` the rest.
Exit codes: 0 done, 1 error, 2 usage, 3 the job needs you.";

pub fn print(has_every_command: bool) {
    let mut command = if has_every_command {
        Cli::command()
    } else {
        with_only_the_daily_commands()
    };
    say!("{}", command.render_long_help().to_string().trim_end());
}

fn with_only_the_daily_commands() -> Command {
    let hide_the_rest = |command: Command| {
        let is_daily = DAILY.contains(&command.get_name());
        command.hide(!is_daily)
    };
    Cli::command()
        .mut_subcommands(hide_the_rest)
        .disable_help_subcommand(true)
        .help_template(ONE_SCREEN)
}
