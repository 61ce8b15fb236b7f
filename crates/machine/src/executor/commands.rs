//! `run_command`, and the four tools for processes that outlive a call.

use std::io;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::process::ChildStdin;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Failure;
use super::launch::Launcher;
use super::output::{Ends, Tail, drain, whole_characters};
use super::review::Cleared;
use super::tools::{
    CommandKilled, CommandOutput, CommandRun, CommandStarted, GetCommandOutput, InputSent, KillCommand, RunCommand,
    SendCommandInput, StartCommand,
};

const DEFAULT_TIMEOUT_MS: u64 = 60_000;
const MAX_RUNNING: usize = 8;
/// How many processes are tracked, running or exited. Past this, the oldest exited process is dropped.
const MAX_REMEMBERED: usize = 32;
const KEPT_BYTES: usize = 256_000;
/// How long to keep reading output after the shell exits. A background process can hold the pipes open for ever.
const TRAILING: Duration = Duration::from_millis(500);
const INPUT_TIMEOUT: Duration = Duration::from_secs(5);

fn not_started(error: io::Error) -> Failure {
    Failure(format!("The command could not be started: {error}."))
}

pub(super) async fn run(launcher: &Launcher, cleared: &Cleared, input: RunCommand) -> Result<CommandRun, Failure> {
    let stdio = [Stdio::null(), Stdio::piped(), Stdio::piped()];
    let mut group = launcher.spawn(&input.command, cleared, stdio).await.map_err(not_started)?;
    let pipes = group.shell.stdout.take().zip(group.shell.stderr.take());
    let (out_pipe, err_pipe) = pipes.ok_or_else(|| not_started(io::ErrorKind::BrokenPipe.into()))?;
    let (mut out, mut err, secrets) = (Ends::new(), Ends::new(), cleared.secrets.as_deref());
    let (exit_code, timed_out) = {
        let both = async {
            tokio::join!(drain(out_pipe, secrets, |b| out.push(b)), drain(err_pipe, secrets, |b| err.push(b)))
        };
        let drained = both.shared();
        let mut deadline = pin!(sleep(Duration::from_millis(input.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS))));
        let reading = drained.clone().then(|_| std::future::pending());
        let ended = tokio::select! {
            code = group.exit_code() => Some(code),
            () = &mut deadline => None,
            never = reading => never,
        };
        match ended {
            Some(code) => {
                _ = timeout(TRAILING, drained).await;
                (code, false)
            }
            None => (group.stop(drained).await, true),
        }
    };
    let (stdout, stderr, truncated) = Ends::share(out, err);
    Ok(CommandRun { command: input.command, exit_code, stdout, stderr, truncated, timed_out })
}

/// The processes of one connection. Dropping this value kills them.
pub(super) struct Processes {
    places: Arc<Semaphore>,
    started: Mutex<Vec<Arc<Process>>>,
}

struct Process {
    id: String,
    output: Arc<Mutex<Tail>>,
    stdin: tokio::sync::Mutex<ChildStdin>,
    /// `None` while the process runs. Afterwards its exit status, which is `None` if a signal killed it.
    ended: watch::Receiver<Option<Option<i32>>>,
    stop: CancellationToken,
    _keeper: AbortOnDropHandle<()>,
}

impl Processes {
    pub(super) fn new() -> Self {
        Self { places: Arc::new(Semaphore::new(MAX_RUNNING)), started: Mutex::default() }
    }

    pub(super) async fn start(
        &self,
        launcher: &Launcher,
        cleared: &Cleared,
        input: StartCommand,
    ) -> Result<CommandStarted, Failure> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            let started = self.started.lock();
            let running = Vec::from_iter(started.iter().filter(|each| each.running()).map(|each| each.id.as_str()));
            Failure(format!("{MAX_RUNNING} processes are running, the most there can be. Kill one of {running:?}."))
        })?;
        let id = format!("proc_{:08x}", getrandom::u32().map_err(io::Error::other).map_err(not_started)?);
        // One pipe for both streams keeps their order.
        let (reader, writer) = io::pipe().map_err(not_started)?;
        let reader = pipe::Receiver::from_owned_fd(reader.into()).map_err(not_started)?;
        let stdio = [Stdio::piped(), writer.try_clone().map_err(not_started)?.into(), writer.into()];
        let mut group = launcher.spawn(&input.command, cleared, stdio).await.map_err(not_started)?;
        let stdin = group.shell.stdin.take().ok_or_else(|| not_started(io::ErrorKind::BrokenPipe.into()))?;
        let pid = group.pid();

        let (output, stop) = (Arc::new(Mutex::new(Tail::new(KEPT_BYTES))), CancellationToken::new());
        let (announce, ended) = watch::channel(None);
        let keeper = tokio::spawn({
            let (output, stop, secrets) = (output.clone(), stop.clone(), cleared.secrets.clone());
            async move {
                let drained = drain(reader, secrets.as_deref(), |bytes| output.lock().push(bytes)).shared();
                // A command such as `server &` counts as running after its shell exits, for as long as it holds the
                // pipe.
                let finished = async { tokio::join!(group.exit_code(), drained.clone()).0 };
                let code = match stop.run_until_cancelled(finished).await {
                    Some(code) => code,
                    None => group.stop(drained).await,
                };
                drop(place);
                announce.send_replace(Some(code));
            }
        });

        let mut started = self.started.lock();
        if started.len() >= MAX_REMEMBERED
            && let Some(oldest) = started.iter().position(|each| !each.running())
        {
            started.remove(oldest);
        }
        let (stdin, _keeper) = (stdin.into(), AbortOnDropHandle::new(keeper));
        started.push(Arc::new(Process { id: id.clone(), output, stdin, ended, stop, _keeper }));
        Ok(CommandStarted { process_id: id, command: input.command, pid })
    }

    pub(super) fn output(&self, input: GetCommandOutput) -> Result<CommandOutput, Failure> {
        let process = self.find(&input.process_id)?;
        // The status is read before the output, so that a reply that says "ended" has all of the output.
        let ended = *process.ended.borrow();
        let (mut output, cursor) = (process.output.lock(), input.cursor.unwrap_or(0));
        if cursor > output.total() {
            return Err(Failure(format!("The cursor {cursor} is past the end of the output, {}.", output.total())));
        }
        let (start, bytes) = output.since(cursor);
        let bytes = if ended.is_some() { bytes } else { &bytes[..whole_characters(bytes)] };
        Ok(CommandOutput {
            process_id: input.process_id,
            chunk: String::from_utf8_lossy(bytes).into(),
            next_cursor: start + bytes.len() as u64,
            skipped: start - cursor,
            running: ended.is_none(),
            exit_code: ended.flatten(),
        })
    }

    pub(super) async fn send(&self, input: SendCommandInput) -> Result<InputSent, Failure> {
        let SendCommandInput { process_id, mut data, newline } = input;
        let process = self.find(&process_id)?;
        if !process.running() {
            return Err(Failure(format!("{process_id} has ended.")));
        }
        data.extend(newline.unwrap_or(true).then_some('\n'));
        let mut rest = data.as_bytes();
        match timeout(INPUT_TIMEOUT, async { process.stdin.lock().await.write_all_buf(&mut rest).await }).await {
            Ok(Ok(())) => Ok(InputSent { process_id, bytes_written: data.len() }),
            Ok(Err(error)) => Err(Failure::io(&process_id, &error)),
            Err(_) => Err(Failure(format!("{process_id} stopped reading after {} bytes.", data.len() - rest.len()))),
        }
    }

    pub(super) async fn kill(&self, input: KillCommand) -> Result<CommandKilled, Failure> {
        let process = self.find(&input.process_id)?;
        let killed = process.running();
        process.stop.cancel();
        let exit_code = process.ended.clone().wait_for(Option::is_some).await.ok().and_then(|ended| ended.flatten());
        Ok(CommandKilled { process_id: input.process_id, killed, exit_code })
    }

    fn find(&self, id: &str) -> Result<Arc<Process>, Failure> {
        let unknown = || Failure(format!("There is no process {id}. Processes end when the executor disconnects."));
        self.started.lock().iter().find(|each| each.id == id).cloned().ok_or_else(unknown)
    }
}

impl Process {
    fn running(&self) -> bool {
        self.ended.borrow().is_none()
    }
}
