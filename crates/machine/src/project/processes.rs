//! Tells whether the processes that a command would signal all belong to the project's sandboxes.
//!
//! It reads `/proc`. A system without that has no sandbox either, so no process there is the project's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::iter::successors;

use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, sinks};
use sayso_policy::{Content, Disk, Processes};

use super::disk::LocalDisk;

/// The variable in which a sandbox gives its code the project's root.
const MARK: &str = "SAYSO_SANDBOX";

/// How the arguments of a sandbox's supervisor start, and what follows in those of its first process inside.
const SUBCOMMAND: &str = "confine";
const INSIDE: &str = "--inside";

const LONGEST_PID_FILE: usize = 1024;

struct Process {
    name: String,
    parent: u32,
    arguments: Vec<String>,
}

type Table = BTreeMap<u32, Process>;

/// Whether there are such processes, and all are confined code of the project at `root` or stand around it.
pub(super) fn are_own(processes: &Processes, root: &str) -> bool {
    let table = table();
    let Some(picked) = pick(processes, &table).filter(|picked| !picked.is_empty()) else { return false };
    let mark = format!("{MARK}={root}");
    // Some servers overwrite their environment, so the sandbox's own first process counts too.
    let is_marked = |id: &u32| table[id].is_inside_for(root) || strings(*id, "environ").contains(&mark);
    let marked: BTreeSet<u32> = table.keys().copied().filter(is_marked).collect();
    let ancestors = |id: u32| successors(Some(id), |id| Some(table.get(id)?.parent)).take(table.len());
    let is_a_supervisor = |id: &u32| table.get(id).is_some_and(Process::is_a_supervisor);
    let supervisors: BTreeSet<u32> = marked.iter().flat_map(|id| ancestors(*id).filter(is_a_supervisor)).collect();
    // An agent starts each command in a shell of its own, whose arguments hold the command's text.
    let shells = supervisors.iter().flat_map(|id| {
        ancestors(*id).skip(1).take_while(|id| table.get(id).is_some_and(Process::runs_a_confined_command))
    });
    let shells: BTreeSet<u32> = shells.collect();
    let is_inside = |id: u32| ancestors(id).any(|id| marked.contains(&id) || supervisors.contains(&id));
    picked.into_iter().all(|id| is_inside(id) || shells.contains(&id))
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let status = fs::read(format!("/proc/{id}/stat")).ok()?;
        let status = String::from_utf8_lossy(&status);
        // The name is in parentheses, and may hold any character.
        let (name, rest) = status.split_once('(')?.1.rsplit_once(')')?;
        let parent = rest.split_whitespace().nth(1)?.parse().ok()?;
        Some(Self { name: name.into(), parent, arguments: strings(id, "cmdline") })
    }

    fn is_a_supervisor(&self) -> bool {
        self.name.starts_with("sayso") && self.arguments.get(1).is_some_and(|first| first == SUBCOMMAND)
    }

    fn is_inside_for(&self, root: &str) -> bool {
        self.arguments.get(1..4).is_some_and(|words| words == [SUBCOMMAND, INSIDE, root])
    }

    fn runs_a_confined_command(&self) -> bool {
        let holds_the_sandbox = |text: &String| text.contains("sayso") && text.contains(&format!(" {SUBCOMMAND} "));
        matches!(&*self.name, "sh" | "bash" | "dash" | "zsh") && self.arguments.iter().any(holds_the_sandbox)
    }
}

fn table() -> Table {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter_map(|id| Some((id, Process::read(id)?))).collect()
}

/// The strings in one of a process's files that hold a list of them.
fn strings(id: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// At least the processes that the command would pick, or `None` if that cannot be told.
fn pick(processes: &Processes, table: &Table) -> Option<Vec<u32>> {
    match processes {
        Processes::Id(id) => Some(vec![*id]),
        Processes::InFile(path) => match LocalDisk.read(path, LONGEST_PID_FILE) {
            Content::Text(ids) => ids.split_whitespace().map(|id| id.parse().ok()).collect(),
            Content::Private(_) | Content::TooLong(_) | Content::Nothing => None,
        },
        Processes::OnPort { port, with_clients } => holders(&sockets_on(*port, *with_clients), table),
        Processes::Matching { pattern, in_arguments } => {
            let (matcher, mut searcher) = (RegexMatcher::new(pattern).ok()?, Searcher::new());
            let mut matches = |process: &Process| {
                let program = process.arguments.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
                let whole = if *in_arguments { process.arguments.join(" ").replace('\n', " ") } else { program.into() };
                let mut is_found = false;
                let sink = sinks::Bytes(|_, _| Ok(!std::mem::replace(&mut is_found, true)));
                let searched = searcher.search_slice(&matcher, format!("{}\n{whole}", process.name).as_bytes(), sink);
                is_found || searched.is_err()
            };
            Some(table.iter().filter(|(_, process)| matches(process)).map(|(id, _)| *id).collect())
        }
    }
}

/// The sockets on a port, as a link in a process's `fd` names them.
fn sockets_on(port: u16, with_clients: bool) -> BTreeSet<String> {
    let tables = ["tcp", "tcp6", "udp", "udp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")));
    let end = format!(":{port:04X}");
    let of_row = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        // A socket that has been closed has no inode, and no process.
        [_, local, remote, _, _, _, _, _, _, inode, ..] if inode != "0" => {
            (local.ends_with(&end) || (with_clients && remote.ends_with(&end))).then(|| format!("socket:[{inode}]"))
        }
        _ => None,
    };
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(of_row).collect()
}

/// The processes that have these sockets open, or `None` if the holder of one cannot be seen.
fn holders(sockets: &BTreeSet<String>, table: &Table) -> Option<Vec<u32>> {
    let (mut holders, mut unseen) = (Vec::new(), sockets.clone());
    for id in table.keys().filter(|_| !sockets.is_empty()) {
        let descriptors = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
        let links =
            descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()?.into_os_string().into_string().ok());
        for link in links.filter(|link| sockets.contains(link)) {
            unseen.remove(&link);
            holders.push(*id);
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
            while strings(sleeper.0.id(), "environ").is_empty() {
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
