//! What is true of a vendor's CLI whoever runs it.

#[derive(Clone, Copy)]
pub struct Facts {
    pub name: &'static str,
    /// The command that installs it, and the one that logs in.
    pub install: &'static str,
    pub login: &'static str,
    /// The version that the tests run.
    pub tested: Option<&'static str>,
    /// The arguments that print its help, and the flags that we need to find there.
    pub help: &'static [&'static str],
    pub flags: &'static [&'static str],
    /// Its program is whatever the user names, so it is not run to learn about it.
    pub is_users_program: bool,
    pub reads_files: bool,
    pub edits: bool,
    /// It has tools that search or fetch, which we switch.
    pub browses: bool,
    pub takes_effort: bool,
    /// It obeys the instruction files in its working folder, and cannot be told not to.
    pub loads_instructions: bool,
    /// It can confine the commands that its model runs, which it does where we cannot.
    pub own_sandbox: bool,
    /// Its output is JSON events, so a long silence means that it hangs.
    pub streams: bool,
    pub last_events: &'static [&'static str],
    /// It can be held to a JSON schema.
    pub takes_schema: bool,
    pub prompt_bytes: usize,
    /// How the names of its own secret variables begin.
    pub keys: &'static [&'static str],
    /// The variables that select an account.
    pub account_vars: &'static [&'static str],
    /// Each of its models has its own quota.
    pub quota_per_model: bool,
    /// It joins the roster by being installed.
    pub detected: bool,
    pub calls_at_once: usize,
}

impl Facts {
    /// What most coding agents are like.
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
