//! Attempts as bytes, so that the usual single one is written in its delivery's own row.
//! Packed attempts can be joined end to end. Responses are apart, so that they can be erased.

use bytes::{Buf, BufMut, Bytes};
use hookwax_core::{Attempt, Time};

pub struct Packed {
    pub attempts: Vec<u8>,
    pub responses: Vec<u8>,
}

const ABSENT: u32 = u32::MAX;

pub fn pack(attempts: &[Attempt]) -> Packed {
    let usual_size = attempts.iter().map(|a| 48 + a.url.len() + a.request_headers.len()).sum();
    let (mut out, mut responses) = (Vec::with_capacity(usual_size), Vec::new());
    for attempt in attempts {
        out.put_i64(attempt.started_at.0);
        out.put_u32(attempt.duration_ms);
        out.put_u16(attempt.status_code.unwrap_or(0));
        out.put_u8(u8::from(attempt.probe) | u8::from(attempt.already_had_it) << 1);
        out.put_u32(attempt.response.len() as u32);
        responses.put_slice(&attempt.response);
        for text in [
            Some(&*attempt.url),
            Some(&*attempt.request_headers),
            attempt.error.as_deref(),
            attempt.correlation_id.as_deref(),
        ] {
            out.put_u32(text.map_or(ABSENT, |text| text.len() as u32));
            out.put_slice(text.unwrap_or_default().as_bytes());
        }
    }
    Packed { attempts: out, responses }
}

pub fn unpack<'a>(
    mut attempts: &'a [u8],
    mut responses: &'a [u8],
) -> impl Iterator<Item = Attempt> {
    std::iter::from_fn(move || {
        let from = &mut attempts;
        let (started_at, duration_ms) = (from.try_get_i64().ok()?, from.try_get_u32().ok()?);
        let (status_code, marks) = (from.try_get_u16().ok()?, from.try_get_u8().ok()?);
        let response = responses.split_off(..from.try_get_u32().ok()? as usize);
        let mut text = || {
            let length = from.try_get_u32().ok().filter(|length| *length != ABSENT)?;
            Some(String::from_utf8_lossy(from.split_off(..length as usize)?).into_owned())
        };
        Some(Attempt {
            started_at: Time(started_at),
            duration_ms,
            url: text()?.into(),
            request_headers: text()?,
            error: text(),
            correlation_id: text(),
            status_code: (status_code != 0).then_some(status_code),
            response: Bytes::copy_from_slice(response.unwrap_or_default()),
            probe: marks & 1 != 0,
            already_had_it: marks & 2 != 0,
        })
    })
}
