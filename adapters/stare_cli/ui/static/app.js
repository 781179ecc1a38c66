// Draws whatever the address names.

import { detail } from "./detail.js";
import { byId, fill, h } from "./dom.js";
import { commitments, memories, review } from "./lists.js";
import { empty } from "./parts.js";
import { search } from "./search.js";
import { amend, call, go, href, route, state, takeToken } from "./state.js";

const VIEWS = new Map(Object.entries({ search, memories, commitments, review }));

let drawn = null;
let queue = Promise.resolve();

/** One drawing at a time, so that a slow answer never overwrites a later one. */
function schedule(afresh) {
  queue = queue.then(() => draw(afresh)).catch(fail);
}

async function draw(afresh) {
  takeToken();
  const place = () => href({ id: null });
  if (afresh || place() !== drawn) {
    if (!(await drawNamespaces())) return;
    drawn = place();
    await drawView();
  }
  await drawDetail();
}

async function drawNamespaces() {
  const { namespaces } = await call("namespaces");
  const keys = namespaces.map((labels) => JSON.stringify(labels));
  if (!keys.includes(route().ns)) amend({ ns: keys[0] });
  const options = keys.map((value, i) => h("option", { value, selected: value === route().ns }, namespaces[i].join(" / ")));
  fill(byId("namespace"), options).disabled = keys.length < 2;
  if (!keys.length) fill(byId("view"), empty("This store is empty", "Add a memory with `stare remember`, then reload."));
  return keys.length > 0;
}

async function drawView() {
  const view = byId("view");
  const name = VIEWS.has(route().view) ? route().view : "search";
  state.hits = new Map();
  view.setAttribute("aria-busy", "true");
  const [content, counts] = await Promise.all([VIEWS.get(name)(route()), call("counts")]);
  const tabs = [...VIEWS.keys()].map((tab) =>
    h(
      "a",
      { href: href({ view: tab, id: null }), "aria-current": tab === name && "page" },
      tab[0].toUpperCase() + tab.slice(1),
      counts[tab] > 0 && h(`span.count.${tab}`, counts[tab].toLocaleString("en")),
    ),
  );
  fill(byId("tabs"), tabs);
  if (view.dataset.place !== drawn) view.scrollTop = 0;
  view.dataset.place = drawn;
  fill(view, content).removeAttribute("aria-busy");
  view.querySelector("input")?.focus({ preventScroll: true });
}

async function drawDetail() {
  const content = await detail(route().id).catch((error) => {
    if (error.status !== 404) throw error;
    amend({ id: null });
    return detail(null);
  });
  const { id } = route();
  fill(byId("detail"), content).classList.toggle("open", Boolean(id));
  for (const element of document.querySelectorAll("[data-id]")) {
    element.setAttribute("aria-current", element.dataset.id === id);
  }
}

function fail(error) {
  drawn = null;
  const again = h("a.example", { href: "#", onclick: () => schedule(true) }, "Start again");
  fill(byId("view"), h("div", { role: "alert" }, empty("That did not work", error.message)), h("div.examples", again));
  byId("view").removeAttribute("aria-busy");
}

byId("namespace").addEventListener("change", (event) => go({ ns: event.target.value, id: null, page: null }));
addEventListener("hashchange", () => schedule(false));
addEventListener("refresh", () => schedule(true));
schedule(true);
