//! What each delivery costs PostgreSQL, which is what limits a cluster.

use anyhow::{Context, Result};

use super::Bench;
use crate::events::Events;
use crate::process::cpu_seconds;
use crate::senders::Database;

pub(super) async fn run(bench: &mut Bench<'_>) -> Result<()> {
    if bench.database != Database::Postgres {
        return Ok(());
    }
    for (name, load) in [("single", bench.single_load()), ("batched", bench.batch_load())] {
        let rig = bench.rig().await?;
        let (cpu_before, log_before) = spent(bench).await?;
        rig.rate(load, &Events::usual()).await?;
        rig.server.settle().await?;
        let ((cpu, log), count) = (spent(bench).await?, load.events as f64);
        rig.server.finish().await?;
        let (micros, bytes) = (1e6 * (cpu - cpu_before) / count, (log - log_before) / count);
        let result = format_args!("{micros:.0} µs of CPU and {bytes:.0} bytes of log a delivery");
        bench.say(&format!("the database's work, {name}"), result);
    }
    Ok(())
}

/// The server's CPU seconds and log bytes so far. It must run on this machine.
async fn spent(bench: &Bench<'_>) -> Result<(f64, f64)> {
    let url = bench.args.postgres_url.as_deref().context("--postgres-url is needed")?;
    let client = hookwax_net::postgres::Database::from_url(url)?.pool(1).get().await?;
    let query =
        "SELECT array_agg(pid) || split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int,
        (pg_current_wal_lsn() - '0/0')::float8 FROM pg_stat_activity";
    let row = client.query_one(query, &[]).await?;
    // One that has just ended counts with the postmaster, which is read last.
    let cpu = row.get::<_, Vec<i32>>(0).into_iter().flat_map(|pid| cpu_seconds(pid as u32)).sum();
    Ok((cpu, row.get(1)))
}
