// What is on screen lives in the address, so that Back and reload work.

import { byId } from "./dom.js";

export const state = { now: null, hits: new Map() };
export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const refresh = () => dispatchEvent(new Event("refresh"));

export function href(changes) {
  const kept = Object.entries({ ...route(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(kept)}`;
}

export function go(changes) {
  if (href(changes) === location.hash) refresh();
  else location.hash = href(changes);
}

export const amend = (changes) => history.replaceState(null, "", href(changes));

export function takeToken() {
  if (!route().token) return;
  sessionStorage.setItem("token", route().token);
  amend({ token: null });
}

export async function call(name, parameters = {}) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body: JSON.stringify({ namespace: JSON.parse(route().ns ?? "null"), ...parameters }),
  }).catch(() => {
    throw new Error("The inspector is not answering. Is `stare ui` still running?");
  });
  const result = await response.json();
  if (!response.ok) throw Object.assign(new Error(result.error), { status: response.status });
  state.now = result.now ?? state.now;
  return result;
}

let fading;

export function toast(message, failed = false) {
  const element = byId("toast");
  element.textContent = message;
  element.className = failed ? "shown failed" : "shown";
  clearTimeout(fading);
  fading = setTimeout(() => element.classList.remove("shown"), failed ? 9000 : 3000);
}
