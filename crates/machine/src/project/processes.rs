//! Tells whether the processes that a command would signal all belong to the project's sandboxes.
//!
//! It reads `/proc`. A system without that has no sandbox either, so no process there is the project's.

use std::collections::BTreeSet;
use std::fs;
use std::iter::once;
use std::path::Path;

use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, sinks};
use sayso_policy::{Content, Disk, Processes};

use super::disk::LocalDisk;
use crate::process::{CONFINE, MARK, Process};

const LONGEST_PID_FILE: usize = 1024;

/// Whether there are such processes, and all are confined code of the project at `root` or stand around it.
pub(super) fn are_own(processes: &Processes, root: &str) -> bool {
    let Some(picked) = pick(processes).filter(|picked| !picked.is_empty()) else { return false };
    let mark = format!("{MARK}={root}");
    // Some servers overwrite their environment, so the sandbox's own first process counts too.
    let is_marked = |process: &Process| process.is_init_of(Path::new(root)) || process.environment().contains(&mark);
    let marked: BTreeSet<_> = Process::all().filter(is_marked).collect();
    let line = |process: Process| once(process).chain(process.ancestors());
    let supervisors: BTreeSet<_> = marked.iter().flat_map(|inner| line(*inner).filter(is_a_supervisor)).collect();
    // An agent starts each command in a shell of its own, whose arguments hold the command's text.
    let shells = supervisors.iter().flat_map(|supervisor| supervisor.ancestors().take_while(runs_a_confined_command));
    let shells: BTreeSet<_> = shells.collect();
    let is_inside = |process| line(process).any(|outer| marked.contains(&outer) || supervisors.contains(&outer));
    picked.into_iter().all(|process| is_inside(process) || shells.contains(&process))
}

fn is_a_supervisor(process: &Process) -> bool {
    process.name().starts_with("sayso") && process.words().get(1).is_some_and(|first| first == CONFINE)
}

fn runs_a_confined_command(process: &Process) -> bool {
    let holds_the_sandbox = |text: &String| text.contains("sayso") && text.contains(&format!(" {CONFINE} "));
    matches!(&*process.name(), "sh" | "bash" | "dash" | "zsh") && process.words().iter().any(holds_the_sandbox)
}

/// At least the processes that the command would pick, or `None` if that cannot be told.
fn pick(processes: &Processes) -> Option<Vec<Process>> {
    match processes {
        Processes::Id(id) => Some(vec![Process(i32::try_from(*id).ok()?)]),
        Processes::InFile(path) => match LocalDisk.read(path, LONGEST_PID_FILE) {
            Content::Text(ids) => ids.split_whitespace().map(|id| id.parse().ok().map(Process)).collect(),
            Content::Private(_) | Content::TooLong(_) | Content::Nothing => None,
        },
        Processes::OnPort { port, with_clients } => holders(&sockets_on(*port, *with_clients)),
        Processes::Matching { pattern, in_arguments } => {
            let (matcher, mut searcher) = (RegexMatcher::new(pattern).ok()?, Searcher::new());
            let matches = |process: &Process| {
                let words = process.words();
                let program = words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
                let whole = if *in_arguments { words.join(" ").replace('\n', " ") } else { program.into() };
                let mut is_found = false;
                let sink = sinks::Bytes(|_, _| Ok(!std::mem::replace(&mut is_found, true)));
                let searched = searcher.search_slice(&matcher, format!("{}\n{whole}", process.name()).as_bytes(), sink);
                is_found || searched.is_err()
            };
            Some(Process::all().filter(matches).collect())
        }
    }
}

/// The inodes of the sockets on a port.
fn sockets_on(port: u16, with_clients: bool) -> BTreeSet<u32> {
    let tables = ["tcp", "tcp6", "udp", "udp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")));
    let end = format!(":{port:04X}");
    let of_row = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        // A socket that has been closed has no inode, and no process.
        [_, local, remote, _, _, _, _, _, _, inode, ..] if inode != "0" => {
            (local.ends_with(&end) || (with_clients && remote.ends_with(&end))).then(|| inode.parse().ok())?
        }
        _ => None,
    };
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(of_row).collect()
}

/// The processes that have these sockets open, or `None` if the holder of one cannot be seen.
fn holders(sockets: &BTreeSet<u32>) -> Option<Vec<Process>> {
    let (mut holders, mut unseen) = (Vec::new(), sockets.clone());
    for process in Process::all().filter(|_| !sockets.is_empty()) {
        for socket in process.sockets().filter(|socket| sockets.contains(socket)) {
            unseen.remove(&socket);
            holders.push(process);
        }
    }
    unseen.is_empty().then_some(holders)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::fd::OwnedFd;
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// A process that ends with the test.
    struct Sleeper(Child);

    impl Sleeper {
        fn start(root: Option<&str>, seconds: &str, input: Stdio) -> Self {
            let mut command = Command::new("sleep");
            command.arg(seconds).env_remove(MARK).envs(root.map(|root| (MARK, root))).stdin(input);
            let sleeper = Self(command.spawn().unwrap());
            // Its arguments and its environment appear a moment after it starts.
            while Process(sleeper.0.id().cast_signed()).environment().is_empty() {
                std::thread::yield_now();
            }
            sleeper
        }
    }

    impl Drop for Sleeper {
        fn drop(&mut self) {
            _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    #[test]
    fn a_process_is_the_projects_only_if_its_sandbox_is() {
        let seconds = format!("600.{}", std::process::id());
        let matching = Processes::Matching { pattern: format!("^sleep {seconds}$"), in_arguments: true };
        assert!(!are_own(&matching, "/shop"));

        let own = Sleeper::start(Some("/shop"), &seconds, Stdio::null());
        let file = tempfile::NamedTempFile::new().unwrap();
        let in_file = Processes::InFile(file.path().display().to_string());
        fs::write(&file, format!("{}\n", own.0.id())).unwrap();
        for processes in [&Processes::Id(own.0.id()), &matching, &in_file] {
            assert!(are_own(processes, "/shop") && !are_own(processes, "/blog"), "{processes:?}");
        }

        let other = Sleeper::start(None, &seconds, Stdio::null());
        fs::write(&file, format!("{} {}", own.0.id(), other.0.id())).unwrap();
        for processes in [&Processes::Id(other.0.id()), &Processes::Id(std::process::id()), &matching, &in_file] {
            assert!(!are_own(processes, "/shop"), "{processes:?}");
        }

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let _server = Sleeper::start(Some("/shop"), "600", OwnedFd::from(listener).into());
        let on_port = |with_clients| are_own(&Processes::OnPort { port: address.port(), with_clients }, "/shop");
        assert!(on_port(true));
        let _client = TcpStream::connect(address).unwrap();
        assert!(on_port(false) && !on_port(true));
    }
}
