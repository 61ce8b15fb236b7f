//! Makes commands from `grammar.txt`, and then damages some where a parser and bash might disagree.

use std::collections::HashMap;

use fastrand::Rng;

/// What a mutation puts in. None of it can make a path.
const DAMAGE: [&str; 34] = [
    "'", "\"", "`", "\\", "\\\n", "\n", " ", "\t", "\r", "#", "$", "(", ")", "{", "}", "[", "]", ";", "&", "|", "<",
    ">", "=", "!", "*", ",", "$(", "${", "$'", "]]", "))", "\u{1}", "\u{7f}", ";no;",
];

/// How many names one command may expand before each takes its first alternative.
const FUEL: std::ops::Range<usize> = 10..70;

pub struct Grammar(HashMap<&'static str, Vec<&'static str>>);

impl Grammar {
    pub fn load() -> Self {
        let (mut rules, mut name) = (HashMap::<_, Vec<_>>::new(), "");
        for line in include_str!("grammar.txt").lines().filter(|line| !line.starts_with('#')) {
            let Some(row) = line.strip_prefix("  ") else {
                name = line;
                continue;
            };
            for alternative in row.split(" ¦ ") {
                let (weight, text) = alternative.split_once('×').unwrap_or(("1", alternative));
                rules.entry(name).or_default().extend(std::iter::repeat_n(text, weight.parse().unwrap()));
            }
        }
        Self(rules)
    }

    pub fn command(&self, seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let mut fuel = rng.usize(FUEL);
        let mut command = self.expand("script", &mut rng, &mut fuel);
        for _ in 0..[0, 0, 0, 1, 1, 2][rng.usize(..6)] {
            mutate(&mut command, &mut rng);
        }
        assert!(
            !command.contains(['/', '.', '~', '_', '0']),
            "this could lead out of the scratch directory: {command}"
        );
        command.replace('…', "{1..2}").replace('≈', " =~ ")
    }

    fn expand(&self, name: &str, rng: &mut Rng, fuel: &mut usize) -> String {
        let alternatives = self.0.get(name).unwrap_or_else(|| panic!("the grammar has no {name}"));
        *fuel = fuel.saturating_sub(1);
        let template = alternatives[if *fuel == 0 { 0 } else { rng.usize(..alternatives.len()) }];
        let template = template.replace('⏎', "\n").replace('⇥', "\t").replace('∅', "");
        let mut pieces = template.split('‹');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (inner, after) = piece.split_once('›').unwrap();
            let made = self.expand(inner.trim_start_matches(['\'', '"', '`']), rng, fuel);
            text += &match inner.as_bytes()[0] {
                b'\'' => format!("'{}'", made.replace('\'', r"'\''")),
                b'"' => format!("\"{}\"", escaped(&made, "\\$`\"")),
                b'`' => format!("`{}`", escaped(&made, "\\`")),
                _ => made,
            };
            text += after;
        }
        text
    }
}

fn escaped(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Adds, drops, doubles or replaces punctuation. Letters stay, so no new program or variable is spelled.
fn mutate(command: &mut String, rng: &mut Rng) {
    let marks = command.char_indices().filter(|(_, c)| c.is_ascii() && !c.is_ascii_alphanumeric());
    let Some((at, mark)) = rng.choice(marks.collect::<Vec<_>>()) else { return };
    let damage = DAMAGE[rng.usize(..DAMAGE.len())];
    match rng.u8(..7) {
        0 | 1 => drop(command.remove(at)),
        2 => command.insert(at, mark),
        3 => command.replace_range(at..=at, damage),
        4 => command.insert_str(at, damage),
        5 => command.insert_str(at + 1, damage),
        _ => command.insert_str(command.floor_char_boundary(rng.usize(..command.len())), damage),
    }
}
