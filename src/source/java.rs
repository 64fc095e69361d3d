//! The escapes of Java's texts, which TIL-Script and the files and messages of ZEUS have taken over.

/// The UTF-16 unit that an escape stands for, and its length. `rest` follows the backslash.
pub fn escape(rest: &str) -> Option<(u16, usize)> {
    match *rest.as_bytes().first()? {
        b'u' => {
            let digits = rest.get(1..5).filter(|digits| !digits.starts_with('+'))?;
            Some((u16::from_str_radix(digits, 16).ok()?, 5))
        }
        first @ b'0'..=b'7' => {
            let most = if first <= b'3' { 3 } else { 2 };
            let length = rest.bytes().take(most).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            Some((u16::from_str_radix(&rest[..length], 8).ok()?, length))
        }
        letter => {
            let at = b"ntrbf\\'\"".iter().position(|&known| known == letter)?;
            Some((b"\n\t\r\x08\x0c\\'\""[at].into(), 1))
        }
    }
}

/// A text as UTF-16, in which two escapes may make one character. After a backslash, the letters
/// of `plain` stand for themselves. `None` if an escape is unknown.
pub fn decode(mut rest: &str, plain: &[u8]) -> Option<Vec<u16>> {
    let mut units = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        let itself = || after.bytes().next().filter(|it| plain.contains(it)).map(|it| (it.into(), 1));
        let (unit, length) = escape(after).or_else(itself)?;
        units.extend(before.encode_utf16().chain([unit]));
        rest = &after[length..];
    }
    units.extend(rest.encode_utf16());
    Some(units)
}
