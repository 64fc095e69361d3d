//! The files of the library that are read only for a program that uses them, so that no other
//! program starts any slower.

pub struct Module {
    pub file: &'static str,
    pub text: &'static str,
    /// A program that holds one of these words needs the file.
    pub words: &'static [&'static str],
    /// Whether it, or a file that it needs, declares agents. They would change the run, so a prompt
    /// has the file only if its program does.
    pub starts_agents: bool,
}

impl Module {
    /// Whether only the library sees the names that it declares.
    pub fn is_internal(&self) -> bool {
        self.file.starts_with("stdlib/planning/")
    }
}

macro_rules! planning {
    ($file:literal) => {
        Module {
            file: $file,
            text: include_str!(concat!("../../", $file)),
            words: &["plan", "produces"],
            starts_agents: true,
        }
    };
}

pub const MODULES: &[Module] = &[
    Module {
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
        starts_agents: false,
    },
    Module {
        file: "stdlib/society.agent",
        text: include_str!("../../stdlib/society.agent"),
        words: &[
            "Find",
            "Delegates",
            "Advertise",
            "Unadvertise",
            "PollAbilities",
            "Regard",
            "Standing",
            "StandingOf",
            "AgentNamed",
            "RunningAgents",
            "TimeZero",
            "Facilitator",
            "NameServer",
        ],
        starts_agents: true,
    },
    Module {
        file: "stdlib/nodes.agent",
        text: include_str!("../../stdlib/nodes.agent"),
        words: &["Unreachable"],
        starts_agents: false,
    },
    planning!("stdlib/planning.agent"),
    planning!("stdlib/planning/terms.agent"),
    planning!("stdlib/planning/wishes.agent"),
    planning!("stdlib/planning/chart.agent"),
    planning!("stdlib/planning/search.agent"),
    planning!("stdlib/planning/schedule.agent"),
    planning!("stdlib/planning/reserve.agent"),
    planning!("stdlib/planning/contract.agent"),
    planning!("stdlib/planning/execute.agent"),
    planning!("stdlib/planning/explain.agent"),
];
