//! Splits Ruby into tokens, so that a word in a string or a comment is not taken for code.
//!
//! `"a#{@b}" # c` is a text, then `@b` in parentheses. Where only Ruby's parser could tell, as
//! whether `a /b` divides or starts a pattern, there are no tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'c> {
    /// A keyword, a local variable, or a method of `self`.
    Word(&'c str),
    /// A name after a dot.
    Method(&'c str),
    Constant(&'c str),
    /// `@name`, without the `@`.
    Variable(&'c str),
    /// `$name`, without the `$`.
    Global(&'c str),
    /// `:name` or `name:`.
    Symbol(&'c str),
    /// A string with no escape or interpolation.
    Text(&'c str),
    /// Any other string, a pattern or a number.
    Literal,
    /// A command in backticks.
    Shell,
    /// An operator or a bracket. The end of a line is `;`.
    Mark(&'c str),
}

use Token::*;

use crate::compile::builtin::is_listed;

/// The keywords after which a value starts.
const LEADING: &str = "and begin case do else elsif ensure for if in not or then unless until when \
    while";

/// The keywords that a value may follow, or a modifier such as `if`.
const LEAVING: &str = "break next raise rescue return yield";

/// Longer ones first.
const OPERATORS: [&str; 17] = [
    "||=", "&&=", "...", "<=>", "===", "..", "::", "&.", "==", "=~", "=>", "!=", "<=", ">=", "||",
    "&&", "->",
];

const DEEPEST_INTERPOLATION: usize = 16;

pub(super) fn tokens(code: &str) -> Option<Vec<Token<'_>>> {
    let mut lexer = Lexer {
        rest: code,
        ..Lexer::default()
    };
    lexer.code()?;
    (lexer.rest.is_empty() && lexer.heredocs.is_empty()).then_some(lexer.tokens)
}

/// Whether what follows a token is an operator or a modifier, and not the start of a value.
pub(super) fn ends_a_value(token: Option<&Token>) -> bool {
    match token {
        None => false,
        Some(Mark(mark)) => [")", "]", "}"].contains(mark),
        Some(Word(word)) => !is_listed(LEADING, word),
        Some(_) => true,
    }
}

struct Heredoc<'c> {
    end: &'c str,
    /// After `<<-` or `<<~`, the closing word may be indented.
    is_indented: bool,
    interpolates: bool,
}

#[derive(Default)]
struct Lexer<'c> {
    rest: &'c str,
    tokens: Vec<Token<'c>>,
    /// Those that start after this line.
    heredocs: Vec<Heredoc<'c>>,
    /// The last token was `name:`, so a value follows.
    is_after_label: bool,
    depth: usize,
}

impl<'c> Lexer<'c> {
    /// Reads to the end, or to a `}` that it did not open.
    fn code(&mut self) -> Option<()> {
        let mut braces = 0_usize;
        loop {
            let is_spaced = !self.take_while(|it| " \t\r".contains(it)).is_empty();
            match self.rest.chars().next() {
                None => return Some(()),
                Some('}') if braces == 0 && self.depth > 0 => return Some(()),
                Some('}') => braces = braces.saturating_sub(1),
                Some('{') => braces += 1,
                Some(_) => {}
            }
            self.token(is_spaced)?;
        }
    }

    fn token(&mut self, is_spaced: bool) -> Option<()> {
        let mut characters = self.rest.chars();
        let (first, second) = (characters.next()?, characters.next().unwrap_or('\n'));
        let may_be_a_value = "/%?<:".contains(first);
        let is_a_value = may_be_a_value && self.starts_a_value(is_spaced, first, second)?;
        self.is_after_label = false;
        match first {
            '#' => drop(self.take_while(|it| it != '\n')),
            '\n' => self.end_line()?,
            '\\' => self.rest = self.rest.strip_prefix("\\\n")?,
            '\'' | '"' | '`' => self.quoted(first != '\'', first == '`')?,
            '/' if is_a_value => self.pattern()?,
            '%' if is_a_value => self.percent_literal()?,
            '<' if is_a_value && second == '<' => self.heredoc()?,
            '?' if is_a_value && !second.is_whitespace() => {
                self.skip(1 + usize::from(second == '\\'));
                self.skip(1);
                // `?ab` is no character, so the `?` was an operator after all.
                self.take_while(is_in_a_name).is_empty().then_some(())?;
                self.tokens.push(Literal);
            }
            ':' if is_a_value && second != ':' && !second.is_whitespace() => self.symbol()?,
            '@' | '$' => self.variable(),
            '0'..='9' => {
                self.take_while(is_in_a_name);
                self.tokens.push(Literal);
            }
            _ if is_in_a_name(first) => self.word(),
            _ => {
                let operator = OPERATORS.iter().find(|it| self.rest.starts_with(**it));
                let is_a_shift = first == '<' && second == '<';
                let mark = self.skip(operator.map_or(1 + usize::from(is_a_shift), |it| it.len()));
                self.tokens.push(Mark(mark));
            }
        }
        Some(())
    }

    /// None if that depends on whether the last word is a local variable.
    fn starts_a_value(&self, is_spaced: bool, first: char, second: char) -> Option<bool> {
        let after = match first {
            '<' => self.rest.chars().nth(2).filter(|_| second == '<'),
            _ => Some(second),
        };
        let looks_like_an_argument =
            is_spaced && after.is_some_and(|it| !it.is_whitespace() && it != '=');
        Some(match self.tokens.last() {
            _ if self.is_after_label => true,
            Some(Mark("." | "&.") | Word("def")) => false,
            Some(Word(word)) if is_listed(LEAVING, word) => true,
            last if !ends_a_value(last) => true,
            Some(Word(_)) if looks_like_an_argument && first != ':' => return None,
            Some(Word(_) | Method(_) | Constant(_)) => looks_like_an_argument,
            _ => false,
        })
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'c str {
        let end = self.rest.find(|it| !test(it)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    /// Takes some characters.
    fn skip(&mut self, count: usize) -> &'c str {
        let end = self.rest.char_indices().nth(count);
        let (taken, rest) = self.rest.split_at(end.map_or(self.rest.len(), |it| it.0));
        self.rest = rest;
        taken
    }

    /// With its `?` or `!`.
    fn name(&mut self) -> &'c str {
        let start = self.rest;
        self.take_while(is_in_a_name);
        if self.rest.starts_with(['?', '!']) && !self.rest[1..].starts_with('=') {
            self.skip(1);
        }
        &start[..start.len() - self.rest.len()]
    }

    fn word(&mut self) {
        let name = self.name();
        let is_capitalised = name.starts_with(char::is_uppercase);
        let token = match self.tokens.last() {
            Some(Mark("::")) if is_capitalised => Constant(name),
            Some(Mark("." | "&." | "::")) => {
                self.tokens.pop();
                Method(name)
            }
            _ if self.rest.starts_with(':') && !self.rest.starts_with("::") => {
                self.skip(1);
                self.is_after_label = true;
                Symbol(name)
            }
            _ if is_capitalised => Constant(name),
            _ => Word(name),
        };
        self.tokens.push(token);
    }

    fn variable(&mut self) {
        let is_global = self.skip(1) == "$";
        let token = match self.take_while(is_in_a_name) {
            "" if is_global => Global(self.skip(1)),
            name if is_global => Global(name),
            name => Variable(name),
        };
        self.tokens.push(token);
    }

    fn symbol(&mut self) -> Option<()> {
        self.skip(1);
        if self.rest.starts_with(['\'', '"']) {
            return self.quoted(self.rest.starts_with('"'), false);
        }
        let name = match self.rest.starts_with(is_in_a_name) {
            true => self.name(),
            false => self.take_while(|it| "+-*/%<=>!~&|^@".contains(it)),
        };
        self.tokens.push(Symbol(name));
        Some(())
    }

    fn pattern(&mut self) -> Option<()> {
        let start = self.tokens.len();
        self.quoted(true, false)?;
        *self.tokens.get_mut(start)? = Literal;
        self.take_while(|it| "imxounse".contains(it));
        Some(())
    }

    fn percent_literal(&mut self) -> Option<()> {
        self.skip(1);
        let start = self.tokens.len();
        match self.take_while(char::is_alphanumeric) {
            "r" => self.pattern(),
            "q" | "s" => self.quoted(false, false),
            "" | "Q" => self.quoted(true, false),
            "x" => self.quoted(true, true),
            kind @ ("w" | "W" | "i" | "I") => {
                self.quoted(kind.starts_with(char::is_uppercase), false)?;
                *self.tokens.get_mut(start)? = Literal;
                Some(())
            }
            _ => None,
        }
    }

    /// From an opening quote or bracket to the one that closes it.
    fn quoted(&mut self, interpolates: bool, is_a_command: bool) -> Option<()> {
        let open = self.skip(1).chars().next()?;
        let close = "([{<".find(open).and_then(|it| ")]}>".chars().nth(it));
        let (close, start, mut nesting) = (close.unwrap_or(open), self.rest, 0_usize);
        let position = self.tokens.len();
        self.tokens.push(if is_a_command { Shell } else { Literal });
        loop {
            match self.rest.chars().next()? {
                it if it == close && nesting == 0 => break,
                it if it == close => nesting -= 1,
                it if it == open => nesting += 1,
                _ => {}
            }
            self.in_text(interpolates)?;
        }
        let text = &start[..start.len() - self.rest.len()];
        self.skip(1);
        if !is_a_command && self.tokens.len() == position + 1 && !text.contains('\\') {
            *self.tokens.get_mut(position)? = Text(text);
        }
        Some(())
    }

    /// One character of a string, an escape, or an interpolation.
    fn in_text(&mut self, interpolates: bool) -> Option<()> {
        match self.skip(1) {
            "\\" => drop(self.skip(1)),
            "#" if interpolates && self.rest.starts_with('{') => {
                (self.depth < DEEPEST_INTERPOLATION).then_some(())?;
                self.skip(1);
                self.tokens.push(Mark("("));
                self.depth += 1;
                self.code()?;
                self.depth -= 1;
                self.rest = self.rest.strip_prefix('}')?;
                self.tokens.push(Mark(")"));
            }
            "#" if interpolates
                && self.rest.starts_with(['@', '$'])
                && self.rest[1..].starts_with(is_in_a_name) =>
            {
                self.variable();
            }
            _ => {}
        }
        Some(())
    }

    fn heredoc(&mut self) -> Option<()> {
        self.skip(2);
        let is_indented = !self.take_while(|it| it == '-' || it == '~').is_empty();
        let quote = self.take_while(|it| it == '\'' || it == '"');
        let end = self.take_while(is_in_a_name);
        self.rest = self.rest.strip_prefix(quote).filter(|_| !end.is_empty())?;
        self.heredocs.push(Heredoc {
            end,
            is_indented,
            interpolates: quote != "'",
        });
        self.tokens.push(Literal);
        Some(())
    }

    fn end_line(&mut self) -> Option<()> {
        self.skip(1);
        for heredoc in std::mem::take(&mut self.heredocs) {
            let is_the_end = |line: &str| {
                line == heredoc.end || heredoc.is_indented && line.trim_start() == heredoc.end
            };
            while !is_the_end(self.rest.lines().next()?) {
                while !self.rest.is_empty() && !self.rest.starts_with('\n') {
                    self.in_text(heredoc.interpolates)?;
                }
                self.skip(1);
            }
            self.take_while(|it| it != '\n');
        }
        if self.rest.starts_with("=begin") {
            self.rest = self.rest.split_once("\n=end")?.1;
            self.take_while(|it| it != '\n');
        }
        // A line goes on after an operator or a comma, and before a dot.
        let goes_on = matches!(self.tokens.last(), Some(Mark(mark)) if *mark != "|")
            && !ends_a_value(self.tokens.last());
        if !goes_on {
            match self.rest.trim_start() {
                next if next.starts_with('.') => self.rest = next,
                _ => self.tokens.push(Mark(";")),
            }
        }
        Some(())
    }
}

fn is_in_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_gives_names() {
        for (code, names) in [
            ("'@a' + \"@b #{@c} #@d\" # @e", "c d"),
            ("@a / @b / @c", "a b c"),
            ("@a.split /'/; @b # '", "a b"),
            ("@a =~ /#{@b}\\/'/ ? ?' : @c", "a b c"),
            ("%w[@a [@b]] + %Q(#{@c}) + @d % @e", "c d e"),
            ("f(<<~A, <<'B')\n #{@a} '\n A\n#{@b}\nB\n@c", "a c"),
            ("1\n=begin\n@a '\n=end\n$' + @b", "b"),
            ("{a: /'/, b: @c}", "c"),
        ] {
            let found = tokens(code)
                .into_iter()
                .flatten()
                .filter_map(|it| match it {
                    Variable(name) => Some(name),
                    _ => None,
                });
            assert_eq!(Vec::from_iter(found).join(" "), names, "{code}");
        }
    }

    #[test]
    fn code_that_is_cut_short_or_ambiguous_has_no_tokens() {
        let deep = "\"#{".repeat(100_000);
        for code in ["'a", "\"#{a\"", "a /b/ 2", "<<A\nb", "%z(a)", "?", &deep] {
            assert_eq!(tokens(code).is_none(), code != "?", "{code:.9}");
        }
    }
}
