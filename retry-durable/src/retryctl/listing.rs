//! The table and JSON output of `retryctl list`.

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use tabwriter::TabWriter;

use crate::text::{escape, truncate};
use crate::{Entry, Status};

const MAX_KEY_CHARS: usize = 40;

fn format_status(entry: &Entry) -> &'static str {
    match entry.status {
        Status::Running => "running",
        Status::Waiting(_) => "waiting",
        Status::Asking => "asking",
        Status::ToldToRetry => "told-to-retry",
        Status::ToldToGiveUp => "told-to-give-up",
        Status::GivingUp => "giving-up",
    }
}

fn get_due_time(entry: &Entry) -> Option<SystemTime> {
    if let Status::Waiting(due) = entry.status { Some(due) } else { None }
}

fn get_age(entry: &Entry) -> Duration {
    entry.since.elapsed().unwrap_or_default()
}

/// Formats the two largest units of `duration`, as in "3h 12m".
fn format_coarse_duration(duration: Duration) -> String {
    let exact = humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string();
    exact.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

pub fn write_table(out: &mut impl Write, entries: &[Entry]) -> io::Result<()> {
    if entries.is_empty() {
        return writeln!(out, "no open questions and no pending retries");
    }
    let mut table = TabWriter::new(out);
    writeln!(table, "ID\tSTATUS\tLIVE\tFUNCTION\tKEY\tATTEMPTS\tAGE\tNEXT DUE\tFAILURE")?;
    for entry in entries {
        let Entry { id, function, attempts, .. } = entry;
        let key = truncate(escape(&entry.key), MAX_KEY_CHARS);
        let due = match get_due_time(entry).map(|due| due.duration_since(SystemTime::now())) {
            Some(Ok(remaining)) => format!("in {}", format_coarse_duration(remaining)),
            Some(Err(_)) => "now".into(),
            None => "-".into(),
        };
        let (status, age) = (format_status(entry), format_coarse_duration(get_age(entry)));
        let live = if entry.is_live { "yes" } else { "no" };
        let failure = entry.failure.as_deref().unwrap_or("-");
        writeln!(
            table,
            "{id}\t{status}\t{live}\t{function}\t{key}\t{attempts}\t{age}\t{due}\t{failure}"
        )?;
    }
    table.flush()
}

pub fn write_json(out: &mut impl Write, entries: &[Entry]) -> io::Result<()> {
    let format_time = |time| humantime::format_rfc3339_millis(time).to_string();
    let rows = entries.iter().map(|entry| {
        serde_json::json!({
            "id": entry.id,
            "status": format_status(entry),
            "live": entry.is_live,
            "function": entry.function,
            "key": entry.key,
            "failure": entry.failure,
            "attempts": entry.attempts,
            "since": format_time(entry.since),
            "age_seconds": get_age(entry).as_secs(),
            "next_due": get_due_time(entry).map(format_time),
        })
    });
    // JSON permits terminal controls and invisible characters, so escape everything but ASCII.
    for unit in format!("{:#}\n", rows.collect::<serde_json::Value>()).encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ (b'\n' | b' '..=b'~')) => out.write_all(&[byte])?,
            _ => write!(out, "\\u{unit:04x}")?,
        }
    }
    Ok(())
}
