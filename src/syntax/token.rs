//! The tokens. Those without a pattern are made by the lexer's text mode or by `layout`.

use logos::Logos;

use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub struct Lexeme {
    pub token: Token,
    pub span: Span,
    /// Whether a line break lies between this token and the one before.
    pub starts_line: bool,
}

#[rustfmt::skip]
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\p{White_Space}\u{FEFF}\u{200B}]+")]
pub enum Token {
    #[regex(r"--[^\n]*", allow_greedy = true)]
    Comment,
    /// A variable, a slot or a soft keyword. Scripts without letter case count as lower case.
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    #[regex(r"`[^`\n]+`")]
    Lower,
    /// An entity, a function or a type.
    Upper,
    #[regex(r"[0-9][0-9_]*")]
    Int,
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)")]
    Real,
    #[regex(r"([0-9][0-9_]*(\.[0-9]+)?(us|ms|s|m|h|d))+")]
    Duration,
    #[token("\"")]
    TextStart,
    TextPart,
    TextEnd,
    HoleStart,
    HoleEnd,

    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    /// A `(` glued to an operand: it opens arguments.
    CallParen,
    /// A `[` glued to an operand: it opens an index.
    IndexBracket,
    #[token(";")] End,
    #[token(",")] Comma,
    #[token(".")] Dot,
    #[token("..")] Range,
    #[token("..=")] RangeInclusive,
    #[token(":")] Colon,
    #[token(":=")] Assign,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("?")] Question,
    #[token("'")] Tick,
    #[token("\\")] Backslash,
    #[token("$")] Dollar,
    #[token("^1")] ExecuteOnce,
    #[token("^2")] ExecuteTwice,
    #[token("@")] At,
    #[token("@wt")] AtWt,
    #[token("@tw")] AtTw,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("=")] Equal,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterEqual,

    #[token("and")] And,
    #[token("assert")] Assert,
    #[token("await")] Await,
    #[token("break")] Break,
    #[token("continue")] Continue,
    #[token("else")] Else,
    #[token("exists")] Exists,
    #[token("fn")] Fn,
    #[token("for")] For,
    #[token("if")] If,
    #[token("in")] In,
    #[token("let")] Let,
    #[token("match")] Match,
    #[token("not")] Not,
    #[token("or")] Or,
    #[token("retract")] Retract,
    #[token("return")] Return,
    #[token("self")] SelfAgent,
    #[token("spawn")] Spawn,
    #[token("var")] Var,
    #[token("while")] While,

    By, Consumes, Cost, Plan, Produces, Takes, Via,

    Acquaintance, Action, After, Agent, Atomic, Backoff, Concept, Const, Default, Defer, Enum, Every,
    Exit, Fail, Federation, From, History, Import, Individual, Interested, Key, Learn, Limit, Loop, NewestFirst,
    NoLonger, On, OnFailure, Ontology, Priority, Publish, Recipe, Refuse, Relation, Require, Resume,
    Retry, Role, Rule, Sleep, Start, Stop, Suppose, Suspend, Task, Until, Update, Wait, When, Where,
    Within,
    Propose, Protocol, Receive,

    Input, Process,

    Load, Save, To,
    Expect, Invariant, Stub, Test,

    /// Stands for text whose error has been reported.
    Error,
}

#[rustfmt::skip]
impl Token {
    /// Whether an operand can end with this token.
    pub fn ends_operand(self) -> bool {
        use Token::*;
        matches!(
            self,
            Lower | Upper | Int | Real | Duration | TextEnd | CloseParen | CloseBracket | CloseBrace
                | Question | AtWt | AtTw | SelfAgent | Error
        )
    }

    /// Whether an operand can start with this token, leaving out what can also continue one.
    pub fn starts_operand(self) -> bool {
        use Token::*;
        matches!(
            self,
            Lower | Upper | Int | Real | Duration | TextStart | OpenParen | OpenBracket | Tick | Backslash
                | Dollar | ExecuteOnce | ExecuteTwice | SelfAgent | Not | Exists | Await | If | Match
        )
    }

    /// The token that closes this one, if it is an opening bracket.
    pub fn closer(self) -> Option<Token> {
        match self {
            Token::OpenParen | Token::CallParen => Some(Token::CloseParen),
            Token::OpenBracket | Token::IndexBracket => Some(Token::CloseBracket),
            Token::OpenBrace => Some(Token::CloseBrace),
            Token::HoleStart => Some(Token::HoleEnd),
            _ => None,
        }
    }

    pub fn is_closer(self) -> bool {
        matches!(self, Token::CloseParen | Token::CloseBracket | Token::CloseBrace | Token::HoleEnd)
    }
}
