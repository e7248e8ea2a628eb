// The URL's fragment says what is open: one panel (#PANEL), two side by side (#PANEL+PANEL), a cell
// of the fault grid, or a call. A call may also name the row of the diagram that led to it.
const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog");
let payloads; // Parsed on first use, so that a large report opens at once.
const load = () => (payloads ??= JSON.parse(byId("payloads").textContent));
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
let shown, openedAt, pressedOutside;
let cameFromThePage = false;

function indented(text) {
  if (!/^\s*[[{]/.test(text)) return text;
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  // Token by token, because parsing would round long numbers.
  let depth = 0;
  const line = () => "\n" + "  ".repeat(depth);
  return text.replace(/"(?:[^"\\]|\\.)*"|\[\]|\{\}|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + line();
    if (token === "}" || token === "]") return depth--, line() + token;
    return token === "," ? "," + line() : token === ":" ? ": " : token.trim();
  });
}

// Render one block of a request. `pieces` are the parts of its text that the chosen row brought.
function blockView(text, pieces, wanted) {
  const pre = element("pre", "");
  function add(part, hasArrived) {
    const nodes = marked(withLetters(part), wanted);
    if (!hasArrived) return nodes.forEach((node) => pre.append(node));
    const holder = Object.assign(element(nodes.length > 1 ? "span" : "mark", ""), { className: "arrived" });
    nodes.forEach((node) => holder.append(node));
    pre.append(holder);
  }
  if (!pieces.length || pieces.some((piece) => !piece[3])) return add(indented(text), pieces.length), pre;
  const letters = [...text];
  let at = 0;
  for (const [, , start, end] of pieces.toSorted((one, other) => one[2] - other[2])) {
    add(letters.slice(at, start).join(""), false);
    add(letters.slice(start, (at = end)).join(""), true);
  }
  return add(letters.slice(at).join(""), false), pre;
}

function show(entry, panel, row) {
  let [, pieces, along, outcome] = payloads.runs[panel?.id]?.rows[row] ?? [0, [], []];
  const wanted = panel ? followed(panel).texts : [];
  // What came along with an arrow is marked only where it has the text that is followed.
  const byBlock = Map.groupBy([...pieces, ...along.filter((piece) => hasAny(piece, wanted))], (piece) => `${piece[0]} ${piece[1]}`);
  const isInTheReply = outcome && entry.parts.some(([, index]) => index === outcome[1]);
  const ending = outcome && !isInTheReply ? [...entry.parts, outcome] : entry.parts;
  const sections = [ending.map((part) => [...part, part[1] === outcome?.[1] ? [[]] : []])];
  for (let at = entry.last; at !== null; at = payloads.messages[at][0]) {
    sections.push(payloads.messages[at][1].map((part, block) => [...part, byBlock.get(`${at} ${block}`) ?? []]));
  }
  const content = new DocumentFragment();
  for (const [label, index, own] of sections.reverse().flat()) {
    content.append(element("h4", label), blockView(payloads.texts[index], own, wanted));
  }
  byId("call-title").textContent = entry.title;
  byId("call-parts").replaceChildren(content);
  ["previous", "next"].forEach((id, side) => {
    byId(id).hidden = entry.last === null;
    byId(id).disabled = !entry.neighbours[side];
  });
  if (!dialog.open) dialog.showModal(), (openedAt = performance.now());
  shown = entry;
  byId("call-parts").scrollTop = 0;
  byId("call-parts").focus();
  const target = [".arrived mark", ".arrived", "mark"].map((kind) => byId("call-parts").querySelector(kind)).find(Boolean);
  if (target) byId("call-parts").scrollTop = target.getBoundingClientRect().top - byId("call-parts").getBoundingClientRect().top - 80;
}

function showPanels(panels, { scrolls = true } = {}) {
  const all = panels[0].parentElement;
  all.classList.toggle("two", panels.length === 2);
  for (const panel of all.children) {
    panel.style.order = panels.length === 2 && panels.includes(panel) ? panels.indexOf(panel) - 2 : "";
    panel.classList.toggle("paired", panels.length === 2 && panels.includes(panel));
    panel.open ||= panels.includes(panel);
  }
  const form = all.closest("section").querySelector(".pair");
  if (form && panels.length === 2) panels.forEach((panel, side) => (form.elements[side].value = panel.id));
  if (scrolls) (panels.length === 2 ? form : panels[0]).scrollIntoView();
}

function follow(event) {
  const id = location.hash.slice(1);
  const panels = id.split("+").map(byId);
  const wasOpen = dialog.open;
  if (id && !panels[0]) {
    const [call, row] = id.split("-row-");
    if (Object.hasOwn(load().dialogs, call)) {
      if (!wasOpen) cameFromThePage = Boolean(event);
      return show(payloads.dialogs[call], byId(call.replace(/-call-\d+$/, "")), row);
    }
  }
  dialog.close();
  if (!wasOpen && panels.every((panel) => panel?.matches(".pattern"))) showPanels(panels);
}

function close() {
  if (cameFromThePage) return history.back();
  dialog.close();
  location.replace("#" + location.hash.slice(1).replace(/-call-\d+.*|(?<=^faults-\d+)-.*/, ""));
}

function step(side) {
  if (shown.neighbours[side]) location.replace("#" + shown.neighbours[side]);
}

addEventListener("hashchange", follow);
addEventListener("DOMContentLoaded", () => follow());
byId("previous").onclick = () => step(0);
byId("next").onclick = () => step(1);
byId("close").onclick = close;
dialog.addEventListener("cancel", (event) => (event.preventDefault(), close()));
// Only a whole click on the backdrop closes it: not the second half of a double click that opened
// it, and not a selection that was dragged out of it.
dialog.addEventListener("mousedown", (event) => {
  pressedOutside = event.target === dialog && event.detail === 1 && event.timeStamp - openedAt > 300;
});
dialog.addEventListener("click", ({ target }) => pressedOutside && target === dialog && close());

document.addEventListener("click", ({ target }) => {
  if (target.dataset.open) location.hash = target.dataset.open;
  const panel = target.closest("summary")?.parentElement;
  if (panel?.matches(".pattern") && !panel.open) history.replaceState(null, "", "#" + panel.id);
});

document.addEventListener("change", ({ target }) => {
  const ids = [...new Set([...(target.form?.elements ?? [])].map((select) => select.value))].filter(Boolean);
  if (!ids.length) return;
  history.replaceState(null, "", "#" + ids.join("+"));
  showPanels(ids.map(byId), { scrolls: false });
});

const widths = new ResizeObserver((changes) => {
  for (const box of changes.map(({ target }) => target.closest(".scroll"))) {
    box.classList.toggle("wider", box.scrollWidth > box.clientWidth + 1);
  }
});
document.querySelectorAll(".scroll table").forEach((table) => widths.observe(table));
addEventListener("resize", () => document.querySelectorAll(".scroll table").forEach((table) => (widths.unobserve(table), widths.observe(table))));

// In a timeline, Tab goes from cell to cell. There and in an open call, arrows go through the calls.
document.addEventListener("keydown", (event) => {
  const side = { ArrowLeft: 0, ArrowRight: 1 }[event.key];
  if (side === undefined || event.shiftKey || event.altKey || event.metaKey) return;
  if (dialog.open) return step(side);
  const calls = [...(event.target.closest(".timeline")?.querySelectorAll("a") ?? [])];
  calls.sort((one, other) => one.textContent - other.textContent);
  calls[calls.indexOf(event.target) + (side ? 1 : -1)]?.focus();
});

let closedOnScreen = [];
addEventListener("beforeprint", () => {
  closedOnScreen = [...document.querySelectorAll("details:not([open])")];
  closedOnScreen.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => closedOnScreen.forEach((details) => (details.open = false)));
