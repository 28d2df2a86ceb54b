//! What a line of source is, as far as its text shows. These only qualify what was measured.

use crate::text::pattern;

/// Returns whether the line is more than a comment, a closing bracket or an `else`.
pub fn is_code(line: &str) -> bool {
    let nothing = pattern!(
        r"^(//|/\*|\*( |/|$)|#( |$|\[|!))|^[ (){}\[\];,]*(else|try|finally|default)?[ {:]*$"
    );
    !nothing.is_match(line.trim())
}

/// Returns whether the line does something when its file is used. It is asked only of a file that
/// no test loaded, which may hold nothing but types and constants.
pub fn is_logic(line: &str) -> bool {
    let logic = pattern!(
        r"(?x) ^(return|if|for|while|switch|match|raise|throw|await|yield|with)[\ (]
        | ^(export\ )?(default\ )?(async\ )?(def|function\*?|func)[\ (]
        | ^(pub(\(\w+\))?\ )?(async\ |const\ |unsafe\ )*fn\ [^;]*$
        | ^(export\ )?(const|let|var)\ [^=]*=[^>].*(=>|function)
        | ^[\w.]+\( [^:]* \);?$"
    );
    logic.is_match(line.trim())
}

/// Returns whether the line raises, returns or passes on an error.
pub fn handles_an_error(line: &str) -> bool {
    let handling = pattern!(
        r"(?x) ^(raise|throw|except|\}?\ ?catch)\b | ^(sys\.exit|os\.Exit|process\.exit|log\.Fatal\w*|reject)\(
        | (^|=>\ |return\ )(panic!?|unreachable!|bail!|Err)\( | ^return\ (.*[\ (,])?&?(err|Err\w+|[\w.]*Errorf?|errors\.New)\b
        | ^(return\ )?\w+\((err|new\ \w*Error)\b | \.map_err\( | ^if\ .*err\ !=\ nil"
    );
    handling.is_match(line.trim())
}

/// Returns whether a test's line checks something. One that only fails is not meant to run.
pub fn is_an_assertion(line: &str) -> bool {
    let checks = pattern!(r"^(await )?((self|t)\.)?(assert|expect\()").is_match(line.trim());
    checks
        && !pattern!(r"assert (False|0)\b|\.fail\(|assert(\.ok)?\(false|unreachable").is_match(line)
}

/// Returns whether the lines after this one run only when there is an error.
pub fn opens_a_handler(line: &str) -> bool {
    pattern!(r"^(except\b.*:|\}? ?catch\b.*\{|if .*err != nil \{)$").is_match(line.trim())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("    raise ValueError(name)", true)]
    #[case("\t\treturn nil, fmt.Errorf(\"no %s\", name)", true)]
    #[case("\t\treturn 0, err", true)]
    #[case("\t\treturn id, PrefixError{text}", true)]
    #[case("    _ => return Err(Error::Empty),", true)]
    #[case("  } catch (error) {", true)]
    #[case("    return paid - fees  # raise later", false)]
    #[case("    return errors_seen", false)]
    fn error_handling_is_told_from_other_logic(#[case] line: &str, #[case] is_handling: bool) {
        assert_eq!(handles_an_error(line), is_handling);
    }

    #[rstest]
    #[case("export const twice = (a: number) => 2 * a", true)]
    #[case("pub fn twice(a: u8) -> u8 {", true)]
    #[case("print(1)", true)]
    #[case("    fn twice(&self) -> u8;", false)]
    #[case("export type Twice = (a: number) => number", false)]
    #[case("  twice(a: number): number;", false)]
    #[case("VERSION = '2.0'", false)]
    fn types_and_constants_are_no_logic(#[case] line: &str, #[case] expected: bool) {
        assert_eq!(is_logic(line), expected);
    }
}
