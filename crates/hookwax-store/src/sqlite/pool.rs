//! Threads that each own a connection, and take jobs from one queue.

use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

use crate::{Error, Result};

type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

pub struct Pool<S> {
    /// `None` tells one thread to end.
    queue: mpsc::Sender<Option<Job<S>>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl<S: Send + 'static> Pool<S> {
    pub fn start(name: &str, states: Vec<S>) -> std::io::Result<Pool<S>> {
        let (queue, jobs) = mpsc::channel::<Option<Job<S>>>();
        let jobs = Arc::new(Mutex::new(jobs));
        let spawn = |mut state: S| {
            let jobs = jobs.clone();
            let next = move || jobs.lock().ok()?.recv().ok()?;
            thread::Builder::new().name(name.into()).spawn(move || {
                while let Some(job) = next() {
                    job(&mut state);
                }
            })
        };
        let threads = states.into_iter().map(spawn).collect::<std::io::Result<_>>()?;
        Ok(Pool { queue, threads: Mutex::new(threads) })
    }

    /// After [`Pool::stop`], the job is dropped.
    pub fn submit(&self, job: impl FnOnce(&mut S) + Send + 'static) {
        let _ = self.queue.send(Some(Box::new(job)));
    }

    /// A job whose caller has gone before its turn is not run.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut S) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.submit(move |state| {
            if !answer.is_closed() {
                let _ = answer.send(job(state));
            }
        });
        answered.await.unwrap_or_else(|_| Err(Error::Unavailable("the database is closed".into())))
    }

    /// Blocks until the jobs queued so far are done and the connections closed.
    pub fn stop(&self) {
        let mut threads = self.threads.lock().expect("stopping does not panic");
        for _ in threads.iter() {
            let _ = self.queue.send(None);
        }
        for thread in threads.drain(..) {
            let _ = thread.join();
        }
    }
}
