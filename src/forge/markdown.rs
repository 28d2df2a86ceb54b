//! Edits the prose of a text in GitHub's Markdown. Code stays as it is, since people copy it.

use std::cmp::Reverse;

use pulldown_cmark::{Event, Parser, Tag};

use crate::text::pattern;

/// Inserts an invisible character into mentions and issue references. Otherwise `@name` would
/// notify a person on GitHub, and `fixes #1` would close an issue. Neither acts inside code.
pub fn inert(text: &str) -> String {
    let acts =
        pattern!(r"(?i)(\B@)(\w)|(#|\bGH-)(\d)|\b(clos|fi|resolv)((?:e[sd]?|x|xe[sd]):?\s+http)");
    in_prose(text, |prose| {
        acts.replace_all(prose, "$1$3$5\u{2060}$2$4$6").into_owned()
    })
}

/// Removes what GitHub does not show to whoever reads the text: HTML comments, tag characters, and
/// all of a link's definition but its address.
pub fn as_shown(text: &str) -> String {
    let parser = Parser::new(text);
    let mut definitions: Vec<_> = parser.reference_definitions().iter().collect();
    definitions.sort_by_key(|(_, it)| Reverse(it.span.start));
    let mut shown = text.to_owned();
    for (label, definition) in definitions {
        let is_used = text.matches(&format!("[{label}]")).count() > 1;
        let is_a_link = is_used && pattern!(r"^https?://\S+$").is_match(&definition.dest);
        let kept = if is_a_link {
            format!("[{label}]: {}", definition.dest)
        } else {
            String::new()
        };
        shown.replace_range(definition.span.clone(), &kept);
    }
    // The parser reports only the first definition of a label.
    let hidden = pattern!(r"(?s)<!--.*?(-->|$)|(?m:^ {0,3}\[[^\]\n]+\]:[ \t]*(#|<>)[^\n]*)");
    let shown = in_prose(&shown, |prose| hidden.replace_all(prose, "").into_owned());
    pattern!(r"[\x{E0000}-\x{E007F}]")
        .replace_all(&shown, "")
        .into_owned()
}

fn in_prose(text: &str, edit: impl Fn(&str) -> String) -> String {
    let (mut edited, mut done) = (String::new(), 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) && range.start >= done
        {
            edited += &edit(&text[done..range.start]);
            done = range.end;
            edited += &text[range];
        }
    }
    edited + &edit(&text[done..])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("@ada fixes #1 and GH-2", "@|ada fixes #|1 and GH-|2")]
    #[case("Closes: https://x/issues/1", "Clos|es: https://x/issues/1")]
    #[case("`@property` and ada@example.com", "`@property` and ada@example.com")]
    #[case("@a\n\n~~~\n@b #1\n~~~\n\n@c", "@|a\n\n~~~\n@b #1\n~~~\n\n@|c")]
    #[case(r"\`@a\`", r"\`@|a\`")]
    fn only_prose_is_made_inert(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(inert(text).replace('\u{2060}', "|"), expected);
    }

    #[rstest]
    #[case("a<!-- `b` -->c `<!-- d -->`\n\n<!-- e", "ac `<!-- d -->`")]
    #[case("a\n\n[//]: # (b)\n[//]: # (c)\n[x]: y 'z'", "a")]
    #[case("[a]\n\n[a]: https://b (c)", "[a]\n\n[a]: https://b")]
    #[case("a\u{E0041}", "a")]
    fn only_what_is_not_shown_is_removed(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(as_shown(text).trim(), expected);
    }
}
