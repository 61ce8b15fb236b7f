//! Imports point down: a module of `src` may use only those in the layers below its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

/// From the bottom up. ARCHITECTURE.md draws the same.
const LAYERS: &[&[&str]] = &[
    &["policy", "crypto", "outbound"],
    &["model"],
    &["error", "project"],
    &["store", "client"],
    &["sandbox", "undo"],
    &["accounts", "agents", "executor"],
    &["admin", "insight", "notify"],
    &["gate"],
    &["web"],
    &["api", "mcp", "ui"],
    &["server"],
    &["cli"],
];

/// Modules that only some of those above them may use.
const ONLY_FOR: &[(&str, &[&str])] = &[
    // It makes an owner's token for whoever calls it.
    ("admin", &["cli"]),
    // A door that had the database could skip a service's check of rights.
    ("store", &["accounts", "admin", "cli", "gate", "insight", "server"]),
];

fn layer_of(module: &str) -> usize {
    let layer = LAYERS.iter().position(|layer| layer.contains(&module));
    layer.unwrap_or_else(|| panic!("give `{module}` a layer in tests/imports.rs"))
}

/// The top-level modules that a file names, where `depth` steps up from it lead to the crate's root.
fn imports(source: &str, depth: usize) -> BTreeSet<String> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    // Tests at the end of a file are one module deeper.
    let code = code.join("\n");
    let (own, tests) = code.split_once("mod tests {").unwrap_or((&code, ""));
    let named = |text: &str, depth: usize| {
        let path = Regex::new(&format!(r"(?:\bcrate::|(?:super::){{{depth}}})(\{{[^;]*|\w+)")).unwrap();
        let first_word = Regex::new(r"(?:^\{?|,)\s*([a-z_]+)").unwrap();
        let nested = Regex::new(r"::\{[^{}]*\}").unwrap();
        let lists = path.captures_iter(text).map(|found| nested.replace_all(&found[1], "").into_owned());
        Vec::from_iter(lists.flat_map(|list| Vec::from_iter(first_word.captures_iter(&list).map(|m| m[1].to_owned()))))
    };
    named(own, depth).into_iter().chain(named(tests, depth + 1)).collect()
}

fn faults_in(path: &Path, module: &str, depth: usize) -> Vec<String> {
    if path.is_dir() {
        let inside = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        return inside
            .flat_map(|path| faults_in(&path, module, depth + usize::from(!path.ends_with("mod.rs"))))
            .collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }
    let is_forbidden = |used: &String| {
        let is_reserved = ONLY_FOR.iter().any(|(reserved, users)| reserved == used && !users.contains(&module));
        used != module && (is_reserved || layer_of(used) >= layer_of(module))
    };
    let used = imports(&fs::read_to_string(path).unwrap(), depth);
    used.into_iter().filter(is_forbidden).map(|used| format!("{} uses {used}", path.display())).collect()
}

#[test]
fn imports_point_one_way() {
    let mut faults = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "main", "bin"].contains(&module) {
            faults.extend(faults_in(&path, module, 1));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn every_way_to_name_another_module_is_seen() {
    let source = "use crate::gate::Gate;\nuse crate::{store::{Store, row}, web};\n// crate::ui\n\
        fn f() { super::super::cli::main(); super::sibling(); }";
    assert_eq!(Vec::from_iter(imports(source, 2)), ["cli", "gate", "store", "web"]);
}
