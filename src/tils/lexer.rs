//! The tokens of TIL-Script.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(skip(r"--[^\n]*", allow_greedy = true))]
pub enum Token {
    /// An entity, a function or a type.
    #[regex(r"[A-ZÁČĎÉĚÍŇÓŘŠŤÚŮÝŽ](-?[0-9A-Za-z_áčďéěíňóřšťúůýžÁČĎÉĚÍŇÓŘŠŤÚŮÝŽ])*")]
    #[regex(r"`[^`\n]+`")]
    Upper,
    /// A variable or a field.
    #[regex(r"[a-záčďéěíňóřšťúůýž][0-9A-Za-z_áčďéěíňóřšťúůýžÁČĎÉĚÍŇÓŘŠŤÚŮÝŽ]*")]
    Lower,
    #[regex(r"[-+=<>]")]
    Operator,
    #[regex(r"[0-9]+")]
    Int,
    #[regex(r"[0-9]+\.[0-9]+")]
    Real,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text,

    #[token("Defn")]
    Defn,
    #[token("TypeDef")]
    TypeDef,
    #[token("Struct")]
    Struct,
    #[token("Import")]
    Import,
    #[token("Let")]
    Reserved,
    #[token("Nil")]
    Nil,
    #[token("List")]
    List,
    #[token("Tuple")]
    Tuple,

    #[token("'")]
    Quote,
    #[token("\\")]
    Lambda,
    #[regex(r"\^[1-9]")]
    Execution,
    /// `@wt`, or with any two variables, `@w,t`.
    #[regex(r"@(wt|[a-z][0-9A-Za-z_]*,[a-z][0-9A-Za-z_]*)")]
    At,
    #[token("@tw")]
    Intension,
    /// The end of `((T)Time)World`. As one token it cannot be taken for a list of parameters.
    #[token(")Time)World")]
    CloseIntension,
    #[token("*")]
    Star,
    #[regex(r"\*[0-9]+")]
    Order,
    #[token("/")]
    Slash,
    #[token("->")]
    Arrow,
    #[token(":=")]
    Assign,
    #[token("::")]
    Field,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[token(".")]
    Stop,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
}
