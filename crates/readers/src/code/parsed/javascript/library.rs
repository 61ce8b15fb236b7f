//! What Sayso knows of JavaScript's and Node's libraries.

use crate::code::parsed::calls::Known;

/// A function is listed without its `Sync`, and those of `fs.promises` and fs-extra as those of `fs`.
const KNOWN: &[(Known, &str)] = &[
    (Known::Read, "fs.readFile fs.createReadStream fs.readJson"),
    (Known::Write, "fs.writeFile fs.createWriteStream fs.truncate fs.outputFile fs.writeJson"),
    (Known::Append, "fs.appendFile"),
    (Known::Open, "fs.open"),
    (Known::MakeDirectory, "fs.mkdir fs.ensureDir"),
    (Known::Delete, "fs.unlink"),
    (Known::Remove, "fs.rm fs.rmdir"),
    (Known::DeleteTree, "fs.remove fs.emptyDir rimraf rimraf.rimraf rimraf.sync"),
    (Known::Move, "fs.rename fs.move"),
    (Known::Copy, "fs.copyFile fs.cp fs.copy"),
    (Known::Names, "fs.readdir"),
    (Known::Shell, "child_process.exec execa.execaCommand shelljs.exec zx.$ execa.$ bun.$ Bun.$"),
    (Known::Spawn, "child_process.spawn child_process.execFile execa execa.execa"),
    (Known::Words, "Bun.spawn"),
    (Known::ChangeDirectory, "process.chdir"),
    (Known::Print, "console.log console.error console.info console.dir console.table process.stdout.write"),
    (Known::Require, "require import"),
    (Known::Connect, "better-sqlite3 sqlite3.Database sqlite.Database"),
    (Known::Concatenate, "path.join"),
    (Known::Resolve, "path.resolve"),
    (Known::Parent, "path.dirname"),
    (Known::Home, "os.homedir"),
    (Known::WorkingDirectory, "process.cwd"),
    (Known::ToText, "String url.fileURLToPath"),
    (Known::Convert, "JSON.stringify Object.entries"),
    (Known::ParseJson, "JSON.parse"),
    (Known::Chain, "process.stdin.on process.stdin.once process.stdin.setEncoding process.stdin.resume"),
    (Known::Environment, "process.env"),
    (Known::OwnFile, "__filename import.meta.filename import.meta.url"),
    (Known::OwnDirectory, "__dirname import.meta.dirname"),
];

pub(super) fn known(name: &str) -> Option<Known> {
    Known::among(KNOWN, &name.trim_end_matches("Sync").replacen("fs.promises.", "fs.", 1))
}

/// The dotted name of an imported module.
pub(in crate::code::parsed) fn module_name(written: &str) -> String {
    match written.trim_start_matches("node:") {
        "fs/promises" | "fs-extra" | "graceful-fs" => "fs.promises".into(),
        // A package must not pass for a member of a module, nor a file of the project for either.
        name if name.contains('.') => format!("/{name}"),
        name => name.into(),
    }
}

/// The modules that proven code may load.
pub(super) const MODULES: &str = "assert crypto fs os path util";

/// What proven code may name in order to use a member of it.
pub(super) const OWNERS: &str = "Array Buffer Date JSON Math Number Object String assert console crypto fs os path \
    process process.stderr process.stdin process.stdout util";

/// The functions that proven code may call to touch files.
pub(super) const FILE_FUNCTIONS: &str = "fs.appendFileSync fs.copyFileSync fs.mkdirSync fs.readFileSync \
    fs.readdirSync fs.renameSync fs.rmSync fs.unlinkSync fs.writeFileSync";

/// The globals that only compute, and may be passed around.
pub(super) const VALUES: &str = "Boolean Infinity NaN Number String console.error console.log parseFloat parseInt \
    Math.E Math.PI Number.EPSILON Number.MAX_SAFE_INTEGER os.EOL path.sep process.arch process.argv process.platform \
    process.version process.versions";

/// The functions that only compute, and may only be called. Whoever holds `Error` can be handed the callers on the stack.
pub(super) const FUNCTIONS: &str = "\
    Array Array.from Array.isArray BigInt Buffer.byteLength Buffer.concat Buffer.from Date Date.UTC Date.now \
    Date.parse Error JSON.parse JSON.stringify Map Math.abs Math.ceil Math.exp Math.floor Math.hypot Math.log \
    Math.log10 Math.log2 Math.max Math.min Math.pow Math.random Math.round Math.sign Math.sqrt Math.trunc \
    Number.isFinite Number.isInteger Number.isNaN Object.entries Object.hasOwn Object.keys Object.values RegExp Set \
    String.fromCharCode String.fromCodePoint TypeError URL URLSearchParams assert assert.deepStrictEqual assert.equal \
    assert.ok assert.strictEqual atob btoa console.dir console.info console.table console.warn crypto.createHash \
    crypto.randomBytes crypto.randomUUID decodeURI decodeURIComponent encodeURI encodeURIComponent fs.existsSync \
    fs.statSync isFinite isNaN os.arch os.homedir os.platform path.basename path.dirname path.extname path.join \
    path.parse path.relative path.resolve process.cwd process.exit process.stderr.write process.stdin.on \
    process.stdin.once process.stdin.resume process.stdin.setEncoding process.stdout.write structuredClone \
    util.format util.inspect";

/// The methods that only compute, on any object that proven code can get hold of.
pub(super) const METHODS: &str = "\
    add at charAt charCodeAt codePointAt concat delete digest endsWith entries every exec fill filter find findIndex \
    findLast flat flatMap forEach get getDate getDay getFullYear getHours getMinutes getMonth getTime has \
    hasOwnProperty includes indexOf isDirectory isFile join keys lastIndexOf localeCompare map match matchAll \
    normalize padEnd padStart pop push reduce repeat replace replaceAll reverse search set shift slice some sort \
    splice split startsWith substr substring test toFixed toISOString toLocaleDateString toLocaleString toLowerCase \
    toPrecision toSorted toString toUpperCase trim trimEnd trimStart unshift update values";

/// The methods and functions that call their first argument, and those that call their second.
pub(super) const CALL_FIRST: &str =
    "every filter find findIndex findLast flatMap forEach map reduce some sort toSorted";
pub(super) const CALL_SECOND: &str = "replace replaceAll from parse stringify on once write";

/// The methods that the language and Node call by themselves.
pub(super) const IMPLICIT: &str = "constructor inspect next return stylize then throw toJSON valueOf";

/// The properties that lead to a prototype or to `Function`, as do those that start with an underscore.
pub(super) const REFLECTIVE: &str = "arguments callee caller constructor prototype";

/// The globals of `node -e` that start with a small letter, which has each built-in module as one.
pub(super) const GLOBALS: &str = "\
    assert async_hooks atob btoa buffer child_process clearImmediate clearInterval clearTimeout cluster console \
    constants crypto dgram diagnostics_channel dns domain eval events exports fetch fs global globalThis http http2 \
    https inspector localStorage module navigator net os path perf_hooks performance process punycode querystring \
    queueMicrotask readline repl require sessionStorage setImmediate setInterval setTimeout stream string_decoder \
    structuredClone sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib";
