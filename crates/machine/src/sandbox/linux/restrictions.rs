//! The seccomp filter, which reports some system calls to the broker and refuses others, and Landlock's part.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;

use anyhow::Context;
use landlock::{
    AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use rustix::io::Errno;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

use super::broker::{OPENS, OTHER_FILE_CALLS, SIGNALS};
use super::kernel;
use crate::sandbox::Purpose;

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: u64 = 0xf;

/// Marks a system call of the x32 interface, which a filter for x86-64 also sees.
const X32: u32 = 0x4000_0000;

/// Requests that name a process to be sent `SIGIO`, in memory where a filter cannot see it.
const F_SETOWN_EX: i32 = 15;
const FIOSETOWN: i32 = 0x8901;
const SIOCSPGRP: i32 = 0x8902;

/// A test of one argument, by its position.
type Test = (u8, SeccompCmpOp, i32);

/// The system calls that a filter acts on, each when all the tests of any one of its lists hold.
#[derive(Default)]
struct Calls(BTreeMap<i64, Vec<Vec<Test>>>);

/// Restricts this thread and its descendants, and returns the descriptor that the broker listens on.
/// An offline sandbox has no network namespace, so seccomp stands in.
pub(super) fn restrict(purpose: Purpose, is_offline: bool) -> anyhow::Result<OwnedFd> {
    let has_landlock = reach_only_own_sockets().is_ok();
    rustix::thread::set_no_new_privs(true)?;
    let refusing = refused(purpose, has_landlock, is_offline).compile(SeccompAction::Errno(libc::EPERM as u32))?;
    seccompiler::apply_filter(&[&refusing_x32()[..], &refusing].concat()).context("cannot filter the system calls")?;

    // seccompiler has no action that notifies, so another is put in its place.
    let mut reporting = reported(purpose).compile(SeccompAction::Trace(0))?;
    let is_traced = |step: &&mut sock_filter| step.code == libc::BPF_RET as u16 && step.k == libc::SECCOMP_RET_TRACE;
    reporting.iter_mut().filter(is_traced).for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
    kernel::install_filter(&reporting).map_err(|error| match error {
        Errno::BUSY => anyhow::anyhow!(
            "another program already supervises system calls here, as WSL does with `networkingMode=mirrored`"
        ),
        _ => anyhow::Error::new(error).context("cannot supervise the system calls"),
    })
}

/// Landlock can tell the Unix sockets that were made in the sandbox from the rest, from ABI 9 on.
fn reach_only_own_sockets() -> Result<(), RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .scope(Scope::AbstractUnixSocket)?
        .create()?
        // Any ruleset would otherwise stop a file from moving between directories.
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .restrict_self()
        .map(drop)
}

fn reported(purpose: Purpose) -> Calls {
    let mut calls = Calls::default();
    for &(call, flags) in OPENS {
        // Neither kind of descriptor gives access to a file's content.
        calls.add(call, [(flags, MaskedEq((libc::O_DIRECTORY | libc::O_PATH) as u64), 0)]);
    }
    OTHER_FILE_CALLS.iter().for_each(|call| calls.add(*call, []));
    if purpose.is_confined() {
        [libc::SYS_connect, libc::SYS_listen, libc::SYS_execve].into_iter().for_each(|call| calls.add(call, []));
        for family in [libc::AF_INET, libc::AF_INET6] {
            calls.add(libc::SYS_socket, [(0, Eq, family), of_type(libc::SOCK_STREAM)]);
        }
    }
    if purpose.may_linger() {
        SIGNALS.iter().for_each(|call| calls.add(*call, []));
        calls.add(libc::SYS_prlimit64, [(0, Ne, 0)]);
        calls.add(libc::SYS_fcntl, [(1, Eq, libc::F_SETOWN)]);
    }
    calls
}

/// The ways around the broker.
fn refused(purpose: Purpose, has_landlock: bool, is_offline: bool) -> Calls {
    let mut calls = Calls::default();
    // io_uring opens files and sockets with no system call for each.
    calls.add(libc::SYS_io_uring_setup, []);
    if !purpose.is_confined() {
        return calls;
    }
    // This reaches a virtual machine's host.
    calls.add(libc::SYS_socket, [(0, Eq, libc::AF_VSOCK)]);
    if is_offline {
        calls.add(libc::SYS_socket, [(0, Ne, libc::AF_UNIX)]);
    }
    // TCP Fast Open connects as it sends.
    for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
        calls.add(call, [(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)]);
    }
    // A datagram socket can send to any address without connecting.
    for call in [libc::SYS_socket, libc::SYS_socketpair].into_iter().filter(|_| !has_landlock) {
        calls.add(call, [(0, Eq, libc::AF_UNIX), of_type(libc::SOCK_DGRAM)]);
        calls.add(call, [(0, Eq, libc::AF_UNIX), of_type(libc::SOCK_RAW)]);
    }
    if purpose.may_linger() {
        calls.add(libc::SYS_fcntl, [(1, Eq, F_SETOWN_EX)]);
        [FIOSETOWN, SIOCSPGRP].into_iter().for_each(|request| calls.add(libc::SYS_ioctl, [(1, Eq, request)]));
    }
    calls
}

fn of_type(kind: i32) -> Test {
    (1, MaskedEq(SOCKET_TYPE), kind)
}

/// The start of a filter. Its other instructions would not know a call of x32 by its number.
fn refusing_x32() -> [sock_filter; 3] {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ]
}

impl Calls {
    fn add(&mut self, call: i64, tests: impl Into<Vec<Test>>) {
        self.0.entry(call).or_default().push(tests.into());
    }

    fn compile(self, action: SeccompAction) -> anyhow::Result<BpfProgram> {
        let condition =
            |(at, test, value): Test| SeccompCondition::new(at, SeccompCmpArgLen::Dword, test, value as u64);
        let rule = |tests: Vec<Test>| SeccompRule::new(tests.into_iter().map(condition).collect::<Result<_, _>>()?);
        let mut rules = BTreeMap::new();
        for (call, lists) in self.0 {
            // With no rules, a call always matches.
            let lists = lists.into_iter().filter(|tests| !tests.is_empty());
            rules.insert(call, lists.map(rule).collect::<Result<_, _>>()?);
        }
        Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()?)
    }
}
