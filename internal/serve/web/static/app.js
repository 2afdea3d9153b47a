// Every page works without this script. It puts times in the reader's zone, keeps
// drafts, and brings a live page up to date in place.
"use strict";

const main = document.getElementById("main");

const relative = new Intl.RelativeTimeFormat("en");
const units = [["day", 86400], ["hour", 3600], ["minute", 60]];

function ago(date) {
  const seconds = (date - Date.now()) / 1000;
  const unit = units.find(([, size]) => Math.abs(seconds) >= size);
  if (!unit) return seconds > 5 ? "in under a minute" : "just now";
  return relative.format(Math.trunc(seconds / unit[1]), unit[0]);
}

function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.title = date.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    time.textContent = {
      ago: () => ago(date),
      clock: () => date.toLocaleTimeString([], { hourCycle: "h23" }),
      date: () => date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
    }[time.dataset.style]();
  }
}

// A draft outlives a decision on another call, or a refusal. It lasts as long as the tab.
function keepDrafts() {
  if (document.getElementById("flash")) {
    for (const id of JSON.parse(sessionStorage.getItem("sent") ?? "[]")) sessionStorage.removeItem(id);
  }
  sessionStorage.removeItem("sent");
  for (const field of main.querySelectorAll("[data-draft]")) field.value ||= sessionStorage.getItem(field.id) ?? "";
  document.addEventListener("input", ({ target }) => {
    if (target.matches("[data-draft]")) sessionStorage.setItem(target.id, target.value);
  });
  document.addEventListener("submit", ({ target }) => {
    if (target.matches(".who")) sessionStorage.clear();
    else sessionStorage.setItem("sent", JSON.stringify([...target.querySelectorAll("[data-draft]")].map((field) => field.id)));
  });
}

// A form has a field named id, which hides its own.
const key = (node) => node.getAttribute?.("id") ?? "";

// morph makes old like fresh, and keeps the nodes that it can, with their focus and
// what has been typed. A node with an id never becomes another, so a button that
// was for one call is never for a second.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("textarea, input") || old === document.activeElement && old.matches("select") || old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  if (old.hasAttribute("data-steady")) return morphSteady(old, fresh);

  const wanted = new Set([...fresh.children].map(key));
  for (const child of [...old.children]) if (key(child) && !wanted.has(key(child))) child.remove();
  const keyed = new Map([...old.children].filter(key).map((child) => [key(child), child]));
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const match = key(child) ? keyed.get(key(child)) : at && !key(at) && at.nodeName === child.nodeName && at;
    if (!match) {
      old.insertBefore(child, at);
      continue;
    }
    while (at !== match && at && !key(at)) at = drop(at);
    if (at === match) at = at.nextSibling;
    else old.insertBefore(match, at);
    morph(match, child);
  }
  while (at) at = drop(at);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// morphSteady moves nothing, so that no call slides under a pointer that was aimed
// at another: new ones go last, and one that has gone stays, disabled, at its height.
function morphSteady(old, fresh) {
  const coming = new Map([...fresh.children].map((card) => [card.id, card]));
  for (const card of old.children) {
    if (coming.has(card.id)) morph(card, coming.get(card.id));
    else card.classList.add("gone");
    for (const button of card.querySelectorAll("button")) button.disabled = !coming.has(card.id);
    coming.delete(card.id);
  }
  old.append(...coming.values());
  if (coming.size) announce(`${coming.size} more waiting for a person`);
}

function announce(words) {
  document.getElementById("announce").textContent = words;
}

function warn(words) {
  Object.assign(document.getElementById("link"), { textContent: words, hidden: !words });
}

async function refresh() {
  const answer = await fetch(location.href, {
    headers: { "Pawl-Refresh": main.dataset.stamp ?? "all" },
    redirect: "manual",
    signal: AbortSignal.timeout(60000),
  });
  if (answer.type === "opaqueredirect") return warn("You have been signed out, so this page is no longer kept up to date. Reload it to sign in.");
  if (!answer.ok) throw new Error(`the server answered ${answer.status}`);
  warn("");
  if (answer.status === 204) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("main");
  const status = fresh.querySelector("#status")?.textContent;
  if (status !== main.querySelector("#status")?.textContent) announce(`The run is now ${status}`);
  localize(fresh);
  morph(main, fresh);
}

// A hidden tab asks for nothing, and a page that is slow to draw is asked for less often.
async function follow() {
  for (let took = 0; main.dataset.refresh; ) {
    await new Promise((go) => setTimeout(go, Math.min(Math.max(main.dataset.refresh, 5 * took), 30000)));
    if (document.hidden) continue;
    const began = performance.now();
    await refresh().catch(() => warn("The server is not answering, so this page may be out of date. Trying again…"));
    took = performance.now() - began;
  }
}

// A link to a model call opens it.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
}

localize(document);
reveal();
addEventListener("hashchange", reveal);
follow();
keepDrafts(); // last, as a browser may refuse storage
