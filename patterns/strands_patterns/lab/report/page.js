const dialog = document.querySelector("dialog");
let payloads; // Parsed on first use, so that a large report opens at once.

function show(title, parts) {
  document.getElementById("call-title").textContent = title;
  const elements = parts.flatMap(([label, text]) => [
    Object.assign(document.createElement("h4"), { textContent: label }),
    Object.assign(document.createElement("pre"), { textContent: text }),
  ]);
  document.getElementById("call-parts").replaceChildren(...elements);
  dialog.showModal();
  document.getElementById("call-parts").scrollTop = 0;
}

document.addEventListener("click", ({ target }) => {
  if (target === dialog) dialog.close();
  if (target.dataset.commands) show("Run it again", [["commands", target.dataset.commands]]);
  if (target.dataset.call) {
    payloads ??= JSON.parse(document.getElementById("payloads").textContent);
    const call = payloads.calls[target.dataset.call];
    show(call.title, call.parts.map(([label, index]) => [label, payloads.texts[index]]));
  }
});

// Tab goes from cell to cell. The arrow keys go through the calls of a timeline.
document.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const timeline = event.target.closest(".timeline");
  if (!step || !timeline) return;
  const calls = [...timeline.querySelectorAll("button")];
  calls[calls.indexOf(event.target) + step]?.focus();
  event.preventDefault();
});
