//! Bare sockets on loopback, for what an HTTP library would hide.

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::*;

pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

pub struct Listener(TcpListener);

impl Listener {
    pub async fn on(host: &str) -> Listener {
        Listener(TcpListener::bind(format!("{host}:0")).await.unwrap())
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.0.local_addr().unwrap())
    }

    pub async fn accept(&self) -> Wire {
        Wire(BufReader::new(in_time(self.0.accept()).await.0))
    }
}

pub struct Wire(pub BufReader<TcpStream>);

impl Wire {
    pub async fn to(url: &str) -> Wire {
        let address = url.split('/').nth(2).unwrap();
        Wire(BufReader::new(TcpStream::connect(address).await.unwrap()))
    }

    /// Reads one request or response, and gives its head.
    pub async fn message(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(in_time(self.0.read_line(&mut head)).await, 0, "closed after {head:?}");
        }
        let lower = head.to_lowercase();
        let length = lower.lines().find_map(|line| line.strip_prefix("content-length: "));
        in_time(self.0.read_exact(&mut vec![0; length.map_or(0, |n| n.parse().unwrap())])).await;
        head
    }

    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        in_time(self.0.write_all(bytes.as_ref())).await;
    }

    pub async fn closed_by_the_peer(&mut self) {
        assert_eq!(in_time(self.0.read(&mut [0])).await, 0);
    }
}

async fn in_time<T>(step: impl Future<Output = std::io::Result<T>>) -> T {
    tokio::time::timeout(PATIENCE, step).await.expect("the peer is silent").unwrap()
}
