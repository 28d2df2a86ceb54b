//! Turns flags that several commands share into parts of a request.

use anyhow::Result;

use super::args::{JobFlags, StartFlags, Which, switch};
use crate::agent;
use crate::app::{JobOptions, Session, StartRequest, UsageError};
use crate::engine::Choices;
use crate::store::{FocusDir, focus_file, peers_file};

impl Which {
    pub fn job(&self, session: &Session) -> Result<FocusDir> {
        session.job(self.focus.as_deref())
    }

    /// The job, only if the user has named one.
    pub fn named_job(&self, session: &Session) -> Result<Option<FocusDir>> {
        self.focus.as_ref().map(|_| self.job(session)).transpose()
    }
}

impl StartFlags {
    pub fn request(self) -> StartRequest {
        StartRequest {
            base: self.base,
            after: self.after,
            at: self.at,
        }
    }
}

impl JobFlags {
    pub fn options(&self) -> Result<JobOptions> {
        let ids = self.peers.iter().map(|id| id.trim().to_owned());
        let peers: Vec<_> = ids.filter(|id| !id.is_empty()).collect();
        let choices = Choices {
            autopilot: switch(self.autopilot, self.no_autopilot),
            rounds: self.rounds,
            quiet: self.thorough.then_some(Choices::THOROUGH),
            include: (!peers.is_empty()).then_some(peers),
            alpha: self.alpha()?,
            timeout: self.timeout,
            verify: self.verify.as_deref().map(focus_file::verify),
            budget: self.budget,
            web: self.web.clone().map(|stages| stages.0),
            until: self.until,
            gate: self.gate,
            ..Choices::default()
        };
        Ok(JobOptions {
            choices,
            context: self.context.clone(),
            in_foreground: self.foreground,
        })
    }

    /// Whether to return without following the job. `by_default` holds if no flag says.
    pub fn detaches(&self, by_default: bool) -> bool {
        switch(self.detach, self.no_detach).unwrap_or(by_default && !self.foreground)
    }

    /// `--alpha` and `--alpha-model` as one `CLI:MODEL`.
    fn alpha(&self) -> Result<Option<String>> {
        let Some(model) = &self.alpha_model else {
            return Ok(self.alpha.clone());
        };
        let named = format!("{}:{model}", self.alpha.as_deref().unwrap_or("claude"));
        peers_file::cli_and_model(&named, &agent::names()).map_err(UsageError)?;
        Ok(Some(named))
    }
}
