//! Carries a failure outwards to the catch that takes it.

use std::rc::Rc;

use super::Vm;
use crate::bytecode::Program;
use crate::ir::{Arithmetic, Catches};
use crate::types::{CodeId, Repr};
use crate::value::{FailureKind, Fault, Value};

/// The most calls that a failure remembers.
const TRACE_LENGTH: usize = 24;

impl Vm {
    /// Fails the instruction that the VM stopped at. Gives the failure back if no catch takes it
    /// before the call that `enter` made; that call's frames are then gone.
    #[cold]
    pub fn raise(&mut self, program: &Program, mut fault: Fault) -> Result<(), Fault> {
        fault.span.get_or_insert(self.span(program));
        loop {
            let site = program.sites[self.at.next as usize - 1];
            let mut around =
                std::iter::successors(site.catch.map(|it| program.catches[it as usize]), |catch| {
                    catch.outer.map(|it| program.catches[it as usize])
                });
            let taken = around.find(|catch| match catch.catches {
                Catches::Expected => fault.kind.is_expected(),
                Catches::Failures => !fault.kind.is_signal(),
                Catches::Everything => true,
            });
            let registers = &mut self.values[self.at.values as usize..];
            if let Some(catch) = taken {
                if let Some(register) = catch.failure {
                    registers[register as usize] = Value::Failure(Rc::from(fault));
                }
                self.at.next = catch.target.0;
                return Ok(());
            }
            self.leave_frame(program, site.function);
            if self.has_halted() {
                return Err(fault);
            }
            let call = self.span(program);
            if fault.trace.len() < TRACE_LENGTH && fault.trace.last() != Some(&call) {
                fault.trace.push(call);
            }
        }
    }

    /// Like `raise`, where the fuel ran out: it fails the instruction that was to come next.
    pub fn interrupt(&mut self, program: &Program, fault: Fault) -> Result<(), Fault> {
        self.at.next += 1;
        self.raise(program, fault)
    }

    /// Ends a call that has run out of fuel. No catch within it may take the failure and carry on.
    #[cold]
    pub fn abandon(&mut self, program: &Program, mut fault: Fault) -> Fault {
        fault.span = Some(program.sites[self.at.next as usize].span);
        while !self.has_halted() {
            self.leave_frame(program, program.sites[self.at.next as usize].function);
        }
        fault
    }

    fn leave_frame(&mut self, program: &Program, function: CodeId) {
        self.values[self.at.values as usize..][..program.functions[function].values as usize]
            .fill(Value::None);
        self.at = self.frames.pop().map_or(self.at, |frame| frame.caller);
    }

    /// Whether control is back at the call that `enter` made.
    fn has_halted(&self) -> bool {
        self.at.next <= Repr::Boxed as u32
    }
}

#[cold]
pub fn arithmetic_fault(arithmetic: Arithmetic, left: i64, right: i64) -> Fault {
    let symbol = ["+", "-", "*", "/", "%", "+", "-", "*", "/"][arithmetic as usize];
    FailureKind::Arithmetic.because(match right {
        0 => "division by zero".into(),
        _ => format!("overflow in {left} {symbol} {right}"),
    })
}
