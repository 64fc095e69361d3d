//! The stable codes of diagnostics. `spec/errors.md` explains each one.

macro_rules! codes {
    ($($name:ident = $id:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Code { $($name,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            /// `E` starts the code of an error and `W` that of a warning.
            pub fn id(self) -> &'static str {
                match self { $(Code::$name => $id,)* }
            }
        }
    };
}

codes! {
    BadToken = "E0101",
    UnexpectedToken = "E0102",
    UnbalancedBracket = "E0103",
    Unreadable = "E0104",
    TooLarge = "E0105",
    UnknownName = "E0201",
    Duplicate = "E0202",
    UnknownSlot = "E0203",
    SilentCapture = "E0204",
    Misplaced = "E0205",
    NotAssignable = "E0206",
    BadDeclaration = "E0207",
    Mismatch = "E0301",
    WrongArguments = "E0302",
    Inexhaustive = "E0303",
    UnknownType = "E0304",
    OutOfRange = "E0305",
    NotData = "E0306",
    UnusedValue = "E0307",
    ForbiddenEffect = "E0401",
    NegationCycle = "E0402",
    NoRange = "E0403",
    NotHandled = "E0501",
    MissingReply = "E0502",
    UnfilledRole = "E0503",
    Unreachable = "W0601",
    StrayVariable = "W0602",
    NeverMatches = "W0603",
    StaleFilter = "W0604",
    UnhandledFailure = "E0901",
    BugInCondition = "E0902",
    Deadlock = "E0903",
    Runaway = "E0904",
    NotUnderstood = "W0905",
    BadBinding = "E1901",
    ToolMisfit = "E1902",
    ProcessDown = "W1903",
    NoInput = "E1904",
    SkippedLine = "W1905",
    BadSchema = "E1906",
    MalformedOntology = "E1001",
    OtherSyntax = "E1002",
    OntologyTooLarge = "E1003",
    MissingContext = "E1004",
    MissingImport = "W1005",
    UndeclaredTerm = "W1006",
    UnknownBuiltIn = "W1007",
    WrongSort = "W1008",
    HierarchyCycle = "W1009",
    NoTriples = "W1010",
    ShapeViolation = "E1201",
    ShapeAdvice = "W1202",
    IllFormedShape = "E1203",
    UncheckedConstraint = "W1204",
    IdleShape = "W1205",
    Unsatisfiable = "E1101",
    Contradiction = "E1102",
    UncheckedAxioms = "W1103",
    BadZeus = "E1301",
    NeverFits = "E1302",
    EmptyRange = "E1303",
    LeftOut = "W1304",
    ClashingDefaults = "W1305",
    NotResource = "E1601",
    BadProduction = "E1602",
    BadSummary = "E1603",
    IdleRule = "W1306",
    BadProtocol = "E1401",
    IllegalMove = "E1402",
    UnhandledMove = "E1403",
    MissingMove = "E1404",
    BadTest = "E2201",
    NotAsExpected = "E2202",
    BrokenInvariant = "E2203",
    NoStub = "E2204",
    UnfinishedTest = "E2205",
    CrossesBorder = "E1501",
    MalformedContent = "E1801",
    UnfitContent = "E1802",
    UnusualContent = "W1803",
    MalformedMessage = "E1701",
    NotFipa = "E1702",
    DoubtfulMessage = "W1703",
    LostInConversion = "W1704",
    AgainstProtocol = "E1705",
    DoubtfulMove = "W1706",
    Unfinished = "W1707",
    UnknownProtocol = "W1708",
    BadTransfer = "E2101",
    NotLoaded = "E2102",
    RefusedArrival = "W2301",
    NotFormatted = "E2501",
}

impl Code {
    pub fn from_id(id: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.id().eq_ignore_ascii_case(id))
    }

    /// The section of the manual on this code.
    pub fn explanation(self) -> Option<&'static str> {
        let mut sections = include_str!("../../spec/errors.md").split("\n## ");
        sections.find(|section| section.starts_with(self.id())).map(str::trim_end)
    }
}
