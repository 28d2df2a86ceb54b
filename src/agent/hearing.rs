//! Reads a call's output: its reply or failure once it has ended, and its activity until then.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use super::output::{CallMetadata, Output, REPLY_LIMIT};
use super::vendor::Vendor;
use super::vendors;
use crate::call::{CallDir, ExitReason};
use crate::engine::{Failure, FailureKind};
use crate::text::{self, pattern};

/// Returns the reply of a finished call as clean text, or its failure.
pub fn hear(vendor: &dyn Vendor, output: &Output) -> (Result<String, Failure>, CallMetadata) {
    let mut heard = CallMetadata::default();
    let read = vendor.read(output, &mut heard);
    let cut_short = |kind| Err(Failure::new(kind, output.exit.ending.to_string()));
    let result = match (&output.exit.ending, read) {
        (ExitReason::Cancelled, _) => cut_short(FailureKind::Cancelled),
        (ExitReason::Lost, _) => cut_short(FailureKind::Lost),
        (ExitReason::NotStarted(_), _) => cut_short(FailureKind::Missing),
        (ExitReason::Flood(_), _) => cut_short(FailureKind::BadReply),
        // A CLI that was still retrying when its time ran out has given the real cause.
        (ExitReason::Timeout(_) | ExitReason::Idle(_), Err(failure)) if failure.keeps_turn() => {
            Err(failure)
        }
        (ExitReason::Timeout(_) | ExitReason::Idle(_), _) => cut_short(FailureKind::Timeout),
        (_, Ok(reply)) if reply.len() > REPLY_LIMIT => Err(Failure::new(
            FailureKind::BadReply,
            format!("its reply is over the limit of {}", text::size(REPLY_LIMIT)),
        )),
        (_, Ok(reply)) => match text::clean(&reply).trim() {
            "" => Err(output.silent_failure()),
            reply => Ok(reply.to_owned()),
        },
        (_, Err(failure)) => Err(failure),
    };
    let with_fix = |mut failure: Failure| {
        if failure.kind == FailureKind::Login {
            failure.detail = format!(
                "{}; run `{}`, then `paircode resume`",
                failure.detail,
                vendor.facts().login
            );
        }
        let denied = || {
            pattern!(r"(?i)permission denied|operation not permitted|EACCES")
                .is_match(&failure.detail)
        };
        if failure.kind == FailureKind::Crash && denied() && output.dir.confined() {
            let said = text::line(&failure.detail, 240);
            failure.detail = format!(
                "{said}; it runs confined, so list any path that it must write to under \
                 `writable` in peers.yaml, or read under `readable` in config.yaml"
            );
        }
        failure
    };
    (result.map_err(with_fix), heard)
}

/// Returns what a CLI printed before it crashed. Only for a CLI whose reply is plain text.
pub fn printed_before_crash(
    vendor: &dyn Vendor,
    output: &Output,
    failure: &Failure,
) -> Option<String> {
    if failure.kind != FailureKind::Crash || vendor.facts().streams {
        return None;
    }
    Some(text::clean(&output.text()))
}

/// Returns what a running call did last, in a few words.
pub fn activity(cli: &str, dir: &CallDir) -> Option<String> {
    let vendor = vendors::vendor(cli).ok()?;
    let mut file = File::open(dir.stdout()).ok()?;
    let length = file.metadata().ok()?.len();
    if length == 0 {
        return None;
    }
    if !vendor.facts().streams {
        return Some(format!("{} so far", text::size(length as usize)));
    }
    file.seek(SeekFrom::Start(length.saturating_sub(64_000)))
        .ok()?;
    let lines: Vec<_> = BufReader::new(file.take(64_000))
        .split(b'\n')
        .map_while(Result::ok)
        .collect();
    let doing = lines
        .iter()
        .rev()
        .find_map(|line| vendor.activity(&serde_json::from_slice(line).ok()?))?;
    Some(text::line(&doing, 100))
}
