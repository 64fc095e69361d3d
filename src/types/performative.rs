//! FIPA's communicative acts, with their spellings in programs and on the wire.

macro_rules! performatives {
    ($($variant:ident $name:literal $fipa:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum Performative { $($variant,)* }

        impl Performative {
            pub const ALL: &[Performative] = &[$(Performative::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Performative::$variant => $name,)* }
            }

            pub fn fipa_name(self) -> &'static str {
                match self { $(Performative::$variant => $fipa,)* }
            }
        }
    };
}

// `Query` is Tila's own: a question that travels as code, and that every agent answers.
performatives! {
    Inform "inform" "inform",
    Request "request" "request",
    Disconfirm "disconfirm" "disconfirm",
    NotUnderstood "not_understood" "not-understood",
    AcceptProposal "accept_proposal" "accept-proposal",
    Agree "agree" "agree",
    Cancel "cancel" "cancel",
    Cfp "cfp" "cfp",
    Confirm "confirm" "confirm",
    Failure "failure" "failure",
    InformIf "inform_if" "inform-if",
    InformRef "inform_ref" "inform-ref",
    Propagate "propagate" "propagate",
    Propose "propose" "propose",
    Proxy "proxy" "proxy",
    QueryIf "query_if" "query-if",
    QueryRef "query_ref" "query-ref",
    Refuse "refuse" "refuse",
    RejectProposal "reject_proposal" "reject-proposal",
    RequestWhen "request_when" "request-when",
    RequestWhenever "request_whenever" "request-whenever",
    Subscribe "subscribe" "subscribe",
    Query "query" "query-ref",
}

impl Performative {
    pub fn named(name: &str) -> Option<Performative> {
        Performative::ALL.iter().copied().find(|performative| performative.name() == name)
    }

    pub fn from_fipa(name: &str) -> Option<Performative> {
        Performative::ALL.iter().copied().find(|it| it.fipa_name().eq_ignore_ascii_case(name))
    }

    /// Whether the sender waits for an answer, outside a conversation.
    pub fn is_answered(self) -> bool {
        matches!(self, Performative::Request | Performative::Query)
    }

    /// Whether it only makes sense as the reply to a move in a conversation.
    pub fn is_reply(self) -> bool {
        use Performative::*;
        matches!(self, AcceptProposal | RejectProposal | Agree | Refuse | Failure | Cancel)
    }

    /// Whether it says that something went wrong. Its content is then the reason.
    pub fn is_bad_news(self) -> bool {
        matches!(self, Performative::Refuse | Performative::Failure | Performative::NotUnderstood)
    }
}

/// A set of performatives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Performatives(u32);

impl Performatives {
    pub fn contains(self, performative: Performative) -> bool {
        self.0 >> performative as u32 & 1 == 1
    }
}

impl FromIterator<Performative> for Performatives {
    fn from_iter<I: IntoIterator<Item = Performative>>(performatives: I) -> Performatives {
        Performatives(performatives.into_iter().fold(0, |set, performative| set | 1 << performative as u32))
    }
}
