//! Each cause of failure in plain words, with its likely fix.

use hookwax_core::Cause;

pub struct Explanation {
    pub title: &'static str,
    pub fix: &'static str,
}

pub trait Explained {
    fn explained(&self) -> Explanation;
}

impl Explained for Cause {
    fn explained(&self) -> Explanation {
        let (title, fix) = match self {
            Cause::Timeout => (
                "The receiver did not answer in time",
                "Have it answer first and do slow work afterwards, or raise the endpoint's timeout.",
            ),
            Cause::Connection => (
                "The connection was refused or broke",
                "Check that the receiver is running, and that its firewall lets this server in.",
            ),
            Cause::Dns => (
                "The host name does not resolve",
                "Look for a typing mistake in the URL, or a DNS record that was removed.",
            ),
            Cause::Tls => (
                "The secure connection could not be set up",
                "Renew the receiver's certificate or complete its chain. For a private authority, \
                 add its certificate to the endpoint.",
            ),
            Cause::Blocked => (
                "The address is not allowed",
                "Use an https URL at a public address. The operator can allow a private network \
                 with --allow-network.",
            ),
            Cause::Redirect => (
                "The receiver redirects, and redirects are never followed",
                "Set the endpoint's URL to the final address. A trailing slash is the usual cause.",
            ),
            Cause::Unauthorized => (
                "The receiver refused the signature or credentials",
                "Check that it has the current secret and a correct clock, and verifies the raw \
                 body. If a proxy rewrites the path, set the signed path.",
            ),
            Cause::NotFound => (
                "Nothing listens at this path",
                "Check the URL. In n8n, publish the workflow and use its production URL.",
            ),
            Cause::Conflict => (
                "The receiver reports a conflict",
                "If it answers 409 to events that it already has, turn on “Count 409 as delivered”.",
            ),
            Cause::Gone => (
                "The receiver says that this address is gone",
                "That disabled the endpoint. Set the new URL, resume the endpoint, then replay.",
            ),
            Cause::RateLimited => (
                "The receiver asked for fewer requests",
                "Give the endpoint a rate limit below the receiver's own, then replay.",
            ),
            Cause::Rejected => (
                "The receiver rejected the event",
                "Its response usually says why. Fix the receiver or have the data corrected, then \
                 replay.",
            ),
            Cause::ServerError => (
                "The receiver failed while handling the event",
                "Find the request in its logs by the correlation id. Replay once it is fixed.",
            ),
            Cause::NoAck => (
                "The answer did not acknowledge the event",
                "Have the receiver repeat the event_id in its JSON answer, or turn off “Require an \
                 acknowledgement”.",
            ),
            Cause::Filter => (
                "The endpoint's filter failed on this event",
                "Guard optional fields with has(data.field). Replaying sends the event unfiltered.",
            ),
            Cause::Token => (
                "No OAuth2 token could be had",
                "Check the endpoint's token URL, client id and client secret.",
            ),
        };
        Explanation { title, fix }
    }
}
