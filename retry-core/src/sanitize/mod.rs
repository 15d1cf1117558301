//! Makes error text safe to write to a terminal, a log or a durable record.

mod redact;

use core::fmt::{self, Display, Formatter, Write};

const MAX_OUTPUT_CHARS: usize = 500;

/// Exceeds the output limit because redaction shortens text: a signed URL can take kilobytes, and
/// the error's cause follows it. The buffer is on the stack, which is small without std.
const MAX_INPUT_BYTES: usize = if cfg!(feature = "std") { 8192 } else { 512 };

/// Displays a value on one line, with URL credentials redacted and unprintable characters escaped.
/// Text beyond `MAX_OUTPUT_CHARS` is replaced with an ellipsis. It does not allocate.
pub struct Sanitized<T>(pub T);

impl<T: Display> Display for Sanitized<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_sanitized(f, &self.0)
    }
}

fn write_sanitized(f: &mut Formatter<'_>, value: &dyn Display) -> fmt::Result {
    // Redaction needs lookahead, and `value` may split a URL across several writes.
    let mut input = InputBuffer { bytes: [0; MAX_INPUT_BYTES], length: 0 };
    let is_truncated = write!(input, "{value}").is_err();

    let mut output =
        redact::redact_urls(input.as_str(), is_truncated).flat_map(retry_policy::escape_text);
    output.by_ref().take(MAX_OUTPUT_CHARS).try_for_each(|character| f.write_char(character))?;
    if is_truncated || output.next().is_some() { f.write_char('…') } else { Ok(()) }
}

/// Stores the characters that fit, and then fails, which also stops an endless `Display`.
struct InputBuffer {
    bytes: [u8; MAX_INPUT_BYTES],
    length: usize,
}

impl InputBuffer {
    fn as_str(&self) -> &str {
        core::str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}

impl Write for InputBuffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for character in text.chars() {
            let end = self.length + character.len_utf8();
            character.encode_utf8(self.bytes.get_mut(self.length..end).ok_or(fmt::Error)?);
            self.length = end;
        }
        Ok(())
    }
}
