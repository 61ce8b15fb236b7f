//! The broker, which answers the system calls that the seccomp filter reports.
//!
//! Mounts guard only what exists when the sandbox starts, and lose their hold when git or an editor replaces a file.
//! The broker judges each path when it is used. It also stands between the code and every socket and other process.
//!
//! A caller's other threads can change a path in its memory after the broker has read it. So the broker itself makes
//! each directory, link, rename and connection, from its own copy. It cannot faithfully open every kind of file for
//! another process, so an open that it allows is left to the kernel, where the mounts still apply.

mod caller;
mod calls;
mod files;
mod place;
mod signals;
mod sockets;

use std::collections::HashMap;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::{io, thread};

use libc::seccomp_notif;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, Result, retry_on_intr};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use self::caller::Caller;
use self::calls::Call;
pub(super) use self::calls::{OPENS, OTHER_FILE_CALLS, SIGNALS};
use super::kernel::Listener;
use super::needs::Needs;
use super::network::Network;
use super::paths::Paths;
use crate::process::Process;
use crate::sandbox::SandboxSpec;
use crate::sandbox::package_settings::is_publishing;

/// How a system call ends, unless it fails.
enum Answer {
    /// The kernel runs it as usual.
    Resume,
    /// The broker has done it.
    Done,
    /// The caller gets this file as the result.
    File { file: OwnedFd, closes_on_exec: bool },
    /// The broker does it on another thread, since it may take long.
    Later(Box<dyn FnOnce() -> Result<()> + Send>),
}

pub(super) struct Broker<'a> {
    spec: &'a SandboxSpec,
    paths: Paths<'a>,
    network: Option<Arc<Network>>,
    needs: &'a Needs,
    /// The files of the Unix sockets that listen in this sandbox. While one is open, no other gets its inode's number.
    sockets: Vec<OwnedFd>,
    /// Whether a package manager was started to publish, after which none gets a token.
    is_publishing: bool,
}

impl<'a> Broker<'a> {
    pub(super) fn new(
        spec: &'a SandboxSpec,
        paths: Paths<'a>,
        network: Option<Arc<Network>>,
        needs: &'a Needs,
    ) -> Self {
        Self { spec, paths, network, needs, sockets: Vec::new(), is_publishing: false }
    }

    /// Answers system calls until no process is left to make one.
    pub(super) fn serve(mut self, listener: OwnedFd) -> io::Result<()> {
        // What this thread does for the code, it must do with no more rights than the code has.
        set_capabilities(None, CapabilitySets { effective: CapabilitySet::empty(), ..capabilities(None)? })?;
        let replies = Arc::new(Replies { listener: Listener::new(listener), missed: Mutex::default() });
        while let Some(notification) = replies.next()? {
            let caller = Caller::new(&replies.listener, &notification);
            match self.answer(&caller, &notification) {
                Ok(Answer::Resume) => _ = replies.listener.resume(notification.id),
                Ok(Answer::Done) => replies.finish(&notification, Ok(())),
                Ok(Answer::File { file, closes_on_exec }) => {
                    _ = replies.listener.hand_over(notification.id, file.as_fd(), closes_on_exec);
                }
                Ok(Answer::Later(work)) => {
                    let shared = replies.clone();
                    if thread::Builder::new().spawn(move || shared.finish(&notification, work())).is_err() {
                        replies.finish(&notification, Err(Errno::AGAIN));
                    }
                }
                Err(error) => _ = replies.listener.finish(notification.id, Err(error)),
            }
        }
        Ok(())
    }

    fn answer(&mut self, caller: &Caller, notification: &seccomp_notif) -> Result<Answer> {
        match Call::decode(&notification.data, caller)? {
            Call::Open(path, flags) => self.open(caller, path, flags),
            Call::Remove(path) => self.remove(caller, path),
            Call::MakeDirectory(path, mode) => self.make_directory(caller, path, mode),
            Call::Rename { from, to, flags } => self.rename(caller, from, to, flags),
            Call::Link { from, to, flags } => self.link(caller, from, to, flags),
            Call::Symlink { target, path } => self.symlink(caller, target, path),
            Call::Execute { program, arguments } => {
                let program = caller.text(program).unwrap_or_default();
                self.is_publishing |= is_publishing(&program.to_string_lossy(), || caller.words(arguments));
                Ok(Answer::Resume)
            }
            Call::Socket { family, kind, protocol } => sockets::open_tcp(family, kind, protocol),
            Call::Connect { socket, address, length } => self.connect(caller, socket, address, length),
            Call::Listen { socket, backlog } => self.listen(caller, socket, backlog),
            Call::Signal { target, is_harmless } => self.signal(caller, target, is_harmless),
        }
    }
}

/// A system call's number and arguments.
type Signature = (i32, [u64; 6]);

struct Replies {
    listener: Listener,
    /// The result of each call that the broker did, but whose caller a signal had interrupted by then. The kernel
    /// starts such a call again, and it must not be done twice.
    missed: Mutex<HashMap<Process, (Signature, Result<()>)>>,
}

impl Replies {
    /// The next call that needs an answer, unless no process is left.
    fn next(&self) -> Result<Option<seccomp_notif>> {
        loop {
            let notification = match self.listener.receive() {
                // This also means that a caller was interrupted before its call was received.
                Err(Errno::NOENT) if self.has_no_callers()? => return Ok(None),
                Err(Errno::NOENT) => continue,
                received => received?,
            };
            let missed = self.missed.lock().remove(&Process(notification.pid as i32));
            match missed.filter(|(signature, _)| *signature == (notification.data.nr, notification.data.args)) {
                Some((_, result)) => self.finish(&notification, result),
                None => return Ok(Some(notification)),
            }
        }
    }

    fn has_no_callers(&self) -> Result<bool> {
        let mut watched = [PollFd::new(&self.listener, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, None))?;
        Ok(watched[0].revents().contains(PollFlags::HUP))
    }

    fn finish(&self, seccomp_notif { id, pid, data, .. }: &seccomp_notif, result: Result<()>) {
        if self.listener.finish(*id, result.map(|()| 0)).is_err() {
            self.missed.lock().insert(Process(*pid as i32), ((data.nr, data.args), result));
        }
    }
}
