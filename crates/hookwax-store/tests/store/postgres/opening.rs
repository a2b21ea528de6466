//! Making the schema, refusing what is unusable, and reconnecting.

use futures_util::future::join_all;
use hookwax_store::postgres::OpenError;

use super::*;
use crate::support::*;

#[tokio::test]
async fn of_five_nodes_that_start_at_once_one_makes_the_schema() {
    let place = Place::new().await;
    let stores = join_all((0..5).map(|_| place.store())).await;
    assert_eq!(stores.iter().filter(|store| store.is_new()).count(), 1);
    for (number, store) in stores.iter().enumerate() {
        pending(store, &format!("e{number}")).await;
    }
    assert_eq!(tallies(&place.store().await).await, [(A, None, 5)]);
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let (_store, place) = fresh().await;
    place.run("UPDATE hookwax.format SET version = 2").await;
    let last_write = "SELECT max(xmin::text::bigint) FROM (SELECT xmin FROM pg_class
        UNION ALL SELECT xmin FROM pg_proc UNION ALL SELECT xmin FROM hookwax.format) rows";
    let before = place.number(last_write).await;
    assert!(matches!(PostgresStore::connect(&place.url).await, Err(OpenError::Newer(2))));
    assert_eq!(place.number(last_write).await, before);
}

#[tokio::test]
async fn owning_the_schema_is_enough_and_the_applications_tables_are_left_alone() {
    let place = Place::new().await;
    let role = &place.name;
    let setup = "CREATE TABLE events (id int); CREATE TABLE pending (id int)";
    place.run(&format!("{setup}; CREATE ROLE {role}")).await;
    let url = format!("{}?options=-c%20role%3D{role}", place.url);
    let refusal = PostgresStore::connect(&url).await.err().unwrap().to_string();
    assert!(refusal.contains("permission denied"), "{refusal}");

    place.run(&format!("CREATE SCHEMA hookwax AUTHORIZATION {role}")).await;
    let store = PostgresStore::connect(&url).await.unwrap();
    pending(&store, "e1").await;
    assert_eq!(event_ids(&store, any_event()).await, ["e1"]);
    assert_eq!(place.number("SELECT count(*) FROM public.events").await, 0);
}

#[tokio::test]
async fn another_default_isolation_level_is_refused_with_the_cure() {
    let place = Place::new().await;
    let setting = "SET default_transaction_isolation = 'repeatable read'";
    place.run(&format!("ALTER DATABASE {} {setting}", place.name)).await;
    let refusal = PostgresStore::connect(&place.url).await.err().unwrap().to_string();
    assert!(refusal.contains("ALTER ROLE") && refusal.contains("read committed"), "{refusal}");
}

#[tokio::test]
async fn a_write_is_flushed_even_where_the_database_says_not_to_wait() {
    let (_, place) = fresh().await;
    place.run(&format!("ALTER DATABASE {} SET synchronous_commit = off", place.name)).await;
    // A deferred trigger runs as the transaction commits, after every function has returned.
    let spy = "CREATE TABLE seen (setting text);
        CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.seen VALUES (current_setting('synchronous_commit')); RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER spy AFTER INSERT ON hookwax.events INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION spy()";
    place.run(spy).await;
    pending(&place.store().await, "e1").await;
    assert_eq!(place.number("SELECT count(*) FROM seen WHERE setting = 'on'").await, 1);
}

#[tokio::test]
async fn writes_reads_and_hints_come_back_after_every_connection_is_cut() {
    let (store, place) = fresh().await;
    let (other, mut hints) = (place.store().await, store.hints());
    pending(&store, "before").await;
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
        WHERE datname = current_database() AND pid <> pg_backend_pid()";
    place.run(cut).await;

    let commit = Commit { batches: vec![vec![event("after", &[A])]], ..Commit::default() };
    patiently(async {
        while store.commit(&commit).await.is_err() || store.tallies(None).await.is_err() {}
        while hints.try_recv() != Ok(Hint::Config) {
            let _ = other.hint(vec![Hint::Config]).await;
        }
    })
    .await;
    assert_eq!(event_ids(&store, any_event()).await, ["after", "before"]);
}

#[tokio::test]
async fn a_nul_in_an_errors_text_or_a_filter_fails_nothing() {
    let (store, _place) = fresh().await;
    let delivery = pending(&store, "e1").await;
    let failure = Some((Cause::Filter, "no key a\0b".into()));
    assert!(record(&store, at(1), Outcome { failure, ..outcome(delivery, DEAD) }).await);
    assert_eq!(row(&store, delivery).await.last_error.unwrap(), "no key a\u{fffd}b");
    assert_eq!(store.event("", "e\u{0}1").await.unwrap(), None);
}
