//! The checked form of a `protocol`: a state machine for one initiator and one participant.
//!
//! The checker, the runtime's monitor and the checker of logs all step through these tables.

use std::rc::Rc;

use super::{Performative, Type};
use crate::source::{Span, enumerate_names};

/// An index into `Protocol::states`.
pub type StateId = usize;

#[derive(Clone, Debug)]
pub struct Protocol {
    pub name: Rc<str>,
    pub span: Span,
    /// What messages carry as their `:protocol`.
    pub wire_name: Rc<str>,
    /// How many type variables the contents of its moves have.
    pub parameters: usize,
    /// By `Side`.
    pub roles: [Rc<str>; 2],
    /// `End`, and then the declared ones.
    pub states: Vec<State>,
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: Rc<str>,
    pub span: Span,
    /// Whether a conversation may stop here.
    pub is_final: bool,
    /// How long the next move may take, in microseconds.
    pub deadline: Option<i64>,
    pub moves: Vec<Move>,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub side: Side,
    pub performative: Performative,
    pub content: Type,
    pub to: StateId,
    /// Whether the runtime makes it for a side that has left the conversation.
    pub is_default: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Initiator,
    Participant,
}

/// Where a conversation stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub state: u8,
    /// Whether the initiator has cancelled in that state, and the participant has not answered.
    pub is_cancelling: bool,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Initiator, Side::Participant];

    pub fn other(self) -> Side {
        if self == Side::Initiator { Side::Participant } else { Side::Initiator }
    }
}

impl Position {
    pub const END: Position = Position::at(Protocol::END);
    pub const START: Position = Position::at(Protocol::START);

    pub const fn at(state: StateId) -> Position {
        Position { state: state as u8, is_cancelling: false }
    }

    pub fn is_over(self) -> bool {
        self == Position::END
    }
}

impl Move {
    /// Such a move is never received: it stops the participant's handler.
    pub fn cancels(&self) -> bool {
        self.performative == Performative::Cancel
    }

    /// Whether the value of the participant's handler makes this move.
    pub fn is_answer(&self) -> bool {
        (self.side, self.performative, self.to) == (Side::Participant, Performative::Inform, Protocol::END)
    }
}

impl State {
    #[inline]
    pub fn find(&self, side: Side, performative: Performative) -> Option<&Move> {
        self.moves.iter().find(|it| it.side == side && it.performative == performative)
    }

    /// What one side can say here that the other can receive.
    pub fn moves_of(&self, side: Side) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(move |it| it.side == side && !it.cancels())
    }

    #[inline]
    pub fn is_turn_of(&self, side: Side) -> bool {
        self.moves_of(side).next().is_some()
    }

    #[inline]
    pub fn default_of(&self, side: Side) -> Option<&Move> {
        self.moves.iter().find(|it| it.side == side && it.is_default)
    }

    /// Whether the conversation is stuck until that side itself says something.
    pub fn is_owed_by(&self, side: Side) -> bool {
        !self.is_final && !self.is_turn_of(side.other()) && self.default_of(side).is_none()
    }
}

impl Protocol {
    pub const END: StateId = 0;
    pub const START: StateId = 1;
    /// A set of states is one word.
    pub const MAX_STATES: usize = 63;

    #[inline]
    pub fn state(&self, at: Position) -> &State {
        &self.states[usize::from(at.state)]
    }

    pub fn role(&self, side: Side) -> &str {
        &self.roles[side as usize]
    }

    /// Where a message leads, or `None` if it is not allowed. Beside the declared moves, either side may
    /// end a conversation with `not_understood`, and the initiator may cancel it. The participant
    /// may answer that with `inform`, or with `failure` if the conversation must go on.
    #[inline]
    pub fn step(&self, at: Position, side: Side, performative: Performative) -> Option<Position> {
        if let Some(declared) = self.state(at).find(side, performative).filter(|_| !at.is_cancelling) {
            return Some(Position::at(declared.to));
        }
        match (side, performative, at.is_cancelling) {
            _ if at == Position::START || at.is_over() => None,
            (_, Performative::NotUnderstood, _) | (Side::Participant, Performative::Inform, true) => {
                Some(Position::END)
            }
            (Side::Initiator, Performative::Cancel, false) => Some(Position { is_cancelling: true, ..at }),
            (Side::Participant, Performative::Failure, true) => Some(Position { is_cancelling: false, ..at }),
            _ => None,
        }
    }

    /// What may come next, leaving out the `not_understood` and the `cancel` that always may.
    pub fn allowed(&self, at: Position) -> impl Iterator<Item = (Side, Performative)> {
        let declared = self.state(at).moves.iter().filter(move |_| !at.is_cancelling);
        let answers = [Performative::Inform, Performative::Failure].map(|it| (Side::Participant, it));
        declared
            .map(|it| (it.side, it.performative))
            .chain(answers.into_iter().filter(move |_| at.is_cancelling))
    }

    /// Whether a conversation that goes no further is complete. A `cancel` needs no answer.
    pub fn may_stop(&self, at: Position) -> bool {
        at.is_cancelling || self.state(at).is_final
    }

    pub fn openings(&self) -> &[Move] {
        self.states.get(Protocol::START).map_or(&[], |start| &start.moves)
    }

    /// The moves after the opening. Among them, a side's performative has one type of content.
    pub fn later_moves(&self) -> impl Iterator<Item = &Move> {
        self.states.iter().skip(Protocol::START + 1).flat_map(|state| &state.moves)
    }

    /// Such as "in the state `Bid`, the `Initiator` may send `accept_proposal` or `reject_proposal`".
    pub fn describe(&self, at: Position) -> String {
        let of_side = |side| {
            let own = self.allowed(at).filter(|it| it.0 == side);
            let own = enumerate_names(own.map(|(_, performative)| performative.name()), "or");
            (!own.is_empty()).then(|| format!("the `{}` may send {own}", self.role(side)))
        };
        match Side::BOTH.into_iter().filter_map(of_side).collect::<Vec<_>>().join(", and ") {
            options if options.is_empty() => "the conversation is over".into(),
            options => format!("in the state `{}`, {options}", self.state(at).name),
        }
    }
}
