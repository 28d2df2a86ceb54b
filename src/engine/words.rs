//! Enums whose variants each have one fixed word, the same in files, flags, JSON and output.

macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$about])* #[serde(rename = $word)] $variant),+ }

        impl $crate::engine::words::Word for $name {
            const ALL: &'static [Self] = &[$(Self::$variant),+];
            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad($crate::engine::words::Word::word(*self))
            }
        }
    };
}
pub(crate) use words;

pub trait Word: Copy + 'static {
    const ALL: &'static [Self];

    fn word(self) -> &'static str;

    /// Reads a word in any letter case, with any of `-`, `_` and space between its parts.
    fn read(text: &str) -> Option<Self> {
        let text = letters(text);
        Self::ALL
            .iter()
            .copied()
            .find(|known| letters(known.word()) == text)
    }

    fn words() -> Vec<&'static str> {
        Self::ALL.iter().map(|known| known.word()).collect()
    }
}

/// Returns the letters and digits of `text` in lower case, for comparing names.
pub fn letters(text: &str) -> String {
    text.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Returns whether `value` is the default. Used in `skip_serializing_if` to keep it out of the log.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
