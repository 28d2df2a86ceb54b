//! What the user's own words ask for. Only their topic, notes and steering count: an attached issue
//! may be a stranger's.

use crate::engine::state::facts::{FileRemark, FileTrait};
use crate::engine::state::focus::Focus;
use crate::text::pattern;

/// Returns the sentences that ask for something. "Do not touch CI" does not.
fn requests(focus: &Focus) -> impl Iterator<Item = &str> {
    let steering = focus.control.steering.iter().map(|it| it.text.as_str());
    let issue = focus.brief.issue.as_ref();
    let is_a_strangers = issue.is_some_and(|it| it.topic_is_by_a_stranger);
    let all = (!is_a_strangers)
        .then(|| focus.topic())
        .into_iter()
        .chain(focus.choices().notes.as_deref())
        .chain(steering);
    let sentences = all.flat_map(|text| pattern!(r"[.!?;](\s|$)|\n").split(text));
    let forbids = pattern!(r"(?i)\b(not|never|no|without|leave|keep|avoid|dont)\b|n['’]t\b");
    sentences.filter(|sentence| !forbids.is_match(sentence))
}

/// Returns whether the user asks for a change of this file, or of this kind.
pub fn asks_for(focus: &Focus, remark: &FileRemark) -> bool {
    let path = remark.place.path();
    let name = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path);
    let subject = match remark.what {
        FileTrait::Ci => pattern!(
            r"(?-u)\bCI\b|(?i)\b((github|ci|release|test|build) (actions?|workflows?|pipelines?)|(test|build) matrix|actions/[\w-]+|[\w-]+/action|dependabot|jenkins|travis)\b"
        ),
        FileTrait::Hook => pattern!(
            r"(?i-u)\b((git|commit|push) hooks?|pre-(commit|push)|husky|lefthook|devcontainer|direnv)\b"
        ),
        FileTrait::InstallScript => {
            pattern!(r"(?i-u)\b((post|pre)install|(install|build|prepare) script)\b")
        }
        // Naming a manifest does not ask for another source of packages.
        FileTrait::PackageSource => {
            let sources = pattern!(
                r"(?i-u)\b((package|npm|private) (registry|index|mirror)|submodules?|git dependency|npmrc)\b"
            );
            let names_it = |request: &str| {
                !remark.detail.is_empty()
                    && remark.detail.split(", ").all(|it| request.contains(it))
            };
            return requests(focus).any(|it| sources.is_match(it) || names_it(it));
        }
        FileTrait::SwappedPackage | FileTrait::LinkOut | FileTrait::StillTracked => return false,
        _ => return requests(focus).any(|it| it.contains(path)),
    };
    // "Make CI pass" asks for a fix of the code.
    let only_reports = pattern!(
        r"(?i-u)\b(pass(es|ing)?|green|red|fail\w*|flaky|broken?|breaks?|times? out|timeouts?|hangs?|errors?|crash\w*)\b"
    );
    let is_a_manifest = name == "package.json";
    let asks = |it: &str| it.contains(name) && !is_a_manifest || subject.is_match(it);
    requests(focus).any(|it| asks(it) && !only_reports.is_match(it))
}

/// Returns whether the topic asks for no new behaviour. Its new tests should then pass on the base.
pub fn keeps_behaviour(focus: &Focus) -> bool {
    let kinds = pattern!(
        r"(?i-u)\b(refactor\w*|clean ?up|simplify|speed up|faster|optimi[sz]e|perf(ormance)?|(add|write|more|improve)( \w+){0,2} (tests|coverage))\b"
    );
    kinds.is_match(&focus.title())
}
