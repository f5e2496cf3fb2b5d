// The owner's page: its actions, and keeping its figures up to date.

import { attempt, base, patiently, pause, UNREACHABLE, warn } from "./request.js";

const $ = (id) => document.getElementById(id);
const STALE = `${UNREACHABLE} These figures may be out of date.`;
const FIGURES = ["glance", "accuracy", "pace"];
const LISTS = ["people", "classes", "settled"];

// Counts the actions, so that a page which was asked for before one is not shown after it.
let actions = 0;

function replace(id, page) {
  const [old, fresh] = [$(id), page.getElementById(id)];
  if (fresh.isEqualNode(old)) return;
  const focused = old.contains(document.activeElement) && document.activeElement;
  const scrolled = old.scrollTop;
  old.replaceChildren(...fresh.childNodes);
  old.scrollTop = scrolled;
  if (focused) ($(focused.id) ?? old.querySelector("button"))?.focus({ preventScroll: true });
}

// Copies the parts that `choose` names from a new copy of this page, for which the server first
// works out `anew`: "assess", "accuracy" or nothing.
async function refresh(anew, choose) {
  const before = actions;
  const response = await fetch(anew ? `${base}?${anew}=true` : base).catch(() => null);
  if (response?.status === 404) return warn("This page's link has been replaced. Open the new one.");
  const text = response?.ok && (await response.text().catch(() => null));
  if (!text) return $("alert").hidden && warn(STALE);
  if ($("alert").textContent === STALE) warn(null);
  const page = new DOMParser().parseFromString(text, "text/html");
  if (before === actions) new Set(choose()).forEach((id) => replace(id, page));
}

// A list must not change under the pointer or the keyboard, or the wrong button would be pressed.
const inUse = (id) =>
  (matchMedia("(hover: hover)").matches && $(id).matches(":hover")) ||
  ($(id).matches(":focus-within") && !document.activeElement.id);
const unattended = () => [
  ...FIGURES,
  ...LISTS.filter((id) => !inUse(id)),
  ...($("review").querySelector(".item") ? [] : ["review"]),
];

let statusTimer;
function say(text) {
  $("status").textContent = text;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => ($("status").textContent = ""), 4000);
}

// Tried once: the owner must know at once that a change was not made. Gives {reply} if it was.
async function change(action, body, done, parts = LISTS) {
  const { reply, error, passing } = await attempt(action, body);
  warn(passing ? `${error} That change may not have been made: try it again.` : error);
  if (error) return null;
  actions += 1;
  if (done) say(done);
  if (parts) {
    const assessed = () => refresh("assess", () => [...unattended(), ...(action === "set-aside" ? parts : [])]);
    refresh(null, () => parts).then(assessed);
  }
  return { reply };
}

// With no label, takes the ruling back. The item stays where it is, so that a slip can be mended.
async function rule(item, label) {
  const { row } = item.dataset;
  if (!(await change(label ? "settle" : "reopen", { row, label }, null, []))) return;
  for (const same of document.querySelectorAll(`.item[data-row="${row}"]`)) {
    for (const button of same.querySelectorAll("[aria-pressed]")) {
      button.setAttribute("aria-pressed", button.dataset.label === label);
    }
    same.querySelector(".ruling").hidden = !label;
    if (label) same.querySelector(".ruling b").textContent = label;
  }
  say(label ? `Settled as “${label}”.` : "Taken back.");
  if (!label) item.querySelector("button").focus();
}

function rename(action, name, parts) {
  const typed = prompt(`A new name for “${name}”`, name);
  if (typed && typed !== name) change(action, { name, new: typed }, "Renamed.", parts);
}

async function copy(button) {
  const link = button.previousElementSibling.href;
  try {
    await navigator.clipboard.writeText(link);
    say("The link is copied.");
  } catch {
    prompt("Copy this link", link); // browsers offer the clipboard only on loopback and HTTPS
  }
}

addEventListener("click", ({ target: button }) => {
  if (!button.matches("button[data-action]")) return;
  const { action, name, on, label } = button.dataset;
  if (action === "copy") copy(button);
  else if (action.startsWith("rename")) rename(action, name, [...LISTS, "review"]);
  else if (action === "settle" || action === "reopen") rule(button.closest(".item"), label);
  else if (action !== "invite") change(action, { name, on: on === "true" });
  else if (confirm(`Give ${name} a new link? The old one will stop working.`)) {
    change(action, { name, renew: true }, `${name} has a new link.`);
  }
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const [{ action, done }, body] = [form.dataset, Object.fromEntries(new FormData(form))];
  if (action === "settle") return rule(form.closest(".item"), body.label);
  const parts = action === "add-class" ? [...LISTS, "review"] : LISTS;
  if ((await change(action, body, done, parts)) && action !== "instructions") form.reset();
});

$("more").addEventListener("click", async () => {
  warn(null);
  await patiently(refresh("assess", () => [...FIGURES, ...LISTS, "review"]));
  if ($("alert").textContent.includes("slow")) warn(null);
  $("review").focus({ preventScroll: true });
  $("review").parentElement.scrollIntoView();
});

$("renew").addEventListener("click", async () => {
  if (!confirm("Give this page a new link? The old one will stop working.")) return;
  const made = await change("renew", {}, null, null);
  if (made) location.replace(made.reply.token);
});

// The page came with an earlier fit, or with none.
await refresh("assess", () => [...unattended(), "people", ...(inUse("review") ? [] : ["review"])]);
// The slower the server is to work the figures out, the less often it is asked.
async function repeat(anew, choose) {
  for (;;) {
    while (document.hidden) await pause(1000);
    const start = performance.now();
    await refresh(anew, choose);
    await pause(10000 + 20 * (performance.now() - start));
  }
}
repeat("accuracy", () => FIGURES);
pause(10000).then(() => repeat("assess", unattended));
