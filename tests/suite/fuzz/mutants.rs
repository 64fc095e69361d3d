//! The project's own programs, damaged at random: as bytes, as tokens, or as trees of brackets.

use std::ops::Range;
use std::sync::LazyLock;

use crate::support::{Random, files, read};

/// The tokens of the programs of one language, and the forms that may go around their parts.
pub struct Corpus {
    pub file: &'static str,
    programs: Vec<Vec<String>>,
    /// For what stands in round or square brackets, and for the rest. `@` is the part.
    wrappers: [&'static [&'static str]; 2],
}

#[rustfmt::skip]
pub static AGENTS: LazyLock<Corpus> = LazyLock::new(|| Corpus::of("test.agent", "agent", "```tila\n", [
    &[
        "(@)", "(if True { @ } else { @ })", "(\\ => @)()", "[@][0]", "(@, 0)[0]", "(match 0 { _ => @ })",
        "(^2 '(@))", "((@) on failure { @ })", "Head([@ for _ in 0..2])", "(not (@))", "exists (@)", "((@) or (@))",
    ],
    &[
        "if True { @ }", "for _ in 0..2 { @ }", "loop { @; break }", "defer { @ }", "atomic { @ }", "@; @",
        "(if True { @ }) on failure {}", "(if True { @ }) within 1s", "(if True { @ }) retry 1", "@; return",
    ],
]));

#[rustfmt::skip]
pub static SCRIPTS: LazyLock<Corpus> = LazyLock::new(|| Corpus::of("test.tils", "tils", "```tils\n", [
    &["'Head ['ListOf [@]]", "'If 'True [@] Nil", "'Tr [@]", "'If 'False Nil ^2 '[@]"],
    &["@\n@"],
]));

#[rustfmt::skip]
const ODDITIES: &[&str] = &[
    "0", "-1", "9223372036854775807", "1e308", "0s", "106751991d", "\"\"", "[]", "[:]", "()", "_", "None", "self",
    "\"", "{", "}", "(", ")", "[", "]", "\\", "'", "`", "$", "^2", "@", "--", "\n", "\r", "\t", "\0", "\u{b}",
    "\u{85}", "\u{2028}", "\u{202e}", "\u{feff}", "\u{301}", "ž", "Ž", "漢", "🦀", "\u{10ffff}", "\\u{", "#!", "“",
];

/// What lies between two separators, within one pair of brackets.
struct Part {
    tokens: Range<usize>,
    /// The bracket around it, or `{` at the top level.
    within: char,
}

impl Corpus {
    fn of(
        file: &'static str,
        extension: &str,
        fence: &str,
        wrappers: [&'static [&'static str]; 2],
    ) -> Corpus {
        let paths = ["tests", "examples"].into_iter().flat_map(|folder| files(folder, extension));
        let mut texts: Vec<String> = paths.map(read).collect();
        for page in files("spec", "md").into_iter().map(read) {
            texts.extend(
                page.split(fence).skip(1).filter_map(|block| Some(block.split_once("```")?.0.into())),
            );
        }
        let programs = texts.iter().map(|text| tokens(text)).filter(|tokens| tokens.len() > 1).collect();
        Corpus { file, programs, wrappers }
    }

    fn any(&self, random: &mut Random) -> &[String] {
        &self.programs[random.below(self.programs.len())]
    }

    /// Scraps of programs, odd characters and bytes, in no order.
    pub fn noise(&self, random: &mut Random) -> String {
        let donor = self.any(random);
        let scraps = (0..random.below(60)).map(|_| match random.below(5) {
            0 => bytes(random),
            1 | 2 => random.pick(ODDITIES).into(),
            _ => random.pick(donor),
        });
        scraps.collect()
    }

    /// Most of these do not parse.
    pub fn with_damaged_tokens(&self, random: &mut Random) -> String {
        let mut tokens = self.any(random).to_vec();
        for _ in 0..=random.below(3) {
            let [at, other] = [(); 2].map(|()| random.below(tokens.len()));
            match random.below(7) {
                0 => tokens[at].clear(),
                1 => tokens.swap(at, other),
                2 => tokens.insert(at, tokens[at].clone()),
                3 => tokens[at] = random.pick(ODDITIES).into(),
                4 => tokens[at] += &bytes(random),
                5 => tokens.truncate(at + 1),
                _ => {
                    let donor = self.any(random);
                    let piece = donor.iter().skip(random.below(donor.len())).take(random.below(30));
                    tokens.splice(at..at, piece.cloned());
                }
            }
        }
        tokens.concat()
    }

    /// Most of these parse, and many are well typed.
    pub fn with_damaged_tree(&self, random: &mut Random) -> String {
        let mut text = self.any(random).concat();
        for _ in 0..=random.below(4) / 2 * random.below(3) {
            text = self.damage_tree(tokens(&text), random);
        }
        text
    }

    fn damage_tree(&self, mut tokens: Vec<String>, random: &mut Random) -> String {
        let own = parts(&tokens);
        if own.is_empty() {
            return tokens.concat();
        }
        let part = &own[random.below(own.len())];
        let alike = |donor: &[String], random: &mut Random| {
            let mut alike = parts(donor);
            alike.retain(|other| other.within == part.within);
            let other = alike.get(random.below(alike.len().max(1)));
            other.map_or(String::new(), |other| donor[other.tokens.clone()].concat())
        };
        let (old, is_statement) = (tokens[part.tokens.clone()].concat(), part.within == '{');
        let new = match random.below(10) {
            0 if is_statement => String::new(),
            1 if is_statement => format!("{}\n{old}", alike(&tokens, random)),
            2 => alike(&tokens, random),
            3 => alike(self.any(random), random),
            4..7 => random.pick(self.wrappers[usize::from(is_statement)]).replace('@', &old),
            _ => return with_other_word(tokens, random),
        };
        tokens.splice(part.tokens.clone(), [new]);
        tokens.concat()
    }
}

/// Puts one name or number of the program in the place of another.
fn with_other_word(mut tokens: Vec<String>, random: &mut Random) -> String {
    let class = random.pick(&[char::is_uppercase, char::is_uppercase, char::is_lowercase, char::is_numeric]);
    let places: Vec<usize> = (0..tokens.len()).filter(|&at| tokens[at].starts_with(class)).collect();
    if !places.is_empty() {
        let [to, from] = [(); 2].map(|()| random.pick(&places));
        tokens[to] = tokens[to].replacen(tokens[to].trim_end(), tokens[from].trim_end(), 1);
    }
    tokens.concat()
}

fn bytes(random: &mut Random) -> String {
    String::from_utf8_lossy(&[(); 3].map(|()| random.below(256) as u8)).into()
}

/// Words and single marks, each with the blanks after it. Damage to comments would be wasted.
fn tokens(program: &str) -> Vec<String> {
    let (mut tokens, mut previous) = (Vec::<String>::new(), ' ');
    let code = program.lines().map(|line| line.split_once("--").map_or(line, |(code, _)| code));
    for character in code.flat_map(|line| line.chars().chain(['\n'])) {
        let is_glued = character == ' ' || character.is_alphanumeric() && previous.is_alphanumeric();
        match tokens.last_mut().filter(|_| is_glued) {
            Some(token) => token.push(character),
            None => tokens.push(character.into()),
        }
        previous = character;
    }
    tokens
}

fn parts(tokens: &[String]) -> Vec<Part> {
    let (mut parts, mut open) = (Vec::new(), vec![('{', 0)]);
    for (at, token) in tokens.iter().enumerate() {
        let (mark, depth) = (token.chars().next().unwrap_or(' '), open.len());
        let (within, start) = open[depth - 1];
        let closes = matches!(mark, ')' | ']' | '}') && depth > 1;
        if closes || if within == '{' { matches!(mark, '\n' | ';') } else { mark == ',' } {
            parts.extend((start < at).then_some(Part { tokens: start..at, within }));
            open[depth - 1].1 = at + 1;
            open.truncate(depth - usize::from(closes));
        } else if matches!(mark, '(' | '[' | '{') {
            open.push((mark, at + 1));
        }
    }
    parts
}
