//! Text that may turn out in several ways, and the templates that Task and mise write it with.

use super::reading::Reading;
use crate::holes::{self, ANY};

/// The most ways in which one text may turn out.
const MAX_TEXTS: usize = 16;

/// Each text that a value may be. There is at least one.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Texts(Vec<String>);

impl<T: Into<String>> From<T> for Texts {
    fn from(text: T) -> Self {
        Self(vec![text.into()])
    }
}

impl Texts {
    pub fn unknown() -> Self {
        ANY.into()
    }

    pub fn each(&self) -> &[String] {
        &self.0
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }

    /// The one text that it is, or a hole if it may be several.
    pub fn single(&self) -> String {
        if let [text] = &self.0[..] { text.clone() } else { ANY.into() }
    }

    pub fn map(&self, change: impl FnMut(&String) -> String) -> Self {
        Self(self.0.iter().map(change).collect())
    }

    /// Whether a test holds, if it is the same for each text and they are known.
    pub fn test(&self, holds: impl Fn(&str) -> bool) -> Option<bool> {
        let first = holds(&self.0[0]);
        self.0.iter().all(|text| holes::is_certain(text) && holds(text) == first).then_some(first)
    }

    pub fn equals(&self, other: &Self) -> Option<bool> {
        let results: Vec<_> = other.0.iter().map(|one| self.test(|text| text == one)).collect();
        results[0].filter(|_| other.test(|_| true).is_some() && results.iter().all(|result| *result == results[0]))
    }

    /// The texts of both.
    pub fn or(mut self, other: Self, reading: &mut Reading) -> Self {
        for text in other.0 {
            if self.0.contains(&text) {
                continue;
            } else if self.0.len() < MAX_TEXTS {
                self.0.push(text);
            } else {
                reading.untold("each text that a line may expand to");
            }
        }
        self
    }

    /// Each of its texts that is not empty, and the other's in place of one that is.
    pub fn or_if_empty(self, other: Self, reading: &mut Reading) -> Self {
        if self.0.iter().all(|text| !text.chars().all(holes::is_hole)) {
            return self;
        }
        let full: Vec<String> = self.0.into_iter().filter(|text| !text.is_empty()).collect();
        other.or(Self(full), reading)
    }

    /// Each of its texts followed by each of the other's.
    pub fn then(mut self, other: &Self, reading: &mut Reading) -> Self {
        let copied = if other.0.len() > 1 { self.size() * other.0.len() } else { 0 };
        if !reading.spend(other.size() * self.0.len() + copied) {
            return Self::from("");
        }
        let others: Vec<Self> =
            other.0[1..].iter().map(|end| self.map(|start| [start.as_str(), end].concat())).collect();
        self.0.iter_mut().for_each(|start| start.push_str(&other.0[0]));
        others.into_iter().fold(self, |all, more| all.or(more, reading))
    }
}

/// What a tag of a template does.
pub(super) enum Tag {
    Value(Texts),
    /// Starts a block under a condition, which may not be known.
    If(Option<bool>),
    ElseIf(Option<bool>),
    End,
}

/// A block whose end has not been read.
struct Block {
    before: Texts,
    branches: Option<Texts>,
    may_be_taken: bool,
    is_settled: bool,
}

impl Block {
    fn add(&mut self, branch: Texts, reading: &mut Reading) {
        if self.may_be_taken {
            self.branches = Some(match self.branches.take() {
                Some(earlier) => earlier.or(branch, reading),
                None => branch,
            });
        }
    }

    fn start(&mut self, holds: Option<bool>) {
        self.may_be_taken = !self.is_settled && holds != Some(false);
        self.is_settled |= holds == Some(true);
    }
}

/// Renders a template whose tags are between one of the pairs of `marks`. Each pair starts with a brace.
pub(super) fn render(
    reading: &mut Reading,
    template: &str,
    marks: &[(&str, &str)],
    mut tag: impl FnMut(&mut Reading, &str) -> Tag,
) -> Texts {
    let (mut rendered, mut rest, mut blocks) = (Texts::from(""), template, Vec::<Block>::new());
    let next_tag = |text: &str| {
        text.match_indices('{')
            .find_map(|(at, _)| Some((at, *marks.iter().find(|mark| text[at..].starts_with(mark.0))?)))
    };
    while let Some((at, (open, close))) = next_tag(rest) {
        let Some((inside, after)) = rest[at + open.len()..].split_once(close) else { break };
        if !reading.spend(inside.len()) {
            break;
        }
        // A dash beside a mark removes the blanks on that side.
        let before = if inside.starts_with('-') { rest[..at].trim_end() } else { &rest[..at] };
        rest = if inside.ends_with('-') { after.trim_start() } else { after };
        rendered = rendered.then(&before.into(), reading);
        match tag(reading, inside.trim_matches('-').trim()) {
            Tag::Value(value) => rendered = rendered.then(&value, reading),
            Tag::If(holds) => {
                let before = std::mem::replace(&mut rendered, "".into());
                let mut block = Block { before, branches: None, may_be_taken: false, is_settled: false };
                block.start(holds);
                blocks.push(block);
            }
            Tag::ElseIf(holds) => {
                if let Some(block) = blocks.last_mut() {
                    block.add(std::mem::replace(&mut rendered, "".into()), reading);
                    block.start(holds);
                }
            }
            Tag::End => {
                if let Some(mut block) = blocks.pop() {
                    block.add(rendered, reading);
                    block.start(Some(true));
                    block.add("".into(), reading);
                    rendered = block.before.then(&block.branches.unwrap_or_else(|| "".into()), reading);
                }
            }
        }
    }
    if !blocks.is_empty() {
        reading.untold("where a template's block ends");
    }
    rendered.then(&rest.into(), reading)
}
