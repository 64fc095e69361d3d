//! Shrinks a failing list by taking out ever smaller stretches of it, as in Zeller's delta debugging.

/// `fails` gives `None` for a list that does not fail, and otherwise the part of it that made a difference.
pub fn shrink<T: Clone>(mut items: Vec<T>, mut fails: impl FnMut(Vec<T>) -> Option<Vec<T>>) -> Vec<T> {
    let mut stretch = items.len();
    while !items.is_empty() {
        let (before, mut start) = (items.len(), 0);
        while start < items.len() {
            let end = items.len().min(start + stretch);
            match fails([&items[..start], &items[end..]].concat()) {
                Some(fewer) => items = fewer,
                None => start = end,
            }
        }
        if stretch == 1 && items.len() == before {
            break;
        }
        stretch = stretch.min(items.len()).div_ceil(2);
    }
    items
}
