//! The description of a job's pull request. What paircode writes in it stands between markers.

use std::path::Path;

use anyhow::Result;

use super::checkout::Checkout;
use super::survey::Survey;
use crate::app::session::Session;
use crate::engine::Focus;
use crate::forge::inert;
use crate::report::pull_request::{self, DescriptionPiece, TEMPLATE_FOLDERS, is_a_template};
use crate::store::FocusDir;
use crate::text;
use crate::workspace::standing_files::{StandingFiles, Untracked};

const BEGIN: &str = "<!-- paircode: what is between these marks is replaced on each push -->";
const END: &str = "<!-- paircode: end -->";
/// The most bytes of a template, and of all that is written into it. GitHub allows 65,536
/// characters, and people add their own text.
const TEMPLATE_LIMIT: usize = 15_000;
const WRITTEN_LIMIT: usize = 40_000;

pub struct Description(Vec<DescriptionPiece>);

impl Description {
    /// Describes the version that would land, unless `is_as_first_built` says which one was pushed.
    pub fn of(session: &Session, dir: &FocusDir, is_as_first_built: Option<bool>) -> Result<Self> {
        let mut survey = Survey::take(session)?;
        let index = survey.index_of(dir)?;
        let facts = &mut survey.facts[index];
        facts.lands_as_first_built = is_as_first_built.unwrap_or(facts.lands_as_first_built);
        let (view, _) = survey.view_with_diff(index)?;
        let focus = survey.facts[index].version(&survey.jobs[index]);
        let checkout = Checkout::open(session, &dir.project)?;
        let mut pieces =
            pull_request::description(focus, &view, template(&checkout, focus).as_deref());

        let issue = focus.brief().issue.as_ref();
        let mut closes = issue.map(|it| format!("Closes #{}.\n\n", it.number));
        let mut room = WRITTEN_LIMIT;
        for piece in &mut pieces {
            if let DescriptionPiece::Written(words) = piece {
                let public = for_the_public(words, &checkout, focus);
                let public = text::head(&public, room)
                    .replace(BEGIN, "")
                    .replace(END, "");
                room -= public.len();
                *words = closes.take().unwrap_or_default() + &inert(&public);
            }
        }
        Ok(Self(pieces))
    }

    /// Puts a warning of paircode's own before all else that it has written.
    pub fn warn(&mut self, sentence: &str) {
        let mut pieces = self.0.iter_mut();
        if let Some(DescriptionPiece::Written(first)) =
            pieces.find(|it| matches!(it, DescriptionPiece::Written(_)))
        {
            *first = format!("> **Warning:** {}\n\n{first}", text::cell(sentence, 600));
        }
    }

    /// Returns the text for a person to paste.
    pub fn without_markers(&self) -> String {
        self.joined(str::to_owned)
    }

    pub fn with_markers(&self) -> String {
        self.joined(marked)
    }

    fn joined(&self, wrap: fn(&str) -> String) -> String {
        let pieces = self.0.iter().map(|piece| match piece {
            DescriptionPiece::Template(words) => words.clone(),
            DescriptionPiece::Written(words) => wrap(words),
        });
        text::list(pieces, "\n\n")
    }

    /// Replaces the marked parts of an old description, and keeps the text around them. If it has
    /// fewer parts than this one, its last gets the rest.
    pub fn renewing(&self, old: &str) -> String {
        let mut written = self.0.iter().filter_map(|piece| match piece {
            DescriptionPiece::Written(words) => Some(words),
            DescriptionPiece::Template(_) => None,
        });
        let (mut renewed, mut rest) = (String::new(), old);
        while let Some((before, after)) = around_a_marked_part(rest) {
            let is_the_last = around_a_marked_part(after).is_none();
            let count = if is_the_last { usize::MAX } else { 1 };
            renewed += before;
            renewed += &marked(&text::list(written.by_ref().take(count), "\n\n"));
            rest = after;
        }
        renewed + rest
    }
}

fn marked(words: &str) -> String {
    format!("{BEGIN}\n{words}\n{END}")
}

fn around_a_marked_part(description: &str) -> Option<(&str, &str)> {
    let (before, rest) = description.split_once(BEGIN)?;
    Some((before, rest.split_once(END)?.1))
}

/// Returns the template that the job's target has, so that it is not one that alpha wrote.
fn template(checkout: &Checkout, focus: &Focus) -> Option<String> {
    let target = focus
        .target()
        .and_then(|it| checkout.repo.branch_tip(&it.name));
    let commit = target.or_else(|| checkout.repo.head().commit)?;
    let files = StandingFiles::at(&checkout.repo, &commit, Untracked::InTheCommit).ok()?;
    let in_folder = |folder: &str| {
        let mut there = files
            .listed()
            .filter(|it| it.parent() == Some(Path::new(folder)));
        there.find(|path| {
            path.file_name()
                .is_some_and(|it| is_a_template(&it.to_string_lossy()))
        })
    };
    let template = files.read(TEMPLATE_FOLDERS.into_iter().find_map(in_folder)?)?;
    Some(text::clean(text::head(&template, TEMPLATE_LIMIT)))
}

/// Returns the words without the user's secrets, or paths of their machine.
pub fn for_the_public(words: &str, checkout: &Checkout, focus: &Focus) -> String {
    checkout
        .secrets()
        .redact(&without_local_paths(words, checkout, focus))
}

fn without_local_paths(words: &str, checkout: &Checkout, focus: &Focus) -> String {
    let mut words = words.to_owned();
    let worktree = focus.brief().worktree.iter().map(|it| it.path.as_path());
    for folder in worktree.chain([checkout.project.root()]) {
        words = words.replace(&*folder.to_string_lossy(), ".");
    }
    match checkout.env.get("HOME").filter(|home| home.len() > 1) {
        Some(home) => words.replace(&format!("{home}/"), "~/"),
        None => words,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::part_by_part("a[x]- [x] b[y]c", "a[one]- [x] b[two]c")]
    #[case::from_before_the_template("a[x]c", "a[one\n\ntwo]c")]
    #[case::with_a_part_too_many("[x][y][z]", "[one][two][]")]
    #[case::rewritten_by_a_person("mine", "mine")]
    fn only_the_marked_parts_are_renewed(#[case] old: &str, #[case] expected: &str) {
        let with_markers = |sketch: &str| {
            let parts = text::pattern!(r"(?s)(- \[x\])|\[(.*?)\]");
            let mark =
                |it: &regex::Captures| it.get(2).map_or(it[0].into(), |it| marked(it.as_str()));
            parts.replace_all(sketch, mark).into_owned()
        };
        let description = Description(
            ["one", "two"]
                .map(|it| DescriptionPiece::Written(it.into()))
                .into(),
        );
        assert_eq!(
            description.renewing(&with_markers(old)),
            with_markers(expected)
        );
    }
}
