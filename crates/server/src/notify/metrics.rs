//! Counts for Prometheus. They name no project, person or call.

use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use sayso_policy::{Code, Decision};

const BUCKET_SECONDS: [f64; 8] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5];

/// A counter for each value of one label.
type Counters = Family<[(&'static str, &'static str); 1], Counter>;

pub struct Metrics {
    registry: Registry,
    calls: Counters,
    answers: Counters,
    call_seconds: Histogram,
    pending_asks: Gauge,
    event_streams: Gauge,
}

/// What the gate holds at this moment.
pub struct Load {
    pub(crate) pending_asks: usize,
    pub(crate) event_streams: usize,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let (calls, answers, call_seconds) = (Counters::default(), Counters::default(), Histogram::new(BUCKET_SECONDS));
        let (pending_asks, event_streams) = (Gauge::default(), Gauge::default());
        // Prometheus sees no increase in a counter that appears with its first count.
        for decision in Decision::ALL.iter().map(|decision| decision.as_str()).chain(["error"]) {
            calls.get_or_create(&[("decision", decision)]).inc_by(0);
        }
        for code in [Code::Approved, Code::Rejected, Code::Timeout, Code::Withdrawn] {
            answers.get_or_create(&[("code", code.as_str())]).inc_by(0);
        }
        let mut registry = Registry::with_prefix("sayso");
        registry.register("calls", "Calls by their first decision", calls.clone());
        registry.register("answers", "Asks that this server settled, by how", answers.clone());
        registry.register(
            "call_seconds",
            "Time to judge and log a call, without waiting for a person",
            call_seconds.clone(),
        );
        registry.register("pending_asks", "Asks that wait, on all replicas", pending_asks.clone());
        registry.register("event_streams", "Open event streams", event_streams.clone());
        Self { registry, calls, answers, call_seconds, pending_asks, event_streams }
    }

    /// A call was judged and logged or, with no decision, failed.
    pub(crate) fn note_call(&self, took: Duration, decision: Option<Decision>) {
        self.calls.get_or_create(&[("decision", decision.map_or("error", Decision::as_str))]).inc();
        self.call_seconds.observe(took.as_secs_f64());
    }

    pub(crate) fn note_answer(&self, code: Code) {
        self.answers.get_or_create(&[("code", code.as_str())]).inc();
    }

    /// All of them, in the OpenMetrics text format.
    pub fn text(&self, load: &Load) -> String {
        self.pending_asks.set(load.pending_asks as i64);
        self.event_streams.set(load.event_streams as i64);
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a String takes any text");
        text
    }
}
