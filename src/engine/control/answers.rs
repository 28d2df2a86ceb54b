//! The user's answers to a job's questions and disputes. One that changes nothing costs no call.

use crate::engine::agents::reply::ReplyBlock;
use crate::engine::event::Event;
use crate::engine::input::{ContinueRequest, Refusal, RequestedFlow};
use crate::engine::ledger::{Attestation, Choice, Decision, Fate, Finding};
use crate::engine::state::focus::Focus;
use crate::engine::state::lifecycle::End;
use crate::engine::state::size::Question;
use crate::engine::state::stage::{Outcome, Stage};
use crate::engine::verdict::approval::Approval;
use crate::engine::words::letters;

/// The whole replies that accept the work as it is, without spaces or punctuation. Any other words
/// go to alpha.
const ASSENT: &[&str] = &[
    "lgtm",
    "shipit",
    "keepit",
    "keepitasitis",
    "asitis",
    "asis",
    "asassumed",
    "keepasis",
    "keepitasis",
    "leaveit",
    "leaveitasitis",
    "leaveitasis",
    "looksgood",
    "looksgoodtome",
];
/// These accept it only where no question is open, since they could be a yes to that.
const NODS: &[&str] = &["ok", "okay", "fine"];
const COURTESIES: &[&str] = &["yes", "thanks", "thankyou", "please"];

/// Returns whether the reply is one of `replies`, perhaps with a polite word: "OK, ship it."
fn is_among(replies: &[&str], text: &str) -> bool {
    let clauses = text.split([',', '.', ';', '!']).map(letters);
    let clauses: Vec<_> = clauses.filter(|it| !it.is_empty()).collect();
    let is_one = |clause: &String| replies.contains(&clause.as_str());
    let is_polite = |clause: &String| [NODS, COURTESIES].concat().contains(&clause.as_str());
    let says_no_more = clauses.iter().all(|it| is_one(it) || is_polite(it));
    !text.contains('?') && clauses.iter().any(is_one) && says_no_more
}

impl Question {
    fn is_confirmed_by(&self, answer: &str) -> bool {
        let plain = |text: &str| text.trim().trim_end_matches('.').to_lowercase();
        let opening = self.assume.split([',', '.', ';', ':']).next();
        let repeats_its_yes_or_no = ["yes", "no"]
            .iter()
            .any(|word| plain(answer) == *word && opening.is_some_and(|it| plain(it) == *word));
        is_among(ASSENT, answer) || plain(answer) == plain(&self.assume) || repeats_its_yes_or_no
    }
}

impl Focus {
    pub fn open_questions(&self) -> impl Iterator<Item = &Question> {
        self.flow.questions.iter().filter(|it| it.answer.is_none())
    }

    /// Returns whether the job has open questions, which nobody is being asked at a terminal.
    pub fn is_unwatched_with_questions(&self) -> bool {
        let is_attended = self.brief.queued.as_ref().is_some_and(|it| it.is_attended);
        !(is_attended && self.awaits_turn()) && self.open_questions().next().is_some()
    }

    /// Returns the reply in which alpha stopped the job, if it did.
    pub fn blocking_reply(&self) -> Option<&ReplyBlock> {
        let last = self
            .stages
            .last()
            .filter(|it| it.outcome == Some(Outcome::Blocked));
        let verdict = self.verdict(last.filter(|_| self.control.end.is_some())?);
        verdict.filter(|it| it.halts())
    }

    /// Returns whether these words, for a job that has built its change, only accept that change.
    pub fn changes_nothing(&self, request: &ContinueRequest, text: &str) -> bool {
        let accepts = if text.is_empty() {
            let was_overruled = |stage: &Stage| {
                stage
                    .approval
                    .as_ref()
                    .is_some_and(Approval::is_by_the_user)
            };
            self.agreed() && self.current_pass().iter().any(was_overruled)
        } else {
            let has_questions = self.open_questions().next().is_some();
            let confirms =
                has_questions && self.open_questions().all(|it| it.is_confirmed_by(text));
            let nods = !has_questions && is_among(NODS, text)
                || !self.has_something_to_answer() && is_among(COURTESIES, text);
            is_among(ASSENT, text) || nods || confirms && self.agreed()
        };
        let asks_for_no_stage = matches!(request.flow, RequestedFlow::Usual);
        accepts && asks_for_no_stage && self.tip().is_some() && self.would_be_agreed_if_kept()
    }

    /// Returns whether these words only say yes, and so give alpha nothing to do.
    pub fn is_a_mere_yes(&self, text: &str) -> bool {
        !self.has_something_to_answer() && is_among(&[ASSENT, NODS, COURTESIES].concat(), text)
    }

    pub fn has_something_to_answer(&self) -> bool {
        let has_questions = self.open_questions().next().is_some();
        let awaits_a_decision = self.has_disputes() || self.blocking_reply().is_some();
        has_questions || awaits_a_decision && self.control.end.is_some()
    }

    /// Refuses a mere yes to a job that asks nothing. That gives alpha nothing to do.
    fn require_something_to_act_on(&self, text: &str) -> Result<(), Refusal> {
        if !self.is_a_mere_yes(text) {
            return Ok(());
        }
        let name = &self.brief.name;
        Err(Refusal(format!(
            "{name} asks nothing, so no agent is called; `paircode show {}` says what it needs",
            name.short()
        )))
    }

    /// Returns the words that close the job's questions and disputes for no call, if any do.
    pub fn words_that_keep_the_work(&self) -> Option<&'static str> {
        let is_open = self.has_disputes() || self.open_questions().next().is_some();
        let can_be_kept = is_open && self.tip().is_some() && self.would_be_agreed_if_kept();
        can_be_kept.then_some("ship it")
    }

    /// Returns whether nothing but its disputes stands between the job and `agreed`.
    fn would_be_agreed_if_kept(&self) -> bool {
        let mut kept = self.clone();
        for event in keep_the_work(self, "") {
            kept.apply(self.updated, &event);
        }
        while let Some(event) = kept.overruling() {
            kept.apply(self.updated, &event);
        }
        kept.agreed()
    }
}

/// Returns the event that gives each open question the answer that `answer_to` has for it.
fn answered(focus: &Focus, mut answer_to: impl FnMut(&Question) -> Option<String>) -> Event {
    let questions = focus.flow.questions.iter();
    let answers = questions.map(|it| it.answer.clone().or_else(|| answer_to(it)));
    Event::Answered {
        answers: answers.collect(),
    }
}

/// Takes one answer for each open question. Those that overturn an assumption also steer the job,
/// so that it is not ready unless an agent has heard them.
pub fn before_the_end(focus: &Focus, answers: &[String]) -> Result<Vec<Event>, Refusal> {
    let mut steering = vec![];
    let mut answers = answers.iter();
    let event = answered(focus, |question| {
        let answer = answers.next().filter(|it| !it.trim().is_empty())?;
        if question.is_confirmed_by(answer) {
            return Some(question.assume.clone());
        }
        let text = format!("On the question \"{}\": {answer}", question.question);
        steering.push(Event::Steered { text });
        Some(answer.clone())
    });
    if focus.control.end == Some(End::Done) && !steering.is_empty() {
        let number = focus.brief.name.short();
        return Err(Refusal(format!(
            "{} has finished meanwhile; give the answer with `paircode answer {number} \"…\"`",
            focus.brief.name
        )));
    }
    Ok([event].into_iter().chain(steering).collect())
}

/// Takes the words as the answer to all that the job has left open. A new pass carries it out.
pub fn after_the_end(focus: &Focus, text: &str) -> Result<Vec<Event>, Refusal> {
    focus.require_something_to_act_on(text)?;
    let answered = answered(focus, |_| Some(text.into()));
    Ok([answered]
        .into_iter()
        .chain(decisions(focus, text, false))
        .collect())
}

/// Confirms every assumption, and decides every dispute for the work as it is.
pub fn keep_the_work(focus: &Focus, text: &str) -> Vec<Event> {
    let answered = answered(focus, |it| {
        Some(it.assume.clone()).filter(|_| !text.is_empty())
    });
    let decided = decisions(focus, "The human keeps the work as it is.", true);
    [answered].into_iter().chain(decided).collect()
}

fn decisions(focus: &Focus, text: &str, keeps_the_work: bool) -> Vec<Event> {
    let decide = |finding: &Finding| Event::CruxDecided {
        finding: finding.id,
        decision: Decision {
            choice: Choice::Answered,
            attestation: Attestation::WithContext,
            text: text.into(),
            file: None,
            is_a_record: false,
            stale: false,
            keeps_the_work,
        },
    };
    focus.ledger.with_fate(Fate::Disputed).map(decide).collect()
}
