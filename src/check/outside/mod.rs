//! What reaches other programs and files of data. Only the run looks at either.

mod binding;
mod transfer;
