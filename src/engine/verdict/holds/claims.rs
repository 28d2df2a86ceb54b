//! Checks what alpha says against what is known. This gives the holds `unmet` and `deferred`.

use super::change::files_of;
use super::found::{FoundHolds, Mender, some_of};
use crate::engine::agents::reply::{AnswerKind, ReplyBlock, Severity};
use crate::engine::checks::check::CheckStatus;
use crate::engine::checks::measured::TestList;
use crate::engine::ledger::{Fate, Finding};
use crate::engine::settings::choices::StageKind;
use crate::engine::state::facts::Place;
use crate::engine::state::focus::Focus;
use crate::engine::state::hold::HoldKind;
use crate::engine::state::stage::Stage;
use crate::engine::words::letters;
use crate::text::pattern;

/// A piece of a test's title that is shorter than this says too little to name it.
const SHORTEST_TITLE: usize = 6;

/// Adds the holds about the claims since `build`, the latest one.
pub fn weigh(focus: &Focus, build: &Stage, found: &mut FoundHolds) {
    let unmet = focus.admitted_as_unmet(build);
    if !unmet.is_empty() {
        let why = format!("Its author says that a point is unmet: {}.", some_of(unmet));
        found.add(HoldKind::Unmet, Mender::User, &why, files_of(build));
    }
    weigh_covers(focus, build, found);
    let unlanded = |it: &&Finding| {
        it.serious()
            && it
                .closed
                .is_some_and(|at| at.stage >= focus.unlanded_from())
    };
    for finding in focus.ledger.iter().filter(unlanded) {
        if let Some((mender, what)) = what_stands(focus, build, finding) {
            let why = format!(
                "{what}: {} {}.",
                finding.id,
                finding.says.title.trim_end_matches('.')
            );
            found.add(
                HoldKind::Deferred,
                mender,
                &why,
                vec![Place::file(&finding.says.place)],
            );
        }
    }
}

/// Returns why a closed blocker or major finding still needs the user, if it does.
fn what_stands(focus: &Focus, build: &Stage, finding: &Finding) -> Option<(Mender, &'static str)> {
    let still_fails =
        finding.reproduced() && matches!(finding.last_run(), Some((_, CheckStatus::Red)));
    match finding.fate {
        Fate::FollowUp if finding.about_code || !finding.corrects_an_earlier_stage() => {
            Some((Mender::User, "Its author put off a valid finding"))
        }
        Fate::Withdrawn if still_fails && finding.says.severity == Severity::Blocker => Some((
            Mender::User,
            "A blocker was withdrawn, and its command still fails",
        )),
        Fate::Resolved if focus.is_fixed_only_in_words(build, finding) => Some((
            Mender::Alpha,
            "Its author called a finding fixed, and no file has changed since it was found",
        )),
        _ => None,
    }
}

impl Focus {
    /// Returns alpha's latest list of unmet points in this build, or in one before it that has not
    /// landed. What a closing `ask` finds since is a caveat of the job, and takes its place.
    pub fn admitted_as_unmet<'a>(&'a self, build: &'a Stage) -> &'a [String] {
        let builds = std::iter::successors(Some(build), |it| self.unlanded_build_before(it));
        let first = builds.last().map_or(build.id, |it| it.id);
        for stage in self.stages.iter().skip(first.0).rev() {
            let writings = stage
                .versions
                .iter()
                .rev()
                .filter_map(|it| self.call(it.call()?)?.block());
            let mut blocks = self.verdict(stage).into_iter().chain(writings);
            match (stage.kind, blocks.find_map(|it| it.unmet.as_ref())) {
                (StageKind::Execute, Some(points)) => return points,
                (StageKind::Ask, Some(_)) => return &[],
                _ => {}
            }
        }
        &[]
    }

    /// Returns whether alpha calls a finding fixed, though the build has the very tree in which it
    /// was found.
    pub fn is_fixed_only_in_words(&self, build: &Stage, finding: &Finding) -> bool {
        let review = finding.call.and_then(|id| self.call(id));
        let Some((review, stage)) = review.zip(self.stage_at(finding.raised.stage)) else {
            return false;
        };
        let (Some(then), Some(now)) = (
            stage.checkpoint(review.order.version),
            build.last_checkpoint(),
        ) else {
            return false;
        };
        if finding.last_answer() != Some(AnswerKind::Fixed)
            || then.tree != now.tree
            || finding.has_passing_command()
        {
            return false;
        }
        // A finding that names no file may be about the summary or the commit message.
        let words = |block: Option<&ReplyBlock>| {
            block.map(|it| (it.summary.clone(), it.commit.clone(), it.points.clone()))
        };
        let wrote_then = stage
            .version(review.order.version)
            .and_then(|it| self.call(it.call()?));
        let words_differ = words(wrote_then.and_then(|it| it.block()))
            != words(self.last_writing(build).and_then(|it| it.block()));
        finding.says.file().contains(['.', '/']) || !words_differ
    }
}

fn weigh_covers(focus: &Focus, build: &Stage, found: &mut FoundHolds) {
    let verify = build.latest_version().and_then(|work| work.verify());
    let tests = verify
        .filter(|ran| ran.passed())
        .and_then(|ran| ran.measured.tests.as_ref());
    let Some(tests) = tests.filter(|it| it.unnamed == 0) else {
        return;
    };
    let covers = focus
        .points()
        .iter()
        .filter_map(|point| point.covered_by.as_ref());
    let absent: Vec<_> = covers.filter(|cover| !has_passed(cover, tests)).collect();
    if !absent.is_empty() {
        let why = format!(
            "A test that is said to cover a point did not run: {}.",
            some_of(absent)
        );
        found.add(HoldKind::Unmet, Mender::Alpha, &why, files_of(build));
    }
}

/// Returns whether the tests that `cover` names have passed. A cover that is no test is not
/// checked.
fn has_passed(cover: &str, tests: &TestList) -> bool {
    let file = pattern!(r"[\w./-]*?([\w-]+)(\.test|\.spec)?\.(py|[cm]?[jt]sx?|go|rs)\b");
    let rest = file.replace_all(cover, " ");
    let identifier = pattern!(
        r"\b(test_\w+|[Tt]est[A-Z_]\w*)\*?|::(\w+)\*?(?:$|[^:\w])|^\W*([a-z0-9]+(?:_\w+)+)\W*$"
    );
    let names: Vec<_> = identifier.captures_iter(&rest).collect();
    if !names.is_empty() {
        return names.iter().all(|found| {
            let name = found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map_or("", |it| it.as_str());
            let matches =
                |word: &str| word == name || found[0].contains('*') && word.starts_with(name);
            let words = |test: &str| {
                test.split(|it: char| !it.is_alphanumeric() && it != '_')
                    .any(matches)
            };
            tests.passed.iter().any(|test| words(test))
        });
    }
    let is_no_test = pattern!(
        r"(?i)\b(review\w*|manual\w*|inspect\w*|by hand|existing|whole|suite|lint\w*|docs?|readme|changelog)\b"
    );
    if is_no_test.is_match(&rest) {
        return true;
    }
    let pieces = rest.split(|it| "\"'`,;:()>›".contains(it)).map(letters);
    let titles: Vec<_> = pieces.filter(|it| it.len() >= SHORTEST_TITLE).collect();
    let whole = letters(&rest);
    let is_named = |test: &String| {
        let own = letters(test.rsplit("::").next().unwrap_or(test));
        titles.iter().any(|title| letters(test).contains(title))
            || own.len() >= SHORTEST_TITLE && whole.contains(&own)
    };
    match file.captures(cover) {
        // Not every runner names a test's file, so a file alone is taken as said.
        Some(_) if titles.is_empty() => true,
        _ => tests
            .passed
            .iter()
            .any(|test| is_named(test) || !whole.is_empty() && letters(test).ends_with(&whole)),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("test_fee", true)]
    #[case("tests/test_shop.py::TestShop::test_fee and TestRefund/zero", true)]
    #[case("test_f*", true)]
    #[case("money::tests::rounds_up", true)]
    #[case("rounds_up", true)]
    #[case("cart.test.js: \"rejects a high fee\"", true)]
    #[case("cart > rejects a high fee", true)]
    #[case("tests/test_shop.py", true)]
    #[case("review", true)]
    #[case("a high fee", true)]
    #[case("see cart rejects a high fee now", true)]
    #[case("fee", true)]
    #[case("-", false)]
    #[case("test_fee_too_high", false)]
    #[case("test_fe", false)]
    #[case("test_fee, test_skipped", false)]
    #[case("money::tests::rounds_down", false)]
    #[case("cart.test.js: rejects a low fee", false)]
    fn a_cover_must_name_tests_that_passed(#[case] cover: &str, #[case] counts: bool) {
        let passed = [
            "tests/test_shop.py::TestShop::test_fee[1]",
            "shop::TestRefund/zero",
            "src/lib.rs::money::tests::rounds_up",
            "cart.test.js::cart rejects a high fee",
        ];
        let tests = TestList {
            passed: passed.map(String::from).into(),
            skipped: ["a.py::test_skipped".into()].into(),
            ..TestList::default()
        };
        assert_eq!(has_passed(cover, &tests), counts);
    }
}
