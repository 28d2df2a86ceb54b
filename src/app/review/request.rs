//! What `review` is asked for.

use crate::app::shared::submit::JobOptions;
use crate::engine::Severity;

#[derive(Default)]
pub struct ReviewRequest {
    /// What the change is meant to do. The first word may be a range, such as `main..topic`.
    pub intent: Vec<String>,
    /// Review everything since this revision.
    pub base: Option<String>,
    /// Review up to this revision, and leave the checkout alone.
    pub head: Option<String>,
    pub pull_request: Option<u64>,
    /// Run the tests for a range or a pull request too.
    pub run_tests: bool,
    /// Let alpha answer the findings, and edit the project.
    pub fix: bool,
    /// Review the whole change, even the parts that have been reviewed before.
    pub again: bool,
    /// The review fails only for a finding that is at least this severe.
    pub fail_on: Option<Severity>,
    pub options: JobOptions,
}
