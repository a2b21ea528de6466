//! What a server takes of its machine.

use std::fmt;
use std::fs;

use crate::support::*;

pub struct Footprint {
    memory_kib: u64,
    descriptors: u64,
    disk_kib: u64,
}

impl Footprint {
    pub async fn of(server: &mut Server) -> Footprint {
        let process = format!("/proc/{}", server.process().id());
        // Not the whole resident size, of which the kernel drops the program's own pages at will.
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let memory = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        Footprint {
            memory_kib: memory.trim_end_matches("kB").trim().parse().unwrap(),
            descriptors: fs::read_dir(format!("{process}/fd")).unwrap().count() as u64,
            disk_kib: disk_bytes(server).await / 1024,
        }
    }
}

async fn disk_bytes(server: &Server) -> u64 {
    if let Some(postgres) = &server.postgres {
        let client = postgres.connect().await;
        let row = client.query_one("SELECT pg_database_size(current_database())", &[]).await;
        return row.unwrap().get::<_, i64>(0) as u64;
    }
    let files = fs::read_dir(server.data_dir()).unwrap();
    files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len())).sum()
}

impl fmt::Display for Footprint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Footprint { memory_kib, descriptors, disk_kib } = self;
        write!(out, "memory {memory_kib} KiB, {descriptors} descriptors, disk {disk_kib} KiB")
    }
}

/// Asserts that the usual reading of the later half is at most a tenth over the earlier half's
/// highest. Growth in step with the load would be more.
pub fn assert_level(readings: &[Footprint]) {
    let check = |name: &str, measure: fn(&Footprint) -> u64| {
        let mut values: Vec<_> = readings.iter().map(measure).collect();
        let (earlier, later) = values.split_at_mut(readings.len() / 2);
        later.sort_unstable();
        let (highest, usual) = (*earlier.iter().max().unwrap(), later[later.len() / 2]);
        assert!(usual <= highest + highest / 10, "{name} grew from {highest} to {usual}");
    };
    check("memory", |reading| reading.memory_kib);
    check("descriptors", |reading| reading.descriptors);
    check("disk", |reading| reading.disk_kib);
}
