//! What a receiver's script answers.

use std::convert::Infallible;
use std::future::{pending, ready};
use std::io;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, StreamExt};
use http::Response;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;

type Body = UnsyncBoxBody<Bytes, Infallible>;

pub struct Reply {
    wait: BoxFuture<'static, io::Result<()>>,
    head: http::response::Builder,
    body: Body,
}

impl Reply {
    pub fn status(status: u16) -> Reply {
        let head = Response::builder().status(status);
        Reply { wait: ready(Ok(())).boxed(), head, body: Body::default() }
    }

    /// Never answers.
    pub fn hang() -> Reply {
        Reply::status(200).after(pending::<()>())
    }

    /// Closes the connection (on HTTP/2, the stream) without an answer.
    pub fn hang_up() -> Reply {
        let wait = ready(Err(io::ErrorKind::ConnectionReset.into())).boxed();
        Reply { wait, ..Reply::status(200) }
    }

    pub fn header(self, name: &str, value: &str) -> Reply {
        Reply { head: self.head.header(name, value), ..self }
    }

    pub fn body(self, body: impl ToString) -> Reply {
        Reply { body: Full::from(body.to_string()).boxed_unsync(), ..self }
    }

    pub fn stream(self, chunks: impl Stream<Item = Bytes> + Send + 'static) -> Reply {
        let frames = chunks.map(|chunk| Ok(Frame::data(chunk)));
        Reply { body: StreamBody::new(frames).boxed_unsync(), ..self }
    }

    /// Holds the answer back until `wait` ends.
    pub fn after(self, wait: impl Future + Send + 'static) -> Reply {
        Reply { wait: wait.map(|_| Ok(())).boxed(), ..self }
    }

    pub(super) async fn into_response(self) -> io::Result<Response<Body>> {
        self.wait.await.map(|()| self.head.body(self.body).unwrap())
    }
}
