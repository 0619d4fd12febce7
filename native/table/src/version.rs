use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use prost::Message;
use tarn_runtime::{Error, ErrorKind, Result};
use tarn_store::{Folder, Object, Weigh};

use crate::deleted::Deleted;
use crate::format::{Content, FileKind, Id, Manifest};
use crate::frame::{self, Features};
use crate::rules::Rule;
use crate::schema::TableSchema;

pub const VERSIONS: &str = "versions";
const LAST_NUMBER: u64 = 999_999_999_999;

/// A manifest, ready for use.
pub struct Version {
    pub manifest: Manifest,
    pub schema: Arc<TableSchema>,
    pub origin: Origin,
    pub writable: bool,
    /// Whether a lookup has begun to load the fragment lists.
    pub lists_wanted: AtomicBool,
    pub deleted: OnceLock<Deleted>,
}

/// Where a manifest is kept.
#[derive(Clone, Copy)]
pub enum Origin {
    Numbered(u64),
    Tag(Id),
}

impl Origin {
    pub fn object(self, table: &Folder) -> Object {
        match self {
            Self::Tag(id) => FileKind::Tag.object(table, id),
            Self::Numbered(number) => {
                let digits = format!("{:012}", LAST_NUMBER.saturating_sub(number));
                let (a, b, c, d) = (&digits[..6], &digits[6..8], &digits[8..10], &digits[10..]);
                table.object(&format!("{VERSIONS}/{a}/{b}/{c}/{d}.manifest"))
            }
        }
    }
}

/// The version that a name under [`VERSIONS`] stands for, if it is a manifest's.
pub fn number_of(name: &str) -> Option<u64> {
    let digits = name.strip_suffix(".manifest").filter(|digits| digits.len() == 15)?.replace('/', "");
    LAST_NUMBER.checked_sub(digits.parse().ok()?)
}

impl Version {
    pub fn new(manifest: Manifest, origin: Origin, like: Option<&Version>) -> Result<Self> {
        let schema = match like {
            Some(like) if like.schema.stored == manifest.content.schema => like.schema.clone(),
            _ => Arc::new(TableSchema::load(manifest.content.schema.clone())?),
        };
        let deleted = match like {
            _ if manifest.content.deletions.is_empty() => Deleted::default().into(),
            Some(like) if like.content().deletions == manifest.content.deletions => like.deleted.clone(),
            _ => OnceLock::new(),
        };
        Ok(Self { manifest, schema, origin, writable: true, lists_wanted: false.into(), deleted })
    }

    /// `like` is a version that this one may be the same as, or share its schema with.
    pub async fn load(table: &Folder, origin: Origin, like: Option<&Arc<Version>>) -> Result<Arc<Self>> {
        Ok(Self::load_tagged(table, origin, like).await?.0)
    }

    /// With the ETag of what was read, if the store tells.
    pub async fn load_tagged(
        table: &Folder,
        origin: Origin,
        like: Option<&Arc<Version>>,
    ) -> Result<(Arc<Self>, Option<String>)> {
        let object = origin.object(table);
        let (bytes, etag) = object.read_tagged().await?;
        Ok((Self::decode(&bytes, origin, like).map_err(|error| object.blame(error))?, etag))
    }

    fn decode(bytes: &Bytes, origin: Origin, like: Option<&Arc<Version>>) -> Result<Arc<Self>> {
        let frame::Unframed { message: manifest, writable } =
            frame::decode::<Manifest>(frame::MANIFEST, bytes)?;
        if matches!(origin, Origin::Numbered(number) if number != manifest.version) {
            return Err(Error::corrupt(format_args!("the manifest is that of version {}", manifest.version)));
        }
        match like {
            Some(like) if like.manifest.commit_id == manifest.commit_id => Ok(like.clone()),
            _ => Ok(Arc::new(Self { writable, ..Self::new(manifest, origin, like.map(Arc::as_ref))? })),
        }
    }

    pub fn encode(&self) -> Bytes {
        frame::encode_with(frame::MANIFEST, Features(self.manifest.features), &self.manifest).into()
    }

    pub fn number(&self) -> u64 {
        self.manifest.version
    }

    pub fn table_id(&self) -> Id {
        self.manifest.table_id
    }

    /// The first version that is still kept.
    pub fn oldest_number(&self) -> u64 {
        self.manifest.cutoff.oldest_version
    }

    /// Whether cleanup has left all of `earlier`, as far as this version knows.
    pub fn keeps(&self, earlier: &Self) -> bool {
        self.table_id() == earlier.table_id()
            && match earlier.origin {
                Origin::Numbered(number) => number >= self.oldest_number(),
                Origin::Tag(id) => self.manifest.tags.iter().any(|tag| tag.manifest == id),
            }
    }

    /// For a file that was begun at that time, and is in no version.
    pub fn may_have_cleaned(&self, begun_micros: u64) -> bool {
        begun_micros < self.manifest.cutoff.begun_micros && Rule::CutoffRefusesOldFiles.holds()
    }

    pub fn content(&self) -> &Content {
        &self.manifest.content
    }

    pub fn ensure_table(&self, table_id: Id) -> Result<()> {
        if self.table_id() == table_id {
            return Ok(());
        }
        self.ensure_not_dropped()?;
        Err(ErrorKind::TableNotFound
            .error("the table was dropped and another made in its place; open it again"))
    }

    pub fn ensure_not_dropped(&self) -> Result<()> {
        if self.manifest.is_dropped {
            Err(ErrorKind::TableNotFound.error("the table was dropped"))
        } else {
            Ok(())
        }
    }

    pub fn ensure_writable(&self) -> Result<()> {
        if self.writable {
            return Ok(());
        }
        Err(ErrorKind::Unsupported
            .error("the table uses a feature of a newer Tarn; upgrade dev.tarn:tarn-core to change it"))
    }
}

impl Weigh for Version {
    fn heap_bytes(&self) -> usize {
        // Decoded messages and Arrow fields take a few times their stored size.
        4 * self.manifest.encoded_len()
    }
}
