//! A scratch home with one build of Sayso in it: a server, a gated project, and Claude Code's part in calling the hook.

use std::cell::Cell;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;

const FILES_IN_A_DIRECTORY: usize = 20;

pub struct Machine {
    pub project: PathBuf,
    programs: PathBuf,
    server: Option<Child>,
    /// The `hooks` of Claude Code's settings, as `sayso install` wrote them.
    hooks: Value,
    calls: Cell<usize>,
    home: TempDir,
}

impl Machine {
    /// Gates a git repository of `files` committed files under `recommended`. An ask is denied at once.
    pub fn new(programs: &Path, files: usize) -> Self {
        // The system's temporary directory is writable in the sandbox, as a real home is not.
        let beside = env::current_exe().expect("this program has a path").with_file_name("");
        let home = TempDir::with_prefix_in("home-", beside).expect("a scratch directory");
        let project = home.path().join("shop");
        let mut machine =
            Self { project, programs: programs.into(), server: None, hooks: Value::Null, calls: Cell::new(0), home };
        machine.create_project(files);

        let mut serve = machine.sayso(&["serve", "--listen", "127.0.0.1:0"]);
        let server = machine.server.insert(serve.stderr(Stdio::null()).spawn().expect("the server starts"));
        let mut printed = BufReader::new(server.stdout.as_mut().expect("the output is piped")).lines();
        printed.nth(1).and_then(Result::ok).expect("the server prints its address and a link");
        run(&mut machine.sayso(&["install", "claude", "--starter", "recommended", "--pipe", "deny"]), "");
        let settings = fs::read(machine.home.path().join(".claude/settings.json")).expect("the hook is installed");
        machine.hooks = serde_json::from_slice::<Value>(&settings).expect("the settings are JSON")["hooks"].take();
        // Git and Sayso both reread a file whose timestamp is too recent to trust.
        thread::sleep(Duration::from_secs(3));
        run(&mut machine.command("git", &["status"]), "");
        machine
    }

    fn create_project(&self, files: usize) {
        for file in 0..files {
            let directory = file / FILES_IN_A_DIRECTORY;
            self.write(&format!("packages/{}/src/{directory}/{file}.ts", directory / 50), &format!("// {file}\n"));
        }
        self.write("Makefile", "build:\n\tcargo build\n");
        self.write("notes.md", "# Notes\n");
        self.write(".gitignore", ".env\n");
        self.write(".env", "KEY=1\n");
        // Sayso does not know this program, and so confines it.
        fs::copy("/bin/true", self.home.path().join("unknown")).expect("a scratch file");
        let commit = "git init -q && git add . && \
            git -c gc.auto=0 -c maintenance.auto=false -c user.name=A -c user.email=a@example.com commit -qm Start";
        run(&mut self.command("sh", &["-c", commit]), "");
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.project.join(path);
        let parent = path.parent().expect("the file is in the project");
        fs::create_dir_all(parent).and_then(|()| fs::write(&path, text)).expect("a scratch file");
    }

    /// A program that runs in the project, with only `HOME` and `PATH` set.
    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(&self.project).env_clear();
        command.env("HOME", self.home.path()).env("PATH", env::var_os("PATH").unwrap_or_default());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn sayso(&self, arguments: &[&str]) -> Command {
        self.command(self.programs.join("sayso"), arguments)
    }

    /// Runs the `PreToolUse` hook of a new call, which it must allow.
    pub fn begin(&self, tool: &str, input: &Value) -> Call<'_> {
        self.begin_under(&[], tool, input)
    }

    /// Like [`Self::begin`], with `wrapper` in front of each of the call's hooks.
    pub fn begin_under<'a>(&'a self, wrapper: &'a [&'a str], tool: &str, input: &Value) -> Call<'a> {
        let payload = json!({
            "session_id": "bench", "cwd": self.project, "permission_mode": "default", "tool_name": tool,
            "transcript_path": self.home.path().join(".claude/bench.jsonl"), "tool_input": input,
            "tool_use_id": format!("toolu_{}", self.calls.replace(self.calls.get() + 1)),
        });
        let mut call = Call { machine: self, wrapper, payload, took: Duration::ZERO };
        let answer = &call.run_hook("PreToolUse")["hookSpecificOutput"];
        assert_eq!(answer["permissionDecision"], "allow", "{tool} {input}: {answer}");
        if let Some(changed) = answer.get("updatedInput") {
            call.payload["tool_input"] = changed.clone();
        }
        call
    }

    /// Whether Claude Code would run a hook after this tool.
    fn has_hook_after(&self, tool: &str) -> bool {
        let mut matchers =
            self.hooks["PostToolUse"].as_array().into_iter().flatten().map(|entry| entry["matcher"].as_str());
        matchers.any(|matcher| {
            matcher.is_none_or(|matcher| matcher == "*" || Regex::new(matcher).expect("a pattern").is_match(tool))
        })
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            _ = server.kill();
            _ = server.wait();
        }
    }
}

/// A call that the hook has allowed.
pub struct Call<'a> {
    machine: &'a Machine,
    wrapper: &'a [&'a str],
    payload: Value,
    /// The time that its hooks have taken so far.
    pub took: Duration,
}

impl Call<'_> {
    /// The command to run, as the hook changed it.
    pub fn command(&self) -> &str {
        self.payload["tool_input"]["command"].as_str().expect("the call is a command")
    }

    /// Runs the `PostToolUse` hook, if one is installed for the tool, and returns the time of both hooks.
    pub fn finish(mut self) -> Duration {
        if self.machine.has_hook_after(self.payload["tool_name"].as_str().unwrap_or_default()) {
            self.payload["tool_response"] = json!({});
            self.run_hook("PostToolUse");
        }
        self.took
    }

    fn run_hook(&mut self, event: &str) -> Value {
        self.payload["hook_event_name"] = event.into();
        let (machine, config) = (self.machine, self.machine.home.path().join(".config/sayso/config.json"));
        let (hook, config) = (machine.programs.join("sayso-hook"), config.to_string_lossy());
        let hook = hook.to_string_lossy();
        let words = [self.wrapper, &[&hook, "claude", "--config", &config]].concat();
        let mut command = machine.command(words[0], &words[1..]);
        let (took, output) = run(command.env("CLAUDE_PROJECT_DIR", &machine.project), &self.payload.to_string());
        self.took += took;
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }
}

/// Runs a command that must succeed, and times it until it has exited and closed its output.
pub fn run(command: &mut Command, input: &str) -> (Duration, Output) {
    let started = Instant::now();
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    child.stdin.take().expect("the input is piped").write_all(input.as_bytes()).expect("the program reads its input");
    let output = child.wait_with_output().expect("the program exits");
    let took = started.elapsed();
    assert!(output.status.success(), "{command:?}: {output:?}");
    (took, output)
}
