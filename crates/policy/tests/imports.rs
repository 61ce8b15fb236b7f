//! Imports inside the engine go one way: a module may use only those that come before it.

use std::fs;
use std::path::Path;

#[rustfmt::skip]
const ORDER: &[&str] = &[
    "text", "named", "wildcard", "word", "jsonc", "effect", "hints", "call", "families", "agents", "tools", "paths",
    "rules", "config", "confinement", "verdict", "searches", "protected", "catalogue", "shell", "effects", "subject",
    "matching", "local", "lifting", "standing", "confine", "discards", "git", "judge", "advice",
];

fn place_of(module: &str) -> usize {
    ORDER.iter().position(|known| *known == module).unwrap_or_else(|| panic!("add `{module}` to tests/imports.rs"))
}

/// The top-level modules that some code names, where `depth` times `super::` leads to the crate's root.
fn imports(code: &str, depth: usize) -> Vec<&str> {
    let supers = "super::".repeat(depth);
    let starts = ["crate::", &supers].map(|root| code.split(root).skip(1).collect::<Vec<_>>());
    starts.concat().iter().filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect()
}

fn faults_in(path: &Path, module: &str, depth: usize) -> Vec<String> {
    if path.is_dir() {
        let inside = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let faults = inside.flat_map(|path| faults_in(&path, module, depth + usize::from(!path.ends_with("mod.rs"))));
        return faults.collect();
    }
    let source = fs::read_to_string(path).unwrap();
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let is_later = |used: &&str| place_of(used) > place_of(module);
    let faults = imports(&code, depth).into_iter().filter(is_later);
    faults.map(|used| format!("{} uses {used}", path.display())).collect()
}

#[test]
fn a_module_uses_only_those_before_it() {
    let mut faults = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module != "lib" {
            faults.extend(faults_in(&path, module, 1));
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn both_ways_to_name_another_module_are_seen() {
    let code = "use crate::judge::Engine; use super::sibling; fn f() { super::super::advice::lint() }";
    assert_eq!(imports(code, 2), ["judge", "advice"]);
}
