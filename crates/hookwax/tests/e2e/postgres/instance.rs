//! A PostgreSQL server of a test's own, to restart or configure, and PgBouncer in front of it.

use std::fs::Permissions;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use hookwax_net::postgres::Database;
use rustix::process::{Pid, kill_process};
use tempfile::TempDir;

use crate::support::*;

pub const PASSWORD: &str = "the-database-password";

/// Neither program will run as root.
fn unprivileged_user() -> Option<u32> {
    rustix::process::geteuid().is_root().then(|| {
        let id = Command::new("id").args(["-u", "postgres"]).output().unwrap().stdout;
        str::from_utf8(&id).unwrap().trim().parse().unwrap()
    })
}

/// Debian keeps these off the `PATH`.
fn program(name: &str, dir: &Path) -> Command {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).max().into_iter();
    let mut paths = folders.chain(["/usr/sbin".into()]).map(|folder| folder.join(name));
    let mut command = Command::new(paths.find(|path| path.exists()).unwrap_or(name.into()));
    command.current_dir(dir).stdout(Stdio::null());
    if let Some(user) = unprivileged_user() {
        command.uid(user);
    }
    command
}

/// On a loopback address that nothing else uses, so the port stays free while its server is down.
fn free_address() -> SocketAddr {
    let [.., high, middle, low] = std::process::id().to_be_bytes();
    let own = Ipv4Addr::new(127, high | 0x40, middle, low);
    TcpListener::bind((own, 0)).unwrap().local_addr().unwrap()
}

/// With the signal that ends it at once, children and all.
struct Running(Child, Signal);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), self.1);
        let _ = self.0.wait();
    }
}

pub struct Instance {
    pub address: SocketAddr,
    settings: Vec<String>,
    running: Option<Running>,
    pooler: Option<Running>,
    dir: TempDir,
}

impl Instance {
    /// With an authority, it offers TLS with a certificate for `localhost`.
    pub async fn start(authority: Option<&Authority>) -> Instance {
        let (dir, address) = (TempDir::new().unwrap(), free_address());
        chown(&dir, unprivileged_user(), None).unwrap();
        let settings = vec![format!("listen_addresses={}", address.ip())];
        let mut instance = Instance { address, settings, running: None, pooler: None, dir };
        if let Some(authority) = authority {
            let (certificate, key) = authority.issue();
            let (certificate, key) =
                (instance.file("crt", &certificate), instance.file("key", &key));
            instance.settings.push(format!("ssl_cert_file={}", certificate.display()));
            instance.settings.push(format!("ssl_key_file={}", key.display()));
            instance.settings.push("ssl=on".into());
        }
        let mut initdb = program("initdb", instance.dir.path());
        initdb.args([
            "-D",
            "data",
            "-U",
            "postgres",
            "-A",
            "scram-sha-256",
            "--no-sync",
            "--pwfile",
        ]);
        assert!(initdb.arg(instance.file("password", PASSWORD)).status().unwrap().success());
        instance.restart().await;
        instance
    }

    /// Writes a file that only the server's user can read.
    pub fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
        chown(&path, unprivileged_user(), None).unwrap();
        path
    }

    pub fn url(&self) -> String {
        url_of(self.address)
    }

    /// Stops without a checkpoint, so that the next start recovers from the log.
    pub fn crash(&mut self) {
        self.running = None;
    }

    pub async fn restart(&mut self) {
        self.crash();
        let mut postgres = program("postgres", self.dir.path());
        postgres.args(["-D", "data", "-k", "", "-p", &self.address.port().to_string()]);
        postgres.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        self.running = Some(Running(postgres.spawn().unwrap(), Signal::QUIT));
        accepts_connections(&self.url()).await;
    }

    /// Starts PgBouncer in transaction mode, with fewer connections than a node has. Gives its URL.
    pub async fn pooler(&mut self) -> String {
        let (server, own) = (self.address, free_address());
        self.file("users", &format!("\"postgres\" \"{PASSWORD}\"\n"));
        let settings = format!(
            "[databases]\n* = host={} port={}\n[pgbouncer]\nlisten_addr = {}\nlisten_port = {}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n",
            server.ip(),
            server.port(),
            own.ip(),
            own.port(),
        );
        let mut pgbouncer = program("pgbouncer", self.dir.path());
        pgbouncer.arg("-q").arg(self.file("pgbouncer.ini", &settings));
        let child = pgbouncer.spawn().expect("scripts/test installs pgbouncer");
        self.pooler = Some(Running(child, Signal::KILL));
        accepts_connections(&url_of(own)).await;
        url_of(own)
    }
}

fn url_of(address: SocketAddr) -> String {
    format!("postgres://postgres:{PASSWORD}@{address}/postgres")
}

async fn accepts_connections(url: &str) {
    let database = Database::from_url(url).unwrap();
    eventually("the database to start", async || database.connect().await.map(drop)).await;
}
