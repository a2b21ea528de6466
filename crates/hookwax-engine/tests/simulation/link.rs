//! A process's way to the database: slow, lossy, and watched by the referee.

use std::sync::Arc;

use async_trait::async_trait;
use hookwax_core::{Status, Time};
use hookwax_store::memory::{Leg, Link, Tables};
use hookwax_store::{Commit, Committed, Error, Next, Result};
use tokio::time::sleep;

use crate::plan::Planted;
use crate::process::Process;

pub struct DatabaseLink(pub Arc<Process>);

#[async_trait]
impl Link for DatabaseLink {
    async fn travel(&self, leg: Leg) -> Result<()> {
        let Process { world, name, .. } = &*self.0;
        let slow = world.strikes(world.plan.slow_calls);
        let delay = world.dice.millis(if slow { 50..2500 } else { 0..4 });
        if !delay.is_zero() {
            sleep(delay).await;
        }
        if self.0.is_cut_off() || world.strikes(world.plan.failing_calls) {
            world.tell(if leg == Leg::There { "call fails" } else { "answer lost" }, name);
            return Err(Error::Unavailable("the connection broke".into()));
        }
        Ok(())
    }

    fn commit(&self, tables: &mut Tables, commit: &Commit) -> Result<Committed> {
        let Process { world, name, .. } = &*self.0;
        let touched = commit.outcomes.iter().map(|it| tables.deliveries[&it.delivery].clone());
        let before = Vec::from_iter(touched);
        let committed = match world.planted {
            Some(fault) => commit_badly(fault, tables, commit.clone()),
            None => tables.commit(commit),
        };
        let committed = committed.inspect_err(|_| world.tell("stale routing", name))?;
        for ((outcome, before), &applied) in
            commit.outcomes.iter().zip(&before).zip(&committed.applied)
        {
            world.referee().judge_outcome(&self.0, tables, outcome, before, applied);
        }
        Ok(committed)
    }

    fn carries_hint(&self) -> bool {
        let Process { world, name, .. } = &*self.0;
        let lost = world.dice.percent(world.plan.lost_hints);
        if lost {
            world.tell("hint lost", name);
        }
        !lost
    }
}

fn commit_badly(fault: Planted, tables: &mut Tables, mut commit: Commit) -> Result<Committed> {
    for outcome in &mut commit.outcomes {
        let stored = tables.deliveries.get_mut(&outcome.delivery).unwrap();
        match (fault, &mut outcome.next) {
            (Planted::NeverRetries, Next::Retry { due_at }) => *due_at = Time(i64::MAX),
            (Planted::ForgetsBudget, _) => stored.budget_used = 0,
            (Planted::LateOutcomesWin, _) if stored.status == Status::Discarded => {
                (stored.status, stored.generation) = (Status::Pending, outcome.generation);
            }
            _ => {}
        }
    }
    if fault == Planted::IgnoresLines {
        let events = commit.batches.iter_mut().flatten();
        events.flat_map(|event| &mut event.deliveries).for_each(|delivery| delivery.line = None);
    }
    let committed = tables.commit(&commit);
    match fault {
        Planted::TripsEverything => tables.deliveries.values_mut().for_each(|it| it.tripped = true),
        // Only events that no lane will miss, so that nothing but the last check can tell.
        Planted::LosesCommits => tables.events.retain(|_, it| !it.new.deliveries.is_empty()),
        _ => {}
    }
    committed
}
