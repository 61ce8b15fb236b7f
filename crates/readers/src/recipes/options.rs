//! Splits a runner's arguments into options and operands.

/// A runner's arguments.
#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// Each option as it is spelled alone, such as `-C`, with its value, which is empty if it takes none.
    options: Vec<(String, String)>,
    pub operands: Vec<String>,
    /// What follows `--`, or the operand that ends the options.
    pub rest: Vec<String>,
}

impl Arguments {
    /// Splits words as getopt does. `valued` lists the options that take a value, between spaces.
    pub fn split(words: &[String], valued: &str) -> Self {
        Self::split_until(words, valued, |_| false)
    }

    /// The same, but the options end once `is_last` holds for the operands so far.
    pub fn split_until(words: &[String], valued: &str, is_last: impl Fn(&[String]) -> bool) -> Self {
        let takes_value = |option: &str| valued.split(' ').any(|known| known == option);
        let mut split = Self::default();
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            if word == "--" {
                break;
            } else if word.starts_with("--") || takes_value(word.split('=').next().unwrap_or_default()) {
                split.options.push(match word.split_once('=') {
                    Some((name, value)) => (name.into(), value.into()),
                    None if takes_value(&word) => (word, words.next().unwrap_or_default()),
                    None => (word, String::new()),
                });
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, attached) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                    if takes_value(&name) {
                        let value =
                            if attached.is_empty() { words.next().unwrap_or_default() } else { attached.into() };
                        split.options.push((name, value));
                        break;
                    }
                    split.options.push((name, String::new()));
                }
            } else {
                split.operands.push(word);
                if is_last(&split.operands) {
                    break;
                }
            }
        }
        split.rest = words.collect();
        split
    }

    /// The values of the options that `names` lists between spaces.
    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a str> {
        let is_named = move |option: &str| names.split(' ').any(|name| name == option);
        self.options.iter().filter(move |(option, _)| is_named(option)).map(|(_, value)| value.as_str())
    }

    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a str> {
        self.values(names).last()
    }

    /// Whether one of these switches is on.
    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some_and(|value| value != "false")
    }
}
