//! Parses a justfile.

use crate::holes::ANY;
use crate::recipes::reading::LineStarts;

/// The deepest that an expression may nest.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone)]
pub(super) enum Expression {
    Text(String),
    Backtick(String),
    Variable(String),
    Call(String, Vec<Expression>),
    /// Texts that follow each other.
    Join(Vec<Expression>),
    /// The operands of `&&` and `||`, any of which may be the value.
    Either(Vec<Expression>),
    /// The two sides of a comparison and the two branches. The flag is `==` or `!=`, and `None` for any other test.
    If(Option<bool>, Box<[Expression; 4]>),
}

#[derive(Debug, Default)]
pub(super) struct Parameter {
    pub name: String,
    pub default: Option<Expression>,
    pub is_variadic: bool,
    pub is_exported: bool,
}

#[derive(Debug, Default)]
pub(super) struct Recipe {
    pub name: String,
    pub line: u32,
    pub attributes: Vec<(String, Vec<Expression>)>,
    pub parameters: Vec<Parameter>,
    pub dependencies: Vec<(String, Vec<Expression>)>,
    /// How many of the dependencies run before the body.
    pub priors: usize,
    pub body: Vec<(u32, Expression)>,
}

impl Recipe {
    pub fn attribute(&self, name: &str) -> Option<&[Expression]> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, arguments)| &arguments[..])
    }
}

#[derive(Debug)]
pub(super) enum Item {
    Alias(String, String),
    Assignment { name: String, value: Expression, is_exported: bool },
    Setting(String, Vec<Expression>),
    Import { path: Expression, is_optional: bool },
    Module(String, Option<Expression>),
    Recipe(Recipe),
}

/// The items of a file with their lines, or the line that is not understood.
pub(super) fn parse(text: &str) -> Result<Vec<(u32, Item)>, u32> {
    let mut parser = Parser { text, rest: text, lines: LineStarts::of(text), depth: 0, brackets: 0 };
    let (mut items, mut attributes) = (Vec::new(), Vec::new());
    loop {
        parser.rest = parser.rest.trim_start();
        let line = parser.line();
        if parser.rest.is_empty() {
            return Ok(items);
        } else if parser.rest.starts_with('#') || parser.rest.starts_with("unexport ") {
            parser.take_line();
        } else if parser.eat("[") {
            parser.attributes(&mut attributes).ok_or(line)?;
        } else {
            items.push((line, parser.item(std::mem::take(&mut attributes)).ok_or(line)?));
        }
    }
}

struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
    lines: LineStarts,
    depth: usize,
    /// Inside brackets, a line break is a blank.
    brackets: usize,
}

impl<'t> Parser<'t> {
    fn line(&self) -> u32 {
        self.lines.line(self.text.len() - self.rest.len())
    }

    fn take_line(&mut self) -> &'t str {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.rest = rest;
        line
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            let breaks = self.brackets > 0 && self.rest.starts_with(['\n', '#']);
            if !breaks && !self.rest.starts_with("\\\n") {
                return;
            }
            self.take_line();
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn name(&mut self) -> Option<String> {
        self.skip_blanks();
        let is_in_name = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
        let (name, rest) = self.rest.split_at(self.rest.find(|next| !is_in_name(next)).unwrap_or(self.rest.len()));
        self.rest = rest;
        (!name.is_empty()).then(|| name.into())
    }

    /// A recipe's name, which may be in a module.
    fn path(&mut self) -> Option<String> {
        let mut path = self.name()?;
        while self.eat("::") {
            path.extend(["::", &self.name()?]);
        }
        Some(path)
    }

    fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty() || self.rest.starts_with(['\n', '#'])
    }

    fn attributes(&mut self, attributes: &mut Vec<(String, Vec<Expression>)>) -> Option<()> {
        while !self.eat("]") {
            let name = self.name()?;
            let arguments = match () {
                () if self.eat("(") => self.list(")")?,
                () if self.eat(":") => vec![self.expression()?],
                () => Vec::new(),
            };
            attributes.push((name, arguments));
            self.eat(",");
        }
        Some(())
    }

    fn item(&mut self, attributes: Vec<(String, Vec<Expression>)>) -> Option<Item> {
        let start = self.rest;
        if let Some(item) = self.directive().filter(|_| self.is_at_end()) {
            return Some(item);
        }
        // No keyword is reserved, so the line may start a recipe of that name.
        (self.rest, self.brackets, self.depth) = (start, 0, 0);
        let line = self.line();
        self.eat("@");
        let mut recipe = Recipe { name: self.name()?, line, attributes, ..Recipe::default() };
        while !self.eat(":") {
            let is_variadic = self.eat("+") || self.eat("*");
            let (is_exported, name) = (self.eat("$"), self.name()?);
            let default = if self.eat("=") { Some(self.value()?) } else { None };
            recipe.parameters.push(Parameter { name, default, is_variadic, is_exported });
        }
        let mut priors = None;
        while !self.is_at_end() {
            if self.eat("&&") {
                priors = Some(recipe.dependencies.len());
            }
            recipe.dependencies.push(if self.eat("(") {
                (self.path()?, self.list(")")?)
            } else {
                (self.path()?, Vec::new())
            });
        }
        recipe.priors = priors.unwrap_or(recipe.dependencies.len());
        self.take_line();
        recipe.body = self.body()?;
        Some(Item::Recipe(recipe))
    }

    fn directive(&mut self) -> Option<Item> {
        let first = self.name()?;
        if self.eat(":=") {
            return Some(Item::Assignment { name: first, value: self.expression()?, is_exported: false });
        }
        let is_optional = self.eat("?");
        if first == "import" {
            return Some(Item::Import { path: self.value()?, is_optional });
        }
        let name = self.name()?;
        let is_assigned = self.eat(":=");
        Some(match (first.as_str(), is_assigned) {
            ("alias", true) => Item::Alias(name, self.path()?),
            ("export" | "eager", true) => {
                Item::Assignment { name, value: self.expression()?, is_exported: first == "export" }
            }
            ("set", false) => Item::Setting(name, vec![Expression::Variable("true".into())]),
            ("set", true) if self.eat("[") => Item::Setting(name, self.list("]")?),
            ("set", true) => Item::Setting(name, vec![self.expression()?]),
            ("mod", false) => Item::Module(name, if self.is_at_end() { None } else { Some(self.value()?) }),
            _ => return None,
        })
    }

    fn body(&mut self) -> Option<Vec<(u32, Expression)>> {
        let (mut body, mut indent) = (Vec::new(), None);
        while self.rest.starts_with([' ', '\t', '\n']) {
            let (number, start) = (self.line(), self.rest);
            let line = self.take_line();
            let mut parts = Vec::new();
            if !line.trim().is_empty() {
                let blanks = *indent.get_or_insert(&line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
                self.rest = start.strip_prefix(blanks)?;
                parts = self.interpolated()?;
            }
            if indent.is_some() {
                body.push((number, Expression::Join(parts)));
            }
        }
        Some(body)
    }

    /// The rest of a line of a recipe.
    fn interpolated(&mut self) -> Option<Vec<Expression>> {
        let mut parts = Vec::new();
        loop {
            let (text, rest) = self.rest.split_at(self.rest.find(['\n', '{']).unwrap_or(self.rest.len()));
            parts.push(Expression::Text(text.into()));
            if let Some(rest) = rest.strip_prefix("{{{{") {
                self.rest = rest;
                parts.push(Expression::Text("{{".into()));
            } else if let Some(rest) = rest.strip_prefix("{{") {
                self.rest = rest;
                parts.push(self.bracketed("}}")?);
            } else if let Some(rest) = rest.strip_prefix('{') {
                self.rest = rest;
                parts.push(Expression::Text("{".into()));
            } else {
                self.rest = rest.strip_prefix('\n').unwrap_or(rest);
                return Some(parts);
            }
        }
    }

    fn bracketed(&mut self, close: &str) -> Option<Expression> {
        self.list(close)?.pop()
    }

    /// Expressions up to a closing bracket. The name of a named argument is dropped.
    fn list(&mut self, close: &str) -> Option<Vec<Expression>> {
        let mut items = Vec::new();
        self.brackets += 1;
        while !self.eat(close) {
            items.push(self.expression()?);
            let _ = self.eat(",") || self.eat("=");
        }
        self.brackets -= 1;
        Some(items)
    }

    fn expression(&mut self) -> Option<Expression> {
        self.depth += 1;
        let mut operands = vec![(self.depth <= MAX_DEPTH).then(|| self.sum())??];
        while self.eat("||") || self.eat("&&") {
            operands.push(self.sum()?);
        }
        self.depth -= 1;
        if operands.len() > 1 { Some(Expression::Either(operands)) } else { operands.pop() }
    }

    fn sum(&mut self) -> Option<Expression> {
        let mut parts = Vec::new();
        loop {
            if self.eat("/") {
                parts.push(Expression::Text("/".into()));
            }
            parts.push(self.value()?);
            if !self.eat("+") && !self.rest.starts_with('/') {
                return if parts.len() > 1 { Some(Expression::Join(parts)) } else { parts.pop() };
            }
        }
    }

    fn value(&mut self) -> Option<Expression> {
        if self.eat("(") {
            return self.bracketed(")");
        }
        if self.rest.starts_with(['\'', '"', '`']) {
            return self.string();
        }
        let name = self.name()?;
        Some(match name.as_str() {
            "if" => self.conditional()?,
            // These strings are expanded, as a shell does and as a recipe's line is.
            "x" | "f" if self.rest.starts_with(['\'', '"']) => match self.string()? {
                Expression::Text(text) if !text.contains(['$', '~', '{']) => Expression::Text(text),
                _ => Expression::Text(ANY.into()),
            },
            "assert" if self.eat("(") => Expression::Call(name, [self.comparison()?.1, self.list(")")?].concat()),
            _ if self.rest.starts_with('(') && self.eat("(") => Expression::Call(name, self.list(")")?),
            _ => Expression::Variable(name),
        })
    }

    fn comparison(&mut self) -> Option<(Option<bool>, Vec<Expression>)> {
        let left = self.expression()?;
        let operator = ["==", "!=", "=~", "!~"].into_iter().find(|operator| self.eat(operator))?;
        let right = self.expression()?;
        self.eat(",");
        Some((operator.ends_with('=').then_some(operator == "=="), vec![left, right]))
    }

    fn conditional(&mut self) -> Option<Expression> {
        let (wants_equal, mut parts) = self.comparison()?;
        self.expect("{")?;
        parts.push(self.bracketed("}")?);
        self.rest = self.rest.trim_start();
        self.expect("else")?;
        parts.push(if self.eat("{") { self.bracketed("}")? } else { self.expression()? });
        Some(Expression::If(wants_equal, parts.try_into().ok()?))
    }

    fn string(&mut self) -> Option<Expression> {
        let quote = ["'''", "\"\"\"", "```", "'", "\"", "`"].into_iter().find(|quote| self.rest.starts_with(quote))?;
        let (mut text, mut characters) = (String::new(), self.rest[quote.len()..].chars());
        while !characters.as_str().starts_with(quote) {
            match characters.next()? {
                '\\' if quote.starts_with('"') => text.extend(match characters.next()? {
                    'n' => Some('\n'),
                    't' => Some('\t'),
                    'r' => Some('\r'),
                    'u' => Some(ANY),
                    '\n' => None,
                    other => Some(other),
                }),
                character => text.push(character),
            }
        }
        self.rest = &characters.as_str()[quote.len()..];
        if quote.len() == 3 {
            text = text
                .strip_prefix('\n')
                .unwrap_or(&text)
                .split('\n')
                .map(str::trim_start)
                .collect::<Vec<_>>()
                .join("\n");
        }
        Some(if quote.starts_with('`') { Expression::Backtick(text) } else { Expression::Text(text) })
    }
}
