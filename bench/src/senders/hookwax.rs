//! `hookwax serve` on its default settings, with a database of its own.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use http::Method;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::Args;
use crate::client::{API_KEY, Connection};
use crate::process::{Process, free_address};

const MASTER_KEY: &str = "YmVuY2htYXJrIG1hc3RlciBrZXksIDMyIGJ5dGVzISE=";
const DATABASE: &str = "hookwax_bench";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Database {
    Sqlite,
    Postgres,
}

impl std::fmt::Display for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Database::Sqlite => "SQLite",
            Database::Postgres => "PostgreSQL",
        })
    }
}

pub struct Hookwax {
    pub process: Process,
    pub folder: TempDir,
    /// Its environment, which a restart can change.
    pub settings: Vec<(&'static str, String)>,
    binary: PathBuf,
    /// Of the server, not of the benchmark's database.
    postgres_url: Option<String>,
}

async fn postgres(url: &str, statement: &str) -> Result<Option<i64>> {
    let client = hookwax_net::postgres::Database::from_url(url)?.pool(1).get().await?;
    Ok(client.query_opt(statement, &[]).await?.map(|row| row.get(0)))
}

impl Hookwax {
    pub async fn start(args: &Args, database: Database) -> Result<Hookwax> {
        let mut settings = vec![
            ("HOOKWAX_API_KEY", API_KEY.to_owned()),
            ("HOOKWAX_MASTER_KEY", MASTER_KEY.to_owned()),
            ("HOOKWAX_ALLOW_NETWORK", "127.0.0.1/32".to_owned()),
        ];
        let mut postgres_url = None;
        if database == Database::Postgres {
            let url =
                postgres_url.insert(args.postgres_url.clone().context("--postgres-url is needed")?);
            postgres(url, &format!("DROP DATABASE IF EXISTS {DATABASE} WITH (FORCE)")).await?;
            postgres(url, &format!("CREATE DATABASE {DATABASE}")).await?;
            let (server, _) =
                url.rsplit_once('/').context("--postgres-url must name a database")?;
            settings.push(("HOOKWAX_DATABASE_URL", format!("{server}/{DATABASE}")));
        }
        let (folder, binary) = (tempfile::tempdir()?, args.hookwax.canonicalize()?);
        let process = launch(&binary, &settings, &folder).await?;
        Ok(Hookwax { process, folder, settings, binary, postgres_url })
    }

    pub fn address(&self) -> SocketAddr {
        self.process.address
    }

    /// Waits until every outcome is written, so that nothing is sent twice, and starts it again.
    pub async fn restart(&mut self) -> Result<()> {
        self.settle().await?;
        self.process.stop().await?;
        self.process = launch(&self.binary, &self.settings, &self.folder).await?;
        Ok(())
    }

    pub async fn restart_with(&mut self, name: &'static str, value: impl ToString) -> Result<()> {
        self.settings.push((name, value.to_string()));
        self.restart().await
    }

    pub async fn settle(&self) -> Result<()> {
        while self.call(Method::GET, "/v1/backlog", Value::Null).await?["pending"] != 0 {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        Ok(())
    }

    pub async fn call(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        Connection::open(self.address()).await?.call(method, path, body).await
    }

    /// A client command aimed at this server.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .env("HOOKWAX_API_KEY", API_KEY)
            .env("HOOKWAX_SERVER", format!("http://{}", self.address()));
        command
    }

    /// With SQLite's write-ahead log, and without PostgreSQL's.
    pub async fn disk_bytes(&self) -> Result<u64> {
        if let Some(url) = &self.postgres_url {
            let size = postgres(url, &format!("SELECT pg_database_size('{DATABASE}')")).await?;
            return Ok(size.unwrap_or_default().try_into()?);
        }
        let files = std::fs::read_dir(self.folder.path().join("hookwax-data"))?;
        files.map(|file| Ok(file?.metadata()?.len())).sum()
    }

    /// Removes its data, and answers with its peak memory in MiB.
    pub async fn finish(mut self) -> Result<f64> {
        let peak = self.process.peak_mebibytes()?;
        self.process.stop().await?;
        if let Some(url) = &self.postgres_url {
            postgres(url, &format!("DROP DATABASE {DATABASE} WITH (FORCE)")).await?;
        }
        Ok(peak)
    }
}

async fn launch(
    binary: &std::path::Path,
    settings: &[(&str, String)],
    folder: &TempDir,
) -> Result<Process> {
    let (address, mut command) = (free_address()?, Command::new(binary));
    command.args(["serve", "--listen", &address.to_string()]).envs(settings.iter().cloned());
    let process = Process::start(&mut command, address, folder.path()).await?;
    Connection::open(address).await?.call(Method::GET, "/readyz", Value::Null).await?;
    Ok(process)
}
