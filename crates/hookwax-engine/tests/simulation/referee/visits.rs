//! The rules for each request that reaches a receiver.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use hookwax_core::{DeliveryId, Status};
use hookwax_store::memory::Tables;
use http::Request;

use super::{Referee, Rule, Tenure};
use crate::plan::EndpointPlan;
use crate::process::Process;
use crate::receiver::Answer;

/// A lane may make up for timers that fire this much late.
const PACE_SLACK: Duration = Duration::from_millis(3);

pub struct Visit {
    delivery: DeliveryId,
    tenure: Tenure,
}

#[derive(Default)]
pub struct Lane {
    in_flight: usize,
    last_start: Option<Duration>,
    /// From and until when each 429 holds the whole endpoint.
    holds: Vec<(Duration, Duration)>,
}

/// A Retry-After that a sender has heard.
pub struct Wait {
    pub tenure: Tenure,
    /// The outcome is in the database, so it binds other processes too.
    pub saved: bool,
    until: Duration,
    skew_ms: i64,
}

/// Requests that were just answered in a way that lets their attempt send another at once.
pub type Resendable = BTreeSet<(Duration, DeliveryId, Tenure)>;

impl Referee {
    pub fn visit_begins(
        &mut self,
        process: &Process,
        index: usize,
        request: &Request<Bytes>,
        answer: Answer,
    ) -> Visit {
        let (world, now) = (&process.world, process.world.age());
        let (tables, plan) = (world.database.tables(), &world.plan.endpoints[index]);
        let event_id = request.headers()["idempotency-key"].to_str().unwrap();
        let (&event, stored) =
            tables.events.iter().find(|it| it.1.new.event_id == event_id).unwrap();
        let endpoint = self.endpoints[index];
        let delivery = DeliveryId { event, endpoint };
        let detail = format!("{} by {}, answer {answer:?}", self.name(delivery), process.name);
        world.tell("request", &detail);
        let require = |rule, holds| world.require(rule, holds, || detail.clone());

        let resent = (self.resendable.iter())
            .find(|(at, id, tenure)| (*at, *id, &tenure.0) == (now, delivery, &process.name));
        let resent = resent.map(|(_, _, tenure)| tenure.clone());
        let is_new_attempt = resent.is_none();
        let tenure =
            resent.unwrap_or((process.name.clone(), tables.epoch(endpoint.shard()), endpoint));
        require(Rule::Order, !self.overtakes(&tables, plan, delivery));
        let lane = self.lanes.entry(tenure.clone()).or_default();
        let record = self.records.entry(delivery).or_default();
        lane.in_flight += 1;
        require(Rule::MaxInFlight, lane.in_flight <= plan.max_in_flight);
        record.arrived |= answer == Answer::Status(200) && stored.new.body == request.body();
        record.refused_for_good |= matches!(answer, Answer::Status(302 | 400 | 404 | 410));

        if is_new_attempt {
            let owner = tables.owner(endpoint.shard()).map(|node| &node.name);
            require(Rule::OnlyOwnerSends, !world.plan.shared || owner == Some(&process.name));
            let this = (process.name.clone(), tables.deliveries[&delivery].generation);
            require(Rule::FinishedStaysSo, record.finished_by != Some(this));
            if let (Some(last), Some(rate)) = (lane.last_start.replace(now), plan.rate_limit) {
                require(Rule::RateLimit, now - last + PACE_SLACK >= Duration::from_secs(1) / rate);
            }
            require(Rule::RetryAfter, !lane.holds.iter().any(|&(from, to)| from < now && now < to));
            if let Some(wait) = record.wait.take().filter(|it| it.saved || it.tenure == tenure) {
                let ahead = Duration::from_millis((process.skew_ms - wait.skew_ms).max(0) as u64);
                let waited = now + ahead >= wait.until;
                require(Rule::RetryAfter, waited || self.replayed.contains(&delivery));
            }
        }
        Visit { delivery, tenure }
    }

    /// `heard` is the answer, unless the sender gave up or died first.
    pub fn visit_ends(&mut self, process: &Process, visit: &Visit, heard: Option<Answer>) {
        let (now, Visit { delivery, tenure }) = (process.world.age(), visit);
        let lane = self.lanes.get_mut(tenure).unwrap();
        lane.in_flight -= 1;
        match heard {
            Some(Answer::RetryAfter(status, wait)) => {
                lane.holds.extend((status == 429).then_some((now, now + wait)));
                let (tenure, skew_ms) = (tenure.clone(), process.skew_ms);
                let wait = Wait { tenure, saved: false, until: now + wait, skew_ms };
                self.records.entry(*delivery).or_default().wait = Some(wait);
            }
            Some(Answer::Status(401) | Answer::StaleConnection) => {
                self.resendable.retain(|(at, ..)| *at == now);
                self.resendable.insert((now, *delivery, tenure.clone()));
            }
            _ => {}
        }
    }

    /// Whether an earlier event with the same key has yet to get out of this one's way.
    fn overtakes(&self, tables: &Tables, plan: &EndpointPlan, id: DeliveryId) -> bool {
        let key = |id: &DeliveryId| &tables.events[&id.event].new.ordering_key;
        plan.ordered
            && tables.deliveries.range(..id).any(|(earlier, it)| {
                let open =
                    it.status == Status::Pending || it.status == Status::Dead && !plan.skip_dead;
                open && earlier.endpoint == id.endpoint
                    && key(earlier) == key(&id)
                    && !self.replayed.contains(earlier)
            })
    }
}
