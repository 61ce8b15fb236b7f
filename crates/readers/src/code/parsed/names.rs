//! The names that code binds, each with every place where it gets a value.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::{Dialect, Shape, children, source};

/// The bytes of the function and of the block that a node is in.
#[derive(Clone)]
pub(super) struct Scope {
    pub function: Range<usize>,
    pub block: Range<usize>,
}

impl Scope {
    pub fn of(node: Node) -> Self {
        Self { function: node.byte_range(), block: node.byte_range() }
    }
}

/// Where a name gets a value from.
#[derive(Clone)]
pub(super) enum Source<'t> {
    Unknown,
    Value(Node<'t>),
    /// The default of a parameter, which replaces no argument.
    Default(Node<'t>),
    /// An item of this list.
    Element(Node<'t>),
    /// A property of this value.
    Member(Node<'t>, &'t str),
    /// A module, or a member of one, by its dotted name.
    Global(String),
    /// The argument at this position in each call of the function of this name.
    Argument(&'t str, usize),
    Function,
}

#[derive(Clone)]
pub(super) struct Binding<'t> {
    pub source: Source<'t>,
    pub scope: Range<usize>,
    /// It makes the name a local of its scope. An assignment in JavaScript does not.
    pub declares: bool,
    /// The rest of its block, where it has replaced the values of the bindings before it.
    reach: Range<usize>,
}

#[derive(Default)]
pub(super) struct Names<'t> {
    pub text: &'t str,
    pub is_inline: bool,
    pub bindings: HashMap<&'t str, Vec<Binding<'t>>>,
    /// How often each identifier is written.
    pub counts: HashMap<&'t str, usize>,
    /// Every call, in the order of the text.
    pub calls: Vec<Node<'t>>,
    /// The arguments of each call of a plain name.
    pub arguments: HashMap<&'t str, Vec<Vec<Node<'t>>>>,
    /// The functions whose parameters were bound where the function is passed or named.
    pub followed: HashSet<usize>,
    /// The modules that it imports, as they are written.
    pub imports: BTreeSet<String>,
    /// Something is bound in a way that is not followed, so no value is sure.
    pub is_unsure: bool,
    /// Where the block ends that is being collected.
    block_end: usize,
}

impl<'t> Names<'t> {
    pub fn collect(dialect: &Dialect, root: Node<'t>, text: &'t str, is_inline: bool) -> Self {
        let mut names = Self { text, is_inline, ..Self::default() };
        let mut pending = vec![(root, Scope { function: 0..text.len(), block: 0..text.len() })];
        while let Some((node, scope)) = pending.pop() {
            match node.kind() {
                "identifier" | "shorthand_property_identifier" => {
                    *names.counts.entry(source(node, text)).or_default() += 1
                }
                "call" | "call_expression" => names.add_call(dialect, node),
                _ => {}
            }
            names.block_end = scope.block.end;
            let inner = (dialect.declare)(node, &scope, &mut names);
            pending.extend(children(node).into_iter().rev().map(|child| (child, inner.clone())));
        }
        names
    }

    fn add_call(&mut self, dialect: &Dialect, node: Node<'t>) {
        self.calls.push(node);
        if let Shape::Call(call) = (dialect.shape)(node, self.text)
            && call.callee.kind() == "identifier"
        {
            self.arguments.entry(source(call.callee, self.text)).or_default().push(call.arguments);
        }
    }

    pub fn bind(&mut self, name: Node<'t>, from: Source<'t>, scope: &Range<usize>, declares: bool) {
        let reach = match &from {
            Source::Value(value) | Source::Element(value) if declares => {
                value.end_byte()..self.block_end.min(scope.end)
            }
            _ => name.start_byte()..name.start_byte(),
        };
        let binding = Binding { source: from, scope: scope.clone(), declares, reach };
        self.bindings.entry(source(name, self.text)).or_default().push(binding);
    }

    pub fn bindings_of(&self, name: &str) -> &[Binding<'t>] {
        self.bindings.get(name).map_or(&[], Vec::as_slice)
    }

    /// Where a name that is used at an offset may have its value from, or `None` if it is a global.
    ///
    /// For inline code that is every binding of the name in any scope, which is never too few.
    pub fn sources(&self, name: &str, at: usize) -> Option<Vec<Source<'t>>> {
        let bindings = self.bindings_of(name);
        let visible = bindings.iter().filter(|binding| binding.scope.contains(&at));
        let scope = &visible.max_by_key(|binding| (binding.declares, binding.scope.start))?.scope;
        let is_of_local = |binding: &&Binding| match binding.declares {
            true => binding.scope == *scope,
            false => scope.contains(&binding.scope.start) || binding.scope.contains(&at),
        };
        let local = || bindings.iter().filter(is_of_local);
        let since = local().filter(|binding| binding.reach.contains(&at)).map(|binding| binding.reach.start).max();
        let is_current = |binding: &&Binding| {
            let is_own_value = matches!(binding.source, Source::Value(value) if value.byte_range().contains(&at));
            is_of_local(binding) && !is_own_value && since.is_none_or(|since| binding.reach.start >= since)
        };
        let chosen = bindings.iter().filter(|binding| self.is_inline || is_current(binding));
        Some(chosen.map(|binding| binding.source.clone()).collect())
    }
}
