//! The receivers, as a process's transport finds them. No socket is opened.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use hookwax_core::Cause;
use hookwax_core::answer::Failure;
use hookwax_engine::transport::{Client, Profile, SendError, Transport};
use hookwax_signature::Verifier;
use http::{Request, Response};
use tokio::time::sleep;

use crate::plan::{NEW_SECRET, OLD_SECRET, Planted, Temper};
use crate::process::Process;
use crate::referee::Visit;
use crate::world::World;

#[derive(Clone)]
pub struct Network(pub Arc<Process>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Status(u16),
    RetryAfter(u16, Duration),
    Broken,
    StaleConnection,
    /// The sender's own machine has no socket to spare.
    Shortage,
}

#[async_trait]
impl Transport for Network {
    fn client(&self, _: Profile<'_>) -> Result<Arc<dyn Client>, String> {
        Ok(Arc::new(self.clone()))
    }

    async fn resolve(&self, _: &str) -> Result<Vec<IpAddr>, String> {
        Err("there is no DNS here".into())
    }
}

#[async_trait]
impl Client for Network {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, SendError> {
        let world = &self.0.world;
        if world.has(Planted::SendsLate) {
            sleep(Duration::from_secs(1)).await;
        }
        let answer = match world.planted {
            Some(Planted::SendsTwice) => {
                futures_util::join!(self.visit(&request), self.visit(&request)).0
            }
            _ => self.visit(&request).await,
        };
        let response = Response::builder();
        let failure = || Failure::new(Cause::Connection, "the connection was reset");
        let response = match answer {
            Answer::Broken if world.has(Planted::ForgesSuccess) => response.status(200),
            Answer::Status(401) if world.has(Planted::ForgesRefusal) => response.status(400),
            Answer::RetryAfter(code, _) if world.has(Planted::HidesRetryAfter) => {
                response.status(code)
            }
            Answer::RetryAfter(code, wait) => {
                response.status(code).header("retry-after", wait.as_secs())
            }
            Answer::Status(code) => response.status(code),
            Answer::Broken => return Err(SendError::Failed(failure())),
            Answer::StaleConnection => return Err(SendError::StaleConnection(failure())),
            Answer::Shortage => return Err(SendError::Shortage("too many open files".into())),
        };
        Ok(response.body(Bytes::new()).unwrap())
    }
}

/// Ends the visit also when the sender gives up or dies.
struct Underway<'a> {
    process: &'a Process,
    visit: Visit,
    heard: Option<Answer>,
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.process.world.referee().visit_ends(self.process, &self.visit, self.heard);
        }
    }
}

impl Network {
    async fn visit(&self, request: &Request<Bytes>) -> Answer {
        let (process, world) = (&*self.0, &self.0.world);
        let index: usize = request.uri().path()[1..].parse().unwrap();
        let (answer, delay) = decide(world, index, request);
        let visit = world.referee().visit_begins(process, index, request, answer);
        let mut underway = Underway { process, visit, heard: None };
        sleep(delay).await;
        *underway.heard.insert(answer)
    }
}

/// Receivers are lenient about timestamps, so that a skewed node's requests still count.
fn is_signed_with(secret: &str, world: &World, request: &Request<Bytes>) -> bool {
    let signed = hookwax_signature::Request {
        method: "POST",
        path: request.uri().path(),
        headers: request.headers().iter().collect(),
        body: request.body(),
    };
    let verifier = Verifier::new([secret]).unwrap().with_tolerance(3600);
    verifier.verify(&signed, world.now().unix_seconds() as u64).is_ok()
}

fn decide(world: &World, index: usize, request: &Request<Bytes>) -> (Answer, Duration) {
    let (dice, steady) = (&world.dice, Duration::from_millis(10));
    let secret = if world.rotated.lock().unwrap()[index] { NEW_SECRET } else { OLD_SECRET };
    match &world.plan.endpoints[index].temper {
        Temper::Down(outage) if outage.contains(&world.age()) => (Answer::Status(503), steady),
        _ if !is_signed_with(secret, world, request) => (Answer::Status(401), steady),
        Temper::Down(_) => (Answer::Status(200), steady),
        Temper::Unruly(share) if world.strikes(*share) => {
            let wait = Duration::from_secs(dice.roll(1..8));
            let answer = match dice.roll(0..20) {
                0..=3 => Answer::Status(dice.pick(&[408, 429, 500, 503])),
                4..=7 => Answer::RetryAfter(dice.pick(&[429, 503]), wait),
                8..=9 => Answer::Broken,
                10..=11 => Answer::StaleConnection,
                12 => Answer::Shortage,
                13..=15 => Answer::Status(dice.pick(&[302, 400, 400, 404, 404, 410])),
                // It does the work, but the sender may have given up by then.
                _ => return (Answer::Status(200), dice.millis(1500..5000)),
            };
            (answer, dice.millis(1..200))
        }
        Temper::Unruly(_) => (Answer::Status(200), dice.millis(1..200)),
    }
}
