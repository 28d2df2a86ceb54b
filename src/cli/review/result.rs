//! Prints a review in the form that was asked for, posts it, and gives the exit code.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::post;
use super::subject::Subject;
use crate::cli::args::{self, Format};
use crate::cli::checkout::Checkout;
use crate::cli::exit::{ERROR, NEEDS_YOU};
use crate::cli::{follow, print};
use crate::engine::{CommitId, End, Finding, Focus};
use crate::report::review::{Placed, Review, Source};
use crate::report::sarif;
use crate::store::reviews::Reviews;
use crate::workspace::reviewed;

pub fn deliver(
    checkout: &Checkout,
    args: &args::Review,
    subject: &Subject,
    focus: &Focus,
) -> Result<u8> {
    let dismissed = Reviews::read(&checkout.home, &checkout.project)?.dismissed;
    let standing = focus.standing_findings(&dismissed);
    let commit = focus
        .tip()
        .filter(|_| args.fix)
        .map_or(&subject.span.to, |tip| &tip.commit);
    let place = |finding| Placed {
        source: source(checkout, commit, finding),
        finding,
    };
    let review = Review {
        dismissed: focus.standing_findings(&[]).len() - standing.len(),
        passes: focus.passes_review(&dismissed, args.fail_on),
        findings: standing.into_iter().map(place).collect(),
        focus,
    };
    let dir = checkout.project.focus(&focus.brief.name)?;
    match args.format {
        Format::Text if !focus.review_only() => _ = follow::conclude(&dir, focus),
        Format::Text => {
            say!("\n{}", checkout.env.secrets().redact(&review.as_text()));
            if !review.findings.is_empty() {
                let fix = if focus.is_of_a_stranger() {
                    ""
                } else {
                    "`paircode review --fix` has alpha mend them, and "
                };
                say!("{fix}`paircode review --dismiss ID` drops one for good.");
            }
            say!("Report: {}", dir.shown("REPORT.md"));
        }
        Format::Json => print::json(&review.as_json()?)?,
        Format::Sarif => print::json(&sarif::of(&review))?,
    }
    if let Some(number) = args.pr.filter(|_| args.post) {
        post::findings(checkout, number, commit, &review)?;
    }
    Ok(match focus.end {
        Some(End::Failed(_)) => ERROR,
        _ if review.passes => 0,
        _ => NEEDS_YOU,
    })
}

/// A peer may name a file from the project's folder, from the top, or by its place in a copy.
fn source(checkout: &Checkout, commit: &CommitId, finding: &Finding) -> Option<Source> {
    let repo = &checkout.repo;
    let named = Path::new(
        finding
            .says
            .file()
            .trim_matches('`')
            .trim_start_matches("./"),
    );
    let mut paths = vec![repo.prefix.join(named), named.to_owned()];
    if named.is_absolute() {
        let parts: Vec<_> = named.iter().take(40).collect();
        paths = (1..parts.len())
            .map(|skipped| parts[skipped..].iter().collect::<PathBuf>())
            .collect();
    }
    paths.into_iter().find_map(|path| {
        let content = reviewed::file_in(repo, commit, &path)?;
        Some(Source::at(
            path.to_str()?.into(),
            &content,
            &finding.says.place,
        ))
    })
}
