//! Receivers as they really are: many, slow, or broken. And the gate in front of one.

use anyhow::Result;
use serde_json::json;

use super::Bench;
use crate::events::Events;
use crate::load::{Load, Schedule};
use crate::receiver::{Receiver, self_signed};
use crate::senders::{Database, Gate, add_endpoints};

pub(super) async fn slow_over_tls(bench: &mut Bench<'_>) -> Result<()> {
    let (mut rig, count) = (bench.empty_rig().await?, bench.args.scaled(1000));
    let (tls, certificate) = self_signed()?;
    std::fs::write(rig.server.folder.path().join("ca.pem"), certificate)?;
    rig.server.restart_with("HOOKWAX_CA_FILE", "ca.pem").await?;
    let mut endpoints = Vec::new();
    for partner in 0..count {
        let address = rig.receiver.listen(Some(tls.clone())).await?;
        endpoints.push(
            json!({"url": format!("https://{address}/slow/0"), "partner": format!("p{partner}")}),
        );
    }
    add_endpoints(rig.server.address(), endpoints).await?;
    let events = Events::usual().by_partner(move |_| rand::random_range(0..count));
    let rate = rig.rate(Load::single(bench.args.scaled(150_000)), &events).await?;
    let peak = rig.server.finish().await?;
    bench.say(
        &format!("{count} TLS endpoints at 100 ms"),
        format_args!("{}, {peak:.0} MiB", bench.of_r(rate)),
    );
    Ok(())
}

/// The healthy endpoint gets 200 events a second, and the other 99 as many between them.
pub(super) async fn bad_neighbours(bench: &mut Bench<'_>) -> Result<()> {
    for behaviour in ["hang", "fail"] {
        let (rig, count) = (bench.empty_rig().await?, bench.args.scaled(2000));
        let url = |partner| rig.receiver.url(if partner == 0 { "ok" } else { behaviour }, partner);
        let endpoints =
            (0..100).map(|partner| json!({"url": url(partner), "partner": format!("p{partner}")}));
        add_endpoints(rig.server.address(), endpoints).await?;
        let schedule = Schedule { events: count, per_second: 200, arriving: count };
        let alone = schedule
            .p99(rig.server.address(), &Events::usual().by_partner(|_| 0), &rig.receiver)
            .await?;
        let mixed = Events::usual().by_partner(|n| if n % 2 == 0 { 0 } else { 1 + n / 2 % 99 });
        // Long enough for the first timeouts to come in.
        let schedule = Schedule { events: 4 * count, per_second: 400, arriving: 2 * count };
        let beside = schedule.p99(rig.server.address(), &mixed, &rig.receiver).await?;
        drop(rig.receiver);
        rig.server.finish().await?;
        let result = format_args!("p99 {beside:.2} ms = {:.1} times {alone:.2} ms", beside / alone);
        bench.say(&format!("beside 99 that {behaviour}"), result);
    }
    Ok(())
}

pub(super) async fn gate(bench: &mut Bench<'_>) -> Result<()> {
    if bench.database == Database::Sqlite {
        let receiver = Receiver::start().await?;
        let gate = Gate::start(bench.args, receiver.address).await?;
        let rate = bench
            .single_load()
            .rate(gate.process.address, &Events::usual().signed()?, &receiver)
            .await?;
        bench.say(
            "the gate",
            format_args!("{}, {:.0} MiB", bench.of_r(rate), gate.process.peak_mebibytes()?),
        );
    }
    Ok(())
}
