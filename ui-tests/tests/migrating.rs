//! Uses each name from another library in the migration guide as an option. The compile error must
//! suggest the equivalent option.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

const GUIDE: &str = include_str!("../../docs/migrating.md");
const MANIFEST_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");

/// Returns the first identifier of the code in a table `cell`.
fn parse_name(cell: &str) -> Option<&str> {
    let code = cell.split('`').nth(1)?.trim_start_matches("Error::");
    code.split(['(', ':', '=']).next().map(str::trim)
}

/// Returns each foreign name in the guide's tables, with the equivalent option.
fn collect_name_pairs() -> Vec<(&'static str, &'static str)> {
    let mut names = Vec::new();
    for row in GUIDE.lines().filter_map(|line| line.strip_prefix('|')?.strip_suffix('|')) {
        let cells: Vec<_> = row.split('|').collect();
        let [foreign_cells @ .., option_name, _note] = &cells[..] else {
            panic!("too few cells in {row}")
        };
        names.extend(
            foreign_cells
                .iter()
                .filter_map(|cell| Some((parse_name(cell)?, parse_name(option_name).unwrap()))),
        );
    }
    names
}

/// Compiles `program`, and returns its errors by line number.
fn collect_errors(program: &str) -> BTreeMap<usize, String> {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("migrating");
    let consumers = Path::new(MANIFEST_DIRECTORY).join("consumers");
    let runtime = Path::new(MANIFEST_DIRECTORY).join("../retry-core");
    let manifest = format!(
        "package = {{ name = 'migrating', edition = '2024' }}\n\
         dependencies.retry-core.path = {runtime:?}\n\
         [workspace]"
    );
    fs::create_dir_all(directory.join("src")).unwrap();
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.join("src/lib.rs"), program).unwrap();
    // Share the consumers' lock file and target directory, to reuse their builds.
    fs::copy(consumers.join("Cargo.lock"), directory.join("Cargo.lock")).unwrap();
    let output = Command::new(env!("CARGO"))
        .args(["check", "--message-format=short", "--target-dir"])
        .arg(consumers.join("target"))
        .current_dir(directory)
        .output()
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let errors = stderr.lines().filter_map(|line| {
        let (number, message) = line.split_once("lib.rs:")?.1.split_once(':')?;
        Some((number.parse().ok()?, message.to_owned()))
    });
    let errors: BTreeMap<_, _> = errors.collect();
    assert!(!errors.is_empty(), "{stderr}");
    errors
}

#[test]
fn foreign_option_names_suggest_the_equivalent_option() {
    let mut cases = Vec::new();
    for (foreign_name, option_name) in collect_name_pairs() {
        cases.extend([
            (format!("{foreign_name}(3)"), option_name),
            (foreign_name.to_owned(), option_name),
        ]);
        if foreign_name != option_name {
            cases.push((format!("{foreign_name} = 3"), option_name));
            cases.push((format!("exponential({foreign_name} = 3)"), option_name));
        }
    }
    assert!(cases.len() > 150, "only {} cases were found in the guide", cases.len());

    let format_function = |(number, (options, _))| {
        format!(
            "#[retry_core::retry({options})] pub fn use_option_{number}() -> Option<()> {{ None }}\n"
        )
    };
    let errors =
        collect_errors(&cases.iter().cloned().enumerate().map(format_function).collect::<String>());
    for (line, (options, option_name)) in (1..).zip(cases) {
        let error = errors.get(&line).map_or("no error", String::as_str);
        // Skip the start of the message, which repeats the foreign name.
        let suggestion = match error.split_once("; ") {
            Some((_, suggestion)) if !options.starts_with(option_name) => suggestion,
            _ => error,
        };
        assert!(
            suggestion.contains(&format!("`{option_name}")),
            "{options} should suggest {option_name}: {error}"
        );
    }
}
