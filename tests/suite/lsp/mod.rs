//! `tila lsp`, driven over its stdin and stdout as an editor would.

mod completion;
mod diagnostics;
mod editor;
mod fixes;
mod highlighting;
mod names;
mod neovim;
mod protocol;
mod rename;
mod sweeps;

/// A program with one of most things that have a name.
const PLANT: &str = r#"-- How bad it is.
enum Level { Low, High(by: Int) }

-- Anything with a serial number.
concept Device {
  key id: Int
  rating: Real in 0.0..=10.0 default 1.0 -- In kilowatts.
  require rating != 5.0
}
concept Pump: Device { level: Level }
action Measure { device: Int } -> Real
relation Feeds(from: Indiv, to: Indiv)
individual Tank, Well

-- Twice as much.
-- Even of <nothing>.
fn Double(amount: Real) -> Real { amount * 2.0 }
fn First(items: List(a)) -> a { let found = items[0]; found }

agent Probe(key place: Text) {
  var reads = 0
  task Calibrate(offset: Int) { reads := offset }
  on request(Measure(device)) {
    Calibrate(offset: device)
    Double(ToReal(self.reads))
  }
}

agent Monitor {
  when p: Pump, p.level = Level.Low { update p { rating: rating + 1.0 } }
  on start { assert Pump(2, level: Low) }
}

let pump = Pump(id: 1, level: High(by: 2))
let probe = spawn Probe("north")
assert Feeds(Well, Tank)
Println("{pump.rating} of {Count([pump])}: {probe.request(Measure(device: pump.id))}")
"#;
