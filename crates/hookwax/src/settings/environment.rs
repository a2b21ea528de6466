//! Settings from `HOOKWAX_*` variables.

use clap::{Arg, Command};

use super::{Found, is_secret, likely_meant, repeats, settings_of};
use crate::output::Usage;

pub(super) fn find(arg: &Arg) -> Result<Option<Found>, Usage> {
    let Some(name) = arg.get_env() else { return Ok(None) };
    let Some(value) = std::env::var_os(name) else { return Ok(None) };
    // An empty secret is a mistake to report. Any other empty variable is one left unset.
    let is_secret = is_secret(arg);
    if value.is_empty() && !is_secret {
        return Ok(None);
    }
    let values = match value.to_str().filter(|text| repeats(arg) && !text.is_empty()) {
        // A secret may hold a comma.
        Some(text) if is_secret => text.lines().map(Into::into).collect(),
        Some(text) => {
            text.split(',').map(str::trim).filter(|part| !part.is_empty()).map(Into::into).collect()
        }
        None => vec![value],
    };
    Ok(Some(Found { origin: name.display().to_string(), values }))
}

/// Other programs set `HOOKWAX_*` too (Kubernetes does, for a service of that name), so only a
/// near miss of one of this command's variables is an error.
pub(super) fn refuse_misspelt(root: &Command, command: &Command) -> Result<(), Usage> {
    let variables = |command| {
        let names = settings_of(command).into_iter().flat_map(Arg::get_env);
        names.map(|name| name.display().to_string())
    };
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("HOOKWAX_")
            && !variables(root).any(|known| known == name)
            && let Some(meant) = likely_meant(&name, variables(command))
            && std::env::var_os(&meant).is_none()
        {
            return Err(Usage(format!("{name} is not a setting; did you mean {meant}?")));
        }
    }
    Ok(())
}
