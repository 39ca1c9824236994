//! Commands for people to paste, in which a path stays a path whatever it holds.

/// With this set to 1, a desktop app's executable runs a script as Node would.
pub const AS_NODE: &str = "ELECTRON_RUN_AS_NODE";

/// Windows PowerShell 5.1 would otherwise read and write a program's pipes in the system's code page.
const USE_UTF8: &str = "$OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shell {
    /// sh, bash and zsh
    #[value(alias = "bash", alias = "zsh")]
    Sh,
    #[value(alias = "pwsh")]
    Powershell,
}

impl Shell {
    pub const NATIVE: Self = if cfg!(windows) { Self::Powershell } else { Self::Sh };

    pub fn quote(self, word: &str) -> String {
        match self {
            Self::Sh => format!("'{}'", word.replace('\'', r"'\''")),
            // PowerShell also ends a string at a typographic quote.
            Self::Powershell => {
                let doubled = |c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                format!("'{}'", word.chars().flat_map(doubled).collect::<String>())
            }
        }
    }

    pub fn command(self, words: &[impl AsRef<str>]) -> String {
        let plain = |word: &str| {
            // PowerShell swallows a bare `--` when the command is an npm shim.
            let swallowed = self == Self::Powershell && word == "--";
            !swallowed
                && !word.is_empty()
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=".contains(c))
        };
        let show = |word: &str| if plain(word) { word.into() } else { self.quote(word) };
        words.iter().map(|word| show(word.as_ref())).collect::<Vec<_>>().join(" ")
    }

    /// Runs a script with Node, or else with the executable of a desktop app.
    pub fn script(self, runtime: &str, is_electron: bool, words: &[&str]) -> String {
        let command = self.command(&[&[runtime], words].concat());
        match (self, is_electron) {
            (Self::Sh, false) => command,
            (Self::Sh, true) => format!("{AS_NODE}=1 {command}"),
            (Self::Powershell, false) => format!("{USE_UTF8}; & {command}"),
            // Only a pipe makes PowerShell wait for a windowed program. Left set, the variable would keep the app from opening.
            (Self::Powershell, true) => {
                format!(
                    "{USE_UTF8}; $env:{AS_NODE} = '1'; & {command} | Write-Output; $env:{AS_NODE} = $null"
                )
            }
        }
    }

    /// The file's first line, for use inside double quotes.
    pub fn read_file(self, path: &str) -> String {
        match self {
            Self::Sh => {
                format!("$(cat \"{}\")", path.chars().flat_map(escape_in_double_quotes).collect::<String>())
            }
            Self::Powershell => format!("$(Get-Content -TotalCount 1 -LiteralPath {})", self.quote(path)),
        }
    }

    /// Puts `paths` at the front of a variable such as `PATH`.
    pub fn prepend(self, name: &str, paths: &str) -> String {
        let paths = self.quote(paths);
        match self {
            Self::Sh => format!("export {name}={paths}\"${{{name}:+:${name}}}\""),
            Self::Powershell => format!("$env:{name} = ({paths} + ';' + $env:{name}).TrimEnd(';')"),
        }
    }

    /// `value` is already quoted.
    pub fn export(self, name: &str, value: &str) -> String {
        match self {
            Self::Sh => format!("export {name}={value}"),
            Self::Powershell => format!("$env:{name} = {value}"),
        }
    }
}

fn escape_in_double_quotes(c: char) -> impl Iterator<Item = char> {
    "\"$`\\".contains(c).then_some('\\').into_iter().chain([c])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powershell_is_told_to_use_utf8() {
        for is_electron in [false, true] {
            assert!(Shell::Powershell.script("node", is_electron, &["ask"]).starts_with(USE_UTF8));
        }
    }

    #[test]
    fn awkward_paths_stay_one_word() {
        assert_eq!(Shell::Sh.command(&["node", "/it's $HOME"]), r"node '/it'\''s $HOME'");
        assert_eq!(Shell::Sh.read_file("/a \"$b\""), r#"$(cat "/a \"\$b\"")"#);
        assert_eq!(
            Shell::Powershell.command(&["node", "--", r"C:\it's ‘项目’"]),
            r"node '--' 'C:\it''s ‘‘项目’’'"
        );
    }
}
