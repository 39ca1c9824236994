//! Replaces the path of the user's repository by that of a copy, in installed files and in commands.

use std::path::{Component, Path, PathBuf};

/// Only these installed files name the place where they were installed.
const NAMES: [&str; 2] = ["pyvenv.cfg", "direct_url.json"];
const STARTS: [&str; 3] = ["__editable__", "_editable", ".pnpm-workspace-state"];
const ENDINGS: [&str; 3] = [".pth", ".egg-link", "_editable.py"];
const MOST_PARTS: usize = 24;
const FOLDERS_OF_SCRIPTS: [&str; 3] = [".bin", "bin", "Scripts"];

#[derive(Clone)]
pub struct Relocation {
    pub origin: PathBuf,
    pub copy: PathBuf,
    /// Each way of writing the origin, with the copy written in the same way.
    spellings: Vec<(String, String)>,
    /// The installs that come from outside the origin: each one's path in the copy, and its source.
    outside: Vec<(String, PathBuf)>,
}

impl Relocation {
    pub fn new(origin: &Path, copy: &Path) -> Self {
        let spellings = spell(origin).into_iter().zip(spell(copy)).collect();
        Self { origin: origin.into(), copy: copy.into(), spellings, outside: Vec::new() }
    }

    pub fn with_outside(mut self, outside: &[(String, PathBuf)]) -> Self {
        for (root, source) in outside {
            let place: PathBuf = self.copy.join(root).components().collect();
            self.spellings.splice(..0, spell(source).into_iter().zip(spell(&place)));
        }
        self.outside = outside.into();
        self
    }

    /// Where the copy's `path` is cloned from.
    pub fn source_of(&self, path: &Path) -> PathBuf {
        let outside =
            self.outside.iter().find_map(|(root, source)| Some(source.join(path.strip_prefix(root).ok()?)));
        outside.unwrap_or_else(|| self.origin.join(path))
    }

    pub fn concerns(path: &Path) -> bool {
        let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (name, folder) = (name_of(path), path.parent().map(name_of).unwrap_or_default());
        NAMES.contains(&&*name)
            || STARTS.iter().any(|start| name.starts_with(start))
            || ENDINGS.iter().any(|ending| name.ends_with(ending))
            || FOLDERS_OF_SCRIPTS.contains(&&*folder)
    }

    /// The same place in the copy, if `path` lies in the user's repository.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        if let Ok(inside) = path.strip_prefix(&self.origin) {
            return Some(self.copy.join(inside));
        }
        // It may reach the repository through a link, or on Windows be spelled in another case.
        let is_the_origin = |place: &&Path| crate::paths::real(place).is_ok_and(|real| real == self.origin);
        let root = path.ancestors().filter(|place| place.is_absolute()).find(is_the_origin)?;
        Some(self.copy.join(path.strip_prefix(root).ok()?))
    }

    pub fn text(&self, text: &str) -> String {
        let moved = replace(text, &self.spellings, |_, path| path.into());
        // The system reads an interpreter's path only up to a space, and only so far.
        match moved.split_once('\n').and_then(|(first, rest)| Some((first.strip_prefix("#!")?, rest))) {
            Some((python, rest))
                if Path::new(python).starts_with(&self.copy)
                    && python.contains("/python")
                    && (python.contains(' ') || python.len() > 120) =>
            {
                // To the shell this is a command, and to Python a string.
                format!("#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''\n{rest}")
            }
            _ => moved,
        }
    }

    /// `home` is the user's, since a command may name the repository by `~`.
    pub fn command(&self, command: &str, home: Option<&Path>) -> String {
        let (origin, copy) = (self.origin.to_string_lossy(), self.copy.to_string_lossy());
        let mut spellings = self.spellings.clone();
        spellings.push((origin.replace(' ', r"\ "), copy.to_string()));
        if let Some(below) = home.and_then(|home| self.origin.strip_prefix(home).ok()) {
            for start in ["~", "$HOME", "${HOME}"] {
                spellings.push((Path::new(start).join(below).to_string_lossy().into(), copy.to_string()));
            }
        }
        spellings.extend(self.detours_in(command, home));
        replace(command, &spellings, |before, path| match path.contains(' ') && !is_in_quotes(before) {
            true if cfg!(windows) => format!("\"{path}\""),
            true => path.replace(' ', r"\ "),
            false => path.into(),
        })
    }
}

impl Relocation {
    /// The paths in `command` that reach the repository through a link, each with the same place in the copy.
    fn detours_in(&self, command: &str, home: Option<&Path>) -> Vec<(String, String)> {
        let ends_a_path = |c: char| c.is_whitespace() || "/\\'\";&|():".contains(c);
        let starts =
            command.char_indices().filter(|(at, c)| !c.is_whitespace() && starts_a_word(&command[..*at]));
        let mut detours = Vec::new();
        for rest in starts.map(|(at, _)| &command[at..]) {
            // A quoted path may hold spaces, so each place where it could end is tried.
            let ends = rest.match_indices(ends_a_path).map(|(at, _)| at).chain([rest.len()]);
            for spelled in ends.take(MOST_PARTS).map(|end| &rest[..end]) {
                let Some(path) = absolute_path(spelled, home) else { continue };
                let real = crate::paths::real(&path).unwrap_or_default();
                if let Ok(inside) = real.strip_prefix(&self.origin) {
                    let place: PathBuf = self.copy.join(inside).components().collect();
                    detours.push((spelled.to_owned(), place.to_string_lossy().into_owned()));
                    break;
                }
            }
        }
        detours
    }
}

fn spell(path: &Path) -> [String; 4] {
    let native = path.to_string_lossy().into_owned();
    let url = url::Url::from_file_path(path).map_or_else(|()| native.clone(), String::from);
    [url, native.replace('\\', r"\\"), native.replace('\\', "/"), native]
}

/// `path` without `.` and `..`, by its text alone, as Node, cargo and Go read it.
pub fn normalized(path: &Path) -> PathBuf {
    let mut place = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(place.pop()),
            Component::CurDir => {}
            other => place.push(other),
        }
    }
    place
}

fn starts_a_word(before: &str) -> bool {
    before.is_empty() || before.ends_with(|c: char| c.is_whitespace() || "'\"=:;&|(".contains(c))
}

/// The path that a shell would take `spelled` for, if that is absolute.
fn absolute_path(spelled: &str, home: Option<&Path>) -> Option<PathBuf> {
    let plain = if cfg!(windows) { spelled.into() } else { spelled.replace(r"\ ", " ") };
    let in_the_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| plain.strip_prefix(start));
    match in_the_home {
        Some(rest) => Some(home?.join(rest)),
        None => Some(PathBuf::from(plain)).filter(|path| path.is_absolute()),
    }
}

/// `write` is given the text before a path, and the new path.
fn replace(text: &str, spellings: &[(String, String)], write: impl Fn(&str, &str) -> String) -> String {
    let continues_a_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let is_same = |found: &str, path: &str| {
        if cfg!(windows) { found.eq_ignore_ascii_case(path) } else { found == path }
    };
    let (mut moved, mut at) = (String::new(), 0);
    while let Some(next) = text[at..].chars().next() {
        // A capital before it is a compiler's flag, as in `-I/path`.
        let is_here = |(path, _): &&(String, String)| {
            text.get(at..at + path.len()).is_some_and(|found| is_same(found, path))
                && !text[at + path.len()..].starts_with(continues_a_name)
                && !text[..at].ends_with(|c: char| c.is_alphanumeric() && !c.is_ascii_uppercase())
        };
        if let Some((old, new)) = spellings.iter().find(is_here) {
            moved += &write(&text[..at], new);
            at += old.len();
        } else {
            moved.push(next);
            at += next.len_utf8();
        }
    }
    moved
}

fn is_in_quotes(before: &str) -> bool {
    let step = |open: Option<char>, c: char| match (open, c) {
        (None, '"' | '\'') => Some(c),
        (Some(quote), _) if quote == c => None,
        _ => open,
    };
    before.chars().fold(None, step).is_some()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_the_copy_however_it_spelled_the_repository() {
        let relocation = Relocation::new("/home/u/a b".as_ref(), "/state/my copy".as_ref());
        let moved = |command| relocation.command(command, Some("/home/u".as_ref()));
        assert_eq!(
            moved(r"cd /home/u/a\ b/x && '/home/u/a b/t'"),
            r"cd /state/my\ copy/x && '/state/my copy/t'"
        );
        assert_eq!(moved(r#"cd "$HOME/a b""#), r#"cd "/state/my copy""#);
        assert_eq!(moved("ls '/home/u/a b2' '/mnt/home/u/a b'"), "ls '/home/u/a b2' '/mnt/home/u/a b'");
    }

    #[test]
    fn an_interpreter_whose_path_gains_a_space_is_started_by_the_shell() {
        let script = Relocation::new("/a".as_ref(), "/b c".as_ref()).text("#!/a/.venv/bin/python\nmain()\n");
        assert_eq!(script, "#!/bin/sh\n'''exec' \"/b c/.venv/bin/python\" \"$0\" \"$@\"\n' '''\nmain()\n");
    }
}
