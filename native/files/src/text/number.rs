//! Numbers as people and programs write them.

use std::borrow::Cow;

use crate::DecimalMark;

const SPACES: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

pub struct Number<'a> {
    /// As Rust parses it.
    pub plain: Cow<'a, str>,
    pub whole_digits: usize,
    /// The digits after the mark.
    pub scale: usize,
    /// It has an exponent, or is not finite.
    pub is_scientific: bool,
    /// It has zeros or a plus in front, or spaces inside, as ids and phone numbers do.
    pub may_be_label: bool,
}

/// Most numbers are digits with no zero in front, and perhaps a minus and a fraction after a point. This gives how
/// many digits such a one has before its point and after it.
#[inline]
fn plain_digits(text: &str) -> Option<(usize, usize)> {
    let unsigned = text
        .as_bytes()
        .strip_prefix(b"-")
        .unwrap_or(text.as_bytes());
    let (whole, rest) = unsigned.split_at(
        unsigned
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count(),
    );
    let scale = match rest {
        [] => 0,
        [b'.', fraction @ ..]
            if !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit) =>
        {
            fraction.len()
        }
        _ => return None,
    };
    matches!(whole, [b'0'] | [b'1'..=b'9', ..]).then_some((whole.len(), scale))
}

#[inline]
pub fn parse(text: &str, mark: DecimalMark) -> Option<Number<'_>> {
    match plain_digits(text) {
        Some((whole_digits, scale)) if scale == 0 || mark == DecimalMark::Point => Some(Number {
            plain: text.into(),
            whole_digits,
            scale,
            is_scientific: false,
            may_be_label: false,
        }),
        // Where the mark is a comma, a point can only set off thousands.
        Some((_, scale)) if scale != 3 => None,
        // A date.
        None if matches!(text.as_bytes(), [_, _, _, b'0'..=b'9', b'-', ..]) => None,
        _ => parse_any(text, mark),
    }
}

fn parse_any(text: &str, mark: DecimalMark) -> Option<Number<'_>> {
    let unsigned = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
    let (point, group) = if mark == DecimalMark::Point {
        (b'.', ',')
    } else {
        (b',', '.')
    };
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == point as char) {
        let is_special = ["nan", "inf", "infinity"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(unsigned));
        let plain = is_special.then(|| text.replace('\u{2212}', "-").into())?;
        return Some(Number {
            plain,
            whole_digits: 0,
            scale: 0,
            is_scientific: true,
            may_be_label: false,
        });
    }
    let (whole, rest) = unsigned.split_at(
        unsigned
            .bytes()
            .position(|byte| [point, b'e', b'E'].contains(&byte))
            .unwrap_or(unsigned.len()),
    );
    let has_point = rest.as_bytes().first() == Some(&point);
    let (fraction, exponent) = rest[has_point.into()..].split_at(digits(&rest[has_point.into()..]));
    let power = exponent
        .strip_prefix(['e', 'E'])
        .map(|power| power.strip_prefix(['-', '+']).unwrap_or(power));
    let is_grouped = digits(whole) < whole.len();
    let is_sound = (!has_point || !fraction.is_empty())
        && (exponent.is_empty()
            || power.is_some_and(|power| {
                (1..=3).contains(&power.len()) && digits(power) == power.len()
            }))
        && (!is_grouped || has_groups_of_three(whole, group));
    if !is_sound {
        return None;
    }
    let plain =
        if is_grouped || has_point && mark == DecimalMark::Comma || text.len() > unsigned.len() + 1
        {
            let sign = if text.len() > unsigned.len() && !text.starts_with('+') {
                "-"
            } else {
                ""
            };
            let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
            [
                sign,
                &whole,
                if has_point { "." } else { "" },
                fraction,
                exponent,
            ]
            .concat()
            .into()
        } else {
            text.into()
        };
    let has_zeros = whole.len() > 1 && whole.starts_with('0');
    // Short hexadecimal ids, such as 12e345, have no point and no sign in their exponent.
    let is_like_hex = !has_point && exponent.len() > 1 && digits(&exponent[1..]) > 0;
    Some(Number {
        plain,
        whole_digits: whole.bytes().filter(u8::is_ascii_digit).count(),
        scale: fraction.len(),
        is_scientific: !exponent.is_empty(),
        may_be_label: has_zeros
            || is_like_hex
            || rest.is_empty() && (text.starts_with('+') || is_grouped && whole.contains(' ')),
    })
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn has_groups_of_three(whole: &str, group: char) -> bool {
    let Some(separator) = whole[digits(whole)..]
        .chars()
        .next()
        .filter(|c| *c == group || SPACES.contains(c))
    else {
        return false;
    };
    let mut groups = whole.split(separator);
    groups
        .next()
        .is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && digits(group) == 3)
}

impl Number<'_> {
    pub fn is_whole(&self) -> bool {
        self.scale == 0 && !self.is_scientific
    }

    /// Whether a float64 has room for it: an integer exactly, and a fraction as floats are printed.
    pub fn fits_float(&self) -> bool {
        const EXACT_INTEGERS: u64 = 1 << 53;
        if self.is_whole() {
            return self.whole_digits < 16
                || self
                    .plain
                    .parse::<i64>()
                    .is_ok_and(|n| n.unsigned_abs() <= EXACT_INTEGERS);
        }
        // Near the end of its digits, a float rounds what people write as well as what programs do.
        if !self.is_scientific && self.whole_digits > 12 {
            let written = self
                .plain
                .trim_start_matches('+')
                .trim_end_matches('0')
                .trim_end_matches('.');
            return self
                .plain
                .parse::<f64>()
                .is_ok_and(|float| float.to_string() == written);
        }
        let significant = || {
            self.plain
                .trim_matches(['-', '+', '0', '.'])
                .bytes()
                .filter(u8::is_ascii_digit)
                .count()
        };
        self.is_scientific || self.whole_digits + self.scale <= 17 || significant() <= 17
    }

    /// Whether it is written in digits, and is past the greatest float64.
    pub fn overflows_float(&self) -> bool {
        let may_be_huge = self.is_scientific || self.whole_digits > f64::MAX_10_EXP as usize;
        may_be_huge
            && self.whole_digits + self.scale > 0
            && self.plain.parse().is_ok_and(f64::is_infinite)
    }

    /// Whether a float32 has this value, or prints as it.
    pub fn fits_float32(&self) -> bool {
        let Ok(wide) = self.plain.parse::<f64>() else {
            return false;
        };
        let narrow = wide as f32;
        !self.is_scientific && self.whole_digits + self.scale <= 6
            || wide.is_nan()
            || f64::from(narrow) == wide
            || narrow.to_string().parse() == Ok(wide)
    }

    /// The digits of the number times ten to the `scale`, if that is whole.
    pub fn scaled(&self, scale: i32) -> Option<String> {
        let (mantissa, exponent) = self
            .plain
            .split_once(['e', 'E'])
            .unwrap_or((&self.plain, "0"));
        let mut digits = mantissa.replace(['.', '+'], "");
        let shift = exponent.parse::<i32>().ok()? + scale - i32::try_from(self.scale).ok()?;
        for _ in shift..0 {
            if digits.trim_start_matches('-').is_empty() {
                break;
            }
            digits.pop().filter(|dropped| *dropped == '0')?;
        }
        digits.extend((0..shift).map(|_| '0'));
        Some(if digits.trim_start_matches('-').is_empty() {
            "0".to_owned()
        } else {
            digits
        })
    }
}
