// The pieces that several views share.

import { byId, date, daysBetween, fill, h } from "./dom.js";
import { call, href, refresh, state, toast } from "./state.js";

export const DIMENSIONS = {
  significance: "What losing it would cost",
  temporal: "How pressing it is now",
  asymmetry: "How far someone else depends on it",
  relational: "How connected it is",
  episodic: "How far it is a finished story",
};
export const KINDS = { episodic: "Event", semantic: "Fact", procedural: "Procedure", document: "Document" };

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const DONE = {
  approve: "Confirmed.",
  reject: "Rejected.",
  restore: "Kept as current.",
  supersede: "Replaced. The earlier one is in its history.",
  resolve: "Marked as done.",
  forget: "Forgotten.",
};

export const isOverdue = (record) => new Date(record.due_at) < new Date(state.now);

function badges(record) {
  const due = record.due_at && `due ${RELATIVE.format(daysBetween(state.now, record.due_at), "day")}`;
  const current = record.status === "current";
  return [
    !current && h(`span.badge.${record.status}`, record.status),
    current && record.superseded_by.length > 0 && h("span.badge.pending", "partly outdated"),
    current && !record.confirmed_by && h("span.badge", "unconfirmed"),
    record.open_commitment && h(`span.badge.${due && isOverdue(record) ? "late" : "open"}`, due ?? "open"),
    record.resolved_at && h("span.badge", "done"),
  ];
}

export function meta(record) {
  const who = record.speaker ?? (record.role === "user" ? null : record.role);
  return h("span.meta", h("span", [KINDS[record.kind], date(record.at)].join(" · "), who && [" · ", h("bdi", who)]), badges(record));
}

export const text = (record) => h(`span.text.${record.status}`, { dir: "auto" }, record.text);

/** A link that shows the record in the side panel. */
export function opener(selector, record, ...children) {
  return h(`a${selector}`, { href: href({ id: record.id }), "data-id": record.id }, children);
}

export function glyph(record) {
  const names = Object.keys(DIMENSIONS).filter((name) => name in record.scores);
  const label = names.map((name) => `${name} ${record.scores[name].toFixed(2)}`).join(", ");
  const bars = names.map((name) => h("i", { "--value": record.scores[name], "data-letter": name[0] }));
  return h("span.glyph", { role: "img", title: label, "aria-label": label || "no scores" }, bars);
}

export const empty = (title, hint) => h("div.empty", h("strong", title), h("p", hint));

export function section(title, count, hint, ...rows) {
  return h(
    "section.group",
    { "aria-label": title },
    h("header", h("h2", title, " ", h("span.count", count)), hint && h("p", hint)),
    h("div.sheet", rows),
  );
}

export function choice(label, options, value, change) {
  const items = Object.entries(options).map(([key, name]) => h("option", { value: key, selected: key === value }, name));
  return h("select", { "aria-label": label, onchange: (event) => change(event.target.value) }, items);
}

export function action(label, name, record, { style = "plain", ...parameters } = {}) {
  async function onclick({ currentTarget: button }) {
    if (name === "forget" && !(await confirmForgetting(record))) return;
    button.disabled = true;
    try {
      await call(name, { id: record.id, ...parameters });
      toast(DONE[name]);
    } catch (error) {
      toast(error.message, true);
    }
    refresh();
  }
  return h(`button.${style}`, { onclick }, label);
}

function confirmForgetting(record) {
  const dialog = byId("confirm");
  const close = (answer) => ({ onclick: () => dialog.close(answer) });
  fill(
    dialog,
    h("h2", { id: "confirm-title" }, "Forget this memory?"),
    h("blockquote", text(record)),
    h("p", "The earlier versions that it replaced go with it. This cannot be undone."),
    h("div.actions", h("button", close(""), "Cancel"), h("button.destroy", close("yes"), "Forget")),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}
