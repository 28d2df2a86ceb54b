//! Each fact that an `Approval` needs, taken away in turn.

use rstest::rstest;

use super::agents::id;
use crate::engine::verdict::approval::{
    Approval, CodeEvidence, Evidence, LastWord, VerifyEvidence, WorkDone,
};
use crate::engine::*;

fn word(peer: &str, stance: Stance, version: usize) -> LastWord {
    LastWord {
        peer: id(peer),
        call: CallId(1),
        stance,
        version: VersionId(version),
        saw_all: true,
    }
}

fn tree(name: &str) -> Option<TreeId> {
    Some(TreeId(name.into()))
}

fn complete() -> Evidence {
    Evidence {
        version: VersionId(2),
        last_words: vec![word("a", Stance::Approve, 2)],
        open: vec![],
        disputed: vec![],
        overruled: vec![],
        alpha_unclear: false,
        code: Some(CodeEvidence {
            checkpoint: tree("one"),
            on_disk: tree("one"),
            verify: VerifyEvidence::Ran(CheckStatus::Green),
            rewritten_by_verify: vec![],
            blanked: vec![],
            conflict_marks: vec![],
            work: Some(WorkDone::Change),
        }),
    }
}

fn code(evidence: &mut Evidence) -> &mut CodeEvidence {
    evidence.code.as_mut().unwrap()
}

#[rstest]
#[case(|it: &mut Evidence| it.last_words.clear(), Shortfall::NoYes)]
#[case(|it: &mut Evidence| it.last_words[0].stance = Stance::Silent, Shortfall::NoYes)]
#[case(|it: &mut Evidence| it.last_words[0].version = VersionId(1), Shortfall::NoYes)]
#[case(|it: &mut Evidence| it.last_words[0].saw_all = false, Shortfall::NoYes)]
#[case(|it: &mut Evidence| it.last_words.push(word("b", Stance::Object, 2)), Shortfall::Objection(id("b")))]
#[case(|it: &mut Evidence| it.last_words.push(word("b", Stance::Unclear, 1)), Shortfall::UnclearReview(id("b")))]
#[case(|it: &mut Evidence| it.open.push(FindingId(1)), Shortfall::OpenFinding(FindingId(1)))]
#[case(|it: &mut Evidence| it.disputed.push(FindingId(1)), Shortfall::Dispute(FindingId(1)))]
#[case(|it: &mut Evidence| it.alpha_unclear = true, Shortfall::UnclearAlpha)]
#[case(|it: &mut Evidence| code(it).on_disk = tree("other"), Shortfall::TreeNotSeen)]
#[case(|it: &mut Evidence| code(it).on_disk = None, Shortfall::TreeNotSeen)]
#[case(|it: &mut Evidence| code(it).checkpoint = None, Shortfall::TreeNotSeen)]
#[case(|it: &mut Evidence| code(it).verify = VerifyEvidence::NotYet, Shortfall::Untested)]
#[case(|it: &mut Evidence| code(it).verify = VerifyEvidence::Ran(CheckStatus::Red), Shortfall::Red)]
#[case(|it: &mut Evidence| code(it).verify = VerifyEvidence::Ran(CheckStatus::NotRun), Shortfall::Red)]
#[case(|it: &mut Evidence| code(it).rewritten_by_verify.push("a".into()), Shortfall::VerifyRewrites(vec!["a".into()]))]
#[case(|it: &mut Evidence| code(it).blanked.push("a".into()), Shortfall::Secret(vec!["a".into()]))]
#[case(|it: &mut Evidence| code(it).work = None, Shortfall::NoWork)]
fn there_is_no_approval_without_it(#[case] spoil: fn(&mut Evidence), #[case] shortfall: Shortfall) {
    let mut evidence = complete();
    spoil(&mut evidence);
    assert_eq!(Approval::earn(&evidence), Err(shortfall));
}

#[rstest]
#[case::as_it_is(|_: &mut Evidence| {})]
#[case::a_document(|it: &mut Evidence| it.code = None)]
#[case::no_test_command(|it: &mut Evidence| code(it).verify = VerifyEvidence::NoCommand)]
#[case::a_no_to_an_earlier_version(|it: &mut Evidence| it.last_words.push(word("b", Stance::Object, 1)))]
#[case::a_peer_that_takes_no_side(|it: &mut Evidence| it.last_words.push(word("b", Stance::Silent, 2)))]
fn an_approval_names_those_who_said_yes(#[case] change: fn(&mut Evidence)) {
    let mut evidence = complete();
    change(&mut evidence);
    assert_eq!(
        Approval::earn(&evidence)
            .unwrap()
            .approvers()
            .collect::<Vec<_>>(),
        [&id("a")]
    );
}

#[test]
fn the_word_agreed_in_a_log_claims_nothing_without_its_approval() {
    let mut focus = super::sim::plan(&["a"]).focus;
    focus.apply(
        focus.opened,
        &Event::StageStarted {
            stage: StageKind::Plan,
        },
    );
    focus.apply(
        focus.opened,
        &Event::StageEnded {
            outcome: Outcome::Agreed,
            approval: None,
            shortfall: None,
        },
    );
    focus.apply(
        focus.opened,
        &Event::Ended {
            end: End::Done,
            caveats: vec![],
        },
    );
    assert_eq!(
        (focus.outcome(), focus.agreed()),
        (Outcome::Unreviewed, false)
    );
}
