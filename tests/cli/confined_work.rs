//! Ordinary work goes on as usual in the sandbox. These need bubblewrap, npm, cargo and pytest.
#![cfg(target_os = "linux")]

mod git;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;

use crate::confine::without_landlock;
use crate::machine::Machine;
use crate::shell::ran;
use crate::support::eventually;

/// Starts a command in a process group of its own, and gives its first line.
pub fn start(machine: &Machine, command: &str) -> (Child, BufReader<impl Read + use<>>, String) {
    // A test run that was started in the background ignores SIGINT, and so would all that it starts.
    let command = shlex::try_join(["exec", "env", "--default-signal=INT", "bash", "-c", command]).unwrap();
    let mut child = machine.shell(&command).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
    let (mut output, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    output.read_line(&mut line).unwrap();
    (child, output, line.trim().to_owned())
}

pub fn signal(mut child: Child, signal: Signal) -> std::process::ExitStatus {
    kill_process_group(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap()
}

#[test]
fn the_shell_works_around_a_confined_program_as_around_any() {
    let machine = Machine::under("unattended", &[]);
    machine.write("a b/lines", "one\ntwo\n");
    machine.write("env.sh", "export GREETING=hello");
    let script = machine.write("no-shebang", "echo plain");
    fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    for (command, wanted) in [
        ("python3 - <<'E'\nimport ctypes\nprint('$here')\nE", "$here\n"),
        ("echo a | python3 -c 'import ctypes; print(input() * 2)' | tr a b", "bb\n"),
        ("python3 -c 'import ctypes; exit(7)' 2>/dev/null; echo $?", "7\n"),
        ("python3 -c 'import ctypes; print(1)' & wait; echo 2", "1\n2\n"),
        ("cd 'a b' && python3 -c 'import ctypes; print(input())' < lines; basename \"$PWD\"", "one\na b\n"),
        ("python3 -c 'import ctypes; import sys; print(open(sys.argv[1]).read(), end=\"\")' <(echo piped)", "piped\n"),
        ("for n in 1 2; do N=$n python3 -c 'import ctypes; import os; print(os.environ[\"N\"])'; done", "1\n2\n"),
        ("echo \"$(python3 -c 'import ctypes; print(3)')\" `python3 -c 'import ctypes; print(4)'`", "3 4\n"),
        ("source ./env.sh && printenv GREETING", "hello\n"),
        ("./no-shebang", "plain\n"),
        ("frobnicate 2>/dev/null; echo $?", "127\n"),
    ] {
        let ran = machine.run_confined(command);
        assert_eq!(ran.output, wanted, "{command}: {ran:?}");
    }
}

#[test]
fn ctrl_c_reaches_confined_code_and_a_killed_shell_leaves_nothing_running() {
    let machine = Machine::under("recommended", &[]);
    let waits = "python3 -uc 'import time\ntry: print(1); time.sleep(600)\nfinally: print(\"tidied\")' 2>/dev/null";
    for (sent, last_words) in [(Signal::INT, "tidied\n"), (Signal::KILL, "")] {
        let (child, output, _) = start(&machine, &machine.confined(&format!("{waits}; echo went on")));
        assert_eq!(signal(child, sent).signal(), Some(sent.as_raw()));
        // This ends only when every process has let go of the pipe.
        assert_eq!(std::io::read_to_string(output).unwrap(), last_words);
    }
}

#[test]
fn a_confined_dev_server_is_reached_from_outside_and_from_another_sandbox() {
    let machine = Machine::under("recommended", &[]);
    let serve = "python3 -uc 'import http.server as h; s = h.HTTPServer((\"\", 0), h.SimpleHTTPRequestHandler); print(s.server_port); s.serve_forever()'";
    let (server, _output, port) = start(&machine, &machine.confined(serve));
    TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    // It listens on every address, yet only loopback's interface leads to it.
    assert!(ran(&mut machine.shell(&format!("ss -Hltn sport = :{port}"))).output.contains("%lo:"));
    let fetch = format!(
        "python3 -c 'import ctypes; import urllib.request as r; print(r.urlopen(\"http://localhost:{port}\").status)'"
    );
    assert_eq!(machine.run_confined(&fetch).output, "200\n");
    assert_eq!(fs::read_dir(&machine.shop).unwrap().count(), 1, "only .git is in the checkout");
    signal(server, Signal::TERM);
}

#[test]
fn a_server_that_a_script_leaves_running_is_reached_and_stopped_by_later_commands() {
    const SERVER: &str = "import os, signal, socket, sys
tcp, unix = socket.create_server(('127.0.0.1', 0)), socket.socket(socket.AF_UNIX)
unix.bind('server.sock'); unix.listen()
signal.signal(signal.SIGTERM, lambda *_: sys.exit(os.remove('server.sock')))
if child := os.fork():
    open('server.pid', 'w').write(str(child))
    sys.exit(print(tcp.getsockname()[1]))
signal.alarm(120); os.close(1); os.close(2); signal.pause()";
    let machine = Machine::under("recommended", &[]);
    machine.write("server.py", SERVER);
    machine.write("client.py", "import socket\nsocket.socket(socket.AF_UNIX).connect('server.sock')");
    machine.write("stop.py", "import os\nos.kill(int(open('server.pid').read()), 15)");
    for stop in [machine.confined("python3 stop.py"), "kill $(cat server.pid)".into(), "kill $(lsof -ti:$PORT)".into()]
    {
        let port = machine.run_confined("python3 server.py").output.trim().to_owned();
        TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        assert_eq!(machine.run_confined("python3 client.py").status, Some(0));
        let id = fs::read_to_string(machine.shop.join("server.pid")).unwrap();
        let environment = fs::read_to_string(format!("/proc/{id}/environ")).unwrap();
        assert!(environment.contains(&format!("SAYSO_SANDBOX={}\0", machine.shop.display())));

        machine.succeeds(machine.shell(&stop).env("PORT", port));
        eventually("the server to tidy up", || (!machine.shop.join("server.sock").exists()).then_some(()));
    }
}

#[test]
fn process_pools_work_without_landlock_and_a_failing_test_gets_no_note() {
    let machine = Machine::under("recommended", &[]);
    machine.write(
        "pool.py",
        "import multiprocessing as m
if __name__ == '__main__':
    with m.get_context('forkserver').Pool(2) as pool, m.Manager() as manager:
        print(manager.list(pool.map(abs, [-1, -2])))
    exit(3)",
    );
    let ran = without_landlock(|| machine.run_confined("python3 pool.py"));
    assert_eq!((ran.status, &*ran.output, &*ran.errors), (Some(3), "[1, 2]\n", ""));
}

#[test]
fn what_the_broker_does_for_the_code_comes_out_as_it_would_outside() {
    const FILES: &str = r#"import errno, os, tempfile
os.chdir(tempfile.mkdtemp(dir='.')); os.umask(0o027); here = os.open('.', os.O_RDONLY)
for step in """os.mkdir('a/'); os.mkdir('a'); os.mkdir('.'); os.mkdir('x/y'); os.mkdir(''); oct(os.stat('a').st_mode)
os.symlink(os.path.abspath('a'), 'l'); os.mkdir('l/b'); os.mkdir('/proc/self/cwd/l/../c'); os.mkdir(f'/dev/fd/{here}/d')
open('l/f', 'w').write('1'); os.rename('l/f/', 'g'); os.rename('l/f', 'c'); os.rename('f', 'g', src_dir_fd=os.open('a', 0))
os.link('g', 'h'); os.link('g', 'h'); os.link('l', 'm', follow_symlinks=False); os.readlink('m') == os.readlink('l')
os.link(f'/proc/self/fd/{os.open(".", os.O_TMPFILE | os.O_WRONLY)}', 't', src_dir_fd=here); os.symlink('o', 'o'); open('o')
os.rename('a', 'c'); os.rmdir('c'); os.rmdir('d/.'); os.unlink('l'); os.unlink('l'); os.mkdir('g/x'); os.mkdir(bytes([255]))
os.mkdir('n' * 300); sorted(os.listdir(b'.'))""".replace('\n', '; ').split('; '):
    try: print(step, eval(step))
    except OSError as error: print(step, errno.errorcode[error.errno])"#;
    let machine = Machine::under("recommended", &[]);
    machine.write("files.py", FILES);
    let outside = machine.succeeds(&mut machine.shell("python3 files.py"));
    for command in ["python3 files.py", r#"python3 -c 'import ctypes; exec(open("files.py").read())'"#] {
        assert_eq!(machine.run_confined(command).output, outside);
    }
}

#[test]
fn the_tests_of_node_python_and_rust_projects_pass() {
    let machine = Machine::under("unattended", &[]);
    machine.write("package.json", json!({ "scripts": { "test": "node --test" } }).to_string());
    machine.write(".npmrc", "update-notifier=false\n");
    machine.write("cart.test.js", "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));");
    machine.write("test_cart.py", "def test_adds(tmp_path):\n    (tmp_path / 'a').write_text('a')\n");
    machine.write("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2024\"\n[workspace]\n");
    machine.write("src/lib.rs", "#[test]\nfn adds() {}\n");
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display().to_string();
    for (command, wanted) in [("npm test", "pass 1"), ("pytest -q", "1 passed"), ("cargo test --lib", "1 passed")] {
        let ran = ran(&mut machine.shell(&format!("PATH={toolchain}:$PATH; {}", machine.confined(command))));
        assert!(ran.status == Some(0) && ran.output.contains(wanted), "{command}: {ran:?}");
    }
}

#[test]
fn a_package_is_installed_from_a_registry_that_a_rule_allows() {
    const REGISTRY: &str = r#"
        const http = require("http"), fs = require("fs");
        const server = http.createServer((request, response) => {
          const tarball = `http://${request.headers.host}/left-pad.tgz`, version = { name: "left-pad", version: "1.0.0", hasInstallScript: true, dist: { tarball } };
          const about = { name: "left-pad", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } };
          response.end(request.url.endsWith(".tgz") ? fs.readFileSync("../left-pad.tgz") : JSON.stringify(about));
        }).listen(0, "127.0.0.2", () => console.log(server.address().port));"#;
    let machine = Machine::under("unattended", &[]);
    let mut policy = machine.policy();
    policy["permissions"]["allow"] = json!(["WebFetch(domain:127.0.0.2)"]);
    machine.set_policy(policy);
    let scripts = json!({ "postinstall": "touch built; touch ~/escaped || true" });
    machine.write(
        "../package/package.json",
        json!({ "name": "left-pad", "version": "1.0.0", "scripts": scripts }).to_string(),
    );
    machine.write("../registry.js", REGISTRY);
    let (registry, _output, port) =
        start(&machine, "tar -C .. -czf ../left-pad.tgz package && exec node ../registry.js");

    machine.write("package.json", "{}");
    machine.write(".npmrc", format!("registry=http://127.0.0.2:{port}\naudit=false\nupdate-notifier=false\n"));
    let install = machine.run_confined("npm install left-pad");
    signal(registry, Signal::KILL);
    assert!(machine.shop.join("node_modules/left-pad/built").exists(), "{install:?}");
    assert!(machine.home.join(".npm/_cacache").exists() && !machine.home.join("escaped").exists());
}
