// Clarion's memory for OpenClaw. The server gates, ranks and words everything; this only carries it.

import { readFileSync } from "node:fs";
import { definePluginEntry } from "openclaw/plugin-sdk/plugin-entry";
import { isIncognitoSessionKey } from "openclaw/plugin-sdk/routing";

// What /mcp lists. OpenClaw wants its tools at load, when the server may not be up.
const TOOLS = JSON.parse(readFileSync(new URL("tools.json", import.meta.url), "utf8"));
const RECALL_MS = 3_000;
const WRITE_MS = 20_000;
const LONGEST_QUERY = 2_000;
const LONGEST_TEXT = 100_000;
const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const textOf = ({ content }) =>
  typeof content === "string" ? content : (content ?? []).flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");

// Timers, tools and other agents also write in the user's role.
const isFromUser = (ctx) =>
  (ctx.trigger ?? "user") === "user" && (ctx.inputProvenance?.kind ?? "external_user") === "external_user";

function register(api) {
  const { url = "http://127.0.0.1:8300", key, users = {}, autoRecall = true, autoCapture = true } = api.pluginConfig ?? {};

  async function post({ agentId = "main" }, path, body, timeout) {
    const user_id = Object.hasOwn(users, agentId) ? users[agentId] : `openclaw:${agentId}`;
    const response = await fetch(`${url.replace(/\/+$/, "")}${path}?${new URLSearchParams({ user_id, timezone })}`, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        ...(key && { Authorization: `Bearer ${key}` }),
      },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(timeout),
    });
    if (!response.ok) throw new Error(`Clarion answered ${response.status}: ${(await response.text()).slice(0, 300)}`);
    return response.json();
  }

  async function recall(event, ctx) {
    const query = (event.currentUserMessage ?? event.prompt ?? "").trim().slice(-LONGEST_QUERY).toWellFormed();
    if (!query || (await post(ctx, "/classify", { text: query }, RECALL_MS)).classification === "FILLER") return;
    const { formatted } = await post(ctx, "/retrieve", { query, timezone, gen_top_k: 0, debug: false }, RECALL_MS);
    if (formatted) return { prependSystemContext: formatted };
  }

  async function capture({ messages }, ctx) {
    const at = messages.findLastIndex((message) => message.role === "user");
    if (at < 0 || !isFromUser(ctx) || isIncognitoSessionKey(ctx.sessionKey)) return;
    const replies = messages.slice(at).filter((message) => message.role === "assistant");
    // A request to forget, and the list that it is answered with, would bring the memory back.
    if (replies.some(({ content }) => content?.some?.((block) => block.name === "memory_forget"))) return;
    const [said, reply] = [messages[at], replies.at(-1) ?? {}].map((message) =>
      textOf(message).slice(0, LONGEST_TEXT).toWellFormed(),
    );
    await post(ctx, "/capture", { said, reply, session_id: ctx.sessionId, timezone }, WRITE_MS);
  }

  // The agent goes on without its memory.
  const forgiving = (hook) => (event, ctx) =>
    hook(event, ctx).catch((error) => void api.logger.warn(`clarion: ${hook.name} failed: ${error.message}`));
  if (autoRecall) api.on("before_prompt_build", forgiving(recall));
  if (autoCapture) api.on("agent_end", forgiving(capture));

  for (const { name, description, inputSchema } of TOOLS) {
    const forAgent = (ctx) => ({
      name,
      label: name,
      description,
      parameters: inputSchema,
      async execute(id, input) {
        const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } };
        const { result, error } = await post(ctx, "/mcp", call, WRITE_MS);
        if (error || result.isError) throw new Error(error?.message ?? textOf(result));
        return { content: result.content, details: {} };
      },
    });
    api.registerTool(forAgent, { name });
  }
}

export default definePluginEntry({
  id: "clarion",
  name: "Clarion",
  description: "Long-term memory, kept by a Clarion server",
  register,
});
