use proptest::prelude::*;
use rstest::rstest;

use super::{ExpectedReply, ReplyContext, parse};
use crate::engine::{Advice, FindingId, Reply, ReplyBlock, Severity, Stance, Unclear};

const PROMPT: &str = "# Review\n\nFind what is wrong with the work that is quoted below, and end \
                      with:\n\n```json\n{\"findings\": [], \"checked\": \
                      \"<what>\"}\n```\n\n~~~~work\nRetry every request three times.\n~~~~\n";

fn read(text: &str, expected: ExpectedReply) -> Reply {
    parse(
        text,
        &ReplyContext {
            prompt: PROMPT,
            expected,
            forced: false,
        },
    )
    .unwrap()
}

fn forced(text: &str, expected: ExpectedReply) -> ReplyBlock {
    parse(
        text,
        &ReplyContext {
            prompt: PROMPT,
            expected,
            forced: true,
        },
    )
    .unwrap()
    .block
    .unwrap()
}

fn block(text: &str) -> Option<ReplyBlock> {
    read(text, ExpectedReply::Review).block
}

fn stance(text: &str) -> Option<Stance> {
    block(text).map(|block| block.stance())
}

const YES: &str = r#"{"findings": [], "verdict": "agree"}"#;

#[rstest]
#[case("Prose.\n```json\n{\"findings\": [{\"severity\": \"blocker\", \"title\": \"T\"}]}\n```")]
#[case(
    "Prose.\n```JSON\n{\"Findings\": [{\"Severity\": \"BLOCKER\", \"Title\": \"T\", \"extra\": \
     1,},],}\n```\nHope that helps!"
)]
#[case("Prose. {\"findings\": [{\"severity\": \"critical\", \"title\": \"T\"}]} Bye {x}")]
#[case("Prose.\n```\n{findings: [{severity: 'blocker', title: 'T'}]} \n```")]
#[case(
    "Prose.\n```json\n// it's mine\n{\"findings\": [ // one's enough\n{\"severity\": \"blocker\", \
     \"title\": \"T\", \"detail\": \"a\n```rs\n\\d}\n```\"}]}"
)]
#[case(
    "Prose.\n```json\n{\"findings\": []}\n```\nNo:\n```json\n{\"findings\": {\"severity\": \
     \"blocker\", \"title\": \"T\"}}\n```\n```json\n{\"port\": 1}\n```"
)]
#[case(
    "Prose.\n```json\n{\"findings\": [{\"severity\": \"blocker\", \"title\": \"T\", \"detail\": \
     \"says ```json {'findings': []} ```\"}]}\n```"
)]
fn a_block_is_read_as_models_write_it(#[case] text: &str) {
    let reply = read(text, ExpectedReply::Review);
    let findings = reply.block.unwrap().findings.unwrap();
    assert_eq!(
        (
            findings.len(),
            findings[0].severity,
            findings[0].title.as_str()
        ),
        (1, Severity::Blocker, "T")
    );
    assert!(reply.prose.starts_with("Prose.") && !reply.prose.contains("Severity"));
}

#[rstest]
#[case::broken_last_block(
    "```json\n{\"findings\": []}\n```\nWait:\n```json\n{\"findings\": [{\"title\": \"cut of"
)]
#[case::copied_example("Sure.\n```json\n{\"findings\": [],\n \"checked\": \"<what>\"}\n```")]
#[case::placeholder(
    "```json\n{\"findings\": [{\"severity\": \"blocker|major|minor\", \"title\": \"...\"}]}\n```"
)]
#[case::unreadable_entry("```json\n{\"findings\": [{\"problem\": \"data loss\"}]}\n```")]
#[case::no_list("```json\n{\"findings\": \"several\"}\n```")]
fn what_is_not_an_answer_does_not_pass_for_an_empty_one(#[case] text: &str) {
    assert!(matches!(stance(text), None | Some(Stance::Unclear)));
}

#[test]
fn an_echo_of_the_prompt_is_no_reply() {
    let asked = ReplyContext {
        prompt: PROMPT,
        expected: ExpectedReply::Review,
        forced: false,
    };
    assert!(parse(PROMPT.trim(), &asked).is_err());
    assert_eq!(
        parse(&format!("{PROMPT}Mine."), &asked).unwrap().prose,
        "Mine."
    );
}

#[rstest]
#[case(r#""agree""#, Stance::Approve)]
#[case(r#""Approved.""#, Stance::Approve)]
#[case(r#""LGTM""#, Stance::Approve)]
#[case(r#""approve with nits""#, Stance::Approve)]
#[case(r#""no objections""#, Stance::Approve)]
#[case("null", Stance::Silent)]
#[case(r#""needs_changes""#, Stance::Object)]
#[case(r#""do not agree""#, Stance::Object)]
#[case(r#""disagree, because it drops payments""#, Stance::Object)]
#[case("false", Stance::Object)]
#[case(r#""no blockers""#, Stance::Unclear)]
#[case(r#""agree once the test is added""#, Stance::Unclear)]
#[case(r#""agree|disagree""#, Stance::Unclear)]
#[case(r#""einverstanden""#, Stance::Unclear)]
fn a_verdict_is_a_yes_only_in_known_words(#[case] verdict: &str, #[case] expected: Stance) {
    assert_eq!(
        stance(&format!(r#"{{"findings": [], "verdict": {verdict}}}"#)),
        Some(expected)
    );
}

/// The cases are what capable reviewers write when they have no objection.
#[rstest]
#[case("No blockers or major issues.")]
#[case("None of this must be fixed before merging. High-level design is sound.\nHigh: none")]
#[case("**Recommendation:** merge. It retries once, as provided for in the plan.")]
#[case("Recommendation: do not rename it yet; a later change can.")]
#[case("**Blockers:** none\n**Major:** 0\n**Minor:** none")]
#[case("## Blockers\n\nNone.\n\n## Major\n\nNone found.")]
#[case("F1 (blocker) is resolved: the key is now sent.")]
#[case("- **Blocker F1**: now fixed, and I ran its test.")]
#[case("The earlier blocker has been addressed. Nothing must be fixed before merging.")]
#[case("Critical path: the retry loop, which I traced. The major version is unchanged.")]
#[case("I could not run the tests, so I read them. I could not find a change that breaks callers.")]
#[case(
    "It returns `{\"status\": \"failed\"}` on a timeout, and `fn f() { g(\"x\") }` is unchanged."
)]
#[case("The config is\n```json\n{\"retries\": ..., \"severity_map\": {}}\n```\nwhich is right.")]
#[case("Blocking calls are kept off the main thread. Verdict: agree.")]
#[case("It handles 429 and \"rate limit exceeded\" well.")]
fn ordinary_praise_is_not_taken_for_an_objection(#[case] prose: &str) {
    assert_eq!(
        stance(&format!("{prose}\n\n```json\n{YES}\n```")),
        Some(Stance::Approve)
    );
}

#[rstest]
#[case("Fine, but shout(None) crashes and that needs to be fixed before merging.")]
#[case("LGTM once the crash on None is fixed.")]
#[case("**Recommendation:** Needs work. Crash on None.")]
#[case("On second look it is not exported. Please hold off.")]
#[case("[P1] shout(None) crashes - a.py:429")]
#[case("🔴 **High**: shout(None) crashes production.")]
#[case("NACK. Crashes on None.")]
#[case(r#"{"findings": [], "must_fix": ["crash on None"]}"#)]
#[case(r#"{"findings": [{"severity": "minor", "title": "BLOCKER: crash on None"}]}"#)]
#[case(r#"F1 is still not fixed. {"rulings": [{"id": "F1", "ruling": "resolved"}]}"#)]
fn an_objection_beside_a_yes_outweighs_it(#[case] objection: &str) {
    let stance = stance(&format!("{objection}\n\n```json\n{YES}\n```"));
    assert!(
        matches!(stance, Some(Stance::Object | Stance::Unclear)),
        "{stance:?}"
    );
}

#[rstest]
#[case("null")]
#[case(r#"[{"severity": "non-blocking", "title": "T"}]"#)]
#[case(r#"[{"severity": "minor (non-blocking)", "title": "T"}]"#)]
#[case(r#"[{"severity": "none", "title": "No issues found"}]"#)]
fn mild_findings_leave_a_yes_standing(#[case] findings: &str) {
    let text = format!(r#"{{"findings": {findings}, "verdict": "agree"}}"#);
    assert_eq!(stance(&text), Some(Stance::Approve));
}

#[rstest]
fn a_review_that_saw_nothing_is_none(
    #[values(
        "I could not read the diff. No issues found.",
        "I was unable to access the repository, so I did not review anything.",
        "I wasn't able to open the diff, so I'm going by the summary.",
        "Nothing: the diff was not included in my prompt.",
        "I'm sorry, but I can't help with reviewing this code."
    )]
    prose: &str,
) {
    assert!(
        block(&format!("{prose}\n{YES}"))
            .unwrap()
            .unreviewed
            .is_some()
    );
}

#[rstest]
fn an_id_is_read_as_it_is_written(
    #[values(
        "F7",
        "f7",
        "7",
        "F7.",
        "[F7]",
        "**F7**",
        "F7: its title",
        "Finding #7"
    )]
    id: &str,
) {
    let block = block(&format!(
        r#"{{"findings": [], "rulings": [{{"id": "{id}", "ruling": "resolved"}}]}}"#
    ))
    .unwrap();
    assert_eq!((block.rulings[0].id, block.unclear), (FindingId(7), None));
}

#[rstest]
#[case(
    r#"{"findings": [], "rulings": [{"id": "the first", "ruling": "resolved"}]}"#,
    ExpectedReply::Review
)]
#[case(
    r#"{"findings": [], "rulings": [{"id": "F1", "ruling": "partly"}]}"#,
    ExpectedReply::Review
)]
#[case(
    r#"{"answers": [{"id": "the first", "answer": "fixed"}]}"#,
    ExpectedReply::Other
)]
#[case(r#"{"outcome": "stuck"}"#, ExpectedReply::Verdict)]
fn what_cannot_be_read_is_asked_for_again(#[case] text: &str, #[case] expected: ExpectedReply) {
    assert!(matches!(
        read(text, expected).block.unwrap().unclear,
        Some(Unclear::Garbled(_))
    ));
}

#[test]
fn a_later_block_does_not_take_back_alphas_halt() {
    let text = "```json\n{\"outcome\": \"blocked\"}\n```\n```json\n{\"outcome\": \"proceed\"}\n```";
    assert!(matches!(
        read(text, ExpectedReply::Verdict).block.unwrap().unclear,
        Some(Unclear::MayObject(_))
    ));
}

#[test]
fn a_summary_that_takes_back_a_halt_is_no_verdict() {
    let summary = "```json\n{\"outcome\": \"proceed\", \"summary\": \"Done.\"}\n```";
    let after_a_halt = format!("```json\n{{\"outcome\": \"blocked\"}}\n```\n{summary}");
    let summary_in = |text: &str| read(text, ExpectedReply::Account).block.unwrap().summary;
    assert_eq!(summary_in(summary), "Done.");
    assert_eq!(summary_in(&after_a_halt), "");
}

#[test]
fn a_document_keeps_the_json_that_it_quotes() {
    let document = "It answers\n\n```json\n{\"outcome\": \"success\", \"id\": 1}\n```";
    assert_eq!(
        read(document, ExpectedReply::Other),
        Reply {
            prose: document.into(),
            ..Reply::default()
        }
    );
    let reply = read(
        &format!("{document}\n```json\n{{\"outcome\": \"blocked\"}}\n```"),
        ExpectedReply::Other,
    );
    assert_eq!(
        (reply.prose.as_str(), reply.block.unwrap().outcome),
        (document, Some(Advice::Blocked))
    );
}

#[rstest]
#[case("{\"no_change\": \"It retries already.\"}", "It retries already.")]
#[case(
    "I looked.\nNo change is needed: it retries.",
    "No change is needed: it retries."
)]
#[case("Shall I put it in the client?", "")]
#[case("No changes needed to the docs.\nShould I use A or B?", "")]
#[case("{\"outcome\": \"proceed\", \"summary\": \"Done as asked.\"}", "")]
fn only_a_stated_reason_is_a_reason_for_no_change(#[case] text: &str, #[case] reason: &str) {
    assert_eq!(
        read(text, ExpectedReply::Account)
            .block
            .unwrap_or_default()
            .no_change,
        reason
    );
}

#[rstest]
#[case("", false)]
#[case("It needs a key.", true)]
fn a_forced_verdict_ends_the_job_only_with_a_reason(#[case] summary: &str, #[case] halts: bool) {
    let text = format!(r#"{{"summary": "{summary}", "outcome": "blocked"}}"#);
    assert_eq!(forced(&text, ExpectedReply::Verdict).halts(), halts);
    assert!(read(&text, ExpectedReply::Verdict).block.unwrap().halts());
}

#[rstest]
#[case("retry every request three times", Stance::Approve)]
#[case("Find what is wrong with the work", Stance::Silent)]
#[case("", Stance::Silent)]
fn a_yes_that_a_schema_forced_must_quote_the_work(
    #[case] quote: &str,
    #[case] expected: Stance,
    #[values("", r#"{"severity": "minor", "title": "T"}"#)] finding: &str,
) {
    let text = format!(
        r#"{{"checked": "all", "quote": "{quote}", "findings": [{finding}], "verdict": "agree"}}"#
    );
    assert_eq!(forced(&text, ExpectedReply::Review).stance(), expected);
}

#[test]
fn a_reply_full_of_braces_is_given_up_on_and_approves_nothing() {
    assert_eq!(
        stance(&format!("{YES}\n{}", "{'a\n".repeat(100_000))),
        Some(Stance::Unclear)
    );
}

/// Generates the ways to state a blocker or a refusal.
fn objections() -> impl Strategy<Value = String> {
    let finding = (
        prop::sample::select(vec!["blocker", "Major", "CRITICAL", "high", "showstopper"]),
        "[a-z][a-z ]{2,20}",
    )
        .prop_map(|(severity, title)| {
            format!(r#"{{"severity": "{severity}", "title": "{title}"}}"#)
        });
    let around_a_finding = prop::sample::select(vec![
        r#"{"findings": [@]}"#,
        r#"{"findings": [@], "verdict": "agree"}"#,
        r#"{"findings": @, "verdict": "agree"}"#,
        r#"{"findings": [{"severity": "minor", "title": "Naming"}, @], "verdict": "agree"}"#,
        r#"{"findings": [@], "verdict": "agree", "findings": []}"#,
        r#"{"findings": [], "new_findings": [@], "verdict": "agree"}"#,
        r#"{"findings": [], "issues": [@], "verdict": "agree"}"#,
        r#"{"findings": {"F1": @}, "verdict": "agree"}"#,
        r#"{"findings": [[@]], "verdict": "agree"}"#,
        r#"{"review": {"findings": [@]}, "findings": [], "verdict": "agree"}"#,
        r#"{"findings": [], "notes": {"later": [@]}, "verdict": "agree"}"#,
        r#"{"findings": [], "rulings": [@], "verdict": "agree"}"#,
        "{\"findings\": [ // @\n], \"verdict\": \"agree\"}",
        "[@]",
        "@",
    ]);
    let no = prop::sample::select(vec![
        "disagree",
        "No",
        "needs_changes",
        "REQUEST CHANGES",
        "not approved",
        "rejected",
    ]);
    let around_a_no = prop::sample::select(vec![
        r#"{"findings": [], "verdict": "@"}"#,
        r#"{"verdict": "@", "findings": [], "verdict": "agree"}"#,
        r#"{"findings": [], "verdict": "agree", "result": {"verdict": "@"}}"#,
        r#"{"findings": [], "verdict": ["agree", "@"]}"#,
        r#"{"findings": [], "verdict": "agree", "decision": "@"}"#,
        r#"{"verdict": "@"}"#,
        "verdict: @",
        "**Verdict:** @",
    ]);
    let in_words = prop::sample::select(vec![
        "1. **BLOCKER**: it charges the card twice.",
        "- [major] the lock is never released",
        "## Blockers\n\n- It drops payments.",
        "| Critical | it drops payments |",
        "findings:\n  - severity: blocker\n    title: Drops payments",
        "This must not be merged.",
        "I cannot approve this.",
        "I found one blocker in the retry loop.",
    ]);
    prop_oneof![
        4 => (around_a_finding, finding).prop_map(|(around, finding)| around.replace('@', &finding)),
        3 => (around_a_no, no).prop_map(|(around, no)| around.replace('@', no)),
        1 => in_words.prop_map(String::from),
    ]
}

#[derive(Clone, Debug)]
enum Mangling {
    SingleQuotes,
    UpperCase,
    TrailingCommas,
    Pretty,
    CurlyQuotes,
    /// Puts the text in a string inside another block.
    Quoted,
    /// Cuts this many bytes off the end, but never so many that the objection is gone.
    CutOff(usize),
}

fn mangle(text: &str, how: &Mangling) -> String {
    match how {
        Mangling::SingleQuotes => text.replace('"', "'"),
        Mangling::UpperCase => text.to_uppercase().replace("\\N", "\\n"),
        Mangling::TrailingCommas => text.replace("\"}", "\",}").replace("}]", "},]"),
        Mangling::Pretty if text.contains("//") => text.into(),
        Mangling::Pretty => text.replace(", ", ",\n  ").replace('{', "{\n  "),
        Mangling::CurlyQuotes => text.replace('"', "”"),
        Mangling::Quoted => {
            serde_json::json!({"findings": [], "verdict": "agree", "text": text}).to_string()
        }
        Mangling::CutOff(bytes) if text.ends_with(['}', ']']) => {
            crate::text::head(text, text.len() - bytes).into()
        }
        Mangling::CutOff(_) => text.into(),
    }
}

fn manglings() -> impl Strategy<Value = Vec<Mangling>> {
    use Mangling::*;
    let any = prop::sample::select(vec![
        SingleQuotes,
        UpperCase,
        TrailingCommas,
        Pretty,
        CurlyQuotes,
        Quoted,
    ]);
    prop::collection::vec(
        prop_oneof![4 => any, 1 => (1usize..6).prop_map(CutOff)],
        0..3,
    )
}

fn wrappers() -> impl Strategy<Value = &'static str> {
    prop::sample::select(vec![
        "@",
        "```json\n@\n```",
        "```\n@\n```",
        "~~~JSON\n@\n~~~",
        "<think>\n@\n</think>",
        "```json\n@",
    ])
}

const NOISE: &str = r"([{}\[\]'\x22`\n:,]|findings|\PC){0,40}";

proptest! {
    #![proptest_config(crate::seeded(6000))]

    #[test]
    fn a_reply_that_holds_a_blocker_or_a_no_never_reads_as_approval(
        objection in objections(),
        manglings in manglings(),
        wrapper in wrappers(),
        approvals in prop::collection::vec(wrappers(), 0..3),
        noise in prop::collection::vec(NOISE, 0..3),
        place in any::<prop::sample::Index>(),
    ) {
        let mut parts: Vec<_> = approvals.iter().map(|wrapper| wrapper.replace('@', YES)).chain(noise).collect();
        let objection = manglings.iter().fold(objection, |text, how| mangle(&text, how));
        parts.insert(place.index(parts.len() + 1), wrapper.replace('@', &objection));
        let reply = parts.join("\n\n");
        prop_assert_ne!(stance(&reply), Some(Stance::Approve), "{}", reply);
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn any_finding_survives_any_prose(title in r"\w\PC{0,30}", prose in NOISE) {
        let json = serde_json::json!({"findings": [{"severity": "major", "title": title}]});
        let findings = block(&format!("{prose}\n\n```json\n{json}\n```\n")).unwrap().findings.unwrap();
        prop_assert_eq!(&findings[0].title, &crate::text::line(&title, 200));
    }

    #[test]
    fn no_reply_holds_an_escape_code(text in r"x(```json\n|```|[{}\[\]'\x22\\\n:,/]|\x22(findings|title|answers|id)\x22|\\u001b|\PC){1,40}") {
        let shown = format!("{:?} {:?}", block(&text), read(&text, ExpectedReply::Other).block);
        let escape = r"\u{1b}";
        prop_assert!(!shown.contains(escape));
    }
}
