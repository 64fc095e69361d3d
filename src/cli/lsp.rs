//! `tila lsp`.

use std::io::{self, BufReader, IsTerminal};

use super::{FAILED, Status, output_failed, remark};

#[derive(clap::Args)]
pub struct Arguments {
    /// Changes nothing; some editors pass it
    #[arg(long)]
    stdio: bool,
}

/// The protocol asks for status 1 when the editor leaves without a `shutdown`.
pub fn lsp() -> Status {
    if io::stdin().is_terminal() {
        remark("This command is for an editor to start, and waits for its messages. Ctrl-D ends it.\n");
    }
    match crate::lsp::serve(BufReader::new(io::stdin()), io::stdout().lock()) {
        Ok(was_shut_down) => Ok(if was_shut_down { 0 } else { FAILED }),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(FAILED),
        Err(error) => Err(output_failed(error)),
    }
}
