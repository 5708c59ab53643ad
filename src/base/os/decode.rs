//! Decoding what each kernel says about a process.

#[derive(Clone, Copy)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    /// When it started, in the system's own unit. It tells the process from a later one with its pid.
    pub start: u64,
    /// Whether a signal has stopped it, as Ctrl-Z does.
    pub is_suspended: bool,
}

/// Reads `/proc/PID/stat`. A process that has ended is `None`.
pub fn linux_stat(pid: u32, stat: &[u8]) -> Option<Process> {
    // The name before these fields may hold any character, brackets included.
    let mut fields = str::from_utf8(&stat[memchr::memrchr(b')', stat)? + 1..]).ok()?.split_ascii_whitespace();
    let is_suspended = fields.next().filter(|state| !["Z", "X"].contains(state))? == "T";
    Some(Process {
        pid,
        parent: fields.next()?.parse().ok()?,
        start: fields.nth(17)?.parse().ok()?,
        is_suspended,
    })
}

/// The arguments and the variables in the answer to `KERN_PROCARGS2`. That has the number of arguments, the
/// program's path, padding, the arguments, the variables, and after more padding the kernel's own values.
pub fn macos_arguments_and_variables(answer: &[u8]) -> Option<[Vec<Vec<u8>>; 2]> {
    let (count, rest) = answer.split_first_chunk()?;
    let mut words = rest.split(|byte| *byte == 0).map(<[u8]>::to_vec).skip(1).skip_while(Vec::is_empty);
    // An empty argument counts, and a program that sets its title leaves more empty words than it had arguments.
    let arguments = words.by_ref().take(u32::from_ne_bytes(*count) as usize).collect();
    Some([arguments, words.skip_while(Vec::is_empty).take_while(|word| !word.is_empty()).collect()])
}

#[cfg(test)]
mod tests {
    use super::macos_arguments_and_variables;

    #[test]
    fn macos_gives_every_variable_whatever_the_arguments_are() {
        for (words, expected) in [
            ("claude\0-p\0hi\0A=1\0B=\0\0\0ptr_munge=\0", ["claude,-p,hi", "A=1,B="]),
            ("claude\0\0hi\0A=1\0B=\0", ["claude,,hi", "A=1,B="]),
            ("title\0\0\0\0\0\0\0\0\0A=1\0B=\0", ["title,,", "A=1,B="]),
            ("sh\0-c\0x=1\0", ["sh,-c,x=1", ""]),
        ] {
            let answer = [&3u32.to_ne_bytes(), b"/bin/program\0\0\0\0".as_slice(), words.as_bytes()].concat();
            let found = macos_arguments_and_variables(&answer).unwrap();
            assert_eq!(found.map(|words| String::from_utf8(words.join(&b',')).unwrap()), expected);
        }
    }
}
