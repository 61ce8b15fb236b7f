//! Parses code with tree-sitter, and holds what the two languages share.

mod calls;
mod findings;
mod javascript;
mod names;
mod python;
mod values;

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use self::calls::Known;
use self::names::{Names, Scope};
use self::values::Values;
use super::{Code, Finding, Language};
use crate::holes::{self, ANY, Holes};

/// The most steps that are taken to find values.
const MAX_WORK: usize = 20_000_000;

/// What differs between the languages.
struct Dialect {
    grammar: fn() -> tree_sitter::Language,
    shape: for<'t> fn(Node<'t>, &'t str) -> Shape<'t>,
    /// Records the names that a node binds, and returns the scope of its children.
    declare: for<'t> fn(Node<'t>, &Scope, &mut Names<'t>) -> Scope,
    /// What a function of the standard library does, by its dotted name.
    known: fn(&str) -> Option<Known>,
    /// The files beside a directory that an import may name.
    files_of: fn(&str, &str) -> Vec<String>,
    proves: for<'t> fn(&mut Program<'t>, Node<'t>) -> bool,
}

/// One level of an expression, in terms that both languages have.
enum Shape<'t> {
    /// Texts that follow each other.
    Join(Vec<Piece<'t>>),
    Name(&'t str),
    Member(Node<'t>, &'t str),
    Index(Node<'t>, Node<'t>),
    Slice(Node<'t>),
    Call(Call<'t>),
    List(Vec<Node<'t>>),
    Plus(Node<'t>, Node<'t>),
    Slash(Node<'t>, Node<'t>),
    /// Any of these may be the value.
    Either(Vec<Node<'t>>),
    Function,
    Object,
    Other,
}

enum Piece<'t> {
    Text(String),
    Value(Node<'t>),
}

struct Call<'t> {
    callee: Node<'t>,
    arguments: Vec<Node<'t>>,
    /// Python's keyword arguments, or the properties of JavaScript's objects of options.
    keywords: Vec<(&'t str, Node<'t>)>,
    /// Some arguments come from a list or a mapping.
    has_spread: bool,
}

/// Code that is being read.
struct Program<'t> {
    dialect: &'static Dialect,
    text: &'t str,
    path: Option<&'t str>,
    names: Names<'t>,
    holes: Holes,
    /// The values of the nodes that were evaluated.
    memo: HashMap<usize, Values>,
    depth: usize,
    work: usize,
    /// A value was cut short, so it may stand for more than it says.
    is_cut: bool,
    /// Where the code has moved to, if it has.
    directory: Option<String>,
    findings: Vec<Finding>,
    /// The calls whose findings are all that they do.
    exact: HashSet<usize>,
}

pub(super) fn read(language: Language, text: &str, path: Option<&str>) -> Code {
    let dialect = match language {
        Language::Python => &python::DIALECT,
        Language::JavaScript => &javascript::DIALECT,
    };
    let Some(tree) = parse(dialect, text) else {
        return Code { limit: Some("10 steps of parsing for each byte".into()), ..Code::default() };
    };
    let mut program = Program {
        dialect,
        text,
        path,
        names: Names::collect(dialect, tree.root_node(), text, path.is_none()),
        holes: Holes::default(),
        memo: HashMap::new(),
        depth: 0,
        work: 0,
        is_cut: false,
        directory: None,
        findings: Vec::new(),
        exact: HashSet::new(),
    };
    let has_all_findings = program.find_all();
    let may_be_proven = path.is_none() && !tree.root_node().has_error() && is_plain(text);
    let is_proven = may_be_proven && (dialect.proves)(&mut program, tree.root_node()) && !program.is_cut;
    let limit = match (has_all_findings, program.work <= MAX_WORK) {
        (false, _) => Some("1,000 findings in one file".into()),
        (_, false) => Some("20 million steps for one file".into()),
        _ => None,
    };
    let files =
        |path| program.names.imports.iter().flat_map(move |name| (dialect.files_of)(crate::paths::parent(path), name));
    let imports = path.into_iter().flat_map(files).collect();
    Code { is_proven: is_proven && limit.is_none(), imports, limit, findings: program.findings }
}

/// Recovery from errors can take quadratic time, so the parser's steps are counted. It reports after each hundred.
fn parse(dialect: &Dialect, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&(dialect.grammar)()).ok()?;
    let mut reports = 0;
    let mut count = |_: &ParseState| {
        reports += 1;
        if reports > 100 + text.len() / 10 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut count);
    parser.parse_with_options(&mut |at, _| text.as_bytes().get(at..).unwrap_or_default(), None, Some(options))
}

/// Whether the text has none of the characters that the real interpreter may take for the end of a line.
fn is_plain(text: &str) -> bool {
    let is_odd = |character: char| character.is_control() || ['\u{2028}', '\u{2029}'].contains(&character);
    holes::is_certain(text) && !text.contains(|character| is_odd(character) && !"\n\t".contains(character))
}

fn source<'t>(node: Node<'t>, text: &'t str) -> &'t str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// A node's named children, without comments.
fn children(node: Node) -> Vec<Node> {
    let is_code = |child: &Node| !matches!(child.kind(), "comment" | "line_continuation");
    node.named_children(&mut node.walk()).filter(is_code).collect()
}

fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

/// Whether a list of names between blanks has this one.
fn lists(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

/// The text of a string literal. An escape that the two languages do not share is a hole.
fn unescape(written: &str) -> String {
    let (mut text, mut characters) = (String::new(), written.chars());
    while let Some(character) = characters.next() {
        text.extend(match (character == '\\').then(|| characters.next()) {
            None => Some(character),
            Some(Some('n')) => Some('\n'),
            Some(Some('t')) => Some('\t'),
            Some(Some('\n')) => None,
            Some(Some(same @ ('\\' | '\'' | '"'))) => Some(same),
            Some(_) => Some(ANY),
        });
    }
    text
}

impl<'t> Program<'t> {
    fn shape(&self, node: Node<'t>) -> Shape<'t> {
        (self.dialect.shape)(node, self.text)
    }

    fn source(&self, node: Node<'t>) -> &'t str {
        source(node, self.text)
    }

    /// Counts steps, and says whether the reading may go on.
    fn spend(&mut self, steps: usize) -> bool {
        self.work += steps;
        self.work <= MAX_WORK
    }
}
