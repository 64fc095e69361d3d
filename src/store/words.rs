//! Puts in order matches that are all whole numbers, which need no tags.
//!
//! Where the ranges of the columns allow it, each match is packed into one word, with the columns
//! that order it in the highest bits, and the words are sorted.

use crate::plan::Projection;
use crate::value::Word;

/// Sorts the matches, keeps one of those that agree on their order, and keeps only the outputs.
pub fn sort_words(mut words: Vec<Word>, projection: &Projection) -> Vec<Word> {
    let (width, outputs) = (projection.columns.len(), projection.outputs);
    let compare = |left: &[Word], right: &[Word]| {
        projection
            .order
            .iter()
            .map(|&column| left[column] as i64)
            .cmp(projection.order.iter().map(|&column| right[column] as i64))
    };
    if words.chunks_exact(width).is_sorted_by(|left, right| compare(left, right).is_lt()) {
        let mut columns = (0..width).cycle();
        words.retain(|_| columns.next() < Some(outputs));
        return words;
    }
    let Some(fields) = fields(&words, projection) else {
        let mut matches: Vec<&[Word]> = words.chunks_exact(width).collect();
        matches.sort_unstable_by(|left, right| compare(left, right));
        matches.dedup_by(|left, right| compare(left, right).is_eq());
        return matches.into_iter().flat_map(|columns| &columns[..outputs]).copied().collect();
    };
    let count = words.len() / width;
    for index in 0..count {
        words[index] = words[index * width..][..width]
            .iter()
            .zip(&fields)
            .map(|(word, field)| word.wrapping_sub(field.least) << field.shift)
            .sum();
    }
    words.truncate(count);
    words.sort_unstable();
    // The other columns follow from those of the order.
    words.dedup();
    let count = words.len();
    words.resize(count * outputs, 0);
    for index in (0..count).rev() {
        let packed = words[index];
        for (word, field) in words[index * outputs..][..outputs].iter_mut().zip(&fields) {
            *word = (packed >> field.shift & field.mask).wrapping_add(field.least);
        }
    }
    words
}

/// Where a column lies in a packed word.
#[derive(Clone, Copy, Default)]
struct Field {
    least: Word,
    mask: Word,
    shift: u32,
}

/// `None` if the columns do not fit in one word.
fn fields(words: &[Word], projection: &Projection) -> Option<Vec<Field>> {
    let width = projection.columns.len();
    let by_weight: indexmap::IndexSet<usize> = projection.order.iter().copied().chain(0..width).collect();
    let (mut fields, mut shift) = (vec![Field::default(); width], 0);
    for &column in by_weight.iter().rev() {
        let numbers = words[column..].iter().step_by(width).map(|&word| word as i64);
        let (least, most) =
            numbers.fold((i64::MAX, i64::MIN), |(least, most), number| (least.min(number), most.max(number)));
        let bits = Word::BITS - most.abs_diff(least).leading_zeros();
        if shift + bits >= Word::BITS {
            return None;
        }
        fields[column] = Field { least: least as Word, mask: (1 << bits) - 1, shift };
        shift += bits;
    }
    Some(fields)
}
