//! Closes the ways to other processes that namespaces leave open. The widest is a Unix socket: it is a file, and
//! connecting to one works even on a read-only mount.

use std::collections::BTreeMap;

use anyhow::Context;
use landlock::{
    AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE: u64 = 0xf;

/// Marks a system call of the x32 interface, which a filter for x86-64 also sees.
const X32: i64 = 0x4000_0000;

/// Restricts this process and its descendants. An offline sandbox has no network namespace, so seccomp stands in.
pub(super) fn restrict(is_confined: bool, is_offline: bool) -> anyhow::Result<()> {
    let keeps_own_sockets = reach_only_own_sockets().is_ok();
    if is_confined {
        refuse_sockets(!keeps_own_sockets, is_offline).context("cannot filter the system calls")?;
    }
    Ok(())
}

/// Landlock can tell the sockets that were made in the sandbox from the rest, from ABI 9 on.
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

/// Refuses vsock, which reaches a virtual machine's host. With `unix`, it also refuses every Unix socket that can take
/// an address, and with `others` every other family.
fn refuse_sockets(unix: bool, others: bool) -> anyhow::Result<()> {
    let rule = |argument, test, value: i32| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value as u64)?])
    };
    let mut families = vec![rule(0, SeccompCmpOp::Eq, libc::AF_VSOCK)?];
    if others {
        families.push(rule(0, SeccompCmpOp::Ne, libc::AF_UNIX)?);
    }
    // io_uring can create sockets without the `socket` system call.
    let mut rules = BTreeMap::from([(libc::SYS_io_uring_setup, Vec::new())]);
    if unix {
        families.push(rule(0, SeccompCmpOp::Eq, libc::AF_UNIX)?);
        // A datagram socket from `socketpair` can still send to any address.
        let of_type = |kind| rule(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE), kind);
        rules.insert(libc::SYS_socketpair, vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?]);
    }
    rules.insert(libc::SYS_socket, families);
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
