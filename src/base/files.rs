//! mcpsel's own files: private, and replaced atomically.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memchr::{memchr, memmem, memrchr};
use rustix::fs::{AtFlags, CWD, linkat};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::patience;
use super::problem::{Problem, Result};
use crate::base::os::system;

pub const DAY: Duration = Duration::from_hours(24);

/// How the name of a file starts while it is being written.
const UNSAVED: &str = ".mcpsel-unsaved-";

/// The first 128 bits of SHA-256, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    let mut hex = format!("{:x}", Sha256::digest(bytes));
    hex.truncate(32);
    hex
}

/// 128 random bits, in hex.
pub fn random_key() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(Problem::new)?;
    Ok(digest(random))
}

/// The key in a private file, which is made at first use. The caller holds the lock on its folder.
pub fn random_secret(path: &Path) -> Result<String> {
    if !path.exists() {
        write_private(path, format!("{}\n", random_key()?).as_bytes())?;
    }
    Ok(fs::read_to_string(path).map_err(|error| Problem::io("read", path, error))?.trim().to_owned())
}

/// Makes the folder with mode 0700, or tightens one that is there.
pub fn private_folder(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o700)))
        .map_err(|error| Problem::io("create", folder, error))
}

/// Replaces the file in one step. `prepare` sees the new file, mode 0600, before anybody else can.
pub fn replace(path: &Path, bytes: &[u8], prepare: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
    let folder = folder_of(path);
    let mut names = tempfile::Builder::new();
    names.prefix(UNSAVED);
    let fill = |mut file: &File| file.write_all(bytes).and_then(|()| prepare(file));
    let write = || -> io::Result<()> {
        if let Some((file, handle)) = system::nameless_file(folder) {
            fill(&file)?;
            let link = |name: &Path| Ok(linkat(CWD, &handle, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            return Ok(names.make_in(folder, link)?.persist(path)?);
        }
        let file = names.tempfile_in(folder)?;
        fill(file.as_file())?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| Problem::io("write", path, error))
}

/// Deletes the copies that killed writes have left beside this file, where the system has no nameless
/// files. The caller holds the folder's lock, so none of them is still being written.
pub fn remove_unsaved_copies_beside(path: &Path) {
    for file in fs::read_dir(folder_of(path)).into_iter().flatten().flatten() {
        if file.file_name().as_encoded_bytes().starts_with(UNSAVED.as_bytes()) {
            let _ = fs::remove_file(file.path());
        }
    }
}

pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    private_folder(folder_of(path))?;
    replace(path, bytes, |_| Ok(()))
}

/// Stores what the user could not get back, so it reaches the disk before it replaces the old file.
pub fn write_record(path: &Path, record: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec_pretty(record).map_err(|error| Problem::io("write", path, error))?;
    private_folder(folder_of(path))?;
    replace(path, &bytes, system::flush)
}

pub fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if is_absent(&error) => return Ok(None),
        Err(error) => return Err(Problem::io("read", path, error)),
    };
    // serde's own message may quote a stored secret.
    let damaged = |_| {
        Problem::io("read", path, "the file is damaged")
            .help("delete it, and mcpsel makes a new one when it needs to")
    };
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if !is_absent(&error) => Err(Problem::io("remove", path, error)),
        _ => Ok(()),
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Holds off other mcpsel processes until dropped. The lock is on the folder, since the file is
/// replaced by rename.
pub fn lock_folder_of(path: &Path) -> Result<File> {
    lock_folder_within(path, patience::MOMENT)
}

/// The same for a lock that another process may need for up to `limit`.
pub fn lock_folder_within(path: &Path, limit: Duration) -> Result<File> {
    let folder = folder_of(path);
    let lock = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        patience::lock(File::open(folder)?, limit)
    };
    lock().map_err(|error| Problem::io("lock", folder, error))
}

/// What is in a folder, as far as it can be read.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|file| file.path())
}

/// The names of a folder's files, as far as they can be read and are text.
pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    folder.read_dir().into_iter().flatten().flatten().filter_map(|file| file.file_name().into_string().ok())
}

pub fn age(metadata: &fs::Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| SystemTime::now().duration_since(time).ok()).unwrap_or_default()
}

/// Deletes the folder's files that are older than `limit`. Whatever fails waits for the next sweep.
pub fn sweep(folder: &Path, limit: Duration) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if file.metadata().is_ok_and(|metadata| age(&metadata) > limit) {
            let _ = fs::remove_file(file.path());
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The lines of a file from an offset on. A line with no newline is still being written, and is left out.
pub fn whole_lines(mut file: impl io::Read + Seek, offset: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut reader = file.seek(SeekFrom::Start(offset)).ok().map(|_| BufReader::new(file));
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        reader.as_mut()?.read_until(b'\n', &mut line).ok()?;
        line.ends_with(b"\n").then_some(line)
    })
}

/// The lines that hold `needle` within the last `limit` bytes of a file, the last first. The file is read
/// piece by piece, only as far as the caller goes. One that cannot be read has none.
pub fn lines_from_end(path: &Path, needle: &str, limit: u64) -> impl Iterator<Item = Vec<u8>> + use<> {
    const PIECE: u64 = 16 * 1024;
    let file = File::open(path).ok();
    let mut unread = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
    let floor = unread.saturating_sub(limit);
    let finder = memmem::FinderRev::new(needle).into_owned();
    // The bytes that follow `unread` and have yet to be searched. Their first line may have begun earlier.
    let mut text = Vec::new();
    std::iter::from_fn(move || {
        loop {
            let whole = if unread == 0 { 0 } else { memchr(b'\n', &text).unwrap_or(text.len()) };
            if let Some(at) = finder.rfind(&text[whole..]).map(|at| whole + at) {
                let start = memrchr(b'\n', &text[..at]).map_or(0, |at| at + 1);
                let end = memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length);
                let line = text[start..end].to_vec();
                text.truncate(start);
                return Some(line);
            }
            if unread == floor {
                return None;
            }
            // Doubling keeps a very long line from being copied again and again.
            let length = PIECE.max(whole as u64).min(unread - floor);
            unread -= length;
            let mut piece = vec![0; length.try_into().ok()?];
            file.as_ref()?.read_exact_at(&mut piece, unread).ok()?;
            piece.extend(&text[..whole]);
            text = piece;
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_from_the_end_are_whole_wherever_a_piece_ends() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let line = |number: usize| format!("{}key{}", "x".repeat(number * number * 7 % 40_000), number % 3);
        let lines = Vec::from_iter((0..200).map(line));
        for ending in ["", "\n"] {
            fs::write(file.path(), lines.join("\n") + ending).unwrap();
            let expected = lines.iter().rev().filter(|line| line.ends_with("key0")).map(String::as_bytes);
            assert!(lines_from_end(file.path(), "key0", u64::MAX).eq(expected));
        }
        fs::write(file.path(), "a key\nb key\nc key").unwrap();
        assert_eq!(Vec::from_iter(lines_from_end(file.path(), "key", 10)), [b"c key"]);
    }
}
