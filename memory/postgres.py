"""What is particular to keeping the store in PostgreSQL."""

import selectors
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sqlalchemy import URL, Connection, Dialect, Table, create_engine, event, func, select
from sqlalchemy.exc import DisconnectionError

from memory.records import StoreError

PATIENCE_S = 2  # the least that libpq accepts
REST_S = 5
_MIGRATING, _WORKING = 8300, 8301  # the first half of an advisory lock's key
# Without these, a machine that vanishes is waited for until TCP gives up, a quarter of an hour later.
_CLIENT = {"connect_timeout": PATIENCE_S, "keepalives_idle": 2, "keepalives_interval": 1, "tcp_user_timeout": 5000}
_SESSION = """
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
"""


class Postgres:
    writers = 4

    def __init__(self, address: URL) -> None:
        self._silent_until = 0.0
        defaults = {name: value for name, value in _CLIENT.items() if name not in address.query}
        try:
            self.engine = create_engine(
                address.set(drivername="postgresql+psycopg"), hide_parameters=True, pool_size=8, connect_args=defaults
            )
        except ImportError:
            raise StoreError("PostgreSQL needs its driver: pip install 'psycopg[binary]'.") from None
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "checkout", _ping)

    @contextmanager
    def inspecting(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            if connection.scalar(select(func.current_setting("server_encoding"))) != "UTF8":
                raise StoreError("The database's encoding must be UTF8, or it could not hold what people say.")
            yield connection

    def admit(self, writing: bool) -> None:
        """After a silence, fail at once for a while, so that each step of a turn does not wait in its turn."""
        if time.monotonic() < self._silent_until:
            in_full = f"The memory database at {self.engine.url.host} does not answer."
            raise StoreError("The memory database does not answer.", in_full)

    def exclude_others(self, connection: Connection) -> None:
        connection.execute(select(func.pg_advisory_xact_lock(_MIGRATING, 0)))

    def claim(self, job: int, held: ExitStack) -> bool:
        connection = held.enter_context(self.engine.connect())
        return bool(connection.scalar(select(func.pg_try_advisory_xact_lock(_WORKING, job))))

    def last_id(self, connection: Connection, table: Table) -> int:
        return connection.scalar(select(func.pg_sequence_last_value(_sequence(table)))) or 0

    def set_last_id(self, connection: Connection, table: Table, last: int) -> None:
        connection.execute(select(func.setval(_sequence(table), last)))

    def _connect(self, dialect: Dialect, _record: Any, arguments: Any, keywords: Any) -> Any:
        began = time.monotonic()
        try:
            connection = dialect.connect(*arguments, **keywords)
        except Exception:
            if time.monotonic() - began > PATIENCE_S / 2:
                self._silent_until = time.monotonic() + REST_S
            raise
        connection.cursor().execute(_SESSION)
        connection.commit()
        return connection


def _ping(connection: Any, *_: Any) -> None:
    """SQLAlchemy's own ping would wait for ever on a server that is frozen but whose machine still answers."""
    from psycopg import OperationalError, pq

    raw = connection.pgconn
    try:
        raw.send_query(b"")
        with selectors.DefaultSelector() as selector:
            selector.register(raw.socket, selectors.EVENT_READ)
            while raw.is_busy() or raw.get_result():
                if raw.is_busy() and not selector.select(PATIENCE_S):
                    raise DisconnectionError
                raw.consume_input()
    except OperationalError:
        raise DisconnectionError from None
    if raw.status != pq.ConnStatus.OK:
        raise DisconnectionError


def _sequence(table: Table) -> Any:
    assert table.autoincrement_column is not None
    return func.pg_get_serial_sequence(table.name, table.autoincrement_column.name)
