//! Escaping and logging of text that an operator reads.

use std::error::Error;
use std::fmt::Display;
use std::io;

const MAX_VALUE_CHARS: usize = 500;
/// Large enough for a message with a path and several values, which ends with the suggested fix.
const MAX_MESSAGE_CHARS: usize = 4000;

/// Formats `value` as one line of bounded length, with control and invisible characters escaped.
pub fn escape(value: impl Display) -> String {
    truncate(escape_unbounded(value), MAX_VALUE_CHARS)
}

/// Like [`escape`], but truncates `message` at `MAX_MESSAGE_CHARS`.
pub fn escape_message(message: impl Display) -> String {
    truncate(escape_unbounded(message), MAX_MESSAGE_CHARS)
}

fn escape_unbounded(text: impl Display) -> String {
    retry_policy::escape_text(&text.to_string()).collect()
}

/// Replaces the part of `text` after the first `max_chars` characters with an ellipsis.
pub fn truncate(mut text: String, max_chars: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(max_chars) {
        text.replace_range(end.., "…");
    }
    text
}

/// Formats `error` and its source. If any crate enables the `expose_original_error` feature of
/// `fs_err`, the OS error appears only in the source.
pub fn format_error_chain(error: &io::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"))
}

/// Writes `message` to stderr as one line. On Unix, bypasses std's stderr lock: the caller of an
/// I/O thread may hold that lock, and a fork could copy the lock while an I/O thread holds it.
pub fn log_warning(message: impl Display) {
    let line = format!("retry: {message}\n");
    #[cfg(unix)]
    let _ = rustix::io::retry_on_intr(|| rustix::io::write(io::stderr(), line.as_bytes()));
    #[cfg(not(unix))]
    let _ = io::Write::write_all(&mut io::stderr(), line.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_changes_only_control_and_invisible_characters() {
        assert_eq!(escape("a\n\x1b\u{202e}\u{3164}"), r"a\n\u{1b}\u{202e}\u{3164}");
        assert_eq!(escape(r#"नमस्ते "é" C:\it's"#), r#"नमस्ते "é" C:\it's"#);
    }

    #[test]
    fn truncate_counts_characters() {
        assert_eq!(truncate("ééé".into(), 3), "ééé");
        assert_eq!(truncate("éééé".into(), 3), "ééé…");
    }
}
