//! The thread that ends the hook when waiting has become pointless. Hanging up withdraws the ask.

use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::anyhow;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Hook, Notes};
use crate::agents::payload::Reply;
use crate::agents::transcript::OwnPrompt;

/// How long the agent and the disk get to hand over a call.
const TIME_TO_PREPARE: Duration = Duration::from_secs(10);

impl Hook {
    pub(super) fn watch(&self) -> ! {
        let started = Instant::now();
        loop {
            thread::sleep(Duration::from_millis(200));
            // What a call has changed must be recorded, whoever still listens.
            if self.after_event.get().is_some() {
                continue;
            }
            // An agent may kill the shell that ran the hook, and not the hook.
            if agent_is_gone() {
                self.fail(&anyhow!("the agent has stopped listening"));
            }
            if self.own_prompt.get().is_some_and(OwnPrompt::is_over) {
                self.finish(&Reply::Silent, &Notes::default());
            }
            if started.elapsed() > self.author().longest_wait {
                let (title, seconds) = (self.author().title, self.author().longest_wait.as_secs());
                let reason = format!("Sayso: Nobody answered within {seconds} seconds, and {title} waits no longer.");
                self.finish(&Reply::Deny(reason), &Notes::default());
            }
            if self.is_prepared.get().is_none() && started.elapsed() > TIME_TO_PREPARE {
                self.fail(&anyhow!("the call or the local files could not be read within {TIME_TO_PREPARE:?}"));
            }
        }
    }
}

fn agent_is_gone() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
