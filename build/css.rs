//! The stylesheet: every file in `style/`, then a tailwind-rs utility for each other class that the pages use.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs;
use std::path::Path;

use tailwind_rs_core::CssGenerator;

use crate::Result;
use crate::bundle::files_under;

/// These come first, so that a page's own rules win over them.
const SHARED: [&str; 3] = ["base.css", "layout.css", "parts.css"];

pub(crate) fn stylesheet() -> Result<String> {
    let mut files = files_under(Path::new("style"))?;
    files.sort_by_key(|path| !SHARED.iter().any(|name| path.ends_with(name)));
    let mut sheet = String::new();
    for path in files.iter().filter(|path| path.extension().is_some_and(|e| e == "css")) {
        sheet += &fs::read_to_string(path)?;
    }
    let defined: BTreeSet<&str> = sheet.split('.').filter_map(|rest| rest.split(|c| !in_name(c)).next()).collect();

    let mut used = BTreeMap::new();
    for path in files_under(Path::new("src/ui"))? {
        let source = fs::read_to_string(&path)?;
        let lists = source.split(" class=\"").skip(1).filter_map(|rest| rest.split('"').next());
        for class in lists.flat_map(str::split_whitespace).filter(|class| !defined.contains(class)) {
            used.insert(class.to_owned(), path.clone());
        }
    }

    let generator = CssGenerator::new();
    let mut utilities = String::new();
    let mut unknown = String::new();
    for (class, path) in used {
        match utility(&generator, &class, &sheet) {
            Ok(body) => writeln!(utilities, ".{class}{{{body}}}")?,
            Err(cause) => writeln!(unknown, "{}: the class \"{class}\" {cause}", path.display())?,
        }
    }
    if unknown.is_empty() { Ok(sheet + &utilities) } else { Err(unknown.into()) }
}

fn utility(generator: &CssGenerator, class: &str, sheet: &str) -> std::result::Result<String, String> {
    // tailwind-rs writes wrong selectors for variants and for names that need escaping.
    if !class.chars().all(in_name) {
        return Err("needs escaping or is a variant. Write it as plain CSS in style/.".to_owned());
    }
    let properties =
        generator.class_to_properties(class).map_err(|_| "is neither in style/ nor a tailwind-rs utility.")?;
    let body: String = properties.iter().map(|property| format!("{}:{};", property.name, property.value)).collect();
    let mut variables = body.split("var(").skip(1).filter_map(|rest| rest.split_once(')')).map(|(name, _)| name);
    match variables.find(|name| !name.contains(',') && !sheet.contains(&format!("{name}:"))) {
        Some(name) => Err(format!("needs {name}. Define it in style/base.css.")),
        None => Ok(body),
    }
}

fn in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '-'
}
