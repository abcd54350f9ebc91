// Importing files, with progress, and exporting.

import { credentials } from "../account.js";
import { address, ready, refusal, request, UNREACHABLE } from "../api.js";
import { dialog, fill, h, iconButton } from "../dom.js";
import * as format from "../format.js";
import { announce } from "../notices.js";

const EXPORTS = [
  ["jsonl", "JSON Lines", "Everything, in a form that imports back whole."],
  ["markdown", "Markdown", "For reading, or for another assistant's notes."],
];

export function openExport() {
  const problem = h("p.problem", { role: "alert" });
  const choice = ([kind, name, about]) => {
    const onclick = ({ currentTarget: pressed }) => {
      pressed.disabled = true;
      download(kind)
        .then(
          () => box.close(),
          (error) => (problem.textContent = error.message),
        )
        .finally(() => (pressed.disabled = false));
    };
    return h("button.choice", { onclick }, name, h("small", null, about));
  };
  const box = dialog("Export your memories", h("div.fields", null, EXPORTS.map(choice), problem));
}

async function download(kind) {
  const response = await request("export", { query: { format: kind } }); // a plain link could not carry the key
  const [, name] = /filename="(.+)"/.exec(response.headers.get("Content-Disposition"));
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export class Imports {
  element = h("ul.imports", { "aria-label": "Imports" });
  #queue = Promise.resolve();

  constructor(onImported) {
    this.onImported = onImported;
  }

  choose() {
    const onchange = () => this.add(input.files);
    const input = h("input", { type: "file", multiple: true, onchange });
    input.click();
  }

  /** The server takes one file at a time. */
  add(files) {
    for (const file of files) {
      const job = new Import(file);
      this.element.append(job.element);
      this.#queue = this.#queue.then(() => job.run()).then(this.onImported);
    }
  }
}

class Import {
  #status = h("small", null, "Waiting");
  #bar = h("progress", { "aria-label": "Progress" });
  #problems = h("div.problems");
  #request = new XMLHttpRequest(); // fetch cannot tell how far an upload has got

  constructor(file) {
    this.file = file;
    const close = iconButton("close", `Stop or dismiss the import of ${file.name}`, () => {
      this.#request.abort();
      this.element.remove();
    });
    const about = h("div", null, h("strong", null, file.name), this.#status, this.#bar, this.#problems);
    this.element = h("li.card", null, about, close);
  }

  async run() {
    try {
      await Promise.all([ready(), checkReadable(this.file)]);
      if (!this.element.isConnected) return;
      const last = await this.#upload();
      const kinds = Object.entries(last.skipped).map(([kind, n]) => `${kind} (${format.number(n)})`);
      this.#status.textContent = `${summary(last)}.${kinds.length ? ` Left out: ${kinds.join(", ")}.` : ""}`;
      fill(
        this.#problems,
        last.problems.map((problem) => h("p.problem", null, problem)),
      );
    } catch (error) {
      this.#status.textContent = "";
      fill(this.#problems, h("p.problem", null, error.message));
    }
    this.#bar.remove();
    announce(this.element.innerText);
  }

  #upload() {
    const [xhr, { name, lastModified }] = [this.#request, this.file];
    const lastLine = () => {
      const end = xhr.responseText.lastIndexOf("\n");
      return end > 0 ? JSON.parse(xhr.responseText.slice(xhr.responseText.lastIndexOf("\n", end - 1) + 1, end)) : null;
    };
    xhr.open(
      "POST",
      address("import", { name, timezone: format.timezone, modified: new Date(lastModified).toISOString() }),
    );
    for (const header of Object.entries(credentials)) xhr.setRequestHeader(...header);
    xhr.upload.onprogress = ({ loaded, total }) => this.#show("Uploading", loaded / total);
    xhr.onprogress = () => {
      const line = xhr.status === 200 && lastLine();
      if (line) this.#show(summary(line), line.fraction);
    };
    return new Promise((resolve, reject) => {
      xhr.onloadend = () => {
        const isJson = xhr.getResponseHeader("Content-Type") === "application/json";
        if (xhr.status >= 400) reject(refusal(xhr.status, isJson ? JSON.parse(xhr.responseText) : {}));
        else if (lastLine()?.done) resolve(lastLine());
        else reject(new Error(`The import broke off; sending the file again goes on from there. ${UNREACHABLE}`));
      };
      xhr.send(this.file);
    });
  }

  #show(text, fraction) {
    this.#status.textContent = text;
    this.#bar.value = fraction || 0;
  }
}

/** A dropped folder looks like a file until it is read. */
async function checkReadable(file) {
  try {
    await (file.size ? file.slice(0, 1) : file).arrayBuffer();
  } catch {
    throw new Error("This cannot be read. If it is a folder, zip it first, or use “clarion ingest”.");
  }
}

const summary = ({ added, known }) =>
  `${format.memories(added)} added${known ? `, ${format.number(known)} already known` : ""}`;
