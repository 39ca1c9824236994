//! Reads the files that go with a prompt.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::api::{Attachment, RpcResult, bad_params};
use crate::host::calls::Part;

const MOST_FILES: usize = 20;
/// The host's own limit for an image.
const LARGEST_FILE: usize = 20 << 20;
const LARGEST_TOTAL: usize = 50 << 20;

/// Blocks.
pub fn read(attachments: &[Attachment]) -> RpcResult<Vec<Part>> {
    if attachments.len() > MOST_FILES {
        return Err(
            bad_params(format!("`attachments` takes at most {MOST_FILES} files")).over_limit(MOST_FILES)
        );
    }
    let mut total = 0;
    let mut part = |Attachment { path }: &Attachment| {
        let refuse = |why: &str| bad_params(format!("cannot attach {path}: {why}"));
        let bytes = contents(Path::new(path)).map_err(|error| refuse(&error.to_string()))?;
        total += bytes.len();
        for (size, limit, what) in
            [(bytes.len(), LARGEST_FILE, "it is"), (total, LARGEST_TOTAL, "the total would be")]
        {
            if size > limit {
                let why = format!("{what} over {} MiB; name the file in the prompt instead", limit >> 20);
                return Err(refuse(&why).over_limit(limit));
            }
        }
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy().into();
        let data = STANDARD.encode(&bytes);
        Ok(match image_type(&bytes) {
            Some(media_type) => Part::Image { media_type: media_type.into(), name, data },
            None => Part::File { name, data },
        })
    };
    attachments.iter().map(&mut part).collect()
}

fn contents(path: &Path) -> io::Result<Vec<u8>> {
    if !path.is_absolute() {
        return Err(io::Error::other("the path must be absolute"));
    }
    // Checked before opening, which would wait for ever on a pipe.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The four kinds that the host takes as images. It refuses one whose type is misdeclared, as the
/// extension of a saved picture often would have it.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
