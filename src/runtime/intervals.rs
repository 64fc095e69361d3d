//! A growing set of intervals that finds those around a point without looking at the others.
//!
//! It is a few sorted blocks, each more than twice the size of the next, so adding takes amortised
//! logarithmic time. Each block is an implicit search tree that knows the highest end below every node.

struct Node<T> {
    low: i64,
    high: i64,
    /// The highest end in the subtree.
    reach: i64,
    item: T,
}

pub struct Intervals<T> {
    blocks: Vec<Vec<Node<T>>>,
}

/// A subtree this small is faster to scan than to search.
const LEAF: usize = 8;

impl<T> Default for Intervals<T> {
    fn default() -> Self {
        Intervals { blocks: Vec::new() }
    }
}

impl<T> Intervals<T> {
    pub fn len(&self) -> usize {
        self.blocks.iter().map(Vec::len).sum()
    }

    /// Both ends are included.
    pub fn insert(&mut self, low: i64, high: i64, item: T) {
        let mut block = vec![Node { low, high, reach: high, item }];
        while let Some(mut larger) = self.blocks.pop_if(|last| last.len() <= 4 * LEAF.max(block.len() / 2)) {
            larger.append(&mut block);
            block = larger;
        }
        self.add_block(block);
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        let kept =
            std::mem::take(&mut self.blocks).into_iter().flatten().filter(|node| keep(&node.item)).collect();
        self.add_block(kept);
    }

    fn add_block(&mut self, mut block: Vec<Node<T>>) {
        block.sort_by_key(|node| node.low);
        set_reach(&mut block);
        self.blocks.push(block);
    }

    #[inline]
    pub fn around(&self, point: i64, visit: &mut impl FnMut(&T)) {
        self.blocks.iter().for_each(|block| search(block, point, visit));
    }
}

fn set_reach<T>(nodes: &mut [Node<T>]) -> i64 {
    let (left, rest) = nodes.split_at_mut(nodes.len() / 2);
    let Some((root, right)) = rest.split_first_mut() else { return i64::MIN };
    root.reach = root.high.max(set_reach(left)).max(set_reach(right));
    root.reach
}

fn search<T>(mut nodes: &[Node<T>], point: i64, visit: &mut impl FnMut(&T)) {
    while nodes.len() > LEAF {
        let (left, root, right) =
            (&nodes[..nodes.len() / 2], &nodes[nodes.len() / 2], &nodes[nodes.len() / 2 + 1..]);
        if root.reach < point {
            return;
        }
        if root.low > point {
            nodes = left;
            continue;
        }
        search(left, point, visit);
        if point <= root.high {
            visit(&root.item);
        }
        nodes = right;
    }
    nodes.iter().filter(|node| node.low <= point && point <= node.high).for_each(|node| visit(&node.item));
}
