//! Tests that are kept in the file that they test: Rust's unit tests, and examples in the comments
//! of Rust and Python.

use std::collections::BTreeMap;
use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::{Captures, Regex};

use crate::text::{self, pattern};

/// How many modules deep tests are looked for.
const DEEPEST: usize = 8;

/// The items at the top of a Rust file, or of a module in it.
#[derive(Default)]
struct RustItems {
    /// The bytes of each item that is compiled only for tests.
    tests: Vec<Range<usize>>,
    /// The name of each other module, with the bytes between its braces.
    modules: Vec<(String, Range<usize>)>,
}

fn is_sign(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == sign)
}

fn rust_items(source: &str) -> RustItems {
    let mut tokens = source
        .parse::<TokenStream>()
        .unwrap_or_default()
        .into_iter()
        .peekable();
    let mut items = RustItems::default();
    let (mut start, mut is_test, mut module) = (None, false, None);
    while let Some(token) = tokens.next() {
        let bytes = token.span().byte_range();
        let from = *start.get_or_insert(bytes.start);
        let is_block = matches!(&token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
        if is_sign(&token, '#') && tokens.next_if(|it| is_sign(it, '!')).is_some() {
            // This attribute is the whole file's.
            tokens.next();
            start = None;
        } else if is_sign(&token, '#') {
            let attribute = tokens
                .next()
                .and_then(|it| source.get(it.span().byte_range()));
            is_test |= attribute.is_some_and(marks_a_test);
        } else if matches!(&token, TokenTree::Ident(word) if word == "mod") {
            module = tokens.next().map(|name| name.to_string());
        } else if is_block || is_sign(&token, ';') {
            let last = tokens.next_if(|it| is_sign(it, ';')).unwrap_or(token);
            match module.take() {
                _ if is_test => items.tests.push(from..last.span().byte_range().end),
                Some(name) if is_block => {
                    items.modules.push((name, bytes.start + 1..bytes.end - 1))
                }
                _ => {}
            }
            (start, is_test) = (None, false);
        }
    }
    items
}

fn marks_a_test(attribute: &str) -> bool {
    pattern!(r"(?-u)^\[(cfg\((all\()?test\b|(\w+::)*(rs)?test\b)").is_match(attribute)
}

/// Returns the numbers of the lines, from 1, that a Rust file's own tests take.
pub fn rust_test_lines(source: &str) -> Vec<Range<usize>> {
    let line_at = |byte: usize| source[..byte].matches('\n').count() + 1;
    let tests = rust_items(source).tests.into_iter();
    tests
        .map(|it| line_at(it.start)..line_at(it.end) + 1)
        .collect()
}

/// Returns the Rust file `code` with the tests of `other` in place of its own. `None` if they have
/// the same tests.
pub fn with_rust_tests_of(code: &str, other: &str) -> Option<String> {
    let mixed = swap_in_modules(code, other, DEEPEST);
    (mixed != code).then_some(mixed)
}

fn swap_in_modules(code: &str, other: &str, depth: usize) -> String {
    let mut mixed = code.to_owned();
    let theirs = rust_items(other).modules;
    for (name, inside) in rust_items(code)
        .modules
        .into_iter()
        .rev()
        .filter(|_| depth > 0)
    {
        let namesake = theirs.iter().find(|(it, _)| *it == name);
        let other = namesake.map_or("", |(_, inside)| &other[inside.clone()]);
        mixed.replace_range(
            inside.clone(),
            &swap_in_modules(&code[inside], other, depth - 1),
        );
    }
    swap_at_the_top(&mixed, other).unwrap_or(mixed)
}

fn swap_at_the_top(code: &str, other: &str) -> Option<String> {
    let own = rust_items(code).tests;
    let wanted = text::list(
        rust_items(other).tests.into_iter().map(|it| &other[it]),
        "\n",
    );
    if text::list(own.iter().map(|it| &code[it.clone()]), "\n") == wanted {
        return None;
    }
    let mut mixed = code.to_owned();
    // They go where the last of its own were, since a macro must come before its use.
    let mut tests = own.into_iter().rev();
    match tests.next() {
        Some(last) => mixed.replace_range(last, &wanted),
        None => mixed += &format!("\n{wanted}\n"),
    }
    for test in tests {
        mixed.replace_range(test, "");
    }
    Some(mixed)
}

/// Returns the file `code` with each comment that holds an example as it is in `other`. `None` if
/// no such comment differs.
pub fn with_examples_of(path: &str, code: &str, other: &str) -> Option<String> {
    let (comments, mark): (&Regex, _) = if path.ends_with(".rs") {
        let before_an_item =
            pattern!(r"(?m)(?<text>(?:^[ \t]*//[/!].*\n)+)(?:[ \t]*#\[.*\n)*(?<item>[^(<{;\n]*)");
        (before_an_item, "```")
    } else {
        let docstrings = pattern!(
            r#"(?ms)(?<item>^[ \t]*(?:async )?(?:def|class) [^(:\n]+|\A)(?:[^"]*?:[ \t]*\n)?[ \t]*(?<text>r?""".*?""")"#
        );
        (docstrings, ">>>")
    };
    let mut wanted: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for found in comments.captures_iter(other) {
        wanted
            .entry(found["item"].into())
            .or_default()
            .insert(0, found["text"].into());
    }
    let mixed = comments.replace_all(code, |found: &Captures| {
        match wanted.get_mut(&found["item"]).and_then(Vec::pop) {
            Some(text) if text.contains(mark) => found[0].replacen(&found["text"], &text, 1),
            _ => found[0].to_owned(),
        }
    });
    (mixed != code).then(|| mixed.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_tests_are_swapped_wherever_they_stand() {
        let old = "#![no_std]\nfn f() { 1 }\n#[cfg(test)]\nmod tests { fn old() {} }\n";
        let new = "#![no_std]\n#[cfg(test)]\nuse a::{b};\nfn f() { 2 }\n#[test]\nfn new() { \"}\"; }\nfn g() {}\n";
        assert_eq!(
            with_rust_tests_of(new, old).unwrap(),
            "#![no_std]\n\nfn f() { 2 }\n#[cfg(test)]\nmod tests { fn old() {} }\nfn g() {}\n"
        );
        assert_eq!(rust_test_lines(new), [2..4, 5..7]);
        assert_eq!(with_rust_tests_of(&old.replace('1', "3"), old), None);
    }

    #[test]
    fn so_are_those_in_a_module_of_the_file() {
        let source =
            |code, test| format!("mod a {{ fn f() {{ {code} }} #[test] fn t() {{ {test} }} }}");
        assert_eq!(
            with_rust_tests_of(&source(2, 2), &source(1, 1)),
            Some(source(2, 1))
        );
    }

    #[test]
    fn an_example_in_a_comment_is_put_back_and_the_code_is_kept() {
        let rust = |expected, body| {
            format!(
                "/// ```\n/// assert_eq!(f(), {expected});\n/// ```\n#[inline]\npub fn f() -> u8 {{ {body} }}\n"
            )
        };
        assert_eq!(
            with_examples_of("a.rs", &rust(2, 2), &rust(1, 1)),
            Some(rust(1, 2))
        );
        let python = |expected, body| {
            format!(
                "def f():\n    \"\"\"\n    >>> f()\n    {expected}\n    \"\"\"\n    return {body}\n"
            )
        };
        assert_eq!(
            with_examples_of("a.py", &python(2, 2), &python(1, 1)),
            Some(python(1, 2))
        );
        assert_eq!(with_examples_of("a.py", &python(1, 2), &python(1, 1)), None);
    }
}
