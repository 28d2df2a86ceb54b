use proptest::prelude::*;
use rstest::rstest;

use super::*;

fn listed(source: impl AsRef<[u8]>) -> Result<Vec<ListedTicket>, String> {
    whole_list(source).map(|list| list.tickets)
}

fn whole_list(source: impl AsRef<[u8]>) -> Result<TicketList, String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("list.md");
    std::fs::write(&path, source).unwrap();
    let folder = format!("{}/", dir.path().display());
    read(&path, &path).map_err(|error| error.to_string().replace(&folder, ""))
}

fn texts(source: &str) -> Vec<String> {
    let tickets = listed(source).unwrap();
    tickets.into_iter().map(|ticket| ticket.text).collect()
}

#[rstest]
#[case("## One\nA note.\n## [x] Two\n## Three\nafter: 1\n")]
#[case("# Night\n\nHi:\n- a\n\n## One ##\n\nA note.\n\n---\n\n## [X] Two\n\n## Three\n\nAfter: #1")]
#[case("## One\nA note.\n##\u{a0}[x] Two\n##\u{a0}Three\nafter:\u{a0}1\n")]
#[case("- [ ] One\n  A note.\n- [x] Two\n- [ ] Three\n  after: 1\n")]
#[case("\u{feff}* [ ] One\r\n\r\n  A note.\r\n* [X] Two\r\n* [ ] Three\r\n  - after: 1\r\n")]
#[case("1. [ ] One\n   A note.\n2. [x] Two\n3) [ ] Three\n   **after:** 1\n")]
#[case("+ [ ] One\n\tA note.\n+ [x] Two\n+ [ ] Three\nafter: 1\n")]
#[case("- [ ] One\n\n      A note.\n- [x] Two\n- [ ] Three\n\n      after: 1\n")]
#[case("---\ntags:\n- [ ] no\n---\n- [ ] One\n  A note.\n- [x] Two\n- [ ] Three\n  after: 1")]
#[case("<!--\n## No\n\n- [ ] no\n-->\n## One\nA note.\n## [x] Two\n## Three\nafter: 1")]
#[case("## A\n- [ ] One\n  A note.\n## B\n### C\n- [x] Two\n- [ ] Three\n  after: 1\n## Done\n")]
fn lists_as_people_write_them_give_the_same_tickets(#[case] source: &str) {
    let tickets = listed(source).unwrap();
    let seen: Vec<_> = tickets
        .iter()
        .map(|it| (it.number, &*it.title, &*it.own_text, it.after, it.is_ticked))
        .collect();
    let expected = [
        (1, "One", "One\n\nA note.", None, false),
        (2, "Two", "Two", None, true),
        (3, "Three", "Three", Some(1), false),
    ];
    assert_eq!(seen, expected);
}

#[rstest]
#[case("# List\n1. A\n   - [ ] b\n2. C#", &["A\n\n- [ ] b", "C#"])]
#[case("* [x](url)\n* B", &["[x](url)", "B"])]
#[case("Mind:\n- this\n\n- [ ] A\n  - [x] b\n    - c", &["A"])]
#[case("## A\nWhy.\n- [ ] b\n## C#", &["A\n\nWhy.\n- [ ] b", "C#"])]
#[case("## [ ] A\n- [ ] b", &["A\n\n- [ ] b"])]
#[case("## A\n```\n## b\nafter: 9\n```", &["A\n\n```\n## b\nafter: 9\n```"])]
#[case("- [ ] A\n      ~~~\n      after: 9\n      ~~~", &["A\n\n~~~\nafter: 9\n~~~"])]
#[case("## A\nb\n---\nc\n# Notes\nd", &["A\n\nb\n---\nc"])]
#[case("## A\nb\n\nafter: 2\n\nc\n## D", &["A\n\nb\n\nc", "D"])]
#[case("## A\nBefore: cold\nAfter: 2 ms", &["A\n\nBefore: cold\nAfter: 2 ms"])]
#[case("## A\nBefore: b\nafter: #2\nAfter: c\n## D", &["A\n\nBefore: b\nAfter: c", "D"])]
#[case("- [x] A\n  after: lunch", &["A\n\nafter: lunch"])]
fn a_ticket_keeps_what_is_its_own(#[case] source: &str, #[case] expected: &[&str]) {
    assert_eq!(texts(source), expected);
}

#[rstest]
#[case("# Only a title\n", "1: there is no ticket; ")]
#[case("---\na: b\n---\n- [ ] A\n- [ ]\n", "5: this ticket is empty; ")]
#[case("## A\n##\n", "2: this ticket is empty; ")]
#[case("## A\nafter: 3\n## B", "2: `after: 3` names no ticket; ")]
#[case("## A\nafter: 0", "2: `after: 0` names no ticket; ")]
#[case("## A\nafter:", "2: `after:` names no ticket; ")]
#[case("## A\nAfter: it is warm", "2: `after: it is warm` names no ticket; ")]
#[case("## A\nBefore: 5\nAfter: 2\n## B", "3: below a `Before:`")]
#[case("## A\nafter: 1", "2: `after: 1` names this ticket itself; ")]
#[case("## A\nafter: 2, 3", "2: `after: 2, 3` names several tickets")]
#[case("## A\nafter: 2\nafter: 3", "3: this is a second `after:`")]
#[case("- [ ] A\n- [ ] B\n\nafter: 1", "4: this `after:` is in no ticket; ")]
#[case("- [ ] A\n- [ ] B (after: 1)", "2: `after:` is in this ticket's title")]
#[case(
    "## A\nafter: 2\n## B\nafter: 3\n## C\nafter: 2",
    "4: the tickets make a cycle, 2 after 3 after 2; "
)]
fn a_refusal_names_the_line(#[case] source: &str, #[case] start: &str) {
    let error = listed(source).unwrap_err();
    assert!(error.starts_with(&format!("list.md:{start}")), "{error}");
}

/// Each open ticket under its headings, and the lines that can be read in two ways.
fn reading_of(source: &str) -> (String, Vec<usize>) {
    let list = whole_list(source).unwrap();
    let open = list.tickets.iter().filter(|it| !it.is_ticked);
    let path = |it: &ListedTicket| text::list(it.headings.iter().chain([&it.title]), "/");
    let line = |doubt: &String| doubt.split(':').nth(1).unwrap().parse().unwrap();
    (
        text::list(open.map(path), ", "),
        list.doubts.iter().map(line).collect(),
    )
}

#[rstest]
#[case::groups("# T\n## Back\n- [ ] a\n## Front\n### Limits\n- [ ] b", "Back/a, Front/Limits/b", &[])]
#[case::titles("# Bugs\n- a\n# Features\n- b", "Bugs/a, Features/b", &[])]
#[case::underlined("Plans\n=====\n\nBugs\n----\n- [ ] a", "Bugs/a", &[])]
#[case::phases("## Phase 1: Set up\nWhy.\n- [x] a\n## Phase 2: Core\nWhy.\n- [ ] b\n- [ ] c", "Phase 2: Core/b, Phase 2: Core/c", &[])]
#[case::versions("## v1.0 ✅\n- a\n## v1.1\n- b\n- c", "v1.1/b, v1.1/c", &[3])]
#[case::done_section("## To do\n- [ ] a\n## Done\n- b\n- [ ] c", "To do/a", &[5])]
#[case::ticket_with_parts("## Add retries\n### Context\nWhy.\n### Acceptance\n- [ ] a\n- [ ] b", "Add retries", &[])]
#[case::ticket_with_notes("## Add retries\n- three tries\n- a pause", "Add retries", &[1])]
#[case::name_with_notes("## Payment retries\n- three tries\n- a pause", "Payment retries", &[1])]
#[case::name_over_orders("## Parser\n- Fix tabs\n- Add comments", "Parser/Fix tabs, Parser/Add comments", &[1])]
#[case::subsections("## Parser\n### Fix tabs\nWhy.\n### Add comments\nWhy.", "Parser/Fix tabs, Parser/Add comments", &[1])]
#[case::finished_ticket("## Add a\nWhy.\n- [x] b\n## Add c\nWhy.", "Add c", &[1])]
#[case::legend("## Legend\nA tick is done.\n## Work\n- [ ] a", "Work/a", &[1])]
#[case::struck("- ~~a~~\n- ✅ b\n- c (done)\n- d\n- [ ] ~~e~~\n- [ ] f", "f", &[1])]
#[case::partly_struck("- [ ] ~~a~~ b ~~c~~", "~~a~~ b ~~c~~", &[])]
#[case::maybe_done("- Mark a job as DONE\n- Set the width (fixed)", "Mark a job as DONE", &[2])]
#[case::closed_word_over_prose("## Archive\nA page for old orders.\n## Add a\nWhy.", "Add a", &[1])]
#[case::each_open_box("## Completed ✅\n- [ ] a\n  - [ ] b\n- [ ] c", "", &[2, 4])]
#[case::status("## a\n**Status:** Done\n## b\nStatus: to do", "b", &[2])]
#[case::legend_items("- [ ] Pending\n- [x] Done\n## A\n- [ ] b", "A/b", &[1])]
#[case::empty_group("## Front\n- Fix a\n- Add b\n## Back", "Front/Fix a, Front/Add b", &[1, 4])]
#[case::later_title("# Plan\n## V1\n- a\n# V2\n- b", "Plan/V1/a, V2/b", &[2])]
#[case::prose_in_a_checklist("## Goals\n- Be fast\n- Be small\n## Work\n- [x] a\n- [x] b\n- [x] c\n- [x] d\n- [ ] e", "Work/e", &[1])]
#[case::no_boxes("- ~~a~~\n- b", "b", &[])]
#[case::other_boxes("- [-] a\n- [~] b\n- [ ] c", "c", &[1, 2])]
#[case::item_as_heading("- Backend\n  - [ ] a\n  - [x] b\n  - [ ] c", "Backend/a, Backend/c", &[1])]
#[case::open_under_ticked("- [x] a\n  - [ ] b\n- [ ] c", "c", &[2])]
#[case::table("- [ ] a\n\n| b |\n|---|\n| c |", "a", &[3])]
#[case::quoted("> - [ ] a\n\n- [ ] b", "b", &[])]
fn a_list_is_read_as_it_is_meant_and_a_doubt_has_its_line(
    #[case] source: &str,
    #[case] tickets: &str,
    #[case] doubts: &[usize],
) {
    assert_eq!(reading_of(source), (tickets.into(), doubts.into()));
}

#[test]
fn a_ticket_is_told_its_groups_and_not_what_is_ticked() {
    let source = "## Phase 2\nKeep the API.\n### Limits\n- [ ] A\n  - [x] b\n    more\n  - [ ] c";
    assert_eq!(
        texts(source),
        [
            "A\n\n- [ ] c\n\nListed under: Phase 2 > Limits\n\nThe list says of Phase 2:\nKeep the API."
        ]
    );
}

#[test]
fn only_open_tickets_count_towards_the_limit() {
    let full = "- [x] done\n".repeat(50_000) + &"- [ ] open\n".repeat(200);
    assert_eq!(listed(&full).unwrap()[50_199].line, 50_200);
    let error = listed(full + "- [ ] one more").unwrap_err();
    assert!(error.starts_with("list.md:50201: more than 200"), "{error}");
}

#[test]
fn what_is_no_list_is_refused() {
    let error = listed("a".repeat(MOST_BYTES + 1)).unwrap_err();
    assert!(error.contains("limit of 2.0 MB"), "{error}");
    let dir = tempfile::tempdir().unwrap();
    let refusal = |path: &Path| read(path, path).unwrap_err().to_string();
    assert!(refusal(dir.path()).contains("is a folder; "));
    assert!(refusal(&dir.path().join("none")).contains("does not exist; "));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_markdown_panics(
        source in r"(\n|\n|\n|## |### |# |- |\|-\||1\. |\[ \] |\[x\]|  |\t|```|---|>|<!--|-->|é|after: [0-3]){0,30}"
    ) {
        let _ = tickets_of(&outline::of(&source));
    }
}
