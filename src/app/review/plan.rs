//! Plans a review: what is left to read, in how many parts, and the lines that tell the user.

use anyhow::Result;

use super::memory::{EarlierReview, Memory};
use super::request::ReviewRequest;
use super::retest;
use super::subject::Subject;
use crate::agent::rules::{RuleSettings, Rules};
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::engine::{CommitId, Stage};
use crate::engine::{Event, Focus, Overlap, Reuse, ReviewSplit, ReviewTarget, Settings};
use crate::workspace::change::Change;
use crate::workspace::parts;
use crate::workspace::standing_files::{StandingFiles, Untracked};
use crate::{agent, report, text};

/// The fewest bytes that a review's prompt needs besides the diff.
const INSTRUCTIONS: usize = 8000;

/// What a review has to read, and what it takes from an earlier review.
pub struct ReviewPlan {
    pub terms: String,
    /// An earlier review that covers the whole change, so that no call is needed.
    pub earlier_result: Option<Focus>,
    /// Why the tests fail now, though they passed in that review.
    pub red_now: Option<String>,
    pub change: ReviewTarget,
    pub findings: Vec<Event>,
    pub lines: Vec<String>,
}

impl ReviewPlan {
    pub fn make(
        session: &Session,
        checkout: &Checkout,
        request: &ReviewRequest,
        subject: &Subject,
        memory: &Memory,
        settings: &Settings,
    ) -> Result<Self> {
        let (repo, span) = (&checkout.repo, &subject.span);
        let rules = rules(session, checkout, subject, settings)?;
        let exclude = [&settings.project.exclude[..], &rules.denied.files].concat();
        let change = Change::whole(repo, span, &exclude)?;
        let stat = change.stat();
        let mut plan = Self {
            terms: memory.terms(settings, &rules)?,
            earlier_result: None,
            red_now: None,
            change: subject.change.clone(),
            findings: vec![],
            lines: vec![report::stat(&stat)],
        };
        let only_named = change.summarised();
        if !only_named.is_empty() {
            let names = text::line(&only_named.join(", "), 600);
            plan.lines
                .push(format!("named to the peers, and not shown: {names}"));
        }
        match memory.earlier(&plan.terms, settings, span)? {
            // Its findings stand until they are ruled on, also if their author fails this time.
            Some(EarlierReview { focus, .. }) if request.again => {
                plan.findings = focus.findings_to_carry(&memory.dismissed_in(&focus), false);
            }
            Some(earlier) => plan.reuse(earlier, memory, stat.files),
            None => {}
        }
        if let Some(earlier) = plan.earlier_result.take() {
            plan.test_again(session, checkout, earlier, &span.to)?;
        }
        if plan.earlier_result.is_some() || request.fix {
            return Ok(plan);
        }
        let division = ReviewSplit {
            part_bytes: part_bytes(checkout, settings)?,
            read_before: plan.change.read_before.clone(),
        };
        plan.change.part_bytes = Some(division.part_bytes);
        let count = parts::divide(repo, span, &exclude, &division)?.len();
        if count > 1 {
            let calls = count * settings.roster.peers.len();
            plan.lines.push(format!(
                "it is too large for one prompt, so it is read in {count} parts: {calls} calls"
            ));
        }
        Ok(plan)
    }

    /// Takes an earlier review's result, with the tests as they are now. Those depend on more than
    /// the tree.
    fn test_again(
        &mut self,
        session: &Session,
        checkout: &Checkout,
        earlier: Focus,
        commit: &CommitId,
    ) -> Result<()> {
        let was_red = earlier.stages().last().is_some_and(Stage::red);
        let ran = retest::run(session, checkout, &earlier, commit)?;
        let is_red = ran.as_ref().is_some_and(|it| !it.passed());
        let was_shown_a_failure_that_is_gone = was_red && !is_red;
        let has_a_new_failure_to_fix = is_red && !was_red && self.change.fix;
        if was_shown_a_failure_that_is_gone || has_a_new_failure_to_fix {
            return Ok(());
        }
        self.red_now = ran.filter(|_| is_red && !was_red).map(|it| it.cause());
        self.lines.push(format!(
            "{} reviewed this same change, so no call is made; --again repeats the review",
            earlier.brief().name
        ));
        self.earlier_result = Some(earlier);
        Ok(())
    }

    fn reuse(&mut self, earlier: EarlierReview, memory: &Memory, files: usize) {
        let EarlierReview {
            focus,
            read,
            common_files,
        } = earlier;
        let dismissed = &memory.dismissed_in(&focus);
        let name = &focus.brief().name;
        let overlap = match common_files {
            Some(common) => Overlap::Files { common, files },
            None => Overlap::Whole,
        };
        match focus.reuse(overlap, self.change.fix, dismissed) {
            Reuse::FindingsForAlpha => {
                self.findings = focus.findings_to_carry(dismissed, true);
                self.lines
                    .push(format!("alpha starts from the findings of {name}"));
            }
            Reuse::Result => self.earlier_result = Some(focus),
            Reuse::ReadTheRest { files_read } => {
                self.findings = focus.findings_to_carry(dismissed, false);
                self.change.read_before = Some(read);
                let common = text::count(files_read, "file");
                self.lines.push(format!(
                    "{name} reviewed {common} of it, so only the rest is read"
                ));
            }
            Reuse::Nothing => {}
        }
    }
}

/// Reads the rules from the change's base, as the job will.
fn rules(
    session: &Session,
    checkout: &Checkout,
    subject: &Subject,
    settings: &Settings,
) -> Result<Rules> {
    let Checkout {
        repo, project, env, ..
    } = checkout;
    let files = StandingFiles::at(repo, &subject.span.from, Untracked::InTheCommit)?;
    let settings = RuleSettings::by(
        &settings.project,
        &settings.roster,
        &session.subfolder_of(project),
    );
    Ok(Rules::read(&files, &repo.root(), &settings, env))
}

/// Returns how many bytes of diff fit in one part. A quarter of the smallest prompt is left for
/// guidelines, test output and earlier findings.
fn part_bytes(checkout: &Checkout, settings: &Settings) -> Result<usize> {
    let mut room = usize::MAX;
    for peer in &settings.roster.peers {
        let vendor = agent::vendor(&peer.cli)?;
        room = room.min(
            vendor
                .profile(peer, &checkout.env)?
                .room(peer, vendor.facts()),
        );
    }
    Ok((room / 4 * 3).saturating_sub(INSTRUCTIONS).max(room / 4))
}
