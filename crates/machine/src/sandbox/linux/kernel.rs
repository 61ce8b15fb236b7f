//! The system calls that no safe library offers. This is the only unsafe code in Sayso.
//!
//! The crates for seccomp's notifications all link the C library libseccomp, which every user would have to install.
#![allow(unsafe_code)]

use std::io::{self, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, mem, ptr};

use libc::{seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::io::{Errno, Result, retry_on_intr};
use rustix::process::Pid;
use seccompiler::sock_filter;

/// Runs the broker on the caller's own CPU, which halves the time of a notification. Linux has it since 6.6.
const SYNC_WAKE_UP: u64 = 1;

/// `SIOCUNIXFILE`, which opens the file that a Unix socket is bound to.
const UNIX_FILE: libc::Ioctl = 0x89E0;

fn checked(returned: impl TryInto<usize>) -> Result<usize> {
    returned.try_into().map_err(|_| Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
}

/// Returns the child's id in the parent, and `None` in the child.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    if fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("this process has threads, and so cannot fork"));
    }
    // SAFETY: no other thread exists that could hold a lock in the child.
    Ok(Pid::from_raw(checked(unsafe { libc::fork() })? as i32))
}

/// Takes the descriptors that this process inherited, apart from the three standard streams. It must be called
/// before this process has cleared any descriptor's close-on-exec flag.
pub(super) fn inherited_descriptors() -> Vec<OwnedFd> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.swap(true, Ordering::Relaxed) {
        return Vec::new();
    }
    let links = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let numbers = links.filter_map(|link| link.file_name().to_str()?.parse::<RawFd>().ok());
    // SAFETY: this only reads a flag, and fails for a descriptor that is not open.
    let inherited = numbers.filter(|number| *number > 2 && unsafe { libc::fcntl(*number, libc::F_GETFD) } == 0);
    // SAFETY: Rust opens every file with close-on-exec, so nothing in this process owns one that lacks the flag.
    inherited.map(|number| unsafe { OwnedFd::from_raw_fd(number) }).collect()
}

/// Filters the system calls of this thread and its children, and returns the descriptor for a [`Listener`].
pub(super) fn install_filter(filter: &[sock_filter]) -> Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
    let install = |flags: libc::c_ulong| {
        // SAFETY: the kernel copies the program, whose instructions have the layout of its own.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) })
    };
    // With the second flag, which came with Linux 5.19, no signal interrupts a call that the broker has begun on.
    let number = install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER))?;
    // SAFETY: the call has returned a new descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(number as RawFd) })
}

/// Where the kernel reports the filtered system calls. See seccomp_unotify(2).
pub(super) struct Listener(OwnedFd);

impl Listener {
    pub(super) fn new(descriptor: OwnedFd) -> Self {
        // SAFETY: this request takes a number.
        unsafe { libc::ioctl(descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(descriptor)
    }

    /// # Safety
    /// `T` must be the type that the request takes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<usize> {
        // SAFETY: the caller has promised the type, and the reference is valid.
        retry_on_intr(|| checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, ptr::from_mut(argument)) }))
    }

    pub(super) fn receive(&self) -> Result<seccomp_notif> {
        // SAFETY: the type holds only numbers, and is that of the request.
        unsafe {
            let mut notification: seccomp_notif = mem::zeroed();
            self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification).map(|_| notification)
        }
    }

    /// Fails unless the caller still waits. If it does not, its id may be another process's by now.
    pub(super) fn confirm(&self, mut id: u64) -> Result<()> {
        // SAFETY: this request takes an id.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.map(drop)
    }

    /// Ends a call with this result, without running it.
    pub(super) fn finish(&self, id: u64, result: Result<i64>) -> Result<()> {
        let error = result.err().map_or(0, |error| -error.raw_os_error());
        self.respond(seccomp_notif_resp { id, val: result.unwrap_or(0), error, flags: 0 })
    }

    /// Has the kernel run a call as usual.
    pub(super) fn resume(&self, id: u64) -> Result<()> {
        self.respond(seccomp_notif_resp { id, val: 0, error: 0, flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 })
    }

    fn respond(&self, mut response: seccomp_notif_resp) -> Result<()> {
        // SAFETY: this request takes a response.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) }.map(drop)
    }

    /// Ends a call by giving its caller this file, as its result.
    pub(super) fn hand_over(&self, id: u64, file: BorrowedFd, closes_on_exec: bool) -> Result<()> {
        let (srcfd, newfd_flags) = (file.as_raw_fd() as u32, if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 });
        let add = |flags| {
            let mut addition = seccomp_notif_addfd { id, flags, srcfd, newfd: 0, newfd_flags };
            // SAFETY: this request takes such an addition.
            unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }
        };
        match add(libc::SECCOMP_ADDFD_FLAG_SEND as u32) {
            Ok(_) => Ok(()),
            // Before Linux 5.14, this takes two steps.
            Err(Errno::INVAL) => self.finish(id, add(0).map(|number| number as i64)),
            Err(error) => self.finish(id, Err(error)),
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Copies another process's memory, and returns how many bytes it got.
pub(super) fn read_memory(process: i32, address: u64, buffer: &mut [u8]) -> Result<usize> {
    let remote = libc::iovec { iov_base: ptr::without_provenance_mut(address as usize), iov_len: buffer.len() };
    let mut local = IoSliceMut::new(buffer);
    // SAFETY: an `IoSliceMut` is an `iovec`, and the kernel writes only within it.
    checked(unsafe { libc::process_vm_readv(process, (&raw mut local).cast(), 1, &raw const remote, 1, 0) })
}

/// Connects a socket to an address of any family, given as the bytes of its `sockaddr`.
pub(super) fn connect(socket: BorrowedFd, address: &[u8]) -> Result<()> {
    // SAFETY: the kernel copies no more than this many bytes, at any alignment.
    checked(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as u32) }).map(drop)
}

/// Keeps a socket from other machines, whatever address it is bound to. Only a privileged process can undo this.
pub(super) fn bind_to_loopback(socket: BorrowedFd) -> Result<()> {
    let (name, option) = (c"lo", libc::SO_BINDTODEVICE);
    // SAFETY: the option takes a name, of which the kernel copies the two bytes.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, option, name.as_ptr().cast(), 2) })
        .map(drop)
}

/// The file that a Unix socket is bound to, wherever it has been moved.
pub(super) fn file_of_socket(socket: BorrowedFd) -> Result<OwnedFd> {
    // SAFETY: the request takes no argument, and returns a new descriptor.
    unsafe { checked(libc::ioctl(socket.as_raw_fd(), UNIX_FILE)).map(|number| OwnedFd::from_raw_fd(number as RawFd)) }
}
