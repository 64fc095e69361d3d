//! Settles what LR(1) cannot: which line breaks end a statement, which names are keywords here,
//! and which brackets are glued to an operand. Brackets must be balanced already.

use super::token::{Lexeme, Token};
use crate::source::{File, Span};

/// The inside of one pair of brackets.
#[derive(Default)]
struct Level {
    /// Line breaks end statements here.
    braces: bool,
    /// Operands stand side by side here, so no name is a keyword and no `[` opens an index.
    composition: bool,
    /// Between a `\` and the closure's body.
    closure_head: bool,
    /// After a `plan` in the current statement, where `by` is a keyword.
    plans: bool,
    /// The first token of the current statement, until its body opens.
    header: Option<Token>,
}

struct Layout<'a> {
    file: &'a File,
    out: Vec<Lexeme>,
    level: Level,
    outer: Vec<Level>,
}

pub fn lay_out(file: &File, lexemes: &[Lexeme]) -> Vec<Lexeme> {
    let level = Level { braces: true, ..Level::default() };
    let mut layout =
        Layout { file, out: Vec::with_capacity(lexemes.len() * 9 / 8), level, outer: Vec::new() };
    let mut rest = lexemes;
    while !rest.is_empty() {
        rest = &rest[layout.next(rest)..];
    }
    layout.out
}

impl Layout<'_> {
    /// Lays out the first of `ahead`, and tells how many lexemes that took.
    fn next(&mut self, ahead: &[Lexeme]) -> usize {
        let mut lexeme = ahead[0];
        if lexeme.starts_line && self.level.braces && self.can_end() && !self.continues(ahead) {
            let end = self.out[self.out.len() - 1].span.end;
            self.push(Lexeme { token: Token::End, span: Span::new(end, end), starts_line: false });
        }
        let glued = self
            .out
            .last()
            .is_some_and(|last| last.token.ends_operand() && last.span.end == lexeme.span.start);
        let mut taken = 1;
        match lexeme.token {
            Token::Lower if !self.level.composition => (lexeme.token, taken) = self.keyword(ahead),
            Token::OpenParen if glued => lexeme.token = Token::CallParen,
            Token::OpenBracket if glued && !self.level.composition && !self.level.closure_head => {
                lexeme.token = Token::IndexBracket;
            }
            _ => {}
        }
        lexeme.span = lexeme.span.to(ahead[taken - 1].span);
        self.push(lexeme);
        if lexeme.token == Token::OpenBracket {
            let first = ahead.iter().take(64).find(|next| next.token != Token::OpenBracket);
            self.level.composition =
                first.is_some_and(|first| matches!(first.token, Token::Tick | Token::Backslash));
        }
        taken
    }

    fn push(&mut self, lexeme: Lexeme) {
        if self.at_statement_start() {
            self.level.header = Some(lexeme.token);
        }
        match lexeme.token {
            Token::Backslash => self.level.closure_head = true,
            Token::FatArrow | Token::For => {
                (self.level.closure_head, self.level.composition) = (false, false)
            }
            Token::Comma if !self.level.closure_head && self.last(1) != Some(Token::At) => {
                self.level.composition = false
            }
            Token::Plan => self.level.plans = true,
            Token::End => (self.level.closure_head, self.level.plans) = (false, false),
            Token::OpenBrace => self.level.header = None,
            Token::OpenBracket => self.level.closure_head = false,
            _ => {}
        }
        if lexeme.token.closer().is_some() {
            let inner = Level { braces: lexeme.token == Token::OpenBrace, ..Level::default() };
            self.outer.push(std::mem::replace(&mut self.level, inner));
        } else if lexeme.token.is_closer() {
            self.level = self.outer.pop().unwrap_or_default();
        }
        self.out.push(lexeme);
    }

    fn last(&self, back: usize) -> Option<Token> {
        self.out.iter().rev().nth(back).map(|lexeme| lexeme.token)
    }

    fn at_statement_start(&self) -> bool {
        matches!(self.last(0), None | Some(Token::End | Token::OpenBrace))
    }

    fn can_end(&self) -> bool {
        use Token::*;
        self.last(0).is_some_and(|last| {
            last.ends_operand()
                || matches!(last, Return | Break | Continue | Exit)
                || self.last(1) == Some(Tick) && last.closer().is_none()
        })
    }

    /// Whether the line that starts with `ahead` belongs to the statement before it.
    fn continues(&self, ahead: &[Lexeme]) -> bool {
        use Token::*;
        match (ahead[0].token, self.level.header) {
            (Else | Dot | OpenBrace | And | Or | Arrow | Plus, _) | (If, Some(Rule)) | (_, Some(Recipe)) => {
                true
            }
            (Lower, _) => self.infix(ahead).is_some(),
            _ => false,
        }
    }

    /// The token that a lower-case name stands for, and how many words it has.
    fn keyword(&self, ahead: &[Lexeme]) -> (Token, usize) {
        use Token::*;
        let word = self.word(ahead, 0);
        let next = ahead.get(1).map(|next| next.token);
        let prefix = match self.last(0) {
            Some(Dot | Let | Var | Backslash | Dollar | At | Tick) => None,
            Some(When) if word == "no" && self.word(ahead, 1) == "longer" => return (NoLonger, 2),
            Some(Wait) => Some(Until),
            Some(Upper) if self.last(1) == Some(Recipe) => trigger(word),
            Some(last) if last.ends_operand() => return self.infix(ahead).unwrap_or((Lower, 1)),
            Some(OpenParen) if word == "rule" && operand_follows(ahead) => Some(Rule),
            _ if word == "key" && next == Some(Lower) && ahead.get(2).is_some_and(|it| it.token == Colon) => {
                Some(Key)
            }
            _ if word == "plan" && goal_follows(ahead) => Some(Plan),
            _ if word == "start" && call_follows(ahead) => Some(Start),
            _ if word == "suppose" && operand_follows(ahead) => Some(Suppose),
            Some(If | While | In | Match | On) => None,
            _ if word == "receive" && operand_follows(ahead) => Some(Receive),
            _ if word == "propose" && (operand_follows(ahead) || negative_follows(ahead)) => Some(Propose),
            Some(FatArrow | Else | Comma) => self.statement(ahead),
            Some(Equal | Assign | Return | OpenParen | CallParen)
                if word == "atomic" && next == Some(OpenBrace) =>
            {
                Some(Atomic)
            }
            _ if self.at_statement_start() => self.statement(ahead),
            _ => None,
        };
        (prefix.unwrap_or(Lower), 1)
    }

    /// A keyword that starts a statement or a declaration.
    fn statement(&self, ahead: &[Lexeme]) -> Option<Token> {
        use Token::*;
        let next = ahead.get(1).filter(|next| !next.starts_line).map_or(End, |next| next.token);
        let opens_block = ahead.get(1).is_some_and(|next| next.token == OpenBrace);
        let inline = self.last(0) == Some(Comma);
        Some(match self.word(ahead, 0) {
            "require" if operand_follows(ahead) => Require,
            _ if inline => return None,
            "loop" if opens_block => Loop,
            "atomic" if opens_block => Atomic,
            "defer" if opens_block => Defer,
            "exit" if matches!(next, End | CloseBrace | OpenParen) => Exit,
            "sleep" if negative_follows(ahead) => Sleep,
            "expect" if matches!(next, In | OpenParen) || negative_follows(ahead) => Expect,
            "invariant" if next == In => Invariant,
            "interested" if next == In => Interested,
            "wait" if self.word(ahead, 1) == "until" => Wait,
            _ if !operand_follows(ahead) => return None,
            "acquaintance" => Acquaintance,
            "action" => Action,
            "agent" => Agent,
            "concept" => Concept,
            "const" => Const,
            "enum" => Enum,
            "exit" => Exit,
            "expect" => Expect,
            "fail" => Fail,
            "federation" => Federation,
            "import" => Import,
            "individual" => Individual,
            "input" => Input,
            "learn" => Learn,
            "load" if next == Upper => Load,
            "invariant" => Invariant,
            "ontology" => Ontology,
            "protocol" => Protocol,
            "process" => Process,
            "publish" => Publish,
            "recipe" => Recipe,
            "refuse" => Refuse,
            "relation" => Relation,
            "resume" => Resume,
            "role" => Role,
            "rule" => Rule,
            "save" => Save,
            "sleep" => Sleep,
            "stop" => Stop,
            "stub" => Stub,
            "suspend" => Suspend,
            "task" => Task,
            "test" => Test,
            "update" => Update,
            word => return trigger(word),
        })
    }

    /// A keyword that follows an operand.
    fn infix(&self, ahead: &[Lexeme]) -> Option<(Token, usize)> {
        use Token::*;
        let negative = ahead.get(1).is_some_and(|next| next.token == Minus) && !ahead[0].starts_line;
        let token = match (self.word(ahead, 0), self.word(ahead, 1)) {
            ("newest", "first") => return Some((NewestFirst, 2)),
            ("on", "failure") => return Some((OnFailure, 2)),
            _ if !operand_follows(ahead) && !negative => return None,
            ("consumes", _) if self.level.header == Some(Task) => Consumes,
            ("produces", _) if self.level.header == Some(Task) => Produces,
            ("cost", _) if self.level.header == Some(Task) => Cost,
            ("takes", _) if self.level.header == Some(Task) => Takes,
            ("via", _) if self.level.header == Some(Task) => Via,
            ("by", _) if self.level.plans => By,
            ("backoff", _) => Backoff,
            ("default", _) => Default,
            ("from", _) => From,
            ("history", _) => History,
            ("limit", _) => Limit,
            ("priority", _) => Priority,
            ("retry", _) => Retry,
            ("to", _) if self.level.header == Some(Save) => To,
            ("until", _) => Until,
            ("where", _) => Where,
            ("within", _) => Within,
            _ => return None,
        };
        Some((token, 1))
    }

    fn word(&self, ahead: &[Lexeme], index: usize) -> &str {
        ahead.get(index).map_or("", |lexeme| self.file.slice(lexeme.span))
    }
}

fn trigger(word: &str) -> Option<Token> {
    match word {
        "when" => Some(Token::When),
        "on" => Some(Token::On),
        "every" => Some(Token::Every),
        "after" => Some(Token::After),
        _ => None,
    }
}

/// Whether a `-` follows the first of `ahead` as a sign: with a space before it, and none after.
fn negative_follows(ahead: &[Lexeme]) -> bool {
    matches!(ahead, [word, sign, ..] if sign.token == Token::Minus && !sign.starts_line && word.span.end < sign.span.start)
        && !operand_follows(&ahead[1..])
}

/// Whether what follows the first of `ahead` can be the goal of a `plan`, rather than a keyword after a variable.
pub fn goal_follows(ahead: &[Lexeme]) -> bool {
    use Token::*;
    operand_follows(ahead)
        && match ahead[1].token {
            Lower => ahead.get(2).is_some_and(|next| matches!(next.token, Star | Dot)),
            token => matches!(token, Upper | Int | OpenParen | SelfAgent),
        }
}

/// Whether what follows the first of `ahead` on its line begins like `Task(…)` or `agent.request(…)`.
fn call_follows(ahead: &[Lexeme]) -> bool {
    let leads_on = |name: &Lexeme, next: &Lexeme| {
        matches!(next.token, Token::Dot | Token::OpenBracket) && name.span.end == next.span.start
    };
    ahead.get(1).filter(|next| !next.starts_line).is_some_and(|next| match next.token {
        Token::Lower | Token::SelfAgent => ahead.get(2).is_some_and(|after| leads_on(next, after)),
        Token::OpenParen => ahead[0].span.end < next.span.start,
        token => token == Token::Upper,
    })
}

/// Whether an operand follows the first of `ahead` on its line, with a space between them.
fn operand_follows(ahead: &[Lexeme]) -> bool {
    matches!(ahead, [word, next, ..] if next.token.starts_operand() && !next.starts_line && word.span.end < next.span.start)
}
