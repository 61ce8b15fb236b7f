//! A project whose files are in memory.

use std::collections::BTreeMap;

use sayso_readers::recipes::{self, Files, Found, Recipe};

pub const ROOT: &str = "/shop";

pub struct Project {
    root: String,
    files: BTreeMap<String, String>,
}

impl Project {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self::at(ROOT, files)
    }

    pub fn at(root: &str, files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|(path, text)| (format!("{root}/{path}"), (*text).to_owned())).collect();
        Self { root: root.into(), files }
    }

    /// Reads a command whose words are between spaces. The word `?` is only known at run time.
    pub fn try_read(&self, command: &str) -> Option<Recipe> {
        let words: Vec<Option<&str>> = command.split(' ').map(|word| (word != "?").then_some(word)).collect();
        recipes::read(words[0].unwrap(), &words[1..], &self.root, self)
    }

    pub fn read(&self, command: &str) -> Recipe {
        self.try_read(command).unwrap_or_else(|| panic!("`{command}` runs no recipe"))
    }

    /// The text of each line, of a command that leaves no gap.
    pub fn lines(&self, command: &str) -> Vec<String> {
        let recipe = self.read(command);
        assert_eq!(recipe.gaps, [], "{command} in {:?}", self.files);
        recipe.lines.into_iter().map(|line| line.text).collect()
    }

    /// Each line as `file:line in directory: text`.
    pub fn placed(&self, command: &str) -> Vec<String> {
        let place = |line: recipes::Line| {
            format!("{}:{} in {}: {}", &line.file[ROOT.len() + 1..], line.line, line.directory.unwrap(), line.text)
        };
        self.read(command).lines.into_iter().map(place).collect()
    }

    pub fn gaps(&self, command: &str) -> Vec<String> {
        self.read(command).gaps.iter().map(ToString::to_string).collect()
    }
}

impl Files for Project {
    fn read(&self, path: &str) -> Found {
        match self.files.get(path) {
            _ if path.contains("unread") => Found::Unread,
            Some(text) if path.ends_with(".env") => Found::Private(text.clone()),
            Some(text) => Found::Text(text.clone()),
            None => Found::Missing,
        }
    }

    fn glob(&self, pattern: &str) -> Option<Vec<String>> {
        let matches = |path: &&String| match pattern.split_once('*') {
            Some((start, end)) => {
                path.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)).is_some_and(|name| !name.contains('/'))
            }
            None => *path == pattern,
        };
        (!pattern.contains("unlisted")).then(|| self.files.keys().filter(matches).cloned().collect())
    }
}
