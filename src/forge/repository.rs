//! The repository that `gh` chooses for a folder, and requests to its API.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::program::{Program, WriteTurn};
use super::remark::Account;
use crate::engine::RepositoryName;
use crate::store::env::Env;
use crate::text::pattern;

const UNREADABLE: &str =
    "gh's answer is not what GitHub's API gives; check `gh auth status`, and any proxy";

/// A GitHub repository, and the `gh` that makes requests to it.
pub struct Repository {
    pub program: Program,
    pub named: RepositoryName,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RepositoryJson {
    url: String,
    default_branch_ref: Option<BranchName>,
}

#[derive(Deserialize)]
struct BranchName {
    name: String,
}

#[derive(Deserialize)]
struct OwnerJson {
    owner: Account,
}

impl Repository {
    pub fn find(program: Program, dir: &Path, env: &Env) -> Result<Self> {
        let printed = program.read(&["repo", "view", "--json", "url,defaultBranchRef"], None)?;
        let viewed: RepositoryJson = parsed(&printed)?;
        let [host, owner, name] = address(&viewed.url).context(UNREADABLE)?;
        let default_branch = viewed
            .default_branch_ref
            .map(|branch| branch.name)
            .filter(|name| !name.is_empty())
            .with_context(|| format!("{owner}/{name} has no branch yet; push one first"))?;
        let named = RepositoryName {
            branch_owner: owner.clone(),
            host,
            owner,
            name,
            default_branch,
        };
        let mut repository = Self { program, named };
        if let Some([host, owner, name]) = origin(dir, env)
            && host.eq_ignore_ascii_case(&repository.named.host)
            && !owner.eq_ignore_ascii_case(&repository.named.owner)
        {
            repository.named.branch_owner = repository.owner_today(&owner, &name)?;
        }
        Ok(repository)
    }

    /// Returns whether a remote's URL is this repository's.
    pub fn is_at(&self, url: &str) -> bool {
        let RepositoryName { owner, name, .. } = &self.named;
        // The host may be an alias of the user's, for SSH.
        address(url).is_some_and(|[_, its_owner, its_name]| {
            its_owner.eq_ignore_ascii_case(owner) && its_name.eq_ignore_ascii_case(name)
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        parsed(&self.raw(path, &["--include"])?)
    }

    /// Every page of an answer, each as a `T`. `fields` are `name=value`, and `gh` encodes them.
    pub fn pages<T: DeserializeOwned>(&self, path: &str, fields: &[&str]) -> Result<Vec<T>> {
        let mut flags = vec!["--include", "--paginate", "--method", "GET"];
        for field in fields {
            flags.extend(["--raw-field", field]);
        }
        bodies(&self.raw(path, &flags)?)
    }

    /// Every item of an answer whose pages are arrays.
    pub fn items<T: DeserializeOwned>(&self, path: &str, fields: &[&str]) -> Result<Vec<T>> {
        let pages: Vec<Vec<T>> = self.pages(path, fields)?;
        Ok(pages.into_iter().flatten().collect())
    }

    pub fn send<T: DeserializeOwned>(
        &self,
        turn: &WriteTurn,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        let endpoint = self.endpoint(path);
        let args = self.api(
            &endpoint,
            &["--include", "--method", method, "--input", "-"],
        );
        parsed(&self.program.write(turn, &args, body)?)
    }

    /// The part of a GraphQL answer that is at this JSON pointer.
    pub fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let body = json!({"query": query, "variables": variables});
        let args = self.api("graphql", &["--include", "--input", "-"]);
        let answer: Value = parsed(&self.program.read(&args, Some(&body))?)?;
        let part = answer.pointer(pointer).context(UNREADABLE)?;
        T::deserialize(part).context(UNREADABLE)
    }

    /// Returns the variables of a query about one of its issues or pull requests.
    pub fn variables(&self, number: u64) -> Value {
        json!({"owner": self.named.owner, "name": self.named.name, "number": number})
    }

    /// Returns the unparsed answer from a path below the repository's API endpoint.
    pub fn raw(&self, path: &str, flags: &[&str]) -> Result<Vec<u8>> {
        self.program
            .read(&self.api(&self.endpoint(path), flags), None)
    }

    /// Returns the current login of a repository's owner. A remote's URL still works after its
    /// owner is renamed, but a search by the old name does not.
    fn owner_today(&self, owner: &str, name: &str) -> Result<String> {
        let endpoint = format!("repos/{owner}/{name}");
        let printed = self
            .program
            .read(&self.api(&endpoint, &["--include"]), None);
        let printed =
            printed.with_context(|| format!("cannot find the remote origin, {owner}/{name}"))?;
        let owned: OwnerJson = parsed(&printed)?;
        Ok(owned.owner.login)
    }

    fn endpoint(&self, path: &str) -> String {
        format!("repos/{}/{path}", self.named)
    }

    fn api<'a>(&'a self, endpoint: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
        // Without `--hostname`, `gh api` asks the default host, and not the remote's.
        [&["api", endpoint, "--hostname", &self.named.host], flags].concat()
    }
}

fn parsed<T: DeserializeOwned>(printed: &[u8]) -> Result<T> {
    bodies(printed)?.pop().context(UNREADABLE)
}

/// Reads the JSON of each answer, and skips the headers before it. Those are asked for because
/// only they say how long a rate limit lasts.
fn bodies<T: DeserializeOwned>(printed: &[u8]) -> Result<Vec<T>> {
    let printed = String::from_utf8_lossy(printed);
    let only_json = pattern!(r"(?ms)^HTTP/.*?\r\n\r\n").replace_all(&printed, "");
    let values = serde_json::Deserializer::from_str(&only_json).into_iter();
    values.collect::<Result<_, _>>().context(UNREADABLE)
}

fn origin(dir: &Path, env: &Env) -> Option<[String; 3]> {
    let mut git = env.command("git");
    git.args(["remote", "get-url", "--push", "origin"]);
    let output = git.current_dir(dir).output().ok()?;
    address(String::from_utf8_lossy(&output.stdout).trim())
}

/// The host, owner and name in a repository's URL.
fn address(url: &str) -> Option<[String; 3]> {
    let shape = pattern!(
        r"^(?:[\w+]+://)?(?:[^/]*@)?([\w.-]+)(?::[0-9]+)?[:/]([\w.-]+)/([\w.-]+?)(?:\.git)?/?$"
    );
    let (_, parts) = shape.captures(url)?.extract();
    Some(parts.map(String::from))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("https://github.com/a-b/c.rs")]
    #[case("https://me:word@github.com/a-b/c.rs.git/")]
    #[case("git@github.com:a-b/c.rs.git")]
    #[case("ssh://git@github.com:22/a-b/c.rs")]
    fn every_kind_of_url_has_the_same_address(#[case] url: &str) {
        assert_eq!(address(url).unwrap(), ["github.com", "a-b", "c.rs"]);
    }
}
