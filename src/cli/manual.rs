//! `completions` and `man`, both made from the definition of the command line.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::args::Cli;

pub fn completions(shell: clap_complete::Shell) {
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), "paircode", &mut script);
    let _ = std::io::stdout().write_all(&script);
}

/// One page, with every command's options in it.
pub fn man() -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let (main, mut page) = (Man::new(cli.clone()), vec![]);
    main.render_title(&mut page)?;
    main.render_name_section(&mut page)?;
    main.render_synopsis_section(&mut page)?;
    main.render_description_section(&mut page)?;
    let commands = cli
        .get_subcommands()
        .flat_map(|command| [command].into_iter().chain(command.get_subcommands()));
    for command in commands.filter(|command| !command.is_hide_set()) {
        let (man, mut body) = (Man::new(command.clone()), vec![]);
        man.render_description_section(&mut body)?;
        man.render_synopsis_section(&mut body)?;
        man.render_options_section(&mut body)?;
        let body = crate::text::pattern!(r"(?m)^\.SH .*$")
            .replace_all(str::from_utf8(&body)?, ".PP")
            .into_owned();
        write!(
            page,
            ".SH \"{}\"\n{body}",
            command.get_bin_name().unwrap_or_default().to_uppercase()
        )?;
    }
    main.render_extra_section(&mut page)?;
    let _ = std::io::stdout().write_all(&page);
    Ok(())
}
