//! A server that the benchmark started, which ends with it.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

const START_PATIENCE: Duration = Duration::from_secs(60);
/// Linux reports CPU time in these, whatever the kernel's own tick.
const TICKS_A_SECOND: f64 = 100.0;

pub struct Process {
    child: Child,
    pub address: SocketAddr,
    pub started: Instant,
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

impl Process {
    /// Waits until it takes connections. Its output goes to a file in `folder`.
    pub async fn start(
        command: &mut Command,
        address: SocketAddr,
        folder: &Path,
    ) -> Result<Process> {
        let name = command.as_std().get_program().to_string_lossy().into_owned();
        let log_path = folder.join(format!("{}.log", address.port()));
        let log = std::fs::File::create(&log_path)?;
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .kill_on_drop(true);
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let began = Instant::now();
        while TcpStream::connect(address).await.is_err() {
            let starting = child.try_wait()?.is_none() && began.elapsed() < START_PATIENCE;
            ensure!(starting, "{name} did not start: {}", std::fs::read_to_string(&log_path)?);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        Ok(Process { child, address, started: began })
    }

    pub async fn stop(&mut self) -> Result<()> {
        let pid =
            self.child.id().and_then(|id| Pid::from_raw(id as i32)).context("it has ended")?;
        kill_process(pid, Signal::TERM)?;
        self.child.wait().await?;
        Ok(())
    }

    fn id(&self) -> Result<u32> {
        self.child.id().context("it has ended")
    }

    fn mebibytes(&self, field: &str) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id()?))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
    }

    pub fn peak_mebibytes(&self) -> Result<f64> {
        self.mebibytes("VmHWM:")
    }

    pub fn resident_mebibytes(&self) -> Result<f64> {
        self.mebibytes("VmRSS:")
    }

    pub fn cpu_seconds(&self) -> Result<f64> {
        cpu_seconds(self.id()?)
    }
}

/// Of a process on this machine, with those of its children that have ended.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(4);
    Ok(times.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}
