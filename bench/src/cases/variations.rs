//! The plain run with one thing changed: size, a feature, the load, or the client.

use std::io::{BufWriter, Write};
use std::time::Instant;

use anyhow::{Result, ensure};
use http::Method;
use serde_json::json;

use super::{Bench, share};
use crate::events::Events;
use crate::load::{Load, percentile};

pub(super) async fn payloads(bench: &mut Bench<'_>) -> Result<()> {
    // The largest leaves room for the event's other fields within the limit.
    for (name, bytes, count) in
        [("100 B", 100, 200_000), ("20 KiB", 20 << 10, 30_000), ("1 MiB", (1 << 20) - 256, 800)]
    {
        let rig = bench.rig().await?;
        let rate =
            rig.rate(Load::single(bench.args.scaled(count)), &Events::of_size(bytes)).await?;
        let (throughput, peak) =
            (rate * bytes as f64 / f64::from(1 << 20), rig.server.finish().await?);
        bench.say(
            &format!("payloads of {name}"),
            format_args!("{rate:.0}/s = {throughput:.0} MiB/s, {peak:.0} MiB"),
        );
    }
    Ok(())
}

pub(super) async fn features(bench: &mut Bench<'_>) -> Result<()> {
    let plain = bench.plain(false).await?;
    let keyed = Events::usual().routed(|_, out| {
        write!(
            out,
            r#""event_type":"invoice.paid","ordering_key":"k{}","#,
            rand::random_range(0..1000)
        )
    });
    let schema = json!({"type": "object", "required": ["amount", "currency"], "properties": {
        "amount": {"type": "integer", "minimum": 0},
        "currency": {"type": "string", "pattern": "^[A-Z]{3}$"},
        "customer": {"type": "object", "properties": {"tier": {"enum": ["gold", "plain"]}}},
    }});
    let filter = "data.amount > 100 && data.customer.tier == 'gold'";
    for (name, settings, events, schema) in [
        ("ordered, 1,000 keys", json!({"ordered": true}), keyed, None),
        ("a filter", json!({"filter": filter}), Events::usual(), None),
        ("a schema", json!({}), Events::usual(), Some(schema)),
        ("both HMAC schemes", json!({"signing": ["hookwax", "standard"]}), Events::usual(), None),
    ] {
        let rig = bench.empty_rig().await?;
        rig.add_endpoint(settings).await?;
        if let Some(schema) = schema {
            rig.server
                .call(Method::PUT, "/v1/event-types/invoice.paid", json!({"schema": schema}))
                .await?;
        }
        let rate = rig.rate(bench.single_load(), &events).await?;
        rig.server.finish().await?;
        bench.say(name, share(rate, plain));
    }
    Ok(())
}

/// 64 times as many publishers as it takes to saturate it, each of which tries again after a 503.
pub(super) async fn overload(bench: &mut Bench<'_>) -> Result<()> {
    let (plain, rig) = (bench.plain(true).await?, bench.rig().await?);
    let load = Load { connections: 256, ..bench.batch_load() };
    rig.receiver.expect(load.events);
    let began = Instant::now();
    let refusals = load.publish(rig.server.address(), &Events::usual()).await?;
    let meanwhile = rig.receiver.arrivals().count as f64 / began.elapsed().as_secs_f64();
    rig.receiver.wait_for(load.events).await?;
    let (count, peak) = (refusals.len(), rig.server.finish().await?);
    let refused = format!("{count} 503s with p99 {:.0} ms", percentile(refusals, 0.99));
    bench.say(
        "delivery under overload",
        format_args!("{}, {refused}, {peak:.0} MiB", share(meanwhile, plain)),
    );
    Ok(())
}

pub(super) async fn send(bench: &mut Bench<'_>) -> Result<()> {
    let (plain, rig) = (bench.plain(true).await?, bench.rig().await?);
    let (count, events) = (bench.batch_load().events, Events::usual());
    let path = rig.server.folder.path().join("events.jsonl");
    let (mut file, mut line) = (BufWriter::new(std::fs::File::create(&path)?), Vec::new());
    for n in 0..count {
        line.clear();
        events.write(n, &mut line)?;
        line.push(b'\n');
        file.write_all(&line)?;
    }
    file.into_inner()?.sync_all()?;
    rig.receiver.expect(count);
    let began = Instant::now();
    let output = rig.server.command().arg("send").arg(&path).output().await?;
    ensure!(output.status.success(), "hookwax send: {}", String::from_utf8_lossy(&output.stderr));
    let rate = count as f64 / (rig.receiver.wait_for(count).await? - began).as_secs_f64();
    rig.server.finish().await?;
    bench.say("hookwax send from a file", share(rate, plain));
    Ok(())
}
