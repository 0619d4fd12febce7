//! Joins the surveys of a file's blocks, in their order, into the one that reading straight through would give.

use super::{Dates, MAX_COLUMNS, Numbers, Sample, Survey, Tally};

fn keep_first<T>(earlier: &mut Option<T>, later: Option<T>) {
    *earlier = earlier.take().or(later);
}

impl Survey {
    pub fn join(&mut self, later: Self) {
        if self.is_surely_text() {
            return;
        }
        // Every field is named, so a new one won't compile until it is joined here.
        let Self {
            first_line,
            values,
            has_missing_text,
            booleans,
            numbers,
            first_unclear_number,
            dates,
            lists,
            lengths,
            items,
            objects,
            fields,
            is_item,
        } = later;
        keep_first(&mut self.first_line, first_line);
        self.values += values;
        self.has_missing_text |= has_missing_text;
        self.is_item |= is_item;
        self.booleans.join(booleans);
        self.numbers
            .iter_mut()
            .zip(numbers)
            .for_each(|(own, later)| own.join(later));
        keep_first(&mut self.first_unclear_number, first_unclear_number);
        self.dates.join(dates);
        self.lists.join(lists);
        self.lengths.join(lengths);
        if let Some(items) = items {
            self.items.get_or_insert_default().join(*items);
        }
        if self.objects.first_other.is_none() {
            for (likely, (name, field)) in fields.into_iter().enumerate() {
                self.field(&name, likely).join(field);
            }
        }
        self.objects.join(objects);
        if self.fields.len() > MAX_COLUMNS {
            let crowded = first_line.map(|line| Sample {
                line,
                text: "{...}".to_owned(),
            });
            keep_first(&mut self.objects.first_other, crowded);
        }
    }
}

impl Tally {
    fn join(&mut self, later: Self) {
        self.count += later.count;
        keep_first(&mut self.first_other, later.first_other);
    }
}

impl Numbers {
    fn join(&mut self, later: Self) {
        let Self {
            tally,
            has_digits,
            has_fraction,
            has_scientific,
            has_respelt,
            exceeds_int64,
            rules_out_float64,
            exceeds_float64,
            exceeds_float32,
            whole_digits,
            scale,
        } = later;
        self.tally.join(tally);
        self.has_digits |= has_digits;
        self.has_fraction |= has_fraction;
        self.has_scientific |= has_scientific;
        self.has_respelt |= has_respelt;
        self.exceeds_int64 |= exceeds_int64;
        self.rules_out_float64 |= rules_out_float64;
        self.exceeds_float64 |= exceeds_float64;
        self.exceeds_float32 |= exceeds_float32;
        self.whole_digits = self.whole_digits.max(whole_digits);
        self.scale = self.scale.max(scale);
    }
}

impl Dates {
    fn join(&mut self, later: Self) {
        let Self {
            tally,
            refutations,
            first_ambiguous,
            first_short_year,
            has_time,
            has_nanos,
            zoned,
        } = later;
        self.tally.join(tally);
        self.refutations
            .iter_mut()
            .zip(refutations)
            .for_each(|(own, later)| keep_first(own, later));
        keep_first(&mut self.first_ambiguous, first_ambiguous);
        keep_first(&mut self.first_short_year, first_short_year);
        self.has_time |= has_time;
        self.has_nanos |= has_nanos;
        self.zoned.join(zoned);
    }
}
