//! The names of column types in messages.

use arrow_schema::{DataType, FieldRef, TimeUnit};

/// Spells a type as Java's `Columns` takes it, such as `string`, `timestamp` or `vector(768)`.
///
/// The types that `Columns` can't make are spelt in the same style: `timestamp(ms)`, `vector(768,float16)`,
/// `struct(x int32,y int32)`. Types that hold the same values in another layout share one name.
pub fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    let of_field = |field: &FieldRef| type_name(field.data_type());
    match data_type {
        Null | Boolean | Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64
        | Float16 | Float32 | Float64 | Date64 => data_type.to_string().to_lowercase(),
        Utf8 | LargeUtf8 | Utf8View => "string".to_owned(),
        Binary | LargeBinary | BinaryView => "binary".to_owned(),
        FixedSizeBinary(bytes) => format!("binary({bytes})"),
        Decimal32(digits, scale)
        | Decimal64(digits, scale)
        | Decimal128(digits, scale)
        | Decimal256(digits, scale) => format!("decimal({digits},{scale})"),
        Date32 => "date".to_owned(),
        Timestamp(unit, Some(_)) => with_unit("timestamp", unit),
        Timestamp(unit, None) => with_unit("local_timestamp", unit),
        Time32(unit) | Time64(unit) => with_unit("time", unit),
        Duration(unit) => with_unit("duration", unit),
        Interval(_) => "interval".to_owned(),
        FixedSizeList(item, size) => match item.data_type() {
            Float32 => format!("vector({size})"),
            Float16 | Float64 => format!("vector({size},{})", of_field(item)),
            _ => format!("list({size},{})", of_field(item)),
        },
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
            format!("list({})", of_field(item))
        }
        Map(entries, _) => match entries.data_type() {
            Struct(parts) => format!("map({})", joined(parts, of_field)),
            _ => "map".to_owned(),
        },
        Struct(fields) => {
            format!(
                "struct({})",
                joined(fields, |field| format!(
                    "{} {}",
                    field.name(),
                    of_field(field)
                ))
            )
        }
        Union(..) => "union".to_owned(),
        Dictionary(_, values) => type_name(values),
        RunEndEncoded(_, values) => of_field(values),
    }
}

/// Microseconds are the unit of `Columns`, and go without saying.
fn with_unit(name: &str, unit: &TimeUnit) -> String {
    match unit {
        TimeUnit::Microsecond => name.to_owned(),
        other => format!("{name}({other})"),
    }
}

fn joined(fields: &[FieldRef], spell: impl Fn(&FieldRef) -> String) -> String {
    fields.iter().map(spell).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use arrow_schema::Field;

    use super::*;

    #[test]
    fn types_are_spelt_as_columns_spells_them() {
        use DataType::*;
        let point =
            Struct(vec![Field::new("x", UInt8, true), Field::new("on", Date32, true)].into());
        let (key, value) = (
            Field::new("key", LargeUtf8, false),
            Field::new("value", point, true),
        );
        let map = Field::new_map("map", "entries", key, value, false, true);
        for (data_type, name) in [
            (Utf8, "string"),
            (Int64, "int64"),
            (Decimal128(9, 2), "decimal(9,2)"),
            (
                Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
                "timestamp",
            ),
            (Timestamp(TimeUnit::Nanosecond, None), "local_timestamp(ns)"),
            (Time32(TimeUnit::Second), "time(s)"),
            (DataType::new_fixed_size_list(Float32, 3, true), "vector(3)"),
            (
                DataType::new_fixed_size_list(Float16, 3, true),
                "vector(3,float16)",
            ),
            (
                DataType::new_list(Dictionary(Int8.into(), Utf8.into()), true),
                "list(string)",
            ),
            (
                map.data_type().clone(),
                "map(string,struct(x uint8,on date))",
            ),
        ] {
            assert_eq!(type_name(&data_type), name);
        }
    }
}
