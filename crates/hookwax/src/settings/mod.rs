//! One clap declaration gives a setting its three forms. `#[arg(long, env)]` on `data_dir` makes
//! `--data-dir`, `HOOKWAX_DATA_DIR` and the key `data_dir` in `hookwax.toml`, in that precedence.
//! A flag without `env` belongs to one run alone, like `--yes`.
//!
//! Variables and keys become flags before the real parse, so clap's rules hold for all three.

mod environment;
pub mod file;
mod values;

use std::any::TypeId;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::output::Usage;
use file::SettingsFile;
pub use values::{Secret, address, duration, http_url, json, moment, size};

/// A setting's value from outside the command line.
struct Found {
    /// Where it stands, for errors.
    origin: String,
    values: Vec<OsString>,
}

/// The command line, completed from the environment and the settings file.
pub fn parse<T: clap::Parser>() -> anyhow::Result<T> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut root = declare(T::command()).ignore_errors(true);
    root.build();
    let typed = root.clone().try_get_matches_from(&words)?;
    let (mut command, mut typed, mut section) = (&root, &typed, None);
    while let Some((name, inner)) = typed.subcommand() {
        let Some(subcommand) = command.find_subcommand(name) else { break };
        (command, typed, section) = (subcommand, inner, section.or(Some(name)));
    }
    if !command.has_subcommands() {
        let named = typed_values(typed, "config").and_then(|paths| paths.into_iter().next());
        let named = named.or(std::env::var_os("HOOKWAX_CONFIG").filter(|path| !path.is_empty()));
        let file = SettingsFile::load(named.map(PathBuf::from), &root)?;
        environment::refuse_misspelt(&root, command)?;
        let mut flags = Vec::new();
        for arg in command.get_arguments().filter(|arg| !is_file_twin(arg)) {
            flags.extend(flags_for(arg, command, typed, |arg| file.find(section, arg))?);
        }
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, flags);
    }
    let mut root = without_variables(declare(T::command()));
    let matches = root.try_get_matches_from_mut(words)?;
    Ok(T::from_arg_matches(&matches)?)
}

/// A command's settings from these flags alone.
pub fn from_flags<T: clap::Args>(flags: &[&str]) -> anyhow::Result<T> {
    let command = without_variables(T::augment_args(Command::new("hookwax").no_binary_name(true)));
    Ok(T::from_arg_matches(&command.try_get_matches_from(flags)?)?)
}

/// Names each setting's variable, and gives each secret its `--NAME-file` twin.
pub fn declare(command: Command) -> Command {
    let twin = |secret: &Arg| {
        let flag = secret.get_long()?;
        let twin = Arg::new(format!("{flag}-file")).long(format!("{flag}-file"));
        let twin = twin.value_name("FILE").value_parser(value_parser!(PathBuf));
        let twin =
            twin.help(format!("Read --{flag} from this file")).global(secret.is_global_set());
        let twin = twin.display_order(secret.get_display_order());
        let heading = secret.get_help_heading().map(|heading| heading.to_owned().into());
        let twin = twin.help_heading(clap::builder::Resettable::from(heading));
        let twin = twin.action(secret.get_action().clone());
        Some(if secret.get_env().is_some() { twin.env("") } else { twin })
    };
    let twins: Vec<Arg> = command.get_arguments().filter(|a| is_secret(a)).flat_map(twin).collect();
    let name_variable = |arg: Arg| {
        let variable = format!("{}{}", environment::PREFIX, key_of(&arg).to_uppercase());
        if arg.get_env().is_some() { arg.env(variable).hide_env_values(true) } else { arg }
    };
    command.args(twins).mut_args(name_variable).mut_subcommands(declare)
}

fn without_variables(command: Command) -> Command {
    command.mut_args(|arg| arg.env(None)).mut_subcommands(without_variables)
}

/// The flags of a command and all below it that are settings.
pub fn settings_of(command: &Command) -> Vec<&Arg> {
    let own = command.get_arguments().filter(|arg| arg.get_env().is_some());
    own.chain(command.get_subcommands().flat_map(settings_of)).collect()
}

/// A setting's name in the file.
pub fn key_of(arg: &Arg) -> String {
    arg.get_long().unwrap_or_default().replace('-', "_")
}

fn holds<T: 'static>(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<T>()
}

pub fn is_secret(arg: &Arg) -> bool {
    holds::<Secret>(arg)
}

pub fn repeats(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

/// Declared flags take their ids from Rust fields, which cannot hold a hyphen.
pub fn is_file_twin(arg: &Arg) -> bool {
    arg.get_id().as_str().ends_with("-file")
}

fn typed_values(typed: &ArgMatches, id: &str) -> Option<Vec<OsString>> {
    let values = typed.try_get_raw(id).ok()??.map(Into::into).collect();
    (typed.value_source(id) == Some(ValueSource::CommandLine)).then_some(values)
}

/// The words to add for one flag, from the first source that has it or its file twin.
fn flags_for(
    arg: &Arg,
    command: &Command,
    typed: &ArgMatches,
    in_file: impl Fn(&Arg) -> Result<Option<Found>, Usage>,
) -> Result<Vec<OsString>, Usage> {
    let Some(flag) = arg.get_long() else { return Ok(Vec::new()) };
    let twin_id = format!("{flag}-file");
    let twin = command.get_arguments().find(|twin| twin.get_id() == &twin_id);
    if let Some(values) = twin.and_then(|_| typed_values(typed, &twin_id)) {
        return as_flags(arg, read_secrets(Found { origin: format!("--{twin_id}"), values })?);
    }
    if arg.get_env().is_none() || typed_values(typed, arg.get_id().as_str()).is_some() {
        return Ok(Vec::new());
    }
    for source in [&environment::find as &dyn Fn(&Arg) -> _, &in_file] {
        match (source(arg)?, twin.map(source).transpose()?.flatten()) {
            (None, None) => {}
            (Some(found), None) => return as_flags(arg, found),
            (None, Some(paths)) => return as_flags(arg, read_secrets(paths)?),
            (Some(one), Some(other)) => {
                return Err(Usage(format!("set {} or {}, not both", one.origin, other.origin)));
            }
        }
    }
    Ok(Vec::new())
}

/// Reads a file that holds one secret.
pub fn read_secret(path: &Path) -> anyhow::Result<Secret> {
    let read = || Ok(hookwax_signature::secret_from_file(&std::fs::read(path)?)?.to_owned().into());
    read().map_err(|error: anyhow::Error| error.context(format!("cannot read {}", path.display())))
}

fn read_secrets(paths: Found) -> Result<Found, Usage> {
    let read = |path: &OsString| match read_secret(path.as_ref()) {
        Ok(secret) => Ok(secret.expose().into()),
        Err(error) => Err(Usage(format!("{}: {error:#}", paths.origin))),
    };
    let values = paths.values.iter().map(read).collect::<Result<_, _>>()?;
    Ok(Found { values, origin: paths.origin })
}

/// Each value is tried alone first, so that an error can say where it came from.
fn as_flags(arg: &Arg, found: Found) -> Result<Vec<OsString>, Usage> {
    let flag = format!("--{}", arg.get_long().unwrap_or_default());
    let is_switch = !arg.get_action().takes_values();
    let parser = match is_switch {
        true => clap::builder::BoolishValueParser::new().into(),
        false => arg.get_value_parser().clone(),
    };
    let alone = Arg::new("value").long("value").value_parser(parser);
    let alone = alone.value_delimiter(arg.get_value_delimiter());
    let mut probe = Command::new("probe").no_binary_name(true).arg(alone);
    let mut flags = Vec::new();
    for value in found.values {
        let word = |flag: &str| OsString::from_iter([flag.as_ref(), "=".as_ref(), &*value]);
        let parsed = probe.try_get_matches_from_mut([word("--value")]).map_err(|error| {
            Usage(format!("{}: {}", found.origin, why_refused(arg, &value, &error)))
        })?;
        if !is_switch {
            flags.push(word(&flag));
        } else if parsed.get_flag("value") {
            flags.push(flag.clone().into());
        }
    }
    Ok(flags)
}

fn why_refused(arg: &Arg, value: &OsString, error: &clap::Error) -> String {
    if is_secret(arg) {
        return "is empty or not text".to_owned();
    }
    let choices: Vec<_> =
        arg.get_possible_values().iter().map(|v| v.get_name().to_owned()).collect();
    let format = arg.get_value_names().and_then(<[_]>::first).map_or("value", |name| name);
    match std::error::Error::source(error) {
        _ if !arg.get_action().takes_values() => format!("{value:?} must be true or false"),
        _ if !choices.is_empty() => format!("{value:?} must be one of {}", choices.join(", ")),
        Some(cause) => format!("{value:?} is not a valid {format}: {cause}"),
        None => format!("{value:?} is not a valid {format}"),
    }
}

/// The known name that `name` is probably a slip for.
fn likely_meant(name: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let scored = known.map(|known| (strsim::damerau_levenshtein(name, &known), known));
    scored
        .min()
        .filter(|(distance, known)| *distance <= 2.min(known.len() / 4))
        .map(|(_, known)| known)
}
