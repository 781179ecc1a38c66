// Flat similarity beside our ranking, with a thread between the two places of each memory.

import { fill, h, signed, svg, words } from "./dom.js";
import { choice, empty, meta, opener, text } from "./parts.js";
import { call, go, href, state } from "./state.js";

const MODES = {
  auto: "Auto",
  exact: "Exact",
  priority: "Priority",
  topic: "Topic",
  causal: "Causal",
  mood: "Mood",
  keyword: "Keyword",
};
const EXAMPLES = ["What should I do today?", "Who is waiting on me?", "What went wrong recently?"];
const COLOURS = 6;

export async function search({ q = "", mode = "auto" }) {
  if (!q.trim()) {
    const examples = EXAMPLES.map((q) => h("a.example", { href: href({ q }) }, q));
    const hint = "See what plain similarity finds, what stare ranks first, and why.";
    return [form(q, mode), empty("Ask what your agent would ask", hint), h("div.examples", examples)];
  }
  const { flat, ranked } = await call("search", { query: q, mode });
  const colours = palette(ranked);
  state.hits = new Map(ranked.map((hit) => [hit.record.id, { ...hit, colours }]));
  if (!flat.length && !ranked.length) {
    return [form(q, mode), empty("Nothing found", "Pending and superseded memories are under Memories.")];
  }
  return [form(q, mode), comparison(flat, ranked, colours)];
}

function form(q, mode) {
  const input = h("input", { type: "search", value: q, placeholder: "Ask a question", "aria-label": "Question" });
  const ask = (mode) => go({ q: input.value, mode, id: null });
  const onsubmit = (event) => {
    event.preventDefault();
    ask(mode);
  };
  return h("form.ask", { onsubmit }, input, choice("Mode", MODES, mode, ask), h("button.primary", "Search"));
}

/** The signals that add most get a colour each. Plugins add signals, so none is known by name. */
function palette(hits) {
  const totals = new Map();
  for (const [name, share] of hits.flatMap((hit) => Object.entries(hit.why))) {
    if (share > 0) totals.set(name, (totals.get(name) ?? 0) + share);
  }
  const largest = [...totals].sort((a, b) => b[1] - a[1]).slice(0, COLOURS);
  return new Map(largest.map(([name], index) => [name, `var(--signal-${index})`]));
}

function comparison(flat, ranked, colours) {
  const gains = (hit) => Object.values(hit.why).reduce((sum, share) => sum + Math.max(share, 0), 0);
  const longest = Math.max(...ranked.map(gains), 1e-9);
  const left = flat.map((hit, place) => row(hit, place, hit.similarity));
  const right = ranked.map((hit, place) => {
    const was = flat.findIndex((other) => other.record.id === hit.record.id);
    return row(hit, place, hit.score, movement(was, place), shares(hit, colours, longest));
  });
  const threads = svg("svg", { class: "threads", "aria-hidden": "true" });
  const column = (title, hint, rows) =>
    h("section", { "aria-label": title }, h("header", h("h2", title), h("p", hint)), h("div.sheet", rows));
  const both = h(
    "div.compare",
    column("Flat similarity", "Cosine alone", left),
    h("div.gutter", threads),
    column("Stare ranking", "Each bar splits the score by signal", [right, legend(colours)]),
  );
  new ResizeObserver(() => drawThreads(threads, left, right)).observe(both);
  return both;
}

function row({ record }, place, score, moved, bar) {
  return opener(
    ".row.hit",
    record,
    h("span.place", place + 1),
    h("span.body", text(record), meta(record), bar),
    h("span.figures", h("span.score", score.toFixed(2)), moved),
  );
}

function movement(was, place) {
  if (was < 0) return h("span.moved.up", { title: "Flat similarity does not list it" }, "new");
  if (was === place) return null;
  const [direction, arrow] = was > place ? ["up", "↑"] : ["down", "↓"];
  return h(`span.moved.${direction}`, { title: `Place ${was + 1} by similarity` }, arrow, Math.abs(was - place));
}

function shares({ why, score }, colours, longest) {
  const names = new Set([...colours.keys(), ...Object.keys(why)]);
  const parts = [...names]
    .filter((name) => why[name] > 0)
    .map((name) =>
      h("i", { title: `${words(name)} ${signed(why[name])}`, "--value": why[name] / longest, "--colour": colours.get(name) }),
    );
  const lost = -Object.values(why).reduce((sum, share) => sum + Math.min(share, 0), 0);
  const kept = Math.max(score, 0) / longest;
  const loss = { title: `taken away ${signed(-lost)}`, "--from": kept, "--value": Math.min(lost, lost + score) / longest };
  return h("span.shares", parts, lost > 0 && h("b.lost", loss));
}

function legend(colours) {
  const keys = [...colours].map(([name, colour]) => h("span", h("i", { "--colour": colour }), words(name)));
  return h("div.legend", keys, h("span", h("i"), "other"), h("span", h("i.lost"), "taken away"));
}

function drawThreads(canvas, left, right) {
  const { top, width } = canvas.getBoundingClientRect();
  const level = (row) => row.querySelector(".place").getBoundingClientRect().top + 10 - top;
  const threads = left.map((from) => {
    const to = right.find((row) => row.dataset.id === from.dataset.id);
    if (!to) return null;
    const [start, end, middle] = [level(from), level(to), width / 2];
    const d = `M0 ${start}C${middle} ${start} ${middle} ${end} ${width} ${end}`;
    return svg("path", { d, "data-id": to.dataset.id, "aria-current": to.getAttribute("aria-current") });
  });
  fill(canvas, threads);
}
