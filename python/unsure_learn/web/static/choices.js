// The class buttons: a key for each, or a box in which to type the class.
// The rule is that keys which spell one class never store another.

const DIGITS = [..."1234567890"];
const LETTERS = [..."abcdefghijklmnopqrstvwxy"]; // U is unsure and Z is undo
const $ = (id) => document.getElementById(id);
const exact = (text) => text.normalize("NFC").toLowerCase().trim();
// Without accents and apostrophes, and with a space for any other punctuation.
const loose = (text) =>
  exact(text).normalize("NFD").replace(/[\p{M}'’‘`]/gu, "").replace(/[^\p{L}\p{N}]+/gu, " ").trim();

export const buttons = [...$("choices").children];
export const names = buttons.map((button) => button.lastChild.textContent);
const [spelt, simplified] = [names.map(exact), names.map(loose)];

// A class of one character is its own key; so is the digit of "5 stars", if no other begins with it.
const alone = (digit) => spelt.filter((name) => name.startsWith(digit)).length === 1;
const own = spelt.map((name) =>
  /^[!->@-~]$/.test(name) || (/^\d\s/.test(name) && alone(name[0])) ? name[0] : null);
const numeric = spelt.some((name) => /^[-+]?\d/.test(name));
const spare = [...(numeric ? [] : DIGITS), ...LETTERS].filter((key) => !own.includes(key));
const longNumber = spelt.some((name) => name.length > 1 && Number.isFinite(Number(name)));
const many = own.filter((key) => !key).length > spare.length;

export const searching = many || longNumber;
export const keys = searching
  ? names.map((_, k) => (numeric ? null : String(k + 1)))
  : own.map((key) => key ?? spare.shift());

let matches = [];
let cursor = 0;

function highlight() {
  buttons.forEach((button, k) => button.classList.toggle("first", k === matches[cursor]));
  buttons[matches[cursor]]?.scrollIntoView({ block: "nearest" });
}

export function filter(text) {
  $("search").value = text;
  const [wanted, roughly] = [exact(text), loose(text)];
  const words = roughly.split(" ");
  const rank = (k) => [
    spelt[k] === wanted,
    keys[k] === wanted,
    simplified[k] === roughly,
    spelt[k].startsWith(wanted),
    !!roughly && simplified[k].startsWith(roughly),
    spelt[k].includes(wanted),
    !!roughly && words.every((word) => ` ${simplified[k]}`.includes(` ${word}`)),
    !!roughly && words.every((word) => simplified[k].replaceAll(" ", "").includes(word)),
  ].indexOf(true);
  const ranks = names.map((_, k) => (wanted ? rank(k) : 0));
  const shown = [...names.keys()].filter((k) => ranks[k] >= 0).sort((a, b) => ranks[a] - ranks[b]);
  matches = wanted ? shown : [];
  cursor = 0;
  buttons.forEach((button, k) => (button.hidden = ranks[k] < 0));
  shown.forEach((k, place) => (buttons[k].style.order = place));
  $("no-match").hidden = shown.length > 0;
  highlight();
}

export function move(step) {
  cursor = Math.max(0, Math.min(matches.length - 1, cursor + step));
  highlight();
}

export const found = () => matches[cursor];

// Among a few numbers, one that is typed in full and begins no other needs no Enter.
export function complete() {
  const typed = exact($("search").value);
  const few = names.length <= DIGITS.length + LETTERS.length;
  return few && Number.isFinite(Number(typed)) && spelt[found()] === typed && alone(typed);
}

buttons.forEach((button, k) => {
  if (keys[k] && keys[k] !== spelt[k]) button.firstChild.textContent = keys[k].toUpperCase();
  if (!searching) button.setAttribute("aria-keyshortcuts", keys[k]);
});
$("work").classList.toggle("several", names.length > 5);
$("work").classList.toggle("many", names.length > DIGITS.length + LETTERS.length);
$("work").classList.toggle("brief", names.length > 5 && names.every((name) => name.length <= 3));
$("work").classList.toggle("wordy", names.join("").length > 32 * names.length);
$("search").hidden = !searching;
if (searching || keys.includes("u")) $("unsure").firstChild.textContent = "?";
if (searching || keys.includes("z")) $("undo").firstChild.textContent = "Ctrl Z";
