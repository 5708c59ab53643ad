//! The settings that an administrator gives an agent on macOS, through a device profile.

use std::path::{Path, PathBuf};

use base64::Engine;

use crate::base::paths::Context;
use crate::base::problem::{Problem, Result};
use crate::config::document::{self, Format, Node};

pub struct Profile {
    path: PathBuf,
    settings: plist::Dictionary,
}

impl Profile {
    /// Where the profiles for this preference domain may be: the user's first, and then the machine's.
    pub fn paths(context: &Context, domain: &str) -> Vec<PathBuf> {
        let Some(folder) = context.os.device_profiles.map(Path::new) else { return Vec::new() };
        let folders =
            context.var("USER").map(|user| folder.join(user)).into_iter().chain([folder.to_owned()]);
        folders.map(|folder| folder.join(format!("{domain}.plist"))).collect()
    }

    /// The profiles that there are, the strongest first.
    pub fn all(context: &Context, domain: &str) -> Result<Vec<Self>> {
        Self::paths(context, domain).into_iter().filter(|path| path.is_file()).map(Self::read).collect()
    }

    fn read(path: PathBuf) -> Result<Self> {
        let value = plist::Value::from_file(&path).map_err(|error| Problem::io("read", &path, error))?;
        Ok(Self { settings: value.into_dictionary().unwrap_or_default(), path })
    }

    /// The whole profile as a config file, which is how `opencode` takes it.
    pub fn as_config(&self) -> Result<Node> {
        let text = serde_json::to_string_pretty(&self.settings).map_err(|error| self.unreadable(error))?;
        document::parse(&self.path, text, Format::Jsonc)
    }

    /// The TOML file that the first profile with this key holds in base64, which is how Codex takes its files.
    pub fn encoded_toml(profiles: &[Self], key: &str) -> Result<Option<Node>> {
        let found =
            profiles.iter().find_map(|profile| Some((profile, profile.settings.get(key)?.as_string()?)));
        let Some((profile, encoded)) = found else { return Ok(None) };
        let bytes = base64::engine::general_purpose::STANDARD.decode(encoded.trim());
        let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let text = text.ok_or_else(|| profile.unreadable(format!("`{key}` is not text in base64")))?;
        document::parse(&profile.path, text, Format::Toml).map(Some)
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::io("read", &self.path, cause).help("ask your administrator to correct the profile")
    }
}

#[cfg(test)]
mod tests {
    use super::{Context, Node, Profile};
    use crate::base::os::Os;

    /// macOS stores profiles in the binary form.
    fn profile(keys: &str) -> Profile {
        let xml = format!(r#"<?xml version="1.0"?><plist version="1.0"><dict>{keys}</dict></plist>"#);
        let file = tempfile::NamedTempFile::new().unwrap();
        plist::Value::from_reader_xml(xml.as_bytes()).unwrap().to_file_binary(file.path()).unwrap();
        Profile::read(file.path().to_owned()).unwrap()
    }

    #[test]
    fn only_macos_has_profiles_and_the_users_comes_first() {
        let paths = |os| {
            Profile::paths(
                &Context { added_env: vec![("USER".into(), "me".into())], ..Context::scratch(os).1 },
                "a",
            )
        };
        assert_eq!(
            paths(Os::MACOS),
            ["/Library/Managed Preferences/me/a.plist", "/Library/Managed Preferences/a.plist"]
                .map(std::path::PathBuf::from)
        );
        assert_eq!(paths(Os::LINUX).len(), 0);
    }

    #[test]
    fn a_profile_reads_as_a_config() {
        let profile =
            profile("<key>mcp</key><dict><key>a</key><dict><key>enabled</key><true/></dict></dict>");
        let expected = serde_json::json!({ "mcp": { "a": { "enabled": true } } });
        assert_eq!(profile.as_config().unwrap().to_json(), expected);
    }

    #[test]
    fn a_file_in_base64_comes_from_the_first_profile_that_has_it() {
        let profiles = [
            profile("<key>bad</key><string>?</string>"),
            profile("<key>file</key><string>W21jcF9zZXJ2ZXJzLmFdCg==</string>"),
        ];
        let read = |key| Profile::encoded_toml(&profiles, key).map(|root| root.as_ref().map(Node::to_json));
        assert_eq!(read("file").unwrap(), Some(serde_json::json!({ "mcp_servers": { "a": {} } })));
        assert_eq!(read("other").unwrap(), None);
        assert!(read("bad").unwrap_err().message().ends_with("`bad` is not text in base64"));
    }
}
