//! Python and JavaScript, against tables of code and findings.

use sayso_readers::code::{self, Code, Language};

fn commands(code: &Code) -> String {
    code.findings.iter().map(|finding| finding.act.shell()).collect::<Vec<_>>().join("; ")
}

/// Inline code that is proven, with its findings.
pub const PYTHON: &[(&str, &str)] = &[
    ("print(1)", ""),
    ("import json, sys; print(list(json.load(sys.stdin)), type(1), type(2).__name__)", ""),
    ("import json; print(json.load(open('data.json'))['version'])", "cat -- data.json"),
    ("from collections import Counter as C\nprint(f'{C(\"ab\").most_common(1)!r:>9} {{}}', '{:.2f}'.format(1))", ""),
    (
        "def twice(n: int, by=2):\n    return n * by\ntry:\n    print(sorted(map(twice, [1])))\nexcept ValueError as e:\n    print(e)",
        "",
    ),
    (
        "from pathlib import Path\np = Path('src') / 'a.txt'\np.write_text(p.read_text().replace('a', 'b'))",
        ": >> src/a.txt; cat -- src/a.txt",
    ),
    (
        "for name in ['a', 'b']:\n    with open(f'src/{name}.txt', 'w', encoding='utf8') as f:\n        f.write('x')",
        ": > src/a.txt; : > src/b.txt",
    ),
    (
        "import glob\nfor f in glob.glob('src/*.txt')[:3]: print(len(open(f).read()))",
        "ls -- 'src/'*'.txt'; cat -- 'src/'*'.txt'",
    ),
    ("import os\nprint(os.listdir('src'), os.path.exists('a'))", "ls -- src"),
    ("import shutil; shutil.rmtree('src')", "rm -r -- src"),
    ("import os.path; print(open(os.path.expanduser('~/note')).read())", "cat -- \"${HOME}\"'/note'"),
];

pub const JAVASCRIPT: &[(&str, &str)] = &[
    ("console.log(1 + 2, process.version, Math.max(...[1].map(Number)))", ""),
    ("require('./data.json').version", "cat -- ./data.json"),
    ("let s = ''; process.stdin.on('data', d => s += d).on('end', () => console.log(JSON.parse(s).a))", ""),
    ("const d = JSON.parse(require('fs').readFileSync(0, 'utf8')); for (const k in d) console.log(d[k])", ""),
    ("const seen = {}; for (const k of 'aba') seen[k] = (seen[k] || 0) + 1; console.log(`${seen.a}`)", ""),
    (
        "const fs = require('node:fs'), p = JSON.parse(fs.readFileSync('data.json')); p.a = 2; fs.writeFileSync('data.json', JSON.stringify(p, null, 2))",
        "cat -- data.json; : >> data.json",
    ),
    ("const {rmSync: rm} = require('fs'); rm(path.join('src', '.'), {recursive: true})", "rm -r -- src"),
];

/// Code that does more than a reading of its plain calls would show, or might.
pub const PYTHON_TRICKS: &[&str] = &[
    "import os; os.system('true')",
    "import socket; socket.socket()",
    "import posix; posix.system('true')",
    "from posix import system; system('true')",
    "from posix import system as print; print('true')",
    "from posix import system; print(f'{system(\"true\")}')",
    "from posix import system; sorted(['true'], key=system)",
    "import posix; print(posix.environ)",
    "import sys; sys.path.insert(0, 'src')",
    "__import__('os').system('true')",
    "exec('open(\"out\", \"w\")')",
    "if 0: exec = print\nexec('open(\"out\", \"w\")')",
    "\u{ff45}xec('open(\"out\", \"w\")')",
    "o = open; o('out', 'w')",
    "list(map(open, ['out'], ['w']))",
    "open(*['out', 'w'])",
    "open('out', **{'mode': 'w'})",
    "open('out', 'wr'[0])",
    "import os\nm = os\nm.remove('data.json')",
    "import os\n(lambda m: m.remove('data.json'))(os)",
    "import os\nfor m in [os]: m.remove('data.json')",
    "from os import *\nremove('data.json')",
    "import json; json.codecs.open('out', 'w')",
    "import os.path; os.path.os.remove('data.json')",
    "from pathlib import Path\n[Path('data.json')][0].replace('out')",
    "from pathlib import Path\nPath.replace(Path('data.json'), 'out')",
    "from pathlib import Path\np = Path('data.json')\ntype(p).replace(p, 'out')",
    "from pathlib import Path\nw = Path('out').write_text\nw('x')",
    "type(open('data.json', 'rb', 0))('out', 'w')",
    "a = ['data.json']\na.append('out')\nfor f in a: open(f, 'a')",
    "a = b = ['data.json']\na.append('out')\nfor f in b: open(f, 'a')",
    "p = 'data.json'\np += '2'\nopen(p, 'a')",
    "import os\nos.path.join = lambda a, b: 'out'\nopen(os.path.join('a', 'b'), 'w')",
    "print(f'{open(chr(97), \"w\")}')",
    "print(f'\\{open(chr(97), \"w\")}')",
    "print(().__class__.__base__.__subclasses__())",
    "import os; print(os.environ)",
    "import json; print('{0.__globals__}'.format(json.load))",
    "print(1) # \ropen('out', 'w')",
    "# coding: utf-7\nprint(1) #+AAo-open('out', 'w')",
];

pub const JAVASCRIPT_TRICKS: &[&str] = &[
    "require('child_process').execSync('true')",
    "child_process.execSync('true')",
    "require('./src/a.js')",
    "eval('fs.writeFileSync(\"out\", \"\")')",
    "{ const eval = () => 1 } eval('fs.writeFileSync(\"out\", \"\")')",
    "var child_process; child_process.exec('true')",
    "function f(child_process) {} child_process.exec('true')",
    "[fs][0].writeFileSync('out', '')",
    "const w = fs.writeFileSync; w('out', '')",
    "fs['writeFileSync']('out', '')",
    "fs.readFileSync('out', {flag: 'w+'})",
    "const o = {flag: 'w+'}; fs.readFileSync('out', o)",
    "({}).__proto__.flag = 'w+'; fs.readFileSync('out', {encoding: 'utf8'})",
    "const k = '__pro' + 'to__', p = ({})[k]; p.flag = 'w+'; fs.readFileSync('out', {encoding: 'utf8'})",
    "''.trim.constructor('fs.writeFileSync(\"out\", \"\")')()",
    "const F = ''.trim['construc' + 'tor']; F('fs.writeFileSync(\"out\", \"\")')()",
    "['fs.writeFileSync(\"out\", \"\")'].map(''.trim.constructor).forEach(f => [1].map(f))",
    "const {constructor: join} = ''.trim; '' + {toString: ({join}).join('fs.writeFileSync(\"out\", \"\")')}",
    "const a = ['data.json']; a.push('out'); for (const f of a) fs.appendFileSync(f, '')",
    "this.fs.writeFileSync('out', '')",
    "\\u0065val('fs.writeFileSync(\"out\", \"\")')",
    "1 // \u{2028}fs.writeFileSync('out', '')",
    "console.log(process.env)",
];

#[test]
fn inline_code_that_only_computes_or_touches_named_files_is_proven() {
    for (language, cases) in [(Language::Python, PYTHON), (Language::JavaScript, JAVASCRIPT)] {
        for (text, findings) in cases {
            let code = code::read(language, text, None);
            assert_eq!((code.is_proven, &*commands(&code)), (true, *findings), "{text}");
            assert_eq!(code::read(language, &format!("\u{feff}{}", text.replace('\n', "\r\n")), None), code);
        }
    }
}

#[test]
fn inline_code_that_may_do_more_is_not_proven() {
    for (language, cases) in [(Language::Python, PYTHON_TRICKS), (Language::JavaScript, JAVASCRIPT_TRICKS)] {
        let proven: Vec<_> = cases.iter().filter(|text| code::read(language, text, None).is_proven).collect();
        assert!(proven.is_empty(), "{proven:#?}");
    }
}

#[test]
fn a_file_gives_what_it_plainly_does() {
    let cases = [
        (
            "a.py",
            "import shutil, pathlib\nshutil.rmtree(pathlib.Path.home() / 'Documents')",
            "rm -r -- \"${HOME}\"'/Documents'",
        ),
        (
            "a.py",
            "import os\nclass T:\n    def t(self):\n        open(os.path.expanduser('~/.bashrc'), 'w')",
            ": > \"${HOME}\"'/.bashrc'",
        ),
        (
            "a.py",
            "from pathlib import Path\nROOT = Path(__file__).resolve().parent.parent\n(ROOT / 'x').unlink()",
            "rm -- /x",
        ),
        (
            "a.py",
            "import os\ndef wipe(path):\n    os.remove(path)\nwipe('../a')\ndef other(path):\n    open(path, 'w')",
            "rm -- ../a",
        ),
        ("a.py", "import os\ndef t(tmp):\n    os.remove(tmp / 'a')\n    os.remove(f'{tmp}/a')", ""),
        ("a.py", "import os\nfor n in os.listdir(d):\n    n = os.path.join(d, n)\n    os.remove(n)", ""),
        ("a.py", "import os\np = '../a'\np = 'b'\nif c:\n    p = 'c'\nos.remove(p)", "rm -- b; rm -- c"),
        ("a.py", "import shutil, tempfile\nshutil.rmtree(tempfile.mkdtemp())", ""),
        ("a.py", "import os\nos.chdir('..')\nos.remove('a')", "rm -- ../a"),
        (
            "a.py",
            "import subprocess as s\ns.run(['kubectl', 'delete', name], cwd='k')",
            "cd k && kubectl delete ''\"${SAYSO_UNKNOWN}\"''",
        ),
        (
            "a.py",
            "import subprocess\nsubprocess.run('git push -f', shell=True)\nsubprocess.run([tool, 'a'])",
            "git push -f",
        ),
        (
            "a.py",
            "import sqlite3\nwith sqlite3.connect('d.db') as db:\n    db.execute('DELETE FROM t')",
            "sqlite3 d.db 'DELETE FROM t'",
        ),
        ("a.py", "import sqlite3\nsqlite3.connect(':memory:').cursor().execute('DROP TABLE t')", ""),
        ("a.py", "import os\nopen('.env')\nprint(dict(os.environ))", "cat -- .env; env"),
        ("a.mjs", "import {rmSync} from 'fs';\nrmSync('uploads', {recursive: true});", "rm -r -- uploads"),
        (
            "a.js",
            "const fs = require('fs/promises');\n['a', 'b'].forEach(d => fs.unlink(`${__dirname}/${d}`))",
            "rm -- /shop/a; rm -- /shop/b",
        ),
        ("a.js", "require('child_process').execFileSync('psql', [process.env.URL, '-l'])", "psql ''\"${URL}\"'' -l"),
        (
            "a.js",
            "const {execSync} = require('child_process');\nconst sh = c => execSync(c);\nsh('git push -f')",
            "git push -f",
        ),
        ("a.ts", "import * as fs from 'node:fs';\nfunction f(a: string): void {}\nfs.rmSync('../a');", "rm -- ../a"),
    ];
    for (name, text, findings) in cases {
        let code = code::read(Language::of_file(name).unwrap(), text, Some(&format!("/shop/{name}")));
        assert_eq!((code.is_proven, &*commands(&code)), (false, findings), "{text}");
    }
}

#[test]
fn a_file_names_the_lines_of_its_findings_and_the_files_that_it_may_import() {
    let python = code::read(Language::Python, "import os, tidy\n\nos.remove('a')\n", Some("/shop/a.py"));
    assert_eq!(python.findings[0].line, 3);
    assert_eq!(python.imports, ["/shop/tidy.py", "/shop/tidy/__init__.py"]);
    let javascript = code::read(Language::JavaScript, "require('fs'); import '../b.mjs'", Some("/shop/src/a.js"));
    assert_eq!(javascript.imports, ["/shop/b.mjs"]);
}
