"""Turns a model's stream of tokens into plain clauses that can be spoken."""

import re
import unicodedata
from collections.abc import AsyncGenerator
from contextlib import aclosing

LONGEST_CLAUSE = 220
HIDDEN = re.compile(r"<(think|thinking|reasoning)>.*?(</\1>|\Z)|```.*?(```|\Z)", re.DOTALL | re.IGNORECASE)
TITLES = ("Dr", "Mr", "Mrs", "Ms", "Prof", "St", "Mt", "vs", r"e\.g", r"i\.e", "[A-Z]")
SENTENCE_END = (
    r"\n|[。！？]|[!?][\"'”’)*]*(?=\s)|"
    + "".join(rf"(?<!\b{title})" for title in TITLES)
    + r"(?<!^\d)(?<!^\d\d)\.[\"'”’)*]*(?=\s+[^\sa-z])"
)
SENTENCE = re.compile(SENTENCE_END)
CLAUSE = re.compile(rf"{SENTENCE_END}|(?<=\D)[,;:](?=\s)")
# Where a long opening clause can be broken without sounding broken.
BREATH = re.compile(
    r"\s*(?:\S+\s+){4,}?(?=(?:and|but|because|which|that|when|where|so|with|for|in|on|at|from|to|by|about)\s+\S)"
)
LINK = r"!?\[([^]]*)]\([^)]*\)"
MARKUP = [
    (LINK, r"\1"),
    (r"https?://(?:www\.)?([\w.-]*\w)(?:[/:?#]\S*[^\s.,;!?)])?/?", r"\1"),
    (r"</?[a-zA-Z][^<>]*>", " "),
    (r"^\s*(?:#+|[-*+•>]|\d\d?[.)])\s+", ""),
    (r"(?<=\d) ?\* ?(?=\d)", " times "),
    (r"[*`~]+|\b_+|_+\b", ""),
    (r"\|", " "),
]


def plain(text: str) -> str:
    """The text without Markdown, links or emoji; empty if no word is left."""
    for pattern, replacement in MARKUP:
        text = re.sub(pattern, replacement, text)
    text = "".join(character for character in text if not _is_picture(character))
    return re.sub(r" (?=[.,!?]+(?: |$))", "", " ".join(text.split())) if any(map(str.isalnum, text)) else ""


def _is_picture(character: str) -> bool:
    return character != "°" and (unicodedata.category(character) in ("So", "Sk", "Cf", "Cs") or character == "\ufe0f")


class Clauses:
    """Cuts at sentence ends. With `hurry`, the first cut comes at a comma or a breath, so that speech starts sooner."""

    def __init__(self, hurry: bool = False) -> None:
        self._hurry = hurry
        self._written = ""
        self._taken = 0

    def feed(self, tokens: str) -> list[str]:
        self._written += tokens
        clauses = []
        while length := self._first_cut(rest := self._rest()):
            self._taken += length
            if clause := plain(rest[:length]):
                clauses.append(clause)
                self._hurry = False
        return clauses

    def finish(self) -> list[str]:
        return [clause] if (clause := plain(self._rest())) else []

    def _rest(self) -> str:
        return HIDDEN.sub("", self._written)[self._taken :]

    def _first_cut(self, text: str) -> int:
        # A tag or a link that is still being written may yet turn out not to be speech.
        text = re.sub(r"(</?\w*|`+|\[[^]\n]{0,80}(](\([^)\s]*)?)?)\Z", "", text)
        text = re.sub(LINK, lambda link: "x" * len(link[0]), text)
        cuts = [(CLAUSE if self._hurry else SENTENCE).search(text), self._hurry and BREATH.match(text)]
        cut = min((found.end() for found in cuts if found), default=0)
        if (cut or len(text)) > LONGEST_CLAUSE:
            return text.rfind(", ", 0, LONGEST_CLAUSE) + 1 or text.rfind(" ", 0, LONGEST_CLAUSE) + 1 or LONGEST_CLAUSE
        return cut


def split(text: str, hurry: bool = False) -> list[str]:
    cutter = Clauses(hurry)
    return cutter.feed(text) + cutter.finish()


async def clauses(tokens: AsyncGenerator[str, None], hurry: bool = False) -> AsyncGenerator[str, None]:
    """Closing this closes `tokens`."""
    cutter = Clauses(hurry)
    async with aclosing(tokens):
        async for token in tokens:
            for clause in cutter.feed(token):
                yield clause
    for clause in cutter.finish():
        yield clause
