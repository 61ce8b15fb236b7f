//! Cargo keeps the crates in order. This holds the modules inside each to what Cargo cannot say.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

const CRATES: [&str; 6] =
    ["src", "crates/server/src", "crates/machine/src", "crates/model/src", "crates/policy/src", "crates/readers/src"];

/// The server's modules that only some others may use.
const ONLY_FOR: &[(&str, &[&str])] = &[
    // It makes an owner's token for whoever calls it.
    ("admin", &["cli"]),
    // A door that had the database could skip a service's check of rights.
    ("store", &["accounts", "admin", "cli", "gate", "insight", "listener"]),
    // No door goes through another.
    ("api", &["listener"]),
    ("mcp", &["listener"]),
];

/// The top-level modules that a file names: the server's, and its own crate's, whose root is `depth` steps up.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let code = code.join("\n");
    let code = code.split("mod tests {").next().unwrap();
    let path = Regex::new(&format!(r"(?:\bcrate::|\bsayso_server::|(?:super::){{{depth}}})(\{{[^;]*|\w+)")).unwrap();
    let first_word = Regex::new(r"(?:^\{?|,)\s*([a-z_]+)").unwrap();
    let nested = Regex::new(r"::\{[^{}]*\}").unwrap();
    let lists = path.captures_iter(code).map(|found| nested.replace_all(&found[1], "").into_owned());
    lists.flat_map(|list| Vec::from_iter(first_word.captures_iter(&list).map(|found| found[1].to_owned()))).collect()
}

fn imports_beneath(path: &Path, depth: usize) -> BTreeSet<String> {
    if path.is_dir() {
        let inside = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        inside.flat_map(|path| imports_beneath(&path, depth + usize::from(!path.ends_with("mod.rs")))).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        imports(&fs::read_to_string(path).unwrap(), depth)
    } else {
        BTreeSet::new()
    }
}

/// What each top-level module of a crate uses.
fn graph(source: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut graph: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(source)).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "main", "bin"].contains(&module) {
            graph
                .entry(module.to_owned())
                .or_default()
                .extend(imports_beneath(&path, 1).into_iter().filter(|used| used != module));
        }
    }
    graph
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for source in CRATES {
        let mut rest = graph(source);
        while let Some((leaf, _)) = rest.iter().find(|(_, used)| !used.iter().any(|used| rest.contains_key(used))) {
            rest.remove(&leaf.clone());
        }
        assert!(rest.is_empty(), "in {source}, there is a circle among {rest:#?}");
    }
}

#[test]
fn no_door_reaches_the_database_or_another_door() {
    for (module, used) in graph("src").into_iter().chain(graph("crates/server/src")) {
        for (reserved, users) in ONLY_FOR {
            assert!(!used.contains(*reserved) || users.contains(&&*module), "{module} uses {reserved}");
        }
    }
}

#[test]
fn every_way_to_name_another_module_is_seen() {
    let source = "use crate::gate::Gate;\nuse sayso_server::{store::{Store, row}, web};\n// crate::ui\n\
        fn f() { super::super::cli::main(); super::sibling(); }";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["cli", "gate", "store", "web"]);
}
