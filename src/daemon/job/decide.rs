//! The human's side of a crux. Every command goes through the job's one thread, so two cannot cross.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::Job;
use crate::engine::{Attestation, Choice, CruxOutcome, Decision, Event, Fate, Finding, FindingId, Synthesis};
use crate::report::crux::{self, Edited};
use crate::store::{files, slug};
use crate::text::{self, pattern};

const CITED_LIMIT: u64 = 20_000_000;

impl Job {
    pub(super) fn draw_crux(&mut self, id: FindingId, synthesis: Synthesis) {
        let Some(finding) = self.focus().ledger.get(id) else { return };
        let said = finding.thread.iter().map(|entry| &entry.why).chain([
            &finding.says.place,
            &synthesis.alpha_says,
            &synthesis.peer_says,
            &synthesis.text,
        ]);
        let words = said.flat_map(|text| pattern!(r"\w[\w./-]*\w").find_iter(text)).map(|word| word.as_str());
        let paths: std::collections::BTreeSet<_> =
            words.filter(|word| word.contains(['.', '/']) || *word == finding.says.file()).collect();
        let cited: BTreeMap<_, _> = paths
            .into_iter()
            .filter_map(|path| Some((path.to_owned(), self.hash_of(path)?)))
            .take(50)
            .collect();
        let mut synthesis = Synthesis { cited, ..synthesis };
        synthesis.hash = crux::read(&crux::body(finding, &synthesis)).hash;
        self.book.record(Event::CruxDrawn { finding: id, synthesis });
    }

    fn hash_of(&self, path: &str) -> Option<String> {
        let path = files::inside(&self.site.workdir, path).ok()?;
        path.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= CITED_LIMIT)?;
        Some(text::sha256(std::fs::read(path).ok()?)[..16].into())
    }

    /// A crux that is written up and undecided, and its file as it is now.
    fn pending_crux(&self, id: FindingId) -> Result<(Finding, Synthesis, Edited)> {
        let finding = self.focus().ledger.get(id).filter(|finding| finding.crux.is_some());
        let finding = finding.with_context(|| format!("{id} is no crux; `paircode crux list` shows them"))?;
        let crux = finding.crux.clone().unwrap_or_default();
        if let Some(decision) = crux.decision {
            bail!(
                "{id} is already {}; decisions bind, so change course with `paircode drive --continue \"…\"`",
                decision.choice
            );
        }
        let drawn = crux.drawn.with_context(|| {
            format!("both sides are still at work on {id}; try again when JOURNEY.md says that it is yours")
        })?;
        let file = files::read_text(&self.site.dir.inside(&crux::path(id))?, 4 * files::SETTINGS_LIMIT)?;
        let edited = crux::read(&file.unwrap_or_else(|| crux::body(finding, &drawn)));
        Ok((finding.clone(), drawn, edited))
    }

    pub(super) fn clarify(&mut self, id: FindingId, text: String) -> Result<String> {
        let (_, drawn, edited) = self.pending_crux(id)?;
        self.check_settings()?;
        // The file is about to be written anew, so whatever the human put in it goes into their answer.
        let reworded = (edited.synthesis != drawn.text.trim() && !edited.synthesis.is_empty())
            .then(|| format!("My wording of the synthesis: {}", edited.synthesis));
        let text = text::list(
            [edited.response, text].into_iter().chain(reworded).filter(|part| !part.is_empty()),
            "\n\n",
        );
        ensure!(
            !text.is_empty(),
            "there is nothing to hand over; give your answer as in `paircode crux clarify {id} \"…\"`, or write it in the file"
        );
        self.book.record(Event::CruxClarified { finding: id, text: text::clean(&text) });
        Ok(format!("both sides get your answer on {id}"))
    }

    pub(super) fn decide(
        &mut self,
        id: FindingId,
        choice: Choice,
        words: &str,
        folder: Option<&str>,
        force: bool,
    ) -> Result<String> {
        let (finding, drawn, edited) = self.pending_crux(id)?;
        let aligned = drawn.outcome == CruxOutcome::AlreadyAligned;
        ensure!(
            !(aligned && choice == Choice::Accepted),
            "{id} is already_aligned, so there is nothing to accept; confirm it with `paircode crux attest {id}`"
        );
        ensure!(
            aligned || choice != Choice::Attested,
            "{id} is {}, and only an already_aligned crux can be attested; use `paircode crux accept {id}`",
            drawn.outcome
        );
        let changed = text::list(
            drawn
                .cited
                .iter()
                .filter(|(path, hash)| self.hash_of(path).as_ref() != Some(hash))
                .map(|(path, _)| path),
            ", ",
        );
        ensure!(
            changed.is_empty() || force,
            "files that {id} cites have changed since ({changed}); look again, then use --force, or `paircode crux clarify {id}`"
        );
        let own =
            text::list([edited.response.as_str(), words].into_iter().filter(|part| !part.is_empty()), "\n\n");
        let text = match choice {
            Choice::Rejected => format!(
                "The human rejects this proposal, and it is not to be carried out: {}\n\n{own}",
                edited.synthesis
            ),
            _ => format!("{}\n\n{own}", edited.synthesis),
        };
        ensure!(
            !text.trim().is_empty(),
            "{id} has no synthesis to accept; say what you decide, as in `paircode crux accept {id} \"…\"`"
        );
        let shared = matches!(drawn.outcome, CruxOutcome::Converged | CruxOutcome::PartialOverlap)
            && edited.hash == drawn.hash
            && own.is_empty();
        let attestation = match choice {
            Choice::Accepted if shared => Attestation::Bilateral,
            Choice::Attested => Attestation::NoDialog,
            _ => Attestation::WithContext,
        };
        let topic = self.site.dir.name.splitn(3, '-').last().unwrap_or_default();
        let file = (choice == Choice::Accepted).then(|| {
            format!(
                "{}/{topic}/{id}__{}.md",
                folder.unwrap_or("converged").trim_end_matches('/'),
                slug(&finding.says.title)
            )
        });
        let decision = Decision {
            choice,
            attestation,
            text: self.book.secrets.redact(&text::clean(text.trim())),
            file,
            stale: !changed.is_empty(),
        };
        let written = self.write_decision(&finding, &decision)?;
        self.book.record(Event::CruxDecided { finding: id, decision });
        let front = self.focus().ledger.get(id).and_then(|finding| crux::front_matter(self.focus(), finding));
        self.book.flush()?;
        self.site.dir.write(&crux::path(id), front.unwrap_or_default() + &edited.body)?;
        Ok(format!(
            "{id} is {choice} ({attestation}){}",
            written.map_or(String::new(), |written| format!("; {written}"))
        ))
    }

    /// Writes an accepted decision into the project and stages it. A file that says something else is a conflict.
    fn write_decision(&self, finding: &Finding, decision: &Decision) -> Result<Option<String>> {
        let Some(file) = &decision.file else { return Ok(None) };
        let root = self.site.dir.project.root();
        let path = files::inside(root, file).context("choose a folder inside the project")?;
        let content = crux::decision_file(self.focus(), finding, decision);
        let there = files::read_text(&path, files::SETTINGS_LIMIT)?;
        ensure!(
            there.as_ref().is_none_or(|there| *there == content),
            "conflict: {file} was edited, and is left as it is; remove it to have it written again"
        );
        if there.is_none() {
            files::write(&path, content)?;
        }
        let mut git = crate::agent::environment(&self.site.env).command("git");
        git.current_dir(root).args(["--literal-pathspecs", "add", "--", file]);
        let staged = crate::call::ask(&mut git, 30).is_ok_and(|(staged, _)| staged);
        Ok(Some(format!(
            "{file} is written{}",
            if staged { " and staged" } else { ", but git could not stage it" }
        )))
    }

    pub(super) fn sync(&mut self) -> Result<Vec<String>> {
        let mut lines = self.take_edited_status()?;
        let mut conflicts = vec![];
        for finding in self.focus().ledger.with_fate(Fate::Decided) {
            match finding
                .crux
                .iter()
                .flat_map(|crux| &crux.decision)
                .next()
                .map(|decision| self.write_decision(finding, decision))
            {
                Some(Err(error)) => conflicts.push(format!("{error:#}")),
                Some(Ok(written)) => lines.extend(written),
                None => {}
            }
        }
        ensure!(conflicts.is_empty(), conflicts.join("\n"));
        Ok(if lines.is_empty() { vec!["there is no accepted decision".into()] } else { lines })
    }

    fn disputes(&self) -> Vec<(FindingId, Edited)> {
        self.focus()
            .ledger
            .with_fate(Fate::Disputed)
            .filter_map(|finding| Some((finding.id, self.pending_crux(finding.id).ok()?.2)))
            .collect()
    }

    /// Decisions that the human made by setting `status:` in a crux's file.
    fn take_edited_status(&mut self) -> Result<Vec<String>> {
        let choice = |status: &str| {
            [("accept", Choice::Accepted), ("reject", Choice::Rejected), ("attest", Choice::Attested)]
                .into_iter()
                .find(|(verb, _)| status.starts_with(verb))
        };
        let decided =
            self.disputes().into_iter().filter_map(|(id, edited)| Some((id, choice(&edited.status)?.1)));
        decided
            .collect::<Vec<_>>()
            .into_iter()
            .map(|(id, choice)| self.decide(id, choice, "", None, false))
            .collect()
    }

    /// Before a job goes on: a status in a file decides, and a response in one is a clarification.
    pub(super) fn take_edited_cruxes(&mut self) -> Result<Vec<String>> {
        let mut lines = self.take_edited_status()?;
        for (id, edited) in self.disputes().into_iter().filter(|(_, edited)| !edited.response.is_empty()) {
            lines.push(self.clarify(id, String::new())?);
            self.book.record(Event::Steered { text: format!("On {id}: {}", edited.response) });
        }
        Ok(lines)
    }
}
