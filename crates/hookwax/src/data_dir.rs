//! The files in a server's data directory.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::Context;

use crate::settings::{Secret, read_secret};

pub const DEFAULT: &str = "./hookwax-data";
pub const API_KEY: &str = "api-key";
pub const MASTER_KEY: &str = "master-key";

/// Makes the directory, readable by its owner alone, unless it is there.
pub fn create(dir: &Path) -> anyhow::Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    made.with_context(|| format!("cannot make the directory {}", dir.display()))
}

/// The key in `path`, or `None` if there is no such file.
pub fn read_key(path: &Path) -> anyhow::Result<Option<Secret>> {
    let exists = path.try_exists().with_context(|| format!("cannot read {}", path.display()))?;
    exists.then(|| read_secret(path)).transpose()
}

/// Saves a key, unless another process has just saved one.
pub fn create_key(dir: &Path, name: &str, key: &Secret) -> anyhow::Result<()> {
    save_key(dir, name, key, false)
}

pub fn replace_key(dir: &Path, name: &str, key: &Secret) -> anyhow::Result<()> {
    save_key(dir, name, key, true)
}

/// A crash leaves the old file or the whole new one, whose mode is 0600.
fn save_key(dir: &Path, name: &str, key: &Secret, replace: bool) -> anyhow::Result<()> {
    let path = dir.join(name);
    let save = || {
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        writeln!(file, "{}", key.expose())?;
        file.as_file().sync_all()?;
        match if replace { file.persist(&path) } else { file.persist_noclobber(&path) } {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            _ => File::open(dir)?.sync_all(),
        }
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}
