//! Large numbers: of endpoints, of stored events, and of waiting deliveries.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::{Bench, Rig, share};
use crate::events::Events;
use crate::load::{Load, Schedule};
use crate::receiver::Receiver;
use crate::senders::add_endpoints;

const TYPES_OF_A_PARTNER: usize = 5;
/// One endpoint in this many gets events.
const IDLE_SHARE: usize = 100;

pub(super) async fn many_endpoints(bench: &mut Bench<'_>) -> Result<()> {
    let (plain, mut rig) = (bench.plain(false).await?, bench.empty_rig().await?);
    let count = bench.args.scaled(100_000);
    let empty = rig.server.process.resident_mebibytes()?;
    let endpoint = |n| {
        let (partner, kind) =
            (format!("p{}", n / TYPES_OF_A_PARTNER), format!("kind{}", n % TYPES_OF_A_PARTNER));
        json!({"url": rig.receiver.url("ok", 0), "partner": partner, "event_types": [kind]})
    };
    add_endpoints(rig.server.address(), (0..count).map(endpoint)).await?;
    rig.server.restart().await?;
    let ready = rig.server.process.started.elapsed().as_secs_f64();
    let quiet = Duration::from_secs(10).mul_f64(bench.args.scale.min(1.0));
    tokio::time::sleep(quiet / 5).await;
    let cpu_before = rig.server.process.cpu_seconds()?;
    tokio::time::sleep(quiet).await;
    let idle = 100.0 * (rig.server.process.cpu_seconds()? - cpu_before) / quiet.as_secs_f64();
    let each = (rig.server.process.resident_mebibytes()? - empty) * 1024.0 / count as f64;
    let events = Events::usual().routed(move |_, out| {
        let n = rand::random_range(0..count.div_ceil(IDLE_SHARE)) * IDLE_SHARE;
        write!(
            out,
            r#""event_type":"kind{}","partner":"p{}","#,
            n % TYPES_OF_A_PARTNER,
            n / TYPES_OF_A_PARTNER
        )
    });
    let rate = rig.rate(bench.single_load(), &events).await?;
    rig.server.finish().await?;
    let rest = format!("ready in {ready:.2} s, idle at {idle:.1}% of a core, {each:.2} KiB each");
    bench.say(
        &format!("{count} endpoints, 1% busy"),
        format_args!("{}, {rest}", share(rate, plain)),
    );
    Ok(())
}

pub(super) async fn many_stored(bench: &mut Bench<'_>) -> Result<()> {
    let (plain, mut rig) = (bench.plain(false).await?, bench.rig().await?);
    let (count, events) = (bench.args.scaled(5_000_000), Events::usual());
    rig.rate(Load::single(1000), &events).await?;
    let few = super::reads::time(&rig).await?;
    let (partners, spread) = (bench.args.scaled(10_000), count / 10);
    let endpoint = |n| json!({"url": rig.receiver.url("ok", 0), "partner": format!("p{n}")});
    add_endpoints(rig.server.address(), (0..partners).map(endpoint)).await?;
    // As single events, so that retention later deletes them about as fast as new ones come.
    let began = Instant::now();
    let of_partners = Events::usual().by_partner(move |_| rand::random_range(0..partners));
    rig.rate(Load::single(spread), &of_partners).await?;
    rig.rate(Load::single(count - spread), &events).await?;
    let each = rig.server.disk_bytes().await? / count as u64;
    bench.say(&format!("{count} events stored"), format_args!("{each} bytes of disk each"));
    super::reads::compare(bench, &few, &super::reads::time(&rig).await?);
    let alone = rig.rate(bench.single_load(), &events).await?;
    let browsed = tokio::select! {
        rate = rig.rate(bench.single_load(), &events) => rate?,
        Err(error) = super::reads::browse(&rig) => return Err(error),
    };
    bench.say("while ten pages a second are read", share(browsed, alone));
    let before = rig.server.disk_bytes().await?;
    let retention = began.elapsed().as_secs().max(1);
    rig.server.restart_with("HOOKWAX_RETENTION", format!("{retention}s")).await?;
    let rate = rig.rate(Load::single(count / 4), &events).await?;
    let growth = 100.0 * (rig.server.disk_bytes().await? as f64 / before as f64 - 1.0);
    let peak = rig.server.finish().await?;
    let result =
        format!("{}, disk {growth:+.1}% after 25% more events, {peak:.0} MiB", share(rate, plain));
    bench.say("with retention at work", result);
    Ok(())
}

pub(super) async fn backlog(bench: &mut Bench<'_>) -> Result<()> {
    let rig = bench.empty_rig().await?;
    let (id, count) = (rig.add_endpoint(json!({})).await?, bench.args.scaled(5_000_000));
    rig.server.call(Method::POST, &format!("/v1/endpoints/{id}/pause"), Value::Null).await?;
    Load::batches(count).publish(rig.server.address(), &Events::usual()).await?;
    let (neighbour, resume) = (Receiver::start().await?, format!("/v1/endpoints/{id}/resume"));
    let settings = json!({"url": neighbour.url("ok", 0), "partner": "p0"});
    add_endpoints(rig.server.address(), [settings]).await?;
    let (events, few) = (Events::usual().by_partner(|_| 0), bench.args.scaled(2000));
    let schedule = Schedule { events: few, per_second: 200, arriving: few };
    let (rate, p99) = tokio::try_join!(
        drain(&rig, count, &resume, Value::Null),
        schedule.p99(rig.server.address(), &events, &neighbour),
    )?;
    let peak = rig.server.process.peak_mebibytes()?;
    let result = format!("{}, {peak:.0} MiB, another endpoint's p99 {p99:.1} ms", bench.of_r(rate));
    bench.say(&format!("a backlog of {count}"), result);
    rig.server.settle().await?;
    let count = count.div_ceil(5);
    let rate = drain(
        &rig,
        count,
        "/v1/deliveries/replay",
        json!({"status": "delivered", "endpoint": id, "limit": count}),
    )
    .await?;
    let peak = rig.server.finish().await?;
    bench.say(
        &format!("a bulk replay of {count}"),
        format_args!("{}, {peak:.0} MiB", bench.of_r(rate)),
    );
    Ok(())
}

/// The rate at which one call makes this many deliveries arrive.
async fn drain(rig: &Rig, count: usize, path: &str, body: Value) -> Result<f64> {
    // Batches from several connections are not stored in the order of their numbers.
    rig.receiver.expect(5 * count + 1000);
    let began = Instant::now();
    rig.server.call(Method::POST, path, body).await?;
    Ok(count as f64 / (rig.receiver.wait_for(count).await? - began).as_secs_f64())
}
