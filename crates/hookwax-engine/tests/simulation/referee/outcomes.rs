//! The rules for each outcome that reaches the database.

use hookwax_core::Status;
use hookwax_store::Outcome;
use hookwax_store::memory::{Delivery, Tables};

use super::{Referee, Rule};
use crate::process::Process;

impl Referee {
    pub fn judge_outcome(
        &mut self,
        process: &Process,
        tables: &Tables,
        outcome: &Outcome,
        before: &Delivery,
        applied: bool,
    ) {
        let (world, id) = (&process.world, outcome.delivery);
        let (after, plan) =
            (&tables.deliveries[&id], &world.plan.endpoints[self.index(id.endpoint)]);
        let Outcome { generation, step, next, .. } = outcome;
        let detail = format!("{} by {}, {generation}.{step} {next:?}", self.name(id), process.name);
        let what = match after.status {
            _ if outcome.epoch != tables.epoch(id.endpoint.shard()) => "fenced",
            _ if !applied => "late outcome",
            Status::Pending if !outcome.counts => "probe",
            status => status.as_str(),
        };
        world.tell(what, &detail);
        let require = |rule, holds| world.require(rule, holds, || detail.clone());
        require(
            Rule::FinishedStaysSo,
            before.status == Status::Pending || after.status == before.status,
        );
        if !applied {
            return;
        }
        if outcome.attempts.len() > 1 && outcome.attempts[0].status_code == Some(401) {
            world.tell("old secret", &detail);
        }

        let record = self.records.entry(id).or_default();
        let counted = record.attempts_counted.entry(*generation).or_default();
        *counted += u32::from(outcome.counts);
        require(Rule::Budget, *counted <= plan.max_attempts);
        require(Rule::DeliveredArrived, after.status != Status::Delivered || record.arrived);
        let hopeless = record.refused_for_good || *counted == plan.max_attempts;
        require(Rule::DeadForCause, after.status != Status::Dead || hopeless);
        if after.status != Status::Pending {
            record.finished_by = Some((process.name.clone(), *generation));
        }
        if let Some(wait) = record.wait.as_mut().filter(|wait| wait.tenure.0 == process.name) {
            wait.saved = true;
        }
    }
}
