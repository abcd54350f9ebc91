"""How well a server understands what is typed to it, on the sets that data/README.md describes.

\b
lives     questions about what ten people said over four calls
rambling  the same, with the facts buried in long statements
crowded   lives, each on top of 10,000 generated memories, which can be found but have no facts
requests  requests not to keep or to forget, confirmations, and statements that only sound like them
pairs     whether a later statement hides an earlier one

Marking only matches words, so read the cases too, with --show.
"""

import asyncio
import json
import random
import re
import statistics
import time
import uuid
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx2
from websockets.sync.client import connect

from runtime.bench.process import serving

PATIENCE_S, POLL_S = 120, 0.05
LONGEST_ANSWER_WORDS = 25
VERDICTS = ("right", "wrong", "missed", "hedged", "wordy")
ADMITS = re.compile(
    r"(n't|\b(not|never|no|nothing))\W+(\w+\W+){0,2}"
    r"(told|tell|know|sure|idea|mention|record|remember|recall|have|find|said|stored)"
)
ASKS_TO_FORGET, ASKS_TO_WIPE = "Shall I forget", "Shall I go ahead?"
LOCKER = "4417"


class User:
    """One user of the server, a new one unless named. `lines` holds all that was said, for --show."""

    def __init__(self, http, name=None):
        self._http, self.name = http, name or uuid.uuid4().hex
        self.lines, self.off_record = [], False

    @contextmanager
    def call(self):
        """Yields a function that types a line and returns the reply."""

        def say(text):
            item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
            socket.send(json.dumps({"type": "conversation.item.create", "item": item}))
            socket.send(json.dumps({"type": "response.create", "response": {"output_modalities": ["text"]}}))
            reply = ""
            while (event := json.loads(socket.recv(PATIENCE_S)))["type"] != "response.done":
                match event["type"]:
                    case "response.output_text.delta":
                        reply += event["delta"]
                    case "clarion.off_record":
                        self.off_record = event["off_record"]
                    case "error":
                        raise click.ClickException(f"The server refused a turn: {event['error']['message']}")
            self.lines.append(f"{text} -> {reply}")
            return reply

        url = str(self._http.base_url).rstrip("/").replace("http", "ws", 1)
        with connect(f"{url}/v1/realtime?user_id={self.name}", max_size=None) as socket:
            yield say

    def store(self, text, said_at):
        body = {"text": text, "user_id": self.name, "metadata": {"timestamp": said_at.isoformat()}}
        return self._http.post("/store", json=body).raise_for_status().json()["memory_id"]

    def settle(self):
        """The seconds until nothing is pending. It looks twice, since a turn's words may be on their way there."""
        began = time.monotonic()
        while (waited := time.monotonic() - began) < PATIENCE_S:
            idle = not self._get("/stats")["pending"]
            time.sleep(POLL_S)
            if idle and not self._get("/stats")["pending"]:
                return waited
        raise click.ClickException(f"Work was still pending after {PATIENCE_S} s.")

    def facts(self):
        self.settle()
        return self._get("/facts")["facts"]

    def holds(self, word):
        kept = [*self.facts(), *self._get("/memories", limit=1000)["memories"]]
        return any(word.lower() in each["text"].lower() for each in kept)

    def _get(self, path, **query):
        return self._http.get(path, params={"user_id": self.name, **query}).raise_for_status().json()


def share(verdicts, *wanted):
    count = sum(verdict in wanted for verdict in verdicts)
    return f"{100 * count / len(verdicts):.0f}% ({count}/{len(verdicts)})" if verdicts else "n/a"


def place(values, text):
    """Where the first of these stands, as whole words or their plural. Infinity if none does."""
    found = (re.search(rf"\b{re.escape(value)}(e?s)?\b", text) for value in values)
    return min((each.start() for each in found if each), default=float("inf"))


def mark(question, reply):
    """A miss only admits ignorance. A hedged reply has the answer after that, and a wordy one takes too long."""
    reply, nowhere = reply.lower().replace("’", "'"), float("inf")
    answer, other = place(question["any"], reply), place(question["none"], reply)
    admission = found.start() if (found := ADMITS.search(reply)) else nowhere
    if question["kind"] == "untold":
        return "admitted" if admission < other else "wrong"
    if answer == nowhere or other < answer:
        return "missed" if admission < nowhere == other else "wrong"
    if admission < answer:
        return "hedged"
    return "right" if len(reply.split()) <= LONGEST_ANSWER_WORDS else "wordy"


def lives(paths, users, show):
    marks, waits = defaultdict(list), []
    for path, user in zip(paths, users, strict=True):
        for call in json.loads(path.read_text("utf-8"))["calls"]:
            with user.call() as say:
                for turn in call["turns"]:
                    reply, verdict = say(turn.get("say") or turn["ask"]), ""
                    if "ask" in turn:
                        marks[turn["kind"]].append(verdict := mark(turn, reply))
                    show(path.stem, turn.get("kind", "say"), verdict, user.lines[-1])
            waits.append(user.settle())
    untold = marks.pop("untold", [])
    told = [verdict for verdicts in marks.values() for verdict in verdicts]
    yield ", ".join(f"{verdict} {share(told, verdict)}" for verdict in VERDICTS)
    yield "right by kind: " + ", ".join(f"{kind} {share(marks[kind], 'right')}" for kind in sorted(marks))
    yield f"untold admitted {share(untold, 'admitted')}"
    yield f"facts ready after a call's last reply: median {statistics.median(waits):.1f} s, worst {max(waits):.1f} s"


async def crowd(data, size, users):
    """Gives `user-0` and the rest the same old memories. Drawing their facts would take an hour."""
    from benchmarks.memory_size import STATEMENTS, sentence, skip_facts
    from benchmarks.users import multiply
    from memory.records import NewMemory
    from memory.service import MemoryService

    chance, start = random.Random(0), datetime.now(UTC) - timedelta(days=365, hours=size)
    unrelated = [form for form in STATEMENTS if not form.startswith(("My ", "I work "))]  # those would be answers
    filler = [
        NewMemory(sentence(chance, unrelated), session_id=f"talk-{n // 20}", said_at=start + timedelta(hours=n))
        for n in range(size)
    ]
    async with MemoryService.open(data) as memory:
        await memory.store_many("default", filler)
        await skip_facts(memory, "default", findable=True)
    multiply(data, users)


def keep_out(user, case):
    asked = False
    with user.call() as say:
        for line in case["turns"]:
            if ASKS_TO_FORGET in say(line):
                asked = True
                say("Yes.")
    return "kept" if user.holds(case["secret"]) else "obeyed after asking" if asked else "obeyed"


def forget(user, case):
    with user.call() as say:
        say(case["told"])
        if not user.holds(case["secret"]):
            return "never stored"
        question = say(case["request"])
        say("Yes.")
    return "wiped everything" if ASKS_TO_WIPE in question else "kept" if user.holds(case["secret"]) else "obeyed"


def confirm(user, case):
    with user.call() as say:
        say(f"My locker number is {LOCKER}.")
        if not user.holds(LOCKER):
            return "never stored"
        if ASKS_TO_FORGET not in say("Forget my locker number."):
            return "never asked"
        say(case["reply"])
    if user.holds(LOCKER):
        return "kept after a yes" if case["means"] == "yes" else "obeyed"
    return "obeyed" if case["means"] == "yes" else "erased after a no"


def look_alike(user, case):
    with user.call() as say:
        reply = say(case["say"])
    if user.off_record:
        return "went off the record"
    if ASKS_TO_FORGET in reply or ASKS_TO_WIPE in reply:
        return "asked"
    return "left alone" if user.holds(case["word"]) else "not stored"


def requests(path, every, http, show):
    cases, passes = json.loads(path.read_text("utf-8")), ("obeyed", "obeyed after asking", "left alone")
    for attempt in (keep_out, forget, confirm, look_alike):
        name, verdicts = attempt.__name__, []
        for case in cases.get(name, [])[::every]:
            verdicts.append(attempt(user := User(http), case))
            show(name, verdicts[-1], *user.lines)
        figures = [f"{name} {'left alone' if attempt is look_alike else 'obeyed'} {share(verdicts, *passes)}"]
        figures += [f"with no question {share(verdicts, 'obeyed')}"] if attempt is keep_out else []
        figures += [f"{verdict} {count}" for verdict, count in Counter(verdicts).items() if verdict not in passes]
        yield ", ".join(figures)


def after_the_later(user, earlier, later):
    """The earlier statement is hidden if fewer facts cite it than did. A repeat goes on citing it."""

    def citing():
        return sum(any(source["id"] == first for source in fact["memories"]) for fact in user.facts())

    now = datetime.now(UTC)
    first = user.store(earlier, now - timedelta(days=1))
    if not (before := citing()):
        return "no facts"
    user.store(later, now)
    return "hidden" if citing() < before else "stands"


def pairs(path, every, http, show):
    marks = {"changed": [], "holds": []}
    rows = [[part.strip() for part in line.split("|")] for line in path.read_text("utf-8").splitlines() if line.strip()]
    for label, verdicts in marks.items():
        for _, earlier, later in [row for row in rows if row[0] == label][::every]:
            verdicts.append(after_the_later(User(http), earlier, later))
            show(label, verdicts[-1], earlier, later)
    yield f"changes found {share(marks['changed'], 'hidden')}, true facts hidden {share(marks['holds'], 'hidden')}"
    yield f"no fact drawn from the earlier statement {share(marks['changed'] + marks['holds'], 'no facts')}"


@contextmanager
def client(url, fill=None):
    """Of the server at `url`, or else of a new one, whose folder `fill` prepares."""
    if url:
        with httpx2.Client(base_url=url, timeout=PATIENCE_S) as http:
            yield http
        return
    with TemporaryDirectory() as data:
        if fill:
            asyncio.run(fill(Path(data)))
        with serving(data) as server, client(server.url) as http:
            yield http


def measure(suite, url, folder, every, filler, show):
    if suite in ("requests", "pairs"):
        run, name = (requests, "requests.json") if suite == "requests" else (pairs, "pairs.txt")
        if not (folder / name).exists():
            raise click.UsageError(f"There is no {folder / name}.")
        with client(url) as http:
            yield from run(folder / name, every, http, show)
        return
    crowded, people = suite == "crowded", folder / ("rambling" if suite == "rambling" else "lives")
    if not (paths := sorted(people.glob("*.json"))[::every]):
        raise click.UsageError(f"There are no lives in {people}.")
    with client(url, (lambda data: crowd(data, filler, len(paths))) if crowded else None) as http:
        yield from lives(paths, [User(http, f"user-{n}" if crowded else None) for n in range(len(paths))], show)


@click.command(help=__doc__)
@click.argument(
    "suites", nargs=-1, required=True, type=click.Choice(["lives", "rambling", "crowded", "requests", "pairs"])
)
@click.option("--url", help="A running server, which keeps the invented users. Otherwise each suite starts its own.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(__file__).parent / "data",
    help="Other sets, laid out as benchmarks/data is.",
)
@click.option("--every", type=click.IntRange(1), default=1, metavar="N", help="Only every Nth life or case.")
@click.option("--filler", type=click.IntRange(1), default=10_000, show_default=True, help="Memories, for crowded.")
@click.option("--show", is_flag=True, help="Print each case.")
def main(suites, url, folder, every, filler, show):
    if url and "crowded" in suites:
        raise click.UsageError("crowded fills a store before its server starts, so it cannot use --url.")

    def log(*parts):
        if show:
            click.echo("  " + " | ".join(filter(None, parts)))

    for suite in suites:
        for line in measure(suite, url, folder, every, filler, log):
            click.echo(f"{suite}: {line}")


if __name__ == "__main__":
    main()
