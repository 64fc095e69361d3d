"""BEDES finds the magnet that loses the beam, by asking an operator for measurements."""

from dataclasses import dataclass

BEAM_LINE: dict[str, list[str]] = {
    "injection": ["focusing", "kicking", "steering"],
    "focusing": ["quad-1", "quad-2"],
    "kicking": ["bumper", "kicker"],
    "steering": ["corrector", "dipole", "septum"],
}
FINER = {"general": "subsystem", "subsystem": "element"}


@dataclass
class Suspect:
    name: str
    level: str
    priority: int


def examine(suspect: Suspect, deviates: bool) -> tuple[bool, list[Suspect]]:
    """Whether the fault has been found, and what to suspect next."""
    if not deviates:
        return False, []
    if suspect.level == "element":
        return True, []
    priority = min(suspect.priority + 10, 100)
    return False, [Suspect(part, FINER[suspect.level], priority) for part in BEAM_LINE[suspect.name]]


def consult() -> None:
    agenda = [Suspect("injection", "general", 50)]
    while agenda:
        suspect = max(agenda, key=lambda it: it.priority)
        agenda.remove(suspect)
        found, more = examine(suspect, input(f"Does {suspect.name} deviate? ").lower().startswith("y"))
        if found:
            print(f"The fault is in {suspect.name}.")
            return
        agenda += more
    print("The beam line is in order.")


if __name__ == "__main__":
    consult()
