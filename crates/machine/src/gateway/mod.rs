//! Gets a call its answer: from the server or, if that is out of reach and the policy allows it, from the last policy.
//!
//! All that it keeps is in one directory for each server, beside `config.json`.

mod memory;
mod offline;
mod queue;

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use sayso_model::{CallResult, DecideRequest, Outcome};

pub(crate) use self::memory::Known;
use self::memory::Memory;
use self::queue::{Item, Queue};
pub use self::queue::{SUBCOMMAND, run};
use crate::client::{Api, ApiError, revive_server};
use crate::project::digest;

/// How long a server may be away before a call stops waiting for it. A restart takes less.
const TIME_TO_RESTART: Duration = Duration::from_secs(5);

const RETRY_AFTER: Duration = Duration::from_millis(200);

/// A try that lasted this long was held by a running server, so its end is a new outage.
const WAS_HELD: Duration = Duration::from_secs(1);

/// An ask is resent after this many outages. A server that fails more often may be failing because of this call.
const MOST_OUTAGES: u32 = 5;

/// While a call is held, the server must show this often, and this quickly, that it still runs.
const PULSE: Duration = Duration::from_secs(3);

/// How long a server that was down gets to show that it is back. A distant one is found by the queue's sender instead.
const QUICK_PROBE: Duration = Duration::from_millis(150);

/// The call has run, so a server that is away must not hold the agent up.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

/// What a request only offers, because it is slow to find out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Offer {
    Prompt,
    Sandbox,
    Loss,
}

/// The code with which the server sends a call back for each.
const WANTED: [(&str, Offer); 3] =
    [("prompt_wanted", Offer::Prompt), ("sandbox_wanted", Offer::Sandbox), ("loss_wanted", Offer::Loss)];

/// The way from one token, in one project, to its server.
pub(crate) struct Gateway<'a> {
    api: &'a Api,
    config: &'a Path,
    memory: Memory,
    queue: Queue,
}

impl<'a> Gateway<'a> {
    /// `project` is what the server finds the project by, if the token does not say. `config` is Sayso's `config.json`.
    pub(crate) fn new(api: &'a Api, config: &'a Path, project: Option<&str>) -> Self {
        let directory = directory(config).join(digest(api.url().as_bytes()));
        let memory = Memory::new(&directory, api.token(), project.unwrap_or_default());
        Self { api, config, memory, queue: Queue::at(directory) }
    }

    /// What the server last said of the project.
    pub(crate) fn known(&self) -> Option<&Known> {
        self.memory.known()
    }

    /// Answers a call. `supply` adds an offer to the request, and returns whether it had not done so yet.
    ///
    /// An answer that is not in the server's log yet has the id 0.
    pub(crate) fn decide(
        &self,
        request: &mut DecideRequest,
        mut supply: impl FnMut(Offer, &mut DecideRequest) -> bool,
    ) -> anyhow::Result<Outcome> {
        if self.queue.server_is_down()
            && let Some(terms) = self.memory.offline_terms()
            && !self.api.responds(QUICK_PROBE)
            && !revive_server(self.config, self.api.url())
        {
            return self.decide_offline(&terms, request, supply, false);
        }
        self.queue.catch_up(self.known().is_some_and(|known| known.is_far));
        request.terms_tag = Some(self.known().map(|known| known.tag.clone()).unwrap_or_default());
        let error = match self.ask_the_server(request, &mut supply) {
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };
        match error.status() {
            Some(401) => self.memory.forget_token(),
            Some(403 | 404) => self.memory.forget_project(),
            _ => {}
        }
        match self.memory.offline_terms().filter(|_| error.is_an_outage()) {
            Some(terms) => self.decide_offline(&terms, request, supply, true),
            None => Err(error.into()),
        }
    }

    fn ask_the_server(
        &self,
        request: &mut DecideRequest,
        supply: &mut impl FnMut(Offer, &mut DecideRequest) -> bool,
    ) -> Result<Outcome, ApiError> {
        let (mut away_since, mut outages, mut has_tried_revival) = (Instant::now(), 0, false);
        loop {
            let tried_at = Instant::now();
            let answer = self.try_once(request);
            let was_held = answer.as_ref().map_or_else(ApiError::is_cut_off, |outcome| outcome.retry);
            if was_held && tried_at.elapsed() > WAS_HELD && outages < MOST_OUTAGES {
                outages += 1;
                away_since = Instant::now();
            }
            let is_restarting = answer.as_ref().map_or_else(ApiError::may_be_restart, |outcome| outcome.retry);
            let wanted = WANTED.iter().find(|(code, _)| answer.as_ref().is_err_and(|error| error.is(code)));
            match answer {
                Err(error) if error.is_refused_connection() && !std::mem::replace(&mut has_tried_revival, true) => {
                    // A call that the last policy allows need not wait for a restart.
                    if !revive_server(self.config, self.api.url()) && self.would_allow_offline(request) {
                        return Err(error);
                    }
                }
                _ if is_restarting && away_since.elapsed() < TIME_TO_RESTART => thread::sleep(RETRY_AFTER),
                Err(_) if wanted.is_some_and(|(_, offer)| supply(*offer, request)) => {}
                Ok(mut outcome) => {
                    self.memory.learn(request, &mut outcome, tried_at.elapsed());
                    return Ok(outcome);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Waits for as long as the server holds the call, unless the server hangs.
    fn try_once(&self, request: &DecideRequest) -> Result<Outcome, ApiError> {
        // Each try has a connection of its own, since one that an earlier try left open may be dead.
        let (api, request) = (Api::new(self.api.url(), self.api.token()), request.clone());
        let (sender, answer) = mpsc::channel();
        thread::spawn(move || drop(sender.send(api.decide(&request))));
        loop {
            if let Ok(answer) = answer.recv_timeout(PULSE) {
                return answer;
            }
            // A refused connection may be a restart, and the request itself finds that out.
            if self.api.hangs(PULSE) && self.api.hangs(PULSE) {
                return answer.try_recv().unwrap_or_else(|_| Err(ApiError::Hung { url: self.api.url().to_owned() }));
            }
        }
    }

    /// Tells the server how a call ended. If the server is away or far off, that happens in the background.
    pub(crate) fn report(&self, result: CallResult) {
        let is_far = self.known().is_some_and(|known| known.is_far);
        // A result must not overtake its call's row.
        let is_sent = !is_far
            && self.queue.is_empty()
            && !self.api.submit_within("/results", &result, TIME_TO_REPORT).is_err_and(|error| error.may_pass());
        if !is_sent && self.queue.add(self.api, Item::Result(result.into())).is_ok() {
            self.queue.send_in_background();
        }
    }
}

/// The directory of all servers' terms and queues. It lies beside `config`.
pub fn directory(config: &Path) -> PathBuf {
    config.with_file_name("offline")
}
