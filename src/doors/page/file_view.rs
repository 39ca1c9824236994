//! What has become of one file, as data that the page words: its lines, its picture, and what neither shows.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::as_person::AsPerson;
use super::line_diff::{self, LineEnds, Window};
use super::off_thread::off_thread;
use crate::api::RpcResult;
use crate::checkouts::{FileRequest, Side, Sides};

const LARGEST_PICTURE: usize = 4 << 20;
/// Not SVG, which is text, and can hold more than its picture shows.
const PICTURES: [(&str, &str); 7] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("bmp", "image/bmp"),
    ("ico", "image/x-icon"),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    task_id: String,
    #[serde(flatten)]
    file: FileRequest,
    #[serde(flatten)]
    wanted: line_diff::Wanted,
}

#[derive(Serialize)]
pub struct FileView {
    old: Option<About>,
    new: Option<About>,
    #[serde(flatten)]
    lines: Window,
}

/// One version of the file.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct About {
    size: u64,
    form: Form,
    is_executable: bool,
    line_ends: Option<LineEnds>,
    /// A `data:` URL.
    picture: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Form {
    Utf8,
    Utf8WithMark,
    Utf16,
    /// Text in an encoding that it does not name, such as GBK.
    OtherText,
    Link,
    Binary,
    TooLarge,
}

pub async fn read(person: &AsPerson, Request { task_id, file, wanted }: Request) -> RpcResult<FileView> {
    let path = file.path.clone();
    let sides = person.service.sides(&person.caller, &task_id, file).await?;
    off_thread(move || Ok(view(&path, &sides, &wanted))).await
}

fn view(path: &str, Sides { old, new }: &Sides, wanted: &line_diff::Wanted) -> FileView {
    let [(old, old_text), (new, new_text)] = [old, new].map(|side| match side {
        Some(side) => {
            let (about, text) = describe(path, side);
            (Some(about), text)
        }
        None => (None, Cow::default()),
    });
    // Beside a version that cannot be read, every line of the other would look added or deleted.
    let is_too_large = old.iter().chain(&new).any(|about| about.form == Form::TooLarge);
    let lines =
        if is_too_large { Window::default() } else { line_diff::compare(&old_text, &new_text, wanted) };
    FileView { old, new, lines }
}

/// With its text, which is empty if it has none.
fn describe<'a>(path: &str, side: &'a Side) -> (About, Cow<'a, [u8]>) {
    let (form, text) = match side.bytes.as_deref() {
        None => (Form::TooLarge, Cow::default()),
        Some(target) if side.is_link => (Form::Link, target.into()),
        Some(bytes) => text_of(bytes),
    };
    let about = About {
        size: side.size,
        form,
        is_executable: side.is_executable,
        line_ends: LineEnds::of(&text),
        picture: if form == Form::Binary { picture(path, side) } else { None },
    };
    (about, text)
}

/// Bytes in an unknown encoding stay as they are, so that two lines that differ never compare as equal.
fn text_of(bytes: &[u8]) -> (Form, Cow<'_, [u8]>) {
    match (crate::text::decode(bytes), encoding_rs::Encoding::for_bom(bytes)) {
        (Ok(_), None) => (Form::Utf8, bytes.into()),
        (Ok(text), Some((encoding, _))) => {
            let form = if encoding == encoding_rs::UTF_8 { Form::Utf8WithMark } else { Form::Utf16 };
            (form, text.into_owned().into_bytes().into())
        }
        (Err(_), _) if bytes.contains(&0) => (Form::Binary, Cow::default()),
        (Err(_), _) => (Form::OtherText, bytes.into()),
    }
}

fn picture(path: &str, side: &Side) -> Option<String> {
    let bytes = side.bytes.as_ref().filter(|bytes| bytes.len() <= LARGEST_PICTURE)?;
    let (_, extension) = path.rsplit_once('.')?;
    let (_, media_type) = PICTURES.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known))?;
    Some(format!("data:{media_type};base64,{}", STANDARD.encode(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_as_it_was_saved() {
        let saved: [(&[u8], Form, &[u8]); 5] = [
            (b"a\n", Form::Utf8, b"a\n"),
            (b"\xef\xbb\xbfa\n", Form::Utf8WithMark, b"a\n"),
            (b"\xff\xfea\0\n\0", Form::Utf16, b"a\n"),
            (b"\xd6\xd0\xce\xc4\n", Form::OtherText, b"\xd6\xd0\xce\xc4\n"),
            (b"\x89PNG\0", Form::Binary, b""),
        ];
        for (bytes, form, text) in saved {
            assert_eq!(text_of(bytes), (form, text.into()));
        }
    }
}
