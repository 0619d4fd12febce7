//! The modules of a crate are layers, in the order in which its `lib.rs` declares them. A layer may use itself and
//! those before it.

use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree};

/// Collects the layers that one file names, as `crate::layer` or through enough `super`s to leave its own.
struct LayersUsed {
    /// How many modules lie between the crate's root and the code being visited.
    depth: usize,
    names: Vec<String>,
}

impl LayersUsed {
    fn note(&mut self, path: &[String]) {
        let supers = path
            .iter()
            .take_while(|segment| *segment == "super")
            .count();
        let from_root = match path.first() {
            Some(first) if first == "crate" => path.get(1),
            _ if supers >= self.depth => path.get(supers),
            _ => None,
        };
        self.names.extend(from_root.cloned());
    }

    fn note_imports(&mut self, prefix: &[String], tree: &UseTree) {
        let path_to = |last: String| [prefix, &[last]].concat();
        match tree {
            UseTree::Path(path) => self.note_imports(&path_to(path.ident.to_string()), &path.tree),
            UseTree::Name(name) => self.note(&path_to(name.ident.to_string())),
            UseTree::Rename(rename) => self.note(&path_to(rename.ident.to_string())),
            UseTree::Glob(_) => self.note(&path_to("*".into())),
            UseTree::Group(group) => group
                .items
                .iter()
                .for_each(|item| self.note_imports(prefix, item)),
        }
    }
}

impl Visit<'_> for LayersUsed {
    fn visit_item_use(&mut self, import: &ItemUse) {
        self.note_imports(&[], &import.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(
            &path
                .segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect::<Vec<_>>(),
        );
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident != "tests" {
            self.depth += 1;
            visit::visit_item_mod(self, module);
            self.depth -= 1;
        }
    }
}

fn parse(file: &Path) -> syn::File {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap()
}

fn source_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        _ if path.file_stem().unwrap() == "tests" => Vec::new(),
        Ok(entries) => entries
            .flat_map(|entry| source_files(entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path],
    }
}

/// Each use of a later layer. A name from the crate's root counts as one, since it hides which layer it is in.
fn forbidden_uses(src: &Path) -> Vec<String> {
    let declared = parse(&src.join("lib.rs"))
        .items
        .into_iter()
        .filter_map(|item| match item {
            Item::Mod(module) => Some(module.ident.to_string()),
            _ => None,
        });
    let layers: Vec<String> = declared.collect();
    let mut found = Vec::new();
    for file in source_files(src.to_owned()) {
        let module = file.strip_prefix(src).unwrap().with_extension("");
        let Some(own) = layers.iter().position(|layer| module.starts_with(layer)) else {
            continue;
        };
        let depth = module.iter().filter(|part| *part != "mod").count();
        let mut used = LayersUsed {
            depth,
            names: Vec::new(),
        };
        used.visit_file(&parse(&file));
        let forbidden = used
            .names
            .iter()
            .filter(|name| !layers[..=own].contains(name));
        found.extend(forbidden.map(|name| format!("{} uses {name}", module.display())));
    }
    found
}

#[test]
fn no_layer_uses_a_later_one() {
    let native = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    for member in ["store", "table"] {
        assert_eq!(
            forbidden_uses(&native.join(member).join("src")),
            Vec::<String>::new(),
            "in {member}"
        );
    }
}

#[test]
fn each_way_to_name_a_later_layer_is_found() {
    let src = tempfile::tempdir().unwrap();
    let write = |name: &str, code: &str| fs::write(src.path().join(name), code).unwrap();
    fs::create_dir(src.path().join("low")).unwrap();
    write("lib.rs", "mod low; mod high;");
    write("high.rs", "use crate::low::Thing;");
    for (code, name) in [
        ("use crate::high::Thing;", "high"),
        ("use crate::{low::A, high::B};", "high"),
        ("use super::super::high;", "high"),
        ("fn run() { crate::high::run() }", "high"),
        ("use crate::Thing;", "Thing"),
    ] {
        write("low/part.rs", code);
        assert_eq!(
            forbidden_uses(src.path()),
            [format!("low/part uses {name}")]
        );
    }
}
