
// Who was shown a text, as `--find` tells it: an agent's own words do not count.
const wanted = () => byId("search").value.trim();

function marked(text) {
  const pre = element("pre", "");
  const forms = [wanted(), JSON.stringify(wanted()).slice(1, -1)]; // A tool's JSON has it with escapes.
  const pattern = new RegExp(`(${forms.map((form) => form.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|")})`);
  const pieces = wanted() ? text.split(pattern) : [text];
  pieces.forEach((piece, index) => pre.append(index % 2 ? element("mark", piece) : piece));
  return pre;
}

function firstSightings(text) {
  const hasIt = load().texts.map((raw, index) => [raw, ...(payloads.readings[index] ?? [])].some((one) => one.includes(text)));
  const shownBy = []; // For each message: it, or one before it, has the text.
  for (const [before, parts, isOwn] of payloads.messages) {
    shownBy.push(shownBy[before] || (!isOwn && parts.some(([, index]) => hasIt[index])));
  }
  const panels = new Map();
  for (const [id, call] of Object.entries(payloads.dialogs).filter(([, call]) => shownBy[call.last])) {
    const panel = byId(id.replace(/-call-\d+$/, ""));
    if (!panels.has(panel)) panels.set(panel, new Map());
    if (!panels.get(panel).has(call.agent)) panels.get(panel).set(call.agent, id);
  }
  return panels;
}

byId("search").addEventListener("input", () => {
  const lines = [...(wanted() ? firstSightings(wanted()) : [])].map(([panel, agents]) => {
    const where = panel.closest("section").querySelector("h2").textContent;
    const line = element("li", `${where}; ${panel.querySelector("b").textContent}:`);
    for (const [agent, id] of agents) line.append(" ", Object.assign(element("a", agent), { href: "#" + id }));
    return line;
  });
  const nobody = wanted() && !lines.length ? [element("li", "No request on this page has it.")] : [];
  byId("found").replaceChildren(...lines, ...nobody);
});
