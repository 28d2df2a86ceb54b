//! Text helpers: decodes files that people save, cleans what agents print, and formats values for
//! output.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use sha2::{Digest, Sha256};

/// Compiles a pattern that is written in the source, once.
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new($source).expect("a pattern in the source")
        });
        &*COMPILED
    }};
}
pub(crate) use pattern;

/// Reads UTF-8, UTF-16 with a BOM, or Windows-1252, and makes every line end `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The `uk` domain makes the detector expect Western text. A BOM overrides its guess.
    let (text, ..) = detector
        .guess(Some(b"uk"), Utf8Detection::Allow)
        .decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Drops escape sequences, control characters other than newline and tab, and marks that reorder a
/// line.
pub fn clean(text: &str) -> String {
    let escapes = || {
        pattern!(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
    };
    let harmful = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    // Every harmful character begins with one of these bytes, and most texts have none.
    let suspect = |byte: u8| {
        byte < 0x20 && byte != b'\n' && byte != b'\t' || matches!(byte, 0x7f | 0xc2 | 0xe2)
    };
    if !text.bytes().any(suspect) {
        text.into()
    } else if text.contains('\x1b') {
        escapes().replace_all(text, "").replace(harmful, "")
    } else {
        text.replace(harmful, "")
    }
}

/// Spells out each character that [`clean`] would drop, or that has no width, as in `‹U+202E›`. A
/// line of code must hide nothing from the person who accepts it.
pub fn visible(line: &str) -> String {
    let hidden = pattern!(r"[[\p{Cc}\p{Cf}\u{2028}\u{2029}]--\t]");
    let name = |c: char| format!("‹U+{:04X}›", u32::from(c));
    let spell = |found: &regex::Captures| list(found[0].chars().map(name), "");
    hidden.replace_all(line, spell).into_owned()
}

/// Returns `text` as one clean line of at most `max` characters.
pub fn line(text: &str, max: usize) -> String {
    let joined = clean(head(text, max.saturating_mul(16)))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    match joined.char_indices().nth(max) {
        Some((end, _)) => {
            format!(
                "{}…",
                &joined[..joined.floor_char_boundary(end.saturating_sub(1))].trim_end()
            )
        }
        None => joined,
    }
}

/// Returns `text` as one line that Markdown shows as written, in a list or in a table's cell.
pub fn cell(text: &str, max: usize) -> String {
    let mut escaped = String::new();
    for c in line(text, max).chars() {
        if matches!(c, '\\' | '|' | '<' | '>' | '[' | ']' | '`' | '*') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Like [`cell`], but text between backticks stays code, so that it can be copied as it is.
pub fn cell_with_code(text: &str, max: usize) -> String {
    let escaped = cell(text, max);
    let as_code = |found: &regex::Captures| format!("`{}`", unescaped(&found[1]));
    let spans = pattern!(r"\\`((?:[^\\]|\\[^`|])+)\\`");
    spans.replace_all(&escaped, as_code).into_owned()
}

/// Undoes the escapes of [`cell`] in a line of our own Markdown, for a terminal.
pub fn unescaped(line: &str) -> String {
    pattern!(r"\\([\\|<>\[\]`*])")
        .replace_all(&clean(line), "$1")
        .into_owned()
}

/// Returns `text` in a Markdown fence that nothing in it can close.
pub fn fenced(label: &str, text: &str) -> String {
    let from_first = &text[text.find('~').unwrap_or(text.len())..];
    let longest = from_first
        .split(|c| c != '~')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "~".repeat(longest.max(3) + 1);
    format!("{fence}{label}\n{}\n{fence}", text.trim_end_matches('\n'))
}

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Formats a duration: `0.4s`, `12s`, `1m42s`, `2h05m`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 9.95 => format!("{:.1}s", seconds.max(0.0)),
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole => format!("{}h{:02}m", whole / 3600, whole % 3600 / 60),
    }
}

pub fn size(bytes: usize) -> String {
    match bytes {
        ..1000 => format!("{bytes} bytes"),
        1000..1_000_000 => format!("{} KB", bytes / 1000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// Formats a number with its noun: `1 call`, `2 calls`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>, between: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(between)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Returns the known word that `typed` is probably a typo of.
pub fn closest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let typed = head(typed, 100).to_lowercase();
    let scored = known.iter().map(|word| {
        (
            strsim::damerau_levenshtein(&typed, &word.to_lowercase()),
            *word,
        )
    });
    scored
        .filter(|(distance, word)| *distance <= (word.len() / 3).clamp(1, 3))
        .min_by_key(|(distance, word)| (*distance, word.len().abs_diff(typed.len())))
        .map(|(_, word)| word)
}

/// Returns the error message for a word that is not one of `known`, with a suggested fix.
pub fn unknown(what: &str, typed: &str, known: &[&str]) -> String {
    let fix = match closest(typed, known) {
        Some(word) => format!("did you mean \"{word}\"?"),
        None => format!("use one of: {}", known.join(", ")),
    };
    format!("unknown {what} \"{}\"; {fix}", line(typed, 60))
}

/// Returns the arguments as they would be typed in a shell.
pub fn command_line(arguments: &[String]) -> String {
    let quoted = shlex::try_join(arguments.iter().map(String::as_str));
    quoted.unwrap_or_else(|_| arguments.join(" "))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("add `copy: [/.env]` to <x>", r"add `copy: [/.env]` to \<x\>")]
    #[case("one ` and <b>", r"one \` and \<b\>")]
    #[case("`a | b`", r"\`a \| b\`")]
    fn code_in_a_cell_can_be_copied_and_the_rest_stays_text(
        #[case] text: &str,
        #[case] cell: &str,
    ) {
        assert_eq!(cell_with_code(text, 100), cell);
    }

    #[rstest]
    #[case(b"caf\xc3\xa9\r\nb")]
    #[case(b"\xef\xbb\xbfcaf\xc3\xa9\nb")]
    #[case(b"caf\xe9\rb")]
    #[case(b"\xff\xfec\0a\0f\0\xe9\0\r\0\n\0b\0")]
    #[case(b"\xfe\xff\0c\0a\0f\0\xe9\0\n\0b")]
    fn every_encoding_reads_the_same(#[case] bytes: &[u8]) {
        assert_eq!(decode(bytes), "café\nb");
    }

    #[test]
    fn escape_codes_go_and_tabs_stay() {
        assert_eq!(
            clean("\x1b[31ma\x1b]0;title\x07\tb\x1b[?25l\u{9b}\x08\r\n\u{202e}c"),
            "a\tb\nc"
        );
    }

    #[test]
    fn a_fence_outlasts_the_tildes_inside_it() {
        assert_eq!(fenced("x", "~~~~~"), "~~~~~~x\n~~~~~\n~~~~~~");
    }
}

#[cfg(test)]
mod patterns {
    /// A pattern is compiled when it is first used, so a wrong one could otherwise go unseen.
    #[test]
    fn every_pattern_in_the_source_compiles() {
        let literal = super::pattern!(r##"(?s)pattern!\(\s*(?:r#"(.*?)"#|r"(.*?)")\s*\)"##);
        let source = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut count = 0;
        for file in walkdir::WalkDir::new(source).into_iter().flatten() {
            let text = std::fs::read_to_string(file.path()).unwrap_or_default();
            for found in literal.captures_iter(&text) {
                let pattern = found.get(1).or(found.get(2)).unwrap().as_str();
                let compiled = regex::Regex::new(pattern);
                assert!(compiled.is_ok(), "{:?}: {compiled:?}", file.path());
                count += 1;
            }
        }
        assert!(count > 100, "only {count} patterns were found");
    }
}
