//! Storage that is slower to answer than this machine's.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{Bench, share};
use crate::events::Events;
use crate::senders::Database;

const ONE_WAY: Duration = Duration::from_millis(1);

pub(super) async fn run(bench: &mut Bench<'_>) -> Result<()> {
    let (plain, mut rig) = (bench.plain(true).await?, bench.rig().await?);
    let name = match bench.database {
        Database::Sqlite => {
            let library = rig.server.folder.path().join("slow_fsync.so");
            let source = concat!(env!("CARGO_MANIFEST_DIR"), "/slow_fsync.c");
            let built = Command::new("cc")
                .args(["-shared", "-fPIC", source, "-o"])
                .arg(&library)
                .status()
                .await?;
            ensure!(built.success(), "cannot compile {source}");
            rig.server.restart_with("LD_PRELOAD", library.display()).await?;
            "batches, 5 ms more an fsync"
        }
        Database::Postgres => {
            let (name, url) = rig.server.settings.last().context("no database URL")?.clone();
            let near = url.split(['@', '/']).find_map(|part| part.parse::<SocketAddr>().ok());
            let near = near.context("--postgres-url must hold an address and a port")?;
            rig.server
                .restart_with(name, url.replace(&near.to_string(), &delay(near)?.to_string()))
                .await?;
            "batches, database 2 ms away"
        }
    };
    let rate = rig.rate(bench.batch_load(), &Events::usual()).await?;
    rig.server.finish().await?;
    bench.say(name, share(rate, plain));
    Ok(())
}

/// An address that leads to `target` with a delay each way. Its threads end with the benchmark.
fn delay(target: SocketAddr) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || -> std::io::Result<()> {
        for client in listener.incoming() {
            let (client, server) = (client?, TcpStream::connect(target)?);
            pipe(client.try_clone()?, server.try_clone()?)?;
            pipe(server, client)?;
        }
        Ok(())
    });
    Ok(address)
}

fn pipe(mut from: TcpStream, mut to: TcpStream) -> std::io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, in_transit) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            sender.send((Instant::now() + ONE_WAY, buffer[..count].to_vec())).ok();
        }
    });
    std::thread::spawn(move || {
        for (arrives, bytes) in in_transit {
            std::thread::sleep(arrives.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
