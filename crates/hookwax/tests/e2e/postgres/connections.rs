//! TLS, passwords and poolers.

use hookwax_net::postgres::{Database, describe};

use super::instance::{Instance, PASSWORD};
use super::load::Load;
use super::*;

/// Whether the connection is encrypted, or why there is none.
async fn encrypted(url: &str) -> Result<bool, String> {
    let pool = Database::from_url(url).map_err(|error| error.to_string())?.pool(1);
    let client = pool.get().await.map_err(|error| describe(&error))?;
    let sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    Ok(client.query_one(sql, &[]).await.unwrap().get(0))
}

#[tokio::test]
async fn each_sslmode_checks_what_it_promises() {
    let authority = Authority::new();
    let instance = Instance::start(Some(&authority)).await;
    let root = instance.file("root.pem", &authority.pem()).display().to_string();
    let saved_on_windows = format!("\u{feff}{}", authority.pem().replace('\n', "\r\n"));
    let windows = instance.file("windows.pem", &saved_on_windows).display().to_string();
    let stranger = instance.file("other.pem", &Authority::new().pem()).display().to_string();

    let (ip, port) = (instance.address.ip(), instance.address.port());
    let (named, misnamed) = ("localhost", "db.test");
    for (host, options, expected) in [
        (misnamed, "sslmode=disable".to_owned(), Ok(false)),
        (misnamed, "sslmode=allow".into(), Ok(true)),
        (misnamed, String::new(), Ok(true)),
        (misnamed, "sslmode=require&channel_binding=require".into(), Ok(true)),
        (misnamed, "sslmode=disable&channel_binding=require".into(), Err("channel binding")),
        (misnamed, format!("sslmode=require&sslrootcert={stranger}"), Err("certificate")),
        (misnamed, format!("sslmode=verify-ca&sslrootcert={root}"), Ok(true)),
        (named, format!("sslmode=verify-ca&sslrootcert={stranger}"), Err("certificate")),
        (named, format!("sslmode=verify-full&sslrootcert={root}"), Ok(true)),
        (named, format!("sslmode=verify-full&sslrootcert={windows}"), Ok(true)),
        (misnamed, format!("sslmode=verify-full&sslrootcert={root}"), Err("not valid for name")),
        (named, "sslmode=verify-full".into(), Err("UnknownIssuer")),
        (named, "sslrootcert=system".into(), Err("UnknownIssuer")),
    ] {
        let url = format!("postgres://postgres:{PASSWORD}@{host}:{port}/?hostaddr={ip}&{options}");
        match (encrypted(&url).await, expected) {
            (Err(error), Err(words)) => assert!(error.contains(words), "{options}: {error}"),
            (found, expected) => assert_eq!(found, expected.map_err(Into::into), "{options}"),
        }
    }
}

#[tokio::test]
async fn a_start_that_cannot_connect_says_why_without_the_password() {
    let mut instance = Instance::start(None).await;
    let refused = async |url: String, words: &str| {
        let run = prepare_on(&url).await.command(&[]).run().await.fails(1, words);
        assert!(!run.stderr.contains(PASSWORD), "{}", run.stderr);
    };
    refused(instance.url() + "?sslmode=require", "does not support TLS").await;
    refused(instance.url().replace('@', "-typo@"), "password authentication failed").await;
    refused(instance.url() + "_typo", "does not exist").await;
    instance.crash();
    refused(instance.url(), "refused").await;
}

#[tokio::test]
async fn nodes_work_behind_pgbouncer_in_transaction_mode() {
    let mut instance = Instance::start(None).await;
    let nodes = three_nodes(start_on(&instance.pooler().await).await).await;
    let load = Load::start(&nodes, json!({})).await;
    load.keeps_flowing("behind PgBouncer").await;
    load.finish(&nodes[0]).await;
    assert!(!nodes[1].list("/v1/deliveries?status=delivered").await.is_empty());
}
