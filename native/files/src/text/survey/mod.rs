//! What all the values of a column have in common, and so its type.

mod join;

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, TimeUnit};
use chrono::Timelike;

use super::date::{self, Moment, ORDERS};
use super::number::{self, Number};
use super::value::{Value, shown};
use super::{MAX_COLUMNS, json};
use crate::columns::Lengths;
use crate::{DateOrder, DecimalMark, FileOptions};

/// A line, and what can't be told about a value on it.
pub type Doubt = (u64, String);

#[derive(Clone)]
pub struct Sample {
    pub line: u64,
    pub text: String,
}

/// How many values are of some kind, and the first that is not.
#[derive(Default)]
struct Tally {
    count: u64,
    first_other: Option<Sample>,
}

#[derive(Default)]
pub struct Survey {
    first_line: Option<u64>,
    /// Those that are neither null nor written as missing.
    values: u64,
    has_missing_text: bool,
    booleans: Tally,
    /// By decimal mark.
    numbers: [Numbers; 2],
    /// Such as 1,234.
    first_unclear_number: Option<Sample>,
    dates: Dates,
    lists: Tally,
    lengths: Lengths,
    items: Option<Box<Survey>>,
    objects: Tally,
    fields: Vec<(String, Survey)>,
    /// Whether it surveys the items of lists.
    is_item: bool,
}

#[derive(Default)]
struct Numbers {
    tally: Tally,
    /// A NaN in quotes is a number only among others.
    has_digits: bool,
    has_fraction: bool,
    has_scientific: bool,
    has_respelt: bool,
    exceeds_int64: bool,
    /// A float64 would change one of the integers, or make a number infinite.
    rules_out_float64: bool,
    exceeds_float64: bool,
    exceeds_float32: bool,
    whole_digits: usize,
    scale: usize,
}

#[derive(Default)]
struct Dates {
    tally: Tally,
    /// By order, the first date that rules it out.
    refutations: [Option<Sample>; 3],
    first_ambiguous: Option<Sample>,
    first_short_year: Option<Sample>,
    has_time: bool,
    has_nanos: bool,
    zoned: Tally,
}

impl Tally {
    fn add(&mut self, is_of_kind: bool, sample: &impl Fn() -> Sample) {
        if is_of_kind {
            self.count += 1;
        } else {
            self.first_other.get_or_insert_with(sample);
        }
    }

    fn is_all(&self) -> bool {
        self.count > 0 && self.first_other.is_none()
    }
}

impl Survey {
    pub fn add(&mut self, value: &Value, line: u64, options: &FileOptions) {
        self.add_value(value, line, options, self.is_surely_text());
    }

    /// For a survey that will be joined to an earlier one: its own first values don't tell that the column is text.
    pub fn add_later(&mut self, value: &Value, line: u64, options: &FileOptions) {
        self.add_value(value, line, options, false);
    }

    fn add_value(&mut self, value: &Value, line: u64, options: &FileOptions, is_surely_text: bool) {
        if value.text().is_some_and(|text| !text.is_empty()) {
            self.first_line.get_or_insert(line);
        }
        let Some(text) = value.trimmed() else {
            self.has_missing_text |= value.text().is_some();
            return;
        };
        self.values += 1;
        if is_surely_text {
            return;
        }
        let sample = &|| Sample {
            line,
            text: shown(text),
        };
        let (is_cell, is_string) = (
            matches!(value, Value::Cell(_)),
            matches!(value, Value::String(_)),
        );
        self.booleans.add(
            !is_string
                && ["true", "false"]
                    .iter()
                    .any(|word| word.eq_ignore_ascii_case(text)),
            sample,
        );
        let is_number = self.add_number(value, text, sample);
        let moment = if (is_cell || is_string) && !is_number {
            date::parse(text)
        } else {
            None
        };
        self.dates.add(moment, options.date_order, sample);
        // A cell is a list only as a vector is written. Any other JSON in it is text.
        let is_numeric = |item: &Value| {
            matches!(item, Value::Null)
                || matches!(item, Value::Literal(text) if !text.ends_with('e'))
        };
        let in_cell = if is_cell && text.starts_with('[') {
            json::value_of(text)
        } else {
            None
        };
        let all_numeric = |items: &[Value]| items.iter().all(is_numeric).then_some(()).ok_or(());
        let in_cell = in_cell.filter(
            |list| matches!(list, Value::List(list) if list.for_each_piece(all_numeric).is_ok()),
        );
        self.add_nested(in_cell.as_ref().unwrap_or(value), line, options, sample);
    }

    /// Once none of so many values has been anything else, no further one can change the type or be worth a warning.
    pub fn is_surely_text(&self) -> bool {
        const ENOUGH: u64 = 1000;
        let kinds = [
            &self.booleans,
            &self.numbers[0].tally,
            &self.numbers[1].tally,
            &self.dates.tally,
            &self.lists,
            &self.objects,
        ];
        self.values >= ENOUGH && kinds.iter().all(|kind| kind.count == 0)
    }

    fn add_number(&mut self, value: &Value, text: &str, sample: &impl Fn() -> Sample) -> bool {
        let read = |mark| match value {
            Value::Cell(_) => number::parse(text, mark).filter(|number| !number.may_be_label),
            Value::Literal(_) => number::parse(text, DecimalMark::Point),
            _ if ["NaN", "Infinity", "-Infinity"].contains(&text) => number::parse(text, mark),
            _ => None,
        };
        let (point, mut comma) = (read(DecimalMark::Point), None);
        let is_same = !matches!(value, Value::Cell(_))
            || !text.bytes().any(|byte| byte == b'.' || byte == b',');
        if !is_same {
            comma = read(DecimalMark::Comma);
            if point.is_some() && comma.is_some() {
                self.first_unclear_number.get_or_insert_with(sample);
            }
        }
        for (numbers, number) in self
            .numbers
            .iter_mut()
            .zip([&point, if is_same { &point } else { &comma }])
        {
            numbers.tally.add(number.is_some(), sample);
            number
                .iter()
                .for_each(|number| numbers.add(number, text, self.is_item));
            numbers.has_digits |= matches!(value, Value::Literal(_));
        }
        point.is_some() || comma.is_some()
    }

    fn add_nested(
        &mut self,
        value: &Value,
        line: u64,
        options: &FileOptions,
        sample: &impl Fn() -> Sample,
    ) {
        self.lists.add(matches!(value, Value::List(_)), sample);
        let is_struct = matches!(value, Value::Object(object) if object.items.len() <= MAX_COLUMNS);
        self.objects
            .add(is_struct && self.fields.len() <= MAX_COLUMNS, sample);
        match value {
            Value::List(list) => {
                self.lengths.add(list.length);
                let items = self.items.get_or_insert_with(|| {
                    Box::new(Self {
                        is_item: true,
                        ..Default::default()
                    })
                });
                let Ok(()) = list.for_each_piece::<Infallible>(|piece| {
                    piece.iter().for_each(|item| items.add(item, line, options));
                    Ok(())
                });
            }
            Value::Object(object) if self.objects.is_all() => {
                for (likely, (name, value)) in object.items.iter().enumerate() {
                    self.field(name, likely).add(value, line, options);
                }
            }
            _ => {}
        }
    }

    /// `likely` is its position if all objects have their names in one order.
    fn field(&mut self, name: &str, likely: usize) -> &mut Self {
        let is_named = |(known, _): &(String, Self)| known == name;
        let in_order = self
            .fields
            .get(likely)
            .is_some_and(is_named)
            .then_some(likely);
        let at = in_order
            .or_else(|| self.fields.iter().position(is_named))
            .unwrap_or(self.fields.len());
        if at == self.fields.len() {
            self.fields.push((name.to_owned(), Self::default()));
        }
        &mut self.fields[at].1
    }

    /// Of the first value that is not empty.
    pub fn first_line(&self) -> Option<u64> {
        self.first_line
    }

    /// Whether the column has fractions that can be read with this mark alone.
    pub fn proves(&self, mark: DecimalMark) -> bool {
        let (own, other) = (
            &self.numbers[mark as usize],
            &self.numbers[1 - mark as usize],
        );
        own.has_fraction && own.tally.count > other.tally.count && 2 * own.tally.count > self.values
    }

    /// Whether integers would print as these values are written.
    pub fn is_plain_integers(&self) -> bool {
        let is_plain =
            !self.has_missing_text && !self.numbers[DecimalMark::Point as usize].has_respelt;
        is_plain && self.data_type(DecimalMark::Point) == DataType::Int64
    }

    /// Null for a column without values.
    pub fn data_type(&self, mark: DecimalMark) -> DataType {
        let typed = if self.values == 0 {
            Some(DataType::Null)
        } else if self.booleans.is_all() {
            Some(DataType::Boolean)
        } else if let Some(items) = self.items.as_ref().filter(|_| self.lists.is_all()) {
            Some(items.list_type(self.lengths, mark))
        } else if self.objects.is_all() {
            let field =
                |(name, field): &(String, Self)| Field::new(name, field.data_type(mark), true);
            Some(DataType::Struct(self.fields.iter().map(field).collect()))
        } else {
            self.numbers[mark as usize]
                .data_type()
                .or_else(|| self.dates.data_type())
        };
        typed.unwrap_or(DataType::Utf8)
    }

    fn list_type(&self, lengths: Lengths, mark: DecimalMark) -> DataType {
        let item = |data_type| Arc::new(Field::new_list_field(data_type, true));
        let (wide, fits_float32) = (
            self.data_type(mark),
            !self.numbers[mark as usize].exceeds_float32,
        );
        let narrow = if wide == DataType::Float64 && fits_float32 {
            DataType::Float32
        } else {
            wide.clone()
        };
        lengths
            .vector_of(&item(narrow))
            .unwrap_or_else(|| DataType::List(item(wide)))
    }

    /// The value that keeps a column from having the type of most of its values.
    pub fn odd_one_out(&self, mark: DecimalMark) -> Option<&Sample> {
        let kinds = [
            &self.booleans,
            &self.numbers[mark as usize].tally,
            &self.dates.tally,
            &self.dates.zoned,
            &self.lists,
            &self.objects,
        ];
        let odd = kinds
            .into_iter()
            .filter(|kind| 2 * kind.count > self.values)
            .find_map(|kind| kind.first_other.as_ref());
        odd.filter(|odd| {
            !odd.text.bytes().all(|byte| byte.is_ascii_digit()) || !odd.text.starts_with('0')
        })
    }

    /// Where the mark is not sure, it may make a fraction of 1.234, but not thousands.
    pub fn ensure_clear_number(&self, mark: DecimalMark) -> Result<(), Doubt> {
        let is_open = self.numbers[0].tally.count == self.numbers[1].tally.count;
        match &self.first_unclear_number {
            Some(Sample { line, text })
                if is_open && text.contains(if mark == DecimalMark::Point { ',' } else { '.' }) =>
            {
                Err((
                    *line,
                    format!(
                        "{text:?} may have decimals or thousands; set the option decimal-mark to point or comma"
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    /// For reading the column as this type. `None` where nothing shows an order.
    pub fn date_order(
        &self,
        data_type: &DataType,
        options: &FileOptions,
    ) -> Result<Option<DateOrder>, Doubt> {
        if options.date_order.is_some() {
            return Ok(options.date_order);
        }
        let nested: Vec<(&Self, &DataType)> = match data_type {
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => {
                return self.dates.order().map(Some);
            }
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                self.items
                    .iter()
                    .map(|items| (&**items, item.data_type()))
                    .collect()
            }
            DataType::Struct(fields) => self
                .fields
                .iter()
                .filter_map(|(name, field)| Some((field, fields.find(name)?.1.data_type())))
                .collect(),
            _ => Vec::new(),
        };
        // One order serves a whole column, so inside it none is taken on evidence.
        for (survey, data_type) in nested {
            survey.date_order(data_type, options)?;
            if let Some(sample) = survey
                .dates
                .first_unordered()
                .filter(|_| data_type.is_temporal())
            {
                return Err(unclear_order(sample));
            }
        }
        Ok(None)
    }
}

impl Numbers {
    fn add(&mut self, number: &Number, text: &str, is_item: bool) {
        self.has_digits |= number.whole_digits + number.scale > 0;
        self.has_fraction |= number.scale > 0;
        self.has_scientific |= number.is_scientific;
        self.has_respelt |=
            matches!(&number.plain, Cow::Owned(plain) if plain != text) || text == "-0";
        self.exceeds_int64 |=
            number.is_whole() && number.whole_digits > 18 && number.plain.parse::<i64>().is_err();
        if !number.fits_float() {
            self.exceeds_float64 = true;
            self.rules_out_float64 |= number.is_whole();
        }
        self.rules_out_float64 |= number.overflows_float();
        self.exceeds_float32 = self.exceeds_float32 || !is_item || !number.fits_float32();
        (self.whole_digits, self.scale) = (
            self.whole_digits.max(number.whole_digits),
            self.scale.max(number.scale),
        );
    }

    fn data_type(&self) -> Option<DataType> {
        let fits_decimal = !self.has_scientific
            && self.whole_digits + self.scale <= DECIMAL128_MAX_PRECISION.into();
        if !self.tally.is_all() || !self.has_digits {
            None
        } else if !self.has_fraction && !self.has_scientific && !self.exceeds_int64 {
            Some(DataType::Int64)
        } else if self.exceeds_float64 && fits_decimal {
            Some(DataType::Decimal128(
                DECIMAL128_MAX_PRECISION,
                self.scale as i8,
            ))
        } else {
            (!self.rules_out_float64).then_some(DataType::Float64)
        }
    }
}

impl Dates {
    fn add(
        &mut self,
        moment: Option<Moment>,
        given: Option<DateOrder>,
        sample: &impl Fn() -> Sample,
    ) {
        self.tally.add(moment.is_some(), sample);
        let Some(moment) = moment else { return };
        for order in ORDERS
            .into_iter()
            .filter(|order| moment.day(*order).is_none())
        {
            self.refutations[order as usize].get_or_insert_with(sample);
        }
        if moment.has_short_year && given.is_none() {
            self.first_short_year.get_or_insert_with(sample);
        } else if moment.is_ambiguous() {
            self.first_ambiguous.get_or_insert_with(sample);
        }
        self.has_time |= moment.time.is_some();
        self.has_nanos |= moment
            .time
            .is_some_and(|time| time.nanosecond() % 1000 != 0);
        self.zoned.add(moment.offset_seconds.is_some(), sample);
    }

    /// The first date that doesn't begin with its year.
    fn first_unordered(&self) -> Option<&Sample> {
        self.refutations[DateOrder::Ymd as usize].as_ref()
    }

    fn data_type(&self) -> Option<DataType> {
        let unit = if self.has_nanos {
            TimeUnit::Nanosecond
        } else {
            TimeUnit::Microsecond
        };
        match self.zoned.count {
            _ if !self.tally.is_all() => None,
            0 if !self.has_time => Some(DataType::Date32),
            0 => Some(DataType::Timestamp(unit, None)),
            _ => self
                .zoned
                .is_all()
                .then(|| DataType::Timestamp(unit, Some("UTC".into()))),
        }
    }

    fn order(&self) -> Result<DateOrder, Doubt> {
        if let Some(Sample { line, text }) = &self.first_short_year {
            return Err((
                *line,
                format!(
                    "{text:?} has no full year; set the option date-order to dmy, mdy or ymd, or the column's type to string"
                ),
            ));
        }
        match (&self.refutations, &self.first_ambiguous) {
            ([Some(month_first), Some(day_first), _], _) => Err((
                day_first.line,
                format!(
                    "{:?} has the day first, but {:?} on line {} has the month first",
                    day_first.text, month_first.text, month_first.line
                ),
            )),
            ([Some(_), None, _], _) => Ok(DateOrder::Mdy),
            ([None, None, _], Some(sample)) => Err(unclear_order(sample)),
            _ => Ok(DateOrder::Dmy),
        }
    }
}

fn unclear_order(Sample { line, text }: &Sample) -> Doubt {
    (
        *line,
        format!(
            "{text:?} may have the day or the month first; set the option date-order to dmy or mdy"
        ),
    )
}
