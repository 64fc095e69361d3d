//! The functions that the checker itself gives a meaning, and that so have no declaration to show.

use super::{Category, Description};

pub struct BuiltInFunction {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub result: &'static str,
}

const fn function(
    name: &'static str,
    parameters: &'static [&'static str],
    result: &'static str,
) -> BuiltInFunction {
    BuiltInFunction { name, parameters, result }
}

const CLASS: &[&str] = &["class: (Bool a)"];

pub const FUNCTIONS: &[BuiltInFunction] = &[
    function("ForAll", CLASS, "Bool"),
    function("Exist", CLASS, "Bool"),
    function("Sing", CLASS, "a"),
    function("AnyOf", CLASS, "a"),
    function("AllOf", CLASS, "Set(a)"),
    function("Every", CLASS, "(Bool (Bool a))"),
    function("Some", CLASS, "(Bool (Bool a))"),
    function("No", CLASS, "(Bool (Bool a))"),
    function("If", &["test: Bool", "then: a", "otherwise: a"], "a"),
    function("FailureOf", &["attempt: a"], "Failure"),
    function("cfp", &["agents: List(Agent)", "call: a"], "List(Conversation(ContractNet(a, b, c)))"),
    function("proposals", &["talks: List(Conversation(p))"], "List(Bid(p))"),
    function("refusals", &["talks: List(Conversation(p))"], "List((Agent, Text))"),
];

impl BuiltInFunction {
    pub fn named(name: &str) -> Option<&'static BuiltInFunction> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub fn description(&self) -> Description {
        let (names, types): (Vec<&str>, Vec<&str>) =
            self.parameters.iter().filter_map(|it| it.split_once(": ")).unzip();
        Description {
            category: Category::Function,
            heading: format!("{}({}) -> {}", self.name, self.parameters.join(", "), self.result),
            parameters: names
                .into_iter()
                .zip(self.parameters)
                .map(|(name, &text)| (name.into(), text.into()))
                .collect(),
            til: Some(format!("({} {})", self.result, types.join(" "))),
            letters: None,
        }
    }
}
