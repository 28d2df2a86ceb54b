//! `review --dismiss`.

use anyhow::{Context, Result, ensure};

use super::memory;
use crate::cli::caller::refuse_agents;
use crate::cli::checkout::Checkout;
use crate::engine::{Dismissal, FindingId};
use crate::store::reviews::Reviews;
use crate::text;

pub fn run(checkout: &Checkout, ids: &[FindingId], why: &str) -> Result<()> {
    refuse_agents("dismiss a finding")?;
    let Checkout {
        home, project, env, ..
    } = checkout;
    let last = Reviews::read(home, project)?.reviews.pop();
    let focus = last.and_then(|review| memory::load(checkout, &review));
    let focus = focus.context("there is no review here yet; run `paircode review` first")?;
    let mut dismissals = vec![];
    for id in ids {
        let finding = focus.ledger.get(*id);
        let finding = finding
            .with_context(|| format!("the last review, {}, has no {id}", focus.brief.name))?;
        ensure!(
            !finding.says.is_a_bare_no,
            "{id} is a peer's no that names no fault, so it could not be known again; --fail-on \
             passes over it"
        );
        dismissals.push(Dismissal {
            severity: finding.says.severity,
            file: finding.says.file().into(),
            title: finding.says.title.clone(),
            why: text::line(&env.secrets().redact(why), 500),
        });
    }
    Reviews::change(home, project, |reviews| {
        dismissals.retain(|it| !reviews.dismissed.contains(it));
        reviews.dismissed.extend(dismissals.iter().cloned());
    })?;
    for dismissal in &dismissals {
        say!("dismissed: {}", text::line(&dismissal.title, 200));
    }
    say!(
        "To take one back, remove it from {}",
        Reviews::path(home, project).display()
    );
    Ok(())
}
