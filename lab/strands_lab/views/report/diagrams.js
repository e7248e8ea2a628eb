
// What a run's diagram follows: one of its facts, the searched text, or nothing.
function followed(panel) {
  const [run, choice] = [load().runs[panel.id], panel.querySelector(".follow select").value];
  if (choice === "search") return { rows: run.found, texts: [searched()] };
  const [rows, texts] = run.facts[choice] ?? [[], []];
  return { rows, texts: texts.map((index) => payloads.texts[index]) };
}

function followTheSearch(panel) {
  const select = panel.querySelector(".follow select");
  const wasFollowed = select.value === "search";
  select.querySelector("[value=search]")?.remove();
  if (searched()) select.add(new Option(`"${searched()}"`, "search", false, true));
  else if (wasFollowed) select.value = "";
  panel.querySelector(".follow input").value = byId("search").value;
  light(panel);
}

// Highlight the rows that carry the followed text. A routine row, such as a system prompt, stays
// hidden in a <template> unless it is one of them.
function light(panel) {
  const box = panel.querySelector(".sequence");
  box.querySelectorAll("p:has(> .routine)").forEach((row) => row.remove());
  box.querySelectorAll(".lit").forEach((arrow) => arrow.classList.remove("lit"));
  const rows = box.querySelectorAll(":scope > div > :not(header)");
  const [select, { rows: numbers, texts }] = [panel.querySelector(".follow select"), followed(panel)];
  const lit = numbers.map((number) => {
    let row = rows[number];
    if (row.content) row.after((row = row.content.firstChild.cloneNode(true)));
    const isInItsWords = payloads.runs[panel.id].rows[number][1].some((piece) => hasAny(piece, texts));
    row.firstChild.classList.add("lit");
    row.firstChild.classList.toggle("by-the-task", !isInItsWords && Boolean(row.querySelector(".task")));
    return row;
  });
  const where = lit.length ? `arrives in ${lit.length} highlighted row${lit.length > 1 ? "s" : ""}.` : "reaches no agent. Text that an agent wrote itself does not count.";
  panel.querySelector(".follow output").textContent = select.value ? `${select.selectedOptions[0].text} ${where}` : "";
  if (lit.length) box.scrollTop += lit[0].getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
}

document.addEventListener("change", ({ target }) => target.matches(".follow select") && light(target.closest(".pattern")));
document.addEventListener("input", ({ target }) => {
  if (!target.matches(".follow input")) return;
  byId("search").value = target.value;
  byId("search").dispatchEvent(new Event("input"));
});

// A diagram is one stop for Tab. Up and down go through its rows.
for (const box of document.querySelectorAll(".sequence")) {
  box.querySelectorAll("a").forEach((arrow, number) => (arrow.tabIndex = number ? -1 : 0));
}
document.addEventListener("keydown", (event) => {
  const way = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  let row = way && event.target.closest(".sequence p")?.[way];
  while (row?.content) row = row[way];
  const arrow = row?.querySelector("a");
  if (arrow) arrow.focus(), event.preventDefault();
});

function sayIfCutOff(box) {
  const note = box.previousElementSibling;
  const [isTaller, isWider] = [box.scrollHeight > box.clientHeight + 1, box.scrollWidth > box.clientWidth + 1];
  const ways = [isTaller && "down", isWider && "sideways"].filter(Boolean).join(" and ");
  note.hidden = !ways;
  note.querySelector("span").textContent = `This diagram is cut off. Scroll ${ways} inside it for more.`;
  note.querySelector("button").hidden = !isTaller;
}

const diagramSizes = new ResizeObserver((changes) => {
  requestAnimationFrame(() => changes.forEach(({ target }) => sayIfCutOff(target.closest(".sequence"))));
});
document.querySelectorAll(".sequence, .sequence > div").forEach((part) => diagramSizes.observe(part));
document.addEventListener("click", ({ target }) => {
  if (target.matches(".cut-off button")) target.parentElement.nextElementSibling.classList.add("whole");
});
