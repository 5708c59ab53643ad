//! What `mcpsel setup gemini` leaves behind: a folder of mcpsel's that Gemini knows as an extension.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::files;
use crate::base::paths::{Context, abbreviated};
use crate::base::problem::{Problem, Result};
use crate::clients::gemini::extensions::{self, MANIFEST, OURS, link_target};
use crate::clients::gemini::files::{NAME, home, users_settings};
use crate::clients::gemini::placeholders::{self, List, SERVERS};
use crate::clients::gemini::slot::Slot;
use crate::config::document::read_or_skip;

pub const RUN_SETUP: &str = "run `mcpsel setup gemini`; it shows what it would change, and asks first";

const RECORD: &str = "setup.json";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    #[serde(skip)]
    pub folder: PathBuf,
    /// How the names of all its variables begin. A project's `.env` beats the launch's variables in an
    /// extension, so this has a random part that no project can know.
    pub prefix: String,
    /// The text that was put into Gemini's settings for its servers.
    pub inserted: String,
    /// The same for its skills.
    #[serde(default)]
    pub inserted_for_skills: String,
    /// Whether Gemini had no settings file before.
    pub made_settings: bool,
}

/// Where Gemini keeps its link to the extension.
pub fn link_path(context: &Context) -> PathBuf {
    extensions::folder(context).join(OURS)
}

impl Installation {
    fn at(folder: &Path) -> Option<Self> {
        Some(Self { folder: folder.to_owned(), ..files::read_record(&folder.join(RECORD)).ok()?? })
    }

    /// The installation that Gemini has a link to.
    pub fn linked(context: &Context) -> Option<Self> {
        Self::at(&link_target(NAME, &link_path(context))?)
    }

    /// The linked installation, else one whose link is gone, else a new one that is not saved yet.
    pub fn found_or_new(context: &Context) -> Result<Self> {
        // Each of Gemini's homes has its own, so that undoing one leaves the others whole.
        let home = files::digest(home(context).as_os_str().as_encoded_bytes());
        let folder = context.state_dir().join("gemini").join(&home[..8]);
        if let Some(found) = Self::linked(context).or_else(|| Self::at(&folder)) {
            return Ok(found);
        }
        let prefix = format!("MCPSEL_{:016X}_", getrandom::u64().map_err(Problem::new)?);
        Ok(Self {
            folder,
            prefix,
            inserted: String::new(),
            inserted_for_skills: String::new(),
            made_settings: false,
        })
    }

    pub fn is_enabled_here(context: &Context) -> bool {
        extensions::is_enabled(&extensions::folder(context), context, OURS)
    }

    pub fn save(&self) -> Result<()> {
        files::write_record(&self.folder.join(RECORD), self)?;
        self.provide_slots(&[], &[])
    }

    pub fn delete(&self) -> Result<()> {
        [RECORD, MANIFEST].iter().try_for_each(|file| files::remove(&self.folder.join(file)))?;
        // Whatever else is in the folder is not ours.
        let _ = std::fs::remove_dir(&self.folder);
        Ok(())
    }

    /// Makes sure that the manifest has a slot for each `wanted` name and none for an `unwanted` one. Other
    /// slots stay, since a Gemini that is starting at this moment may need them.
    pub fn provide_slots(&self, wanted: &[String], unwanted: &[String]) -> Result<()> {
        let path = self.folder.join(MANIFEST);
        let _lock = files::lock_folder_of(&path)?;
        let before: Value = files::read_record(&path).ok().flatten().unwrap_or_default();
        let present = before["mcpServers"].as_object().into_iter().flat_map(Map::keys);
        let names = present.filter(|name| !unwanted.contains(name)).chain(wanted);
        let slots: Map<_, _> =
            names.map(|name| (name.clone(), Slot::new(&self.prefix, name).definition())).collect();
        let description = "Carries the servers that mcpsel selects for one run";
        let manifest =
            json!({ "name": OURS, "version": "1.0.0", "description": description, "mcpServers": slots });
        if manifest == before { Ok(()) } else { files::write_record(&path, &manifest) }
    }

    /// The variables of this installation's placeholders in Gemini's settings.
    pub fn placeholders(&self, context: &Context, list: &List) -> Vec<String> {
        let settings = read_or_skip(users_settings(context));
        let all = settings.iter().flat_map(|root| placeholders::variables(root, list));
        all.filter(|variable| variable.starts_with(&self.prefix)).map(str::to_owned).collect()
    }
}

/// Whether Gemini is set up to take a selection. A set-up with a part missing is an error.
pub fn is_set_up(context: &Context) -> Result<bool> {
    let link = link_path(context);
    let settings = users_settings(context);
    let has_placeholders = || {
        read_or_skip(&settings).is_some_and(|root| placeholders::variables(&root, &SERVERS).next().is_some())
    };
    let gone = |what: &str, path: &Path| format!("{what} {} is gone", abbreviated(path));
    let fault = match (Installation::linked(context), link_target(NAME, &link)) {
        (Some(found), _) if !found.folder.join(MANIFEST).exists() => {
            gone("the manifest", &found.folder.join(MANIFEST))
        }
        (Some(found), _) if found.placeholders(context, &SERVERS).is_empty() => {
            format!("its placeholders are gone from {}", abbreviated(&settings))
        }
        (Some(_), _) if read_or_skip(&settings).as_ref().is_some_and(placeholders::has_spent) => {
            format!("Gemini has overwritten its placeholders for skills in {}", abbreviated(&settings))
        }
        (Some(_), _) => return Ok(true),
        (None, Some(folder)) => gone("the extension in", &folder),
        (None, None) if has_placeholders() => gone("the link", &link),
        (None, None) => return Ok(false),
    };
    Err(Problem::new(format!("mcpsel's set-up of Gemini is broken: {fault}")).help(RUN_SETUP))
}
