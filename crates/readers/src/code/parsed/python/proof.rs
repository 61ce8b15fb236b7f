//! Proves that Python does no more than its findings.
//!
//! Code can only get hold of an object through a built-in, an import or an attribute, and each of those must be listed
//! as one that only computes. A module, or a function that touches files, may be named where it is used and nowhere
//! else, so it never becomes a value that is not followed.
//!
//! Any other module may be imported, and asked for its version, but nothing of it may be used. Its finding is that it runs.

use tree_sitter::Node;

use super::library::{self, ABOUT_A_MODULE, ATTRIBUTES, POWERFUL};
use super::{imported, prefix};
use crate::code::parsed::calls::Known;
use crate::code::parsed::values::Value;
use crate::code::parsed::{Call, Program, Shape, children, field, lists};
use crate::code::{Act, Finding};

/// The constructs that do nothing but what their parts do.
const PLAIN: &str = "\
    module block expression_statement if_statement elif_clause else_clause while_statement for_statement \
    try_statement except_clause finally_clause with_statement with_clause with_item as_pattern as_pattern_target \
    function_definition parameters default_parameter typed_parameter typed_default_parameter type generic_type \
    type_parameter lambda lambda_parameters return_statement pass_statement break_statement continue_statement \
    raise_statement assert_statement delete_statement assignment augmented_assignment named_expression pattern_list \
    tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern expression_list list set tuple dictionary \
    pair list_comprehension set_comprehension dictionary_comprehension generator_expression for_in_clause if_clause \
    parenthesized_expression conditional_expression not_operator boolean_operator binary_operator unary_operator \
    comparison_operator subscript slice argument_list list_splat dictionary_splat concatenated_string string_start \
    string_end string_content escape_sequence escape_interpolation format_specifier format_expression \
    type_conversion integer float true false none yield";

/// The keyword arguments that change neither which file a call touches nor how.
const KEYWORDS: &str = "encoding errors newline mode exist_ok parents missing_ok recursive ignore_errors";

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Value,
    /// The object of an attribute, which may be a module.
    Owner,
    /// A value that is only printed, which may be a class.
    Shown,
}

type Pending<'t> = Vec<(Node<'t>, Role)>;

pub(super) fn proves<'t>(program: &mut Program<'t>, root: Node<'t>) -> bool {
    // A comment in the first two lines can choose an encoding under which the text means something else.
    let sets_encoding =
        program.text.lines().take(2).any(|line| line.trim_start().starts_with('#') && line.contains("coding"));
    let rebinds = program.names.bindings.keys().any(|name| lists(POWERFUL, name) || name.starts_with("__"));
    if sets_encoding || rebinds || program.names.is_unsure {
        return false;
    }
    let mut pending = vec![(root, Role::Value)];
    while let Some((node, role)) = pending.pop() {
        if !permits(program, node, role, &mut pending) {
            return false;
        }
    }
    true
}

fn permits<'t>(program: &mut Program<'t>, node: Node<'t>, role: Role, pending: &mut Pending<'t>) -> bool {
    match (node.kind(), program.shape(node)) {
        // Python normalises other identifiers, so that two spellings are one name.
        (_, Shape::Name(name)) => name.is_ascii() && is_harmless(program, node, role),
        (_, Shape::Member(object, name)) if role == Role::Shown && describes_a_module(program, object, name) => true,
        (_, Shape::Member(object, "__name__")) => {
            pending.push((object, Role::Shown));
            true
        }
        (_, Shape::Member(object, name)) => {
            pending.push((object, Role::Owner));
            let is_of_module = matches!(program.values(object)[..], [Value::Global(_)]);
            (is_of_module || lists(ATTRIBUTES, name)) && is_harmless(program, node, role)
        }
        (_, Shape::Call(call)) => permits_call(program, node, &call, role, pending),
        ("import_statement" | "import_from_statement", _) => {
            let module = field(node, "module_name").map(|module| program.source(module));
            let names = imported(node, program.text);
            let is_listed = |(name, full, _): &(Node<'t>, String, String)| {
                let is_known = library::is_module(full)
                    || (module.is_some() && (library::is_pure(full) || library::known(full).is_some()));
                is_known && program.source(*name).is_ascii()
            };
            let (installed, standard): (Vec<_>, Vec<_>) = names
                .iter()
                .partition(|(name, full, _)| library::is_installed(full) && program.source(*name).is_ascii());
            let are_listed =
                (standard.is_empty() || module.is_none_or(library::is_module)) && standard.into_iter().all(is_listed);
            let line = u32::try_from(node.start_position().row + 1).unwrap_or(u32::MAX);
            let runs = installed.into_iter().map(|(_, full, _)| Finding { line, act: running(module.unwrap_or(full)) });
            program.findings.extend(runs);
            !names.is_empty() && are_listed
        }
        ("keyword_argument", _) => field(node, "value").map(|value| pending.push((value, Role::Value))).is_some(),
        ("string", _) => {
            pending.extend(
                children(node).into_iter().map(|part| (part, if role == Role::Shown { role } else { Role::Value })),
            );
            // A lone brace in the text of an f-string would be code that the grammar did not see.
            let hides_code = |part: &Node<'t>| {
                part.kind() == "string_content" && program.source(*part).replace("{{", "").contains('{')
            };
            let prefix = prefix(node, program.text);
            !(prefix.contains('t') || prefix.contains('f') && children(node).iter().any(hides_code))
        }
        ("interpolation", _) => {
            pending.extend(children(node).into_iter().map(|child| (child, role)));
            true
        }
        (kind, _) => {
            pending.extend(children(node).into_iter().map(|child| (child, Role::Value)));
            lists(PLAIN, kind)
        }
    }
}

/// What importing a module does. One in a package stands for the package, as only a lone file is likely to be a script.
fn running(module: &str) -> Act {
    Act::Run(match module.split_once('.') {
        Some((package, _)) => format!("python3 ./{package}/__init__.py"),
        None => format!("python3 ./{module}.py"),
    })
}

fn describes_a_module<'t>(program: &mut Program<'t>, object: Node<'t>, name: &str) -> bool {
    is_imported(program, object, |module| {
        (library::is_installed(module) && lists(ABOUT_A_MODULE, name)) || (module, name) == ("sys", "path")
    })
}

/// Whether an expression is a plain name that only an import binds, to something that is `wanted`.
fn is_imported<'t>(program: &mut Program<'t>, node: Node<'t>, wanted: impl Fn(&str) -> bool) -> bool {
    node.kind() == "identifier"
        && !program.names.bindings_of(program.source(node)).is_empty()
        && matches!(&program.values(node)[..], [Value::Global(name)] if wanted(name))
}

/// Whether each global that an expression may be is allowed in that role.
fn is_harmless<'t>(program: &mut Program<'t>, node: Node<'t>, role: Role) -> bool {
    let values = program.values(node);
    values.iter().all(|value| match value {
        Value::Global(name) => library::is_pure(name) || (role == Role::Owner && values.len() == 1 && is_owner(name)),
        Value::Environment => false,
        _ => true,
    })
}

fn is_owner(name: &str) -> bool {
    library::is_module(name) || name == "pathlib.Path"
}

fn permits_call<'t>(
    program: &mut Program<'t>,
    node: Node<'t>,
    call: &Call<'t>,
    role: Role,
    pending: &mut Pending<'t>,
) -> bool {
    let callees = program.values(call.callee);
    let global = if let [Value::Global(name)] = &callees[..] { name.as_str() } else { "" };
    let known = program.resolve(call).map(|resolved| resolved.known);
    let member = if let Shape::Member(object, name) = program.shape(call.callee) { Some((object, name)) } else { None };
    let Some(list) = field(node, "arguments") else { return false };
    let is_a_package = |program: &mut Program<'t>, only: Node<'t>| is_imported(program, only, library::is_installed);
    if global == "dir"
        && call.callee.kind() == "identifier"
        && matches!(children(list)[..], [only] if is_a_package(program, only))
    {
        return list.kind() == "argument_list";
    } else if global == "print" && list.kind() == "argument_list" {
        pending.extend(children(list).into_iter().map(|argument| (argument, Role::Shown)));
    } else {
        pending.push((list, Role::Value));
    }
    let is_whole = !call.has_spread && call.keywords.is_empty();
    let is_permitted = match (known, member) {
        (Some(known), _) if known.touches_files() => {
            // The later arguments of `open` choose how the file is opened.
            let is_plain = call.arguments.len() <= 3 && call.keywords.iter().all(|(name, _)| lists(KEYWORDS, name));
            is_plain && program.exact.contains(&node.id()) && callees.len() == 1
        }
        (Some(Known::NewPath | Known::Home | Known::WorkingDirectory | Known::ExpandUser), _) if callees.len() == 1 => {
            true
        }
        // A class could be called to open a file, as that of an open file can.
        _ if global == "type" => role == Role::Shown && is_whole && call.arguments.len() == 1,
        // A path has a `replace` with one argument and a `copy` with one, and both change files.
        (_, Some((_, "replace"))) if global.is_empty() => {
            !call.has_spread && call.arguments.len() != 1 && call.keywords.iter().all(|(name, _)| *name != "target")
        }
        (_, Some((_, "copy"))) if global.is_empty() => is_whole && call.arguments.is_empty(),
        // A format's fields can name attributes.
        (_, Some((object, "format"))) => program.literal(object).is_some_and(|format| !names_attributes(&format)),
        _ => {
            pending.push((call.callee, Role::Value));
            return true;
        }
    };
    match member {
        Some((object, _)) => pending.push((object, if global.is_empty() { Role::Value } else { Role::Owner })),
        None if call.callee.kind() != "identifier" => return false,
        None => {}
    }
    is_permitted
}

fn names_attributes(format: &str) -> bool {
    format.split('{').skip(1).any(|field| field.split([':', '}']).next().is_some_and(|name| name.contains(['.', '['])))
}
