//! The server's own events.

use std::time::Duration;

/// Event types that start with this cannot be published.
pub const RESERVED_PREFIX: &str = "hookwax.";

/// The type of the event that an endpoint's `test` call sends.
pub const TEST_TYPE: &str = "hookwax.test";

/// After the first alert of a kind, an endpoint gets at most one summary in this time.
pub const SUMMARY_INTERVAL: Duration = Duration::from_secs(60);

crate::stored_enum! {
    /// Each name is the type of the event that is sent.
    pub enum AlertKind {
        DeliveryDead = 1 "hookwax.delivery.dead",
        EndpointDisabled = 2 "hookwax.endpoint.disabled",
        EndpointBacklog = 3 "hookwax.endpoint.backlog",
        EventUnrouted = 4 "hookwax.event.unrouted",
        EndpointFailing = 5 "hookwax.endpoint.failing",
        EndpointRecovered = 6 "hookwax.endpoint.recovered",
        /// A dead letter holds up later events with its ordering key.
        OrderBlocked = 7 "hookwax.order.blocked",
        /// A rotation's overlap ends soon, and the new secret has never worked.
        SecretUnconfirmed = 8 "hookwax.secret.unconfirmed",
        OutboxRefused = 9 "hookwax.outbox.refused",
    }
}
