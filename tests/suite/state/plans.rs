//! What becomes of a plan's goods when the run is cut short.

use super::runs;

const SMITHY: &str = r#"
    concept Ore { key lump: Int }
    concept Bar { key lump: Int }
    concept Tool { key lump: Int }
    agent Mine {
      after 0s { assert Ore(1); assert Ore(2) }
      task Sell consumes ore: Ore produces Ore takes 1s { sleep 1s; ore }
    }
    agent Smith {
      task Smelt consumes ore: Ore produces Bar takes 2s { sleep 2s; Bar(ore.lump) }
      task Forge consumes bar: Bar produces Tool takes 4s { sleep 4s; Tool(bar.lump) }
      after 1s {
        let tools = plan 2 * Tool
        sleep 1s
        Println(Sort(tools.execute()))
        Println(([ore for ore: Ore], [bar for bar: Bar], Mine.query([it for Reserved(_, _, it)])))
        Println(Mine.query([ore for ore: Ore]))
      }
    }"#;

/// The cuts fall while bids are held, and in each sale and each task.
#[test]
fn goods_are_neither_lost_nor_doubled_wherever_a_plan_is_cut() {
    for seconds in [1, 2, 3, 4, 6, 8, 12] {
        let cut = format!("--until {seconds}500ms");
        runs(SMITHY, &[(&cut, ""), ("", "[Tool(lump: 1), Tool(lump: 2)]\n([], [], [])\n[]\n")]);
    }
}
