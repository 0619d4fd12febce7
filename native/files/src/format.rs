use tarn_runtime::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Parquet,
    Arrow,
    Csv,
    Json,
}

pub const ARROW_FILE_MAGIC: &[u8] = b"ARROW1";

impl Format {
    pub(crate) fn of_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let name = [".gz", ".zst"]
            .iter()
            .find_map(|packed| name.strip_suffix(packed))
            .unwrap_or(&name);
        match name.rsplit_once('.')?.1 {
            "parquet" | "parq" | "pq" => Some(Self::Parquet),
            "arrow" | "arrows" | "feather" | "ipc" => Some(Self::Arrow),
            "csv" | "tsv" | "tab" => Some(Self::Csv),
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            _ => None,
        }
    }

    /// The format that a file's first bytes prove. Text proves none.
    pub(crate) fn of_magic(start: &[u8]) -> Result<Option<Self>> {
        let unread = |what| {
            Err(Error::invalid(format_args!(
                "this is {what}, which Tarn doesn't read; save it as CSV"
            )))
        };
        match start {
            // The byte after the magic begins a page or the footer, and is no letter.
            [b'P', b'A', b'R', b'1', ..=0x1f, ..] => Ok(Some(Self::Parquet)),
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..] => {
                Ok(Some(Self::Arrow))
            }
            [b'P', b'K', 3, 4, ..] => unread("a workbook or a ZIP archive"),
            [b'B', b'Z', b'h', _, 0x31, 0x41, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                unread("packed with bzip2 or xz")
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => unread("an Excel workbook"),
            _ => Ok(None),
        }
    }
}
