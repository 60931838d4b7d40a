//! Turns the names of tags and attributes into atoms. A page uses few names many times, and making an atom can take
//! a SipHash and a global lock, so the latest are remembered by their bytes.

use std::ops::Range;

use html5ever::LocalName;

const SLOT_BITS: u32 = 8;
/// For each length, the bytes of a key past the name. They are set to 0xFF, which UTF-8 never has.
const MASKS: [u128; 16] = {
    let (mut masks, mut length) = ([0; 16], 0);
    while length < masks.len() {
        masks[length] = u128::MAX << (8 * length);
        length += 1;
    }
    masks
};

pub struct Names([Option<([u64; 2], LocalName)>; 1 << SLOT_BITS]);

impl Default for Names {
    fn default() -> Self {
        Self([const { None }; _])
    }
}

impl Names {
    #[inline(always)]
    pub fn get(&mut self, text: &str, name: Range<usize>) -> LocalName {
        let (Some(bytes), Some(mask)) = (text.as_bytes()[name.start..].first_chunk(), MASKS.get(name.end - name.start))
        else {
            return intern(&text[name]);
        };
        let key = u128::from_le_bytes(*bytes) | mask;
        let key = [key as u64, (key >> 64) as u64];
        let hash = (key[0] ^ key[1].rotate_left(5)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        match &mut self.0[(hash >> (64 - SLOT_BITS)) as usize] {
            Some((known, atom)) if *known == key => atom.clone(),
            slot => slot.insert((key, intern(&text[name]))).1.clone(),
        }
    }
}

#[cold]
fn intern(name: &str) -> LocalName {
    if name.bytes().any(|byte| byte == 0 || byte.is_ascii_uppercase()) {
        name.to_ascii_lowercase().replace('\0', "\u{fffd}").into()
    } else {
        name.into()
    }
}
