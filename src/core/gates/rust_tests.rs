//! Rust keeps tests inside source files. This finds them, and moves them between two versions of a file.

use std::ops::Range;

/// Each test module and each test outside one, as whole lines. `None` if the brackets do not match.
fn items_of(text: &str) -> Option<Vec<Range<usize>>> {
    let mut items: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let is_in_an_item = items.last().is_some_and(|item| start < item.end);
        if !is_in_an_item && marks_a_test(line.trim_start()) {
            let end = start + length_of_the_item(&text[start..])?;
            let end_of_its_line = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
            items.push(start..end_of_its_line);
        }
        start += line.len();
    }
    Some(items)
}

fn marks_a_test(line: &str) -> bool {
    let Some(attribute) = line.strip_prefix("#[") else { return false };
    let name = attribute.split([']', '(']).next().unwrap_or_default();
    name == "test"
        || name.ends_with("::test")
        || ["cfg(test)", "cfg(all(test"].iter().any(|it| attribute.starts_with(it))
}

/// Up to the `;` or the `}` that ends the item with which `text` starts.
fn length_of_the_item(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut at = 0;
    loop {
        let rest = &text[at..];
        let first = rest.chars().next()?;
        at += length_of_a_literal_or_comment(rest).unwrap_or(first.len_utf8());
        match first {
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 && matches!(first, '}' | ';') {
            return Some(at);
        }
    }
}

fn length_of_a_literal_or_comment(text: &str) -> Option<usize> {
    let through = |from: usize, end: &str| {
        Some(text.get(from..)?.find(end).map_or(text.len(), |at| from + at + end.len()))
    };
    let mut chars = text.char_indices();
    match (chars.next()?.1, chars.next()?.1) {
        ('/', '/') => through(2, "\n"),
        ('/', '*') => through(2, "*/"),
        ('r', '"' | '#') => {
            let hashes = text[1..].bytes().take_while(|byte| *byte == b'#').count();
            text[1 + hashes..].strip_prefix('"')?;
            through(hashes + 2, &format!("\"{}", "#".repeat(hashes)))
        }
        ('\'', '\\') => through(3, "'"),
        // Without the second quote it is a lifetime.
        ('\'', _) => chars.next().filter(|(_, third)| *third == '\'').map(|(at, _)| at + 1),
        ('"', _) => {
            let mut is_escaped = false;
            let closes = |byte: u8| {
                let closes = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                closes
            };
            Some(text[1..].bytes().position(closes).map_or(text.len(), |at| at + 2))
        }
        _ => None,
    }
}

pub fn tests_in(text: &str) -> Option<String> {
    Some(items_of(text)?.into_iter().map(|item| &text[item]).collect())
}

/// The lines of the examples in its doc comments, which cargo runs as tests too.
pub fn examples_in(text: &str) -> Vec<&str> {
    let mut is_inside = false;
    let comments =
        text.lines().map(str::trim).filter(|line| line.starts_with("///") || line.starts_with("//!"));
    let is_of_an_example = |line: &&str| {
        is_inside ^= line.contains("```");
        is_inside
    };
    comments.filter(is_of_an_example).collect()
}

/// `code` with the tests of `donor` in place of its own. `None` if it is not clear where they belong.
pub fn with_tests_of(code: &str, donor: &str) -> Option<String> {
    let (own, donated) = (items_of(code)?, items_of(donor)?);
    let is_nested = |text: &str, item: &Range<usize>| text[item.clone()].starts_with([' ', '\t']);
    let nested_in = |text, items: &[Range<usize>]| items.iter().filter(|item| is_nested(text, item)).count();
    if nested_in(code, &own) != nested_in(donor, &donated) {
        return None;
    }
    let (nested, outer): (Vec<_>, Vec<_>) = donated.into_iter().partition(|item| is_nested(donor, item));
    let (mut nested, mut outer) = (nested.into_iter(), outer.into_iter());
    let mut text = String::new();
    let mut copied = 0;
    for item in own {
        text.push_str(&code[copied..item.start]);
        let replacement = if is_nested(code, &item) { nested.next() } else { outer.next() };
        text.extend(replacement.map(|item| &donor[item]));
        copied = item.end;
    }
    text.push_str(&code[copied..]);
    for item in outer {
        text.push('\n');
        text.push_str(&donor[item]);
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_literals_and_comments_end_no_test() {
        let test =
            "#[test]\nfn a<'a>() {\n    f('}', '\\'', \"\\\"}\", r#\"\"}\"#, [0; 2]); // }\n    /* } */\n}\n";
        assert_eq!(tests_in(&format!("fn f() {{}}\n{test}fn g() {{}}\n")).unwrap(), test);
        assert_eq!(tests_in("#[test]\nfn a() {"), None);
    }

    #[test]
    fn tests_move_between_versions() {
        let module = |body| format!("#[cfg(test)]\nmod tests {{\n    #[test]\n    fn a() {{ {body} }}\n}}\n");
        let (old, new) = (format!("fn old() {{}}\n{}", module(1)), format!("{}fn new() {{}}\n", module(2)));
        assert_eq!(with_tests_of(&old, &new).unwrap(), format!("fn old() {{}}\n{}", module(2)));
        assert_eq!(with_tests_of("fn old() {}\n", &new).unwrap(), format!("fn old() {{}}\n\n{}", module(2)));
        assert_eq!(with_tests_of(&old, "mod inner {\n    #[test]\n    fn a() {}\n}\n"), None);
    }
}
