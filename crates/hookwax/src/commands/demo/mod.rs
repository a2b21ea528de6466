//! `hookwax demo`: a real server and receiver in a temporary folder, and a short story told by them.

mod history;
mod partner;

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use hookwax_engine::{Clock, SystemClock};
use hookwax_net::serve::{Options, serve};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::serve::Server;
use crate::client::{Client, v1};
use crate::output::{Item, say};
use crate::{settings, shutdown};

#[derive(clap::Args)]
pub struct Args {
    /// The time to read each step
    #[arg(long, value_name = "DURATION", default_value = "3s", value_parser = settings::duration)]
    pause: Duration,
    /// Add sample traffic, print a link to the dashboard and keep running, as on a terminal
    #[arg(long)]
    dashboard: bool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let interrupted = shutdown::requested()?;
    let folder = tempfile::Builder::new().prefix("hookwax-demo-").tempdir()?;
    let data_dir = folder.path().to_str().context("the temporary folder's name is not UTF-8")?;
    let flags = ["--dev", "--listen=127.0.0.1:0", "--disk-reserve=1MiB", "--data-dir", data_dir];
    let rewound = (args.dashboard || std::io::stdout().is_terminal()).then(history::Rewound::new);
    let clock = rewound.clone().map_or(Arc::new(SystemClock) as Arc<dyn Clock>, |clock| clock);
    let server = Server::start(&settings::from_flags(&flags)?, clock).await?;
    let client = Client::new(server.url.parse()?, &server.api_key, None)?;
    say(format_args!("A server is running in {data_dir}, which is removed at the end."))?;
    let mut result = Ok(());
    let story = Story { client, pause: args.pause };
    let link = server.sign_in_link();
    let demo = async {
        let Some(clock) = rewound else { return story.tell().await };
        say("Filling its dashboard with an hour of sample traffic...")?;
        history::play(&story.client, &clock).await?;
        story.tell().await?;
        let link = link.await.context("cannot make a link to the dashboard")?;
        say(format_args!("\nDashboard  {link} (signs you in, once)\nCtrl-C ends the demo."))?;
        std::future::pending().await
    };
    server
        .run_until(async {
            tokio::select! {
                told = demo => result = told,
                () = interrupted => {}
            }
        })
        .await;
    result
}

struct Story {
    client: Client,
    pause: Duration,
}

impl Story {
    async fn tell(self) -> anyhow::Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/webhooks", listener.local_addr()?);
        let endpoint: Item = self.client.post(&v1(["endpoints"]), &json!({"url": url})).await?;
        let partner = partner::router(&endpoint.text("secret"))?;
        tokio::spawn(serve(listener, partner, Options::default(), std::future::pending()));
        say(format_args!("A partner at {url} checks every signature, but is unreliable."))?;

        let first = json!({"invoice": "INV-1", "amount": 120});
        self.step("1. An event is stored, signed and delivered.").await?;
        self.publish("INV-1:paid", &first).await?;
        self.follow("INV-1:paid", 0, "delivered").await?;

        self.step("2. The same event_id again sends nothing, so publishers can retry.").await?;
        self.publish("INV-1:paid", &first).await?;

        self.step("3. The partner is down. Each retry waits longer and is signed anew.").await?;
        self.publish(partner::UNLUCKY_EVENT, &json!({"invoice": "INV-2", "amount": 80})).await?;
        self.follow(partner::UNLUCKY_EVENT, 0, "delivered").await?;

        self.step("4. A retry cannot mend bad data, so the event is kept as a dead letter.")
            .await?;
        self.publish("INV-3:paid", &json!({"invoice": "INV-3", "amount": "12,50"})).await?;
        let id = self.follow("INV-3:paid", 0, "dead").await?;

        self.step("5. The dead letter is corrected and replayed, under the same event_id.").await?;
        let data = json!({"invoice": "INV-3", "amount": 12.5});
        say(format_args!("   $ hookwax dead replay {id} --data '{data}'"))?;
        let replay = v1(["deliveries", &id, "replay"]);
        self.client.post::<Item>(&replay, &json!({"data": data})).await?;
        self.follow("INV-3:paid", 1, "delivered").await?;

        self.step("All three invoices arrived. To try it with your own: hookwax serve --dev").await
    }

    async fn step(&self, text: &str) -> anyhow::Result<()> {
        sleep(self.pause).await;
        say(format_args!("\n{text}"))
    }

    async fn publish(&self, id: &str, data: &Value) -> anyhow::Result<()> {
        say(format_args!("   $ hookwax send --type invoice.paid --id {id} --data '{data}'"))?;
        let event = json!({"event_id": id, "event_type": "invoice.paid", "data": data});
        let answer: Item = self.client.post(&v1(["events"]), &event).await?;
        say(format_args!("   accepted   duplicate: {}", answer.text("duplicate")))
    }

    /// Prints each attempt after the first `shown`, until the delivery ends. Gives its id.
    async fn follow(&self, event_id: &str, mut shown: usize, end: &str) -> anyhow::Result<String> {
        let found: Vec<Item> =
            self.client.all(&v1(["deliveries"]).with("event_id", Some(event_id))).await?;
        let id = found.first().context("the event has no delivery")?.text("id");
        let watch = async {
            loop {
                let mut delivery: Item = self.client.get(&v1(["deliveries", &id])).await?;
                for attempt in delivery.take::<Vec<Item>>("attempts")?.iter().skip(shown) {
                    shown += 1;
                    let (status, answer) = (attempt.text("status_code"), attempt.text("response"));
                    say(format_args!("   attempt {shown}  {status} {answer}"))?;
                }
                match delivery.text("status") {
                    status if status == "pending" => sleep(Duration::from_millis(50)).await,
                    status => return anyhow::Ok(status),
                }
            }
        };
        let status =
            timeout(Duration::from_secs(60), watch).await.context("it is still pending")??;
        say(format_args!("   {status}"))?;
        ensure!(status == end, "the delivery should have ended as {end}");
        Ok(id)
    }
}
