//! The words of a rule about commands.

use crate::word::Word;

/// What a `*` means in a rule, apart from one that is its whole last word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stars {
    /// There is none, or it is plain text.
    None,
    /// Each is quoted, and stands for text inside its word.
    InWords,
    /// It stands for any text, across words too.
    Anywhere,
}

/// A rule about one simple command.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Phrase {
    pub words: Vec<String>,
    /// Any words may follow.
    pub open: bool,
    pub stars: Stars,
}

impl Phrase {
    /// Reads one of the project half's rules. A blank one is `None`.
    pub fn of_command_rule(rule: &str) -> Option<Self> {
        let mut words: Vec<String> = rule.split(is_blank).filter(|word| !word.is_empty()).map(Into::into).collect();
        let open = words.last()? == "*" || words.len() == 1;
        words.pop_if(|last| last == "*");
        Some(Self { words, open, stars: Stars::None })
    }

    /// Whether it matches one command and no other.
    pub fn is_exact(&self) -> bool {
        !self.open && self.stars == Stars::None
    }

    pub fn is_everything(&self) -> bool {
        self.words.is_empty()
    }

    /// Its leading assignments, and the rest.
    pub fn split(&self) -> (&[String], &[String]) {
        self.words.split_at(self.words.iter().take_while(|word| is_assignment(word)).count())
    }

    pub fn is_wild(&self, word: &str) -> bool {
        self.stars != Stars::None && word.contains('*')
    }
}

/// Whether a character separates a rule's words. A pasted rule often has no-break or zero-width spaces.
pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}')
}

pub(crate) fn is_assignment(word: &str) -> bool {
    Word::literal(word, 0..0).assignment().is_some()
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Token {
    Word(String, Stars),
    /// `|`, `&&`, `||`, `;` or `&`.
    Joint(&'static str),
    /// `<` or `>`, whichever descriptor it names.
    Redirect(&'static str),
}

/// What is between the parentheses of a `Bash(..)` rule.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum CommandForm {
    Simple(Phrase),
    /// It holds a pipeline, a list or a redirection.
    Compound(Vec<Token>),
}

impl CommandForm {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let prefix = text.strip_suffix(":*");
        let (mut tokens, closed) = tokens(prefix.unwrap_or(text));
        match (tokens.last_mut(), closed) {
            (None, _) => return Err("it names no command"),
            (_, true) => tokens.extend(prefix.map(|_| Token::Word("*".into(), Stars::Anywhere))),
            // Claude Code cuts a command short inside its quotes, as in `python -c ":*`.
            (Some(Token::Word(word, stars)), false) if prefix.is_some() || word.ends_with('*') => {
                word.extend(prefix.map(|_| '*'));
                *stars = (*stars).max(Stars::InWords);
                tokens.push(Token::Word("*".into(), Stars::Anywhere));
            }
            (Some(_), false) => return Err("a quote is not closed"),
        }
        if !tokens.iter().all(|token| matches!(token, Token::Word(..))) {
            return Ok(Self::Compound(tokens));
        }
        let open = tokens.pop_if(|last| *last == Token::Word("*".into(), Stars::Anywhere)).is_some();
        let mut phrase = Phrase { words: Vec::new(), open, stars: Stars::None };
        for token in tokens {
            if let Token::Word(word, stars) = token {
                phrase.words.push(word);
                phrase.stars = phrase.stars.max(stars);
            }
        }
        Ok(Self::Simple(phrase))
    }
}

/// Splits a rule as a shell would, though it need not be valid bash. Also returns whether every quote was closed.
pub(crate) fn tokens(text: &str) -> (Vec<Token>, bool) {
    let (mut tokens, mut word, mut quote) = (Vec::new(), None::<(String, Stars)>, None);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if quote.is_none() && (is_blank(c) || matches!(c, '|' | '&' | ';' | '<' | '>')) {
            let redirects = matches!(c, '<' | '>') || (c == '&' && chars.peek() == Some(&'>'));
            let is_descriptor =
                |text: &str| redirects && text.len() == 1 && text.starts_with(|c: char| c.is_ascii_digit());
            tokens.extend(
                word.take().filter(|(text, _)| !is_descriptor(text)).map(|(text, stars)| Token::Word(text, stars)),
            );
            let mut writes = c != '<';
            while let Some(more) = chars.next_if(|more| redirects && matches!(more, '<' | '>' | '&' | '|')) {
                writes |= more == '>';
            }
            tokens.extend(match c {
                _ if redirects => Some(Token::Redirect(if writes { ">" } else { "<" })),
                '|' if chars.next_if_eq(&'|').is_some() => Some(Token::Joint("||")),
                '&' if chars.next_if_eq(&'&').is_some() => Some(Token::Joint("&&")),
                '|' => Some(Token::Joint("|")),
                '&' => Some(Token::Joint("&")),
                ';' | '\n' => Some(Token::Joint(";")),
                _ => None,
            });
            continue;
        }
        let (text, stars) = word.get_or_insert((String::new(), Stars::None));
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            ('\\', None) => text.extend(chars.next()),
            ('\\', Some('"')) => text.push(chars.next_if(|next| matches!(next, '"' | '\\' | '$' | '`')).unwrap_or(c)),
            _ => {
                if c == '*' {
                    *stars = (*stars).max(if quote.is_some() { Stars::InWords } else { Stars::Anywhere });
                }
                text.push(c);
            }
        }
    }
    tokens.extend(word.map(|(text, stars)| Token::Word(text, stars)));
    (tokens, quote.is_none())
}
