//! The main table, and its chart.

use std::fmt::Write;
use std::net::SocketAddr;

use anyhow::Result;
use serde_json::json;

use super::{BATCHED_EVENTS, Bench, SINGLE_EVENTS};
use crate::Args;
use crate::events::Events;
use crate::load::{Load, Schedule};
use crate::receiver::Receiver;
use crate::senders::{Hookwax, Peer, add_endpoints};

const RATES: [&str; 3] = ["one event a request", "batches of 100", "10 endpoints an event"];
/// The peer is that much slower, so it gets fewer events for a run of like length.
const PEER_SHARE: usize = 5;

struct Row {
    name: String,
    /// The three rates, then the p99.
    cells: [f64; 4],
    peak: f64,
}

/// Measures one cell on a sender that has just started.
async fn cell(args: &Args, column: usize, to: SocketAddr, share: usize) -> Result<f64> {
    let (receiver, events) = (Receiver::start().await?, Events::usual());
    let count = |events| args.scaled(events / share);
    let fan_out = if column == 2 { 10 } else { 1 };
    add_endpoints(to, (0..fan_out).map(|n| json!({"url": receiver.url("ok", n), "shared": true})))
        .await?;
    let load = match column {
        0 => Load::single(count(SINGLE_EVENTS)),
        1 => Load::batches(count(BATCHED_EVENTS)),
        2 => Load { fan_out, ..Load::single(count(BATCHED_EVENTS / 8)) },
        _ => {
            // So that connections are open, and the peer's code is compiled.
            Load::single(args.scaled(5000)).rate(to, &events, &receiver).await?;
            let count = args.scaled(2000);
            return Schedule { events: count, per_second: 200, arriving: count }
                .p99(to, &events, &receiver)
                .await;
        }
    };
    load.rate(to, &events, &receiver).await
}

pub(super) async fn run(args: &Args, r: f64, benches: &mut [Bench<'_>]) -> Result<()> {
    let [single, batches, fan_out] = RATES;
    println!(
        "| | {single} | {batches} | {fan_out} | p99 at 200 a second | peak memory |\n|---|---|---|---|---|---|"
    );
    let mut peer = Row { name: "BullMQ".into(), cells: [0.0; 4], peak: 0.0 };
    for column in 0..4 {
        let sender = Peer::start().await?;
        peer.cells[column] = cell(args, column, sender.process.address, PEER_SHARE).await?;
        peer.peak = peer.peak.max(sender.process.peak_mebibytes()?);
    }
    let peer_p99 = peer.cells[3];
    let print = |Row { name, cells: [rates @ .., p99], peak }: &Row| {
        let rates = rates.map(|rate| format!("{rate:.0} ({:.2} R)", rate / r)).join(" | ");
        println!(
            "| {name} | {rates} | {p99:.2} ms ({:.2} of BullMQ's) | {peak:.0} MiB |",
            p99 / peer_p99
        );
    };
    print(&peer);
    let mut rows = vec![peer];
    for bench in benches {
        let mut row =
            Row { name: format!("Hookwax, {}", bench.database), cells: [0.0; 4], peak: 0.0 };
        for column in 0..4 {
            let server = Hookwax::start(args, bench.database).await?;
            row.cells[column] = cell(args, column, server.address(), 1).await?;
            row.peak = row.peak.max(server.finish().await?);
        }
        (bench.single, bench.batches) = (Some(row.cells[0]), Some(row.cells[1]));
        print(&row);
        rows.push(row);
    }
    println!();
    if let Some(path) = &args.chart {
        std::fs::write(path, chart(&rows)?)?;
    }
    Ok(())
}

fn chart(rows: &[Row]) -> Result<String> {
    const BAR: f64 = 22.0;
    const LEFT: f64 = 170.0;
    const LONGEST: f64 = 440.0;
    let most =
        rows.iter().flat_map(|row| &row.cells[..3]).fold(1.0, |most: f64, rate| most.max(*rate));
    let (mut shapes, mut y) = (String::new(), 4.0);
    for (column, title) in RATES.iter().enumerate() {
        y += 1.3 * BAR;
        writeln!(
            shapes,
            r#"<text x="12" y="{:.0}" font-weight="600">Deliveries a second, {title}</text>"#,
            y - 8.0
        )?;
        for (row, colour) in rows.iter().zip(["#9aa3b2", "#b4441f", "#dd8a4b"]) {
            let (rate, baseline) = (row.cells[column], y + 13.0);
            let width = LONGEST * rate / most;
            writeln!(shapes, r#"<text x="12" y="{baseline:.0}">{}</text>"#, row.name)?;
            writeln!(
                shapes,
                r#"<rect x="{LEFT}" y="{y:.0}" width="{width:.0}" height="17" rx="2" fill="{colour}"/>"#
            )?;
            writeln!(
                shapes,
                r#"<text x="{:.0}" y="{baseline:.0}">{rate:.0}</text>"#,
                LEFT + width + 6.0
            )?;
            y += BAR;
        }
    }
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"680\" height=\"{:.0}\" font-family=\"sans-serif\" \
         font-size=\"13\" fill=\"#1c2230\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{shapes}</svg>\n",
        y + 10.0
    ))
}
