//! Decides whether a record belongs to a function, by comparing function names.
//!
//! A default name comes from `type_name`, which includes generic arguments and whose syntax varies
//! between compiler versions. Names are therefore compared in a normalized form:
//!
//! ```text
//! app::Mailer<'_, u8>::send<u16>                  app::Mailer::send
//! app::jobs::<impl app::Mailer<u8>>::send         app::Mailer::send
//! <alloc::vec::Vec<u8> as app::Job>::run          Vec as app::Job::run
//! app::jobs::<impl app::Job for Vec<u8>>::run     Vec as app::Job::run
//! app::main::{{closure}}::upload                  app::main::upload
//! ```

/// An `expected` name without `::`, which only the `name` option produces, matches in any module.
pub fn is_same_function(recorded: &str, expected: &str) -> bool {
    if recorded == expected {
        return true;
    }
    let (recorded, expected) = (normalize(recorded), normalize(expected));
    recorded == expected || recorded.rsplit("::").next() == Some(&expected)
}

fn normalize(name: &str) -> String {
    let name = strip_generic_arguments(name);
    let segments = name.split("::").filter(|segment| !segment.starts_with('{'));
    let name = segments.collect::<Vec<_>>().join("::");
    let Some((prefix, method)) = name.rsplit_once(">::") else { return name };
    let qualifier = prefix.rsplit_once('<').map_or(prefix, |(_, qualifier)| qualifier);
    let qualifier = qualifier.strip_prefix("impl ").unwrap_or(qualifier);
    let trait_impl = qualifier.rsplit_once(" as ").or_else(|| {
        qualifier.split_once(" for ").map(|(trait_path, self_type)| (self_type, trait_path))
    });
    match trait_impl {
        Some((self_type, trait_path)) => {
            format!("{} as {}::{method}", get_type_path(self_type), get_type_path(trait_path))
        }
        None => format!("{}::{method}", get_type_path(qualifier)),
    }
}

/// Removes each `<..>` that directly follows an identifier.
fn strip_generic_arguments(name: &str) -> String {
    // These brackets belong to `char` constants and function types, and are not delimiters.
    let name = name.replace("'<'", "").replace("'>'", "").replace("->", "");
    let (mut stripped, mut depth) = (String::new(), 0_usize);
    for character in name.chars() {
        match character {
            '<' if depth > 0 || stripped.ends_with(is_identifier_char) => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => stripped.push(character),
            _ => {}
        }
    }
    stripped
}

/// Returns the path in `type_name`, without any `&`, lifetime, `mut` or `dyn`. The path is empty
/// for a slice, array or tuple, whose element types are generic arguments. The module of a standard
/// library type is stripped, because that module may be private and change between compiler
/// versions.
fn get_type_path(type_name: &str) -> &str {
    let is_modifier = |word: &str| word.starts_with('\'') || ["", "mut", "dyn"].contains(&word);
    let word = type_name.split(['&', ' ']).find(|word| !is_modifier(word)).unwrap_or_default();
    let path_end = word.find(|character| !is_identifier_char(character) && character != ':');
    let path = &word[..path_end.unwrap_or(word.len())];
    match path.split_once("::") {
        Some(("core" | "alloc" | "std", _)) => path.rsplit("::").next().unwrap_or(path),
        _ => path,
    }
}

fn is_identifier_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_arguments_and_compiler_syntax_are_ignored() {
        for (first, second) in [
            ("app::send<u8>", "app::send<alloc::vec::Vec<u16>>"),
            ("app::send<fn(&u8) -> u8>", "app::send"),
            ("app::send<'>'>", "app::send<'<'>"),
            ("app::send<app::main::{{closure}}>", "app::send<<u8 as app::Job>::run>"),
            ("app::Mailer<u8, 2>::send<u16>", "app::Mailer<'_, u8, 2>::send<u16>"),
            ("app::Mailer<_>::send", "app::jobs::<impl app::Mailer<u8>>::send"),
            ("<app::Mailer as app::Job>::run", "app::jobs::<impl app::Job for app::Mailer>::run"),
            ("<&app::Mailer as app::Job<u8>>::run", "<&'_ app::Mailer as app::Job<u16>>::run"),
            ("<&[u8] as app::Job>::run", "<&'_ [u16] as app::Job>::run"),
            ("<dyn app::Job>::run", "<dyn app::Job + '_>::run"),
            ("<core::net::Ipv4Addr as app::Job>::run", "<std::net::ip::Ipv4Addr as app::Job>::run"),
            ("app::main::{{closure}}::send", "app::main::{closure#0}::send"),
        ] {
            assert!(is_same_function(first, second), "{first} and {second}");
            assert!(is_same_function(second, first), "{second} and {first}");
        }
    }

    #[test]
    fn another_function_module_type_or_trait_does_not_match() {
        for (first, second) in [
            ("app::send_email", "app::reserve_stock"),
            ("app::email::send", "app::sms::send"),
            ("app::send", "other::app::send"),
            ("app::Email<u8>::send", "app::Sms<u8>::send"),
            ("<app::Email as app::Job>::run", "<app::Sms as app::Job>::run"),
            ("<app::Email as app::Job>::run", "<app::Email as app::Task>::run"),
            ("<&mut app::Email as app::Job>::run", "<&mut app::Sms as app::Job>::run"),
            ("app::jobs::<impl app::Email>::send", "app::jobs::<impl app::Sms>::send"),
            ("nightly upload", "nightly backup"),
            ("<<<>::", ">>::<"),
        ] {
            assert!(!is_same_function(first, second), "{first} and {second}");
            assert!(!is_same_function(second, first), "{second} and {first}");
        }
    }

    #[test]
    fn name_without_a_module_matches_the_last_segment() {
        assert!(is_same_function("app::email::send<u8>", "send"));
        assert!(!is_same_function("app::email::resend", "send"));
        assert!(!is_same_function("send", "app::email::send"));
    }
}
