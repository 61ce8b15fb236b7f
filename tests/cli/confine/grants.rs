//! What the agent is told when confined code lacks something, and what a grant then gives.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use rustix::process::Signal;
use serde_json::json;

use crate::confined_work::{signal, start};
use crate::machine::Machine;
use crate::shell::Ran;

impl Machine {
    /// Runs Python as the project's own code, in a form that the reader of scripts cannot see into.
    pub fn run_own(&self, code: &str) -> Ran {
        self.write("code.txt", format!("import os, socket, urllib.request\nos.chdir(os.environ['HOME'])\n{code}"));
        self.write("own.py", "exec(open('code.txt').read())");
        self.run_confined("python3 own.py")
    }

    fn grant(&self, grants: &[&str]) {
        let mut policy = self.policy();
        policy["grants"] = json!(grants);
        self.set_policy(policy);
    }

    /// Checks that the code fails and is told of this grant after its own error, and works once it has that.
    #[track_caller]
    fn assert_needs(&self, code: &str, grant: &str) {
        let refused = self.run_own(code);
        let (own, note) = refused.errors.trim_end().rsplit_once('\n').unwrap_or_else(|| panic!("{code}: {refused:?}"));
        let asks_for_it = note.replace(['\'', '"'], "").contains(&format!("SAYSO_GRANT={grant} in front"));
        assert!(own.contains("Error") && asks_for_it && note.contains("SAYSO_UNCONFINED=1"), "{code}: {refused:?}");
        self.grant(&[grant]);
        let granted = self.run_own(code);
        assert_eq!((granted.status, &*granted.errors), (Some(0), ""), "{code}");
    }
}

#[test]
fn a_failure_names_the_grant_that_mends_it() {
    let machine = Machine::under("recommended", &[]);
    for file in ["../data/old", "../.aws/config", "../.aws/credentials", "../blog/.env"] {
        machine.write(file, "");
    }
    let _socket = UnixListener::bind(machine.home.join("db.sock")).unwrap();
    let host = TcpListener::bind("127.0.0.2:0").unwrap();
    let port = host.local_addr().unwrap().port();
    std::thread::spawn(move || std::io::Write::write_all(&mut host.accept().unwrap().0, b"hi"));

    machine.assert_needs("open('data/new', 'w')", "write:~/data");
    machine.assert_needs("os.makedirs('.tool/state', exist_ok=True)", "write:~/.tool");
    machine.assert_needs("open('blog/.env')", "read:~/blog/.env");
    machine.assert_needs("socket.socket(socket.AF_UNIX).connect('db.sock')", "socket:~/db.sock");
    let greeted = format!("assert socket.create_connection(('127.0.0.2', {port})).recv(2) == b'hi'");
    machine.assert_needs(&greeted, &format!("host:127.0.0.2:{port}"));
    machine.assert_needs("open('.aws/config')", "read:~/.aws");
    machine.grant(&["read:~/.aws/config"]);
    assert_eq!(
        ["open('.aws/config')", "open('.aws/credentials')"].map(|code| machine.run_own(code).status),
        [Some(0), Some(1)]
    );
}

#[test]
fn a_host_is_named_without_being_looked_up() {
    let machine = Machine::under("recommended", &[]);
    let refused = machine.run_own("socket.create_connection(('db.shop.internal', 5432))");
    assert!(refused.errors.contains("SAYSO_GRANT=host:db.shop.internal:5432 "), "{refused:?}");
    assert!(machine.run_own("socket.gethostbyname('shop.invalid')").errors.contains("gaierror"));
}

#[test]
fn a_browsers_own_requests_are_refused_and_nobody_is_asked() {
    let machine = Machine::under("recommended", &[]);
    let refused = machine.run_own("urllib.request.urlopen('http://android.clients.google.com/checkin')");
    assert!(refused.errors.contains("HTTP Error 403") && !refused.errors.contains("Sayso"), "{refused:?}");
    assert_eq!(machine.latest()["tool"], "Bash");
}

#[test]
fn no_grant_lifts_a_rule_a_protected_file_or_saysos_own_data() {
    let machine = Machine::under("recommended", &["Read(~/notes/diary)", "Edit(~/notes/kept)"]);
    machine.write("../notes/diary", "");
    machine.write("../notes/kept", "");
    let port = machine.server.url.rsplit(':').next().unwrap().to_owned();
    let sayso = format!("host:localhost:{port}");
    machine.grant(&[
        "read:~/",
        "write:~/",
        "read:~/notes/diary",
        "write:~/notes/kept",
        "write:~/.claude",
        "write:~/shop/.git/hooks",
        &sayso,
    ]);
    assert_eq!(machine.run_own("open('notes/new', 'w')").status, Some(0));
    for code in [
        "open('notes/diary')",
        "open('notes/kept', 'a')",
        "os.rename('notes', 'moved')",
        "open('.claude/settings.json', 'a')",
        "open('shop/.git/hooks/pre-commit', 'w')",
        "open('.config/sayso/config.json')",
        &format!("socket.create_connection(('127.0.0.1', {port}))"),
    ] {
        let refused = machine.run_own(code);
        assert!(refused.status == Some(1) && !refused.errors.contains("SAYSO_GRANT"), "{code}: {refused:?}");
    }
}

#[test]
fn a_tunnel_or_a_build_daemon_on_loopback_counts_as_another_machine() {
    let machine = Machine::under("recommended", &[]);
    let listens = "import socket, time\ns = socket.create_server(('127.0.0.1', 0))\nprint(s.getsockname()[1], flush=True)\ntime.sleep(120)";
    for program in ["ssh -L", "kubectl port-forward", "java org.gradle.launcher.daemon.bootstrap.GradleDaemon"] {
        machine.write(format!("../{}", program.split(' ').next().unwrap()), listens);
        let (listener, _output, port) = start(&machine, &format!("exec python3 ../{program}"));
        let through_the_proxy =
            format!("os.environ['no_proxy'] = ''\nurllib.request.urlopen('http://localhost:{port}', timeout=20)");
        assert!(machine.run_own(&through_the_proxy).errors.contains("403"));
        machine.assert_needs(
            &format!("socket.create_connection(('127.0.0.1', {port}))"),
            &format!("host:localhost:{port}"),
        );
        signal(listener, Signal::KILL);
    }
}

#[test]
fn gradle_finds_no_daemon_that_runs_outside() {
    let machine = Machine::under("recommended", &[]);
    machine.write("../.gradle/daemon/9.0/registry.bin", "");
    assert_eq!(machine.run_own("print(os.listdir('.gradle/daemon')); os.mkdir('.gradle/daemon/own')").output, "[]\n");
    assert_eq!(machine.run_own("print(os.listdir('.gradle/daemon'))").output, "['own']\n");
    assert!(!machine.home.join(".gradle/daemon/own").exists());
}
