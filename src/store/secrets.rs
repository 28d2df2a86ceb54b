//! Finds and blanks secrets in a text, either by their known value or by a well-known shape.

use std::cmp::Reverse;

use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::text::pattern;

const REDACTED: &str = "[redacted]";
/// Common passwords of test databases, which nobody needs to hide.
pub(super) const PLACEHOLDERS: &[&str] = &["postgres", "password", "secret", "example", "changeme"];

pub fn secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let mut words = name.split('_');
    let about = ["_FILE", "_PATH", "_DIR", "_SOCK"]
        .iter()
        .any(|end| name.ends_with(end))
        || name.starts_with("GIT_CONFIG_KEY");
    !about
        && words.any(|word| {
            [
                "KEY",
                "TOKEN",
                "SECRET",
                "PASSWORD",
                "PASSWD",
                "PASSPHRASE",
                "CREDENTIAL",
                "CREDENTIALS",
                "COOKIE",
            ]
            .iter()
            .any(|end| word.ends_with(end))
                || ["PASS", "PAT", "AUTH", "HEADERS"].contains(&word)
        })
}

pub fn url_password(value: &str) -> Option<&str> {
    Some(
        pattern!(r"://[^/:@ ]*:([^/@ ]+)@")
            .captures(value)?
            .get(1)?
            .as_str(),
    )
}

fn shapes() -> &'static Regex {
    pattern!(
        r"(?x-u) -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----[\w+/=\s\\-]{20,}?-----END\ [A-Z\ ]*PRIVATE\ KEY-----
        | \b(AKIA|ASIA)[A-Z0-9]{16}\b | \b(npm|hf)_[A-Za-z0-9]{34,}
        | \b(gh[pousr]_|github_pat_|glpat-|sk-ant-|sk-proj-|[rs]k_live_|xox[bp]-|AIza|pypi-AgE)[\w-]{20,}"
    )
}

/// Finds the tokens and private keys in a text by their shape. Examples from manuals are left out.
pub fn shaped_in(text: &str) -> impl Iterator<Item = &str> {
    let found = shapes().find_iter(text).map(|it| it.as_str());
    found.filter(|it| !it.ends_with("EXAMPLE"))
}

/// Returns whether a variable or a setting holds a secret, going by its name or its value.
pub fn is_secret(name: &str, value: &str) -> bool {
    secret_name(name) || url_password(value).is_some() || shaped_in(value).next().is_some()
}

/// Returns the part of a setting's value that may be a secret, even if it looks like a plain word.
pub fn possible_in<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let password = url_password(value);
    let value = password.unwrap_or(value);
    let is_word = value.chars().all(|c| c.is_ascii_alphabetic());
    let is_number = value.chars().all(|c| c.is_ascii_digit());
    let shortest = if is_word || is_number { 8 } else { 6 };
    if value.len() < shortest || value.starts_with(['/', '$', '~']) || PLACEHOLDERS.contains(&value)
    {
        return None;
    }
    // `AUTH_MODE=required` and `SORT_KEY=priority` hold no secret.
    let holds_one = pattern!(r"(?i)(pass(word|wd|phrase)?|pwd|secret|token|(api|secret)[_-]?key)$");
    let is_named = holds_one.is_match(name) || secret_name(name) && !is_word && value.len() >= 8;
    (password.is_some() || is_named).then_some(value)
}

/// Finds the possible secrets in a file of credentials: dotenv, JSON, YAML, INI or bare tokens.
pub fn possible_in_file(text: &str) -> Vec<&str> {
    let settings = pattern!(r#"([\w.-]+)["']? *[=:] *(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'{\[]\S*))"#);
    let mut found = vec![];
    for setting in settings.captures_iter(text) {
        let value = setting.iter().skip(2).flatten().next();
        found.extend(value.and_then(|value| possible_in(&setting[1], value.as_str())));
    }
    let words = pattern!(r"[A-Za-z0-9+/_-]{24,}")
        .find_iter(text)
        .map(|it| it.as_str());
    let is_random = |word: &&str| {
        let digits = word.chars().filter(char::is_ascii_digit).count();
        digits >= 4 && !word.starts_with('/')
    };
    found.extend(words.filter(is_random));
    found
}

/// The values that must never reach a prompt or a file, longest first.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn of<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let mut values: Vec<_> = values
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect();
        values.sort_by_key(|value| (Reverse(value.len()), value.clone()));
        values.dedup();
        Self(values)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.values().any(|secret| text.contains(secret))
    }

    /// Returns the secrets in a text: the known values, and anything with the shape of a secret.
    pub fn found_in(&self, text: &str) -> Vec<String> {
        let known = self.values().filter(|secret| text.contains(secret));
        known.chain(shaped_in(text)).map(String::from).collect()
    }

    pub fn redact(&self, text: &str) -> String {
        let found = self.found_in(text);
        found.iter().fold(text.to_owned(), |text, secret| {
            text.replace(secret, REDACTED)
        })
    }

    /// Returns the value with every secret in its strings blanked out.
    pub fn redact_all<T: Serialize + serde::de::DeserializeOwned>(
        &self,
        value: T,
    ) -> serde_json::Result<T> {
        fn walk(value: &mut Value, secrets: &Secrets) {
            match value {
                Value::String(text) => *text = secrets.redact(text),
                Value::Array(items) => {
                    for item in items {
                        walk(item, secrets);
                    }
                }
                Value::Object(map) => {
                    for item in map.values_mut() {
                        walk(item, secrets);
                    }
                }
                _ => {}
            }
        }
        let mut tree = serde_json::to_value(value)?;
        walk(&mut tree, self);
        serde_json::from_value(tree)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("DB_PASSWORD=zebrafjord\nPORT=8080\nAUTH_MODE=required", &["zebrafjord"])]
    #[case("export API_KEY = \"two words 1\" # mine\r\n", &["two words 1"])]
    #[case("URL=postgres://app:hunter2@db/app\nPGPASSWORD=postgres", &["hunter2"])]
    #[case(r#"{"oauth": {"accessToken": "abc.def-123", "plan": "enterprise"}}"#, &["abc.def-123"])]
    #[case("0123456789abcdef0123456789abcdef\n", &["0123456789abcdef0123456789abcdef"])]
    #[case("TOKEN_FILE=/run/token\nSECRET=$OTHER_SECRET\nSORT_KEY=priority", &[])]
    fn a_file_gives_its_secrets_and_not_its_settings(#[case] file: &str, #[case] secrets: &[&str]) {
        assert_eq!(possible_in_file(file), secrets);
    }

    #[test]
    fn a_token_is_blanked_by_its_shape_alone() {
        let token = format!("sk_{}_{}", "live", "a1".repeat(12));
        let text = format!("KEY = '{token}' # not AKIAIOSFODNN7EXAMPLE");
        assert_eq!(
            Secrets::default().redact(&text),
            "KEY = '[redacted]' # not AKIAIOSFODNN7EXAMPLE"
        );
    }
}
