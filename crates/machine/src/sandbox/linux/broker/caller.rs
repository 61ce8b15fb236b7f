//! The thread that waits in a system call, and what the broker reads from it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;

use libc::seccomp_notif;
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::process::Process;
use crate::sandbox::linux::kernel::{self, Listener};

/// Text is read in aligned pieces of this size, since the next page of memory may not exist.
const PIECE: usize = 512;

/// Enough of a command line to hold its subcommand.
const MOST_WORDS: u64 = 32;

/// A path in the caller's memory, and the descriptor of the directory that it is relative to.
#[derive(Clone, Copy)]
pub(super) struct PathArgument {
    pub(super) directory: i32,
    pub(super) address: u64,
}

pub(super) struct Caller<'a> {
    pub(super) thread: Process,
    listener: &'a Listener,
    id: u64,
}

impl<'a> Caller<'a> {
    pub(super) fn new(listener: &'a Listener, notification: &seccomp_notif) -> Self {
        Self { thread: Process(notification.pid as i32), listener, id: notification.id }
    }

    /// Fails unless all that was read so far was read from this caller. The broker checks this before it acts.
    pub(super) fn confirm(&self) -> Result<()> {
        self.listener.confirm(self.id)
    }

    pub(super) fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        match kernel::read_memory(self.thread.0, address, buffer) {
            // An agent's own sandbox may forbid that system call.
            Err(Errno::PERM | Errno::NOSYS) => {
                let memory = File::open(self.thread.file("mem")).map_err(|_| Errno::PERM)?;
                memory.read_exact_at(buffer, address).map_err(|_| Errno::FAULT)
            }
            read => (read? == buffer.len()).then_some(()).ok_or(Errno::FAULT),
        }
    }

    pub(super) fn number(&self, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }

    /// The C string at an address.
    pub(super) fn text(&self, address: u64) -> Result<OsString> {
        let (mut text, mut buffer) = (Vec::new(), [0; PIECE]);
        while text.len() < libc::PATH_MAX as usize {
            let next = address.wrapping_add(text.len() as u64);
            let piece = &mut buffer[next as usize % PIECE..];
            self.read(next, piece)?;
            let end = piece.iter().position(|byte| *byte == 0);
            text.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(text));
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The first of the arguments that it passes to `execve`.
    pub(super) fn words(&self, list: u64) -> Vec<String> {
        let word = |index: u64| self.text(self.number(list.wrapping_add(8 * index)).ok()?).ok();
        (0..MOST_WORDS).map_while(word).map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// Its root directory, in which every path has the sandbox's mounts.
    pub(super) fn root(&self) -> Result<OwnedFd> {
        self.follow("root")
    }

    /// The directory that a descriptor of the caller's names, which may be `AT_FDCWD`.
    pub(super) fn directory(&self, number: i32) -> Result<OwnedFd> {
        match number {
            libc::AT_FDCWD => self.follow("cwd"),
            _ => self.follow(&format!("fd/{number}")).or_else(|_| self.descriptor(number)),
        }
    }

    fn follow(&self, link: &str) -> Result<OwnedFd> {
        open(self.thread.file(link), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
    }

    /// A duplicate of one of its descriptors.
    pub(super) fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        let open = |id: Option<i32>| pidfd_open(id.and_then(Pid::from_raw).ok_or(Errno::SRCH)?, PidfdFlags::empty());
        // Only a process's first thread can be opened.
        let process =
            open(Some(self.thread.0)).or_else(|_| open(self.thread.status("Tgid").and_then(|id| id.parse().ok())))?;
        pidfd_getfd(process, number, PidfdGetfdFlags::empty())
    }

    /// The process that one of its pidfds names, which may also be a directory in `/proc`.
    pub(super) fn process_of(&self, pidfd: i32) -> Result<i32> {
        let about = fs::read_to_string(self.thread.file(&format!("fdinfo/{pidfd}"))).map_err(|_| Errno::BADF)?;
        let listed = about.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok());
        let named =
            || fs::read_link(self.thread.file(&format!("fd/{pidfd}"))).ok()?.file_name()?.to_str()?.parse().ok();
        listed.or_else(named).filter(|id| *id > 0).ok_or(Errno::SRCH)
    }

    pub(super) fn umask(&self) -> Result<Mode> {
        let mask = self.thread.status("Umask").and_then(|mask| u32::from_str_radix(&mask, 8).ok());
        mask.map(Mode::from_bits_retain).ok_or(Errno::SRCH)
    }
}
