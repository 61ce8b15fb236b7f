//! The examples in the README and the manual do what they say.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use sayso::policy::{Policy, check_record, effective, families, lint, starter, starters};
use serde_json::{Value, json};

use crate::check::Scratch;

#[path = "../../examples/library.rs"]
#[expect(dead_code, reason = "only the example's own binary calls its main")]
mod library;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root.to_owned(), root.join("docs")].into_iter().flat_map(|directory| fs::read_dir(directory).unwrap());
    let files = files.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    files.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// `$ sayso check ..` prints the lines below it, under the last policy above it.
fn assert_prints(scratch: &Scratch, session: &str) {
    for example in session.split("$ sayso check ").skip(1) {
        let (arguments, printed) = example.split_once('\n').unwrap();
        let arguments = shlex::split(arguments).unwrap();
        let (_, output, errors) = scratch.check(&arguments.iter().map(String::as_str).collect::<Vec<_>>(), "");
        assert_eq!((output.trim(), errors.as_str()), (printed.trim(), ""), "{arguments:?}");
    }
}

/// Each line is a decision and a command, or else the arguments for another tool, under the last policy above it.
fn assert_decides(scratch: &Scratch, lines: &str) {
    for line in lines.lines() {
        let (decision, call) = line.split_once(' ').unwrap();
        let call = call.trim();
        let call = if call.starts_with("--tool") { shlex::split(call).unwrap() } else { vec![call.to_owned()] };
        let arguments: Vec<&str> =
            ["--policy", "policy.json"].into_iter().chain(call.iter().map(String::as_str)).collect();
        let (_, output, errors) = scratch.check(&arguments, "");
        assert_eq!((output.split(' ').next(), errors.as_str()), (Some(decision), ""), "{line}\n{output}");
    }
}

/// Adds a recipe to a policy as its reader would: lists grow, and other values are replaced.
fn add(policy: &mut Value, recipe: Value) {
    match (policy, recipe) {
        (Value::Object(ours), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| add(ours.entry(key).or_insert(Value::Null), value))
        }
        (Value::Array(ours), Value::Array(more)) => ours.extend(more),
        (ours, value) => *ours = value,
    }
}

fn recommended() -> Value {
    json!(starter("recommended").unwrap().policy)
}

#[test]
fn every_policy_in_the_manual_is_sound_and_decides_as_shown() {
    let (fence, mut examples) = (Regex::new(r"(?ms)^```(.*?)\n(.*?)^```").unwrap(), 0);
    for (path, page) in pages() {
        let scratch = Scratch::new(recommended());
        for (_, [kind, text]) in fence.captures_iter(&page).map(|found| found.extract()) {
            match kind {
                "json policy" => {
                    assert_eq!(lint(&Policy::from_json(text).unwrap()), [], "{text}");
                    scratch.write("policy.json", text);
                }
                "json recipe" => {
                    let mut policy = recommended();
                    add(&mut policy, serde_json::from_str(text).unwrap());
                    assert_eq!(lint(&Policy::from_value(policy.clone()).unwrap()), [], "{text}");
                    scratch.write("policy.json", policy.to_string());
                }
                "text verdicts" => assert_decides(&scratch, text),
                "toml policy" => {
                    let narrowed = effective(&Policy::default(), &[("exeora.toml".into(), text.into())].into());
                    assert!(narrowed.warnings.is_empty() && narrowed.policy != Policy::default(), "{narrowed:?}");
                    scratch.write("exeora.toml", text);
                }
                "toml record" => assert!(check_record(text).is_ok(), "{:?} in {text}", check_record(text)),
                "json case" => assert_eq!(scratch.check(&["--batch"], text).0, 0, "{text}"),
                "json" | "toml" if kind == "toml" || Policy::from_json(text).is_ok() => {
                    panic!("{}: mark this as `{kind} policy`, so that it is run:\n{text}", path.display())
                }
                _ if text.contains("$ sayso check ") => assert_prints(&scratch, text),
                _ => continue,
            }
            examples += 1;
        }
    }
    assert!(examples >= 20, "only {examples} examples were found");
}

#[test]
fn the_reference_names_every_starter_and_each_tool_in_its_familys_row() {
    let page = include_str!("../../docs/policy.md");
    for starter in starters() {
        assert!(page.contains(&format!("`{}`", starter.id)), "{}", starter.id);
    }
    for family in families().filter(|family| !family.names.is_empty()) {
        let mut rows = page.lines().filter(|line| line.starts_with(&format!("| {} |", family.kind)));
        let has_all =
            |row: &str| family.names.iter().chain(family.aliases).all(|name| row.contains(&format!("`{name}`")));
        assert!(rows.any(has_all), "{family:?}");
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || *c == '-').collect::<String>()
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", path.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(target).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|line| anchor(line) == wanted.as_str()), "{}: {}", path.display(), &found[0]);
            }
        }
    }
}

#[test]
fn the_library_example_judges_in_process() {
    let verdicts = library::verdicts().unwrap();
    assert_eq!(
        verdicts.each_ref().map(|verdict| format!("{} {}", verdict.decision, verdict.code)),
        ["allow allow_rule", "deny deny_rule", "deny deny_rule", "ask default_mode"]
    );
    assert!(verdicts[1].reason.contains("Use pnpm here."));
}
