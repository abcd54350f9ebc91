"""How much a client may send and hold. Each limit is far above real use, and is listed in docs/limits.md."""

MIB = 2**20

CONNECTIONS = 800  # leaves the database its files under the usual limit of 1,024 descriptors
HEAD_BYTES = 64 * 1024
PATIENCE_S = 20.0  # for a request's head, for its body, and for a client to read on
BODY_BYTES = 2 * MIB
JSON_DEPTH = 64

REQUESTS_AT_ONCE = 256
UNMETERED_AT_ONCE = 4  # so a client that waits for its answers is never refused, however quick the server is
BURST_S = 2

MESSAGE_BYTES = 16 * MIB
UNSENT_BYTES = 16 * MIB
UNREAD_BYTES = 48 * MIB  # the base64 of AUDIO_BURST_S
EVENT_RATE, EVENT_BURST = 200, 2000  # the burst is for clients that replay a history
AUDIO_RATE, AUDIO_BURST_S = 10, 600
SHORTEST_AUDIO_S = 0.01  # what a shorter append counts as
