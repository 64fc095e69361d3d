//! The cells of a table's rows, in pages. A large table grows without being copied, and so without
//! needing twice its memory.

use super::Row;
use crate::value::Value;

const ROWS_PER_PAGE: usize = 4096;

#[derive(Default)]
pub struct Cells {
    pages: Vec<Vec<Value>>,
    width: usize,
}

impl Cells {
    pub fn new(width: usize) -> Cells {
        Cells { pages: Vec::new(), width }
    }

    #[inline(always)]
    pub fn get(&self, row: Row) -> &[Value] {
        let first = row as usize % ROWS_PER_PAGE * self.width;
        &self.pages[row as usize / ROWS_PER_PAGE][first..first + self.width]
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: Row) -> &mut [Value] {
        let first = row as usize % ROWS_PER_PAGE * self.width;
        &mut self.pages[row as usize / ROWS_PER_PAGE][first..first + self.width]
    }

    /// Takes the cells of a row, which must be the next.
    #[inline]
    pub fn push(&mut self, row: Row, cells: &mut [Value]) {
        let page = row as usize / ROWS_PER_PAGE;
        if page == self.pages.len() {
            // Most tables are small, so the first page grows as it fills.
            self.pages.push(Vec::with_capacity(page.min(1) * ROWS_PER_PAGE * self.width));
        }
        self.pages[page].extend(cells.iter_mut().map(Value::take));
    }
}
