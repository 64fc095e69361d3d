//! Guesses what the author of a statement that does not parse had in mind: a mistyped keyword, or
//! the way that another language writes it. A guess only words an error; it never changes a parse.

use super::token::{Lexeme, Token};
use crate::source::{Code, Diagnostic, File, closest};

const KEYWORDS: &str = "acquaintance action after agent assert atomic concept const defer else enum every fail \
                        for import individual interested let loop match ontology publish recipe refuse relation \
                        require retract return role rule sleep spawn start stop task update var wait when while";

const INNER_KEYWORDS: &str =
    "backoff default else every from limit priority retry until when where while within";

const CLOSURE: &str = "a closure is written `\\x => x + 1`";
const DECLARATION: &str = "a variable is declared with its value, as in `var count: Int = 0`";
pub const LINE_BREAK: &str =
    "a line break ends the statement; to go on, put the operator at the end of the line before";
pub const SLICE: &str = "for a part, write `Slice(x, first, end)`, `Take(x, count)` or `Drop(x, count)`";
const RULE: &str = "a rule is written `rule Head(x) if Condition(x)`";

/// The place where the parser gave up.
pub struct Impasse<'a> {
    pub file: &'a File,
    /// The innermost statement, up to what was found.
    pub before: &'a [Lexeme],
    /// `None` at the end of the statement.
    pub found: Option<Lexeme>,
    /// The grammar's names for the tokens that could have come.
    pub expected: &'a [&'a str],
}

impl Impasse<'_> {
    /// A statement that starts with two operands usually starts with what was meant as a keyword.
    pub fn unknown_keyword(&self) -> Option<Diagnostic> {
        let ([word @ Lexeme { token: Token::Lower, .. }], Some(found)) = (self.before, self.found) else {
            return None;
        };
        if !found.token.starts_operand() && found.token != Token::OpenBrace {
            return None;
        }
        let spelling = self.spelling(word);
        let is_slot = self.wants(":") && !self.wants("+");
        let mut diagnostic =
            Diagnostic::new(Code::UnexpectedToken, word.span, format!("`{spelling}` is not a keyword"));
        match foreign_keyword(spelling) {
            _ if is_slot => diagnostic.mean(spelling, closest(spelling, ["key", "require"])?),
            Some(help) => diagnostic.help(help),
            None => diagnostic.mean(spelling, closest(spelling, KEYWORDS.split(' '))?),
        };
        Some(diagnostic)
    }

    pub fn advise(&self, diagnostic: &mut Diagnostic) {
        let word = self.found.filter(|found| found.token == Token::Lower && !self.wants("upper"));
        let word = word.map_or("", |word| self.spelling(&word));
        match (self.habit(), closest(word, INNER_KEYWORDS.split(' '))) {
            (None, Some(keyword)) => _ = diagnostic.mean(word, keyword),
            (habit, _) => diagnostic.help = habit.map(String::from).or_else(|| self.slip()),
        }
    }

    /// The ways of other languages.
    fn habit(&self) -> Option<&'static str> {
        use Token::*;
        let tokens: Vec<Token> = self.before.iter().map(|lexeme| lexeme.token).collect();
        let last = self.before.last().map_or("", |last| self.spelling(last));
        let found = self.found.map_or(End, |found| found.token);
        let word = self.found.as_ref().map_or("", |found| self.spelling(found));
        let after_type = self.wants("?");
        Some(match (&tokens[..], found) {
            ([.., Tick, Lower | Upper], Tick | Lower) => "a text goes in double quotes",
            ([], Slash | Percent | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
            | ([Star, ..], _) => LINE_BREAK,
            ([.., Plus], Plus) => "there is no `++`; write `x := x + 1`",
            ([.., Star], Star) | (_, ExecuteOnce | ExecuteTwice) => "for a power, write `Power(x, n)`",
            ([.., Less], Greater) => "write `!=`",
            ([.., If | While], Let) => {
                "to name a value that may be missing, write `let x = e else { … }`; to take one apart, `if Pattern(x) = e`"
            }
            ([Var], OpenParen) => "a `var` has one name; take the parts with `let (a, b) = …` first",
            ([Lower], _) if last == "defer" => "what is deferred goes in braces: `defer { … }`",
            ([Assert | Retract, ..], Comma) => {
                "each fact has a statement of its own; `;` puts two on one line"
            }
            ([Expect, ..], _) if [last, word].iter().any(|it| ["fail", "fails", "throws"].contains(it)) => {
                "to expect a failure, write `expect FailureOf(e).kind = Refused`"
            }
            ([.., Dot], Int) => "the items of a tuple are `pair[0]` and `pair[1]`",
            ([.., IndexBracket], Range | RangeInclusive) | ([.., Range], CloseBracket) => SLICE,
            ([.., Comma | OpenBracket], Range) => {
                "the rest of a list is named by `Cons(first, second, rest)`"
            }
            ([.., Backslash], OpenParen) => {
                "a closure's parameters are names; take a pair apart with `p[0]`, or in `[… for (a, b) in pairs]`"
            }
            ([.., CloseParen], Arrow) if after_type => {
                "the type of a function has its result first: `(Bool Int)` takes an `Int` and gives a `Bool`"
            }
            ([Fn | Task | Recipe, ..], Equal) if after_type => {
                "a parameter has no default; a slot of a concept can have one"
            }
            ([Relation, Upper], End) => "a relation without slots keeps its parentheses: `relation Open()`",
            (_, Within | Retry | Else) if tokens.contains(&Start) => {
                "`start` takes only the call; put this after `await`, or into a recipe and start that"
            }
            (_, Colon) if tokens.ends_with(&[From, Lower]) => {
                "in a condition, the sender's type needs parentheses: `from (car: Car)`"
            }
            (_, From | Equal) if tokens.contains(if found == From { &Equal } else { &Interested }) => {
                "here the value of a relation is its last argument: `Level(tank, n)`"
            }
            (_, Lower) if word == "with" => {
                "to change a copy of a record, write `var copy = x; copy.slot := value`"
            }
            ([Let, Lower], Lower) if last == "mut" => "a variable that can change is declared with `var`",
            ([Let | Var, ..], End) if self.wants("=") && !tokens.contains(&Equal) => DECLARATION,
            ([Let, Upper, CallParen, .., CloseParen], Else) if self.wants("=") => {
                "to ask for a fact, write `if Stock(part, n) { … } else { … }`"
            }
            ([While | When | Recipe, ..], Lower) if word == "every" => {
                "to repeat while a condition holds, write `while C { loop { …; sleep 1m } }`"
            }
            (_, For) if self.wants(")") => "to gather values, use square brackets: `Sum([n for …])`",
            (_, Colon) if self.wants("hole-end") => {
                "`{…}` takes no format; write `{Fixed(x, 2)}` for decimals, or `{PadLeft(x, 8)}` for a width"
            }
            ([Lower], Colon) => DECLARATION,
            ([Import], _) => "`import` takes a path in quotes, as in `import \"units.agent\"`",
            ([For, OpenParen, ..], End) => "to count, write `for i in 0..n { … }`",
            ([On, Lower, CallParen], CloseParen) => {
                "a handler without content has no parentheses: `on start { … }`"
            }
            ([Concept | Action, Upper], CallParen | OpenParen) => {
                "the slots go in braces: `concept Tank { id: Int }`"
            }
            ([Relation, .., CallParen | Comma], Upper) => {
                "each slot has a name and a type: `relation Edge(from: Int, to: Int)`"
            }
            ([Upper, .., CallParen | Comma], Upper) if self.wants("key") => {
                "each slot has a name and a type: `Circle(radius: Real)`"
            }
            ([Rule, ..], _) if self.wants("if") && !tokens.contains(&If) => RULE,
            ([Upper, CallParen, .., CloseParen], Colon | If) => RULE,
            ([Fn | Task | Recipe, .., CloseParen], Colon) => "the type of the result follows `->`",
            ([Fn | Task | Recipe | Relation | Agent | Federation, .., Lower], Comma | CloseParen)
                if self.wants(":") =>
            {
                "each parameter has a type, as in `x: Int`"
            }
            ([Lower], Equal | Assign | Upper) if self.wants(":") => "a slot is followed by `:`",
            ([Lower | Key, ..], Equal) if after_type => {
                "a slot's default follows `default`: `level: Int default 3`"
            }
            (_, Less | IndexBracket) if after_type => {
                "the arguments of a type go in parentheses: `List(Int)`"
            }
            (_, OpenBracket) if self.wants("*") && self.wants("upper") => {
                "the type of a list is written `List(Int)`"
            }
            (_, Fn) if self.wants("int") => CLOSURE,
            (_, FatArrow) if !self.wants("=>") => CLOSURE,
            _ if tokens.windows(3).any(|three| three == [Backslash, Lower, Arrow]) => CLOSURE,
            (_, Arrow | Colon) if self.wants("=>") => "an arm is written `pattern => value`",
            (_, OpenBrace) if self.wants("int") => {
                "braces hold statements; a map is written `[\"a\": 1]` or `[:]`, and a set `Set(1, 2)`"
            }
            ([.., Upper], OpenBrace) => "a record is built with parentheses: `Tank(id: 1)`",
            ([.., Upper], Colon) if !after_type => {
                "a variant of an enum is written `Colour.Red`, or just `Red`"
            }
            ([.., Lower], TextStart) if last == "f" => "every text takes `{…}`, without a prefix",
            ([.., Int | Real], Lower) if super::duration(&format!("1{word}")).is_some() => {
                "a unit follows its number without a space; the units are us, ms, s, m, h and d"
            }
            ([On, ..], If) if self.wants("where") => "a handler's guard follows `where`",
            (_, Question) if self.next_is(".") => {
                "there is no `?.`; write `(x else y).slot`, or for what can only fail `x.slot else y`"
            }
            (_, Question) => "to choose between two values, write `if c { a } else { b }`",
            (_, If | Where) if tokens.contains(&For) && self.wants(",") => {
                "a filter follows a comma: `for x in xs, x > 0`"
            }
            _ if ["elif", "elsif", "elseif"].contains(&word) => "write `else if`",
            ([If | While | For, ..], _) if self.wants("{") && (found.starts_operand() || found == Colon) => {
                "a body always goes in braces, and the parts of a condition have commas between them"
            }
            _ => return None,
        })
    }

    /// Small slips within this language.
    fn slip(&self) -> Option<String> {
        use Token::*;
        let found = self.found?;
        let spelling = self.spelling(&found);
        let help = match found.token {
            Lower if self.wants("upper") && !self.wants("lower") => {
                "agents, types, variants, relations, functions and constants have capitalised names"
            }
            Upper if self.wants("lower") && !self.wants("upper") => {
                "variables, slots and events start in lower case"
            }
            OpenParen if self.wants("call(") => "to call, put the `(` directly after the name",
            Assign if self.wants("=") && !self.wants("+") => "a declaration takes `=`; `:=` assigns later",
            If | Match | Spawn if self.wants("int") => {
                return Some(format!("as an operand, `{spelling}` needs parentheses"));
            }
            Equal | Less | LessEqual | Greater | GreaterEqual if self.wants("and") => {
                "comparisons do not chain; join them with `and`"
            }
            HoleEnd => "`{` starts an expression inside a text; write `\\{` for the brace itself",
            token if token.starts_operand() && self.wants(",") => "is a comma missing before this?",
            token if token.starts_operand() && matches!(self.before, [Lexeme { token: Upper, .. }]) => {
                "the arguments of a call go in parentheses"
            }
            token if token != Lower && self.wants("lower") && spelling.starts_with(char::is_lowercase) => {
                return Some(format!("`{spelling}` is a keyword; to use it as a name, put it in backticks"));
            }
            _ => return None,
        };
        Some(help.into())
    }

    /// Whether this text stands directly after what was found.
    fn next_is(&self, text: &str) -> bool {
        self.found.is_some_and(|found| {
            self.file.text[(found.span.end - self.file.base) as usize..].starts_with(text)
        })
    }

    fn wants(&self, terminal: &str) -> bool {
        self.expected.contains(&terminal)
    }

    fn spelling(&self, lexeme: &Lexeme) -> &str {
        self.file.slice(lexeme.span)
    }
}

fn foreign_keyword(word: &str) -> Option<&'static str> {
    Some(match word {
        "def" | "function" | "func" | "fun" => "a function is declared as `fn Name(x: Int) -> Int { … }`",
        "class" | "struct" | "record" | "type" => "a type with slots is a `concept`",
        "interface" | "trait" => "what several agents handle alike is a `role`",
        "actor" => "write `agent`",
        "val" => "write `let`",
        "switch" => "write `match`",
        "case" => "an arm of a `match` is written `pattern => value`",
        "elif" | "elsif" | "elseif" => "write `else if`",
        "foreach" => "write `for`",
        "do" | "repeat" => "write `loop { … } until …`",
        "try" | "catch" | "except" => {
            "`x else y` takes an expected failure, and `x on failure e { … }` takes any"
        }
        "finally" => "write `defer { … }` before what may fail",
        "throw" | "raise" | "panic" => "write `fail \"why\"`",
        "reply" | "respond" | "answer" => "the value of the handler's body is its answer",
        "send" | "tell" => "write `Receiver.inform(content)`",
        "print" | "println" | "puts" | "echo" => "write `Println(…)`",
        "use" | "include" => "write `import \"file.agent\"`",
        _ => return None,
    })
}
