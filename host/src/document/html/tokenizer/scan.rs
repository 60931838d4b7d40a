//! Searches that are inlined, because most end within a few bytes, where a call to `memchr` costs more than it saves.

use wide::u8x16;

/// The place of the first of `stops` from `at` on, or else the length.
#[inline(always)]
pub fn find<const N: usize>(bytes: &[u8], mut at: usize, stops: [u8; N]) -> usize {
    while let Some(chunk) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk) {
        let chunk = u8x16::from_array(*chunk);
        let hits = stops.iter().fold(u8x16::ZERO, |hits, stop| hits | chunk.simd_eq(u8x16::splat(*stop))).to_bitmask();
        if hits != 0 {
            return at + hits.trailing_zeros() as usize;
        }
        at += 16;
    }
    find_in_tail(bytes, at, &stops)
}

#[cold]
fn find_in_tail(bytes: &[u8], at: usize, stops: &[u8]) -> usize {
    (at..bytes.len()).find(|at| stops.contains(&bytes[*at])).unwrap_or(bytes.len())
}

#[inline(always)]
pub fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_whitespace) {
        at += 1;
    }
    at
}
