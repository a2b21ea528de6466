//! Settings from `HOOKWAX_*` variables.

use clap::{Arg, Command};

use super::{Found, is_secret, key_of, likely_meant, repeats, settings_of};
use crate::output::Usage;

pub(super) const PREFIX: &str = "HOOKWAX_";

pub(super) fn find(arg: &Arg) -> Result<Option<Found>, Usage> {
    let Some(name) = arg.get_env() else { return Ok(None) };
    let Some(value) = std::env::var_os(name) else { return Ok(None) };
    let origin = name.display().to_string();
    // A file of variables saved on Windows leaves a carriage return on each.
    let Some(text) = value.to_str().map(|text| text.trim_end_matches(['\r', '\n'])) else {
        return Ok(Some(Found { origin, values: vec![value] }));
    };
    let parts: Vec<&str> = match (is_secret(arg), repeats(arg)) {
        // An empty secret is a mistake to report. Any other empty variable is one left unset.
        (false, _) if text.is_empty() => return Ok(None),
        (false, true) => text.split(',').map(str::trim).filter(|part| !part.is_empty()).collect(),
        // A secret may hold a comma.
        (true, true) if !text.is_empty() => text.lines().collect(),
        _ => vec![text],
    };
    Ok(Some(Found { origin, values: parts.into_iter().map(Into::into).collect() }))
}

/// Other programs set `HOOKWAX_*` too (Kubernetes does, for a service of that name), so only a
/// near miss of one of this command's variables is an error.
pub(super) fn refuse_misspelt(root: &Command, command: &Command) -> Result<(), Usage> {
    let names = |command| settings_of(command).into_iter().map(|arg| key_of(arg).to_uppercase());
    for (variable, _) in std::env::vars_os() {
        if let Some(name) = variable.to_str().and_then(|variable| variable.strip_prefix(PREFIX))
            && !names(root).any(|known| known == name)
            && let Some(meant) = likely_meant(&name.to_uppercase(), names(command))
            && std::env::var_os(format!("{PREFIX}{meant}")).is_none()
        {
            return Err(Usage(format!(
                "{PREFIX}{name} is not a setting; did you mean {PREFIX}{meant}?"
            )));
        }
    }
    Ok(())
}
