"""Writing memories. Each function runs inside its scope's transaction."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import delete, insert, select, update

from memory import drafts, facts, links, periods, queries
from memory.database import Scope, upsert
from memory.drafts import Draft
from memory.encoders import DENSE_MODEL, Floats
from memory.records import DERIVED, DURABILITIES, History, InvalidInput, Memory, NewMemory
from memory.schema import labels, memories, origins, vectors

_COPIES = 20


def add(scope: Scope, draft: Draft, vector: Floats, replaces: Iterable[int] = ()) -> int:
    """Insert a memory and its ties. `replaces` adds to what `new` names."""
    new = draft.new
    named = [new.supersedes] if isinstance(new.supersedes, int) else list(new.supersedes or ())
    if len(queries.by_id(scope, named)) < len(set(named)):
        raise InvalidInput("supersedes names a memory that does not exist.")
    row = {**draft.row, "user_id": scope.user, "revision": scope.revision}
    memory_id: int = scope.connection.execute(insert(memories).returning(memories.c.id), row).scalar_one()
    attach(scope, memory_id, DENSE_MODEL, vector[None])
    _label(scope, memory_id, draft)
    if new.history:
        _restore(scope, memory_id, new.history)
    else:
        supersede(scope, [*named, *replaces], memory_id)
        _derive(scope, memory_id, queries.by_id(scope, new.drew_on))
    return memory_id


def add_unknown(scope: Scope, batch: Sequence[Draft], embedded: Floats) -> int:
    known = queries.known_keys(scope, (draft.row["key"] for draft in batch))
    before = len(known)
    for draft, vector in zip(batch, embedded, strict=True):
        if draft.row["key"] not in known:
            known.add(draft.row["key"])
            add(scope, draft, vector)
    return len(known) - before


def repeated(scope: Scope, draft: Draft, anywhere: bool) -> Memory | None:
    """The current memory that says this already. Unless `anywhere`, it must hold all that the new one would."""
    same = queries.own(scope).where(memories.c.digest == draft.row["digest"], memories.c.superseded_by.is_(None))
    new, day = draft.new, draft.said_at.date()
    dated = periods.find(new.text, day) or (not anywhere and (new.said_at or "timestamp" in new.metadata))
    for old in queries.fetch(scope, same.order_by(memories.c.id.desc()).limit(_COPIES)):
        holds_all = (old.session_id, old.source) == (new.session_id, draft.row["source"]) and all(
            old.metadata.get(name) == value for name, value in new.metadata.items() if name != "timestamp"
        )
        overtaken = any(fact.relation not in (None, "repeats") for fact in facts.of(scope, [old.id])[old.id])
        if (anywhere or holds_all) and (not dated or old.said_at.date() == day) and not overtaken:
            return old
    return None


def reaffirm(scope: Scope, memory: Memory, repeat: Draft, replaces: Iterable[int]) -> Memory:
    """A repeat adds no copy, but it can make a memory last longer, or overrule what was said in between."""
    supersede(scope, replaces, memory.id)
    set_durability(scope, memory.id, min(memory.durability, repeat.new.durability, key=DURABILITIES.index))
    return queries.one(scope, memory.id)


def supersede(scope: Scope, old: Iterable[int], new: int) -> None:
    change(scope, replaced := set(old) - {new}, superseded_by=new)
    drop_derived(scope, replaced)


def drop_derived(scope: Scope, ids: Iterable[int]) -> None:
    """Drop what sleep derived from these, and any of them that it derived. The next sleep writes it anew."""
    for batch in queries.batches(queries.by_id(scope, ids)):
        citing = scope.connection.scalars(select(origins.c.memory_id).where(origins.c.origin_id.in_(batch))).all()
        drop_derived(scope, [m.id for m in queries.by_id(scope, citing).values() if m.role == DERIVED])
        scope.connection.execute(delete(memories).where(memories.c.id.in_(batch), memories.c.role == DERIVED))


def set_durability(scope: Scope, memory_id: int, durability: str) -> None:
    if (old := queries.one(scope, memory_id)).durability != durability:
        metadata = {
            k: v for k, v in old.metadata.items() if k != "expires" or "ephemeral" not in (old.durability, durability)
        }
        new = revised(old, durability=durability, metadata=metadata).row
        change(scope, [memory_id], durability=durability, metadata=new["metadata"])


def change(scope: Scope, /, ids: Iterable[int], **values: Any) -> None:
    for batch in queries.batches(queries.by_id(scope, ids)):
        changing = update(memories).where(memories.c.id.in_(batch))
        scope.connection.execute(changing.values(revision=scope.revision, **values))


def revised(memory: Memory, **fields: Any) -> Draft:
    same = (memory.text, memory.role, memory.session_id, memory.said_at, memory.metadata, memory.durability)
    return drafts.draft(replace(NewMemory(*same, source=memory.source, key=memory.key), **fields))


def reword(scope: Scope, memory_id: int, text: str, embedded: Floats) -> None:
    """Change the text in place. The old wording stays as an earlier version, and is forgotten with it."""
    old = queries.one(scope, memory_id)
    lasting = "standard" if old.durability == "ephemeral" else old.durability  # it goes when the memory does
    add(
        scope,
        revised(old, key=None, durability=lasting, history=History(replaced_by=old.key, drew_on=[old.key])),
        embedded[0],
    )
    drop_derived(scope, [memory_id])
    facts.drop(scope, memory_id)
    metadata = {name: value for name, value in old.metadata.items() if name != "states"}
    renew(scope, replace(old, text=text, metadata=metadata), embedded[1])


def renew(scope: Scope, memory: Memory, vector: Floats) -> None:
    """Write the memory again with all that follows from its text. Its latents and facts are left to the background."""
    rewrite(scope, memory.id, revised(memory))
    scope.connection.execute(delete(vectors).where(vectors.c.memory_id == memory.id))
    attach(scope, memory.id, DENSE_MODEL, vector[None])


def annotate(scope: Scope, memory_id: int, metadata: dict[str, Any]) -> None:
    for memory in queries.by_id(scope, [memory_id]).values():
        rewrite(scope, memory_id, revised(memory, metadata={**metadata, **memory.metadata}), untagged=False)


def rewrite(scope: Scope, memory_id: int, draft: Draft, **columns: Any) -> None:
    change(scope, [memory_id], **draft.row, **columns)
    scope.connection.execute(delete(labels).where(labels.c.memory_id == memory_id))
    _label(scope, memory_id, draft)


def attach(scope: Scope, memory_id: int, model: str, chunks: Floats) -> None:
    row = {"memory_id": memory_id, "model": model, "shape": chunks.shape, "data": chunks.astype(np.float16).tobytes()}
    scope.connection.execute(upsert(scope.connection, vectors).on_conflict_do_nothing(), row)


def _label(scope: Scope, memory_id: int, draft: Draft) -> None:
    if rows := [{"memory_id": memory_id, "user_id": scope.user, "kind": k, "value": v} for k, v in draft.labels]:
        scope.connection.execute(insert(labels), rows)


def _derive(scope: Scope, memory_id: int, sources: Iterable[int]) -> None:
    if rows := [{"memory_id": memory_id, "origin_id": source} for source in sources]:
        scope.connection.execute(insert(origins), rows)


def _restore(scope: Scope, memory_id: int, history: History) -> None:
    def ids(keys: Sequence[str]) -> list[int]:
        query = select(memories.c.id).where(
            memories.c.user_id == scope.user, memories.c.key.in_([*map(drafts.hashed, keys)])
        )
        return list(scope.connection.scalars(query)) if keys else []

    supersede(scope, ids(history.replaces), memory_id)
    for successor in ids([history.replaced_by] if history.replaced_by else []):
        change(scope, [memory_id], superseded_by=successor)  # itself, if its successor was forgotten
    _derive(scope, memory_id, ids(history.drew_on))
    for key, weight in history.recalled_with.items():
        for other in set(ids([key])) - {memory_id}:
            links.tie(scope, memory_id, other, weight)
