//! Each test shortens only the limit that it is about, so a loaded machine trips no other.

use std::{net::SocketAddr, time::Duration};

use axum::{Router, body::Bytes, routing::any};
use hookwax_net::serve::{Options, serve};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time::{interval, timeout},
};

const PATIENCE: Duration = Duration::from_secs(90);
pub const SHORT: Duration = Duration::from_millis(100);
const ASK: &str = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";
const ASK_HELD: &str = "GET /held HTTP/1.1\r\nHost: h\r\n\r\n";

pub fn patient() -> Options {
    let long = 10 * PATIENCE;
    Options {
        header_timeout: long,
        body_timeout: long,
        idle_timeout: long,
        drain_timeout: long,
        ..Options::default()
    }
}

pub struct Server {
    pub address: SocketAddr,
    /// One for each request to `/held`, which is answered when its item is dropped.
    held: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    running: Option<oneshot::Sender<()>>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(options: Options) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (hold, held)) = (listener.local_addr().unwrap(), mpsc::unbounded_channel());
        let wait = async move || {
            let (release, released) = oneshot::channel();
            hold.send(release).unwrap();
            let _ = released.await;
            "done"
        };
        let router = Router::new().route("/held", any(wait)).fallback(async |_: Bytes| "done");
        let (running, stopped) = oneshot::channel();
        let task = tokio::spawn(serve(listener, router, options, async { drop(stopped.await) }));
        Server { address, held, running: Some(running), task }
    }

    pub async fn send(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }
}

/// What arrives until an answer is whole or the server closes the connection.
async fn read(stream: &mut TcpStream) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(b"done")
        && timeout(PATIENCE, stream.read_buf(&mut bytes)).await.unwrap().is_ok_and(|n| n > 0)
    {}
    String::from_utf8_lossy(&bytes).into_owned()
}

async fn answered(stream: &mut TcpStream) {
    let answer = read(stream).await;
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer:?}");
}

pub async fn closed(stream: &mut TcpStream) {
    let _ = timeout(PATIENCE, stream.read_to_end(&mut Vec::new())).await.expect("still open");
}

async fn drip_until_closed(mut stream: TcpStream) {
    let mut pace = interval(Duration::from_millis(20));
    let drip = async {
        while stream.write_all(b"x").await.is_ok() {
            pace.tick().await;
        }
    };
    timeout(PATIENCE, drip).await.expect("still open");
}

#[tokio::test]
async fn a_client_that_never_finishes_its_headers_is_closed() {
    let server = Server::start(Options { header_timeout: SHORT, ..patient() }).await;
    let mut silent = server.send("").await;
    let mut http2 = server.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await;
    drip_until_closed(server.send("GET / HTTP/1.1\r\nX-Slow: ").await).await;
    closed(&mut silent).await;
    closed(&mut http2).await;
}

#[tokio::test]
async fn a_body_that_trickles_is_cut_off() {
    let server = Server::start(Options { body_timeout: SHORT, ..patient() }).await;
    let head = "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 1000000\r\n\r\n";
    drip_until_closed(server.send(head).await).await;
}

#[tokio::test]
async fn an_idle_connection_is_closed_but_not_one_whose_handler_is_slow() {
    let mut server = Server::start(Options { idle_timeout: SHORT, ..patient() }).await;
    let mut waiting = server.send(ASK_HELD).await;
    let held = server.held.recv().await;
    let mut idle = server.send(ASK).await;
    answered(&mut idle).await;
    closed(&mut idle).await;
    drop(held);
    answered(&mut waiting).await;
}

#[tokio::test]
async fn at_the_cap_a_newcomer_replaces_a_client_that_sends_nothing() {
    let mut server = Server::start(Options { max_connections: 4, ..patient() }).await;
    let mut waiting = server.send(ASK_HELD).await;
    let held = server.held.recv().await;
    let mut silent = Vec::new();
    for _ in 0..40 {
        silent.push(server.send("").await);
    }
    answered(&mut server.send(ASK).await).await;
    closed(&mut silent[0]).await;
    drop(held);
    answered(&mut waiting).await;
}

#[tokio::test]
async fn at_the_cap_a_newcomer_is_refused_if_all_others_are_being_served() {
    let mut server = Server::start(Options { max_connections: 1, ..patient() }).await;
    let _waiting = server.send(ASK_HELD).await;
    let _held = server.held.recv().await;
    assert_eq!(read(&mut server.send("").await).await, "");
}

#[tokio::test]
async fn headers_past_the_limit_never_reach_a_handler() {
    let server = Server::start(patient()).await;
    let mut stream = server.send("GET / HTTP/1.1\r\nHost: h\r\nX-Long: ").await;
    // The server may hang up before all of it is written.
    let _ = stream.write_all(("x".repeat(640 * 1024) + "\r\n\r\n").as_bytes()).await;
    let answer = read(&mut stream).await;
    assert!(answer.is_empty() || answer.starts_with("HTTP/1.1 431"), "{answer:?}");
}

#[tokio::test]
async fn shutdown_closes_idle_connections_and_waits_for_requests() {
    let mut server = Server::start(patient()).await;
    let (mut idle, mut waiting) = (server.send("").await, server.send(ASK_HELD).await);
    let held = server.held.recv().await;
    server.running = None;
    closed(&mut idle).await;
    assert!(!server.task.is_finished());
    drop(held);
    answered(&mut waiting).await;
    timeout(PATIENCE, server.task).await.unwrap().unwrap();
}

#[tokio::test]
async fn shutdown_gives_up_at_its_deadline() {
    let mut server = Server::start(Options { drain_timeout: SHORT, ..patient() }).await;
    let mut waiting = server.send(ASK_HELD).await;
    let _held = server.held.recv().await;
    server.running = None;
    timeout(PATIENCE, server.task).await.unwrap().unwrap();
    assert_eq!(read(&mut waiting).await, "");
}
