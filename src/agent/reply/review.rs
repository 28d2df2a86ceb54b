//! Reads a review. Findings count wherever they are in the reply. Anything unclear is given the
//! more serious of its meanings.

use serde_json::Value;

use super::echo::EchoedPrompt;
use super::fields::{about_findings, all, field, finding_id, is_blank, items, plain, string, word};
use super::{locate, signs};
use crate::engine::{
    Objection, Position, Reply, ReplyBlock, Ruling, RulingKind, Severity, Unclear, letters,
};
use crate::text::{self, pattern};

const MAX_FINDINGS: usize = 100;
const MAX_FILES: usize = 50;
const MAX_RUNS: usize = 20;

const TITLE: &[&str] = &["title", "summary", "issue", "finding"];
const DETAIL: &[&str] = &["detail", "details", "description", "evidence", "why"];
const SEVERITIES: &[(&str, Severity)] = &[
    ("critical blocking fatal p0", Severity::Blocker),
    ("high medium p1", Severity::Major),
    (
        "low nit nitpick trivial info suggestion style p3 nonblocking minornonblocking optional \
         cosmetic none",
        Severity::Minor,
    ),
];
const RULINGS: &[(&str, RulingKind)] = &[
    ("fixed resolve closed", RulingKind::Resolved),
    ("uphold open unresolved", RulingKind::Upheld),
    ("withdraw", RulingKind::Withdrawn),
];

pub fn read(text: &str, prompt: &EchoedPrompt) -> Reply {
    let search = locate::search(text);
    let mut reading = ReviewReader::default();
    let mut blocks = vec![];
    let mut examples_too = vec![];
    for found in &search.found {
        if prompt.has_example(found.source) {
            examples_too.push(&found.range);
        } else if is_meant(&found.json) {
            reading.take(&found.json);
            reading.words.extend(comments(found.source));
            blocks.push(&found.range);
            examples_too.push(&found.range);
        }
    }
    let rest = locate::without(text, examples_too);
    let last_block = blocks.last().map(|block| block.start);
    let has_broken_sequel = last_block.is_some()
        && (search.last_broken > last_block || signs::ends_in_a_blocks_start(&rest));
    if has_broken_sequel || signs::has_unread_block(&rest) {
        reading.doubt(Unclear::MayObject(
            "a block of it is cut off or malformed".into(),
        ));
    }
    let prose = locate::without(text, blocks.iter().copied());
    let block = reading.finish(&rest);
    if blocks.is_empty() && block.unclear.is_none() {
        return Reply {
            prose,
            ..Reply::default()
        };
    }
    // The repair call, and any later reader, needs the whole reply.
    let prose = if block.unclear.is_some() || block.findings.is_none() {
        text.into()
    } else {
        prose
    };
    Reply {
        prose,
        block: Some(block),
        patch: None,
    }
}

/// Marks a reply as unreviewed unless it quotes the work or finds something serious. A schema gets
/// a well-formed block out of any model, so the block alone proves nothing.
pub fn require_quote(reply: &mut Reply, text: &str, prompt: &EchoedPrompt) {
    let Some(block) = &mut reply.block else {
        return;
    };
    let has_quote = locate::search(text)
        .found
        .iter()
        .any(|found| prompt.work_has(&string(&found.json, &["quote"])));
    if !has_quote && !block.objections().iter().any(Objection::is_serious) {
        block
            .unreviewed
            .get_or_insert_with(|| "it found nothing serious, and could not quote the work".into());
    }
}

/// Returns the text of what may be comments in a block. The parser drops comments, and a model may
/// have put an objection in one.
fn comments(source: &str) -> impl Iterator<Item = String> {
    let comments = pattern!(r"(?m)(?:^|[\s,\[{])//(.*)|(?s:/\*(.*?)\*/)").captures_iter(source);
    comments.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str().to_owned()))
}

/// Returns whether this value is meant for paircode, rather than JSON that the prose discusses.
fn is_meant(value: &Value) -> bool {
    match value {
        Value::Object(entries) => {
            let is_ours = |key: &String| {
                let key = letters(key);
                key.ends_with("findings")
                    || ["rulings", "verdict", "reviewed", "blockers"].contains(&key.as_str())
            };
            entries.keys().any(is_ours) || is_a_finding(value) || entries.values().any(is_meant)
        }
        Value::Array(items) => items.iter().any(is_meant),
        _ => false,
    }
}

/// Returns whether an object that is not in a list of findings looks like a finding.
fn is_a_finding(object: &Value) -> bool {
    let Some(severity) = field(object, &["severity"]) else {
        return false;
    };
    // A line of a program's log also has a severity and a text.
    let is_known = word(&plain(severity), SEVERITIES).is_some();
    field(object, TITLE).is_some() || is_known && field(object, DETAIL).is_some()
}

/// If `key` names a list of findings, returns the severity of the entries that state none.
fn listed_as(key: &str) -> Option<Severity> {
    let lists = pattern!(
        r"(finding|issue|problem|concern|objection|bug|defect|blocker)s$|^(blocker|major|minor|finding|mustfix|requiredchanges)$"
    );
    if !lists.is_match(key) || pattern!(r"^(resolved|settled|fixed|closed|withdrawn)").is_match(key)
    {
        None
    } else if pattern!(r"minor|nonblock").is_match(key) {
        Some(Severity::Minor)
    } else if key.contains("block") {
        Some(Severity::Blocker)
    } else {
        Some(Severity::Major)
    }
}

/// Collects what all the blocks of one review say.
#[derive(Default)]
struct ReviewReader {
    block: ReplyBlock,
    verdicts: Vec<Position>,
    /// The blocks' free text that is not part of a finding.
    words: Vec<String>,
}

impl ReviewReader {
    /// Marks the review as unclear. A sign of an objection outweighs a word that is only unknown.
    fn doubt(&mut self, unclear: Unclear) {
        if !matches!(self.block.unclear, Some(Unclear::MayObject(_))) {
            self.block.unclear = Some(unclear);
        }
    }

    fn take(&mut self, value: &Value) {
        match value {
            Value::Object(entries) => {
                if is_a_finding(value) {
                    self.take_finding(value, Severity::Major);
                }
                for (key, value) in entries {
                    self.take_field(&letters(key), value);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.take(item)),
            other => self.words.push(plain(other)),
        }
    }

    fn take_field(&mut self, key: &str, value: &Value) {
        if let Some(severity) = listed_as(key) {
            return self.take_list(key, value, severity);
        }
        match key {
            "rulings" => self.take_rulings(value),
            "verdict" => self.take_verdict(value),
            "reviewed" if is_blank(value) && !value.is_null() => {
                self.block.unreviewed = Some("it said that it could not review the work".into());
            }
            "draft" => self.block.draft = value.as_str().map(text::clean).unwrap_or_default(),
            // The quote is a copy of the work, not the reviewer's own words.
            "quote" => {}
            "approved" | "approve" | "agree" | "decision" | "recommendation" | "status"
            | "outcome" | "result"
                if signs::position(&plain(value)) == Some(Position::Disagree)
                    && !value.is_object() =>
            {
                self.doubt(Unclear::MayObject(format!(
                    "its {key} is \"{}\"",
                    text::line(&plain(value), 60)
                )));
            }
            "ran" => {
                let runs = items(Some(value)).iter().filter(|run| !is_blank(run));
                self.block.ran = runs
                    .map(|run| text::line(&plain(run), 300))
                    .take(MAX_RUNS)
                    .collect();
                self.take(value);
            }
            "checked" => {
                self.block.checked = text::head(&plain(value), 8000).into();
                self.take(value);
            }
            _ => self.take(value),
        }
    }

    fn take_list(&mut self, key: &str, list: &Value, severity: Severity) {
        if key == "findings" && (list.is_array() || list.is_object() || list.is_null()) {
            self.block.findings.get_or_insert_default();
        }
        match list {
            _ if is_blank(list) => {}
            Value::Array(entries) => {
                let stated = entries.iter().filter(|entry| !is_blank(entry));
                for entry in stated {
                    self.take_finding(entry, severity);
                }
            }
            Value::Object(_) => self.take_finding(list, severity),
            _ if severity == Severity::Minor => {}
            _ => self.doubt(Unclear::MayObject(format!("its {key} are not a list"))),
        }
    }

    /// Adds a finding. An unreadable entry makes the review unclear, since dropping it would hide
    /// an objection.
    fn take_finding(&mut self, entry: &Value, unless_stated: Severity) {
        let Some(finding) = objection(entry, unless_stated) else {
            return self.doubt(Unclear::MayObject("a finding of its cannot be read".into()));
        };
        let findings = self.block.findings.get_or_insert_default();
        // Only the first findings are searched for a duplicate, to avoid quadratic time. Past the
        // limit, only the most serious are kept anyway.
        if !findings
            .iter()
            .take(MAX_FINDINGS)
            .any(|known| *known == finding)
        {
            findings.push(finding);
        }
    }

    fn take_rulings(&mut self, list: &Value) {
        for entry in about_findings(list, "ruling", RULINGS) {
            match entry {
                Some(entry) => self.block.rulings.push(Ruling {
                    id: entry.id,
                    ruling: entry.word,
                    why: entry.why,
                }),
                None => self.doubt(Unclear::Garbled("a ruling of its cannot be read".into())),
            }
        }
    }

    fn take_verdict(&mut self, value: &Value) {
        let said = plain(value);
        if said.is_empty() {
            return;
        }
        let why = || format!("its verdict is \"{}\"", text::line(&said, 60));
        match signs::position(&said) {
            _ if value.is_object() || value.is_array() => self.doubt(Unclear::MayObject(why())),
            Some(position) => self.verdicts.push(position),
            None if signs::is_hedged(&said) => self.doubt(Unclear::MayObject(why())),
            None => self.doubt(Unclear::Garbled(why())),
        }
    }

    /// Combines all that was read into one block. `prose` is the reply without its blocks.
    fn finish(mut self, prose: &str) -> ReplyBlock {
        if self.verdicts.windows(2).any(|pair| pair[0] != pair[1]) {
            self.doubt(Unclear::MayObject("it both agrees and disagrees".into()));
        } else {
            self.block.verdict = self.verdicts.first().copied();
        }
        if self.block.verdict == Some(Position::Disagree) {
            self.block.findings.get_or_insert_default();
        }
        if let Some(findings) = &mut self.block.findings
            && findings.len() > MAX_FINDINGS
        {
            findings.sort_by_key(|finding| finding.severity);
            findings.truncate(MAX_FINDINGS);
        }
        if !self.block.objects() {
            self.weigh_words(prose);
        }
        self.block
    }

    /// Checks the free text of a review whose blocks do not object. It looks for an objection, or
    /// for a sign that the reviewer did not see the work.
    fn weigh_words(&mut self, prose: &str) {
        let minor_titles = text::list(self.block.objections().iter().map(|it| &it.title), "\n");
        let words = format!("{}\n{prose}", self.words.join("\n"));
        let upholds = self
            .block
            .rulings
            .iter()
            .any(|ruling| ruling.ruling == RulingKind::Upheld);
        let may_be_about_a_ruling = upholds && self.block.verdict.is_none();
        let mut objection = signs::objection(&words).or_else(|| signs::grave_title(&minor_titles));
        let all_are_resolved = !self.block.rulings.is_empty()
            && self
                .block
                .rulings
                .iter()
                .all(|it| it.ruling == RulingKind::Resolved);
        if all_are_resolved {
            objection = objection.or_else(|| signs::unmended(&words));
        }
        if self
            .words
            .iter()
            .any(|words| signs::has_unread_block(words))
        {
            self.doubt(Unclear::MayObject("it has a block inside a text".into()));
        } else if !may_be_about_a_ruling && let Some(line) = objection {
            self.doubt(Unclear::MayObject(format!(
                "its block lacks what its words say (\"{line}\")"
            )));
        } else if signs::saw_nothing(&words) {
            self.block
                .unreviewed
                .get_or_insert_with(|| "it said that it could not see the work".into());
        }
    }
}

fn objection(entry: &Value, unless_stated: Severity) -> Option<Objection> {
    let detail = if entry.is_string() {
        text::head(&plain(entry), 8000).into()
    } else {
        string(entry, DETAIL)
    };
    let mut title = string(entry, TITLE);
    if title.is_empty() {
        title = detail.clone();
    }
    let stated: Vec<_> = all(entry, &["severity"]).map(plain).collect();
    // A severity such as "blocker|major|minor" was copied from an example.
    if title.is_empty() || stated.iter().any(|severity| severity.contains('|')) {
        return None;
    }
    let severities = stated
        .iter()
        .map(|said| word(said, SEVERITIES).unwrap_or(Severity::Major));
    let repro = string(entry, &["repro"]);
    Some(Objection {
        severity: severities.min().unwrap_or(unless_stated),
        title: text::line(&title, 200),
        place: text::line(&string(entry, &["where", "location", "file"]), 200),
        repro: if ["", "none", "null", "na"].contains(&letters(&repro).as_str()) {
            None
        } else {
            Some(repro)
        },
        files: items(field(entry, &["files"]))
            .iter()
            .map(plain)
            .take(MAX_FILES)
            .collect(),
        is_a_bare_no: false,
        is_of_blind_tests: false,
        guess: field(entry, &["guess"]).is_some_and(|it| !is_blank(it)),
        repeats: finding_id(&string(entry, &["repeats"])),
        detail,
    })
}
