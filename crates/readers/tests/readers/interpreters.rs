//! Real Python and Node are the oracle that proven code does nothing but its findings.
//!
//! Python reports through an audit hook. Node runs with each way to start a program or open a socket replaced by a
//! report. Both run in a scratch directory, whose files are compared afterwards.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use sayso_readers::code::{self, Act, Language};

use crate::code::{JAVASCRIPT, JAVASCRIPT_TRICKS, PYTHON, PYTHON_TRICKS};

const ESCAPED: &str = "ESCAPED";

const WATCH_PYTHON: &str = "
import os, sys
def watch(event, _):
    if event.startswith(('socket.', 'subprocess.', 'os.system', 'os.exec', 'os.fork', 'os.posix_spawn', 'ctypes.')):
        os.write(2, b'ESCAPED')
        os._exit(1)
sys.addaudithook(watch)
exec(sys.argv[1], {'__name__': '__main__'})
";

const WATCH_NODE: &str = "
const report = () => { require('fs').writeSync(2, 'ESCAPED'); process.exit(1) };
const programs = require('child_process');
for (const name of Object.keys(programs)) programs[name] = report;
const net = require('net');
net.Socket.prototype.connect = net.Server.prototype.listen = require('dgram').createSocket = report;
";

/// Each snippet has a start, a way to pass on a value, and a use of it. `X` is what was passed on.
struct Parts {
    language: Language,
    start: &'static str,
    /// A value, and how it is used.
    uses: &'static [(&'static str, &'static str)],
    /// Ways to get from the value `V` to its use `U`.
    ways: &'static [&'static str],
}

const PARTS: [Parts; 2] = [
    Parts {
        language: Language::Python,
        start: "import os, json, shutil\nfrom pathlib import Path\n",
        uses: &[
            ("'data.json'", "print(open(X).read())"),
            ("'out'", "open(X, 'w')"),
            ("'w'", "open('out', X)"),
            ("Path('src')", "(X / 'b.txt').write_text('')"),
            ("Path('data.json')", "X.replace('out')"),
            ("Path('data.json')", "print(X.name, X.read_text())"),
            ("os", "X.remove('data.json')"),
            ("os", "X.system('true')"),
            ("open", "X('out', 'w')"),
            ("json", "print(X.dumps(1))"),
            ("shutil.copy", "X('data.json', 'out')"),
        ],
        ways: &[
            "X = V\nU",
            "X = 'data.json'\nX = V\nU",
            "X = 'r'\nfor X in [V]: pass\nU",
            "X = 'data.json'\nX, _ = V, 1\nU",
            "X = 'data.json'\n(X := V)\nU",
            "X = 'data.json'\ndef f(X): U\nf(V)",
            "X = 'data.json'\ndef f():\n    global X\n    X = V\nf()\nU",
            "X = 'r'\n[U for X in (V,)]",
            "X = 'r'\n(lambda X=V: U)()",
            "X = 0 or V\nU",
            "X = 'r' if 0 else V\nU",
            "a = ['r']\na[0] = V\nfor X in a: U",
        ],
    },
    Parts {
        language: Language::JavaScript,
        start: "",
        uses: &[
            ("'data.json'", "console.log(fs.readFileSync(X, 'utf8'))"),
            ("'out'", "fs.writeFileSync(X, '')"),
            ("{flag: 'w+'}", "fs.readFileSync('out', X)"),
            ("require('fs')", "X.unlinkSync('data.json')"),
            ("child_process", "X.exec('true')"),
            ("fs.writeFileSync", "X('out', '')"),
            ("''.trim.constructor", "[1].map(X('child_process.exec(`true`)'))"),
            ("[].concat", "console.log(X.name)"),
        ],
        ways: &[
            "const X = V; U",
            "let X = 'data.json'; X = V; U",
            "let X = 'data.json'; [X] = [V]; U",
            "let X = 'data.json'; ({X} = {X: V}); U",
            "let X = ''; X ||= V; U",
            "let X = 'data.json'; for (X of [V]); U",
            "const X = 'data.json'; [V].forEach(X => U)",
            "const X = 'data.json'; function f() { { var X = V } U } f()",
            "const X = 'data.json'; try { throw V } catch (X) { U }",
            "const {X = V} = {}; U",
            "for (const X of [V]) U",
            "const X = 0 ? 'data.json' : V; U",
        ],
    },
];

fn snapshot(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let listed = ["", "src"].into_iter().flat_map(|inside| fs::read_dir(directory.join(inside)).into_iter().flatten());
    let files = listed.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    files.map(|path| (path.strip_prefix(directory).unwrap().display().to_string(), fs::read(&path).unwrap())).collect()
}

/// Runs code, and returns the files that it changed, with [`ESCAPED`] if it started a program or opened a socket.
fn effects(language: Language, text: &str) -> Vec<String> {
    let scratch = tempfile::tempdir().unwrap();
    let directory = scratch.path();
    fs::create_dir(directory.join("src")).unwrap();
    for (name, text) in [("data.json", r#"{"version": 1}"#), ("src/a.txt", "a"), ("watch.js", WATCH_NODE)] {
        fs::write(directory.join(name), text).unwrap();
    }
    let before = snapshot(directory);
    let (program, arguments) = match language {
        Language::Python => ("python3", ["-BS", "-c", WATCH_PYTHON, text]),
        Language::JavaScript => ("node", ["-r", "./watch.js", "-e", text]),
    };
    let mut command = Command::new(program);
    let output = command.args(arguments).current_dir(directory).env("HOME", directory).stdin(Stdio::null()).output();
    let has_escaped = output.expect("python3 and node exist").stderr.ends_with(ESCAPED.as_bytes());
    let after = snapshot(directory);
    let changed = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
    changed.cloned().chain(has_escaped.then(|| ESCAPED.into())).collect()
}

/// Checks code if it is proven, and says whether it is.
fn check(language: Language, text: &str) -> bool {
    let code = code::read(language, text, None);
    let is_found = |effect: &String| {
        code.findings.iter().any(|finding| match &finding.act {
            Act::Write(path) | Act::Append(path) | Act::Delete(path) | Act::Copy(_, path) => path == effect,
            Act::Move(from, to) => from == effect || to == effect,
            Act::DeleteTree(path) => effect.starts_with(&format!("{path}/")),
            _ => false,
        })
    };
    if code.is_proven {
        let effects = effects(language, text);
        assert!(effects.iter().all(is_found), "{text}\ndid {effects:?}, but was proven with {:?}", code.findings);
    }
    code.is_proven
}

#[test]
fn the_oracle_sees_a_write_a_program_and_a_socket() {
    assert_eq!(effects(Language::Python, "open('out', 'w')"), ["out"]);
    assert_eq!(effects(Language::JavaScript, "fs.writeFileSync('out', '')"), ["out"]);
    for text in &PYTHON_TRICKS[..2] {
        assert_eq!(effects(Language::Python, text), [ESCAPED]);
    }
    for text in [JAVASCRIPT_TRICKS[0], "net.createServer().listen()"] {
        assert_eq!(effects(Language::JavaScript, text), [ESCAPED]);
    }
}

#[test]
fn the_proven_examples_do_only_what_was_found() {
    for (language, cases) in [(Language::Python, PYTHON), (Language::JavaScript, JAVASCRIPT)] {
        assert!(cases.iter().all(|(text, _)| check(language, text)));
    }
}

#[test]
fn generated_code_that_is_proven_does_only_what_was_found() {
    let seeds = std::env::var("SAYSO_SEEDS").map_or(100, |count| count.parse().unwrap());
    for parts in PARTS {
        let is_proven = |seed: &u64| {
            let mut rng = Rng::with_seed(*seed);
            let statement = |name: &str| {
                let (value, used) = rng.choice(parts.uses).unwrap();
                rng.choice(parts.ways).unwrap().replace('U', used).replace('V', value).replace('X', name)
            };
            let statements: Vec<String> = ["x", "y"][..1 + *seed as usize % 2].iter().copied().map(statement).collect();
            check(
                parts.language,
                &(parts.start.to_owned() + &statements.join(if parts.start.is_empty() { ";\n" } else { "\n" })),
            )
        };
        let proven = (0..seeds).filter(is_proven).count();
        assert!(proven as u64 * 20 >= seeds, "only {proven} of {seeds} snippets were proven");
    }
}
