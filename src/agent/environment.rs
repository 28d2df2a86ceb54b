//! The environment that agents run in.

use crate::store::env::{Env, is_for_paircode};

/// Returns the job's environment without the variables that tell a CLI that it runs inside another,
/// and without the secrets that only paircode may know.
pub fn environment(env: &Env) -> Env {
    const NAMES: &[&str] = &[
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_ENV_FILE",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_CHILD_SESSION",
        "AI_AGENT",
        "CODEX_THREAD_ID",
        "CODEX_SESSION_ID",
        "CODEX_CI",
        "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
        "GEMINI_CLI",
        "OPENCODE",
        "OPENCODE_PID",
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "OLDPWD",
    ];
    const PREFIXES: &[&str] = &[
        "CLAUDE_CODE_MESSAGING_",
        "CLAUDE_CODE_SESSION_",
        "CODEX_SANDBOX",
        "GEMINI_CLI_IDE_",
    ];
    let mut env = env.clone();
    env.0.retain(|name, _| {
        let tells_of_nesting =
            NAMES.contains(&name.as_str()) || PREFIXES.iter().any(|it| name.starts_with(it));
        !tells_of_nesting && !is_for_paircode(name)
    });
    env
}
