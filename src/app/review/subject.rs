//! What is to be reviewed: the checkout, a range, or a pull request.

use anyhow::{Context, Result, ensure};

use super::request::ReviewRequest;
use crate::app::shared::checkout::Checkout;
use crate::app::shared::submit::{Document, DocumentSource};
use crate::app::usage_error::UsageError;
use crate::call::confine;
use crate::daemon::settings::Sources;
use crate::engine::{CommitRange, ReviewTarget};

use crate::store::gates;
use crate::text;
use crate::workspace::landing::{Remote, UsersGit};
use crate::workspace::reviewed::{self, ReviewedChange};
use crate::workspace::{CheckpointPolicy, tracks};

/// The change to review, with what the user and its author say about it.
pub struct Subject {
    pub span: CommitRange,
    /// A description of the change, and of why it was chosen.
    pub what: String,
    pub change: ReviewTarget,
    /// The purpose of the change, in the user's words.
    pub intent: String,
    /// What the change's author wrote: commit messages, and the description of a pull request.
    pub documents: Vec<Document>,
    /// The changed files in `.paircode/`, which no peer is shown.
    pub own_files: Vec<String>,
    /// The files whose staged change is not on disk.
    pub staged_apart: Vec<String>,
}

impl Subject {
    pub fn choose(checkout: &mut Checkout, request: &ReviewRequest) -> Result<Self> {
        let (mut base, mut head) = (request.base.as_deref(), request.head.as_deref());
        let mut intent = &request.intent[..];
        if let Some((from, to)) = intent.first().and_then(|word| range(checkout, word)) {
            if base.is_some() || head.is_some() || request.pull_request.is_some() || request.fix {
                Err(UsageError(
                    "a range cannot be used with --base, --head, --pr or --fix".into(),
                ))?;
            }
            (base, head, intent) = (Some(from), Some(to), &intent[1..]);
        }
        let mut documents = vec![];
        let ReviewedChange { span, what } = match (request.pull_request, head) {
            (Some(number), _) => pull_request(checkout, number, &mut documents)?,
            (None, Some(name)) => {
                let head = reviewed::named(&checkout.repo, "--head", name)?;
                reviewed::up_to(&checkout.repo, base, &head)?
            }
            (None, None) => in_checkout(checkout, base)?,
        };
        let messages = reviewed::messages(&checkout.repo, &span)?;
        documents.extend(by_its_author("the change's commit messages", messages));
        let head = (request.pull_request.is_some() || head.is_some()).then(|| span.to.clone());
        let change = ReviewTarget {
            base: Some(span.from.clone()),
            fix: request.fix,
            is_only_read: head.is_some()
                && !request.run_tests
                && request
                    .options
                    .choices
                    .verify
                    .as_deref()
                    .is_none_or(str::is_empty),
            settings_of_base: reviewed::settings_of_base(
                &checkout.repo,
                &span.from,
                head.as_ref(),
            )?,
            head,
            ..ReviewTarget::default()
        };
        ensure!(
            change.head.is_none() || change.is_only_read || confine::available(&checkout.env),
            "this system cannot confine a stranger's code; leave out --run-tests and --verify, or \
             check the change out if you trust it"
        );
        refuse_committed_gates(checkout)?;
        let staged_apart = match change.head {
            Some(_) => vec![],
            None => reviewed::staged_apart(&checkout.repo, &span.to)?,
        };
        Ok(Self {
            own_files: reviewed::own_files(&checkout.repo, &span.from, change.head.as_ref())?,
            staged_apart,
            intent: intent.join(" "),
            span,
            what,
            change,
            documents,
        })
    }

    /// Returns lines that tell the user what is reviewed, and why.
    pub fn lines(&self, checkout: &Checkout) -> Vec<String> {
        let (repo, change) = (&checkout.repo, &self.change);
        let mut lines = vec![format!("reviewing {}", self.what)];
        let word = &self.intent;
        if change.head.is_none() && repo.resolve(&format!("refs/heads/{word}")).is_some() {
            lines.push(format!(
                "\"{word}\" is taken as its purpose; `--head {word}` would review that branch"
            ));
        }
        if change.is_only_read {
            lines.push("none of its code is run; --run-tests runs the tests".into());
        }
        if !change.settings_of_base.is_empty() {
            let names = text::list(change.settings_of_base.keys(), ", ");
            lines.push(format!(
                "it changes settings, so the base's versions are used: {names}"
            ));
        }
        lines
    }
}

/// Splits a range such as `main..topic` into its ends. As in git, a missing end is HEAD. A word
/// such as `wait...` is not a range.
fn range<'a>(checkout: &Checkout, word: &'a str) -> Option<(&'a str, &'a str)> {
    let (_, [from, to]) = text::pattern!(r"^(\S*?)\.\.\.?(\S*)$")
        .captures(word)?
        .extract();
    let names_none = [from, to]
        .iter()
        .all(|end| checkout.repo.resolve(end).is_none());
    let is_prose = names_none && !reviewed::is_shallow(&checkout.repo);
    let or_head = |name: &'a str| if name.is_empty() { "HEAD" } else { name };
    (!is_prose).then(|| (or_head(from), or_head(to)))
}

/// Fails if git tracks a gate file. Such a gate would pause the review, and its text would be taken
/// for the user's words.
fn refuse_committed_gates(checkout: &Checkout) -> Result<()> {
    for (path, _) in gates::standing(&checkout.project.focus("focus-00-new")?) {
        ensure!(
            !tracks(&checkout.env, checkout.project.root(), &path),
            "{path} is a gate, and git tracks it; remove it, or review the change as a range from \
             a checkout that lacks it"
        );
    }
    Ok(())
}

/// Returns the change in the checkout, with the untracked files that the job's own checkpoint will
/// include.
fn in_checkout(checkout: &mut Checkout, base: Option<&str>) -> Result<ReviewedChange> {
    let sources = Sources::read(&checkout.home, &checkout.project)?;
    let settings = sources.project_settings(&checkout.env).unwrap_or_default();
    checkout.repo = checkout.repo.clone().keeping(CheckpointPolicy {
        include: settings.include,
        ..CheckpointPolicy::default()
    });
    reviewed::in_checkout(&checkout.repo, base)
}

fn pull_request(
    checkout: &Checkout,
    number: u64,
    documents: &mut Vec<Document>,
) -> Result<ReviewedChange> {
    let gh = checkout.gh()?;
    let pull = gh.pull_request(number)?;
    let git = UsersGit::lock(&checkout.repo, &checkout.env, || {})?;
    let head = pull.head_commit;
    let remote = Remote::fetch_pull_request(&git, number, &head)?.with_context(|| {
        format!(
            "no remote has {} at {}; add one for that repository, or run this again if it has just been pushed to",
            pull.url,
            head.short()
        )
    })?;
    let base = remote.fetch(&pull.base)?;
    let base = base.with_context(|| format!("the remote {} has no {}", remote.name, pull.base))?;
    let description = format!("{}\n\n{}", pull.title, pull.body);
    documents.extend(by_its_author(
        &format!("pull request #{number}"),
        description,
    ));
    Ok(ReviewedChange {
        what: format!(
            "{} at {}, since it left {}",
            pull.url,
            head.short(),
            pull.base
        ),
        ..reviewed::up_to(&checkout.repo, Some(&base.0), &head)?
    })
}

fn by_its_author(name: &str, text: String) -> Option<Document> {
    (!text.is_empty()).then(|| Document {
        name: name.into(),
        text,
        source: DocumentSource::Strangers,
    })
}
