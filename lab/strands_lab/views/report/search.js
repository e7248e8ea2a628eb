
// A port of the SEEN and PART modes in the test kit's matching.py, so that a search agrees with `--find`.
const SHORT = 8;
const ESCAPE = /(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-f]{2}|\\[\\"'/bfnrt]/g;
const CONTROLS = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t" };
const folded = (text) => text.normalize("NFKC").toLowerCase().toUpperCase().replaceAll("I\u0307", "I");

function unescaped(escape) {
  if (!"ux".includes(escape[1])) return CONTROLS[escape[1]] ?? escape[1];
  return escape.replace(/\\[ux]([0-9a-fA-F]+)/g, (_, code) => String.fromCharCode(parseInt(code, 16)));
}

function searchable(text) {
  const readings = [text];
  for (let plain; (plain = text.replace(ESCAPE, unescaped)) !== text; ) readings.push((text = plain));
  const cased = readings.join("\0").normalize("NFKC");
  return { cased, folded: folded(cased) };
}

function withLetters(text) {
  return text.replace(ESCAPE, (escape) => (/^[^\p{ASCII}\p{C}\p{Z}]+$/u.test(unescaped(escape)) ? unescaped(escape) : escape));
}

const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const isAWord = (text) => /^\p{L}+$/u.test(text);

function edges(text) {
  if (/^[0-9]{1,3}$/.test(text)) return ["(?<![A-Za-z0-9])(?<![0-9]-)(?<![0-9]\\.)", "(?![A-Za-z0-9]|[-.][0-9])"];
  if (isAWord(text)) return [/^[A-Z]/.test(text) ? "(?<![A-Z])" : "", /[A-Z]$/.test(text) ? "(?![A-Z])" : ""];
  return [/^[0-9]{1,3}(?![0-9])/.test(text) ? "(?<![0-9])" : "", /(?<![0-9])[0-9]{1,3}$/.test(text) ? "(?![0-9])" : ""];
}

// Return the SEEN matcher, then the PART matcher. The second is used in a run where the first finds nothing.
function matchersFor(text) {
  const wanted = folded(text);
  const asAPart = (source) => source.folded.includes(wanted);
  if ([...wanted].length > SHORT) return [asAPart];
  const whole = new RegExp(edges(wanted).join(literal(wanted)));
  const asWritten = (source) => isAWord(wanted) && [...wanted].length > 3 && source.cased.includes(text.normalize("NFKC"));
  return [(source) => asWritten(source) || whole.test(/^[0-9]+$/.test(text) ? source.cased : source.folded), asAPart];
}

// Offsets count code points, as Python's do.
const stretch = (text, start, end) => (/[\ud800-\udfff]/.test(text) ? [...text].slice(start, end).join("") : text.slice(start, end));
const blockOf = ([message, block]) => payloads.messages[message][1][block][1];
const searchables = new Map();

function searchableAt(index, start, end) {
  const key = `${index} ${start} ${end}`;
  const text = payloads.texts[index];
  if (!searchables.has(key)) searchables.set(key, searchable(end ? stretch(text, start, end) : text));
  return searchables.get(key);
}

const hasAny = (piece, texts) => texts.some((text) => searchableAt(blockOf(piece), piece[2], piece[3]).folded.includes(folded(text)));

// Return the numbers of the rows that brought a text. If the text spans pieces, every row in that block counts.
function carrying(rows, isIn) {
  const blocks = new Map();
  rows.forEach(([call, pieces, along], row) => {
    for (const piece of [...pieces, ...along].filter((one) => isIn(searchableAt(blockOf(one))))) {
      const key = `${call} ${piece[0]} ${piece[1]}`;
      if (!blocks.has(key)) blocks.set(key, []);
      blocks.get(key).push({ row, hasIt: isIn(searchableAt(blockOf(piece), piece[2], piece[3])) });
    }
  });
  const found = [...blocks.values()].flatMap((all) => (all.some((one) => one.hasIt) ? all.filter((one) => one.hasIt) : all));
  return [...new Set(found.map((one) => one.row))].sort((one, other) => one - other);
}

// A text as nodes, with each of the `wanted` texts in it marked.
function marked(text, wanted) {
  if (!wanted.some((one) => folded(text).includes(folded(one)) || /["\\\n]/.test(one))) return [text];
  text = text.normalize("NFC");
  let whole = "";
  const places = []; // For each character of the folded text, where it is in this one.
  for (const { 0: letter, index } of text.matchAll(/\P{M}\p{M}*|\p{M}+/gu)) {
    whole += folded(letter);
    while (places.length < whole.length) places.push(index);
  }
  const forms = wanted.flatMap((one) => [one, JSON.stringify(one).slice(1, -1)]); // As a tool's JSON has it.
  const pattern = new RegExp(forms.map((form) => literal(folded(form))).join("|"), "g");
  const nodes = [];
  let at = 0;
  for (const match of whole.matchAll(pattern)) {
    const [start, end] = [places[match.index], places[match.index + match[0].length] ?? text.length];
    nodes.push(text.slice(at, start), element("mark", text.slice(start, end)));
    at = end;
  }
  return [...nodes, text.slice(at)];
}

const searched = () => byId("search").value.trim();

byId("search").addEventListener("input", () => {
  const lines = [];
  for (const [id, run] of Object.entries(load().runs)) {
    run.found = [];
    for (const isIn of searched() ? matchersFor(searched()) : []) {
      if (!run.found.length) run.found = carrying(run.rows, isIn);
    }
    followTheSearch(byId(id));
    const firsts = new Map();
    for (const row of run.found.toReversed()) firsts.set(payloads.dialogs[`${id}-call-${run.rows[row][0]}`].agent, row);
    const where = byId(id).closest("section").querySelector("h2").textContent;
    const line = element("li", `${where}; ${byId(id).querySelector("b").textContent}:`);
    for (const agent of run.agents.filter((name) => firsts.has(name))) {
      const row = firsts.get(agent);
      line.append(" ", Object.assign(element("a", agent), { href: `#${id}-call-${run.rows[row][0]}-row-${row}` }));
      if (row === run.found[0] && firsts.size > 1) line.append(" (first)");
    }
    if (firsts.size) lines.push(line);
  }
  const nobody = searched() && !lines.length ? [element("li", "No request on this page showed that text to an agent. Text that an agent wrote itself does not count.")] : [];
  byId("found").replaceChildren(...lines, ...nobody);
});
