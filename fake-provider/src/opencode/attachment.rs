//! A file that comes with a prompt. OpenCode takes in its content at once.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::without_nulls;

/// What an image begins with.
const SIGNATURES: [(&[u8], &str); 4] =
    [(b"\x89PNG", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif"), (b"RIFF", "image/webp")];

#[derive(Deserialize)]
pub struct Attachment {
    uri: String,
    name: Option<String>,
}

impl Attachment {
    /// As a message holds it.
    pub fn load(&self) -> Result<Value, String> {
        let (bytes, source) = match self.uri.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
            Some((_, data)) => {
                (BASE64_STANDARD.decode(data).map_err(|error| error.to_string())?, json!({"type": "inline"}))
            }
            None => {
                let path = reqwest::Url::parse(&self.uri).ok().and_then(|url| url.to_file_path().ok());
                let path = path
                    .filter(|path| path.is_file())
                    .ok_or("it is neither a `data:` URL in base64 nor a file's URL")?;
                (std::fs::read(path).map_err(|error| error.to_string())?, json!({"type": "uri", "uri": self.uri}))
            }
        };
        let mime = SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start)).map_or("text/plain", |(_, mime)| mime);
        Ok(without_nulls(
            json!({"data": BASE64_STANDARD.encode(bytes), "mime": mime, "source": source, "name": self.name}),
        ))
    }
}
