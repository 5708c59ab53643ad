//! What brings a launch to mcpsel: the shell line with its wrappers and completion, and the programs for editors.

pub mod call;
mod commands;
pub mod complete;
pub mod host_program;
mod own_selector;
pub mod rewrap;
pub mod verbs;

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "nu")]
    Nushell,
    #[value(alias = "pwsh")]
    Powershell,
}

impl Shell {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::Zsh => "zsh",
            Self::Fish => "fish",
            Self::Nushell => "nushell",
            Self::Powershell => "powershell",
        }
    }

    /// The line for the rc file, and that file.
    pub fn rc_line(self) -> (String, &'static str) {
        let evaluated = format!(r#"eval "$(mcpsel init {})""#, self.name());
        match self {
            Self::Bash => (evaluated, "~/.bashrc"),
            Self::Zsh => (evaluated, "~/.zshrc"),
            Self::Fish => ("mcpsel init fish | source".to_owned(), "~/.config/fish/config.fish"),
            // Nushell cannot evaluate text, but after its config it loads the files in this folder.
            // As one line this would be wrapped in `--help`, and fail when it is pasted.
            Self::Nushell => (
                "mkdir $nu.user-autoload-dirs.0\nmcpsel init nushell | save -f $\"($nu.user-autoload-dirs.0)/mcpsel.nu\"".to_owned(),
                "the file that `config nu` opens",
            ),
            Self::Powershell => {
                ("mcpsel init powershell | Out-String | Invoke-Expression".to_owned(), "$PROFILE")
            }
        }
    }

    /// The script to evaluate. `verbs` is the completion of mcpsel's own verbs, and the agents' names must
    /// be plain words.
    pub fn init_script(self, verbs: &str, agents: &[&str], only_if_present: bool) -> String {
        let names = || Vec::from_iter(agents.iter().map(|agent| format!("'{agent}'"))).join(", ");
        let always = |flag| if only_if_present { "" } else { flag };
        let (functions, last_line) = match self {
            Self::Nushell => {
                let functions = include_str!("../../shell/init.nu");
                return format!("{functions}\n__mcpsel_start [{}]{}\n", names(), always(" --always"));
            }
            Self::Powershell => {
                let functions = include_str!("../../shell/init.ps1");
                return format!("{functions}\n__mcpsel_start {}{}\n", names(), always(" -Always"));
            }
            Self::Bash => (include_str!("../../shell/init.bash"), "__mcpsel_take_over mcpsel"),
            Self::Zsh => (include_str!("../../shell/init.zsh"), "__mcpsel_register"),
            Self::Fish => (include_str!("../../shell/init.fish"), "__mcpsel_take_over mcpsel"),
        };
        // The generated zsh script ends by calling compdef, which is not there before compinit.
        let verbs = verbs.split("\nif [ \"$funcstack[1]\" = ").next().unwrap_or(verbs);
        let mut script = match self {
            // It also needs zsh's usual options, whatever the user has set.
            Self::Zsh => format!("{functions}\nfunction {{\nemulate -L zsh\n{verbs}\n}}\n"),
            _ => format!("{functions}\n{verbs}\n"),
        };
        let condition = if only_if_present { " --if-present" } else { "" };
        script.extend(agents.iter().map(|agent| format!("__mcpsel_wrap {agent}{condition}\n")));
        script + last_line + "\n"
    }
}

/// Whether the name can stand in a shell script as it is.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}
