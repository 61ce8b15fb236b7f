//! Runs a program with its shown streams passing through the mask, and otherwise stands in for it: it forwards signals,
//! and exits as the program does.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::{env, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags, fcntl_setfd, ioctl_fionbio};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};
use sayso_policy::Shown;
use tokio::signal::unix::{SignalKind, signal};

use super::SUBCOMMAND;
use super::filter::Patterns;

const CHUNK: usize = 64 << 10;

/// A pipe holds no more than this many chunks. So once the program has exited, this many reads take all that it wrote.
const CHUNKS_IN_A_PIPE: usize = 16;

/// One stream on its way from the program to the agent.
struct Stream {
    from_program: File,
    to_agent: File,
}

/// `list` is the wrapper's own argument, for a relay that has to outlive it.
pub(super) fn run(
    patterns: &Patterns,
    list: &OsStr,
    shown: Shown,
    program: &OsStr,
    arguments: &[OsString],
) -> anyhow::Result<Infallible> {
    let mut streams = Vec::new();
    let mut open = |to_agent: BorrowedFd| -> io::Result<OwnedFd> {
        let (from_program, for_program) = channel_like(to_agent)?;
        streams.push(Stream { from_program: from_program.into(), to_agent: to_agent.try_clone_to_owned()?.into() });
        Ok(for_program)
    };
    let output = shown.output.then(|| open(io::stdout().as_fd())).transpose()?;
    let errors = match &output {
        // One channel keeps the order of the two streams.
        Some(output) if shown.errors && are_one_file(io::stdout(), io::stderr()) => Some(output.try_clone()?),
        _ => shown.errors.then(|| open(io::stderr().as_fd())).transpose()?,
    };
    let (exited, is_running) = io::pipe()?;
    let child = spawn(program, arguments, output, errors);
    let status = thread::scope(|scope| {
        for stream in streams {
            let exited = exited.as_fd();
            // If the agent has stopped reading, the stream is closed, and the program finds that out as it would have.
            scope.spawn(move || stream.relay(patterns, exited, list));
        }
        let status = wait_and_forward_signals(child);
        drop(is_running);
        status
    });
    exit_as(status?)
}

/// A pipe or, if the agent gave the program a terminal, another terminal. The end to read comes first.
fn channel_like(stream: BorrowedFd) -> io::Result<(OwnedFd, OwnedFd)> {
    if !stream.is_terminal() {
        return io::pipe().map(|(reader, writer)| (reader.into(), writer.into()));
    }
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    fcntl_setfd(&controller, FdFlags::CLOEXEC)?;
    pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller))?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(pty::ptsname(&controller, Vec::new())?, flags, Mode::empty())?;
    // The agent's own terminal translates line ends, so this one must not.
    let mut settings = termios::tcgetattr(&terminal)?;
    settings.make_raw();
    termios::tcsetattr(&terminal, OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&terminal, termios::tcgetwinsize(stream)?)?;
    Ok((controller, terminal))
}

fn are_one_file(one: impl AsFd, other: impl AsFd) -> bool {
    let identity = |stream: BorrowedFd| rustix::fs::fstat(stream).map(|file| (file.st_dev, file.st_ino));
    identity(one.as_fd()) == identity(other.as_fd())
}

/// Starts the program as a shell would, or exits with a shell's message and status.
fn spawn(program: &OsStr, arguments: &[OsString], output: Option<OwnedFd>, errors: Option<OwnedFd>) -> Child {
    let stream =
        |masked: &Option<OwnedFd>| masked.as_ref().map_or(Ok(Stdio::inherit()), |end| end.try_clone().map(Stdio::from));
    let start =
        |command: &mut Command| command.args(arguments).stdout(stream(&output)?).stderr(stream(&errors)?).spawn();
    let started = start(&mut Command::new(program)).or_else(|error| match Errno::from_io_error(&error) {
        // A file with no `#!` line is a shell script.
        Some(Errno::NOEXEC) => start(Command::new("bash").arg(program)),
        _ => Err(error),
    });
    started.unwrap_or_else(|error| {
        let (cause, status) = if error.kind() == ErrorKind::NotFound {
            ("command not found".to_owned(), 127)
        } else {
            (error.to_string(), 126)
        };
        _ = writeln!(io::stderr(), "{}: {cause}", program.display());
        process::exit(status)
    })
}

fn wait_and_forward_signals(mut child: Child) -> io::Result<ExitStatus> {
    let pid = Pid::from_child(&child);
    // A terminal sends its own signals to the program too, and many take a second Ctrl-C to mean "stop at once".
    let has_terminal = File::open("/dev/tty").is_ok();
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        for forwarded in [Signal::TERM, Signal::HUP, Signal::INT, Signal::QUIT, Signal::USR1, Signal::USR2] {
            let mut received = signal(SignalKind::from_raw(forwarded.as_raw()))?;
            let is_sent_already = has_terminal && matches!(forwarded, Signal::INT | Signal::QUIT);
            tokio::spawn(async move {
                while received.recv().await.is_some() && !is_sent_already {
                    _ = kill_process(pid, forwarded);
                }
            });
        }
        tokio::task::spawn_blocking(move || child.wait()).await?
    })
}

impl Stream {
    /// Relays until the stream ends, or until `exited` closes and all that the program wrote has been shown.
    fn relay(mut self, patterns: &Patterns, exited: BorrowedFd, list: &OsStr) -> io::Result<()> {
        ioctl_fionbio(&self.from_program, true)?;
        let (mut pending, mut chunk, mut reads_left) = (Vec::new(), vec![0; CHUNK], CHUNKS_IN_A_PIPE);
        let is_held_open = loop {
            let mut watched = [PollFd::new(&self.from_program, PollFlags::IN), PollFd::new(&exited, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
            let has_exited = !watched[1].revents().is_empty();
            match self.from_program.read(&mut chunk) {
                Ok(length @ 1..) => pending.extend_from_slice(&chunk[..length]),
                Err(error) if error.kind() == ErrorKind::WouldBlock && has_exited => break true,
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => continue,
                // A terminal ends with an error.
                Ok(0) | Err(_) => break false,
            }
            self.show(&patterns.take_masked(&mut pending, false))?;
            reads_left -= usize::from(has_exited && self.is_pipe());
            if reads_left == 0 {
                break true;
            }
        };
        self.show(&patterns.take_masked(&mut pending, true))?;
        if is_held_open { self.hand_over(list) } else { Ok(()) }
    }

    /// A terminal's reads are short, and it is soon empty.
    fn is_pipe(&self) -> bool {
        !self.from_program.is_terminal()
    }

    /// Writes all of the bytes, even if another program has made the agent's stream non-blocking.
    fn show(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match rustix::io::write(&self.to_agent, bytes) {
                Ok(written) => bytes = &bytes[written..],
                Err(Errno::AGAIN | Errno::INTR) => _ = poll(&mut [PollFd::new(&self.to_agent, PollFlags::OUT)], None),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// The program has left a process running that may still write, so another mask takes over, and lasts as long.
    fn hand_over(self, list: &OsStr) -> io::Result<()> {
        ioctl_fionbio(&self.from_program, false)?;
        let mut mask = Command::new(env::current_exe()?);
        mask.arg(SUBCOMMAND).arg(list).args(["1", "--", "/bin/cat"]);
        mask.stdin(self.from_program).stdout(self.to_agent).stderr(Stdio::null()).spawn().map(drop)
    }
}

fn exit_as(status: ExitStatus) -> anyhow::Result<Infallible> {
    let Some(signal) = status.signal() else { process::exit(status.code().unwrap_or(1)) };
    // The shell reports a crash, and ends a loop on Ctrl-C, only if its command dies of the signal. This process catches it.
    _ = Command::new("/bin/sh")
        .args(["-c", &format!("ulimit -c 0; kill -{signal} $$; exit {}", 128 + signal)])
        .env_clear()
        .exec();
    process::exit(128 + signal)
}
