//! Text as it really arrives: saved by Notepad, cut in mid-emoji, or bound for a terminal.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
#[error("is not valid {0} text; save or send it as UTF-8")]
pub struct NotText(&'static str);

/// Reads UTF-8, or the encoding that a byte-order mark names.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text),
        (_, encoding, _) => Err(NotText(encoding.name())),
    }
}

/// Parses JSON from JavaScript, which writes half an emoji as an escape that serde refuses.
pub fn parse_json<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(&replace_lone_surrogates(json))
}

/// Parses JSON that a person wrote. An error names what they cannot see or would not suspect, and its line.
pub fn parse_written_json<T: DeserializeOwned>(json: &str) -> Result<T, JsonMistake> {
    parse_json(json).map_err(|error| {
        let line = json.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let rest = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
        let cause = match rest.chars().next().filter(|_| error.is_syntax()) {
            Some('/' | '#') => Some("JSON allows no comments".to_owned()),
            Some('\'') => Some("JSON takes double quotes, not single ones".to_owned()),
            Some(found) => lookalike(found),
            None => None,
        };
        let message = match cause {
            Some(cause) => format!("{cause}, at line {} column {}", error.line(), error.column()),
            None => error.to_string(),
        };
        JsonMistake { line: error.line(), message }
    })
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct JsonMistake {
    pub line: usize,
    message: String,
}

/// What to say of a character that a web page, a word processor or an input method puts in place of a plain one.
pub fn lookalike(found: char) -> Option<String> {
    let (name, plain) = match found {
        '\u{a0}' | '\u{202f}' => ("a no-break space", "a plain space"),
        '\u{200b}' | '\u{feff}' => ("an invisible character", "nothing"),
        '“' | '”' | '‘' | '’' => ("a typographic quote", "a straight one"),
        '\u{ff01}'..='\u{ff5e}' => ("a full-width character", "the ASCII one"),
        _ if found.is_whitespace() && !found.is_ascii() => ("an unusual space", "a plain space"),
        _ => return None,
    };
    Some(format!("there is {name} (U+{:04X}) where {plain} belongs", u32::from(found)))
}

/// For JSON that the bridge wrote, which can hold a value that was parsed at the limit of nesting.
pub fn parse_own_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}

pub fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\u0000".len();
    let unit_at = |at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut next = 0;
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + ESCAPE), Some(0xDC00..=0xDFFF)) => {
                next = at + 2 * ESCAPE;
            }
            Some(0xD800..=0xDFFF) => mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

/// The start of `text`, at most `limit` characters long.
pub fn first_chars(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// At most `limit` characters of `text`, with each run of whitespace as one space.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    words.skip(1).take(limit).collect::<String>().trim_end().into()
}

/// Shows control characters instead of letting a terminal obey them.
pub fn inert(text: &str) -> String {
    text.replace("\r\n", "\n")
        .chars()
        .map(|c| match c {
            '\n' | '\t' => c,
            // U+2400 onwards are the pictures of the C0 controls.
            '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or('\u{fffd}'),
            _ if c.is_control() => '\u{fffd}',
            _ => c,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn byte_order_marks_choose_the_encoding() {
        assert_eq!(decode(b"\xef\xbb\xbfhi").unwrap(), "hi");
        assert_eq!(decode(b"\xff\xfe\x60\x4f").unwrap(), "你");
        assert_eq!(decode(b"\xfe\xff\x4f\x60").unwrap(), "你");
    }

    #[test]
    fn bytes_that_are_not_text_name_the_encoding() {
        for gbk_or_unmarked_utf16 in [&b"\xc4\xe3\xba\xc3"[..], b"h\0i\0"] {
            assert!(decode(gbk_or_unmarked_utf16).unwrap_err().to_string().contains("UTF-8"));
        }
    }

    #[test]
    fn an_escaped_backslash_starts_no_escape() {
        assert_eq!(parse_json::<String>(r#""\\ud83d\ud83d""#).unwrap(), "\\ud83d\u{fffd}");
    }

    #[test]
    fn a_mistake_in_json_is_named_with_its_line() {
        for (json, cause) in [
            ("{\n// why\n}", "JSON allows no comments, at line 2"),
            ("{\n\n\"é\":\u{a0}1}", "a no-break space (U+00A0) where a plain space belongs, at line 3"),
            ("{“a”: 1}", "a typographic quote"),
            ("[1，2]", "a full-width character"),
            ("[1,\n]", "trailing comma at line 2"),
        ] {
            let mistake = parse_written_json::<serde_json::Value>(json).unwrap_err().to_string();
            assert!(mistake.contains(cause), "{mistake}");
        }
    }

    #[test]
    fn terminal_escapes_become_pictures() {
        assert_eq!(inert("a\x1b[2J\r\n\u{9b}b\rc"), "a␛[2J\n\u{fffd}b␍c");
    }

    proptest! {
        #[test]
        fn any_utf16_reads_as_javascript_would_mend_it(
            units in prop::collection::vec(prop_oneof![0xD7FE_u16..0xE002, any::<u16>()], 0..12)
        ) {
            let escapes: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let parsed: String = parse_json(&format!("\"{escapes}\"")).unwrap();
            prop_assert_eq!(parsed, String::from_utf16_lossy(&units));
        }
    }
}
