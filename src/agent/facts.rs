//! The fixed facts about a vendor's CLI, which are the same for every user.

/// The name, commands and abilities of one vendor's CLI.
#[derive(Clone, Copy)]
pub struct Facts {
    pub name: &'static str,
    /// The command that installs the CLI. `login` is the one that logs in.
    pub install: &'static str,
    pub login: &'static str,
    /// The version of the CLI that paircode's tests run.
    pub tested: Option<&'static str>,
    /// The arguments that print the CLI's help. That help must list all of `flags`.
    pub help: &'static [&'static str],
    pub flags: &'static [&'static str],
    /// Set when the user names the program. It is then never run just to learn about it.
    pub is_users_program: bool,
    pub reads_files: bool,
    pub edits: bool,
    /// Set when the CLI has web search or fetch tools, which paircode turns on and off.
    pub browses: bool,
    pub takes_effort: bool,
    /// Set when the CLI obeys the instruction files in its working folder, with no way to stop it.
    pub loads_instructions: bool,
    /// Set when the CLI can confine its model's commands. It does so where paircode cannot.
    pub own_sandbox: bool,
    /// Set when the output is a stream of JSON events, so that a long silence means a hang.
    pub streams: bool,
    pub last_events: &'static [&'static str],
    /// Set when the CLI can force its reply to match a JSON schema.
    pub takes_schema: bool,
    pub prompt_bytes: usize,
    /// The prefixes of the names of the CLI's own secret variables.
    pub keys: &'static [&'static str],
    /// The variables that select an account.
    pub account_vars: &'static [&'static str],
    /// Set when each model has its own quota.
    pub quota_per_model: bool,
    /// Set when installing the CLI is enough to put it on the roster.
    pub detected: bool,
    pub calls_at_once: usize,
}

impl Facts {
    /// The defaults, which fit most coding agents.
    pub(super) const USUAL: Facts = Facts {
        name: "",
        install: "",
        login: "",
        tested: None,
        help: &["--help"],
        flags: &[],
        is_users_program: false,
        reads_files: true,
        edits: true,
        browses: true,
        takes_effort: true,
        loads_instructions: false,
        own_sandbox: false,
        streams: true,
        last_events: &[],
        takes_schema: false,
        prompt_bytes: 400_000,
        keys: &[],
        account_vars: &[],
        quota_per_model: false,
        detected: true,
        calls_at_once: 4,
    };
}
