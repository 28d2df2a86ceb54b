use proptest::prelude::*;
use rstest::rstest;

use super::parse;
use crate::engine::{Block, Severity};

const PROMPT: &str = "# Review\n\nFind what is wrong with the work that is quoted below, and end with:\n\n```json\n{\"findings\": [], \"checked\": \"<what>\"}\n```\n\n~~~~work\nRetry every request three times.\n~~~~\n";

fn block(text: &str) -> Option<Block> {
    parse(text, PROMPT, false).unwrap().block
}

#[rstest]
#[case("Prose.\n```json\n{\"findings\": [{\"severity\": \"blocker\", \"title\": \"T\"}]}\n```")]
#[case(
    "Prose.\n```JSON\n{\"Findings\": [{\"Severity\": \"BLOCKER\", \"Title\": \"T\", \"extra\": 1,},],}\n```\nHope that helps!"
)]
#[case("Prose. {\"findings\": [{\"severity\": \"critical\", \"title\": \"T\"}]} Bye {x}")]
#[case("Prose.\n```\n{findings: [{severity: 'blocker', title: 'T'}]} \n```")]
#[case(
    "Prose.\n```json\n// it's mine\n{\"findings\": [ // one's enough\n{\"severity\": \"blocker\", \"title\": \"T\", \"detail\": \"a\n```rs\n\\d}\n```\"}]}"
)]
#[case(
    "Prose.\n```json\n{\"findings\": []}\n```\nNo:\n```json\n{\"findings\": {\"severity\": \"blocker\", \"title\": \"T\"}}\n```\n```json\n{\"port\": 1}\n```"
)]
#[case(
    "Prose.\n```json\n{\"findings\": [{\"severity\": \"blocker\", \"title\": \"T\", \"detail\": \"says ```json {'findings': []} ```\"}]}\n```"
)]
fn a_block_is_read_as_models_write_it(#[case] text: &str) {
    let reply = parse(text, PROMPT, false).unwrap();
    let findings = reply.block.unwrap().findings.unwrap();
    assert_eq!(
        (findings.len(), findings[0].severity, findings[0].title.as_str()),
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
    assert_eq!(block(text).and_then(|block| block.findings), None);
}

#[test]
fn an_echo_of_the_prompt_is_no_reply() {
    assert!(parse(PROMPT.trim(), PROMPT, false).is_err());
    assert_eq!(parse(&format!("{PROMPT}Mine."), PROMPT, false).unwrap().prose, "Mine.");
}

#[rstest]
#[case("I could not read the diff. No issues found.", true)]
#[case("I could not find a change that breaks callers.", false)]
#[case("It handles 429 and \"rate limit exceeded\" well.", false)]
fn an_empty_review_that_saw_nothing_is_none(#[case] prose: &str, #[case] doubted: bool) {
    assert_eq!(block(&format!("{prose}\n{{\"findings\": []}}")).unwrap().unreviewed.is_some(), doubted);
}

#[rstest]
#[case("", true, false)]
#[case("It needs a key.", true, true)]
#[case("", false, true)]
fn a_forced_verdict_ends_the_job_only_with_a_reason(
    #[case] summary: &str,
    #[case] forced: bool,
    #[case] halts: bool,
) {
    let reply =
        parse(&format!(r#"{{"summary": "{summary}", "outcome": "blocked"}}"#), PROMPT, forced).unwrap();
    assert_eq!(reply.block.unwrap().halts(), halts);
}

#[rstest]
#[case("retry every request three times", false)]
#[case("Find what is wrong with the work", true)]
#[case("", true)]
fn a_block_that_a_schema_forced_must_quote_the_work(#[case] quote: &str, #[case] doubted: bool) {
    let reply =
        parse(&format!(r#"{{"checked": "all", "quote": "{quote}", "findings": []}}"#), PROMPT, true).unwrap();
    assert_eq!(reply.block.unwrap().unreviewed.is_some(), doubted);
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn any_finding_survives_any_prose(title in r"\w\PC{0,30}", prose in r"([{}\[\]'\x22`\n:,]|findings|\PC){0,40}") {
        let json = serde_json::json!({"findings": [{"severity": "major", "title": title}]});
        let findings = block(&format!("{prose}\n\n```json\n{json}\n```\n")).unwrap().findings.unwrap();
        prop_assert_eq!(&findings[0].title, &crate::text::line(&title, 200));
    }

    #[test]
    fn no_reply_holds_an_escape_code(text in r"(```json\n|```|[{}\[\]'\x22\\\n:,/]|\x22(findings|title|answers|id)\x22|\\u001b|\PC){1,40}") {
        let shown = parse(&text, PROMPT, false).ok().and_then(|reply| reply.block).map(|block| format!("{block:?}"));
        let escape = r"\u{1b}";
        prop_assert!(!shown.unwrap_or_default().contains(escape));
    }
}
