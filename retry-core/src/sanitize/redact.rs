//! Redacts the userinfo, query values and fragment of each URL in a text.
//!
//! A URL parser cannot do this: the URLs are embedded in prose, and are often invalid, relative or
//! truncated. Where the extent of a secret is ambiguous, the longer candidate is redacted.

use core::iter;
use core::ops::Range;

const PLACEHOLDER: &str = "***";

/// The second form occurs in JSON that escapes slashes.
const SCHEME_SEPARATORS: [&str; 2] = ["://", r":\/\/"];

/// At the end of a URL, these are assumed to belong to the surrounding text.
const PUNCTUATION: [char; 12] = [')', ']', '}', '>', ',', '.', ':', ';', '\'', '"', '`', '\\'];

/// The fields to redact in the `Debug` output of `url::Url`.
const DEBUG_FIELDS: [&str; 4] = ["username: ", "password: ", "query: ", "fragment: "];

/// Returns consecutive slices of `text`, with `PLACEHOLDER` in place of each secret.
/// `is_truncated` is whether the end of the original text is missing.
pub fn redact_urls(text: &str, is_truncated: bool) -> impl Iterator<Item = &str> {
    let has_debug_url = text.contains("Url {");
    let mut scanner = Scanner { remaining: text, is_truncated, has_debug_url, is_in_url: false };
    iter::from_fn(move || {
        let text = scanner.remaining;
        let secret = scanner.find_secret();
        scanner.remaining = secret.as_ref().map_or("", |secret| &text[secret.end..]);
        match secret {
            Some(secret) => Some([&text[..secret.start], PLACEHOLDER]),
            None => (!text.is_empty()).then_some([text, ""]),
        }
    })
    .flatten()
}

struct Scanner<'a> {
    remaining: &'a str,
    is_truncated: bool,
    has_debug_url: bool,
    /// Whether the scan is between a scheme separator and the end of that URL.
    is_in_url: bool,
}

impl Scanner<'_> {
    /// Returns the first non-empty range of `remaining` to redact.
    fn find_secret(&mut self) -> Option<Range<usize>> {
        let text = self.remaining;
        text.char_indices().find_map(|(index, character)| {
            self.is_in_url &= !is_url_terminator(character);
            let (suffix, secret) = self.match_secret(&text[index..])?;
            let offset = text.len() - suffix.len();
            (!secret.is_empty()).then(|| offset + secret.start..offset + secret.end)
        })
    }

    /// If `text` starts with a prefix that introduces a secret, returns the text after that prefix
    /// and the secret's range within it.
    fn match_secret<'a>(&mut self, text: &'a str) -> Option<(&'a str, Range<usize>)> {
        if let Some(suffix) = strip_any_prefix(text, &SCHEME_SEPARATORS) {
            self.is_in_url = true;
            Some((suffix, find_userinfo(suffix, self.is_truncated)?))
        } else if let Some(suffix) = text.strip_prefix(['?', '&', '#']) {
            Some((suffix, find_parameter_value(suffix, self.is_in_url)?))
        } else if self.has_debug_url {
            let suffix = strip_any_prefix(text, &DEBUG_FIELDS)?;
            Some((suffix, find_debug_string(suffix)?))
        } else {
            None
        }
    }
}

/// Finds the userinfo in `text`, which follows a scheme separator.
fn find_userinfo(text: &str, is_truncated: bool) -> Option<Range<usize>> {
    let authority = take_until(text, is_authority_terminator);
    if is_truncated && authority.len() == text.len() {
        // The missing text may contain the `@`.
        return Some(0..text.len());
    }
    let text = text.split_once("://").map_or(text, |(before_next_url, _)| before_next_url);
    let authority = take_until(text, is_authority_terminator);

    // An unencoded `/`, `?`, `#` or space in a password ends the authority before its `@`. What
    // remains, such as `user:pa`, is recognized by its invalid port.
    let password_start = authority
        .find(':')
        .map(|colon| colon + 1)
        .filter(|&start| !authority.starts_with('[') && !starts_with_port(&text[start..]));
    let first_at_sign = match password_start {
        Some(_) => text.find('@'),
        None => authority.find('@'),
    };
    match first_at_sign {
        Some(index) => Some(0..index + find_last_at_sign(&text[index..])?),
        None => Some(password_start?..trim_punctuation(authority).len()),
    }
}

/// Also accepts an empty port, as in `http://host: connection refused`.
fn starts_with_port(text: &str) -> bool {
    let word = trim_punctuation(take_until(text, char::is_whitespace));
    let after_digits = word.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_port_terminator =
        |character| is_authority_terminator(character) || PUNCTUATION.contains(&character);
    after_digits.is_empty()
        || (after_digits.len() < word.len() && after_digits.starts_with(is_port_terminator))
}

/// Finds the last `@` that precedes any whitespace or query value, since a password may contain `@`.
fn find_last_at_sign(text: &str) -> Option<usize> {
    let word = take_until(text, char::is_whitespace);
    let query_value = word.find('?').and_then(|query| Some(query + word[query..].find('=')?));
    word[..query_value.unwrap_or(word.len())].rfind('@')
}

/// Finds the value of the parameter at the start of `text`, which follows `?`, `&` or `#`.
///
/// `name=value` matches even outside an absolute URL, to cover relative URLs and the parameters
/// after an unencoded space. Inside one, a parameter with no value may itself be a token.
fn find_parameter_value(text: &str, is_in_url: bool) -> Option<Range<usize>> {
    let is_name_terminator = |character| is_url_terminator(character) || "=&?#".contains(character);
    let name = take_until(text, is_name_terminator);
    let Some(after_name) = text[name.len()..].strip_prefix('=') else {
        return is_in_url.then(|| 0..trim_punctuation(name).len());
    };
    // A quote closes a quoted URL, unless the value is itself a string or JSON.
    let may_contain_quotes = after_name.starts_with(['"', '{', '[', '\\']);
    let value = trim_punctuation(take_until(after_name, |character| {
        character.is_whitespace() || character == '&' || (character == '"' && !may_contain_quotes)
    }));
    let value_start = name.len() + 1;
    let is_base64_padding = matches!(value, "" | "=");
    Some(if is_in_url && is_base64_padding { 0 } else { value_start }..value_start + value.len())
}

/// Finds the contents of the `"string"` or `Some("string")` at the start of `text`. The quotes are
/// escaped if the text was `Debug`-formatted twice.
fn find_debug_string(text: &str) -> Option<Range<usize>> {
    let quoted = text.trim_start_matches("Some(").trim_start().trim_start_matches('\\');
    let after_quote = quoted.strip_prefix('"')?;
    let contents = take_until(after_quote, |character| character == '"').trim_end_matches('\\');
    let start = text.len() - after_quote.len();
    Some(start..start + contents.len())
}

fn is_url_terminator(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '<' | '>' | '`')
}

fn is_authority_terminator(character: char) -> bool {
    is_url_terminator(character) || matches!(character, '/' | '?' | '#')
}

fn strip_any_prefix<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))
}

fn take_until(text: &str, is_terminator: impl Fn(char) -> bool) -> &str {
    &text[..text.find(is_terminator).unwrap_or(text.len())]
}

fn trim_punctuation(text: &str) -> &str {
    text.trim_end_matches(PUNCTUATION)
}
