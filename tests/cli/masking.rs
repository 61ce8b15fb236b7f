//! Secrets do not reach the agent, with or without a sandbox, and all other output is as it was.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::calls::{Heard, Running, bash, payload};
use crate::machine::Machine;
use crate::shell::{Ran, ran, to_run};

const SECRET: &str = "k7Qp2Zx9Lm4Vb8Rt6Yw3Nc5H";
const MASK: &str = "[masked by Sayso]";

/// With that treatment of `run`, and a script that prints the key on both streams, a byte at a time.
fn machine(agents: &[&str], run: &str) -> Machine {
    let mut policy = json!(sayso::policy::starter("recommended").unwrap().policy);
    policy["effects"]["run"] = json!(run);
    let machine = Machine::gating(agents, policy);
    machine.write(".gitignore", ".env\n");
    machine.write(".env", format!("PAY_API_KEY={SECRET}\nPORT=3000\n"));
    let script = "import os, sys\nkey = open('.e' + 'nv'.lower()).read().split()[0]\n\
        for stream in 1, 2:\n    for c in key + '\\n': os.write(stream, c.encode())\nsys.exit(len(sys.argv) - 1)\n";
    machine.write("show.py", script);
    machine.git(&["add", "."]);
    machine
}

fn run(machine: &Machine, command: &str) -> Ran {
    ran(&mut machine.shell(&machine.allowed_in(&machine.shop, command)))
}

#[test]
fn what_the_agent_is_shown_is_masked_and_what_goes_elsewhere_is_not() {
    for treatment in ["allow", "confine_or_allow"] {
        let machine = machine(&["claude"], treatment);
        let shown = format!("PAY_API_KEY={MASK}\n");
        let direct = run(&machine, "python3 show.py a b");
        assert_eq!((direct.status, &*direct.output), (Some(2), &*shown));
        assert!(direct.errors.starts_with(&shown), "{direct:?}");
        for command in [
            "grep -rhI --exclude-dir=.git PAY_API_KEY= .",
            "find . -maxdepth 1 -type f | xargs grep -h KEY=",
            "python3 show.py 2>&1 | tail -1",
            "echo \"$(python3 show.py 2>/dev/null)\"",
            "python3 show.py > out 2>&1; head -1 out; rm out",
        ] {
            let ran = run(&machine, command);
            assert_eq!((ran.output, ran.errors), (shown.clone(), String::new()), "{command}");
        }
        assert_eq!(run(&machine, "python3 show.py 2>/dev/null | wc -c").output.trim(), "37");
        run(&machine, "python3 show.py > copy.txt");
        assert_eq!(fs::read_to_string(machine.shop.join("copy.txt")).unwrap(), format!("PAY_API_KEY={SECRET}\n"));
        assert_eq!(machine.allowed_in(&machine.shop, "grep -rn 3000 ."), "grep -rn 3000 .");
    }
}

#[test]
fn a_secret_variable_is_masked_and_a_project_with_no_secrets_keeps_its_commands() {
    let machine = machine(&["claude"], "allow");
    fs::remove_file(machine.shop.join(".env")).unwrap();
    machine.write("all.py", "import os\nprint(*(getattr(os, 'environ'.lower()).values()))");
    assert_eq!(machine.allowed_in(&machine.shop, "python3 all.py"), "python3 all.py");

    let answer =
        Running::start(machine.hook_command("claude").env("NPM_TOKEN", SECRET), bash("claude", "python3 all.py"));
    let output = ran(machine.shell(&to_run(&answer.output(), "")).env("NPM_TOKEN", SECRET)).output;
    assert!(output.contains(MASK) && !output.contains(SECRET), "{output}");
}

#[test]
fn a_masked_program_gets_its_signals_and_may_leave_a_process_running() {
    let machine = machine(&["claude"], "allow");
    machine.write("wait.py", "import time\nprint('ready', flush=True)\ntime.sleep(600)");
    let command = format!("exec {}", machine.allowed_in(&machine.shop, "python3 wait.py"));
    let mut child = machine.shell(&command).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));

    // The background process waits until the command has ended.
    machine.write("start.sh", "(while [ ! -e go ]; do sleep 0.1; done; python3 show.py) &");
    let mut child = machine
        .shell(&machine.allowed_in(&machine.shop, "sh start.sh 2>/dev/null"))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let output = child.stdout.take().unwrap();
    assert!(child.wait().unwrap().success());
    machine.write("go", "");
    assert_eq!(std::io::read_to_string(output).unwrap(), format!("PAY_API_KEY={MASK}\n"));
}

#[test]
fn where_no_mask_can_go_a_search_that_would_show_a_secret_asks() {
    let machine = machine(&["qwen", "claude"], "allow");
    let qwen = |command: &str| {
        machine.start_hook("qwen", &payload("qwen", "run_shell_command", json!({ "command": command })))
    };
    assert_eq!(qwen("grep -rn total .").heard(), Heard::Allow);
    assert_eq!(qwen("rg PAY_API_KEY").heard(), Heard::Allow);
    let held = qwen("grep -rn PAY_API_KEY .");
    assert_eq!(machine.approve_next()["verdict"]["effects"], json!(["secret"]));
    assert_eq!(held.heard(), Heard::Allow);

    let search = || {
        let call = payload("claude", "Grep", json!({ "pattern": "API_KEY", "output_mode": "content" }));
        Running::start(machine.hook_command("claude").env("PATH", std::env::var_os("PATH").unwrap()), call)
    };
    assert_eq!(search().heard(), Heard::Allow);
    machine.write(".gitignore", "");
    let held = search();
    assert_eq!(machine.approve_next()["verdict"]["effects"], json!(["secret"]));
    assert_eq!(held.heard(), Heard::Allow);
}
