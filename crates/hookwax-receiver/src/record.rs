//! What is stored about an event. Stores keep these bytes and never look inside.
//!
//! | record | bytes |
//! |---|---|
//! | claim | request hash, two zeros, owner |
//! | answer | request hash, status, response hash, content type, line feed, response |

use axum::{body::Body, response::Response};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header::CONTENT_TYPE};
use ring::digest::{Context, SHA256};

use crate::{Refusal, store::Key};

/// Half of a SHA-256. Only holders of the secret choose what is hashed, and stay far from 2^64.
pub type Hash = Key;

/// No part but the last may hold a line feed, or two lists could hash alike.
pub fn hash(parts: &[&[u8]]) -> Hash {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(b"\n");
        context.update(part);
    }
    *context.finish().as_ref().first_chunk().expect("SHA-256 gives 32 bytes")
}

pub fn claim(request: &Hash, owner: &Key) -> Bytes {
    [&request[..], &[0, 0], owner].concat().into()
}

pub fn answer(request: &Hash, status: StatusCode, content_type: &[u8], body: &[u8]) -> Bytes {
    let (status, response) = (status.as_u16().to_be_bytes(), hash(&[content_type, body]));
    [&request[..], &status, &response, content_type, b"\n", body].concat().into()
}

/// The answer to a request whose event already has `record`.
pub fn replay(record: &Bytes, request: &Hash) -> Result<Response, Refusal> {
    match record.strip_prefix(request) {
        None => Err(Refusal::Conflict),
        Some([0, 0, ..]) => Err(Refusal::InProgress),
        Some(answer) => decode(record, answer).ok_or_else(|| {
            tracing::error!("a stored answer is damaged");
            Refusal::Store
        }),
    }
}

fn decode(record: &Bytes, answer: &[u8]) -> Option<Response> {
    let (status, rest) = answer.split_first_chunk()?;
    let (stored_hash, rest) = rest.split_first_chunk()?;
    let mut lines = rest.splitn(2, |&byte| byte == b'\n');
    let (content_type, body) = (lines.next()?, lines.next()?);
    if hash(&[content_type, body]) != *stored_hash {
        return None;
    }
    let mut response = Response::new(Body::from(record.slice_ref(body)));
    *response.status_mut() = StatusCode::from_u16(u16::from_be_bytes(*status)).ok()?;
    if !content_type.is_empty() {
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_bytes(content_type).ok()?);
    }
    Some(response)
}
