//! Edits the prose of a text in GitHub's Markdown. Code stays as it is, since people copy it.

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

/// Removes the HTML comments, which GitHub does not show to whoever reads the text.
pub fn without_comments(text: &str) -> String {
    in_prose(text, |prose| {
        pattern!(r"(?s)<!--.*?(-->|$)")
            .replace_all(prose, "")
            .into_owned()
    })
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

    #[test]
    fn only_comments_that_are_not_shown_are_removed() {
        assert_eq!(
            without_comments("a<!-- `b` -->c `<!-- d -->`\n\n<!-- e"),
            "ac `<!-- d -->`\n\n"
        );
    }
}
