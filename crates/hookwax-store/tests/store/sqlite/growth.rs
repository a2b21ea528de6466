//! The files under more writes than fit in memory or in one write-ahead log.

use hookwax_store::sqlite::SqliteStore;

use super::fresh;
use crate::support::*;

#[tokio::test]
async fn the_files_level_off_under_retention_and_readers() {
    let (store, dir) = fresh().await;
    let size = |name| dir.path().join(name).metadata().unwrap().len();
    let body = Bytes::from(vec![b'x'; 1 << 20]);
    let write = async {
        for second in 0..400 {
            let new = NewEvent { body: body.clone(), ..event(&second.to_string(), &[]) };
            accept(&store, at(second), [new]).await;
            prune(&store, at(second - 10)).await;
            assert!(size("hookwax.db-wal") < 300 << 20);
        }
    };
    let read = async {
        loop {
            store.events(any_event()).await.unwrap();
        }
    };
    tokio::select! { () = write => {}, () = read => {} }
    store.close().await;
    assert!(size("hookwax.db") < 15 << 20);
}

#[tokio::test]
async fn lists_stay_whole_while_their_index_moves_to_disk() {
    let (mut store, dir) = fresh().await;
    let mut newest_first = Vec::new();
    for round in 0..12 {
        let new =
            |n: usize| of_partner(["a", "b", "c"][n % 3], event(&format!("{round}.{n}"), &[]));
        let seqs = accept_all(&store, at(round), (0..4500).map(new).collect()).await;
        newest_first.splice(..0, seqs.into_iter().step_by(3).rev());
        if round == 8 {
            store.close().await;
            store = SqliteStore::open(dir.path()).await.unwrap();
        }
        if round >= 7 {
            assert_eq!(prune(&store, at(round - 6)).await, 4500);
            newest_first.truncate(newest_first.len() - 1500);
            let query = EventQuery { partner: Some("a".into()), limit: 100_000, ..any_event() };
            let listed = store.events(query).await.unwrap();
            assert!(listed.iter().map(|event| &event.seq).eq(&newest_first), "round {round}");
        }
    }
}
