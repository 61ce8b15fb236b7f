//! Runs a command under bubblewrap.
//!
//! This process, the supervisor, stays outside. It works out the mounts, and then serves the sandbox: its broker
//! answers the system calls that mounts cannot judge, and its proxy leads to other machines. Bubblewrap starts Sayso
//! again as the sandbox's init process, which starts the command.

mod broker;
mod bubblewrap;
mod capabilities;
mod channel;
mod environment;
mod front;
mod inside;
mod kernel;
mod mounts;
mod needs;
mod network;
mod outside;
mod paths;
mod restrictions;
mod signals;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::process::{self, Stdio};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, ensure};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::broker::Broker;
use self::bubblewrap::{bubblewrap, cannot_start, is_offline};
pub use self::inside::enter;
use self::mounts::Mounts;
use self::needs::Needs;
use self::network::Network;
use self::outside::{Sandbox, Started};
use self::paths::Paths;
use super::{NOT_STARTED, SandboxSpec};

/// The first Linux in which a broker can give a process a descriptor.
const OLDEST_LINUX: [u32; 2] = [5, 9];

/// Fails unless a sandbox with this spec can start now.
pub fn check(spec: &SandboxSpec) -> anyhow::Result<()> {
    let setting = |name: &str| fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap_or_default();
    let version: Vec<u32> = setting("osrelease").split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    ensure!(version[..] >= OLDEST_LINUX[..], "the sandbox needs Linux 5.9 or later");
    ensure!(setting("yama/ptrace_scope").trim() != "3", "the sandbox cannot work while kernel.yama.ptrace_scope is 3");
    let root = spec.root.to_string_lossy();
    let mut trial = bubblewrap(spec, &[&mounts::BASE[..], &["--bind", &root, &root]].concat(), true)?;
    let output = trial.stdin(Stdio::null()).output().with_context(|| cannot_start(spec))?;
    let cause = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "this machine cannot enforce the sandbox: {}", cause.trim());
    Ok(())
}

/// Runs a command in the sandbox, and exits with its status.
pub fn run(spec: &SandboxSpec, command: &[OsString]) -> anyhow::Result<Infallible> {
    let program = command.first().context("there is no command to run")?.to_string_lossy();
    let front = spec.purpose.may_linger().then(front::split_off).transpose()?;
    // Bubblewrap is started first, so that it loads while the mounts are worked out.
    let (mut sandbox, for_mounts) = Sandbox::launch(spec)?;
    let paths = Paths::new(spec);
    Mounts::new(spec, &paths).write_to(for_mounts).map_err(|error| sandbox.cause(error))?;

    let needs = Arc::new(Needs::default());
    let has_network = spec.purpose.is_confined() && !is_offline();
    let network = has_network.then(|| Network::new(spec, &program, needs.clone())).transpose()?;
    let mut variables = network.as_ref().map(|network| environment::for_proxy(network.proxy)).unwrap_or_default();
    if spec.purpose.is_confined() {
        variables.extend(environment::for_tools(spec));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // Each connection through the proxy takes two descriptors here. The command keeps the limit that it had.
    _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: getrlimit(Resource::Nofile).maximum, ..getrlimit(Resource::Nofile) },
    );

    let Started { listener, for_names, report } =
        sandbox.start(command, variables).map_err(|error| sandbox.cause(error))?;
    if let Some((network, for_names)) = network.as_ref().zip(for_names) {
        let _entered = runtime.enter();
        network.serve(for_names).context("cannot serve the sandbox's network")?;
    }
    let (told, home) = (needs.clone(), spec.home().map(ToOwned::to_owned));
    thread::spawn(move || {
        let (has_front, has_failed) = (front.is_some(), |code| code != 0 && code != 128 + libc::SIGPIPE);
        let note = |code| told.note(has_failed(code), home.as_deref());
        let code = runtime.block_on(sandbox.supervise(report, front, note)).unwrap_or(NOT_STARTED.into());
        sandbox.end();
        if has_front { process::exit(code) } else { signals::exit_with(code) }
    });
    Broker::new(spec, paths, network, &needs).serve(listener)?;
    // Nothing runs in the sandbox any more, so the other thread is about to exit.
    loop {
        thread::park();
    }
}

/// A file with this content, which has no name.
fn in_memory(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("sayso", MemfdFlags::CLOEXEC)?);
    file.write_all(content).and_then(|()| file.rewind()).map(|()| file)
}
