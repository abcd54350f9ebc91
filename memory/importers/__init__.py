"""Chat exports, transcripts, Markdown memory and documents, read into memories. `importer.Importer` is the way in."""
