// The side panel: one memory's dimensions, rank, timeline, links and fields.

import { date, dateTime, h, signed, svg, words } from "./dom.js";
import { DIMENSIONS, action, empty, meta, opener, text } from "./parts.js";
import { call, href, state } from "./state.js";

const OUTGOING = { fixes: "Fixes", caused_by: "Caused by", followed_by: "Followed by", related: "Related to" };
const INCOMING = { fixes: "Fixed by", caused_by: "Caused", followed_by: "Follows", related: "Related to" };
const VERDICTS = { replaced: "Replaced", partial: "Partly replaced", doubtful: "In doubt", restored: "Restored" };
const TIMES = ["at", "recorded_at", "confirmed_at", "occurred_at", "due_at", "resolved_at", "expires_at", "valid_until"];
const FIELDS = ["drawer", "role", "confirmed_by", "source", "episode", "task", "subject", "predicate", "entities", "flags", "restatements", "id"];
const SHARES_SHOWN = 5;

const part = (title, ...children) => h("section", { "aria-label": title }, h("h3", title), children);

export async function detail(id) {
  if (!id) return empty("No memory selected", "Pick one to see its scores, its history and its links.");
  const { record, history, links } = await call("detail", { id });
  const hit = state.hits.get(id);
  return [
    h(
      "header",
      h("a.close", { href: href({ id: null }), "aria-label": "Close" }, "×"),
      meta(record),
      h("h2", text(record)),
      h("div.actions", actions(record)),
    ),
    Object.keys(DIMENSIONS).some((name) => name in record.scores) && dimensions(record.scores),
    hit && why(hit),
    (history.length > 1 || record.decisions.length > 0) && part("Timeline", h("ol.timeline", history.map(version))),
    links.length > 0 && part("Links", links.map(link)),
    fields(record),
  ];
}

function actions(record) {
  if (record.status === "pending") {
    return [action("Approve", "approve", record, { style: "primary" }), action("Reject", "reject", record)];
  }
  const replaced = record.status === "superseded" || record.superseded_by.length > 0;
  return [
    replaced && action("Restore", "restore", record),
    record.open_commitment && action("Mark done", "resolve", record),
    record.status === "current" && !record.confirmed_by && action("Confirm", "approve", record),
    action("Forget", "forget", record, { style: "danger" }),
  ];
}

function dimensions(scores) {
  const five = Object.entries(DIMENSIONS).map(([name, title]) =>
    h("li", { title }, h("span", h("b", name[0].toUpperCase()), name.slice(1)), h("span.score", (scores[name] ?? 0).toFixed(2))),
  );
  const others = Object.entries(scores)
    .filter(([name]) => !Object.hasOwn(DIMENSIONS, name))
    .map(([name, value]) => h("span", words(name), " ", h("b", Number(value.toFixed(2)).toFixed(2))));
  return part("Five dimensions", h("div.dimensions", radar(scores), h("ul", five)), h("p.others", others));
}

function radar(scores) {
  const names = Object.keys(DIMENSIONS);
  const point = (index, reach) => [Math.sin, (a) => -Math.cos(a)].map((f) => 54 * reach * f((2 * Math.PI * index) / 5));
  const shape = (style, reach) => svg("polygon", { class: style, points: names.map((name, i) => point(i, reach(name))).join(" ") });
  const axes = names.map((name, index) => {
    const [[x2, y2], [x, y]] = [point(index, 1), point(index, 1.2)];
    return [svg("line", { x2, y2 }), svg("text", { x, y }, name[0].toUpperCase())];
  });
  // A zero sits just off the centre, so that the shape never collapses into a line.
  const values = shape("values", (name) => 0.08 + 0.92 * (scores[name] ?? 0));
  return svg("svg", { class: "radar", viewBox: "-72 -74 144 136", "aria-hidden": "true" }, shape("ring", () => 1), shape("ring", () => 0.54), axes, values);
}

function why({ why, score, colours }) {
  const shares = Object.entries(why).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const largest = Math.abs(shares[0]?.[1]) || 1;
  const rows = shares.map(([name, share]) =>
    h(
      "div.share",
      h("span", words(name)),
      h("span", h(share < 0 ? "i.lost" : "i", { "--value": Math.abs(share) / largest, "--colour": colours.get(name) })),
      h("span.score", signed(share, 3)),
    ),
  );
  const rest = rows.splice(SHARES_SHOWN);
  return part(`Why it scores ${score.toFixed(2)}`, rows, rest.length > 0 && h("details", h("summary", `${rest.length} more`), rest));
}

function version(record) {
  const span = record.valid_until ? `${date(record.at)} to ${date(record.valid_until)}` : `Since ${date(record.at)}`;
  const decisions = record.decisions.map(({ verdict, confidence, reason }) =>
    h("small", verdict === "restored" ? "Restored by a person." : `${VERDICTS[verdict]}, ${Math.round(confidence * 100)}%. ${reason}`),
  );
  return h(`li.${record.status}`, opener("", record, h("small", span), text(record), decisions));
}

function link({ relation, outgoing, other }) {
  return opener(".link", other, h("small", (outgoing ? OUTGOING : INCOMING)[relation]), text(other));
}

function fields(record) {
  const metadata = JSON.stringify(record.metadata);
  const entries = [
    ...TIMES.map((name) => [name === "at" ? "said" : name.replace(/_at$/, ""), record[name] && dateTime(record[name])]),
    ...FIELDS.map((name) => [name, [record[name]].flat().join(", ")]),
    ["metadata", metadata !== "{}" && metadata],
  ];
  const rows = entries.filter(([, value]) => value).map(([name, value]) => [h("dt", words(name)), h("dd", value)]);
  return h("section", h("details", h("summary", "All fields"), h("dl", rows)));
}
