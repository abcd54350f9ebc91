"""Text, code, Markdown and PDF files, in chunks that name their source."""

import logging
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any

import pypdf

from memory.importers import chunks, limits
from memory.importers.findings import BadInput, Problem, Skipped
from memory.importers.passages import Passage
from memory.importers.sources import Source
from memory.records import NewMemory

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the document


def read_text(source: Source, text: str) -> Iterator[Passage]:
    return _passages(source, text, source.modified, {})


def read_pdf(source: Source, stream: IO[bytes]) -> Iterator[Passage | Problem | Skipped]:
    try:
        pdf = pypdf.PdfReader(stream)
        page_count = len(pdf.pages)
    except pypdf.errors.FileNotDecryptedError:
        raise BadInput("protected by a password; save a copy without one") from None
    except Exception as error:  # a damaged PDF can make pypdf raise nearly anything
        raise BadInput(f"not a PDF, or a damaged one ({type(error).__name__})") from None
    if page_count > limits.PDF_PAGES:
        raise BadInput(f"longer than the limit of {limits.PDF_PAGES:,} pages")
    written, has_text = _written(pdf, source.modified), False
    for number in range(1, page_count + 1):
        try:
            text = chunks.clean(pdf.pages[number - 1].extract_text())
        except Exception as error:
            yield Problem(f"page {number}: damaged ({type(error).__name__})")
            continue
        if text.strip():
            has_text = True
            yield from _passages(source, text, written, {"page": number})
        else:
            yield Skipped("page without text")
    if not has_text:
        raise BadInput("holds no text; if it is a scan, run OCR on it first")


def _written(pdf: pypdf.PdfReader, default: datetime) -> datetime:
    try:
        created = pdf.metadata and pdf.metadata.creation_date
    except (ValueError, pypdf.errors.PyPdfError):
        return default
    if not (created and 1900 < created.year < 9000):
        return default
    return created.replace(tzinfo=created.tzinfo or default.tzinfo)


def _passages(source: Source, text: str, written: datetime, metadata: dict[str, Any]) -> Iterator[Passage]:
    name = str(source.name)
    for chunk in chunks.pack(text):
        yield Passage(NewMemory(text=chunk, role="document", said_at=written, metadata=metadata, source=name))
