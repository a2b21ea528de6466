//! What a lane does with a finished attempt: learn from it, log it, and have it written.

use std::time::Duration;

use hookwax_core::alert::{AlertKind, RESERVED_PREFIX};
use hookwax_core::event::Envelope;
use hookwax_core::lane::{DISABLE_AFTER, Next, Step, Tried, Which, Window, next_step};
use hookwax_core::{Cause, DeliveryId, Time};
use hookwax_store::{AlertNote, Outcome, Work};

use super::flow::{SLOW, Standing};
use super::lane::Lane;
use super::launch::{Launch, may_be_outdated};
use crate::sender::{Report, Shortage, Target};

const PAUSE_AFTER_SHORTAGE: Duration = Duration::from_millis(250);

impl Lane {
    pub(super) fn finish(&mut self, launch: Launch, report: Result<Report, Shortage>) {
        let Launch { work, ticket, target, epoch, as_probe, .. } = launch;
        let now = self.engine.now();
        self.flights.end(work.event, now);
        self.backlog.sent(&work);
        let mut report = match report {
            Ok(report) => report,
            Err(Shortage(cause)) => return self.try_later(&work, &cause, now),
        };
        let suspect = report.result.as_ref().is_err_and(may_be_outdated);
        if suspect {
            self.reload();
        }
        let current = target.endpoint.sealed == self.flow.entry.sealed;
        if let Err(failure) = &mut report.result {
            failure.retryable |= suspect && !current;
        }
        let was_probing = self.flow.probing();
        let tried = Tried {
            budget_used: work.budget_used,
            tripped: work.tripped,
            in_line: work.in_line,
            as_probe,
        };
        let (result, random) = (report.result.as_ref().copied(), self.engine.random.number());
        let step = next_step(&self.flow.entry, &mut self.flow.breaker, tried, result, now, random);
        self.adjust_flow(&report, &step, was_probing);
        if report.result.is_ok() && current {
            self.secret_worked(&target, report.secret, now);
        }
        // A failing alert raises no alert, or a broken alert receiver would feed itself.
        let own_event = report.result.is_err() && is_own_event(&work);
        if report.result.is_err() {
            self.upkeep.quiet = own_event;
            self.consider_disabling(&step, as_probe, now);
        }
        if work.in_line {
            self.backlog.read_again_after(work.event);
        }

        let delivery = DeliveryId { event: work.event, endpoint: self.flow.entry.id };
        log(delivery, &work, &report, &step);
        report.requests.iter_mut().for_each(|request| request.probe = !step.counts);
        let outcome = Outcome {
            delivery,
            generation: work.generation,
            step: work.step + 1,
            epoch,
            attempts: report.requests,
            counts: step.counts,
            trips: step.trips,
            next: step.next,
            failure: report.result.err().map(|failure| (failure.cause, failure.message)),
            alerts: if own_event { Vec::new() } else { alerts(delivery, step.next) },
        };
        if step.disable {
            self.upkeep.deferred.push((outcome, ticket));
        } else {
            self.engine.writer.record(outcome, ticket);
        }
    }

    fn try_later(&mut self, work: &Work, cause: &str, now: Time) {
        tracing::warn!(endpoint = %self.flow.entry.id, cause, "short of resources; no attempt is used up");
        self.flow.held_until = self.flow.held_until.max(now + PAUSE_AFTER_SHORTAGE);
        self.flow.window.shrink();
        self.backlog.read_again_after(work.event);
        self.backlog.release(work.event);
    }

    fn adjust_flow(&mut self, report: &Report, step: &Step, was_probing: bool) {
        let Some(last) = report.requests.last() else { return };
        let flow = &mut self.flow;
        match &report.result {
            Ok(()) if was_probing => flow.window = Window::after_outage(),
            Ok(()) => flow.window.grow(flow.entry.settings.max_in_flight),
            Err(failure) if failure.overloaded => flow.window.shrink(),
            Err(_) => {}
        }
        flow.held_until = flow.held_until.max(step.hold_until.unwrap_or_default());
        let slow = u128::from(last.duration_ms) >= SLOW.as_millis()
            || report.result.as_ref().is_err_and(|failure| failure.cause == Cause::Timeout);
        self.set_standing(if slow { Standing::Slow } else { Standing::Quick });
    }

    fn secret_worked(&mut self, target: &Target, secret: Which, now: Time) {
        self.flow.secrets.worked(secret, now);
        // With Standard Webhooks alone, both secrets sign, and a 2xx does not say which was good.
        let telling = target.new.hookwax.is_some() || target.endpoint.overlap(now).is_none();
        if secret == Which::New && telling && self.flow.entry.awaiting_secret {
            self.upkeep.confirmed = Some(target.endpoint.sealed.clone());
        }
    }

    fn consider_disabling(&mut self, step: &Step, as_probe: bool, now: Time) {
        let hopeless =
            self.flow.breaker.open_since().is_some_and(|since| now.since(since) >= DISABLE_AFTER);
        if step.disable {
            self.upkeep.disable = Some("the receiver answered 410 Gone");
        } else if as_probe && hopeless {
            self.upkeep.disable = Some("every attempt has failed for 72 hours");
        }
    }
}

fn is_own_event(work: &Work) -> bool {
    Envelope::read(&work.body)
        .is_ok_and(|envelope| envelope.event_type.starts_with(RESERVED_PREFIX))
}

fn alerts(delivery: DeliveryId, next: Next) -> Vec<AlertNote> {
    let kinds: &[_] = match next {
        Next::Dead { holds_line: true } => &[AlertKind::DeliveryDead, AlertKind::OrderBlocked],
        Next::Dead { holds_line: false } => &[AlertKind::DeliveryDead],
        Next::Delivered | Next::Retry { .. } => &[],
    };
    let note = |&kind| AlertNote {
        kind,
        endpoint: Some(delivery.endpoint),
        example: Some(delivery.to_string()),
    };
    kinds.iter().map(note).collect()
}

fn log(delivery: DeliveryId, work: &Work, report: &Report, step: &Step) {
    let last = report.requests.last();
    let failure = report.result.as_ref().err();
    macro_rules! log {
        ($level:ident, $message:literal) => {
            tracing::$level!(
                %delivery,
                endpoint = %delivery.endpoint,
                event_id = work.event_id,
                attempt_count = work.attempt_count + u32::from(step.counts),
                status_code = last.and_then(|last| last.status_code),
                correlation_id = last.and_then(|last| last.correlation_id.as_deref()),
                duration_ms = last.map(|last| last.duration_ms),
                cause = failure.map(|failure| failure.cause.as_str()),
                // A redirect's message holds a URL, whose path may be a token.
                error = failure.filter(|it| it.cause != Cause::Redirect).map(|it| it.message.as_str()),
                $message
            )
        };
    }
    match step.next {
        // The usual case would drown the rest, at tens of thousands of lines a second.
        Next::Delivered if work.attempt_count == 0 => log!(debug, "delivered"),
        Next::Delivered => log!(info, "delivered"),
        Next::Retry { .. } if !step.counts => log!(info, "probe failed"),
        Next::Retry { .. } => log!(info, "attempt failed; it will be retried"),
        Next::Dead { .. } => log!(warn, "dead letter"),
    }
}
