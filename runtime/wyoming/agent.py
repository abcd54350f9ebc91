"""The conversation agent. Each turn arrives on a new connection, so the conversation has to outlive them."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from runtime import events
from runtime.call import Caller, Refused
from runtime.conversation import Conversation, converse
from runtime.history import Item
from runtime.services import Services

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
            except* Refused as refusals:
                question.answer.set_exception(refusals.exceptions[0])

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
