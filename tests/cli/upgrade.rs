//! A server that is older than the programs, and one that has died.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use sayso_machine::client::revive_server;

use crate::calls::Heard;
use crate::everywhere::{OnDrop, codex_in, with_programs};
use crate::machine::Machine;
use crate::mock::Mock;
use crate::support::eventually;

/// A machine where `install` has started the server in the background.
struct Installed {
    _stops_the_server: OnDrop,
    machine: Machine,
    address: String,
    data: PathBuf,
}

impl Installed {
    fn new() -> Self {
        let machine = Machine::new();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let data = machine.home.join("data");
        let mut uninstall = with_programs(&machine, machine.bare(&["uninstall", "--everything"]), &[]);
        uninstall.env("SAYSO_DATA", &data);
        let installed = Self { _stops_the_server: OnDrop(uninstall), machine, address, data };
        installed.ok(&["install", "--yes", "--listen", &installed.address]);
        installed
    }

    fn ok(&self, arguments: &[&str]) -> String {
        let mut command = with_programs(&self.machine, self.machine.bare(arguments), &["codex"]);
        self.machine.succeeds(command.env("SAYSO_DATA", &self.data))
    }

    fn pid(&self) -> i32 {
        fs::read_to_string(self.data.join("server.pid")).unwrap().parse().unwrap()
    }

    fn kill(&self) {
        kill_process(Pid::from_raw(self.pid()).unwrap(), Signal::KILL).unwrap();
        let lock = || fs::File::open(self.data.join("server.pid")).unwrap().try_lock().ok();
        eventually("the server to end", || TcpStream::connect(&self.address).err().and_then(|_| lock()));
    }

    fn revive(&self) -> bool {
        revive_server(&self.machine.config_file(), &format!("http://{}", self.address))
    }
}

#[test]
fn many_hooks_start_a_dead_server_once_and_none_starts_one_that_was_stopped() {
    let installed = Installed::new();
    let first = installed.pid();
    installed.kill();
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| installed.revive()))));
    assert!(installed.pid() != first && TcpStream::connect(&installed.address).is_ok());
    assert!(!fs::read_to_string(installed.data.join("server.log")).unwrap().contains("cannot listen"));

    installed.ok(&["service", "stop"]);
    assert!(!installed.revive() && TcpStream::connect(&installed.address).is_err());
    assert!(installed.ok(&["service", "restart"]).contains("now runs version"));
    installed.kill();
    assert!(installed.revive());

    installed.kill();
    installed.ok(&["service", "uninstall"]);
    assert!(!installed.revive() && !installed.data.join("server.json").exists());
}

#[test]
fn a_call_that_finds_the_server_dead_is_answered_by_it() {
    let installed = Installed::new();
    installed.kill();
    codex_in(&installed.machine, &installed.machine.shop, "sudo reboot").assert_denied("sudo");
    assert!(installed.ok(&["log"]).contains("sudo reboot"));
}

#[test]
fn doctor_counts_the_calls_that_wait_for_a_stopped_server() {
    let installed = Installed::new();
    let Installed { machine, data, .. } = &installed;
    assert_eq!(codex_in(machine, &machine.shop, "ls"), Heard::Nothing);
    installed.ok(&["service", "stop"]);
    assert_eq!(codex_in(machine, &machine.shop, "ls"), Heard::Nothing);
    let report = machine.bare(&["doctor"]).env("SAYSO_DATA", data).output().unwrap().stdout;
    let report = String::from_utf8(report).unwrap();
    assert!(report.contains("sayso service restart") && report.contains("the log lacks 1 call or result"), "{report}");
}

#[test]
fn a_restart_replaces_a_server_whose_start_was_not_recorded() {
    let installed = Installed::new();
    let first = installed.pid();
    fs::remove_file(installed.data.join("server.json")).unwrap();
    assert!(installed.ok(&["service", "restart"]).contains(&installed.address));
    assert_ne!(installed.pid(), first);
}

#[test]
fn there_is_nothing_to_restart_where_a_person_runs_the_server() {
    Machine::new().fails(&["service", "restart"], "has no service here");
}

#[test]
fn install_and_doctor_name_an_older_server_and_install_changes_nothing() {
    let body = r#"{"info": {"version": "0.2.0"}}"#;
    let old = Mock::answering(&format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    ));
    let machine = Machine::new();
    for arguments in [&["install", "--yes"][..], &["install", "codex"], &["doctor"]] {
        let mut command = with_programs(&machine, machine.bare(arguments), &["codex"]);
        let output = command.env("SAYSO_URL", &old.url).env("SAYSO_TOKEN", "mock").output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!output.status.success() && said.contains("is version 0.2.0") && said.contains("upgrade it"), "{said}");
    }
    assert!(!machine.settings_file("codex").exists());
}
