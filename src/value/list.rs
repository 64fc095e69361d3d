//! Lists. With one owner a list is a vector that grows at both ends. When it is shared, `Cons`
//! and `Tail` stay constant-time by pointing at it instead of copying it.

use std::ops::Range;
use std::rc::Rc;

use super::{Value, Word, deeper};

#[derive(Debug)]
pub enum List {
    /// `items[start..]`. The room before `start` is for `Cons`.
    Flat { items: Vec<Value>, start: usize },
    /// A flat list without its first `skip` items.
    Rest { whole: Rc<List>, skip: usize },
    /// The untagged matches of a query, which only the loop over them ever sees.
    Words(Vec<Word>),
    /// `tail` is `None` only while the cell is dropped.
    Cell { head: Value, tail: Option<Rc<List>>, length: usize },
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> List {
        List::Flat { items, start: 0 }
    }
}

impl Drop for List {
    fn drop(&mut self) {
        deeper(|| match self {
            List::Flat { items, .. } => items.drain(..).for_each(Value::discard),
            List::Rest { .. } | List::Words(_) => {}
            List::Cell { head, tail, .. } => {
                head.take();
                let mut next = tail.take();
                while let Some(List::Cell { tail, .. }) = next.as_mut().and_then(Rc::get_mut) {
                    next = tail.take();
                }
            }
        });
    }
}

impl List {
    /// `None` if the list is made of cells.
    #[inline(always)]
    pub fn as_slice(&self) -> Option<&[Value]> {
        let (list, skip) = match self {
            List::Rest { whole, skip } => (&**whole, *skip),
            list => (list, 0),
        };
        match list {
            List::Flat { items, start } => items.get(start + skip..),
            _ => None,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        match self {
            List::Cell { length, .. } => *length,
            List::Words(words) => words.len(),
            list => list.as_slice().map_or(0, <[Value]>::len),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&Value> {
        match self.as_slice() {
            Some(items) => items.get(index),
            None => self.iter().nth(index),
        }
    }

    /// An item's word.
    #[inline(always)]
    pub fn word(&self, index: usize) -> Option<Word> {
        match self {
            List::Flat { items, start } => items.get(start.checked_add(index)?).map(Value::word),
            List::Words(words) => words.get(index).copied(),
            _ => self.get(index).map(Value::word),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        let parts = std::iter::successors(Some(self), |list| match list {
            List::Cell { tail, .. } => tail.as_deref(),
            _ => None,
        });
        parts.flat_map(|part| match part {
            List::Cell { head, .. } => std::slice::from_ref(head),
            flat => flat.as_slice().unwrap_or_default(),
        })
    }

    /// The vector behind a list and where the list starts in it. Copies unless there is one owner.
    #[inline]
    pub fn edit(list: &mut Rc<List>) -> (&mut Vec<Value>, &mut usize) {
        if !matches!(Rc::get_mut(list), Some(List::Flat { .. })) {
            let mut items = Vec::with_capacity(list.len() + 1);
            items.extend(list.iter().cloned());
            *list = Rc::new(items.into());
        }
        match Rc::get_mut(list) {
            Some(List::Flat { items, start }) => (items, start),
            _ => unreachable!("the list was just made flat and unshared"),
        }
    }

    pub fn cons(head: Value, mut list: Rc<List>) -> Rc<List> {
        /// Copying a list this short is cheaper than a cell, and keeps what is built on it flat.
        const SHORT: usize = 4;
        if list.len() > SHORT && !matches!(Rc::get_mut(&mut list), Some(List::Flat { .. })) {
            return Rc::new(List::Cell { head, length: list.len() + 1, tail: Some(list) });
        }
        let (items, start) = List::edit(&mut list);
        if *start == 0 {
            *start = items.len().max(SHORT);
            items.splice(0..0, std::iter::repeat_n(Value::None, *start));
        }
        *start -= 1;
        items[*start] = head;
        list
    }

    /// The list must not be empty.
    pub fn tail(list: Rc<List>) -> Rc<List> {
        List::skip(list, 1)
    }

    /// Without its first `count` items, which it must have.
    #[inline]
    fn skip(mut list: Rc<List>, mut count: usize) -> Rc<List> {
        if let Some(List::Flat { items, start }) = Rc::get_mut(&mut list) {
            items[*start..][..count].iter_mut().for_each(|item| drop(item.take()));
            *start += count;
            // A list used as a queue would otherwise grow for ever.
            if *start > 64 && *start > 3 * (items.len() - *start) {
                items.drain(..std::mem::take(start));
            }
            return list;
        }
        while let (List::Cell { tail: Some(tail), .. }, 1..) = (&*list, count) {
            (list, count) = (tail.clone(), count - 1);
        }
        match &*list {
            _ if count == 0 => list,
            List::Rest { whole, skip } => Rc::new(List::Rest { whole: whole.clone(), skip: skip + count }),
            _ => Rc::new(List::Rest { whole: list, skip: count }),
        }
    }

    /// The items in a range, which must lie within the list. Cutting a little off costs only that, unless it
    /// is the end of a shared list.
    pub fn slice(mut list: Rc<List>, Range { start: first, end }: Range<usize>) -> Rc<List> {
        let length = list.len();
        // A small part is copied, so that it does not hold on to the memory of the whole.
        if 2 * (end - first) >= length {
            if let Some(List::Flat { items, start }) = Rc::get_mut(&mut list) {
                items.truncate(*start + end);
            }
            if list.len() == end {
                return List::skip(list, first);
            }
        }
        Rc::new(match list.as_slice() {
            Some(items) => items[first..end].to_vec().into(),
            None => list.iter().take(end).skip(first).cloned().collect::<Vec<_>>().into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(range: Range<i64>) -> Rc<List> {
        Rc::new(range.map(Value::int).collect::<Vec<_>>().into())
    }

    #[test]
    fn a_slice_is_the_same_however_the_list_is_held() {
        let shared = numbers(0..9);
        let forms: [&dyn Fn() -> Rc<List>; 4] =
            [&|| numbers(0..9), &|| shared.clone(), &|| List::tail(numbers(-1..9)), &|| {
                List::cons(Value::int(0), List::cons(Value::int(1), List::skip(shared.clone(), 2)))
            }];
        for (first, end) in (0..=9).flat_map(|end| (0..=end).map(move |first| (first, end))) {
            for form in forms {
                let slice = List::slice(form(), first..end);
                assert_eq!(slice.len(), end - first);
                assert!(slice.iter().map(|item| item.as_int() as usize).eq(first..end), "{first}..{end}");
            }
        }
        assert_eq!(shared.len(), 9);
    }

    #[test]
    fn cutting_a_little_off_copies_nothing() {
        let list = numbers(0..100);
        let (second, third) =
            (&raw const list.as_slice().unwrap()[1], &raw const list.as_slice().unwrap()[2]);
        let inner = List::slice(list, 1..99);
        assert_eq!(inner.as_slice().unwrap().as_ptr(), second);
        assert_eq!(List::slice(inner.clone(), 1..98).as_slice().unwrap().as_ptr(), third);
    }
}
