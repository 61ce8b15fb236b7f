//! The rows and results that wait on the disk for the server, and `sayso-hook send`, which delivers them in order.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, io, thread};

use sayso_model::{CallResult, OfflineCall};
use serde::{Deserialize, Serialize};

use super::memory::Memory;
use crate::client::Api;
use crate::project::write_private;

/// The subcommand that delivers a queue. Both `sayso` and `sayso-hook` have it.
pub const SUBCOMMAND: &str = "send";

/// How long a call waits for the queue to go first. The rest is sent in the background.
const TIME_TO_CATCH_UP: Duration = Duration::from_millis(500);

const TIME_FOR_AN_ITEM: Duration = Duration::from_secs(10);

/// The sender tries this often, and for this long. A later call starts another.
const RETRY_AFTER: Duration = Duration::from_secs(2);
const TIME_TO_KEEP_TRYING: Duration = Duration::from_mins(10);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Item {
    Call(Box<OfflineCall>),
    Result(Box<CallResult>),
}

/// An item, with the server and the token that it is for.
#[derive(Serialize, Deserialize)]
struct Queued {
    url: String,
    token: String,
    item: Item,
}

/// One server's queue, in that server's directory.
pub(super) struct Queue(PathBuf);

impl Queue {
    pub(super) const fn at(directory: PathBuf) -> Self {
        Self(directory)
    }

    /// Whether the last try to reach the server failed.
    pub(super) fn server_is_down(&self) -> bool {
        self.0.join("down").exists()
    }

    pub(super) fn note_server_down(&self) -> io::Result<()> {
        File::create(self.0.join("down")).map(drop)
    }

    /// Returns once the item is durable.
    pub(super) fn add(&self, api: &Api, item: Item) -> io::Result<()> {
        let queued = Queued { url: api.url().to_owned(), token: api.token().to_owned(), item };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let directory = self.0.join("queue");
        write_private(&directory.join(format!("{now:020}-{}.json", random_name()?)), &serde_json::to_string(&queued)?)?;
        File::open(directory)?.sync_all()
    }

    /// The items' files, in no order.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = fs::read_dir(self.0.join("queue")).into_iter().flatten().flatten().map(|entry| entry.path());
        files.filter(|file| file.extension().is_some_and(|extension| extension == "json"))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files().next().is_none()
    }

    /// Lets what waits go before a new call, as far as that is quick. The server is taken to be up.
    pub(super) fn catch_up(&self, is_far: bool) {
        _ = fs::remove_file(self.0.join("down"));
        if !self.is_empty() && (is_far || !self.send(Some(Instant::now() + TIME_TO_CATCH_UP))) {
            self.send_in_background();
        }
    }

    pub(super) fn send_in_background(&self) {
        let Ok(program) = env::current_exe() else { return };
        let mut sender = Command::new(program);
        // The agent waits for whatever holds the hook's streams, and may end the hook's process group.
        sender.arg(SUBCOMMAND).arg(&self.0).current_dir("/").process_group(0);
        _ = sender.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }

    /// Sends the oldest items first, and returns whether it has sent them all.
    ///
    /// Two processes may send the same item. The server logs a call once, and a later result replaces an earlier one.
    fn send(&self, deadline: Option<Instant>) -> bool {
        let (mut files, mut last_api) = (Vec::from_iter(self.files()), None::<Api>);
        files.sort();
        for file in files {
            let patience = deadline.map_or(TIME_FOR_AN_ITEM, |end| end.saturating_duration_since(Instant::now()));
            let Some(Queued { url, token, item }) =
                fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
            else {
                set_aside(&file);
                continue;
            };
            let api = last_api.take().filter(|api| api.token() == token).unwrap_or_else(|| Api::new(url, &token));
            let sent = match &item {
                Item::Call(call) => api.submit_within("/offline-calls", call, patience),
                Item::Result(result) => api.submit_within("/results", result, patience),
            };
            match (sent, item) {
                (Err(error), _) if error.may_pass() || error.status() == Some(429) => return false,
                (Err(error), Item::Call(_)) => {
                    if error.status() == Some(401) {
                        Memory::new(&self.0, &token, "").forget_token();
                    }
                    set_aside(&file);
                }
                (Ok(()) | Err(_), _) => _ = fs::remove_file(&file),
            }
            _ = fs::remove_file(self.0.join("down"));
            last_api = Some(api);
        }
        true
    }
}

/// Keeps a row that the server will not take, since it is the only record of its call.
fn set_aside(file: &Path) {
    _ = fs::rename(file, file.with_extension("refused"));
}

/// Delivers the queue in the directory that is given, unless another process is doing so, and exits.
pub fn run(arguments: &[OsString]) -> ! {
    let [directory] = arguments else { process::exit(2) };
    let (queue, started) = (Queue::at(directory.into()), Instant::now());
    // The queue is checked again once the lock is released, since a sender that found it taken has left.
    while !queue.is_empty() && started.elapsed() < TIME_TO_KEEP_TRYING {
        let Some(_lock) = File::create(queue.0.join("sender.lock")).ok().filter(|lock| lock.try_lock().is_ok()) else {
            break;
        };
        if !queue.send(None) {
            thread::sleep(RETRY_AFTER);
        }
    }
    process::exit(0)
}

pub(super) fn random_name() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}
