//! Packs the records in `catalogue/` for the `catalogue` module to include.
//!
//! They become one text of JSON and a table of offsets. Neither holds a pointer, so starting the program relocates
//! nothing, and a record costs nothing until a command names its program.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use toml::Table;

/// The keys about a program as a whole. The rest of a record is its form.
const PROGRAM_KEYS: [&str; 15] = [
    "style",
    "help",
    "versioned",
    "ignore_case",
    "variables",
    "client_commands",
    "walks",
    "only_operands",
    "interprets",
    "runs_tests",
    "confinable",
    "needs",
    "search",
    "reader",
    "wraps",
];

pub fn write() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=catalogue");
    let (mut text, mut records, mut places) = (String::new(), Vec::new(), BTreeMap::new());
    for path in record_files()? {
        let (names, json) =
            pack(&fs::read_to_string(&path)?).map_err(|error| format!("{}: {error}", path.display()))?;
        for name in names {
            if places.insert(name.clone(), records.len()).is_some() {
                return Err(format!("{}: another record is also named {name}", path.display()).into());
            }
        }
        records.push((text.len(), text.len() + json.len()));
        text += &json;
    }
    let mut names = Vec::new();
    for (name, record) in places {
        names.push((text.len(), text.len() + name.len(), record));
        text += &name;
    }

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("catalogue.txt"), text)?;
    let tables = format!(
        "const COUNT: usize = {};\nstatic RECORDS: [(u32, u32); COUNT] = {records:?};\nstatic NAMES: [(u32, u32, u16); {}] = {names:?};\n",
        records.len(),
        names.len()
    );
    Ok(fs::write(out.join("catalogue.rs"), tables)?)
}

fn record_files() -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in fs::read_dir("catalogue")? {
        let folder = folder?.path();
        if folder.is_dir() {
            files.extend(fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<std::io::Result<Vec<_>>>()?);
        }
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    files.sort();
    Ok(files)
}

/// A record's names, and its JSON without the examples.
fn pack(record: &str) -> Result<(Vec<String>, String), Box<dyn Error>> {
    let mut form: Table = record.parse()?;
    form.remove("examples");
    let names: Vec<String> = form.get("names").ok_or("it has no `names`")?.clone().try_into()?;
    let mut program: Table = PROGRAM_KEYS.iter().filter_map(|key| form.remove_entry(*key)).collect();
    program.insert("form".into(), form.into());
    Ok((names, serde_json::to_string(&program)?))
}
