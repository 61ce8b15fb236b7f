//! Every record of the catalogue can be read, and its examples have the effects that it says.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use sayso_policy::{Effect, check_example};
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

#[test]
fn every_example_has_its_effect() {
    let mut failures = Vec::new();
    for (path, record) in records() {
        for (wanted, command) in
            record.examples.iter().flat_map(|(effect, all)| all.iter().map(move |one| (effect, one)))
        {
            if let Err(cause) = check_example(*wanted, command) {
                failures.push(format!("{}: {cause}", path.display()));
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
        _ = check_example(Effect::Read, &format!("{} --help", record.names[0]));
    }
}
