//! The system calls that the broker answers, read from their arguments.

use libc::seccomp_data;
use rustix::fs::{AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::{Errno, Result};

use super::caller::{Caller, PathArgument};

/// The calls that open a file, each with the position of its flags.
pub(in crate::sandbox::linux) const OPENS: &[(i64, u8)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

#[rustfmt::skip]
pub(in crate::sandbox::linux) const OTHER_FILE_CALLS: &[i64] = &[
    libc::SYS_openat2, libc::SYS_truncate, libc::SYS_unlinkat, libc::SYS_mkdirat, libc::SYS_renameat2, libc::SYS_linkat,
    libc::SYS_symlinkat, RENAMEAT,
    #[cfg(target_arch = "x86_64")] libc::SYS_creat,
    #[cfg(target_arch = "x86_64")] libc::SYS_unlink,
    #[cfg(target_arch = "x86_64")] libc::SYS_rmdir,
    #[cfg(target_arch = "x86_64")] libc::SYS_mkdir,
    #[cfg(target_arch = "x86_64")] libc::SYS_rename,
    #[cfg(target_arch = "x86_64")] libc::SYS_link,
    #[cfg(target_arch = "x86_64")] libc::SYS_symlink,
];

/// The libc crate does not name this call on every architecture that has it.
const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

pub(in crate::sandbox::linux) const SIGNALS: &[i64] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_pidfd_send_signal,
];

/// Each `u64` here is an address in the caller's memory.
pub(super) enum Call {
    Open(PathArgument, OFlags),
    Remove(PathArgument),
    MakeDirectory(PathArgument, Mode),
    Rename {
        from: PathArgument,
        to: PathArgument,
        flags: RenameFlags,
    },
    Link {
        from: PathArgument,
        to: PathArgument,
        flags: AtFlags,
    },
    Symlink {
        target: u64,
        path: PathArgument,
    },
    Execute {
        program: u64,
        arguments: u64,
    },
    Socket {
        family: i32,
        kind: i32,
        protocol: i32,
    },
    Connect {
        socket: i32,
        address: u64,
        length: u32,
    },
    Listen {
        socket: i32,
        backlog: i32,
    },
    /// Anything that acts on a process, or on a group if the id is negative. A harmless one only looks.
    Signal {
        target: i32,
        is_harmless: bool,
    },
}

impl Call {
    pub(super) fn decode(seccomp_data { nr, args, .. }: &seccomp_data, caller: &Caller) -> Result<Self> {
        let (number, bits) = (|at: usize| args[at] as i32, |at: usize| args[at] as u32);
        // Most calls take a directory's descriptor and then a path. The older ones take only the path.
        let at = |first: usize| PathArgument { directory: number(first), address: args[first + 1] };
        let plain = |at: usize| PathArgument { directory: libc::AT_FDCWD, address: args[at] };
        let signal = |target, signal: usize| Self::Signal { target, is_harmless: number(signal) == 0 };
        Ok(match i64::from(*nr) {
            libc::SYS_openat => Self::Open(at(0), OFlags::from_bits_retain(bits(2))),
            libc::SYS_openat2 => Self::Open(at(0), OFlags::from_bits_retain(caller.number(args[2])? as u32)),
            libc::SYS_truncate => Self::Open(plain(0), OFlags::WRONLY),
            libc::SYS_unlinkat => Self::Remove(at(0)),
            libc::SYS_mkdirat => Self::MakeDirectory(at(0), Mode::from_bits_retain(bits(2))),
            RENAMEAT => Self::Rename { from: at(0), to: at(2), flags: RenameFlags::empty() },
            libc::SYS_renameat2 => {
                Self::Rename { from: at(0), to: at(2), flags: RenameFlags::from_bits_retain(bits(4)) }
            }
            libc::SYS_linkat => Self::Link { from: at(0), to: at(2), flags: AtFlags::from_bits_retain(bits(4)) },
            libc::SYS_symlinkat => Self::Symlink { target: args[0], path: at(1) },
            #[cfg(target_arch = "x86_64")]
            libc::SYS_open => Self::Open(plain(0), OFlags::from_bits_retain(bits(1))),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_creat => Self::Open(plain(0), OFlags::WRONLY | OFlags::CREATE),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_unlink | libc::SYS_rmdir => Self::Remove(plain(0)),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_mkdir => Self::MakeDirectory(plain(0), Mode::from_bits_retain(bits(1))),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_rename => Self::Rename { from: plain(0), to: plain(1), flags: RenameFlags::empty() },
            #[cfg(target_arch = "x86_64")]
            libc::SYS_link => Self::Link { from: plain(0), to: plain(1), flags: AtFlags::empty() },
            #[cfg(target_arch = "x86_64")]
            libc::SYS_symlink => Self::Symlink { target: args[0], path: plain(1) },
            libc::SYS_execve => Self::Execute { program: args[0], arguments: args[1] },
            libc::SYS_socket => Self::Socket { family: number(0), kind: number(1), protocol: number(2) },
            libc::SYS_connect => Self::Connect { socket: number(0), address: args[1], length: bits(2) },
            libc::SYS_listen => Self::Listen { socket: number(0), backlog: number(1) },
            libc::SYS_kill | libc::SYS_tkill | libc::SYS_rt_sigqueueinfo => signal(number(0), 1),
            libc::SYS_tgkill | libc::SYS_rt_tgsigqueueinfo => signal(number(0), 2),
            libc::SYS_pidfd_send_signal => signal(caller.process_of(number(0))?, 1),
            libc::SYS_prlimit64 => Self::Signal { target: number(0), is_harmless: args[2] == 0 },
            libc::SYS_fcntl => Self::Signal { target: number(2), is_harmless: false },
            _ => return Err(Errno::NOSYS),
        })
    }
}
