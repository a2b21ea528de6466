//! Mixed load, failing receivers, a short retention and kills, all at once.
//!
//! It lasts a few seconds, or `HOOKWAX_SOAK_SECONDS`. Add `--no-capture` to see the readings.

mod footprint;
mod traffic;

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::support::*;
use footprint::Footprint;
use traffic::Traffic;

const READINGS: u32 = 40;
/// All early, since a restart would hide a leak from the later readings.
const KILL_AFTER_READINGS: [u32; 4] = [3, 6, 9, 12];
/// A shorter run ends before caches have filled and PostgreSQL has vacuumed a few times.
const LEVELS_WITHIN: Duration = Duration::from_secs(15 * 60);

fn length() -> Duration {
    let seconds = std::env::var("HOOKWAX_SOAK_SECONDS").unwrap_or_else(|_| "4".into());
    Duration::from_secs(seconds.parse().expect("HOOKWAX_SOAK_SECONDS is a whole number"))
}

async fn nothing_is_lost_and_nothing_grows(backend: Backend) {
    let length = length();
    let retention = format!("{}s", (length.as_secs() / 60).max(1));
    let mut server = Server::start_with(backend, &["--retention", &retention]).await;
    let mut traffic = Traffic::start(&server).await;

    let (began, mut readings) = (Instant::now(), Vec::new());
    for reading in 1..=READINGS {
        sleep_until(began + length * reading / READINGS).await;
        let footprint = Footprint::of(&mut server).await;
        println!("{backend:?} {:>5} s: {footprint}; {traffic}", began.elapsed().as_secs());
        readings.push(footprint);
        if KILL_AFTER_READINGS.contains(&reading) {
            traffic.accepts_more().await;
            server.restart().await;
        }
    }

    traffic.finish().await;
    eventually("retention to remove every delivery", async || {
        let page = server.get("/v1/deliveries?limit=1").await.expect(200);
        if page["items"] == json!([]) { Ok(()) } else { Err(page) }
    })
    .await;
    assert_eq!(server.stop().await.code, Some(0));
    if length >= LEVELS_WITHIN {
        footprint::assert_level(&readings[READINGS as usize / 2..]);
    }
}

on_both!(nothing_is_lost_and_nothing_grows);
