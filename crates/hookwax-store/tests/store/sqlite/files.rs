use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use hookwax_store::sqlite::{DATABASE_FILE, OpenError, SqliteStore, backup};
use rusqlite::Connection;

use super::{after_a_crash, fresh};
use crate::support::*;

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn a_new_data_directory_is_private_and_is_new_only_once() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("deep/data");
    let store = SqliteStore::open(&dir).await.unwrap();
    assert!(store.is_new() && store.free_bytes().await.unwrap() > Some(0));
    assert_eq!((mode(&dir), mode(store.path())), (0o700, 0o600));
    pending(&store, "a").await;
    store.close().await;
    assert!(matches!(store.tallies(None).await, Err(Error::Unavailable(_))));
    let store = SqliteStore::open(&dir).await.unwrap();
    assert!(!store.is_new());
    assert_eq!(sendable(&store).await, ["a"]);
}

#[tokio::test]
async fn a_second_server_is_refused() {
    let (_store, dir) = fresh().await;
    let error = SqliteStore::open(dir.path()).await.err().unwrap();
    assert!(error.to_string().starts_with("another Hookwax server is using"), "{error}");
}

/// Why a database is refused after `harm`, which opening must not add to.
async fn refusal(harm: impl FnOnce(&Path)) -> OpenError {
    let (store, dir) = fresh().await;
    accept_all(&store, at(0), (0..2000).map(|n| event(&n.to_string(), &[A])).collect()).await;
    store.close().await;
    harm(store.path());
    let before = fs::read(store.path()).unwrap();
    let error = SqliteStore::open(dir.path()).await.err().expect("a refusal");
    assert!(fs::read(store.path()).unwrap() == before, "the file was changed");
    error
}

fn run(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

#[tokio::test]
async fn a_newer_or_foreign_database_is_refused_untouched() {
    let error = refusal(|path| run(path, "PRAGMA user_version = 99")).await;
    assert!(matches!(error, OpenError::Newer { found: 99, .. }), "{error}");
    let error = refusal(|path| run(path, "PRAGMA application_id = 0")).await;
    assert!(error.to_string().contains("not a Hookwax database"), "{error}");
}

#[tokio::test]
async fn a_damaged_database_is_refused_untouched() {
    let harms: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[..100].fill(b'x'),
        |bytes| bytes.rchunks_mut(1 << 15).nth(3).unwrap().fill(0),
    ];
    for harm in harms {
        let error = refusal(|path| {
            let mut bytes = fs::read(path).unwrap();
            harm(&mut bytes);
            fs::write(path, bytes).unwrap();
        });
        let error = error.await;
        assert!(matches!(error, OpenError::Damaged { .. }), "{error}");
    }
}

#[tokio::test]
async fn a_crash_forgets_no_id_and_reuses_no_seq() {
    let (store, dir) = fresh().await;
    let [kept, pruned] = accept(&store, at(0), [event("kept", &[A]), event("pruned", &[])]).await;
    assert_eq!(prune(&store, at(1)).await, 1);
    let (store, _dir) = after_a_crash(&dir).await;
    let [same, new] = accept(&store, at(0), [event("kept", &[A]), event("pruned", &[])]).await;
    assert!(same == kept && new > pruned);
}

#[tokio::test]
async fn a_write_that_fails_halfway_leaves_nothing_behind() {
    let (store, dir) = fresh().await;
    let fail = "CREATE TRIGGER fail BEFORE INSERT ON postings_journal
        BEGIN SELECT raise(FAIL, 'planted'); END";
    run(store.path(), fail);
    let commit = Commit { now: at(0), batches: vec![vec![event("a", &[A])]], ..Commit::default() };
    assert!(matches!(store.commit(&commit).await, Err(Error::Unavailable(_))));
    run(store.path(), "DROP TRIGGER fail");
    assert!(tallies(&store).await.is_empty());
    let [first] = stored(&store.commit(&commit).await.unwrap().batches[0]).try_into().unwrap();
    assert!(!first.duplicate);
    let (store, _dir) = after_a_crash(&dir).await;
    assert_eq!(store.event("", "a").await.unwrap().unwrap().seq, first.seq);
}

#[tokio::test]
async fn a_backup_taken_under_writes_is_whole_and_restores() {
    let (store, dir) = fresh().await;
    let original = pending(&store, "first").await;
    let restored = tempfile::tempdir().unwrap();
    let (from, copy) = (dir.path().to_owned(), restored.path().join(DATABASE_FILE));
    let destination = copy.clone();
    let backing_up = tokio::task::spawn_blocking(move || backup(&from, &destination));
    for n in (0..).take_while(|_| !backing_up.is_finished()) {
        pending(&store, &format!("e{n}")).await;
    }
    backing_up.await.unwrap().unwrap();
    assert_eq!(mode(&copy), 0o600);
    assert!(backup(dir.path(), &copy).unwrap_err().to_string().contains("already exists"));

    let lost = pending(&store, "after the backup").await;
    let store = SqliteStore::open(restored.path()).await.unwrap();
    assert_eq!(store.event("", "first").await.unwrap().unwrap().seq, original.event);
    let events = event_ids(&store, EventQuery { limit: u32::MAX, ..any_event() }).await;
    assert_eq!(tallies(&store).await, [(A, None, events.len() as u64)]);
    assert!(accept(&store, at(1), [event("new", &[A])]).await[0] > lost.event);
}

fn on_disk(dir: &Path, text: &[u8]) -> bool {
    let mut files = fs::read_dir(dir).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    files.any(|bytes| bytes.windows(text.len()).any(|window| window == text))
}

#[tokio::test]
async fn what_is_erased_leaves_the_files() {
    let (store, dir) = fresh().await;
    let filler = |from| (from..from + 300).map(|n: u32| event(&n.to_string(), &[])).collect();
    accept_all(&store, at(0), filler(0)).await;
    let large = NewEvent { body: "<large body>".repeat(3000).into(), ..event("large", &[]) };
    let events = [event("secret", &[A]), large, of_partner("acme", event("theirs", &[B]))];
    let [secret, large, _] = accept(&store, at(5), events).await;
    let secret = id(secret, A);
    accept_all(&store, at(5), filler(300)).await;
    revise(&store, at(6), secret, Change::Replay { body: Some("<correction>".into()) }).await;
    let attempts = vec![attempt("<response>")];
    record(&store, at(6), Outcome { attempts, ..outcome(secret, DEAD) }).await;
    // Deleting its neighbours moves the secret from page to page.
    assert_eq!(prune(&store, at(1)).await, 300);

    let traces = ["<body of secret>", "<correction>", "<response>", "<large body>", "theirs"];
    assert_eq!(traces.map(|text| on_disk(dir.path(), text.as_bytes())), [true; 5]);
    store.erase_payload(secret.event, at(7)).await.unwrap();
    store.erase_payload(large, at(7)).await.unwrap();
    assert!(!on_disk(dir.path(), traces[0].as_bytes()));
    store.erase_partner("acme", 100).await.unwrap();
    assert_eq!(traces.map(|text| on_disk(dir.path(), text.as_bytes())), [false; 5]);
}
