"""How much one import takes. Each limit is far above real use, and is listed in docs/import.md."""

MIB = 1 << 20
GIB = 1 << 30

UPLOAD_BYTES = 16 * GIB  # a ChatGPT export with years of images
UNZIPPED_BYTES = 8 * GIB  # of the files that are read: images in an archive are never unpacked
ARCHIVE_FILES = 500_000
RECORD_CHARACTERS = 64 * MIB  # one conversation, or one line of JSON Lines
JSON_DEPTH = 100
TEXT_BYTES = 32 * MIB
PDF_BYTES = 512 * MIB
PDF_PAGES = 20_000


def in_words(size: int) -> str:
    return f"{size / GIB:g} GiB" if size >= GIB else f"{size / MIB:g} MiB"
