//! `hookwax serve` on a free port, in a temporary directory.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::net::TcpSocket;

use super::{
    Api, Backend, Finished, Hookwax, Postgres, Process, Signal, Value, closed_port, hookwax,
};

/// The master key of every server on PostgreSQL.
pub const MASTER_KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";
const POSTGRES_API_KEY: &str = "test-api-key-0123456789abcdef0123456789";

/// Dereferences to an [`Api`] with the admin key, which follows it through restarts.
pub struct Server {
    /// The flags of the next start.
    pub flags: Vec<String>,
    /// The variables of the next start.
    pub env: Vec<(String, String)>,
    process: Option<Process>,
    earlier_logs: String,
    api: Api,
    /// Where calls go while it is down, since another test may take the port that it had.
    nowhere: (TcpSocket, String),
    pub postgres: Option<Arc<Postgres>>,
    dir: TempDir,
}

impl Server {
    /// A running server that may deliver to loopback.
    pub async fn start(backend: Backend) -> Server {
        Server::start_with(backend, &[]).await
    }

    /// As [`Server::start`], with more flags.
    pub async fn start_with(backend: Backend, flags: &[&str]) -> Server {
        let flags = [&["--allow-network", "127.0.0.0/8"], flags].concat();
        let mut server = Server::prepare(backend, &flags).await;
        server.restart().await;
        server
    }

    /// A server with these flags alone. [`Server::restart`] starts it.
    pub async fn prepare(backend: Backend, flags: &[&str]) -> Server {
        let postgres = match backend {
            Backend::Sqlite => None,
            Backend::Postgres => Some(Arc::new(Postgres::create().await)),
        };
        let mut env = vec![("HOOKWAX_LISTEN", "127.0.0.1:0"), ("HOOKWAX_DISK_RESERVE", "1MiB")];
        if let Some(postgres) = &postgres {
            env.push(("HOOKWAX_DATABASE_URL", &postgres.url));
            env.push(("HOOKWAX_MASTER_KEY", MASTER_KEY));
            env.push(("HOOKWAX_API_KEY", POSTGRES_API_KEY));
        }
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Server::stopped(flags.iter().map(ToString::to_string).collect(), env, postgres)
    }

    fn stopped(
        flags: Vec<String>,
        env: Vec<(String, String)>,
        pg: Option<Arc<Postgres>>,
    ) -> Server {
        let (api, nowhere, dir) = (Api::new("", ""), closed_port(), TempDir::new().unwrap());
        Server {
            flags,
            env,
            process: None,
            earlier_logs: String::new(),
            api,
            nowhere,
            postgres: pg,
            dir,
        }
    }

    /// One more running node on the same PostgreSQL database.
    pub async fn peer(&self) -> Server {
        let mut peer = Server::stopped(self.flags.clone(), self.env.clone(), self.postgres.clone());
        peer.restart().await;
        peer
    }

    /// `hookwax serve` as the next start would run it, for a start that is meant to fail.
    pub fn command(&self, more_flags: &[&str]) -> Hookwax {
        let flags: Vec<_> = self.flags.iter().map(String::as_str).collect();
        let command = hookwax(self.dir(), &[&["serve"], &*flags, more_flags].concat());
        self.env.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    /// Kills the server if it runs, and starts it on the same data and a new port.
    pub async fn restart(&mut self) {
        self.kill();
        let mut process = self.command(&[]).spawn();
        let url = process.wait_for("is listening on").await;
        self.process = Some(process);
        self.api.point_at(&url, &self.admin_key());
    }

    fn admin_key(&self) -> String {
        let flag = self.flags.iter().skip_while(|flag| *flag != "--api-key").nth(1);
        let variable = self.env.iter().rfind(|(name, _)| name == "HOOKWAX_API_KEY");
        let saved = || std::fs::read_to_string(self.data_dir().join("api-key")).unwrap();
        flag.or(variable.map(|(_, key)| key)).cloned().unwrap_or_else(saved).trim().to_owned()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.earlier_logs = self.logs();
        self.process = None;
        self.point_nowhere();
    }

    /// SIGTERM, then waits for the exit.
    pub async fn stop(&mut self) -> Finished {
        self.process().signal(Signal::TERM);
        let finished = self.process().wait().await;
        self.point_nowhere();
        finished
    }

    fn point_nowhere(&mut self) {
        let key = self.key().to_owned();
        self.api.point_at(&self.nowhere.1, &key);
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the server is not running")
    }

    /// Standard error of every start so far.
    pub fn logs(&self) -> String {
        self.earlier_logs.clone() + &self.process.as_ref().map(Process::stderr).unwrap_or_default()
    }

    /// The whole lines of [`Server::logs`], parsed.
    pub fn log_records(&self) -> Vec<Value> {
        self.logs().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The working directory.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir().join("hookwax-data")
    }

    /// A client command aimed at this server.
    pub fn cli(&self, args: &[&str]) -> Hookwax {
        let command = hookwax(self.dir(), args).env("HOOKWAX_SERVER", self.url());
        command.env("HOOKWAX_API_KEY", self.key())
    }
}

impl Deref for Server {
    type Target = Api;
    fn deref(&self) -> &Api {
        &self.api
    }
}
