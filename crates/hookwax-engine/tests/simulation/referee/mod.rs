//! Holds the run against the rules, from what receivers saw and what the database holds. It asks
//! the engine nothing.

mod outcomes;
mod visits;

use std::collections::{BTreeMap, BTreeSet};

use hookwax_core::{DeliveryId, EndpointId, Status};
use hookwax_store::memory::Tables;
use serde_json::Value;
pub use visits::Visit;

use crate::plan::Temper;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Each accepted event is stored once, with a delivery for each endpoint that subscribes.
    NothingLost,
    /// Once the storm is over, no delivery stays pending.
    AllFinish,
    /// Delivered means that the receiver answered 2xx to this event's own data.
    DeliveredArrived,
    /// A dead letter was refused for good or used up its attempts. A 401 in a rotation is neither.
    DeadForCause,
    /// Only an operator discards.
    DiscardedOnRequest,
    /// No outcome changes a finished delivery, and who finished it does not send it again.
    FinishedStaysSo,
    Budget,
    /// An outage costs no more than the few dead letters that open the breaker.
    Breaker,
    Order,
    MaxInFlight,
    RateLimit,
    RetryAfter,
    OnlyOwnerSends,
    /// None panics or spins.
    TasksBehave,
}

/// One process's time as the owner of an endpoint: its name, the lease's epoch, and the endpoint.
/// What a lane knows of pace, window and a 429 lasts this long.
type Tenure = (String, i64, EndpointId);

#[derive(Default)]
pub struct Referee {
    /// In the order of the plan.
    pub endpoints: Vec<EndpointId>,
    pub accepted: Vec<Value>,
    /// What the operator asked for, whether or not it was done.
    pub replayed: BTreeSet<DeliveryId>,
    pub discarded: BTreeSet<DeliveryId>,
    pub deleted: BTreeSet<EndpointId>,
    pub resumes: usize,
    lanes: BTreeMap<Tenure, visits::Lane>,
    records: BTreeMap<DeliveryId, Record>,
    resendable: visits::Resendable,
}

/// What the referee has seen of one delivery.
#[derive(Default)]
struct Record {
    arrived: bool,
    refused_for_good: bool,
    wait: Option<visits::Wait>,
    /// By generation.
    attempts_counted: BTreeMap<u32, u32>,
    /// The process, and the generation that it finished.
    finished_by: Option<(String, u32)>,
}

/// The fifth delivery that fails opens the breaker.
const DEAD_BEFORE_BREAKER: usize = 4;

impl Referee {
    fn index(&self, endpoint: EndpointId) -> usize {
        self.endpoints.iter().position(|&id| id == endpoint).unwrap()
    }

    pub fn name(&self, id: DeliveryId) -> String {
        format!("{}>{}", id.event.0, self.index(id.endpoint))
    }

    pub fn judge_the_end(&self, world: &World, tables: &Tables) {
        for event in &self.accepted {
            let id = &event["event_id"];
            let stored =
                Vec::from_iter(tables.events.iter().filter(|(_, it)| *id == it.new.event_id));
            let &[(&seq, _)] = &stored[..] else {
                let detail = || format!("{id} is stored {} times", stored.len());
                return world.require(Rule::NothingLost, false, detail);
            };
            for (plan, &endpoint) in world.plan.endpoints.iter().zip(&self.endpoints) {
                let wanted = plan.event_types.iter().any(|name| event["event_type"] == *name);
                let routed = tables.deliveries.contains_key(&DeliveryId { event: seq, endpoint });
                let right = routed == wanted || wanted && self.deleted.contains(&endpoint);
                world.require(Rule::NothingLost, right, || format!("{id} is misrouted"));
            }
        }
        for (&id, it) in &tables.deliveries {
            let detail = || format!("{} is {}, due {:?}", self.name(id), it.status, it.due_at);
            world.require(Rule::AllFinish, it.status != Status::Pending, detail);
            let asked = self.discarded.contains(&id) || self.deleted.contains(&id.endpoint);
            world.require(
                Rule::DiscardedOnRequest,
                it.status != Status::Discarded || asked,
                detail,
            );
        }
        for (plan, &endpoint) in world.plan.endpoints.iter().zip(&self.endpoints) {
            if plan.breaker && matches!(plan.temper, Temper::Down(_)) {
                // The count toward opening starts anew with each owner, and on resuming.
                let counts = self.lanes.keys().filter(|it| it.2 == endpoint).count() + self.resumes;
                let its = tables.deliveries.iter().filter(|(id, _)| id.endpoint == endpoint);
                let dead = its.filter(|(_, it)| it.status == Status::Dead).count();
                let detail = || format!("an outage of {endpoint} made {dead} dead letters");
                world.require(Rule::Breaker, dead <= DEAD_BEFORE_BREAKER * counts, detail);
            }
        }
    }
}
