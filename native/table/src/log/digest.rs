//! Each manifest tells a little about the versions before it, so that nobody need read them all. A table that is edited
//! has them by the million. The first release forgets all this when it commits, and then the manifests are read.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::EDIT;
use crate::format::{Arrivals, Content, EarlierVersion, FileUse, Id, Manifest};

/// The manifest of each version whose number is a multiple of this describes all versions since the last such one.
pub const VERSIONS_PER_DIGEST: u64 = 32;

/// `base` is the manifest that the draft follows. `content` is the draft's as it was before it got new lists, and
/// `lists_begun_micros` says when the first of those was begun.
pub fn add_to(
    draft: &mut Manifest,
    base: Option<&Manifest>,
    mut content: Content,
    lists_begun_micros: Option<u64>,
) {
    let base = base.filter(|base| base.table_id == draft.table_id);
    draft.earlier_versions = base.map_or_else(Vec::new, |base| earlier_versions(draft, base));
    if draft.operation == EDIT {
        // An edit borrows from files of its base, which may name them only in a list.
        content
            .fragments
            .iter_mut()
            .for_each(|fragment| fragment.lenders.clear());
    }
    // A new tag leads to files of any age.
    let has_old_tags = |base: &&Manifest| draft.tags == base.tags;
    let begun = base
        .filter(has_old_tags)
        .map_or(0, |base| earliest_arrival(&content, &base.content));
    let latest = Arrivals {
        first_version: draft.version,
        begun_micros: begun.min(lists_begun_micros.unwrap_or(draft.committed_micros)),
    };
    draft.arrivals = base.map_or_else(Vec::new, |base| base.arrivals.clone());
    add_stretch(&mut draft.arrivals, latest);
}

fn earlier_versions(draft: &Manifest, base: &Manifest) -> Vec<EarlierVersion> {
    if base.version.is_multiple_of(VERSIONS_PER_DIGEST) {
        return Vec::new();
    }
    let last = EarlierVersion {
        lasted_micros: draft.committed_micros.saturating_sub(base.committed_micros),
        operation: base.operation.clone(),
        rows: base.content.rows,
    };
    base.earlier_versions
        .iter()
        .cloned()
        .chain([last])
        .collect()
}

/// When the oldest file was begun that the draft has and its base may lack.
fn earliest_arrival(draft: &Content, base: &Content) -> u64 {
    let before: BTreeSet<Id> = base.files().iter().map(|(_, file)| file.id).collect();
    let new = draft
        .files()
        .into_iter()
        .filter(|(_, file)| !before.contains(&file.id));
    let begun = new.map(|(purpose, file)| match purpose {
        // A restore has brought it back, with files of any age.
        FileUse::List(_) => 0,
        _ => file.id.begun_micros(),
    });
    begun.min().unwrap_or(u64::MAX)
}

/// Two stretches of one length are joined, so their number grows with the logarithm of that of the versions.
fn add_stretch(stretches: &mut Vec<Arrivals>, mut last: Arrivals) {
    let end = last.first_version + 1;
    while let Some(before) = stretches.pop_if(|before| {
        last.first_version.saturating_sub(before.first_version)
            == end.saturating_sub(last.first_version)
    }) {
        last = Arrivals {
            first_version: before.first_version,
            begun_micros: before.begun_micros.min(last.begun_micros),
        };
    }
    stretches.push(last);
}

/// Parts of the versions from `first` up to the manifest's. In no others did a file arrive that was begun before
/// `micros`. The last manifest of each part narrows it down further.
pub fn late_arrivals(manifest: &Manifest, first: u64, micros: u64) -> Vec<RangeInclusive<u64>> {
    let (mut parts, mut end) = (Vec::new(), manifest.version);
    for stretch in manifest.arrivals.iter().rev() {
        if stretch.begun_micros < micros {
            parts.push(stretch.first_version.max(first)..=end.saturating_sub(1));
        }
        end = end.min(stretch.first_version);
    }
    match manifest.arrivals.is_empty() {
        true => parts.extend((first..end).map(|number| number..=number)),
        false => parts.push(first..=end.saturating_sub(1)),
    }
    parts.retain(|part| !part.is_empty());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_manifests_lead_to_each_version_with_an_old_file() {
        let late = [3, 4, 511, 512, 513, 999];
        let mut manifests = vec![Manifest::default()];
        for version in 1..=1000 {
            let mut arrivals = manifests.last().unwrap().arrivals.clone();
            let begun_micros = if late.contains(&version) { 5 } else { 9 };
            add_stretch(
                &mut arrivals,
                Arrivals {
                    first_version: version,
                    begun_micros,
                },
            );
            // The first release commits this one.
            arrivals.retain(|_| version != 10);
            manifests.push(Manifest {
                version,
                arrivals,
                ..Default::default()
            });
        }

        let (mut parts, mut read) = (vec![2..=1000], BTreeSet::new());
        while let Some(part) = parts.pop() {
            assert!(read.insert(*part.end()));
            parts.extend(late_arrivals(
                &manifests[*part.end() as usize],
                *part.start(),
                6,
            ));
        }
        assert!(
            late.into_iter()
                .chain(2..=10)
                .all(|number| read.contains(&number))
        );
        assert!(
            read.len() < 60
                && manifests
                    .iter()
                    .all(|manifest| manifest.arrivals.len() < 10),
            "{read:?}"
        );
    }
}
