//! Numbers as spreadsheets write them. One file has one decimal mark, and `1,234` alone does not say which.

use super::shown;

pub struct Numbers {
    /// The decimal mark, once an option or a number has shown it.
    pub mark: Option<char>,
    /// The mark that goes with the file's separator.
    pub usual: char,
}

/// `Ok(None)` if the text is no such number at all.
type Read<T> = Result<Option<T>, String>;

impl Numbers {
    pub fn usual_with(separator: u8) -> char {
        if separator == b';' { ',' } else { '.' }
    }

    #[inline]
    pub fn int(&mut self, text: &str) -> Read<i64> {
        if let Ok(number) = text.parse() {
            return Ok(Some(number));
        }
        let Some(plain) = self.plain(text, None)? else { return Ok(None) };
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let exact = whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'));
        let is_whole = |real: &f64| plain.contains(['e', 'E']) && real.fract() == 0.0 && real.abs() < 9e15;
        Ok(exact.or_else(|| plain.parse().ok().filter(is_whole).map(|real| real as i64)))
    }

    #[inline]
    pub fn real(&mut self, text: &str) -> Read<f64> {
        let direct = text.parse::<f64>().ok().filter(|_| self.mark == Some('.') || !text.contains('.'));
        let number = match direct {
            Some(number) => Some(number),
            None => self.plain(text, Some(self.usual))?.and_then(|plain| plain.parse().ok()),
        };
        Ok(number.filter(|number| number.is_finite()))
    }

    /// Learns the mark from a number that can be read in only one way.
    pub fn learn(&mut self, text: &str) {
        if !text.contains(['.', ',']) {
            return;
        }
        self.mark = self.mark.or_else(|| match ['.', ','].map(|mark| respelt(text, mark).is_some()) {
            [true, false] => Some('.'),
            [false, true] => Some(','),
            _ => None,
        });
    }

    /// The number as Rust reads it. `assumed` is the mark to take if nothing has shown it and the text has it.
    fn plain(&mut self, text: &str, assumed: Option<char>) -> Read<String> {
        self.learn(text);
        let [pointed, with_comma] = ['.', ','].map(|mark| respelt(text, mark));
        if pointed == with_comma {
            return Ok(pointed);
        }
        self.mark = self.mark.or(assumed.filter(|&mark| text.contains(mark)));
        match (self.mark, pointed, with_comma) {
            (Some('.'), Some(plain), _) | (Some(','), _, Some(plain)) => Ok(Some(plain)),
            (Some(mark), ..) => Err(format!(
                "{} does not have `{mark}` as its decimal mark, as the other numbers do",
                shown(text)
            )),
            (None, ..) => Err(format!(
                "{} may have a decimal mark or a thousands mark; say which with `{{ decimal: \".\" }}` or `{{ decimal: \",\" }}`",
                shown(text)
            )),
        }
    }
}

/// `None` unless the text is a number with this decimal mark, and with any thousands in groups of three.
fn respelt(text: &str, mark: char) -> Option<String> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (sign, text) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(text) => ("-", text),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_grouped = || {
        let is_led = (1..=3).contains(&groups[0].len()) && !whole.starts_with('0');
        is_led && exponent.is_empty() && groups[1..].iter().all(|group| group.len() == 3)
    };
    let whole = groups.concat();
    let plain = format!("{sign}{whole}.{fraction}{exponent}");
    let is_number = is_digits(&whole) && is_digits(fraction) && plain.parse::<f64>().is_ok();
    (is_number && (groups.len() == 1 || is_grouped())).then_some(plain)
}
