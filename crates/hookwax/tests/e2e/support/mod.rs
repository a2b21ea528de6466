//! What the tests stand on: the program, its databases, an API client and a receiver.

mod api;
mod certificates;
mod database;
mod process;
mod receiver;
mod reply;
mod server;

use std::time::{Duration, Instant};

use tokio::net::TcpSocket;

pub use api::{Answer, Api};
pub use certificates::Authority;
pub use database::{Backend, Postgres};
pub use process::{Finished, Hookwax, Process, hookwax};
pub use receiver::{Received, Receiver, SECRET, Tls};
pub use reply::Reply;
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use server::{MASTER_KEY, Server};

/// Generous, so that a loaded machine is slow and not wrong.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// A port that refuses connections, and that nobody else can take while the socket lives.
pub fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

/// Turns each `async fn name(backend: Backend)` into `name::sqlite` and `name::postgres`.
macro_rules! on_both {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name(crate::support::Backend::Sqlite).await
            }

            #[tokio::test]
            async fn postgres() {
                super::$name(crate::support::Backend::Postgres).await
            }
        }
    )+};
}

/// What a check of [`eventually`] found: `true`, `Some` and `Ok` end the wait.
pub trait Progress {
    type Done;
    fn done(self) -> Result<Self::Done, String>;
}

impl Progress for bool {
    type Done = ();
    fn done(self) -> Result<(), String> {
        self.then_some(()).done()
    }
}

impl<T> Progress for Option<T> {
    type Done = T;
    fn done(self) -> Result<T, String> {
        self.ok_or_else(String::new)
    }
}

impl<T, E: std::fmt::Display> Progress for Result<T, E> {
    type Done = T;
    fn done(self) -> Result<T, String> {
        self.map_err(|seen| format!("; last seen: {seen}"))
    }
}

/// Repeats `check` until it succeeds, and fails the test if that takes too long.
pub async fn eventually<P: Progress>(what: &str, mut check: impl AsyncFnMut() -> P) -> P::Done {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(5);
    loop {
        match check().await.done() {
            Ok(done) => return done,
            Err(seen) => assert!(Instant::now() < deadline, "gave up waiting for {what}{seen}"),
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}
