//! The transport for a URL that the person at the terminal chose.

use bytes::{Bytes, BytesMut};
use hookwax_net::client::{Client, describe};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};

const MAX_ANSWER_BYTES: usize = 64 * 1024;

/// Sends a request with no address guard, and reads the start of its answer.
pub async fn send_directly(
    client: &Client,
    request: Request<Bytes>,
) -> Result<Response<Bytes>, String> {
    let response = client.request(request.map(Full::new)).await.map_err(|e| describe(&e))?;
    let (head, mut stream) = response.into_parts();
    let mut body = BytesMut::new();
    // As for a delivery, the status counts even if the body breaks off.
    while body.len() < MAX_ANSWER_BYTES
        && let Some(Ok(frame)) = stream.frame().await
    {
        body.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    body.truncate(MAX_ANSWER_BYTES);
    Ok(Response::from_parts(head, body.freeze()))
}
