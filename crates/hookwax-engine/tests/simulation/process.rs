//! One life of one node: an engine with a clock of its own, whose tasks can be frozen and killed.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hookwax_core::Time;
use hookwax_engine::{Clock, Engine, Parts, Scheduler, Settings};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use crate::link::DatabaseLink;
use crate::receiver::Network;
use crate::referee::Rule;
use crate::world::World;

pub const MASTER_KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
/// On a paused clock, a task that never waits would stop time.
const MAX_POLLS_AT_ONE_INSTANT: u32 = 20_000;

pub struct Process {
    pub world: Arc<World>,
    pub name: String,
    pub skew_ms: i64,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    engine: Option<Engine>,
    tasks: Vec<AbortHandle>,
    /// While it is frozen, the tasks that would have run.
    frozen: Option<Vec<Waker>>,
    cut_off: bool,
    polls: (Duration, u32),
}

impl Process {
    /// Like a supervisor, it tries until the start succeeds.
    pub async fn start(world: &Arc<World>, node: usize) {
        loop {
            let skew = world.plan.skew_ms;
            let process = Arc::new(Process {
                world: world.clone(),
                name: format!("n{node}@{}", world.age().as_millis()),
                skew_ms: world.dice.roll(0..2 * skew + 1) as i64 - skew as i64,
                state: Arc::default(),
            });
            world.tell("start", format_args!("{}, {} ms off", process.name, process.skew_ms));
            let mut settings = Settings::new(MASTER_KEY.parse().unwrap(), "operator-key".into());
            settings.node_name = process.name.clone();
            if let Ok(engine) = Engine::start(process.parts(), settings).await {
                process.state.lock().unwrap().engine = Some(engine);
                world.serving.lock().unwrap()[node] = Some(process);
                return;
            }
            process.kill();
            sleep(Duration::from_millis(200)).await;
        }
    }

    fn parts(self: &Arc<Self>) -> Parts {
        let (database, link) = (&self.world.database, Arc::new(DatabaseLink(self.clone())));
        let store =
            if self.world.plan.shared { database.shared(link) } else { database.alone(link) };
        Parts {
            clock: self.clone(),
            scheduler: self.clone(),
            random: self.world.dice.clone(),
            ..Parts::new(Arc::new(store), Arc::new(Network(self.clone())))
        }
    }

    /// Runs a request inside the process. There is no answer if it dies first.
    pub async fn serve<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        request: impl FnOnce(Engine) -> F,
    ) -> Option<T> {
        let request = request(self.state.lock().unwrap().engine.clone()?);
        let (answer, answered) = oneshot::channel();
        self.spawn(Box::pin(async { drop(answer.send(request.await)) }));
        answered.await.ok()
    }

    pub fn kill(&self) {
        let state = std::mem::take(&mut *self.state.lock().unwrap());
        state.tasks.iter().for_each(AbortHandle::abort);
    }

    /// No task runs, but every clock does.
    pub async fn freeze(&self, duration: Duration) {
        self.state.lock().unwrap().frozen = Some(Vec::new());
        sleep(duration).await;
        self.world.tell("thaw", &self.name);
        let waiting = self.state.lock().unwrap().frozen.take();
        waiting.into_iter().flatten().for_each(Waker::wake);
    }

    pub async fn cut_off(&self, duration: Duration) {
        self.state.lock().unwrap().cut_off = true;
        sleep(duration).await;
        self.state.lock().unwrap().cut_off = false;
    }

    pub fn is_cut_off(&self) -> bool {
        self.state.lock().unwrap().cut_off
    }
}

impl State {
    fn may_run(&mut self, world: &World, context: &Context) -> bool {
        let now = world.age();
        self.polls = (now, if self.polls.0 == now { self.polls.1 + 1 } else { 0 });
        let spins = self.polls.1 > MAX_POLLS_AT_ONE_INSTANT;
        world.require(Rule::TasksBehave, !spins, || "a task spins".into());
        if let Some(waiting) = &mut self.frozen {
            waiting.push(context.waker().clone());
            return false;
        }
        // Letting others go first varies the order, as several threads would.
        let yields = world.dice.percent(10);
        if yields {
            context.waker().wake_by_ref();
        }
        !yields && !spins
    }
}

impl Scheduler for Process {
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        let (world, state) = (self.world.clone(), self.state.clone());
        let mut task = AssertUnwindSafe(task).catch_unwind();
        let running = tokio::spawn(poll_fn(move |context| {
            if !state.lock().unwrap().may_run(&world, context) {
                return Poll::Pending;
            }
            task.poll_unpin(context).map(|ended| {
                world.require(Rule::TasksBehave, ended.is_ok(), || "a task panicked".into());
            })
        }));
        self.state.lock().unwrap().tasks.push(running.abort_handle());
    }
}

impl Clock for Process {
    fn now(&self) -> Time {
        Time(self.world.now().0 + self.skew_ms)
    }
}
