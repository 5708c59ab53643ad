//! The source's imports point up the layout and form no circle, its folders are small, and one file picks the system.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;

/// A folder may import from those before it, and from its own row.
const LAYERS: [&[&str]; 18] = [
    &["base"],
    &["config"],
    &["state"],
    &["clients"],
    &["catalog"],
    &["select"],
    &["wire"],
    &["engine"],
    &["net"],
    &["hub"],
    &["ui", "shell"],
    &["launch"],
    &["editing", "doctor"],
    &["watch"],
    &["web"],
    &["optimize"],
    &["cmd"],
    &["cli"],
];

type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

/// Every path that a file names, in a `use` or in its code. Its unit tests do not count.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, mut path: Vec<String>, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.add_tree(path, &step.tree);
            }
            syn::UseTree::Group(group) => {
                group.items.iter().for_each(|item| self.add_tree(path.clone(), item))
            }
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.0.push([path, vec![ident.to_string()]].concat());
            }
            syn::UseTree::Glob(_) => self.0.push(path),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.extend(
            (path.segments.len() > 1)
                .then(|| path.segments.iter().map(|step| step.ident.to_string()).collect()),
        );
        syn::visit::visit_path(self, path);
    }
}

/// The file that a path leads to, if it is one of ours.
fn resolve(from: &Module, path: &[String], modules: &BTreeMap<Module, Paths>) -> Option<Module> {
    let mut reached = from.clone();
    for step in path {
        match step.as_str() {
            "crate" => reached.clear(),
            "super" => drop(reached.pop()),
            "self" => {}
            name if modules.contains_key(&[&reached[..], &[name.to_owned()]].concat()) => {
                reached.push(name.to_owned())
            }
            _ => break,
        }
    }
    Some(reached).filter(|reached| reached != from)
}

fn imports_of(sources: impl Iterator<Item = (String, String)>) -> Imports {
    let modules: BTreeMap<Module, Paths> = sources
        .map(|(file, text)| {
            let steps =
                file.trim_end_matches(".rs").split('/').filter(|step| !["mod", "main"].contains(step));
            let mut paths = Paths::default();
            paths.visit_file(&syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}")));
            (steps.map(str::to_owned).collect(), paths)
        })
        .collect();
    let imported = |from: &Module, paths: &Paths| {
        paths.0.iter().filter_map(|path| resolve(from, path, &modules)).collect()
    };
    modules.iter().map(|(module, paths)| (module.clone(), imported(module, paths))).collect()
}

/// Each source file's path from `src/`, and its text.
fn own_sources() -> impl Iterator<Item = (String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|file| file.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(move |path| {
        (path.strip_prefix(&root).unwrap().display().to_string(), std::fs::read_to_string(path).unwrap())
    })
}

fn own_imports() -> Imports {
    imports_of(own_sources())
}

/// The files that ask which system they are on, other than the one that may.
fn asking_for_the_system(sources: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let asks = |text: &str| ["target_os", "target_vendor", "consts::OS"].iter().any(|way| text.contains(way));
    sources.filter(|(file, text)| file != "base/os/mod.rs" && asks(text)).map(|(file, _)| file).collect()
}

/// The folders with more than 12 files beside `mod.rs`. Those of clients and of verbs are lists, and may be long.
fn crowded_folders(sources: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for (file, _) in sources.filter(|(file, _)| !file.ends_with("/mod.rs")) {
        *counts.entry(file.rsplit_once('/').unwrap_or_default().0.to_owned()).or_default() += 1;
    }
    counts.retain(|folder, count| *count > 12 && !["clients", "cmd"].contains(&folder.as_str()));
    counts.into_keys().collect()
}

fn edges(imports: &Imports) -> impl Iterator<Item = (&Module, &Module)> {
    imports.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)))
}

fn shown((from, to): (&Module, &Module)) -> String {
    format!("{} -> {}", from.join("::"), to.join("::"))
}

fn pointing_down(imports: &Imports) -> Vec<String> {
    let layer = |module: &Module| {
        let row = |folder: &String| LAYERS.iter().position(|row| row.contains(&folder.as_str()));
        module.first().map_or(LAYERS.len(), |folder| {
            row(folder).unwrap_or_else(|| panic!("`{folder}` has no place in the layout"))
        })
    };
    let is_another_verb = |from: &Module, to: &Module| {
        from.len() > 1 && to.len() > 1 && from[0] == "cmd" && to[0] == "cmd" && from[1] != to[1]
    };
    edges(imports)
        .filter(|(from, to)| layer(to) > layer(from) || is_another_verb(from, to))
        .map(shown)
        .collect()
}

fn in_circles(imports: &Imports) -> Vec<String> {
    let leads_to = |start: &Module, goal: &Module| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(module) = open.pop() {
            open.extend(imports.get(module).into_iter().flatten().filter(|next| seen.insert(*next)));
        }
        seen.contains(goal)
    };
    edges(imports).filter(|(from, to)| leads_to(to, from)).map(shown).collect()
}

#[test]
fn no_import_points_down_the_layout_or_to_another_verb() {
    assert_eq!(pointing_down(&own_imports()), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(in_circles(&own_imports()), [""; 0]);
}

#[test]
fn only_one_file_asks_which_system_it_is_on() {
    assert_eq!(asking_for_the_system(own_sources()), [""; 0]);
    let files = ["base/os/mod.rs", "ui/browser.rs"];
    let sources = files.map(|file| (file.to_owned(), r#"cfg!(target_os = "macos")"#.to_owned()));
    assert_eq!(asking_for_the_system(sources.into_iter()), ["ui/browser.rs"]);
}

#[test]
fn no_folder_has_more_than_a_dozen_loose_files() {
    assert_eq!(crowded_folders(own_sources()), [""; 0]);
    let filled = |(folder, count)| (0..count).map(move |at| (format!("{folder}/{at}.rs"), String::new()));
    let sources = [("cmd", 13), ("net", 12), ("net/oauth", 1), ("ui", 13)].into_iter().flat_map(filled);
    assert_eq!(crowded_folders(sources), ["ui"]);
}

#[test]
fn the_checks_of_imports_notice_a_fault() {
    let sources = [
        ("base/mod.rs", "mod a; use a::A;"),
        ("base/a.rs", "use super::{B, C}; fn f() { crate::ui::print(); }"),
        ("ui/mod.rs", ""),
    ];
    let imports = imports_of(sources.into_iter().map(|(file, text)| (file.to_owned(), text.to_owned())));
    assert_eq!(pointing_down(&imports), ["base::a -> ui"]);
    assert_eq!(in_circles(&imports), ["base -> base::a", "base::a -> base"]);
}
