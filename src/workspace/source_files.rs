//! Tells source files, documents and installed dependencies apart from other files and folders.

use std::path::Path;

use crate::text::pattern;

pub fn is_source(path: &str) -> bool {
    let endings = pattern!(
        r"(?ix)\.(
            py | pyi | pyx | rb | rake | php | pl | pm | lua | r | jl | sh | bash | zsh | fish | ps1 | bat
            | [cm]?js | jsx | [cm]?ts | tsx | vue | svelte | astro | css | scss
            | rs | go | c | h | cc | cpp | cxx | hh | hpp | m | mm | swift | zig | nim
            | java | kt | kts | scala | groovy | gradle | clj | cs | fs | vb | dart
            | ex | exs | erl | hs | ml | sql | proto | graphql | tf | mk | cmake
        )$"
    );
    endings.is_match(path)
}

/// Returns whether the path leads through a folder that holds a product's code. There a name such
/// as `docs` or `build` is that of a module.
pub fn is_in_the_source(path: &str) -> bool {
    pattern!(r"(^|/)(src|app|lib|internal|pkg|cmd)/").is_match(path)
}

/// Returns whether the file is only read by people, so that a change to it needs no test.
pub fn is_a_document(path: &str) -> bool {
    let documents = pattern!(
        r"(?xi) \.(md|markdown|rst|adoc)$ | (^|/)docs?/[^.]*\.(txt|png|jpg|jpeg|gif|svg|webp)$
        | (^|/)(readme|changelog|changes|history|news|licen[cs]e|copying|notice|authors|contributors)([-_][a-z0-9]+)?(\.txt)?$"
    );
    documents.is_match(path)
}

/// Returns whether this is a folder of dependencies, or one that a tool has marked as its cache.
pub(super) fn is_installed(full: &Path) -> bool {
    let marks = ["CACHEDIR.TAG", "pyvenv.cfg"];
    full.ends_with("node_modules") || marks.iter().any(|mark| full.join(mark).exists())
}
