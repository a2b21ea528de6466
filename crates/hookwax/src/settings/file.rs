//! Settings from `hookwax.toml`. A key at the top serves every command that has the setting, and
//! one under a command's name, such as `[gate]`, serves that command alone.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, Command};
use toml::de::{DeTable, DeValue};

use super::{Found, holds, is_secret, key_of, likely_meant, repeats, settings_of};
use crate::output::Usage;

const DEFAULT_PATH: &str = "hookwax.toml";

/// A TOML file's text. Its errors name the line but never quote it, as it may hold a secret.
pub struct TomlFile {
    path: PathBuf,
    pub text: String,
}

impl TomlFile {
    pub fn read(path: &Path) -> Result<TomlFile, Usage> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| Usage(format!("cannot read {}: {error}", path.display())))?;
        Ok(TomlFile { path: path.to_owned(), text })
    }

    pub fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}", self.path.display())
    }

    pub fn explain(&self, error: &toml::de::Error) -> Usage {
        let place = self.place(error.span().unwrap_or_default().start);
        Usage(format!("{place}: {}", error.message()))
    }

    /// A path in a file is relative to that file, wherever the command runs.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.with_file_name("").join(path)
    }
}

struct Entry {
    origin: String,
    values: Vec<String>,
    is_list: bool,
    is_quoted: bool,
}

#[derive(Default)]
pub(super) struct SettingsFile {
    file: Option<TomlFile>,
    /// By command (none for the top of the file) and key.
    entries: HashMap<(Option<String>, String), Entry>,
}

impl SettingsFile {
    pub fn load(named: Option<PathBuf>, root: &Command) -> Result<SettingsFile, Usage> {
        let mut settings = SettingsFile::default();
        let default = || Some(PathBuf::from(DEFAULT_PATH)).filter(|path| path.exists());
        if let Some(path) = named.or_else(default) {
            let file = TomlFile::read(&path)?;
            let table = DeTable::parse(&file.text).map_err(|error| file.explain(&error))?;
            settings.add(&file, table.get_ref(), None, root)?;
            settings.file = Some(file);
        }
        Ok(settings)
    }

    fn add(
        &mut self,
        file: &TomlFile,
        table: &DeTable<'_>,
        section: Option<&str>,
        command: &Command,
    ) -> Result<(), Usage> {
        let known = || settings_of(command).into_iter().map(key_of).filter(|key| key != "config");
        for (name, value) in table {
            let origin = format!("{}: {}", file.place(name.span().start), name.get_ref());
            let refuse = |why: &str| Usage(format!("{origin} {why}"));
            let key = name.get_ref().to_lowercase().replace('-', "_");
            if let (DeValue::Table(table), None) = (value.get_ref(), section) {
                let command = command.find_subcommand(key.replace('_', "-"));
                let command = command.ok_or_else(|| refuse("is not the name of a command"))?;
                self.add(file, table, Some(command.get_name()), command)?;
                continue;
            }
            if !known().any(|known| known == key) {
                let of = section.map(|name| format!(" of `hookwax {name}`")).unwrap_or_default();
                let hint = likely_meant(&key, known()).map(|key| format!("; did you mean {key}?"));
                return Err(refuse(&format!("is not a setting{of}{}", hint.unwrap_or_default())));
            }
            let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| list);
            let values = items.iter().map(|item| as_text(item.get_ref())).collect::<Option<_>>();
            let entry = Entry {
                origin: origin.clone(),
                values: values.ok_or_else(|| refuse("must be text, a number, true or false"))?,
                is_list: value.get_ref().is_array(),
                is_quoted: items.iter().all(|item| item.get_ref().is_str()),
            };
            if self.entries.insert((section.map(str::to_owned), key), entry).is_some() {
                return Err(refuse("is set twice"));
            }
        }
        Ok(())
    }

    pub fn find(&self, section: Option<&str>, arg: &Arg) -> Result<Option<Found>, Usage> {
        let under =
            |section: Option<&str>| self.entries.get(&(section.map(Into::into), key_of(arg)));
        let (Some(file), Some(entry)) = (&self.file, under(section).or_else(|| under(None))) else {
            return Ok(None);
        };
        let is_path = holds::<PathBuf>(arg);
        if entry.is_list && !repeats(arg) {
            return Err(Usage(format!("{} takes one value, not a list", entry.origin)));
        }
        if !entry.is_quoted && (is_path || is_secret(arg)) {
            return Err(Usage(format!("{} must be text in quotes", entry.origin)));
        }
        let value = |text: &String| match is_path && !text.is_empty() {
            true => file.resolve(text).into(),
            false => OsString::from(text),
        };
        let values = entry.values.iter().map(value).collect();
        Ok(Some(Found { origin: entry.origin.clone(), values }))
    }
}

fn as_text(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(truth) => Some(truth.to_string()),
        DeValue::Datetime(time) => Some(time.to_string()),
        DeValue::Array(_) | DeValue::Table(_) => None,
    }
}
