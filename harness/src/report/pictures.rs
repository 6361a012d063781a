//! Each side's pictures beside the other's, with a frame around what differs.

use std::{fs, io::Cursor, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use serde::Serialize;

use super::{Pair, words};
use crate::stage::Fingerprint;

pub const FOLDER: &str = "pictures";
/// Differences are framed in squares of this many pixels.
const TILE: usize = 12;
const FRAME: [u8; 3] = [235, 40, 150];

/// The pictures of one row that have one name.
#[derive(Serialize)]
pub struct Shown {
    pub title: String,
    pub differs: bool,
    /// One for each side, and for a pair that differs the second once more, with the frames.
    pub sides: Vec<Option<Image>>,
}

#[derive(Serialize)]
pub struct Image {
    pub caption: &'static str,
    /// In the result's folder. It ends in a fingerprint of the bytes, by which a file is known for ours and unedited.
    pub path: String,
    #[serde(skip)]
    pub bytes: Vec<u8>,
    base64: String,
}

fn ending(bytes: &[u8]) -> String {
    format!("-{:.8}.png", Fingerprint::of([bytes]))
}

pub fn is_ours(file: &Path) -> bool {
    fs::read(file).is_ok_and(|bytes| file.to_string_lossy().ends_with(&ending(&bytes)))
}

/// Those that differ come first.
pub fn of(pairs: &[Pair]) -> Vec<Shown> {
    let mut all = Vec::new();
    for Pair { row, sides, .. } in pairs {
        for name in IndexSet::<_>::from_iter(sides.iter().flatten().flat_map(|row| &row.pictures).map(|it| &it.name)) {
            let own = sides.iter().map(|side| Some((*side)?.pictures.iter().find(|it| it.name == *name)?.bytes()));
            let mut images = Vec::from_iter(own);
            let differs = images.first() != images.last();
            if let [Some(before), Some(after)] = &images[..] {
                images.extend(differs.then(|| framed(before, after)).flatten().map(Some));
            }
            let image = |(bytes, caption): (Option<Vec<u8>>, &&'static str)| {
                let stem = format!("{:.80}-{}-{name:.80}-{caption}", row.id, row.provider);
                // A result that is read back may have any text for a name.
                let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
                let path = format!("{FOLDER}/{stem}{}", ending(bytes.as_ref()?));
                bytes.map(|bytes| Image { caption, path, base64: BASE64_STANDARD.encode(&bytes), bytes })
            };
            let captions = if sides.len() > 1 { &["before", "after", "marked"][..] } else { &["page"] };
            let sides = images.into_iter().zip(captions).map(image).collect();
            all.push(Shown { title: format!("{name} in {}", words::label(row)), differs, sides });
        }
    }
    all.sort_by_key(|shown| !shown.differs);
    all
}

/// Its width, and its pixels row by row.
fn pixels(png: &[u8]) -> Option<(usize, Vec<[u8; 3]>)> {
    let mut decoder = png::Decoder::new(Cursor::new(png));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().ok()?;
    let mut bytes = vec![0; reader.output_buffer_size()?];
    let frame = reader.next_frame(&mut bytes).ok()?;
    let each = bytes[..frame.buffer_size()].chunks_exact(frame.color_type.samples());
    Some((frame.width as usize, each.map(|pixel| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3])).collect()))
}

/// The second, with a frame around each area in which the first has other pixels or none.
fn framed(before: &[u8], after: &[u8]) -> Option<Vec<u8>> {
    let ((old_width, old), (width, mut new)) = (pixels(before)?, pixels(after)?);
    let (height, across) = (new.len() / width, width.div_ceil(TILE));
    let mut tiles = vec![false; across * height.div_ceil(TILE)];
    let tile = |x: usize, y: usize| y / TILE * across + x / TILE;
    for (place, pixel) in new.iter().enumerate() {
        let (x, y) = (place % width, place / width);
        tiles[tile(x, y)] |= x >= old_width || old.get(y * old_width + x) != Some(pixel);
    }
    let differs = |x: usize, y: usize| x < width && y < height && tiles[tile(x, y)];
    for (place, pixel) in new.iter_mut().enumerate() {
        let (x, y) = (place % width, place / width);
        let around = [(x + 2, y), (x.wrapping_sub(2), y), (x, y + 2), (x, y.wrapping_sub(2))];
        if differs(x, y) && around.into_iter().any(|(x, y)| !differs(x, y)) {
            *pixel = FRAME;
        }
    }
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().ok()?.write_image_data(new.as_flattened()).ok()?;
    Some(png)
}
