//! The escape rule for error text. It is here because retry-core and retry-durable both need it, and
//! retry-core must build without retry-durable.

/// `escape_debug` would escape these too, which corrupts paths and text that is already escaped.
const UNESCAPED: [char; 3] = ['\\', '"', '\''];

/// Escapes control and invisible characters. Unlike `str::escape_debug`, it leaves backslashes and
/// quotes unchanged, and also escapes fillers and variation selectors.
pub fn escape_text(text: &str) -> impl Iterator<Item = char> {
    let is_exception = |character| UNESCAPED.contains(&character) || is_invisible(character);
    text.split_inclusive(is_exception).flat_map(move |segment| {
        let prefix = segment.trim_end_matches(is_exception);
        let exception = segment[prefix.len()..].chars().next();
        let invisible = exception.filter(|&character| is_invisible(character));
        prefix
            .escape_debug()
            .chain(invisible.into_iter().flat_map(char::escape_unicode))
            .chain(exception.filter(|character| UNESCAPED.contains(character)))
    })
}

/// Fillers and variation selectors, which have no glyph but are printable to `escape_debug`.
fn is_invisible(character: char) -> bool {
    let is_filler =
        matches!(character as u32, 0x34f | 0x115f | 0x1160 | 0x17b4 | 0x17b5 | 0x3164 | 0xffa0);
    let is_selector =
        matches!(character as u32, 0x180b..=0x180f | 0xfe00..=0xfe0f | 0xe0100..=0xe01ef);
    is_filler || is_selector
}
