//! How the accounts of two nodes become one.

use tila::runtime::sighting::{Reach, Seen, Sighting, Tagged};
use tila::types::{AgentId, KindId, Performative};
use tila::view::{Crossings, Journal};

/// Agent 0 is on node 0, and calls on the agents 1 and 2 of node 1. Every merging of the two accounts is tried.
#[test]
fn a_call_to_many_is_one_conversation_in_causal_order_whoever_tells_first() {
    use Performative::{Cfp, Propose};
    let moves = [(0, 1, Cfp), (0, 2, Cfp), (1, 0, Propose), (2, 0, Propose)];
    for order in (0u8..=255).filter(|order| order.count_ones() == 4) {
        let (mut crossings, mut journal, mut told) = (Crossings::default(), Journal::default(), [0; 2]);
        (0..3).for_each(|_| journal.add_agent(String::new(), KindId::MAIN, "".into(), false));
        for node in (0..8).map(|turn| usize::from(order >> turn & 1)) {
            let (sender, receiver, performative) = moves[told[node]];
            told[node] += 1;
            let bidder = sender + receiver;
            let seen = Seen::Message {
                receiver: AgentId(receiver),
                performative,
                content: "".into(),
                conversation: Some((if node == 0 { 1 } else { 100 + u64::from(bidder) }, "".into())),
                reach: Reach::Across(Some(Tagged {
                    tag: bidder.to_string().into(),
                    is_initiator: node == 0,
                })),
            };
            crossings.add(node, Sighting { agent: AgentId(sender), time: 0, seen }, &mut journal);
        }
        let shown = journal.messages.iter().map(|it| (it.sender.0, it.receiver.0, it.performative));
        assert!(shown.eq(moves) && journal.messages.iter().all(|it| it.conversation == 1), "{order:b}");
        let conversations =
            journal.conversations.iter().map(|(number, it)| (*number, it.first, it.last, it.messages));
        assert_eq!(Vec::from_iter(conversations), [(1, 0, 3, 4)], "{order:b}");
    }
}
