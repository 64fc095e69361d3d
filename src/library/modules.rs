//! The files of the library that are read only for a program that uses them, so that no other
//! program starts any slower.

pub struct Module {
    pub file: &'static str,
    pub text: &'static str,
    /// A program that holds one of these words needs the file.
    pub words: &'static [&'static str],
}

pub const MODULES: &[Module] = &[Module {
    file: "stdlib/protocols.agent",
    text: include_str!("../../stdlib/protocols.agent"),
    words: &[
        "cfp",
        "propose",
        "subscribe",
        "query_if",
        "query_ref",
        "Request",
        "Query",
        "Subscribe",
        "Propose",
        "ContractNet",
        "IteratedContractNet",
        "EnglishAuction",
        "DutchAuction",
        "SealedBidAuction",
        "Sale",
    ],
}];
