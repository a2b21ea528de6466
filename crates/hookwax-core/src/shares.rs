//! How nodes divide the shards.

use crate::SHARDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rebalance {
    Keep,
    Acquire(usize),
    Release(usize),
}

/// Each node aims at the same share, rounded up so that no shard is left without an owner.
pub fn rebalance(held: usize, live_nodes: usize, free: usize) -> Rebalance {
    let share = SHARDS.div_ceil(live_nodes.max(1));
    if held > share {
        Rebalance::Release(held - share)
    } else if held < share && free > 0 {
        Rebalance::Acquire(free.min(share - held))
    } else {
        Rebalance::Keep
    }
}
