//! What commands print, and how they end. Text from outside never acts on the terminal.

mod confirm;
mod item;

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

pub use confirm::Confirm;
pub use item::{Item, columns};

/// Wrong use of the command line or a bad setting: exit status 2. Any other error is status 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Standard output's reader has what it wanted, as with `hookwax dead list | head`.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
struct Closed;

pub fn exit_code(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.is::<Closed>() {
        return ExitCode::SUCCESS;
    }
    if let Some(error) = error.downcast_ref::<clap::Error>() {
        error.exit();
    }
    note(format_args!("error: {error:#}"));
    if error.is::<Usage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
}

/// One line of text, with control and direction-changing characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts_on_terminal) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if acts_on_terminal(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

fn acts_on_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn printable_lines(text: impl Display) -> String {
    text.to_string().split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// Prints a result for people on standard output, and a line break.
pub fn say(text: impl Display) -> anyhow::Result<()> {
    write((printable_lines(text) + "\n").as_bytes())
}

/// Prints a remark on standard error, where it stays out of a script's way.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = io::stderr().write_all((printable_lines(text) + "\n").as_bytes());
}

/// Prints bytes for programs, exactly as given.
pub fn write(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        Err(error) => Err(anyhow::Error::new(error).context("cannot write to standard output")),
    }
}

/// Prints one JSON value and a line break. Raw values inside it keep their bytes.
pub fn json(value: &(impl serde::Serialize + ?Sized)) -> anyhow::Result<()> {
    data((serde_json::to_string(value)? + "\n").as_bytes())
}

/// Prints outside text for programs: exactly, unless a terminal would act on it.
pub fn data(bytes: &[u8]) -> anyhow::Result<()> {
    if !io::stdout().is_terminal() {
        return write(bytes);
    }
    write(printable_lines(String::from_utf8_lossy(bytes)).as_bytes())
}

/// Prints `value` for a script, or one sentence for a person.
pub fn report(
    as_json: bool,
    value: &impl serde::Serialize,
    sentence: impl Display,
) -> anyhow::Result<()> {
    if as_json { json(value) } else { say(printable(&sentence.to_string())) }
}

/// `1 event`, `2 events`.
pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Prints aligned columns under a header.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> anyhow::Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    say(table.trim_fmt())
}
