//! Saved defaults: what a launch with no selector loads.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::launches;
use super::project::{ProjectStore, Selectors};
use crate::base::files::{lock_folder_of, read_record, remove, write_private, write_record};
use crate::base::paths::{Context, abbreviated, real_path, utf8};
use crate::base::problem::Result;

const ADDONS_MARK: &str = "defaults-have-addons";

/// What a default was saved for.
#[derive(Clone, PartialEq)]
pub enum Reach {
    /// A folder and all below it.
    Folder(PathBuf),
    WorkTree(PathBuf),
    /// The main checkout, as seen from one of its linked worktrees.
    MainCheckout(PathBuf),
    Everywhere,
}

impl Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(folder) => write!(f, "the folder {}", abbreviated(folder)),
            Self::WorkTree(root) => write!(f, "the project {}", abbreviated(root)),
            Self::MainCheckout(root) => write!(f, "the main checkout {}", abbreviated(root)),
            Self::Everywhere => f.write_str("all projects"),
        }
    }
}

impl Reach {
    /// Those that are about this project and take in the current folder, the nearest first.
    pub fn within_project(context: &Context) -> Vec<Self> {
        let main = context.main_work_tree();
        let folder = |folder: &Path| Self::Folder(folder.to_owned());
        let mut reaches: Vec<_> = context.project_folders().map(folder).collect();
        reaches.push(Self::WorkTree(context.project.clone()));
        if main != context.project {
            let twin = main.join(context.cwd.strip_prefix(&context.project).unwrap_or(Path::new("")));
            let twins = twin.components().as_path().ancestors();
            reaches.extend(twins.take_while(|twin| twin.starts_with(&main)).map(folder));
            reaches.push(Self::MainCheckout(main));
        }
        reaches
    }

    /// Those that take in other projects too, the nearest first.
    pub fn beyond_project(context: &Context) -> impl Iterator<Item = Self> {
        let above = context.project.ancestors().skip(1);
        above.map(|folder| Self::Folder(folder.to_owned())).chain([Self::Everywhere])
    }
}

/// The defaults of all folders. They share one file, so that a launch reads one however deep it is.
type FolderDefaults = BTreeMap<PathBuf, Vec<String>>;

/// Removes a folder's default, which is under its real path or, from an earlier version, under this spelling.
fn take(all: &mut FolderDefaults, folder: &Path) -> Option<Vec<String>> {
    if all.is_empty() { None } else { all.remove(&real_path(folder)).or(all.remove(folder)) }
}

/// Reads the user's defaults, each file only when it is needed.
pub struct SavedDefaults<'a> {
    store: ProjectStore<'a>,
    of_folders: Option<FolderDefaults>,
}

impl<'a> SavedDefaults<'a> {
    pub fn of(store: ProjectStore<'a>) -> Self {
        Self { store, of_folders: None }
    }

    /// The selectors that were saved for exactly this reach. Each reach can be asked for once.
    pub fn get(&mut self, reach: &Reach) -> Result<Option<Vec<String>>> {
        let Reach::Folder(folder) = reach else {
            return Ok(read_record::<Selectors>(&self.store.path_of(reach))?.map(|record| record.selectors));
        };
        let all = self.of_folders.take().map_or_else(|| self.store.folder_defaults(), Ok)?;
        Ok(take(self.of_folders.insert(all), folder))
    }
}

impl ProjectStore<'_> {
    /// Saves a default, or with `None` forgets it.
    pub fn set_default(&self, reach: &Reach, selectors: Option<&[String]>) -> Result<()> {
        let path = self.path_of(reach);
        match (reach, selectors) {
            (Reach::Folder(folder), _) => {
                utf8(folder)?;
                let _lock = lock_folder_of(&path)?;
                let mut all = self.folder_defaults()?;
                take(&mut all, folder);
                all.extend(selectors.map(|selectors| (real_path(folder), selectors.to_vec())));
                write_record(&path, &all)
            }
            (_, None) => remove(&path),
            (Reach::WorkTree(root) | Reach::MainCheckout(root), Some(selectors)) => {
                write_record(&path, &Selectors::new(root, selectors))
            }
            (Reach::Everywhere, Some(selectors)) => {
                write_record(&path, &Selectors::new(Path::new("/"), selectors))
            }
        }
    }

    /// Notes for good that some default or approved group names a skill or plugin. Until then a launch with typed
    /// servers has no need to read any default.
    pub fn expect_addons_in_defaults(&self) -> Result<()> {
        write_private(&self.context.state_dir().join(ADDONS_MARK), &[])
    }

    pub fn may_have_addons_in_defaults(&self) -> bool {
        self.context.state_dir().join(ADDONS_MARK).exists()
    }

    /// Rewrites the selectors in every project's defaults and last selections, where `respell` has a new
    /// spelling. Returns how many that changed, not counting those of conversations.
    /// A damaged record is left as it is.
    pub fn respell_saved_selectors(&self, respell: impl Fn(&str) -> Option<String>) -> Result<usize> {
        let mut count = 0;
        let mut edit = |words: &mut Vec<String>| {
            let new: Vec<_> =
                words.iter().map(|word| respell(word).unwrap_or_else(|| word.clone())).collect();
            let is_changed = new != *words;
            count += usize::from(is_changed);
            *words = new;
            is_changed
        };
        let path = self.path_of(&Reach::Folder(PathBuf::new()));
        let _lock = lock_folder_of(&path)?;
        let mut of_folders = self.folder_defaults().unwrap_or_default();
        if of_folders.values_mut().map(&mut edit).filter(|is_changed| *is_changed).count() > 0 {
            write_record(&path, &of_folders)?;
        }
        let of_projects =
            WalkDir::new(self.context.state_dir().join("projects")).min_depth(2).into_iter().flatten();
        for path in of_projects.map(DirEntry::into_path).chain([self.path_of(&Reach::Everywhere)]) {
            if let Ok(Some(mut record)) = read_record::<Selectors>(&path)
                && edit(&mut record.selectors)
            {
                // `++last` falls back on the newest record, so each keeps its time.
                let time = path.metadata().and_then(|metadata| metadata.modified());
                write_record(&path, &record)?;
                let _ = time.and_then(|time| File::open(&path)?.set_modified(time));
            }
        }
        launches::respell_selectors(self.context, &respell)?;
        Ok(count)
    }

    fn folder_defaults(&self) -> Result<FolderDefaults> {
        Ok(read_record(&self.path_of(&Reach::Folder(PathBuf::new())))?.unwrap_or_default())
    }

    fn path_of(&self, reach: &Reach) -> PathBuf {
        match reach {
            Reach::Folder(_) => self.context.state_dir().join("folder-defaults.json"),
            Reach::WorkTree(root) | Reach::MainCheckout(root) => self.folder_of(root).join("default.json"),
            Reach::Everywhere => self.context.state_dir().join("default.json"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::digest;
    use crate::base::os::Os;

    /// Links stand for the other spellings, since `realpath` resolves those alike on macOS.
    #[test]
    fn a_folder_is_one_project_in_any_letter_case_and_unicode_form() {
        let (_folder, context) = Context::scratch(Os::MACOS);
        std::fs::create_dir(context.home.join("Caf\u{e9}")).unwrap();
        let [real, lower, decomposed] = ["Caf\u{e9}", "caf\u{e9}", "Cafe\u{301}"].map(|name| {
            let cwd = context.home.join(name);
            let _ = std::os::unix::fs::symlink("Caf\u{e9}", &cwd);
            Context { project: cwd.clone(), cwd, ..context.clone() }
        });
        let default = |context| {
            let mut saved = SavedDefaults::of(ProjectStore::of(context));
            Reach::within_project(context)
                .iter()
                .find_map(|reach| saved.get(reach).unwrap())
                .unwrap_or_default()
        };
        let store = ProjectStore::of(&lower);
        let words = ["+a".to_owned()];
        for reach in [Reach::WorkTree(lower.cwd.clone()), Reach::Folder(lower.cwd.clone())] {
            store.set_default(&reach, Some(&words)).unwrap();
            assert_eq!([&real, &lower, &decomposed].map(default), [["+a"]; 3]);
            store.set_default(&reach, None).unwrap();
        }
        let earlier = format!("projects/{}/default.json", digest(utf8(&lower.cwd).unwrap()));
        write_record(&context.state_dir().join(earlier), &Selectors::new(&lower.cwd, &words)).unwrap();
        assert_eq!(default(&lower), ["+a"]);
    }
}
