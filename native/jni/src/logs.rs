//! Passes tracing's events on to Java. Those of other crates stay out, since they can hold URLs and headers.

use std::fmt::{Debug, Write};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Level, Metadata, Subscriber};

use crate::events::{self, Event};

/// A level's number is its place here.
const LEVELS: [Level; 4] = [Level::DEBUG, Level::INFO, Level::WARN, Level::ERROR];

static LEAST_LEVEL: AtomicU8 = AtomicU8::new(0);

/// The subscriber belongs to this library alone.
pub fn install() {
    let _ = tracing::subscriber::set_global_default(ToJava);
}

pub fn set_least_level(level: u8) {
    LEAST_LEVEL.store(level, Relaxed);
}

fn level_of(metadata: &Metadata) -> Option<u8> {
    let is_wanted = metadata.is_event() && metadata.target().starts_with("tarn_");
    LEVELS
        .iter()
        .position(|level| is_wanted && level == metadata.level())
        .map(|level| level as u8)
}

struct ToJava;

impl Subscriber for ToJava {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if level_of(metadata).is_some() {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata) -> bool {
        level_of(metadata) >= Some(LEAST_LEVEL.load(Relaxed))
    }

    fn event(&self, event: &tracing::Event) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn Debug| _ = write!(message, "{value:?}"));
        events::post(Event::Log(level_of(event.metadata()).unwrap_or(0), message));
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
