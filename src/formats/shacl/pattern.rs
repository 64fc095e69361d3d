//! From XPath's regular expressions, which `sh:pattern` uses, to those of `fancy_regex`.

use fancy_regex::Regex;

const NAME_START: &str = r"\p{L}_:";
const NAME_PART: &str = r"\p{L}\p{M}\p{Nd}_:.\-·";

/// The error says what is wrong.
pub fn compile(pattern: &str, flags: &str) -> Result<Regex, String> {
    if let Some(flag) = flags.chars().find(|&flag| !"smixq".contains(flag)) {
        return Err(format!("`{flag}` is not a flag; the flags are s, m, i, x and q"));
    }
    let body = if flags.contains('q') {
        fancy_regex::escape(pattern).into_owned()
    } else {
        translate(pattern, flags)
    };
    let modes: String = "smi".chars().filter(|&it| flags.contains(it)).map(|it| format!("(?{it})")).collect();
    Regex::new(&(modes + &body)).map_err(|error| match error {
        // Its position would be one in the translation.
        fancy_regex::Error::ParseError(_, reason) => reason.to_string(),
        other => other.to_string(),
    })
}

fn translate(pattern: &str, flags: &str) -> String {
    let mut translated = String::new();
    let mut open_classes = 0;
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('i') => translated += &format!("[{NAME_START}]"),
                Some('I') => translated += &format!("[^{NAME_START}]"),
                Some('c') => translated += &format!("[{NAME_PART}]"),
                Some('C') => translated += &format!("[^{NAME_PART}]"),
                Some('s') => translated += r"[ \t\n\r]",
                Some('S') => translated += r"[^ \t\n\r]",
                Some(sign @ ('p' | 'P')) => {
                    let name: String = characters.by_ref().take_while(|&it| it != '}').collect();
                    translated += &match name.strip_prefix("{Is").and_then(block) {
                        Some(range) => format!("[{}{range}]", if sign == 'P' { "^" } else { "" }),
                        None => format!(r"\{sign}{name}}}"),
                    };
                }
                // These two would mean the edges of a word.
                Some(escaped @ ('<' | '>')) => translated.push(escaped),
                escaped => translated.extend(['\\'].into_iter().chain(escaped)),
            },
            '-' if open_classes > 0 && characters.next_if_eq(&'[').is_some() => {
                open_classes += 1;
                translated += "--[";
            }
            '[' | '&' | '~' if open_classes > 0 => translated.extend(['\\', character]),
            '[' | ']' => {
                open_classes = if character == '[' { 1 } else { usize::saturating_sub(open_classes, 1) };
                translated.push(character);
            }
            '.' if open_classes == 0 && !flags.contains('s') => translated += r"[^\n\r]",
            ' ' | '\t' | '\n' | '\r' if open_classes == 0 && flags.contains('x') => {}
            _ => translated.push(character),
        }
    }
    translated
}

/// The range of a Unicode block, by its name without spaces.
fn block(name: &str) -> Option<String> {
    // XML Schema keeps the names that Unicode 3.1 had.
    let name = match name {
        "Greek" => "GreekandCoptic",
        "CombiningMarksforSymbols" => "CombiningDiacriticalMarksforSymbols",
        "PrivateUse" => "PrivateUseArea",
        name => name,
    };
    // Every block starts at a multiple of 16.
    let mut blocks = ('\0'..=char::MAX).step_by(16).filter_map(unicode_blocks::find_unicode_block);
    let block = blocks.find(|block| block.name().chars().filter(|&it| it != ' ').eq(name.chars()))?;
    Some(format!(r"\x{{{:x}}}-\x{{{:x}}}", block.start(), block.end()))
}
