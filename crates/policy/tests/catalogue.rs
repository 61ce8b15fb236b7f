//! Every record of the catalogue can be read, and its examples have the effects that it says.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use sayso_policy::{Call, Effect, Effects, Engine, Facts, Policy};
use serde::Deserialize;

#[derive(Deserialize)]
struct Record {
    names: Vec<String>,
    #[serde(default)]
    examples: BTreeMap<Effect, Vec<String>>,
}

fn records() -> Vec<(PathBuf, Record)> {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/catalogue")).unwrap();
    let folders = folders.map(|folder| folder.unwrap().path()).filter(|path| path.is_dir());
    let files = folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|file| file.unwrap().path());
    let read = |path: PathBuf| {
        let record = toml::from_str(&fs::read_to_string(&path).unwrap());
        let record = record.unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        (path, record)
    };
    files.map(read).collect()
}

fn effects(command: &str) -> Effects {
    let mut facts = Facts::at("/home/dev/shop");
    facts.home = Some("/home/dev".into());
    Engine::new(&Policy::default()).judge(&Call::bash(command), &facts).effects
}

fn fits(wanted: Effect, found: Effects) -> bool {
    match wanted {
        Effect::Read => found == wanted.into(),
        _ if wanted.is_ordinary() => found.contains(wanted) && found.iter().all(Effect::is_ordinary),
        _ => found.contains(wanted),
    }
}

#[test]
fn every_example_has_its_effect() {
    let mut failures = Vec::new();
    for (path, record) in records() {
        for (wanted, command) in
            record.examples.iter().flat_map(|(effect, all)| all.iter().map(move |one| (effect, one)))
        {
            let found = effects(command);
            if !fits(*wanted, found) {
                failures.push(format!("{}: wanted {wanted}, got {found}: {command}", path.display()));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_record_is_named_for_its_program_and_has_an_example() {
    let records = records();
    assert!(records.len() > 100);
    for (path, record) in records {
        assert_eq!(path.file_stem().unwrap().to_str(), Some(&*record.names[0]));
        assert!(record.names.iter().all(|name| *name == name.to_lowercase()), "{}", path.display());
        assert!(record.examples.values().any(|commands| !commands.is_empty()), "{} has no example", path.display());
        // Naming the program has its record read, which panics if it does not fit.
        assert!(!effects(&format!("{} --help", record.names[0])).is_empty());
    }
}
