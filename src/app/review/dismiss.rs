//! `review --dismiss`: keeps findings of the last review from being raised again.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::memory;
use super::places::ReviewedTree;
use crate::app::session::Session;
use crate::app::shared::checkout::Checkout;
use crate::engine::{Dismissal, FindingId};
use crate::store::reviews::Reviews;
use crate::text;

/// What `review --dismiss` did.
pub struct Dismissed {
    /// The findings that had not been dismissed before.
    pub new: Vec<Dismissal>,
    /// The file that lists all dismissals.
    pub file: PathBuf,
}

pub fn dismiss(session: &Session, ids: &[FindingId], why: &str) -> Result<Dismissed> {
    session.refuse_agents("dismiss a finding")?;
    let checkout = &Checkout::open(session, &session.project()?)?;
    let Checkout {
        home, project, env, ..
    } = checkout;
    let last = Reviews::read(home, project)?.reviews.pop();
    let focus = last.and_then(|review| memory::load(checkout, &review));
    let focus = focus.context("there is no review here yet; run `paircode review` first")?;
    let tree =
        ReviewedTree::of(&checkout.repo, &focus).context("the last review has read nothing")?;
    let mut dismissals = vec![];
    for id in ids {
        let finding = focus.ledger().get(*id);
        let finding = finding
            .with_context(|| format!("the last review, {}, has no {id}", focus.brief().name))?;
        ensure!(
            !finding.says().is_a_bare_no,
            "{id} is a rejection that names no fault, so a later review could not match it"
        );
        dismissals.push(Dismissal {
            severity: finding.says().severity,
            file: finding.says().file().into(),
            title: finding.says().title.clone(),
            why: text::line(&env.secrets().redact(why), 500),
            anchor: Some(tree.anchor(finding)),
        });
    }
    Reviews::change(home, project, |reviews| {
        dismissals.retain(|it| !reviews.dismissed.contains(it));
        reviews.dismissed.extend(dismissals.iter().cloned());
    })?;
    Ok(Dismissed {
        new: dismissals,
        file: Reviews::path(home, project),
    })
}
