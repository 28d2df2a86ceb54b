//! Hides the secrets in a command: verify, a set-up, or an agent's arguments. On disk each secret
//! is a mark such as `[redacted:3fa9]`. Its value stays in memory, in the job's environment, and is
//! put back when the command runs.

use anyhow::{Result, bail};

use super::env::{Env, TYPED};
use super::secrets::{PLACEHOLDERS, secret_name, shaped_in, url_password};
use crate::text::{self, pattern};

/// Returns a hash that is too short to reveal the secret, but tells a job's few secrets apart.
fn checksum(secret: &str) -> String {
    text::sha256(secret)[..4].into()
}

fn mark(secret: &str) -> String {
    format!("[redacted:{}]", checksum(secret))
}

/// Finds the secrets typed into a text: passwords in URLs and headers, well-known tokens, and the
/// values of variables, keys and flags whose names suggest a secret.
fn typed_in(text: &str) -> Vec<&str> {
    let assignments = pattern!(r#"([\w-]+)=(?:'([^']+)'|\\?"([^"\\$`]+)\\?"|([^\s"'\\;&|$`]+))"#);
    let is_secret_name = |name: &str| {
        secret_name(&name.replace('-', "_")) || pattern!(r"(?i)(^|_)pwd?$").is_match(name)
    };
    let assigned = assignments
        .captures_iter(text)
        .filter(|found| is_secret_name(&found[1]));
    let assigned =
        assigned.filter_map(|found| Some(found.iter().skip(2).flatten().next()?.as_str()));
    let after_a_sign = pattern!(
        r#"(?xi) (?: --(?:password|passwd|pass|token|secret|api-key)\s+ | \bsshpass\s+-p\s*
            | \b(?:mysql\w*|mariadb)\b[^;&|]*?\s(?-i:-p) | \bredis-cli\b[^;&|]*?\s-a\s+
            | \bcurl\b[^;&|]*?\s(?:-u|--user)\s+['"]?[^\s:]+:
            | \bauthorization:\s*\w+\s+ | \b(?:api-key|token):\s* | "(?:password|token|secret)\\?"\s*:\s*\\? )
        ['"]? ([^\s"'\\;&|$`-][^\s"'\\;&|]*)"#
    );
    let after_a_sign = after_a_sign
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1)?.as_str()));
    // A typed password may contain `@` or `/`. But digits and then `/` are a port and a path.
    let in_urls = pattern!(r#"://[^/:@\s]*:(?:\d+/|([^\s"']+)@)"#).captures_iter(text);
    let in_urls = in_urls.filter_map(|found| Some(found.get(1)?.as_str()));
    let is_secret = |value: &&str| {
        let is_reference = value.starts_with(['$', '/', '.']) || value.contains("[redacted");
        value.len() >= 6 && !is_reference && !PLACEHOLDERS.contains(value)
    };
    assigned
        .chain(after_a_sign)
        .chain(in_urls)
        .chain(shaped_in(text))
        .filter(is_secret)
        .collect()
}

/// Returns the command with a mark in place of each secret that is typed into it or known to `env`.
pub fn conceal(command: &str, env: &Env) -> String {
    let known = env.secrets();
    let mut secrets = typed_in(command);
    secrets.extend(known.values());
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
        .into_iter()
        .fold(command.to_owned(), |command, secret| {
            command.replace(secret, &mark(secret))
        })
}

/// Finds the secrets in a program's arguments, such as the one after `--api-key`.
pub fn in_arguments(arguments: &[String]) -> Vec<&str> {
    let mut secrets: Vec<_> = arguments.iter().flat_map(|it| typed_in(it)).collect();
    for [flag, value] in arguments.array_windows() {
        let names_one =
            flag.starts_with('-') && !flag.contains('=') && secret_name(&flag.replace('-', "_"));
        let is_value =
            !value.starts_with(['-', '/', '.', '[']) && !PLACEHOLDERS.contains(&value.as_str());
        if names_one && is_value && value.len() >= 6 {
            secrets.push(value);
        }
    }
    secrets
}

/// Returns the arguments with a mark in place of each secret.
pub fn conceal_arguments(arguments: &[String]) -> Vec<String> {
    let secrets = in_arguments(arguments);
    let conceal = |argument: &String| {
        let secrets = secrets.iter();
        secrets.fold(argument.clone(), |text, secret| {
            text.replace(secret, &mark(secret))
        })
    };
    arguments.iter().map(conceal).collect()
}

/// Adds to `env` the secrets that are typed into `text`.
pub fn keep_typed(text: &str, env: &mut Env) {
    for secret in typed_in(text) {
        keep(secret, env);
    }
}

fn keep(secret: &str, env: &mut Env) {
    env.0
        .entry(format!("{TYPED}{}", checksum(secret)))
        .or_insert_with(|| secret.into());
}

fn candidates(env: &Env) -> impl Iterator<Item = &str> {
    let named = env
        .0
        .iter()
        .filter(|(name, _)| secret_name(name))
        .flat_map(|(_, value)| value.lines());
    named.chain(env.0.values().filter_map(|value| url_password(value)))
}

/// Adds to `env` each secret in `source` whose mark is in the command.
pub fn find_in(source: &Env, command: &str, env: &mut Env) {
    for secret in candidates(source).filter(|secret| command.contains(&mark(secret))) {
        keep(secret, env);
    }
}

fn is_kept(name: &str) -> bool {
    name.starts_with(TYPED)
}

/// Returns only the variables of `env` that hold the values of concealed secrets.
pub fn kept(env: &Env) -> Env {
    let mut kept = env.clone();
    kept.0.retain(|name, _| is_kept(name));
    kept
}

pub fn reveal(command: &str, env: &Env) -> Result<String> {
    let kept = kept(env);
    let mut command = command.to_owned();
    for secret in candidates(&kept).chain(candidates(env)) {
        command = command.replace(&mark(secret), secret);
    }
    if let Some(mark) = pattern!(r"\[redacted:[0-9a-f]{4}\]").find(&command) {
        bail!(
            "the command holds a secret, {}, which was never saved to disk and is no longer in \
             memory; give it again, as in `VERIFY_PASSWORD='…' paircode resume`",
            mark.as_str()
        );
    }
    Ok(command)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("DATABASE_URL=postgres://app:s3cretpass@db/app make test")]
    #[case("PGPASSWORD=s3cretpass make test")]
    #[case("API_TOKEN='s3cretpass and more' make test")]
    #[case("API_TOKEN=\"s3cretpass\" make test")]
    #[case("mysql --password=s3cretpass < a.sql; run --token s3cretpass")]
    #[case("MYSQL_PWD=s3cretpass make test")]
    #[case("run 'Server=x;Pwd=s3cretpass;'")]
    #[case("psql postgres://u:a@s3cretpass@db/x")]
    #[case("psql postgres://u:a/s3cretpass@db/x")]
    #[case("mysql -u app -ps3cretpass < a.sql")]
    #[case("sshpass -p s3cretpass ssh ci test")]
    #[case("redis-cli -h db -a s3cretpass ping")]
    #[case("curl -u admin:s3cretpass localhost")]
    #[case("curl -H 'Authorization: Bearer s3cretpass' localhost")]
    #[case("curl -H 'X-Api-Key: s3cretpass' localhost")]
    #[case(r#"login '{"password": "s3cretpass"}'"#)]
    fn a_typed_secret_is_concealed_and_comes_back(#[case] command: &str) {
        let mut env = Env::default();
        keep_typed(command, &mut env);
        let concealed = conceal(command, &Env::default());
        assert!(!concealed.contains("s3cretpass"), "{concealed}");
        assert_eq!(conceal(&concealed, &env), concealed);
        assert_eq!(reveal(&concealed, &env).unwrap(), command);
        assert!(
            reveal(&concealed, &Env::default())
                .unwrap_err()
                .to_string()
                .contains("paircode resume")
        );
    }

    #[rstest]
    #[case("DATABASE_URL=postgres://postgres:postgres@localhost/test make test")]
    #[case("API_KEY=$TEST_KEY TOKEN=1 KEY_FILE=./key.pem cargo test --features=everything")]
    #[case("DATABASE_URL=postgres://app:$PASSWORD@db/app make test")]
    #[case("cargo test -p paircode-core && curl http://localhost:8080/package@latest")]
    #[case("mysql -p shop_test < a.sql")]
    fn what_is_no_secret_stays(#[case] command: &str) {
        assert_eq!(conceal(command, &Env::default()), command);
    }

    #[test]
    fn a_secret_of_the_environment_is_concealed_wherever_it_stands() {
        let mut env = Env::default();
        env.set("MY_API_KEY", "sk-0123456789");
        let concealed = conceal("run -k sk-0123456789", &env);
        assert!(!concealed.contains("sk-0"));
        assert_eq!(reveal(&concealed, &env).unwrap(), "run -k sk-0123456789");
    }
}
