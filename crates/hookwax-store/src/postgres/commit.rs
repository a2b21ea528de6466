//! The group commit: one call, and a further one for duplicates or a race with another node.

use std::collections::BTreeSet;

use hookwax_core::{EventSeq, Status};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::args::{Args, args};
use super::attempts::{Packed, pack};
use super::calls::Connections;
use super::intake::{Holder, Place, Plan, Taken, key};
use super::{endpoint_or_zero, notes};
use crate::{AlertNote, Commit, Committed, Error, NewEvent, Next, Outcome, Result};

/// Another node stored one of the ids first, or locked rows in another order.
const RACES: [SqlState; 2] = [SqlState::UNIQUE_VIOLATION, SqlState::T_R_DEADLOCK_DETECTED];

pub async fn commit(connections: &Connections, commit: &Commit) -> Result<Committed> {
    let packed: Vec<_> = commit.outcomes.iter().map(|outcome| pack(&outcome.attempts)).collect();
    let version = (!commit.batches.is_empty()).then_some(commit.config_version as i64);
    let mut taken = Taken::new();
    // With no other commit beside it, nothing can race with it again.
    let mut alone = false;
    loop {
        let plan = Plan::new(&commit.batches, &taken);
        let mut sorted: Vec<_> = plan.new.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by_key(|(event, _)| key(event));
        let asked: Vec<_> = sorted.iter().map(|e| e.0).chain(plan.unchecked.clone()).collect();

        let args = args().one(commit.now.0).one(version).one(alone);
        let args = args.each(&asked, |e| &*e.partner).each(&asked, |e| &*e.event_id);
        let args = with_deliveries(with_events(args, &sorted), &plan.new);
        let args = with_outcomes(args, &commit.outcomes, &packed);
        let args = with_alerts(args, commit, &plan.new);
        let row = match connections.try_call("group_commit", &args).await? {
            Err(error) if !alone && error.code().is_some_and(|code| RACES.contains(code)) => {
                alone = true;
                continue;
            }
            answer => answer?.remove(0),
        };

        if row.get("stale") {
            return Err(Error::Stale);
        }
        if let Some(places) = row.get::<_, Option<Vec<i32>>>("taken_place") {
            taken.extend(places.iter().map(|place| key(asked[*place as usize])).zip(holders(&row)));
            continue;
        }
        let Some(unapplied) = row.get::<_, Option<Vec<i32>>>("unapplied") else {
            alone = true;
            continue;
        };
        let mut applied = vec![true; commit.outcomes.len()];
        unapplied.iter().for_each(|place| applied[*place as usize - 1] = false);
        let first_seq: Option<i64> = row.get("first_seq");
        return Ok(Committed { batches: plan.results(first_seq.unwrap_or(0)), applied });
    }
}

fn holders(row: &Row) -> impl Iterator<Item = Holder> {
    let seqs: Vec<i64> = row.get("taken_seq");
    let fingerprints: Vec<&[u8]> = row.get("taken_fingerprint");
    let deliveries: Vec<i32> = row.get("taken_deliveries");
    (0..seqs.len()).map(move |i| Holder {
        place: Place::Stored(EventSeq(seqs[i])),
        fingerprint: fingerprints[i].try_into().unwrap_or_default(),
        deliveries: deliveries[i] as u32,
    })
}

fn with_events<'a>(args: Args<'a>, events: &[(&'a NewEvent, i32)]) -> Args<'a> {
    args.each(events, |(_, place)| *place)
        .each(events, |(e, _)| &*e.event_type)
        .each(events, |(e, _)| e.ordering_key.as_deref())
        .each(events, |(e, _)| e.traceparent.as_deref())
        .each(events, |(e, _)| &e.fingerprint[..])
        .each(events, |(e, _)| &e.body[..])
        .each(events, |(e, _)| e.deliveries.len() as i32)
}

fn with_deliveries<'a>(args: Args<'a>, events: &[&'a NewEvent]) -> Args<'a> {
    let deliveries: Vec<_> = (events.iter().zip(0..))
        .flat_map(|(event, place)| event.deliveries.iter().map(move |d| (d, place)))
        .collect();
    args.each(&deliveries, |(_, place)| -> i32 { *place })
        .each(&deliveries, |(d, _)| d.endpoint.0)
        .each(&deliveries, |(d, _)| d.line.as_deref())
        .each(&deliveries, |(d, _)| d.fault.as_deref())
}

fn with_outcomes<'a>(args: Args<'a>, outcomes: &'a [Outcome], packed: &'a [Packed]) -> Args<'a> {
    let mut leases = BTreeSet::new();
    for outcome in outcomes {
        leases.insert((outcome.delivery.endpoint.shard(), outcome.epoch));
    }
    args.each(outcomes, |o| o.delivery.event.0)
        .each(outcomes, |o| o.delivery.endpoint.0)
        .each(outcomes, |o| o.generation as i32)
        .each(outcomes, |o| o.step as i32)
        .each(outcomes, |o| o.epoch)
        .each(outcomes, |o| i32::from(o.counts))
        .each(outcomes, |o| o.trips)
        .each(outcomes, |o| match o.next {
            Next::Delivered => Status::Delivered.code(),
            Next::Retry { .. } => Status::Pending.code(),
            Next::Dead { .. } => Status::Dead.code(),
        })
        .each(outcomes, |o| if let Next::Retry { due_at } = o.next { Some(due_at.0) } else { None })
        .each(outcomes, |o| o.next == Next::Dead { holds_line: true })
        .each(outcomes, |o| o.failure.as_ref().map(|(cause, _)| cause.code()))
        .each(outcomes, |o| o.failure.as_ref().map(|(_, error)| error.as_str()))
        .each(packed, |p| &p.attempts[..])
        .each(packed, |p| &p.responses[..])
        .each(&leases, |(shard, _)| i16::from(*shard))
        .each(&leases, |(_, epoch)| *epoch)
}

fn with_alerts<'a>(args: Args<'a>, commit: &'a Commit, events: &[&'a NewEvent]) -> Args<'a> {
    let of_events = events.iter().filter_map(|event| Some((event.alert.as_ref()?, 0)));
    let of_outcomes = (commit.outcomes.iter().zip(1..))
        .flat_map(|(outcome, place)| outcome.alerts.iter().map(move |note| (note, place)));
    let (raised, places): (Vec<&AlertNote>, Vec<i32>) = of_events.chain(of_outcomes).unzip();
    let sent = &commit.alerts_sent;
    notes(args, raised)
        .each(places, |place| place)
        .each(sent, |alert| alert.note.kind.code())
        .each(sent, |alert| endpoint_or_zero(alert.note.endpoint))
        .each(sent, |alert| alert.serial)
        .each(sent, |alert| alert.count as i64)
}
