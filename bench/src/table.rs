//! Markdown output, in the format of `docs/performance.md`.

/// Prints a heading and a table header with a label column and right-aligned `columns`.
pub fn print_header(heading: &str, label_column: &str, columns: &[&str]) {
    println!("\n## {heading}\n");
    print_row(label_column, columns);
    println!("|---|{}", "--:|".repeat(columns.len()));
}

pub fn print_row(label: &str, cells: &[impl AsRef<str>]) {
    print!("|");
    for cell in [label].into_iter().chain(cells.iter().map(AsRef::as_ref)) {
        print!("{}{cell} |", if cell.is_empty() { "" } else { " " });
    }
    println!();
}

/// Rounds `value` and inserts thousands separators.
pub fn format_integer(value: f64) -> String {
    let mut text = format!("{:.0}", value.abs());
    for index in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(index, ',');
    }
    if value.round() < 0.0 { format!("−{text}") } else { text }
}

/// Keeps one decimal place below 10 ns.
pub fn format_nanos(nanos: f64) -> String {
    if nanos.abs() < 9.95 {
        format!("{nanos:.1}").replace('-', "−")
    } else {
        format_integer(nanos)
    }
}
