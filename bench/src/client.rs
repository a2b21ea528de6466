//! One keep-alive HTTP/1.1 connection.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::{Method, Request, Response, header, request};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;

pub const API_KEY: &str = "benchmark-key-for-loopback-only";

pub struct Connection(SendRequest<Full<Bytes>>);

pub fn request(method: Method, path: &str) -> request::Builder {
    Request::builder()
        .method(method)
        .uri(path)
        .header(header::HOST, "127.0.0.1")
        .header(header::AUTHORIZATION, format!("Bearer {API_KEY}"))
        .header(header::CONTENT_TYPE, "application/json")
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Connection> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(driver);
        Ok(Connection(sender))
    }

    pub async fn send(&mut self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        self.0.ready().await?;
        let (head, body) = self.0.send_request(request.map(Full::new)).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }

    /// A call that must succeed.
    pub async fn call(&mut self, method: Method, path: &str, body: Value) -> Result<Value> {
        let body = if body.is_null() { Bytes::new() } else { body.to_string().into() };
        let response = self.send(request(method, path).body(body)?).await?;
        ensure!(
            response.status().is_success(),
            "{path}: {} {:?}",
            response.status(),
            response.body()
        );
        Ok(serde_json::from_slice(response.body())?)
    }
}
