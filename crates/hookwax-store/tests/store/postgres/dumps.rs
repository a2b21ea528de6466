//! Backups.

use std::process::Command;

use super::sample::{contents, fill};
use super::*;
use crate::support::*;

fn run(program: &str, args: &[&str]) {
    assert!(Command::new(program).args(args).status().unwrap().success());
}

fn dump(place: &Place, file: &str) {
    run("pg_dump", &["--schema=hookwax", "--format=custom", "--file", file, &place.url]);
}

async fn restore(file: &str) -> (PostgresStore, Place) {
    let place = Place::new().await;
    run("pg_restore", &["--single-transaction", "--no-owner", "--dbname", &place.url, file]);
    (place.store().await, place)
}

#[tokio::test]
async fn a_restored_dump_is_whole_and_gives_out_no_id_again() {
    let ((store, place), file) = (fresh().await, tempfile::NamedTempFile::new().unwrap());
    fill(&store).await;
    let (file, before) = (file.path().to_str().unwrap(), contents(&store).await);
    dump(&place, file);
    let version = store.config_since(0).await.unwrap().version;
    let accept = async |store: &PostgresStore, now| {
        let batches = vec![vec![event("later", &[A])]];
        let commit = Commit { now, config_version: version, batches, ..Commit::default() };
        stored(&store.commit(&commit).await.unwrap().batches[0])[0].seq
    };
    let lost = accept(&store, at(10)).await;

    let (restored, _place) = restore(file).await;
    assert_eq!(contents(&restored).await, before);
    assert!(accept(&restored, at(11)).await > lost);
}
