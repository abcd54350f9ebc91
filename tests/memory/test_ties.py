"""The ties between facts, with no model. Memories are numbered from 1, and each has one fact under the same number."""

from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory import drafts, facts, forgetting, store
from memory.database import Database, Scope, revising
from memory.records import OUTDATING, NewMemory

COUNT = 6
NUMBERS = st.integers(1, COUNT)
RELATIONS = st.sampled_from([*OUTDATING, "repeats", "may replace"])
TIES = st.lists(st.tuples(st.lists(NUMBERS, min_size=2, max_size=2, unique=True).map(sorted), RELATIONS), max_size=8)
quick = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


class Tied:
    def __init__(self, scope):
        self.scope = scope

    @property
    def facts(self):
        return {number: fact for number, [fact] in facts.of(self.scope, range(1, COUNT + 1)).items()}

    @property
    def outdated(self):
        return {number for number, fact in self.facts.items() if fact.outdated}

    @property
    def listed(self):
        return [[source.id for source in belief.sources] for belief in facts.current(self.scope, COUNT)[1]]

    def tie(self, earlier, relation, later):
        facts.tie(self.scope, self.facts[earlier], relation, self.facts[later])

    def remove(self, numbers, revive=False):
        forgetting.remove(self.scope, numbers, {}, {}, revive)


@pytest.fixture
def tying(tmp_path):
    """Makes these ties, in a transaction that is never committed."""

    @contextmanager
    def make(ties=()):
        with database.connect(writing=True) as connection:
            tied = Tied(revising(connection, "u"))
            for (earlier, later), relation in ties:
                tied.tie(earlier, relation, later)
            yield tied

    with Database(tmp_path) as database:
        with database.connect(writing=True) as connection, connection.begin():
            scope = revising(connection, "u")
            for number in range(1, COUNT + 1):
                memory_id = store.add(scope, drafts.draft(NewMemory(f"I have {number} hens.")), np.ones(4))
                facts.add(scope, memory_id, [f"You have {number} hens."])
        yield make


@quick
@given(TIES)
def test_nothing_overrules_being_outdated_and_a_doubt_or_a_repeat_hides_nothing(tying, ties):
    with tying() as tied:
        for (earlier, later), relation in ties:
            before = tied.outdated
            tied.tie(earlier, relation, later)
            assert tied.outdated >= before | ({earlier} if relation in OUTDATING else set())
            assert later in before or relation in OUTDATING or tied.outdated == before


@quick
@given(TIES)
def test_every_chain_ends_at_a_later_fact_that_is_not_outdated(tying, ties):
    with tying(ties) as tied:
        for fact in tied.facts.values():
            last = facts.latest(tied.scope, fact)
            assert not last.outdated
            assert last.id > fact.id if fact.outdated else last == fact


@quick
@given(TIES, st.sets(NUMBERS), st.integers(0, COUNT), st.integers(0, COUNT + 1))
def test_the_list_has_what_stands_cites_each_memory_once_and_is_the_users_own(tying, ties, doomed, limit, offset):
    with tying(ties) as tied:
        tied.remove(doomed)
        total, whole = facts.current(tied.scope, COUNT)
        assert [belief.fact for belief in whole] == [f for _, f in sorted(tied.facts.items(), reverse=True) if f.stands]
        assert facts.current(tied.scope, limit, offset) == (len(whole), whole[offset : offset + limit])
        cited = [number for sources in tied.listed for number in sources]
        assert total <= len(cited) == len(set(cited) - tied.outdated - doomed)
        stranger = Scope(tied.scope.connection, "other")
        assert (facts.current(stranger, COUNT), facts.later(stranger, tied.facts.values())) == ((0, []), [])


@quick
@given(TIES, st.sets(NUMBERS), st.booleans())
def test_removing_hides_nothing_and_revives_only_what_it_is_asked_to(tying, ties, doomed, revive):
    with tying(ties) as tied:
        before, outdated = tied.facts, tied.outdated
        ends = {number: facts.latest(tied.scope, before[number]) for number in outdated - doomed}
        tied.remove(doomed, revive)
        assert tied.facts.keys() == before.keys() - doomed
        assert doomed.isdisjoint(fact.later_id for fact in tied.facts.values())
        assert tied.outdated <= outdated if revive else tied.outdated == outdated - doomed
        for number, end in ends.items():
            if end.id not in doomed:
                assert facts.latest(tied.scope, tied.facts[number]).id == end.id
            elif revive and not end.later_id:
                assert not facts.latest(tied.scope, tied.facts[number]).outdated


def test_what_outdates_a_fact_outdates_its_repeats(tying):
    with tying([((1, 2), "repeats"), ((2, 3), "repeats")]) as tied:
        assert tied.listed[-1] == [3, 2, 1]
        tied.tie(3, "ends", 4)
        assert (tied.outdated, tied.listed) == ({1, 2, 3}, [[6], [5], [4]])


def test_a_repeat_of_an_outdated_fact_is_outdated(tying):
    with tying([((2, 3), "replaces"), ((1, 2), "repeats")]) as tied:
        assert tied.outdated == {1, 2}


@pytest.mark.parametrize(("relation", "cited"), [("replaces", [3]), ("repeats", [3, 1])])
def test_a_repeat_takes_over_from_the_telling_that_goes(tying, relation, cited):
    with tying([((1, 2), relation), ((2, 3), "repeats")]) as tied:
        tied.remove([2], revive=True)
        assert tied.listed == [[6], [5], [4], cited]
