"""The conversation agent. Each turn arrives on a new connection, so the conversation has to outlive them."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from runtime import events
from runtime.call import Caller, Refused
from runtime.conversation import Conversation, converse
from runtime.history import Item
from runtime.services import Services

log = logging.getLogger(__name__)
IDLE_S = 300  # Home Assistant's own limit for a conversation


@dataclass(frozen=True)
class _Question:
    caller: Caller
    text: str
    language: str
    answer: asyncio.Future[events.ReplyEnded]


class Agent:
    """Takes one turn at a time, and so holds one caller's seat at most, until it has been idle for `IDLE_S`."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._questions: asyncio.Queue[_Question] = asyncio.Queue()
        self._endings: asyncio.Queue[events.ReplyEnded] = asyncio.Queue()

    async def ask(self, caller: Caller, text: str, language: str) -> events.ReplyEnded:
        """Raises `Refused`. Cancelling does not stop the turn."""
        question = _Question(caller, text, language, asyncio.get_running_loop().create_future())
        self._questions.put_nowait(question)
        return await asyncio.shield(question.answer)

    async def run(self) -> None:
        while True:
            question = await self._questions.get()
            try:
                async with converse(self._services, question.caller, self._note) as conversation:
                    with suppress(TimeoutError):
                        while True:
                            await self._answer(conversation, question)
                            question = await asyncio.wait_for(self._questions.get(), IDLE_S)
            except* Exception as errors:  # whatever ended this conversation, the next question gets a new one
                self._endings = asyncio.Queue()
                if not isinstance(cause := errors.exceptions[0], Refused):
                    cause = Refused("failed", f"The conversation failed ({type(cause).__name__}).")
                    log.error("%s", cause)
                if not question.answer.done():
                    question.answer.set_exception(cause)

    async def _answer(self, conversation: Conversation, question: _Question) -> None:
        if conversation.caller != question.caller:
            await conversation.join(question.caller)
        conversation.configure(replace(conversation.options, text_only=True, language=question.language))
        conversation.add(Item("user", question.text))
        conversation.respond()
        question.answer.set_result(await self._endings.get())

    def _note(self, event: events.Event) -> None:
        if isinstance(event, events.ReplyEnded):
            self._endings.put_nowait(event)
