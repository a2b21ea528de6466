//! The server's own keys: given as settings, or kept in the data directory.

use std::path::Path;

use anyhow::{Context, bail};
use hookwax_engine::{MasterKey, generate_api_key};

use crate::data_dir::{self, API_KEY, MASTER_KEY};
use crate::settings::{Secret, read_secret};

/// Exists only from the start of a rotation until the database is known to use the new key.
const PREVIOUS_MASTER_KEY: &str = "master-key.previous";

fn parse(key: &Secret, dir: &Path, name: &str) -> anyhow::Result<MasterKey> {
    key.expose().parse().with_context(|| dir.join(name).display().to_string())
}

/// Makes the master key of a database that is about to be made. Beside one that exists, a new key
/// would open nothing, and would hide that the real one is lost.
pub fn ensure_master_key(dir: &Path, database_is_new: bool) -> anyhow::Result<()> {
    let path = dir.join(MASTER_KEY);
    if data_dir::read_key(&path)?.is_some() {
        return Ok(());
    }
    if !database_is_new {
        bail!(
            "{} is missing, and the secrets in the database beside it cannot be read without it. \
             Put the file back, or give the key with --master-key",
            path.display()
        );
    }
    data_dir::create_key(dir, MASTER_KEY, &MasterKey::generate().into())
}

/// The saved master key, and the one before it while a rotation is unfinished. Call it with the
/// database locked. A crash at any point leaves the database's key in one of the two files.
pub fn saved_master_keys(
    dir: &Path,
    rotate: bool,
) -> anyhow::Result<(MasterKey, Option<MasterKey>)> {
    let text = read_secret(&dir.join(MASTER_KEY))?;
    let current = parse(&text, dir, MASTER_KEY)?;
    let previous = data_dir::read_key(&dir.join(PREVIOUS_MASTER_KEY))?;
    if let Some(previous) = previous.filter(|previous| *previous != text) {
        return Ok((current, Some(parse(&previous, dir, PREVIOUS_MASTER_KEY)?)));
    }
    if !rotate {
        return Ok((current, None));
    }
    let new = Secret::from(MasterKey::generate());
    data_dir::replace_key(dir, PREVIOUS_MASTER_KEY, &text)?;
    data_dir::replace_key(dir, MASTER_KEY, &new)?;
    Ok((parse(&new, dir, MASTER_KEY)?, Some(current)))
}

/// Ends a rotation. The old key is kept under another name, since older backups need it.
pub fn retire_previous_master_key(dir: &Path) -> anyhow::Result<()> {
    let previous = dir.join(PREVIOUS_MASTER_KEY);
    let Some(key) = data_dir::read_key(&previous)? else { return Ok(()) };
    // The two are the same if a crash came before the new key was saved.
    if data_dir::read_key(&dir.join(MASTER_KEY))? == Some(key) {
        std::fs::remove_file(&previous)?;
    } else {
        let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let retired = dir.join(format!("{MASTER_KEY}.until-{now}"));
        std::fs::rename(&previous, &retired)
            .with_context(|| format!("cannot rename {}", previous.display()))?;
        tracing::info!(old_key = %retired.display(), "the master key was rotated");
    }
    Ok(())
}

pub fn saved_api_key(dir: &Path) -> anyhow::Result<Secret> {
    let path = dir.join(API_KEY);
    if !path.exists() {
        data_dir::create(dir)?;
        data_dir::create_key(dir, API_KEY, &generate_api_key().into())?;
    }
    read_secret(&path)
}
