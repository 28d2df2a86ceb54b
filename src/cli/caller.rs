//! Who is running this command.

use anyhow::{Result, ensure};

/// An agent may not start jobs, lift gates or grant itself trust.
pub fn refuse_agents(what: &str) -> Result<()> {
    ensure!(
        std::env::var_os("PAIRCODE_AGENT").is_none(),
        "PAIRCODE_AGENT is set, and an agent of paircode's may not {what}; run this from your own \
         shell"
    );
    Ok(())
}
