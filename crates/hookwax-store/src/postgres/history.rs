//! Reads of the log. Each is written so that only the index of its narrowest filter can give the
//! order that it asks for: `column = ANY (ARRAY[value])` keeps the column part of that order.

use hookwax_core::{Cause, DeliveryId, EndpointId, EventSeq, Status, Time};
use tokio_postgres::Row;

use super::args::{Args, args};
use super::attempts::unpack;
use super::calls::Connections;
use super::{bytes, size};
use crate::{
    DeliveryDetail, DeliveryQuery, DeliveryRow, EventQuery, EventRow, MAX_ATTEMPTS_SHOWN, Result,
};

const DELIVERY_COLUMNS: &str = "d.event, d.endpoint, d.status, d.attempt_count, d.cause, \
    d.last_error, d.due_at, d.finished_at, d.status = 2 AND d.line IS NOT NULL AS holds_line, \
    d.ever_delivered, d.corrected_body IS NOT NULL AS corrected, e.partner, e.event_id, \
    e.event_type, e.ordering_key, e.accepted_at, e.body IS NULL AS erased";

/// The columns of the index that a walk over the events follows.
type Order = &'static [&'static str];

/// Conditions on `events e`, and the index that suits them.
fn event_conditions<'a>(filter: &'a EventQuery, args: &mut Args<'a>) -> (Vec<String>, Order) {
    let mut conditions = vec!["true".to_owned()];
    let (leading, order): (_, Order) = match filter {
        EventQuery { event_id: Some(_), .. } => ("", &["e.event_id", "e.seq"]),
        EventQuery { partner: Some(partner), .. } if !partner.is_empty() => {
            conditions.push("e.partner <> ''".into());
            ("partner", &["e.partner", "e.seq"])
        }
        EventQuery { event_type: Some(_), .. } => ("event_type", &["e.event_type", "e.seq"]),
        _ => ("", &["e.seq"]),
    };
    let texts = [
        ("event_id", &filter.event_id),
        ("event_type", &filter.event_type),
        ("partner", &filter.partner),
    ];
    for (column, value) in texts {
        let Some(value) = value.as_deref().map(|value| args.bind(value)) else { continue };
        conditions.push(if column == leading || column == "event_id" {
            format!("e.{column} = ANY (ARRAY[{value}])")
        } else {
            // Hidden from the indexes, of which only one is wanted.
            format!("e.{column} || '' = {value}")
        });
    }
    conditions.extend(filter.since.map(|time| format!("e.accepted_at >= {}", args.bind(time.0))));
    conditions.extend(filter.until.map(|time| format!("e.accepted_at < {}", args.bind(time.0))));
    (conditions, order)
}

/// The span of seqs that holds the span of time.
fn bounds(filter: &EventQuery, seq: &str, args: &mut Args<'_>) -> Vec<String> {
    let mut bind = |time: Time| args.bind(time.0.clamp(0, i64::MAX >> 20));
    let since = filter.since.map(|time| format!("{seq} >= ({} << 20)", bind(time)));
    let until = filter.until.map(|time| {
        let (time, last) = (bind(time), i64::MAX >> 20);
        format!("{seq} <= (SELECT least({time} + lead_ms, {last}) << 20 FROM log_bounds)")
    });
    since.into_iter().chain(until).collect()
}

/// How to say "past the cursor", and how to order by these columns.
fn direction(oldest_first: bool) -> (&'static str, impl Fn(&[&str]) -> String) {
    let (past, way) = if oldest_first { (">", " ASC") } else { ("<", " DESC") };
    (past, move |columns: &[&str]| columns.join(&format!("{way}, ")) + way)
}

pub async fn events(connections: &Connections, query: &EventQuery) -> Result<Vec<EventRow>> {
    let (mut args, (past, order_by)) = (args(), direction(query.oldest_first));
    let (mut conditions, mut order) = event_conditions(query, &mut args);
    let mut seq = "e.seq";
    if query.unrouted {
        conditions.push("e.delivery_count = 0".into());
        if query.event_id.is_none() {
            (seq, order) = ("e.seq + 0", &["e.seq + 0"]);
        }
    }
    conditions.extend(bounds(query, seq, &mut args));
    conditions.extend(query.after.map(|after| format!("{seq} {past} {}", args.bind(after.0))));
    let order = order_by(order);
    let body = if query.body_bytes.is_some() { "body" } else { "NULL::bytea" };
    let sql = format!(
        "SELECT * FROM (
            SELECT *, sum(length(body)) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
            FROM (
                SELECT seq, partner, event_id, event_type, ordering_key, accepted_at,
                    delivery_count, body IS NULL AS erased, {body} AS body
                FROM events e WHERE {} ORDER BY {order} LIMIT {}
            ) page
        ) page WHERE before IS NULL OR before < {}",
        conditions.join(" AND "),
        args.bind(i64::from(query.limit)),
        args.bind(size(query.body_bytes.unwrap_or(usize::MAX))),
    );
    Ok(connections.read(&sql, args).await?.iter().map(event_row).collect())
}

pub async fn deliveries(
    connections: &Connections,
    query: &DeliveryQuery,
) -> Result<Vec<DeliveryRow>> {
    let filter = query.of_events();
    let mut args = args();
    let sql = deliveries_sql(query, &filter, &mut args);
    Ok(connections.read(&sql, args).await?.iter().map(delivery_row).collect())
}

/// Walks the events where a filter on them is the narrowest, and otherwise the deliveries.
fn deliveries_sql<'a>(
    query: &'a DeliveryQuery,
    filter: &'a EventQuery,
    args: &mut Args<'a>,
) -> String {
    let (past, order_by) = direction(query.oldest_first);
    let limit = args.bind(i64::from(query.limit));
    let (mut of_event, event_order) = event_conditions(filter, args);
    let mut own = vec!["true".to_owned()];
    own.extend(query.status.map(|status| format!("d.status = {}", status.code())));
    own.extend(query.cause.map(|cause| format!("d.cause = ANY ('{{{}}}')", cause.code())));
    let endpoints = (query.endpoints.as_ref()).map(|ids| args.bind_all(ids.iter().map(|id| id.0)));

    let one_event = query.event.is_some() || query.event_id.is_some();
    let narrowed = endpoints.is_some()
        || query.cause.is_some()
        || query.status.is_some_and(|status| status != Status::Delivered);
    let walks_events = one_event || (!narrowed && event_order.len() > 1);
    let seq = if walks_events { "e.seq" } else { "d.event" };
    let mut span = bounds(filter, seq, args);
    span.extend(query.event.map(|event| format!("{seq} = {}", args.bind(event.0))));
    if let Some(after) = query.after {
        let (event, endpoint) = (args.bind(after.event.0), args.bind(after.endpoint.0));
        span.push(format!("{seq} {past}= {event}"));
        own.push(format!("(d.event <> {event} OR d.endpoint {past} {endpoint})"));
    }

    if walks_events {
        of_event.extend(span);
        own.extend(endpoints.map(|ids| format!("d.endpoint = ANY ({ids})")));
        let order = if query.event.is_some() { &["e.seq"] } else { event_order };
        return format!(
            "SELECT {DELIVERY_COLUMNS} FROM events e, LATERAL (
                SELECT * FROM deliveries d WHERE d.event = e.seq AND {} ORDER BY d.endpoint OFFSET 0
            ) d WHERE {} ORDER BY {}, {} LIMIT {limit}",
            own.join(" AND "),
            of_event.join(" AND "),
            order_by(order),
            order_by(&["d.endpoint"]),
        );
    }
    own.extend(span);
    let walk = |also: &str, order: &[&str]| {
        format!(
            "SELECT {DELIVERY_COLUMNS} FROM deliveries d,
                LATERAL (SELECT * FROM events WHERE seq = d.event OFFSET 0) e
            WHERE {also} AND {} AND {} ORDER BY {} LIMIT {limit}",
            own.join(" AND "),
            of_event.join(" AND "),
            order_by(order),
        )
    };
    match endpoints {
        Some(ids) => format!(
            "SELECT d.* FROM (SELECT DISTINCT unnest({ids}) AS id) chosen, LATERAL ({}) d
            ORDER BY {} LIMIT {limit}",
            walk(
                "d.endpoint = ANY (ARRAY[chosen.id]) AND d.endpoint <> 0",
                &["d.endpoint", "d.event"]
            ),
            order_by(&["d.event", "d.endpoint"]),
        ),
        None if query.cause.is_some() => {
            walk("d.cause IS NOT NULL", &["d.cause", "d.event", "d.endpoint"])
        }
        None => walk("true", &["d.event", "d.endpoint"]),
    }
}

pub async fn delivery(connections: &Connections, id: DeliveryId) -> Result<Option<DeliveryDetail>> {
    let sql = format!(
        "SELECT {DELIVERY_COLUMNS}, e.body, d.corrected_body,
            log.attempts || d.attempts AS attempts, log.responses || d.responses AS responses
        FROM deliveries d, events e, (
            SELECT array_agg(attempts ORDER BY id) attempts, array_agg(responses ORDER BY id) responses
            FROM (SELECT * FROM attempt_log WHERE event = $1 AND endpoint = $2
                  ORDER BY id DESC LIMIT {MAX_ATTEMPTS_SHOWN}) latest
        ) log
        WHERE d.event = $1 AND d.endpoint = $2 AND e.seq = $1"
    );
    let rows = connections.read(&sql, args().one(id.event.0).one(id.endpoint.0)).await?;
    Ok(rows.first().map(|row| {
        let blobs = |column| row.get::<_, Vec<Option<&[u8]>>>(column).into_iter();
        let mut attempts: Vec<_> = (blobs("attempts").zip(blobs("responses")))
            .flat_map(|(a, responses)| unpack(a.unwrap_or_default(), responses.unwrap_or_default()))
            .collect();
        attempts.drain(..attempts.len().saturating_sub(MAX_ATTEMPTS_SHOWN));
        DeliveryDetail {
            row: delivery_row(row),
            body: bytes(row, "body"),
            corrected_body: bytes(row, "corrected_body"),
            attempts,
        }
    }))
}

pub async fn oldest_pending(
    connections: &Connections,
    endpoint: Option<EndpointId>,
) -> Result<Option<Time>> {
    let mut args = args();
    let first = match endpoint {
        Some(id) => format!(
            "WHERE endpoint = ANY (ARRAY[{}]) AND endpoint <> 0 ORDER BY endpoint,",
            args.bind(id.0)
        ),
        None => "ORDER BY".into(),
    };
    let sql = format!(
        "SELECT accepted_at FROM events WHERE seq = (SELECT event FROM pending {first} event LIMIT 1)"
    );
    Ok(connections.read(&sql, args).await?.first().map(|row| Time(row.get(0))))
}

fn event_row(row: &Row) -> EventRow {
    EventRow {
        seq: EventSeq(row.get("seq")),
        partner: row.get("partner"),
        event_id: row.get("event_id"),
        event_type: row.get("event_type"),
        ordering_key: row.get("ordering_key"),
        accepted_at: Time(row.get("accepted_at")),
        delivery_count: row.get::<_, i32>("delivery_count") as u32,
        erased: row.get("erased"),
        body: bytes(row, "body"),
    }
}

fn delivery_row(row: &Row) -> DeliveryRow {
    let time = |column| row.get::<_, Option<i64>>(column).map(Time);
    DeliveryRow {
        id: DeliveryId {
            event: EventSeq(row.get("event")),
            endpoint: EndpointId(row.get("endpoint")),
        },
        partner: row.get("partner"),
        event_id: row.get("event_id"),
        event_type: row.get("event_type"),
        ordering_key: row.get("ordering_key"),
        accepted_at: Time(row.get("accepted_at")),
        status: Status::from_code(row.get("status")).expect("each status has its own partition"),
        attempt_count: row.get::<_, i32>("attempt_count") as u32,
        cause: row.get::<_, Option<i16>>("cause").and_then(Cause::from_code),
        last_error: row.get("last_error"),
        due_at: time("due_at"),
        finished_at: time("finished_at"),
        holds_line: row.get("holds_line"),
        ever_delivered: row.get("ever_delivered"),
        corrected: row.get("corrected"),
        erased: row.get("erased"),
    }
}
