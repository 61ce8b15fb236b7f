//! Reading server-sent events.

use std::io::{BufRead, Lines};

use sayso_model::Event;

/// The events of one connection. The iterator ends when the connection closes.
pub struct Events(Lines<Box<dyn BufRead + Send>>);

impl Events {
    pub(super) fn new(stream: impl BufRead + Send + 'static) -> Self {
        let stream: Box<dyn BufRead + Send> = Box::new(stream);
        Self(stream.lines())
    }
}

impl Iterator for Events {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        // The server writes each event's JSON on one line. An event of a kind that this version does not know is
        // skipped.
        let mut lines = self.0.by_ref().map_while(Result::ok);
        lines.find_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok())
    }
}
