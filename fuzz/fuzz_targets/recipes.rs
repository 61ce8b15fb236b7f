//! Reads any text as each runner's file. The first line is the command, and the rest is every file that it asks for.
#![no_main]

use libfuzzer_sys::fuzz_target;
use sayso_readers::recipes::{self, Files, Found};

struct Everywhere<'t>(&'t str);

impl Files for Everywhere<'_> {
    fn read(&self, path: &str) -> Found {
        match path {
            _ if !path.starts_with("/shop/") => Found::Missing,
            _ if path.ends_with(".env") => Found::Private("KEY=\u{1}\u{2}hunter2\u{3}\n".into()),
            _ => Found::Text(self.0.into()),
        }
    }

    fn glob(&self, pattern: &str) -> Option<Vec<String>> {
        pattern.len().is_multiple_of(2).then(|| vec![pattern.replace('*', "a")])
    }
}

fuzz_target!(|input: &str| {
    let Some((command, text)) = input.split_once('\n') else { return };
    let words: Vec<&str> = command.split(' ').collect();
    let arguments: Vec<Option<&str>> = words[1..].iter().map(|word| (*word != "?").then_some(*word)).collect();
    let Some(recipe) = recipes::read(words[0], &arguments, "/shop", &Everywhere(text)) else { return };
    for line in &recipe.lines {
        assert!(line.text.chars().all(|character| character < '\u{F0000}'), "a hole was left in {line:?}");
        assert!(!line.text.contains("\u{1}\u{2}hunter2\u{3}"), "a secret is in {line:?}");
    }
});
