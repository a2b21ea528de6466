//! A receiver for development that survives restarts:
//! `WEBHOOK_SECRET=... cargo run -p hookwax-receiver --features sqlite --example invoices`.

use axum::{Router, http::StatusCode, routing::post};
use hookwax_receiver::{Event, Receiver, store::SqliteStore};

#[derive(serde::Deserialize)]
struct Invoice {
    number: String,
}

async fn handle(event: Event) -> Result<(), StatusCode> {
    if event.event_type() == "invoice.paid" {
        let invoice: Invoice = event.data().map_err(|_| StatusCode::BAD_REQUEST)?;
        println!("{:?} is paid", invoice.number);
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let receiver = Receiver::builder([std::env::var("WEBHOOK_SECRET")?])
        .allow_http()
        .build(SqliteStore::open("webhooks.db")?)?;
    let app = Router::new().route("/webhooks", post(handle).route_layer(receiver.clone()));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on http://{}/webhooks", listener.local_addr()?);
    let stop = async { drop(tokio::signal::ctrl_c().await) };
    axum::serve(listener, app).with_graceful_shutdown(stop).await?;
    receiver.drained().await;
    Ok(())
}
