//! Dates and times as people and programs write them. Which number is the day is left open until a whole column is seen.

use chrono::{Month, NaiveDate, NaiveTime, TimeDelta};

use crate::DateOrder;

const MAX_BYTES: usize = 64;
pub const ORDERS: [DateOrder; 3] = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];

pub struct Moment {
    /// What each of [`ORDERS`] makes of it.
    days: [Option<NaiveDate>; 3],
    pub has_short_year: bool,
    pub time: Option<NaiveTime>,
    pub offset_seconds: Option<i32>,
}

impl Moment {
    pub fn day(&self, order: DateOrder) -> Option<NaiveDate> {
        self.days[order as usize]
    }

    /// Without an order, only a date that can be read in one way alone has a day.
    pub fn day_in(&self, order: Option<DateOrder>) -> Option<NaiveDate> {
        match order {
            Some(order) => self.day(order),
            None => self.day(DateOrder::Ymd).filter(|_| !self.has_short_year),
        }
    }

    pub fn is_ambiguous(&self) -> bool {
        let mut days = self.days.iter().flatten();
        self.has_short_year
            || days
                .next()
                .is_some_and(|first| days.any(|other| other != first))
    }
}

#[derive(Clone, Copy)]
enum Part {
    Number { value: u32, digits: usize },
    Month(u32),
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn take(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(
            self.0
                .bytes()
                .take_while(|byte| byte.is_ascii() && is_wanted(*byte))
                .count(),
        );
        self.0 = rest;
        taken
    }

    fn eat(&mut self, any: &[char]) -> bool {
        self.0.strip_prefix(any).map(|rest| self.0 = rest).is_some()
    }

    fn number(&mut self, digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
        Some(self.take(|byte| byte.is_ascii_digit()))
            .filter(|taken| digits.contains(&taken.len()))?
            .parse()
            .ok()
    }

    fn part(&mut self) -> Option<Part> {
        match self.take(|byte| byte.is_ascii_digit()) {
            "" => {
                let name = self.take(|byte| byte.is_ascii_alphabetic());
                let name = if name.eq_ignore_ascii_case("sept") {
                    "sep"
                } else {
                    name
                };
                Some(Part::Month(name.parse::<Month>().ok()?.number_from_month()))
            }
            digits => Some(Part::Number {
                value: digits.parse().ok()?,
                digits: digits.len(),
            }),
        }
    }

    fn time(&mut self) -> Option<NaiveTime> {
        let mut hour = self.number(1..=2)?;
        let minute = self.eat(&[':']).then(|| self.number(2..=2))??;
        let second = if self.eat(&[':']) {
            self.number(2..=2)?
        } else {
            0
        };
        let mut nanos = 0;
        if self.eat(&['.', ',']) {
            let fraction =
                Some(self.take(|byte| byte.is_ascii_digit())).filter(|digits| digits.len() <= 9)?;
            nanos = fraction.parse::<u32>().ok()? * 10u32.pow(9 - fraction.len() as u32);
        }
        self.eat(&[' ', '\u{202f}']);
        if let Some(half) = ["am", "pm"].iter().position(|half| {
            self.0
                .get(..2)
                .is_some_and(|own| own.eq_ignore_ascii_case(half))
        }) {
            hour = (1..=12)
                .contains(&hour)
                .then_some(hour % 12 + 12 * half as u32)?;
            self.0 = self.0[2..].trim_start();
        }
        NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)
    }

    /// Reads all that follows a date.
    fn moment_on(&mut self, days: [Option<NaiveDate>; 3], has_short_year: bool) -> Option<Moment> {
        let mut moment = Moment {
            days,
            has_short_year,
            time: None,
            offset_seconds: None,
        };
        if !self.0.is_empty() {
            self.eat(&[',']);
            moment.time = Some(self.eat(&['T', ' ']).then(|| self.time())??);
        }
        if !self.0.is_empty() {
            moment.offset_seconds = Some(self.offset_seconds()?);
        }
        days.iter().any(Option::is_some).then_some(moment)
    }

    /// All that is left.
    fn offset_seconds(&mut self) -> Option<i32> {
        if ["Z", "UTC", "GMT"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(self.0))
        {
            return Some(0);
        }
        let sign = if self.eat(&['-']) {
            -1
        } else {
            self.eat(&['+']).then_some(1)?
        };
        let digits = self.0.replacen(':', "", 1);
        let number = digits
            .parse::<u16>()
            .ok()
            .filter(|_| !digits.starts_with('+'))?;
        let (hours, minutes) = if digits.len() == 2 {
            (number, 0)
        } else {
            (number / 100, number % 100)
        };
        ([2, 4].contains(&digits.len()) && hours < 24 && minutes < 60)
            .then(|| sign * 60 * i32::from(hours * 60 + minutes))
    }
}

/// Most dates are written as 2026-01-31, and perhaps with 12:30:00 after a space or a T.
fn parse_usual(text: &[u8]) -> Option<Moment> {
    let pair = |at: usize| match text[at..at + 2] {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            Some(u32::from(10 * (tens - b'0') + (ones - b'0')))
        }
        _ => None,
    };
    let time = match text.split_at_checked(10)? {
        ([_, _, _, _, b'-', _, _, b'-', _, _], []) => None,
        ([_, _, _, _, b'-', _, _, b'-', _, _], [b' ' | b'T', _, _, b':', _, _, b':', _, _]) => {
            Some(NaiveTime::from_hms_opt(pair(11)?, pair(14)?, pair(17)?)?)
        }
        _ => return None,
    };
    let day = NaiveDate::from_ymd_opt((100 * pair(0)? + pair(2)?) as i32, pair(5)?, pair(8)?)?;
    Some(Moment {
        days: [Some(day); 3],
        has_short_year: false,
        time,
        offset_seconds: None,
    })
}

pub fn parse(text: &str) -> Option<Moment> {
    parse_usual(text.as_bytes()).or_else(|| parse_any(text))
}

fn parse_any(text: &str) -> Option<Moment> {
    let mut scanner = Scanner(Some(text).filter(|text| text.len() <= MAX_BYTES)?);
    // ISO 8601 has a plus before years from 10000 on.
    let year_digits = if scanner.eat(&['+']) { 5..=6 } else { 4..=4 };
    let is_separator = |byte| matches!(byte, b'-' | b'/' | b'.' | b',' | b' ');
    let (first, between) = (scanner.part()?, scanner.take(is_separator));
    let first = match first {
        Part::Number { value, digits } if year_digits.contains(&digits) => {
            Part::Number { value, digits: 4 }
        }
        _ if *year_digits.start() > 4 => return None,
        other => other,
    };
    let (second, again) = (scanner.part()?, scanner.take(is_separator));
    let (days, has_short_year) = days(
        [first, second, scanner.part()?],
        (between == again).then_some(between),
    )?;
    scanner.moment_on(days, has_short_year)
}

/// For a column that is known to hold dates or times. It also takes the corners of ISO 8601: years before 1,
/// offsets with seconds, and small letters.
pub fn parse_known(text: &str) -> Option<Moment> {
    parse(text).or_else(|| {
        let text = text.to_ascii_uppercase();
        let has_full_year = text.trim_start_matches(['-', '+']).find('-')? >= 4;
        let (day, rest) = NaiveDate::parse_and_remainder(&text, "%Y-%m-%d")
            .ok()
            .filter(|_| has_full_year)?;
        let offset = rest.rfind(['-', '+']).map_or("", |sign| &rest[sign..]);
        let (rest, seconds) = match offset.matches(':').count() {
            2 => rest.rsplit_once(':')?,
            _ => (rest, "00"),
        };
        let seconds = i32::from(seconds.parse::<u8>().ok().filter(|seconds| *seconds < 60)?);
        let mut moment = Scanner(rest).moment_on([Some(day); 3], false)?;
        if let Some(offset_seconds) = &mut moment.offset_seconds {
            *offset_seconds += if offset.starts_with('-') {
                -seconds
            } else {
                seconds
            };
        }
        Some(moment)
    })
}

fn days(parts: [Part; 3], separator: Option<&str>) -> Option<([Option<NaiveDate>; 3], bool)> {
    use Part::*;
    let day = |year: u32, month, day| NaiveDate::from_ymd_opt(year as i32, month, day);
    // As in POSIX.
    let short = |year, month, date| day(year + if year < 69 { 2000 } else { 1900 }, month, date);
    let is_numeric = matches!(separator, Some("-" | "/" | "."));
    Some(match parts {
        [
            Number {
                value: y,
                digits: 4,
            },
            Number {
                value: m,
                digits: ..=2,
            },
            Number {
                value: d,
                digits: ..=2,
            },
        ] if is_numeric => ([day(y, m, d); 3], false),
        [
            Number {
                value: y,
                digits: 4,
            },
            Month(m),
            Number {
                value: d,
                digits: ..=2,
            },
        ]
        | [
            Number {
                value: d,
                digits: ..=2,
            },
            Month(m),
            Number {
                value: y,
                digits: 4,
            },
        ]
        | [
            Month(m),
            Number {
                value: d,
                digits: ..=2,
            },
            Number {
                value: y,
                digits: 4,
            },
        ] => ([day(y, m, d); 3], false),
        [
            Number {
                value: a,
                digits: ..=2,
            },
            Number {
                value: b,
                digits: ..=2,
            },
            Number {
                value: y,
                digits: 4,
            },
        ] if is_numeric => ([day(y, b, a), day(y, a, b), None], false),
        // With dots or dashes, single digits are more often a version or a part number.
        [
            Number {
                value: a,
                digits: first @ ..=2,
            },
            Number {
                value: b,
                digits: second @ ..=2,
            },
            Number {
                value: c,
                digits: 2,
            },
        ] if separator == Some("/") || is_numeric && first + second == 4 => {
            ([short(c, b, a), short(c, a, b), short(a, b, c)], true)
        }
        [
            Number {
                value: a,
                digits: ..=2,
            },
            Month(m),
            Number {
                value: c,
                digits: 2,
            },
        ] => ([short(c, m, a), short(c, m, a), short(a, m, c)], true),
        _ => return None,
    })
}

pub fn parse_time(text: &str) -> Option<NaiveTime> {
    let mut scanner = Scanner(text);
    scanner.time().filter(|_| scanner.0.is_empty())
}

/// In ISO 8601 as Java reads it, such as `PT1H-2.5S` or `-P2DT3H`.
pub fn parse_duration(text: &str) -> Option<TimeDelta> {
    let text = text.to_ascii_uppercase().replace(',', ".");
    let parts = text
        .strip_prefix(['-', '+'])
        .unwrap_or(&text)
        .strip_prefix('P')?;
    let (days, time) = parts.split_once('T').unwrap_or((parts, ""));
    if parts.is_empty() || parts.ends_with('T') {
        return None;
    }
    let days = sum_of_parts(days, &[('D', 86_400)])?;
    let total = days.checked_add(&sum_of_parts(time, &[('H', 3600), ('M', 60), ('S', 1)])?)?;
    Some(if text.starts_with('-') { -total } else { total })
}

/// Each part is a number and the letter of one of the `units`, which come with their seconds.
fn sum_of_parts(parts: &str, units: &[(char, i128)]) -> Option<TimeDelta> {
    let mut total = TimeDelta::zero();
    for part in parts.split_inclusive(|letter| units.iter().any(|unit| unit.0 == letter)) {
        let (amount, unit_seconds) = units
            .iter()
            .find_map(|unit| Some((part.strip_suffix(unit.0)?, unit.1)))?;
        let nanos: i128 = super::number::parse(amount, crate::DecimalMark::Point)?
            .scaled(9)?
            .parse()
            .ok()?;
        let nanos = nanos.checked_mul(unit_seconds)?;
        let seconds = i64::try_from(nanos.div_euclid(1_000_000_000)).ok()?;
        total = total.checked_add(&TimeDelta::new(
            seconds,
            nanos.rem_euclid(1_000_000_000) as u32,
        )?)?;
    }
    Some(total)
}
