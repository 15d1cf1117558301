//! Generates `docs/reference.md` from the doc comments in `retry-core/src/options.rs`.

#[allow(dead_code)]
#[path = "../../retry-macros/src/parse/options/spec.rs"]
mod spec;

use std::fmt::Write;
use std::{env, fs};

const SOURCE: &str = include_str!("../../retry-core/src/options.rs");
const ATTRIBUTE_PAGE: &str = include_str!("../../retry-macros/retry.md");
const REFERENCE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference.md");
const UPDATE_COMMAND: &str = "UPDATE_REFERENCE=1 cargo test -p retry-ui-tests --test reference";

struct Section {
    title: &'static str,
    options: Vec<OptionText>,
}

struct OptionText {
    name: &'static str,
    markdown: String,
}

fn strip_comment_marker<'a>(line: &'a str, marker: &str) -> Option<&'a str> {
    line.strip_prefix(marker).map(|text| text.strip_prefix(' ').unwrap_or(text))
}

fn parse_sections() -> Vec<Section> {
    let (mut sections, mut markdown) = (Vec::new(), String::new());
    for line in SOURCE.lines() {
        if let Some(title) = line.strip_prefix("// Section: ") {
            sections.push(Section { title, options: Vec::new() });
        } else if let Some(text) = strip_comment_marker(line, "///") {
            writeln!(markdown, "{text}").unwrap();
        } else if let Some(declaration) = line.strip_prefix("pub const ") {
            // The constant for the keyword `crate` is `crate_`.
            let name = declaration.split(':').next().unwrap().trim_end_matches('_');
            let option = OptionText { name, markdown: std::mem::take(&mut markdown) };
            sections.last_mut().unwrap().options.push(option);
        }
    }
    sections
}

/// Links options to their headings and `docs/` paths to their pages. Removes links to Rust types.
fn convert_links(markdown: &str) -> String {
    let mut parts = markdown.split("[`");
    let mut linked = parts.next().unwrap().to_owned();
    for part in parts {
        let (name, rest) = part.split_once("`]").unwrap();
        if name.starts_with(char::is_uppercase) {
            write!(linked, "`{name}`{rest}").unwrap();
        } else {
            write!(linked, "[`{name}`](#{name}){rest}").unwrap();
        }
    }
    let mut parts = linked.split("`docs/");
    let mut output = parts.next().unwrap().to_owned();
    for part in parts {
        let (page, rest) = part.split_once('`').unwrap();
        write!(output, "[{page}]({page}){rest}").unwrap();
    }
    output
}

fn generate_reference() -> String {
    let sections = parse_sections();
    let mut index = String::from("| Topic | Options |\n|---|---|\n");
    let mut options = String::new();
    for section in &sections {
        let links: Vec<_> =
            section.options.iter().map(|option| format!("[`{}`]", option.name)).collect();
        writeln!(index, "| {} | {} |", section.title, links.join(", ")).unwrap();
        writeln!(options, "\n## {}", section.title).unwrap();
        for OptionText { name, markdown } in &section.options {
            write!(options, "\n### `{name}`\n\n{markdown}").unwrap();
        }
    }
    let preamble: Vec<_> =
        SOURCE.lines().filter_map(|line| strip_comment_marker(line, "//!")).collect();
    let preamble = preamble.join("\n").replace("\n# ", "\n## ");
    let (introduction, rules) = preamble.split_once("\n## ").unwrap();
    let chart = "![Six schedules, drawn by `cargo run --example chart`](schedules.svg)";
    let options = options.replacen("## Schedules\n", &format!("## Schedules\n\n{chart}\n"), 1);
    convert_links(&format!(
        "<!-- Generated from retry-core/src/options.rs by `{UPDATE_COMMAND}`. -->\n\n\
         # Reference\n\n{introduction}\n{index}\n## {rules}\n{options}"
    ))
}

#[test]
fn reference_page_matches_the_doc_comments() {
    let expected = generate_reference();
    if env::var_os("UPDATE_REFERENCE").is_some() {
        fs::write(REFERENCE_PATH, &expected).unwrap();
    }
    let actual = fs::read_to_string(REFERENCE_PATH).unwrap();
    assert!(
        actual.lines().eq(expected.lines()),
        "docs/reference.md differs from retry-core/src/options.rs; \
         edit the latter, and run `{UPDATE_COMMAND}`"
    );
}

#[test]
fn every_option_is_documented_and_linked_from_the_attribute() {
    let options: Vec<_> =
        parse_sections().into_iter().flat_map(|section| section.options).collect();
    let mut documented: Vec<_> = options.iter().map(|option| option.name).collect();
    let mut expected: Vec<_> = spec::OPTIONS.iter().map(|option| option.name).collect();
    // These are arguments of other options.
    expected.extend(["error", "name"]);
    documented.sort_unstable();
    expected.sort_unstable();
    assert_eq!(documented, expected);

    for OptionText { name, markdown } in options {
        for part in ["\n- Syntax: ", "\n- Default: ", "\n```rust\n"] {
            assert!(markdown.contains(part), "the text of `{name}` lacks {part:?}");
        }
        let link = format!("[`{name}`]: options/constant.{name}");
        assert!(ATTRIBUTE_PAGE.contains(&link), "retry-macros/retry.md lacks {link:?}");
    }
}
