//! Tasks as the task planner sees them: what they consume and produce, and the `plan` expression.

mod clues;
pub(super) mod planning;
mod production;
