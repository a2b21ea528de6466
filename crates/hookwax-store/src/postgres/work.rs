//! Pending deliveries, as lanes read them and operators change them.

use hookwax_core::{DeliveryId, EventSeq, Time};

use super::args::args;
use super::calls::Connections;
use super::{actions, bytes, size};
use crate::{Change, DuePage, DueQuery, Result, Revision, Work};

pub async fn due(connections: &Connections, query: &DueQuery) -> Result<DuePage> {
    let args = (args().one(query.endpoint.0).one(query.now.0))
        .each(&query.skip, |event| event.0)
        .one(i64::from(query.limit))
        .one(size(query.max_bytes))
        .one(query.untripped_first);
    let mut page = DuePage::default();
    for row in connections.call_for_rows("due", args).await? {
        let Some(event) = row.get(1) else {
            page.next_due = Some(Time(row.get(0)));
            continue;
        };
        let number = |column: usize| row.get::<_, i32>(column) as u32;
        page.work.push(Work {
            event: EventSeq(event),
            event_id: row.get(2),
            body: bytes(&row, "body").unwrap_or_default(),
            traceparent: row.get(4),
            generation: number(5),
            step: number(6),
            budget_used: number(7),
            attempt_count: number(8),
            tripped: row.get(9),
            in_line: row.get(10),
            fault: row.get(11),
        });
    }
    Ok(page)
}

pub async fn revise(connections: &Connections, revision: &Revision) -> Result<Vec<DeliveryId>> {
    let targets = &revision.targets;
    let (replaying, body, reason) = match &revision.change {
        Change::Replay { body } => (true, body.as_deref(), None),
        Change::Discard { reason } => (false, None, reason.as_deref()),
    };
    let args = (args().one(revision.now.0))
        .each(targets, |target| target.delivery.event.0)
        .each(targets, |target| target.delivery.endpoint.0)
        .each(targets, |target| target.status.code())
        .each(targets, |target| target.line.as_deref());
    let args = actions(args.one(replaying).one(body).one(reason), revision.audit.as_slice());
    let changed: Vec<i32> = connections.call("revise", args).await?.get(0);
    Ok(changed.into_iter().map(|place| targets[place as usize - 1].delivery).collect())
}
