//! Puts any text into Markdown so that it stays that text.

/// Prose, on one line. The caller starts the line, so the text cannot open a list or a heading.
pub fn text(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text).chars() {
        if "\\`*_[]<>&|~!#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A code span, outside a table.
pub fn code(text: &str) -> String {
    let (ticks, text) = (ticks(text, 1), one_line(text));
    let gap = if text.contains('`') { " " } else { "" };
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// A code block, not indented.
pub fn block(language: &str, text: &str) -> String {
    let fence = ticks(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// More backticks than the text has in a row.
fn ticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
