// The three views that list records: everything, what is owed, and what waits for a person.

import { date, daysBetween, h } from "./dom.js";
import { KINDS, action, choice, empty, glyph, isOverdue, meta, opener, section, text } from "./parts.js";
import { call, go } from "./state.js";

const STATUSES = { current: "Current", superseded: "Superseded", pending: "Pending", expired: "Expired", any: "Any status" };

const body = (record) => opener(".body", record, text(record), meta(record));
const row = (content, ...actions) => h("div.row", content, h("div.actions", actions));

export async function memories({ status = "current", kind = "", page: asked = 0 }) {
  const { records, total, page, page_size } = await call("memories", {
    status: status === "any" ? null : status,
    kind: kind || null,
    page: Number(asked),
  });
  const [first, last] = [page * page_size + 1, page * page_size + records.length];
  const turn = (label, to, disabled) => h("button", { disabled, onclick: () => go({ page: to }) }, label);
  const filters = h(
    "div.filters",
    choice("Status", STATUSES, status, (status) => go({ status, page: null })),
    choice("Kind", { "": "Any kind", ...KINDS }, kind, (kind) => go({ kind, page: null })),
    h("span.range", total > 0 && `${first}–${last} of ${total.toLocaleString("en")}`),
    total > page_size && [turn("Newer", page - 1, page === 0), turn("Older", page + 1, last === total)],
  );
  if (!total) return [filters, empty("No memories here", "Change the filters, or add one with `stare remember`.")];
  const rows = records.map((record) => opener(".row", record, h("span.body", text(record), meta(record)), glyph(record)));
  return [filters, h("div.sheet", rows)];
}

export async function commitments() {
  const { records, now } = await call("commitments");
  if (!records.length) return empty("Nothing is owed", "Promises and deadlines show here until they are done.");
  const period = (record) => {
    if (!record.due_at) return "No date";
    if (isOverdue(record)) return "Overdue";
    return daysBetween(now, record.due_at) <= 7 ? "Next seven days" : "Later";
  };
  return [...new Set(records.map(period))].map((title) => {
    const due = records.filter((record) => period(record) === title);
    const rows = due.map((record) => row([calendar(record), body(record)], action("Mark done", "resolve", record)));
    return section(title, due.length, null, rows);
  });
}

function calendar(record) {
  if (!record.due_at) return h("span.calendar", h("b", "–"));
  const [day, month] = date(record.due_at).split(" ");
  return h(isOverdue(record) ? "span.calendar.late" : "span.calendar", { title: date(record.due_at) }, month, h("b", day));
}

export async function review() {
  const { pending, doubts, stale, replaced } = await call("review");
  const group = (title, hint, { items, total }, render) =>
    total > 0 && section(title, total > items.length ? `${items.length} of ${total}` : total, hint, items.map(render));
  const versus = (earlier, later, note) =>
    h("div.versus", h("small", "Earlier"), body(earlier), later.map((record) => [h("small", "Later"), body(record)]), note);
  return h(
    "div.review",
    pending.total + doubts.total + stale.total === 0 &&
      empty("Nothing waits for you", "Facts that a model writes, and doubtful conflicts, show here."),
    group("Waiting for approval", "Not recalled, and replacing nothing, until you approve.", pending, (record) =>
      row(body(record), action("Approve", "approve", record, { style: "primary" }), action("Reject", "reject", record)),
    ),
    group("Possible conflicts", "Both stay current until you decide.", doubts, (doubt) =>
      row(
        versus(doubt.old, [doubt.new], h("p", `${doubt.reason} Confidence ${Math.round(doubt.confidence * 100)}%.`)),
        action("Replace earlier", "supersede", doubt.old, { by: doubt.new.id }),
        action("Keep both", "restore", doubt.old, { by: doubt.new.id }),
      ),
    ),
    group("Still true?", "Nobody has confirmed these for a long time.", stale, (record) =>
      row(body(record), action("Still true", "approve", record), action("Forget", "forget", record, { style: "danger" })),
    ),
    group("Recently replaced", "Restore any that is in fact still true.", replaced, ({ old, by }) =>
      row(versus(old, by), action("Restore", "restore", old)),
    ),
  );
}
