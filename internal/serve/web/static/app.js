// Every page works without this script. It puts times in the reader's zone, sends
// decisions without leaving the page, and brings a live page up to date in place.
"use strict";

const main = document.getElementById("main");

const who = { "Pawl-Who": encodeURIComponent(main.dataset.who) };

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
  if (old.matches("textarea, input, .decided, [aria-busy], form:has(.answer)") || old.matches("select") && old.textContent === fresh.textContent || old.isEqualNode(fresh)) return;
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
    else if (!card.matches(".decided")) card.classList.add("gone");
    for (const button of card.querySelectorAll(".buttons button")) button.disabled = !coming.has(card.id);
    coming.delete(card.id);
  }
  old.append(...coming.values());
  if (coming.size) announce(`${coming.size} more waiting for a person`);
}

const waiting = () => [...main.querySelectorAll(".card:not(.gone, .decided)")];

function announce(words) {
  document.getElementById("announce").textContent = words;
}

function warn(words) {
  Object.assign(document.getElementById("link"), { textContent: words, hidden: !words });
}

async function refresh() {
  const answer = await fetch(location.href, {
    headers: { ...who, "Pawl-Refresh": main.dataset.stamp ?? "all", "Pawl-Shown": [...new Set(waiting().map((card) => card.dataset.run))].join(" ") },
    redirect: "manual",
    signal: AbortSignal.timeout(60000),
  });
  if (answer.type === "opaqueredirect") return warn("You have been signed out, so this page is no longer kept up to date. Reload it to sign in.");
  if (answer.status === 412) return location.reload(); // It is someone else's page now, and the drafts go.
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

// After a decision, the next call's button has the focus, and may be under the pointer. For
// this long, a press is taken for a second one on the call before.
const settleMilliseconds = 600;
let decidedAt = -Infinity;

function notice(tone, words) {
  return Object.assign(document.createElement("p"), { className: `answer notice ${tone}`, role: "alert", textContent: words });
}

// closeCard leaves the card's heading in its place, and moves on to the next call.
function closeCard(card, said) {
  const next = waiting().find((other) => card.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING);
  card.classList.replace("gone", "decided") || card.classList.add("decided");
  card.append(said);
  decidedAt = performance.now();
  // Only an approval gets the focus: a press that was meant for one must not settle or reject.
  const focus = next?.querySelector(".primary") ?? next?.querySelector("a") ?? card.querySelector("a");
  focus.focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.offsetHeight > innerHeight ? "start" : "nearest" });
}

// refuse leaves all that was typed, and says beside its field what is wrong.
function refuse(form, { problem, field }) {
  const [said, input] = [notice("bad", problem), field && form.elements.namedItem(field)];
  if (!input) return form.querySelector(".buttons").before(said);
  said.id = `problem-${form.getAttribute("id")}`;
  input.closest("label").after(said);
  input.closest("details")?.setAttribute("open", "");
  input.setAttribute("aria-invalid", "true");
  input.setAttribute("aria-describedby", said.id);
  input.focus();
}

async function send(form, button) {
  const card = form.closest(".card");
  if (form.ariaBusy || card && performance.now() - decidedAt < settleMilliseconds) return;
  form.ariaBusy = "true";
  const answer = await fetch(button?.getAttribute("formaction") ?? form.getAttribute("action"), {
    method: "POST", headers: { ...who, "Pawl-Form": "1" }, body: new URLSearchParams(new FormData(form, button)),
  }).then((sent) => sent.json()).catch(() => ({ problem: "The server did not answer, so this may or may not be recorded. Look at the run before you send a signal again. Anything else is safe to repeat." }));
  form.ariaBusy = null;
  form.querySelector(".answer")?.remove();
  form.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  if (card && (answer.done || answer.closed)) closeCard(card, answer.done ? notice("good", answer.done) : notice("warn", answer.problem));
  else if (answer.problem) return refuse(form, answer);
  else {
    for (const field of form.querySelectorAll("textarea")) field.value = "";
    form.append(notice("good", answer.done));
  }
  await refresh().catch(() => {}); // The next look says what is wrong.
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-in-place]")) return;
  event.preventDefault();
  send(event.target, event.submitter);
});

// A key that is held down decides once.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.target.matches(".card button")) event.preventDefault();
});

// A link to a model call opens it.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
}

localize(document);
reveal();
addEventListener("hashchange", reveal);
follow();
for (const graph of main.querySelectorAll(".graph")) {
  const [first, view] = [(graph.querySelector(".state") ?? graph).getBoundingClientRect(), graph.getBoundingClientRect()];
  graph.scrollLeft = first.left + first.width / 2 - view.left - view.width / 2;
}
