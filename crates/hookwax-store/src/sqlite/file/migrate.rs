//! Brings the file to this build's format, or refuses it without writing to it.

use std::path::Path;

use rusqlite::Connection;

use super::{OpenError, backup, create_whole, reader, writer};

/// A database's `user_version` says how many of these it has had.
const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

/// "HWAX"
const APPLICATION_ID: i32 = 0x4857_4158;
const PAGE_BYTES: u32 = 8192;

/// Reading every page of a larger file would hold up the start.
const FULL_CHECK_BYTES: u64 = 32 << 20;

/// Answers whether the database is new.
pub fn prepare(path: &Path) -> Result<bool, OpenError> {
    prepare_with(path, MIGRATIONS)
}

fn prepare_with(path: &Path, migrations: &[&str]) -> Result<bool, OpenError> {
    let known = migrations.len() as u32;
    if !path.try_exists().map_err(OpenError::io(path))? {
        if path.with_extension("db-wal").metadata().is_ok_and(|log| log.len() > 0) {
            let reason = "it is missing, but its write-ahead log is there".into();
            return Err(OpenError::Damaged { path: path.into(), reason });
        }
        create_whole(path, |db| {
            db.pragma_update(None, "page_size", PAGE_BYTES)?;
            db.pragma_update(None, "application_id", APPLICATION_ID)?;
            migrate(db, migrations, 0)
        })?;
        return Ok(true);
    }
    let found = inspect(path, known)?;
    if found < known {
        let copy = path.with_added_extension(format!("format-{found}"));
        backup::copy(path, &copy)?;
        tracing::info!(backup = %copy.display(), "migrating the database to format {known}");
        let migrated = writer(path).and_then(|mut db| migrate(&mut db, migrations, found));
        migrated.map_err(OpenError::sql(path))?;
    }
    Ok(false)
}

fn migrate(db: &mut Connection, migrations: &[&str], done: u32) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    for migration in &migrations[done as usize..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()
}

/// Answers with the format of a database that is ours, not too new, and looks whole.
fn inspect(path: &Path, known: u32) -> Result<u32, OpenError> {
    let damaged = |reason: String| OpenError::Damaged { path: path.into(), reason };
    let bytes = path.metadata().map_err(OpenError::io(path))?.len();
    // SQLite would take this for a new database, and delete its write-ahead log.
    if bytes == 0 {
        return Err(damaged("the file is empty".into()));
    }
    let db = reader(path).map_err(OpenError::sql(path))?;
    let header = "SELECT * FROM pragma_application_id, pragma_user_version";
    let (application, found): (i32, u32) =
        db.query_row(header, [], |row| row.try_into()).map_err(OpenError::sql(path))?;
    if application != APPLICATION_ID {
        let reason = "it is not a Hookwax database".into();
        return Err(OpenError::Unusable { path: path.into(), reason });
    }
    if found > known {
        return Err(OpenError::Newer { path: path.into(), found, known });
    }
    read_both_ends_of_each_table(&db).map_err(OpenError::sql(path))?;
    if bytes <= FULL_CHECK_BYTES {
        let verdict = db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0));
        let verdict = verdict.map_err(OpenError::sql(path))?;
        if verdict != "ok" {
            return Err(damaged(verdict.replace('\n', " ")));
        }
    }
    Ok(found)
}

/// That reaches each table's root and its newest pages, which a cut or torn copy gets wrong.
fn read_both_ends_of_each_table(db: &Connection) -> rusqlite::Result<()> {
    let mut tables = db.prepare(
        "SELECT t.name, iif(t.wr, (SELECT name FROM pragma_table_info(t.name) WHERE pk = 1), 'rowid')
         FROM pragma_table_list t WHERE t.schema = 'main' AND t.type = 'table'",
    )?;
    for table in tables.query_map([], |row| <(String, String)>::try_from(row))? {
        let (table, key) = table?;
        for end in ["ASC", "DESC"] {
            db.prepare(&format!("SELECT * FROM {table} ORDER BY {key} {end} LIMIT 1"))?
                .exists([])?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('old')";

    fn note(path: &Path) -> String {
        reader(path).unwrap().query_row("SELECT text FROM notes", [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn a_database_is_backed_up_before_it_is_migrated() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("hookwax.db");
        assert!(prepare_with(&path, &[FIRST]).unwrap());
        assert!(!prepare_with(&path, &[FIRST, "UPDATE notes SET text = 'new'"]).unwrap());
        assert_eq!(note(&path), "new");
        assert_eq!(note(&dir.path().join("hookwax.db.format-1")), "old");
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("hookwax.db");
        prepare_with(&path, &[FIRST]).unwrap();
        prepare_with(&path, &[FIRST, "UPDATE notes SET text = 'new'", "nonsense"]).unwrap_err();
        assert_eq!((note(&path).as_str(), inspect(&path, 1).unwrap()), ("old", 1));
    }
}
