"""Small invented files in each format."""

import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC

import zstandard

from memory.importers.passages import Passage
from memory.importers.reader import Progress, Reader
from memory.importers.sources import Source

MARCH_2 = 1772442005.0  # 2026-03-02T09:00:05Z


def read(path, zone=UTC):
    """The memories in a file, and the progress after it, without a store."""
    progress = Progress()
    found = filter(None, Reader(progress, zone).read([Source.of(path, zone, named=True)]))
    return [item.stored_as(item.keys()[-1]) if isinstance(item, Passage) else item for item in found], progress


def texts(path):
    memories, progress = read(path)
    assert progress.problems == []
    return [memory.text for memory in memories]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else as_text(content).encode())
    return path


def as_text(content):
    return content if isinstance(content, str) else json.dumps(content)


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else as_text(content))
    return path


def gpt_message(*parts, role="user", kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"author": {"role": role}, "create_time": MARCH_2, "content": content, **fields}


def gpt(*messages, id="c1"):
    mapping = {"n0": {"id": "n0", "message": None, "parent": None}}
    for number, message in enumerate(messages, 1):
        message = gpt_message(message) if isinstance(message, str) else message
        mapping[f"n{number}"] = {"id": f"n{number}", "parent": f"n{number - 1}", "message": message}
    return {"id": id, "current_node": f"n{len(messages)}", "mapping": mapping}


def claude(text, at="2026-03-02T09:00:05Z", id="c1"):
    message = {"uuid": "m1", "sender": "human", "created_at": at, "content": [{"type": "text", "text": text}]}
    return {"uuid": id, "chat_messages": [message]}


SESSION = {"type": "session", "id": "s1", "timestamp": "2026-03-02T09:00:00Z"}


def event(content, role="user", id="a"):
    message = {"role": role, "content": content}
    return {"type": "message", "id": id, "timestamp": "2026-03-02T09:00:05Z", "message": message}


def agent_database(path, *events):
    """Every second event is kept as the long ones are: only in the Zstandard column."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE transcript_events(session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB)"
        )
        for seq, text in enumerate(map(as_text, events)):
            columns = (None, zstandard.compress(text.encode())) if seq % 2 else (text, None)
            database.execute("INSERT INTO transcript_events VALUES ('s1', ?, ?, ?)", (seq, *columns))
    return path


def pdf(path, *pages, password=None):
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def names(**entries):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(f"/{v}") if isinstance(v, str) else v for k, v in entries.items()}
        )

    writer = PdfWriter()
    for text in pages:
        page, content = writer.add_blank_page(600, 800), StreamObject()
        page[NameObject("/Resources")] = names(Font=names(F1=names(Type="Font", Subtype="Type1", BaseFont="Helvetica")))
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    writer.add_metadata({"/CreationDate": "D:20230524100000+02'00'"})
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path
