//! nginx, the hand-built peer, and the gate.

use std::net::SocketAddr;

use anyhow::Result;
use tempfile::TempDir;
use tokio::process::Command;

use crate::Args;
use crate::process::{Process, free_address};
use crate::receiver::SECRET;

/// One worker with keep-alive both ways, which forwards each request and stores nothing.
pub struct Nginx {
    pub process: Process,
    _folder: TempDir,
}

impl Nginx {
    pub async fn start(upstream: SocketAddr) -> Result<Nginx> {
        let (folder, address) = (tempfile::tempdir()?, free_address()?);
        let temp_paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"));
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr;
             events {{ worker_connections 1024; }}
             http {{
               access_log off; keepalive_requests 100000000; {}
               upstream receiver {{ server {upstream}; keepalive 128; keepalive_requests 100000000; }}
               server {{
                 listen {address};
                 location / {{ proxy_pass http://receiver; proxy_http_version 1.1; proxy_set_header Connection ''; }}
               }}
             }}",
            temp_paths.join(" ")
        );
        std::fs::write(folder.path().join("nginx.conf"), config)?;
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        Ok(Nginx {
            process: Process::start(&mut command, address, folder.path()).await?,
            _folder: folder,
        })
    }
}

/// The sender in `peer/`: BullMQ, on a Redis that syncs every write.
pub struct Peer {
    pub process: Process,
    _redis: Process,
    _folder: TempDir,
}

impl Peer {
    pub async fn start() -> Result<Peer> {
        let (folder, redis_address) = (tempfile::tempdir()?, free_address()?);
        let redis_port = redis_address.port().to_string();
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &redis_port, "--save", ""]);
        command.args(["--appendonly", "yes", "--appendfsync", "always"]);
        let redis = Process::start(&mut command, redis_address, folder.path()).await?;
        let (address, mut command) = (free_address()?, Command::new("node"));
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/peer/sender.mjs");
        command.args([script, &address.port().to_string(), &redis_port]);
        let process = Process::start(&mut command, address, folder.path()).await?;
        Ok(Peer { process, _redis: redis, _folder: folder })
    }
}

/// `hookwax gate` with its default store.
pub struct Gate {
    pub process: Process,
    _folder: TempDir,
}

impl Gate {
    pub async fn start(args: &Args, upstream: SocketAddr) -> Result<Gate> {
        let (folder, address) = (tempfile::tempdir()?, free_address()?);
        let mut command = Command::new(args.hookwax.canonicalize()?);
        command.args(["gate", "--listen", &address.to_string(), "--secret", SECRET]);
        command.args(["--upstream", &format!("http://{upstream}")]);
        Ok(Gate {
            process: Process::start(&mut command, address, folder.path()).await?,
            _folder: folder,
        })
    }
}
