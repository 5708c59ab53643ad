//! Waiting for input on a file of any kind, such as a stdin that somebody else has opened.
//!
//! On macOS, `poll` and `kqueue` refuse `/dev/tty` and miss the end of a named pipe. `select` has neither fault.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{FdSetElement, FdSetIter, Timespec, fd_set_insert, fd_set_num_elements, select};
use rustix::fs::{FileType, Stat};

use super::Os;

/// Waits until one of the files has input or has ended, and returns the position of the first such one.
#[expect(unsafe_code, reason = "std cannot wait for several files")]
pub fn first_ready(files: &[BorrowedFd], limit: Option<Duration>) -> rustix::io::Result<Option<usize>> {
    let bound = files.iter().map(|file| file.as_raw_fd() + 1).max().unwrap_or(0);
    let mut set = vec![FdSetElement::default(); fd_set_num_elements(files.len(), bound)];
    files.iter().for_each(|file| fd_set_insert(&mut set, file.as_raw_fd()));
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    // SAFETY: the set holds only borrowed descriptors, which stay open during the call.
    unsafe { select(bound, Some(&mut set), None, None, limit.as_ref()) }?;
    Ok(files.iter().position(|file| FdSetIter::new(&set).any(|ready| ready == file.as_raw_fd())))
}

/// Whether this is a pipe or socket whose input and end the async runtime would notice.
pub fn can_be_watched(os: &Os, file: &Stat) -> bool {
    match FileType::from_raw_mode(file.st_mode) {
        // On macOS, a pipe with no name has no links.
        FileType::Fifo => os.watches_named_pipes || file.st_nlink == 0,
        kind => kind == FileType::Socket,
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Write, pipe};
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_file_is_ready_once_it_has_input_or_has_ended() {
        let [(ending, its_writer), (fed, mut feeder)] = [pipe().unwrap(), pipe().unwrap()];
        let files = [ending.as_fd(), fed.as_fd()];
        assert_eq!(first_ready(&files, Some(Duration::ZERO)), Ok(None));
        feeder.write_all(b"x").unwrap();
        assert_eq!(first_ready(&files, None), Ok(Some(1)));
        drop(its_writer);
        assert_eq!(first_ready(&files[..1], None), Ok(Some(0)));
    }

    #[test]
    fn on_macos_a_named_pipe_cannot_be_watched() {
        let mut pipe = rustix::fs::fstat(pipe().unwrap().0).unwrap();
        for (links, expected) in [(0, [true, true]), (1, [true, false])] {
            pipe.st_nlink = links;
            assert_eq!([Os::LINUX, Os::MACOS].map(|os| can_be_watched(os, &pipe)), expected);
        }
    }
}
