"""Invented teams and drivers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Driver:
    number: int
    first_name: str
    last_name: str
    team: str
    colour: str
    pace_s: float  # lost each lap to a perfect car and driver

    @property
    def acronym(self) -> str:
        return self.last_name[:3].upper()

    @property
    def car(self) -> str:
        """As race control writes it."""
        return f"CAR {self.number} ({self.acronym})"


_TEAMS = [  # fastest first
    ("Halcyon Racing", "2F7DE1", (7, "Ines", "Valdermo"), (21, "Tomas", "Okarin")),
    ("Scuderia Brace", "E0363E", (9, "Luca", "Ferrandi"), (28, "Noor", "Sahdane")),
    ("Kestrel Works", "F28C1E", (15, "Callum", "Wrenfield"), (36, "Aiko", "Tanemura")),
    ("Argent Motorsport", "25BFB0", (19, "Emil", "Kvarnlid"), (42, "Zara", "Quennell")),
    ("Greenholt GP", "2E9E5B", (25, "Mateo", "Ibarrez"), (52, "Freya", "Dunmarr")),
    ("Equipe Mistral", "E56BB5", (29, "Remy", "Chauvane"), (58, "Sana", "Belkari")),
    ("Northlight", "6FC3F0", (34, "Jonas", "Eskelund"), (64, "Priya", "Rajvani")),
    ("Vesper Corse", "8E6BE0", (39, "Dario", "Montessa"), (71, "Kofi", "Adjemah")),
    ("Ironbark Racing", "A9866A", (46, "Harper", "Yarrowby"), (83, "Wei", "Jianlo")),
    ("Solano Speed", "D4BE1F", (49, "Bruno", "Teixeral"), (96, "Mila", "Novakic")),
]
_BETWEEN_TEAMS_S = 0.16
_BETWEEN_TEAM_MATES_S = 0.11

DRIVERS = [
    Driver(*person, team, colour, rank * _BETWEEN_TEAMS_S + seat * _BETWEEN_TEAM_MATES_S)
    for rank, (team, colour, *people) in enumerate(_TEAMS)
    for seat, person in enumerate(people)
]
