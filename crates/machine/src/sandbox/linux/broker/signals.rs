//! The broker's answers about other processes, for a sandbox that has no PID namespace to hide them.
//!
//! Code may signal whatever runs in a sandbox of its project, so that one script can stop a server that another started.

use std::fs;
use std::path::Path;

use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::{Answer, Broker};
use crate::process::Process;
use crate::sandbox::linux::needs::Need;

impl Broker<'_> {
    /// `target` means what it does for kill(2).
    pub(super) fn signal(&self, caller: &Caller, target: i32, is_harmless: bool) -> Result<Answer> {
        let is_itself = target == 0 || Path::new(&caller.thread.file(&format!("task/{target}"))).exists();
        // In a PID namespace of its own, a process can name only those that are in it too.
        if is_itself
            || fs::read_link(caller.thread.file("ns/pid"))
                .is_ok_and(|own| fs::read_link("/proc/self/ns/pid").is_ok_and(|usual| own != usual))
        {
            return Ok(Answer::Resume);
        }
        let reached: Vec<_> = match target {
            -1 => return Err(Errno::PERM),
            ..-1 => Process::all().filter(|process| process.group() == target.checked_neg()).collect(),
            _ => vec![Process(target)],
        };
        let root = &self.spec.root;
        let is_own = |process: &Process| process.is_confined_in(root) || (is_harmless && process.is_init_of(root));
        let (own, others): (Vec<_>, Vec<_>) = reached.into_iter().partition(is_own);
        match others.into_iter().find(|process| process.exists()) {
            Some(other) => {
                if !is_harmless {
                    self.needs.add(Need::Process(other.0));
                }
                Err(Errno::PERM)
            }
            None if own.is_empty() => Err(Errno::SRCH),
            None => Ok(Answer::Resume),
        }
    }

    /// Refuses the command line of a process outside, which may hold a password, and any write to its files in `/proc`.
    /// The user namespace keeps its memory, environment and descriptors out of reach.
    pub(super) fn look_at_process(&self, path: &Path, writes: bool) -> Result<()> {
        let is_guarded = self.spec.purpose.may_linger() && (writes || path.ends_with("cmdline"));
        let id = || path.strip_prefix("/proc").ok()?.iter().next()?.to_str()?.parse().ok().map(Process);
        let is_outside = |process: Process| {
            !process.is_confined_in(&self.spec.root) && (writes || !process.is_init_of(&self.spec.root))
        };
        if is_guarded && id().is_some_and(is_outside) { Err(Errno::ACCESS) } else { Ok(()) }
    }
}
