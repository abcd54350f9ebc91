// What each kind of memory is called: in a row of the timeline, and above its details.

const KINDS = {
  user: { label: "", title: "You said" },
  assistant: { label: "Clarion", title: "Clarion said" },
  exchange: { label: "Exchange", title: "An exchange" },
  note: { label: "Note", title: "A note" },
  document: { label: "Document", title: "From a document" },
  derived: { label: "Derived", title: "Derived from other memories" },
};
const IMPORTED_REPLY = { label: "Assistant", title: "An assistant said" };

export const kindOf = ({ role, source }) => (role === "assistant" && source ? IMPORTED_REPLY : KINDS[role]);
