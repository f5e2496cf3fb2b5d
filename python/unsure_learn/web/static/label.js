// The labelling page. Whatever comes from a project is set as text, never as markup.

import { buttons, complete, filter, found, keys, move, names, searching } from "./choices.js";
import { enlarge, loadPicture } from "./picture.js";
import { base, pause, post } from "./request.js";

const $ = (id) => document.getElementById(id);
// Nobody takes in an item faster, so a key that comes sooner was meant for the one before.
const GLANCE = 250;

let state = { item: null, undo: null, answered: 0 };
// "waiting" ignores keys, so that nobody answers an item that they have not seen.
let mode = "waiting"; // or "asking", "feedback", "done"
let shownAt = 0;
let hiddenAt = 0;

// Draws the controls for a mode at once, and takes keys a glance later.
async function enter(next) {
  for (const button of [...buttons, $("unsure")]) button.disabled = next !== "asking";
  $("undo").disabled = !state.undo;
  $("feedback").hidden = next !== "feedback";
  $("actions").hidden = next === "feedback";
  $("answered").textContent = state.answered.toLocaleString();
  // Not left on a button, where Enter would give the last answer again. Arrows scroll the item.
  const typing = searching && matchMedia("(hover: hover)").matches;
  if (next !== "done") $(next === "feedback" ? "continue" : typing ? "search" : "item").focus();
  shownAt = performance.now();
  await pause(GLANCE);
  setMode(next);
}

function setMode(next) {
  mode = next;
  $("work").setAttribute("aria-busy", mode === "waiting");
}

// The feedback on gold outlives a reload of this tab, until it has been dismissed.
function remember(lesson) {
  try {
    if (lesson === undefined) return JSON.parse(sessionStorage.getItem(base));
    sessionStorage.setItem(base, JSON.stringify(lesson));
  } catch {
    // The browser forbids storage, or the item is too large for it.
  }
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text, dir: "auto" });
}

async function render(item) {
  if (!item) return [$(state.idle).content.cloneNode(true)];
  const parts = item.image ? [await loadPicture(item.ticket)] : [];
  if (item.text) parts.push(element("p", item.text));
  if (item.fields.length) {
    const table = document.createElement("table");
    for (const [name, value] of item.fields) {
      table.insertRow().append(element("th", name), element("td", value));
    }
    parts.push(table);
  }
  return parts.length ? parts : [element("p", "(This item is empty.)")];
}

async function show() {
  setMode("waiting");
  remember(null);
  // The owner has changed the classes, the question or the instructions.
  if (state.edition !== $("work").dataset.edition) return location.reload();
  $("item").replaceChildren(...(await render(state.item)));
  $("item").scrollTop = 0;
  for (const button of [...buttons, $("unsure")]) button.className = "";
  filter("");
  await enter(state.item ? "asking" : "done");
}

async function teach({ correct, choice, explanation }, picked) {
  if (!buttons[choice]) return location.reload(); // the right class is newer than this page
  filter("");
  for (const button of [...buttons, $("unsure")]) button.className = "";
  buttons[picked]?.classList.toggle("wrong", picked !== choice);
  buttons[choice].classList.add("right");
  $("feedback").className = correct ? "right" : picked === null ? "unsure" : "";
  const opening = correct ? "Right. " : picked === null ? "" : "Not quite. ";
  $("verdict").textContent = `${opening}This one is “${names[choice]}”.`;
  $("explanation").textContent = explanation ?? "";
  const ready = enter("feedback");
  buttons[choice].scrollIntoView({ block: "nearest" });
  await ready;
}

async function send(action, body) {
  const [before, item] = [mode, state.item];
  setMode("waiting");
  const reply = await post(action, body);
  if (!reply) return before !== "waiting" && setMode(before);
  state = reply;
  $("status").textContent = reply.notice ?? (reply.saved ? `Saved: ${reply.saved}` : "");
  if (reply.feedback) remember({ item, feedback: reply.feedback, picked: body.choice });
  const lesson = before === "waiting" && remember();
  if (lesson) $("item").replaceChildren(...(await render(lesson.item)));
  if (lesson) return teach(lesson.feedback, lesson.picked);
  return reply.feedback ? teach(reply.feedback, body.choice) : show();
}

function answer(choice) {
  if (mode !== "asking") return;
  (buttons[choice] ?? $("unsure")).classList.add("picked");
  const seconds = Math.max(0, Math.round(performance.now() - shownAt)) / 1000;
  send("answer", { ticket: state.item.ticket, choice, seconds });
}

function undo() {
  if (mode !== "waiting" && state.undo) send("undo", { ticket: state.undo });
}

function action(event) {
  const key = event.key.toLowerCase();
  const presses = key === "enter" || key === " ";
  if (event.altKey || document.querySelector("dialog[open]")) return false;
  if (presses && event.target === $("help")) return false;
  // With text in the search box, Ctrl+Z is about that text.
  if (event.ctrlKey || event.metaKey) return key === "z" && !$("search").value && undo;
  if (mode === "feedback") return presses && show;
  if (key === "?") return () => answer(null);
  const image = key === "enter" && event.target === $("item") && $("item").querySelector("img:not(.tiny)");
  if (image) return () => mode === "asking" && enlarge(image);
  if (!searching) {
    if (keys.includes(key)) return () => answer(keys.indexOf(key));
    if (key === "z" || key === "backspace") return undo;
    return key === "u" && (() => answer(null));
  }
  if (key === "escape") return () => filter("");
  if (key === "arrowdown" || key === "arrowup") return () => move(key === "arrowup" ? -1 : 1);
  if (key.length === 1 && key !== " ") $("search").focus();
  const typing = event.target === $("search");
  return key === "enter" && typing && found() !== undefined && (() => answer(found()));
}

addEventListener("keydown", (event) => {
  const act = !event.isComposing && action(event);
  if (!act) return;
  event.preventDefault();
  if (!event.repeat) act();
});

$("search").addEventListener("input", ({ target }) => {
  filter(target.value);
  if (complete() && mode === "asking") answer(found());
  else if (complete()) filter("");
});
$("help").addEventListener("click", () => $("instructions").showModal());

// The second click of a double click would land on the next item.
const onClick = (button, act) => button.addEventListener("click", (event) => {
  if (event.detail < 2 || performance.now() - shownAt > 300) act();
});
buttons.forEach((button, choice) => onClick(button, () => answer(choice)));
onClick($("unsure"), () => answer(null));
onClick($("undo"), undo);
onClick($("continue"), () => mode === "feedback" && show());

// Time in another tab is not time spent on the item.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) hiddenAt = performance.now();
  else shownAt += performance.now() - Math.max(hiddenAt, shownAt);
});
setInterval(() => mode === "done" && !document.hidden && send("next"), 10000);
send("next");
