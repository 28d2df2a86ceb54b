//! Rewrites the paths in a text that lead into one folder, so that they lead into another.

use std::path::Path;

/// A rewrite of paths from one folder to another.
#[derive(Clone, Copy)]
pub struct Relocation<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
}

impl Relocation<'_> {
    /// Rewrites the paths in `text`, except those that exist only under `from`, such as an ignored
    /// tool.
    pub fn of_shared_paths(&self, text: &str) -> String {
        self.of_paths(text, |rest| {
            self.to.join(rest).exists() || !self.from.join(rest).exists()
        })
    }

    /// Rewrites the paths in `text` that `wanted` accepts. It is given each path relative to
    /// `from`.
    pub fn of_paths(&self, text: &str, wanted: impl Fn(&Path) -> bool) -> String {
        let (from, to) = (self.from.to_string_lossy(), self.to.to_string_lossy());
        let ends_a_path = |c: char| c.is_whitespace() || ":;,=\"'`&|<>()".contains(c);
        let mut relocated = String::new();
        let mut done = 0;
        for (start, _) in text.match_indices(&*from) {
            let after = &text[start + from.len()..];
            let rest = after.split(ends_a_path).next().unwrap_or_default();
            let before = text[..start]
                .trim_end_matches("file://")
                .trim_end_matches("-I");
            let begins_a_path =
                before.is_empty() || before.ends_with(|c| ends_a_path(c) || c == '!');
            let is_that_folder = begins_a_path && (rest.is_empty() || rest.starts_with('/'));
            if is_that_folder && wanted(Path::new(rest.trim_start_matches('/'))) {
                relocated += &text[done..start];
                relocated += &to;
                done = start + from.len();
            }
        }
        relocated + &text[done..]
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("/shop", "/copy")]
    #[case("/bin:/shop/src:/shop", "/bin:/copy/src:/copy")]
    #[case("cd '/shop' && make -I/shop/x", "cd '/copy' && make -I/copy/x")]
    #[case("#!/shop/.venv/bin/python", "#!/copy/.venv/bin/python")]
    #[case("/shop-lib /shopping /old/shop", "/shop-lib /shopping /old/shop")]
    fn only_paths_into_the_folder_move(#[case] text: &str, #[case] expected: &str) {
        let relocation = Relocation {
            from: Path::new("/shop"),
            to: Path::new("/copy"),
        };
        assert_eq!(relocation.of_paths(text, |_| true), expected);
    }
}
