"""Parsing goals, states and steps as people type them. An unknown word is refused, never skipped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple
from unicodedata import normalize

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.tasks.domain import CLOSE, PICK, PLACE, Step
from stride_ros.tasks.entities import HAND, OPEN, SHUT, Station, TaskObject

StateDescription = str | Mapping[str, str] | Sequence[str]
"""As "box on table, drawer shut", a list of such clauses, or {"box": "table", "drawer": "shut"}."""

MAX_CHARACTERS = 2000


class _Phrase(NamedTuple):
    """`role` is a grammar's letter: Objects, Drawer, Place, In, State, Take, From, Move, & or nothing."""

    role: str
    names: tuple[str, ...] = ()


_KEYWORDS = {
    **dict.fromkeys(("in", "into", "inside", "on", "onto", "at", "to"), _Phrase("I")),
    **dict.fromkeys(("and", "with", "&", ",", ";", "."), _Phrase("&")),
    **dict.fromkeys(("open", "opened"), _Phrase("S", (OPEN,))),
    **dict.fromkeys(("shut", "close", "closed"), _Phrase("S", (SHUT,))),
    **dict.fromkeys(("pick", "pick up", "take", "grasp"), _Phrase("T")),
    "from": _Phrase("F"),
    **dict.fromkeys(("place", "put", "move"), _Phrase("M")),
    **dict.fromkeys(("the", "is", "are", "it", ":", "="), _Phrase("")),
    **dict.fromkeys((HAND, "held"), _Phrase("P", (HAND,))),
}
_CLAUSE = re.compile(r"&*(?:M?(O(?:&*O)*)I?([PD])|(D(?:&+D)*)(S)|(S)(D(?:&+D(?!S))*))&*")


class Vocabulary:
    """A parser for one task's names. Case does not count, and a space or a hyphen may be an underscore."""

    def __init__(
        self, objects: Iterable[TaskObject], stations: Iterable[Station], drawers: Iterable[str]
    ) -> None:
        self._phrases = dict(_KEYWORDS)
        self._inside: dict[str, tuple[str, ...]] = dict.fromkeys(drawers, ())
        kinds: dict[str, tuple[str, ...]] = {}
        areas: dict[str, tuple[str, ...]] = {}
        for name in self._inside:
            self._add(name, _Phrase("D", (name,)))
        for station in stations:
            self._add(station.name, _Phrase("P", (station.name,)))
            if station.drawer:
                self._inside[station.drawer] += (station.name,)
            if station.area not in ("", station.drawer):
                areas[station.area] = (*areas.get(station.area, ()), station.name)
        for item in objects:
            self._add(item.name, _Phrase("O", (item.name,)))
            for kind in {item.kind, "object"} - {""}:
                kinds[kind] = (*kinds.get(kind, ()), item.name)
        for area, names in areas.items():
            self._add(area, _Phrase("P", names))
        for kind, names in kinds.items():
            plurals = f"{kind}s", f"{kind}es", f"{kind.removesuffix('y')}ies"
            counts = [
                "",
                "all",
                "all the",
                "all of the",
                *["both", "both the", "both of the"] * (len(names) == 2),
            ]
            texts = [f"{count} {plural}" for count in counts for plural in plurals]
            for text in *texts, f"every {kind}", f"each {kind}", *[kind] * (len(names) == 1):
                self._phrases.setdefault(" ".join(_split(text)), _Phrase("O", names))
        if "object" in kinds:
            self._phrases.setdefault("everything", _Phrase("O", kinds["object"]))
        self._longest = max(text.count(" ") for text in self._phrases) + 1

    def parse_state(self, description: StateDescription) -> dict[str, frozenset[str]]:
        """For each object that is named, the places that would do; for each drawer, open or shut."""
        if isinstance(description, Mapping):
            description = [
                f"{values.name(k, 'a name')}: {values.name(v, f'the place of {k}')}"
                for k, v in description.items()
            ]
        text = (
            description
            if isinstance(description, str)
            else ", ".join(values.names(description, "a goal or a state"))
        )
        phrases, roles = self._tokenize(text)
        found: dict[str, frozenset[str]] = {}
        done = 0
        while done < len(roles) or not found:
            if not (clause := _CLAUSE.match(roles, done)):
                raise values.wrong("each clause", 'like "OBJECT on PLACE" or "DRAWER shut"', text)
            subjects, place = (n for n in (1, 2, 3, 4, 6, 5) if clause[n])
            where, done = phrases[clause.start(place)], clause.end()
            places = frozenset(self._places(where))
            for name in (name for phrase in phrases[slice(*clause.span(subjects))] for name in phrase.names):
                found[name] = found.get(name, places) & places
                if not found[name]:
                    raise InvalidInput(
                        f"{text!r} contradicts itself about {name}; name each thing's place once"
                    )
        return found

    def parse_step(self, text: str) -> tuple[Step, tuple[str, ...]]:
        """The step, and the object of a place or the possible stations of a pick, if those are named."""
        phrases, roles = self._tokenize(text)
        entities = tuple(name for phrase in phrases if phrase.role == "O" for name in phrase.names)
        if re.fullmatch("SD&?", roles):
            return Step(OPEN if phrases[0].names == (OPEN,) else CLOSE, phrases[1].names[0]), ()
        places = [name for phrase in phrases if phrase.role in "PD" for name in self._places(phrase)]
        if re.fullmatch("TO(F[PD])?&?", roles) and len(entities) == 1:
            return Step(PICK, entities[0]), tuple(places)
        if re.fullmatch("MO?I?[PD]&?", roles) and len(entities) == ("O" in roles) and places != [HAND]:
            if len(places) > 1:
                raise InvalidInput(f"{text!r} has to name one station of {', '.join(places)}")
            return Step(PLACE, places[0]), entities
        forms = '"pick OBJECT", "place STATION", "put OBJECT on STATION", "open DRAWER" or "close DRAWER"'
        raise values.wrong("a step", forms, text)

    def _places(self, where: _Phrase) -> tuple[str, ...]:
        if not (places := self._inside[where.names[0]] if where.role == "D" else where.names):
            raise InvalidInput(f"{where.names[0]} has no stations")
        return places

    def _add(self, name: str, phrase: _Phrase) -> None:
        text = " ".join(_split(name))
        if not text or text in self._phrases or len(name) > 64:
            why = (
                "a word of the goals' own"
                if text in _KEYWORDS
                else "used twice"
                if text in self._phrases
                else "unreadable, or over 64 characters"
            )
            raise InvalidInput(f"the name {name[:70]!r} is {why}; choose another")
        self._phrases[text] = phrase

    def _tokenize(self, text: str) -> tuple[list[_Phrase], str]:
        """The longest known phrases from left to right, and their roles."""
        if len(text) > MAX_CHARACTERS:
            raise InvalidInput(f"{len(text):,} characters are past the limit of {MAX_CHARACTERS:,}")
        words, phrases = _split(text), []
        while words:
            starts = (" ".join(words[:count]) for count in range(min(self._longest, len(words)), 0, -1))
            if (known := next((start for start in starts if start in self._phrases), None)) is None:
                raise InvalidInput(f"cannot read {words[0]!r} in {text!r}{self._hint(words)}")
            del words[: known.count(" ") + 1]
            phrases += [self._phrases[known]] * bool(self._phrases[known].role)
        return phrases, "".join(phrase.role for phrase in phrases)

    def _hint(self, words: list[str]) -> str:
        names = sorted(
            {name for phrase in self._phrases.values() if phrase.role != "S" for name in phrase.names}
        )
        guesses = get_close_matches(words[0], [*self._phrases], 1, 0.75)
        return (
            "".join(f" (did you mean {guess!r}?)" for guess in guesses)
            + f"; the names are {', '.join(names)}"
        )


def _split(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|[^\w\s\"'“”‘’-]", normalize("NFKC", text).casefold().replace("\n", ","))
