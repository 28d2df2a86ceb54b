//! What a heading's words say of it. This only breaks ties: the list's shape decides wherever it
//! can, and a reading that rests on these English words is told to the user.

use crate::text::pattern;

const VERBS: &str = "accept add adjust allow avoid bring bump cache change check clarify clean combine \
    configure consider convert correct create decide define delete deprecate detect disable display do \
    document drop enable enforce ensure expose export extend extract figure find finish fix generate get \
    give handle hide implement import improve include increase integrate introduce investigate keep let \
    limit log look make mend merge migrate move optimise optimize parse port prevent print provide publish \
    put raise read reduce refactor refuse reject remove rename replace report resolve retry return rework \
    rewrite run save send set show simplify skip sort speed split stop store support switch teach test \
    throw track translate try turn unify update upgrade use validate verify warn write";

/// Words that sort tickets by kind, time or rank.
const LABELS: &str = "backlog bugs chores cleanup critical doing enhancements features fixes future ideas \
    important improvements inbox issues items later maybe misc miscellaneous next now ongoing optional other \
    others pending planned plans priorities priority progress roadmap someday soon steps stuff tasks term \
    things todo todos unreleased upcoming urgent wishlist work";

/// Words that go with those.
const FILLERS: &str = "a and bug current do far feature general have haves high in known list long low major \
    medium mid minor near new nice open potential possible s short to up what";

#[derive(Clone, Copy, PartialEq)]
pub enum HeadingSense {
    /// It says to do something: `Add retries`.
    Order,
    /// It sorts what is under it: `Known bugs`, `Phase 2`, `v1.4`.
    Label,
    /// What is under it is not to be done: `Done`, `Out of scope`.
    Closed,
    /// It is about the list, or about the ticket above it: `Legend`, `Context`.
    Aside,
    Unknown,
}

fn words(text: &str) -> Vec<String> {
    let words = text
        .split(|it: char| !it.is_alphabetic())
        .filter(|it| !it.is_empty());
    words.take(12).map(str::to_lowercase).collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

/// Returns whether an item only shows what its box means, as in a legend.
pub fn is_a_status(title: &str) -> bool {
    let statuses = [
        "pending",
        "todo",
        "to do",
        "not started",
        "not done",
        "planned",
        "in progress",
    ];
    statuses.contains(&words(title).join(" ").as_str())
}

/// Returns whether a line of a ticket's notes says that it is closed, as `Status: done` does.
pub fn closes_its_ticket(note: &str) -> bool {
    let status = pattern!(r"(?i)^[*_]*status[*_]*:(.*)").captures(note.trim());
    status.is_some_and(|it| of(&it[1]) == HeadingSense::Closed)
}

pub fn is_an_order(text: &str) -> bool {
    matches!(&words(text)[..], [verb, _, ..] if is_among(VERBS, verb)) && !is_only_a_label(text)
}

/// Returns whether the heading has no word but those that sort.
pub fn is_only_a_label(text: &str) -> bool {
    let words = words(text);
    let is_to_do = words == ["to", "do"] || words.starts_with(&["nice".into(), "to".into()]);
    let sorts = is_to_do || words.iter().any(|it| is_among(LABELS, it));
    sorts
        && words
            .iter()
            .all(|it| is_among(LABELS, it) || is_among(FILLERS, it))
}

pub fn of(heading: &str) -> HeadingSense {
    let words = words(heading);
    let phrase = words.join(" ");
    let is_closed = pattern!(concat!(
        r"^((already|recently) )?(done|completed?|finished|shipped|released|implemented|closed|archived?|rejected|dropped|cancell?ed)",
        r"( (tasks|items|features|work|milestones))?$|^(won t|will not) (do|fix)$|^(out of scope|non goals|not planned)$"
    ));
    let is_aside = pattern!(concat!(
        r"^(notes?|legend|key|(table of )?contents|introduction|overview|about|background|context|why|summary|description|details",
        r"|motivation|acceptance( criteria)?|references?|links|resources|see also|licen[cs]e|disclaimer|contribut\w+|how to .*|feedback)$"
    ));
    let is_numbered = pattern!(
        r"(?i)^\W*((phase|milestone|stage|sprint|week|version|release) \W*v?\d|v?\d+\.[\dx]|v\d|q[1-4]\b|p[0-3]\b|20\d\d\b)"
    );
    let has_a_label = words.len() <= 5 && words.iter().any(|it| is_among(LABELS, it));
    if is_closed.is_match(&phrase) {
        HeadingSense::Closed
    } else if is_aside.is_match(&phrase) {
        HeadingSense::Aside
    } else if is_an_order(heading) {
        HeadingSense::Order
    } else if has_a_label || is_only_a_label(heading) || is_numbered.is_match(heading) {
        HeadingSense::Label
    } else {
        HeadingSense::Unknown
    }
}
