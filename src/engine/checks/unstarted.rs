//! Recognizes output in which a tool says that it never got as far as the tests.

use crate::text::pattern;

/// Returns whether the output says that the test runner is missing. Make, npm and uv report that
/// under exit codes of their own.
pub fn lacks_its_runner(output: &str) -> bool {
    let signs = pattern!(
        r"(?mx)
        No\ module\ named\ '?pytest'?$ | ^g?make\S*:\ \*\*\*\ .*Error\ 12[67]$
        | ^g?make:\ \*\*\*\ No\ rule\ to\ make\ target\ .[\w-]+.\.
        | ^error:\ Failed\ to\ spawn: | ^Command\ not\ found: | Missing\ script:\x20
        | but\ node_modules\ missing | ^error:\ no\ such\ command:"
    );
    signs.is_match(output)
}

/// Returns whether a repro failed before it reached the code, and so proves nothing. A doubtful
/// case counts as no proof, which leaves the finding to be argued.
pub fn never_reached_the_code(output: &str) -> bool {
    let signs = pattern!(
        r#"(?mx)
        ^\S*sh:\ .*([Ss]yntax\ error|cannot\ create|can't\ cd|not\ found|No\ such\ file)
        | Permission\ denied | \bEACCES\b | Read-only\ file\ system | sandbox_apply:
        | can't\ open\ file | [Cc]annot\ open\ \S+:\ No\ such\ file | not\ found:\ \S+\.py
        | ^no\ tests\ ran | ^No\ tests?\ (files\ )?found | ^Could\ not\ find\ '
        | no\ test\ target\ named | could\ not\ find\ `Cargo\.toml` | No\ tests\ were\ executed
        | No\ module\ named | Cannot\ find\ (module|package)\x20 | \bImportError:
        | \b(Syntax|Indentation|Reference)Error: | File\ "<(string|stdin)>".*\n(.*\n){0,2}NameError
        | ^error:\ could\ not\ compile | \[(build|setup)\ failed\] | COMPILATION\ ERROR
        | ^=*\ ?\d+\ deselected(,\ \d+\ warnings?)?\ in | ^ERROR:\ usage: | fixture\ '\w+'\ not\ found
        | (^|/)(test\w*|\w+_test)\.py:\d+:\ NameError
        | ^stat\ .*:\ (directory\ not\ found|no\ such\ file) | ^flag\ provided\ but\ not\ defined
        | no\ required\ module\ provides | ^\#\ command-line-arguments
        | ^error:\ package\ ID\ specification | ^error:\ .*\ contains?\ th(is|ese)\ features?
        | ^error:\ no\ (example|bin|bench)\ target\ named | ^error:\ no\ matching\ package
        | ^npm\ (error|ERR!)\ code\ ENOENT | ^error\ Command\ ".*"\ not\ found
        | filters\ did\ not\ match\ any\ test\ files"#
    );
    lacks_its_runner(output) || signs.is_match(output)
}
