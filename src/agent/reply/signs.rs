//! Finds signs in a review's text that its block does not say everything.
//!
//! These are patterns, so they can miss. That is why approval also needs a verdict, and not just
//! the absence of these signs.

use crate::engine::{Position, letters};
use crate::text::{self, pattern};

/// Returns what a verdict in the model's own words means, or `None` if it could mean either.
pub fn position(said: &str) -> Option<Position> {
    const YES: &[&str] = &[
        "agree",
        "agreed",
        "agrees",
        "approve",
        "approved",
        "accept",
        "accepted",
        "lgtm",
        "yes",
        "true",
        "approvewithnits",
        "approvedwithnits",
        "lgtmwithnits",
        "noobjection",
        "noobjections",
        "looksgood",
        "looksgoodtome",
    ];
    let no = pattern!(
        r"(?ix)^\W*( disagree | reject | veto | den(y|ied) | block | fail | false\b | nack | revise | rework
        | no(\W*$ | \s*[,.:;!—–-] | \W*go\b) | not[\W_] | (do|does|can)[\W_]?n[o'’]?t | needs?[\W_]
        | requests?[\W_]?changes | changes?[\W_]?(requested|required|needed) )"
    );
    if YES.contains(&letters(said).as_str()) {
        Some(Position::Agree)
    } else if no.is_match(said) && !said.contains('|') {
        Some(Position::Disagree)
    } else {
        None
    }
}

/// Returns whether an unrecognized verdict contains a condition or a negation.
pub fn is_hedged(verdict: &str) -> bool {
    let hedges = pattern!(
        r"(?i)\b(but|not|unless|except|until|once|after|if|pending|provided)\b|condition|partial"
    );
    hedges.is_match(&verdict.replace('_', " "))
}

/// Returns whether the text has the keys of a block. All readable blocks must have been removed.
pub fn has_unread_block(text: &str) -> bool {
    let keys = pattern!(
        r#"(?ix) ["'“”‘’] (findings|verdict|severity|rulings) \\* ["'“”‘’] \s*:
        | \{ \s* (findings|verdict|severity) \s*:"#
    );
    keys.is_match(text)
}

/// Returns whether the text is cut off at the start of a block.
pub fn ends_in_a_blocks_start(text: &str) -> bool {
    pattern!(r#"(?i)(\{\s*["']?\w*["']?|```json[c5]?)\s*$"#).is_match(text)
}

/// Returns the first line that states a serious fault or a refusal.
pub fn objection(text: &str) -> Option<String> {
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let objects = |(index, line): &(usize, &&str)| {
        let next = lines.get(index + 1).copied().unwrap_or_default();
        says_no(line) || has_verdict_of_no(line) || labels_a_fault(line, next)
    };
    lines
        .iter()
        .enumerate()
        .find(objects)
        .map(|(_, line)| text::line(line, 120))
}

fn says_no(line: &str) -> bool {
    let refusals = pattern!(
        r"(?ix) (must\ not|should\ not|shouldn.t|cannot|can.t)\ be\ (merged|shipped|approved|released)
        | \b(do\ not|don.t)\ (merge|ship) | not\ (ready|safe)\ (to|for)\ (merge|ship|release)
        | (must|needs\ to)\ be\ (fixed|addressed|resolved)\ before
        | \brequest(ing)?\ changes\b | \bchanges\ (are\ )?requested\b
        | \bI\ (cannot|can.t|do\ not|don.t|won.t)\ (approve|sign\ off)
        | \bI\ (disagree|reject|do\ not\ agree|cannot\ agree)(\s*[.:!]|$|\ (with\ )?(this|the)\ (change|version|work|plan))
        | \b(is|found|has|remains|see)\ (a|one|two|\d+)\ (new\ |real\ )?(blocker|blocking\ (issue|bug|problem))
        | \b(lgtm|approved?|fine|ok|good\ to\ (go|merge))\W{1,3}(only\ )?(once|as\ soon\ as|provided|on\ condition)\b
        | \b(recommendation|decision)\W{1,6}(needs\ (work|changes|revision)|reject)
        | \bplease\ hold\ off\b | \bhold\ off\ (on\ )?merging\b | ^\W*nack\b
        | severity\W{1,8}(blocker|critical|major|high)([^|\w]|$)"
    );
    let is_negated = |before: &str| {
        let sentence = before
            .rsplit(['.', ';', ':', ','])
            .next()
            .unwrap_or_default();
        // `None` in mid-sentence is a value in someone's code.
        pattern!(r"(?i:\b(no|nothing|neither|not|without)\b)|\bnone\b|^\W*None\b")
            .is_match(sentence)
    };
    !is_about_the_past(line)
        && refusals
            .find_iter(line)
            .any(|found| !is_negated(&line[..found.start()]))
}

fn has_verdict_of_no(line: &str) -> bool {
    let stated = pattern!(r#"(?i)\bverdict[\s*_"'\\>]*(?:is\s|[:=>—–])[\s*_"'\\]*([^"\\<]*)"#)
        .captures(line);
    stated.is_some_and(|found| position(&found[1]) == Some(Position::Disagree))
}

/// Returns whether a line labels a serious fault: `1. **Blocker**: …`, `[major] …`, or
/// `## Blockers` with something under it.
fn labels_a_fault(line: &str, next_line: &str) -> bool {
    let label = pattern!(
        r"(?ix)^[\W\d_]*?(blocker|blocking|critical|major|high|p0|p1)(\ (issue|bug|finding|problem))?s?(\ \#?\d+)?
        [*_\ ]*(:|\]|\)|—|–|\ -\ |\||$)(?<rest>.*)"
    );
    let Some(found) = label.captures(line) else {
        return false;
    };
    let rest = if found["rest"].contains(char::is_alphanumeric) {
        &found["rest"]
    } else {
        next_line
    };
    let says_none = pattern!(r"(?i)^[\W_]*(none|no|nothing|n/a|0|zero|there (are|is) no|minor)\b");
    rest.contains(char::is_alphanumeric)
        && !says_none.is_match(rest)
        && !is_about_the_past(&format!("{line} {rest}"))
}

/// Returns the first line which says that an earlier finding is not fixed.
pub fn unmended(text: &str) -> Option<String> {
    let says_so = pattern!(
        r"(?im)^.*\bF\d+\W+(is\s+|has\s+)?(still\s+)?(not|isn.t)\s+(yet\s+|been\s+)?(fixed|resolved|addressed)\b.*$"
    );
    says_so
        .find(text)
        .map(|line| text::line(line.as_str(), 120))
}

/// Returns the title of a minor finding that calls itself a blocker. `titles` has one to a line.
pub fn grave_title(titles: &str) -> Option<String> {
    let grave = pattern!(r"(?im)^\W*(blocker|critical)\W*[:\]].*$|^.*\b(do not|don.t) merge\W*$");
    grave
        .find(titles)
        .map(|line| text::line(line.as_str(), 120))
}

fn is_about_the_past(line: &str) -> bool {
    let settled = pattern!(
        r"(?i)\b(is|are|was|were|now|been) (now )?(resolved|fixed|addressed|mended|withdrawn)\b|[(:—–] ?(resolved|withdrawn)\b"
    );
    settled.is_match(line) && !pattern!(r"(?i)\b(until|unless|once|before|not)\b").is_match(line)
}

/// Returns whether the model says that it did not, could not or would not review.
pub fn saw_nothing(text: &str) -> bool {
    let blind = pattern!(
        r"(?ix)\b(could\ not|couldn.t|cannot|can.t|unable\ to|(not|wasn.t)\ able\ to|do\ not|don.t)\ (see|read|open|access|find)
          \ (a|any|the|your)\ (diff|work|draft|document|request|change|plan)s?
          \s*([.,;:!]|$|to\ review|so\b|because\b|in\ (the|your)\ (prompt|message))
        | \bI\ (did\ not|didn.t|have\ not|haven.t|could\ not|couldn.t|cannot|can.t|won.t|(am|was)\ unable\ to)
          \ (review(ed)?\ (anything|it|this|the\ (work|change|code|diff))
            | (perform|complete|do)\ (a|the|this)\ review
            | (help|assist)\ with\ (this|that|review))
        | \b(no|empty)\ (diff|work|code)\ was\ (provided|given|included|attached)
        | \bthe\ diff\ (was|is)(\ not|n.t)\ (provided|given|included|attached)"
    );
    blind.is_match(text)
}
