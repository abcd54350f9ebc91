// The brain's regions. They are a metaphor: each is a set of filters on a memory's emotions, topic or kind.

const any = (name, values) => values.map((value) => ({ [name]: value }));

export const REGIONS = [
  {
    name: "Emotion",
    colour: "#e5636b",
    filters: any("emotion", ["joy", "sadness", "anger", "worry", "gratitude", "surprise"]),
  },
  { name: "People", colour: "#e8923a", filters: any("topic", ["family", "friends", "pets"]) },
  { name: "Planning", colour: "#4a8fe7", filters: any("topic", ["work", "money"]) },
  { name: "Places", colour: "#25ab9a", filters: any("topic", ["travel", "home"]) },
  { name: "Body", colour: "#74b043", filters: any("topic", ["health", "sport"]) },
  { name: "Senses", colour: "#d66fb8", filters: any("topic", ["food", "hobbies"]) },
  { name: "Learning", colour: "#cfa922", filters: any("topic", ["education", "technology"]) },
  { name: "Language", colour: "#8f78e8", filters: any("role", ["assistant", "note", "document", "derived"]) },
];

/** Metadata is free, so a label may be one value, a list, or missing. */
const labels = (given) =>
  [given ?? []]
    .flat()
    .map((value) => String(value).trim().toLowerCase())
    .filter(Boolean);

export const labelsOf = ({ metadata, role }) => ({
  emotion: labels(metadata.emotions ?? metadata.emotion),
  topic: labels(metadata.topic),
  tag: labels(metadata.tags ?? metadata.tag),
  role: [role],
});

export function regionsOf(memory) {
  const held = labelsOf(memory);
  const fits = (filter) => Object.entries(filter).every(([name, value]) => held[name].includes(value));
  return REGIONS.filter((region) => region.filters.some(fits));
}

/** What it is about says more than how it felt, so the last of its regions gives the colour. */
export const colourOf = (memory) => regionsOf(memory).at(-1)?.colour ?? "var(--muted)";
