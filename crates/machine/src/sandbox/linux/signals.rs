//! The signals that are passed on to the command, and how its end is passed back.

use std::future::poll_fn;
use std::os::unix::process::CommandExt;
use std::task::Poll;
use std::{io, process};

use tokio::signal::unix::{Signal, SignalKind, signal};

const PASSED_ON: [i32; 6] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2];

pub(super) struct Signals(Vec<(u8, Signal)>);

impl Signals {
    pub(super) fn listen() -> io::Result<Self> {
        let listen = |number: i32| Ok((number as u8, signal(SignalKind::from_raw(number))?));
        PASSED_ON.into_iter().map(listen).collect::<io::Result<_>>().map(Self)
    }

    /// The number of the next signal that this process gets.
    pub(super) async fn next(&mut self) -> u8 {
        poll_fn(|context| {
            let arrived =
                self.0.iter_mut().find_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Exits as the command did.
pub(super) fn exit_with(code: i32) -> ! {
    if code == 128 + libc::SIGINT {
        // A shell ends a loop on Ctrl-C only if its command dies of the signal, which this process now catches.
        _ = process::Command::new("/bin/sh").args(["-c", "kill -INT $$"]).env_clear().exec();
    }
    process::exit(code)
}
