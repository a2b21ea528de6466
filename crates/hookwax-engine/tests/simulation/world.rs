//! One run: what its parts share, and its course from the first start to the last check.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use hookwax_core::{Status, Time};
use hookwax_store::memory::Database;
use tokio::time::{Instant, sleep};

use crate::actors;
use crate::dice::Dice;
use crate::plan::{Plan, Planted, STORM};
use crate::process::Process;
use crate::referee::{Referee, Rule};

pub const START: Time = Time(1_800_000_000_000);
/// Beyond the slowest probe, the longest Retry-After and a slow rate limit together.
const TIME_TO_FINISH: Duration = Duration::from_secs(240);

pub struct World {
    pub dice: Arc<Dice>,
    pub plan: Plan,
    pub planted: Option<Planted>,
    pub database: Database,
    /// The process on each node, while it takes requests.
    pub serving: Mutex<Vec<Option<Arc<Process>>>>,
    /// For each receiver, whether it has moved to the new secret.
    pub rotated: Mutex<Vec<bool>>,
    referee: Mutex<Referee>,
    story: Mutex<Story>,
    began: Instant,
    storm_began: OnceLock<Instant>,
}

#[derive(Default, PartialEq)]
pub struct Story {
    pub lines: Vec<Line>,
    /// The first rule that was broken.
    pub broken: Option<(Rule, String)>,
}

#[derive(PartialEq)]
pub struct Line {
    at: Duration,
    pub what: &'static str,
    detail: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:8.3} {}: {}", self.at.as_secs_f64(), self.what, self.detail)
    }
}

impl World {
    pub fn age(&self) -> Duration {
        self.began.elapsed()
    }

    /// The time on a clock that is right.
    pub fn now(&self) -> Time {
        START + self.age()
    }

    pub fn stormy(&self) -> bool {
        self.storm_began.get().is_some_and(|began| began.elapsed() < STORM)
    }

    /// Whether something that happens this often in the storm happens now.
    pub fn strikes(&self, percent: u64) -> bool {
        self.stormy() && self.dice.percent(percent)
    }

    pub fn has(&self, fault: Planted) -> bool {
        self.planted == Some(fault)
    }

    pub fn referee(&self) -> MutexGuard<'_, Referee> {
        self.referee.lock().unwrap()
    }

    pub fn tell(&self, what: &'static str, detail: impl fmt::Display) {
        let mut story = self.story.lock().unwrap();
        if story.broken.is_none() {
            story.lines.push(Line { at: self.age(), what, detail: detail.to_string() });
        }
    }

    pub fn require(&self, rule: Rule, holds: bool, detail: impl FnOnce() -> String) {
        if !holds {
            self.story.lock().unwrap().broken.get_or_insert_with(|| (rule, detail()));
        }
    }

    async fn run(self: &Arc<Self>) {
        self.tell("plan", format_args!("{:?}", self.plan));
        for node in 0..self.plan.nodes {
            Process::start(self, node).await;
        }
        actors::create_endpoints(self).await;
        self.storm_began.set(Instant::now()).unwrap();
        actors::storm(self).await;
        self.tell("calm", "");
        let deadline = self.age() + TIME_TO_FINISH + Duration::from_millis(2 * self.plan.skew_ms);
        while !self.finished() && self.age() < deadline {
            actors::clear_the_way(self).await;
            sleep(Duration::from_secs(2)).await;
        }
        self.referee().judge_the_end(self, &self.database.tables());
    }

    fn finished(&self) -> bool {
        let tables = self.database.tables();
        tables.outbox_is_empty()
            && tables.deliveries.values().all(|it| it.status != Status::Pending)
    }

    async fn until_broken(&self) {
        while self.story.lock().unwrap().broken.is_none() {
            sleep(Duration::from_secs(1)).await;
        }
    }
}

pub fn simulate(seed: u64, planted: Option<Planted>) -> Story {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let dice = Arc::new(Dice::new(seed));
        let plan = Plan::draw(&dice);
        let world = Arc::new(World {
            serving: Mutex::new(vec![None; plan.nodes]),
            rotated: Mutex::new(vec![false; plan.endpoints.len()]),
            dice,
            plan,
            planted,
            database: Database::default(),
            referee: Mutex::default(),
            story: Mutex::default(),
            began: Instant::now(),
            storm_began: OnceLock::new(),
        });
        let stuck = || world.require(Rule::AllFinish, false, || "an operation hangs".into());
        tokio::select! {
            biased;
            () = world.until_broken() => {}
            () = world.run() => {}
            () = sleep(Duration::from_secs(3600)) => stuck(),
        }
        world.serving.lock().unwrap().drain(..).flatten().for_each(|process| process.kill());
        std::mem::take(&mut *world.story.lock().unwrap())
    })
}
