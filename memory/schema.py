"""The tables. Changing one takes a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

tables = MetaData()
RESTORED = 2**32  # a restore or a reindex raises revisions by this, which tells every index to start afresh
TRAITS = ("dated", "event_first", "event_last", "asks", "numbered", "personal")


def _memory(name: str = "memory_id") -> Column[int]:
    return Column(name, Integer, ForeignKey("memories.id", ondelete="CASCADE"), primary_key=True)


# Every write first raises its user's revision. That orders a user's writers, and tells indexes what they have missed.
users = Table(
    "users",
    tables,
    Column("user_id", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)

memories = Table(
    "memories",
    tables,
    Column("id", Integer, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("role", Text, nullable=False),
    Column("session_id", Text),
    Column("speaker", Text, nullable=False),
    Column("said_at", DateTime, nullable=False),  # UTC
    Column("utc_offset", Integer, nullable=False),  # seconds; 0 also stands for "unknown"
    Column("said_on", Date, nullable=False),  # the day at that offset
    Column("durability", Text, nullable=False),
    # Its own id, once what replaced it has been forgotten.
    Column("superseded_by", Integer, ForeignKey("memories.id", ondelete="SET NULL")),
    Column("source", Text),
    Column("key", Text, nullable=False),  # a hash
    Column("digest", BigInteger, nullable=False),  # equal for repeats
    Column("is_fact", Boolean, nullable=False),
    Column("untagged", Boolean, nullable=False, default=False),  # waits for its emotions and topic
    Column("mse_loss", Float, nullable=False, default=0.0),
    Column("dated", Boolean, nullable=False),  # it names a period
    Column("event_first", Integer, nullable=False),  # that period, in days after `said_on`: -1 for "yesterday"
    Column("event_last", Integer, nullable=False),
    Column("asks", Boolean, nullable=False),
    Column("numbered", Boolean, nullable=False),
    Column("personal", Integer, nullable=False),  # 1 if it speaks more of the speaker, -1 if more of the listener
    Column("terms", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("metadata", JSON, nullable=False),
    Index("memories_by_revision", "user_id", "revision"),
    Index("memories_by_time", "user_id", "said_at", "id"),
    Index("memories_by_session", "user_id", "session_id", "id"),
    Index("memories_by_source", "user_id", "source", "said_at"),
    Index("memories_by_durability", "user_id", "durability", "said_at"),
    Index("memories_by_key", "user_id", "key", unique=True),
    Index("memories_by_digest", "user_id", "digest"),
    Index("memories_by_successor", "superseded_by"),
    Index("memories_to_tag", "untagged"),
    sqlite_autoincrement=True,
)

# Sentence embeddings and CLaRa's latents, as float16, each under the identity of the model that made it.
vectors = Table(
    "vectors",
    tables,
    _memory(),
    Column("model", Text, primary_key=True),
    Column("shape", JSON, nullable=False),  # a long text has several chunks, along the first axis
    Column("data", LargeBinary, nullable=False),
)

# `relation` is what the fact `later_id` does to this one. If that is erased, an outdated fact stays outdated.
drawn_facts = Table(
    "drawn_facts",
    tables,
    Column("id", Integer, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("memory_id", Integer, ForeignKey("memories.id", ondelete="CASCADE"), nullable=False),
    Column("text", Text, nullable=False),
    Column("relation", Text),
    Column("later_id", Integer, ForeignKey("drawn_facts.id", ondelete="SET NULL")),
    Index("drawn_facts_by_user", "user_id"),
    Index("drawn_facts_by_memory", "memory_id"),
    Index("drawn_facts_by_later", "later_id"),
    sqlite_autoincrement=True,
)

# Kinds: tag, emotion, topic, and derived (which of sleep's notes a memory is).
labels = Table(
    "labels",
    tables,
    _memory(),
    Column("kind", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("user_id", Text, nullable=False),
    Index("labels_by_value", "user_id", "kind", "value", "memory_id"),
)

# A memory that derives from another is forgotten with it.
origins = Table("origins", tables, _memory(), _memory("origin_id"), Index("origins_by_origin", "origin_id"))

# Memories that were recalled together, each pair once and the lower id first. `weight` is as it stood at `as_of`.
links = Table(
    "links",
    tables,
    _memory(),
    _memory("other_id"),
    Column("weight", Float, nullable=False),
    Column("as_of", BigInteger, nullable=False),  # Unix seconds
    Index("links_by_other", "other_id"),
)

tombstones = Table(
    "tombstones",
    tables,
    Column("memory_id", Integer, primary_key=True, autoincrement=False),
    Column("user_id", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("key", Text),
    Index("tombstones_by_revision", "user_id", "revision"),
    Index("tombstones_by_key", "user_id", "key"),
)

# The hashes of the sentences that were forgotten from files: see `excerpts.marks`.
forgotten_sentences = Table(
    "forgotten_sentences",
    tables,
    Column("user_id", Text, primary_key=True),
    Column("mark", BigInteger, primary_key=True, autoincrement=False),
)

# A row for each deletion whose bytes may still be in SQLite's files.
owed_scrubs = Table("owed_scrubs", tables, Column("id", Integer, primary_key=True), sqlite_autoincrement=True)

# `used` ties a line to the memories that it made, named or drew on. It is forgotten with any of them.
lines = Table(
    "lines",
    tables,
    Column("position", Integer, primary_key=True),
    Column("user_id", Text, nullable=False),
    Column("conversation_id", Text, nullable=False),
    Column("line_id", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("used", JSON, nullable=False),
    Column("told", JSON),  # those of `used` that it gave out; null for all of them
    Index("lines_by_id", "user_id", "conversation_id", "line_id", unique=True),
    sqlite_autoincrement=True,
)

# The conversations that were left off the record.
off_record = Table(
    "off_record",
    tables,
    Column("user_id", Text, primary_key=True),
    Column("conversation_id", Text, primary_key=True),
)

# A revoked key keeps its row, so that revoking the last one does not open the server again.
access_keys = Table(
    "access_keys",
    tables,
    Column("id", Text, primary_key=True),
    Column("holder", Text, nullable=False),  # the user
    Column("acts_for", JSON, nullable=False),
    Column("label", Text, nullable=False),
    Column("digest", Text, unique=True),  # of the secret; a key has either this or a public key
    Column("public_key", LargeBinary),
    Column("created_at", DateTime, nullable=False),  # UTC
    Column("revoked_at", DateTime),
)

# The signed requests that were served lately.
access_nonces = Table(
    "access_nonces",
    tables,
    Column("digest", Text, primary_key=True),
    Column("signed_at", BigInteger, nullable=False),  # Unix seconds
    Index("access_nonces_by_age", "signed_at"),
)
