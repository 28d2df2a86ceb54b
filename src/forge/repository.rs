//! The repository that `gh` chooses for a folder, and requests to its API.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::feedback::Account;
use super::program::Program;
use crate::store::env::Env;
use crate::text::pattern;

const UNREADABLE: &str = "gh's answer is not what GitHub's API gives; check `gh auth status`, and \
                          any proxy";

/// A GitHub repository, and the `gh` that makes requests to it.
pub struct Repository {
    program: Program,
    host: String,
    pub owner: String,
    pub name: String,
    pub default_branch: String,
    /// The owner of `origin`, where branches are pushed. In a clone of a fork this differs from
    /// `owner`, since `gh` chooses the upstream repository.
    pub branch_owner: String,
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
    pub fn find(dir: &Path, env: &Env) -> Result<Self> {
        let program = Program::find(dir, env)?;
        let printed = program.run(&["repo", "view", "--json", "url,defaultBranchRef"], None)?;
        let viewed: RepositoryJson = parsed(&printed)?;
        let [host, owner, name] = address(&viewed.url).context(UNREADABLE)?;
        let default_branch = viewed
            .default_branch_ref
            .map(|branch| branch.name)
            .filter(|name| !name.is_empty())
            .with_context(|| format!("{owner}/{name} has no branch yet; push one first"))?;
        let mut repository = Self {
            program,
            host,
            branch_owner: owner.clone(),
            owner,
            name,
            default_branch,
        };
        if let Some([host, owner, name]) = origin(dir, env)
            && host.eq_ignore_ascii_case(&repository.host)
            && !owner.eq_ignore_ascii_case(&repository.owner)
        {
            repository.branch_owner = repository.owner_today(&owner, &name)?;
        }
        Ok(repository)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        parsed(&self.raw(path, &[])?)
    }

    /// Every page of an answer, each as a `T`. `fields` are `name=value`, and `gh` encodes them.
    pub fn pages<T: DeserializeOwned>(&self, path: &str, fields: &[&str]) -> Result<Vec<T>> {
        let mut flags = vec!["--paginate", "--method", "GET"];
        for field in fields {
            flags.extend(["--raw-field", field]);
        }
        let printed = self.raw(path, &flags)?;
        // `gh` prints one page after another, though newer versions join those that are arrays.
        let pages = serde_json::Deserializer::from_slice(&printed).into_iter();
        pages.collect::<Result<_, _>>().context(UNREADABLE)
    }

    /// Every item of an answer whose pages are arrays.
    pub fn items<T: DeserializeOwned>(&self, path: &str, fields: &[&str]) -> Result<Vec<T>> {
        let pages: Vec<Vec<T>> = self.pages(path, fields)?;
        Ok(pages.into_iter().flatten().collect())
    }

    pub fn send<T: DeserializeOwned>(&self, method: &str, path: &str, body: &Value) -> Result<T> {
        let flags = ["--method", method, "--input", "-"];
        parsed(&self.api(&self.endpoint(path), &flags, Some(body))?)
    }

    /// The part of a GraphQL answer that is at this JSON pointer.
    pub fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let body = json!({"query": query, "variables": variables});
        let answer: Value = parsed(&self.api("graphql", &["--input", "-"], Some(&body))?)?;
        let part = answer.pointer(pointer).context(UNREADABLE)?;
        T::deserialize(part).context(UNREADABLE)
    }

    /// Returns the unparsed answer from a path below the repository's API endpoint.
    pub fn raw(&self, path: &str, flags: &[&str]) -> Result<Vec<u8>> {
        self.api(&self.endpoint(path), flags, None)
    }

    /// Returns the current login of a repository's owner. A remote's URL still works after its
    /// owner is renamed, but a search by the old name does not.
    fn owner_today(&self, owner: &str, name: &str) -> Result<String> {
        let printed = self
            .api(&format!("repos/{owner}/{name}"), &[], None)
            .with_context(|| format!("cannot find the remote origin, {owner}/{name}"))?;
        let owned: OwnerJson = parsed(&printed)?;
        Ok(owned.owner.login)
    }

    fn endpoint(&self, path: &str) -> String {
        format!("repos/{}/{}/{path}", self.owner, self.name)
    }

    fn api(&self, endpoint: &str, flags: &[&str], input: Option<&Value>) -> Result<Vec<u8>> {
        // Without `--hostname`, `gh api` asks the default host, and not the remote's.
        let args = [&["api", endpoint, "--hostname", &self.host], flags].concat();
        self.program.run(&args, input)
    }
}

fn parsed<T: DeserializeOwned>(printed: &[u8]) -> Result<T> {
    serde_json::from_slice(printed).context(UNREADABLE)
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
