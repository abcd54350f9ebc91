"""An adapter from another package: a Chat Completions server that cannot stream."""

import httpx2

from llm_adapters.history import tidy, without_tools
from llm_adapters.protocol import AdapterError, Refusal


class Plain:
    def __init__(self, model, url):
        if not url:
            raise AdapterError("--deep plain needs --deep-url.")
        self.model = model or "default"
        self.client = httpx2.AsyncClient(base_url=url, timeout=20)

    async def stream(self, prompt):
        messages = [{"role": "system", "content": prompt.system}]
        messages += [{"role": m.role, "content": m.text} for m in tidy(without_tools(prompt.messages))]
        body = {"model": self.model, "messages": messages, "max_tokens": prompt.max_tokens}
        try:
            response = await self.client.post("/chat/completions", json=body)
            choice = response.raise_for_status().json()["choices"][0]
        except (httpx2.HTTPError, ValueError, LookupError) as error:
            raise AdapterError(f"The plain server failed ({type(error).__name__}).") from None
        if choice["finish_reason"] == "content_filter":
            raise Refusal("The plain server declined to answer.")
        yield choice["message"]["content"]
