// Usage: node ag_ui.js URL TOKEN. Plays a user of an AG-UI front end, and prints how each run ended.
import { HttpAgent } from "@ag-ui/client";

const [url, token] = process.argv.slice(2);
const headers = { Authorization: `Bearer ${token}` };
const newPage = (initialMessages = []) => new HttpAgent({ url, headers, threadId: "t", initialMessages });
const say = (page, content) => page.addMessage({ id: crypto.randomUUID(), role: "user", content });

async function run(page, input = {}) {
  let ending;
  await page.runAgent(input, {
    onRunErrorEvent: ({ event }) => void (ending = { error: event.message, lists: event.metadata }),
    onRunFinishedEvent: ({ result, interrupts }) => void (ending = { lists: result, interrupts }),
  });
  return ending;
}

const seen = {};
const page = newPage();
say(page, "Pay A-1.");
seen.outage = await run(page);
seen.retry = await run(page); // The client has a new run id, and the first run's messages.
seen.resend = await run(newPage(page.messages.slice(0, 1)));
seen.cards = page.messages
  .flatMap((message) => message.toolCalls ?? [])
  .map((call) => [call.function.name, page.messages.find((m) => m.toolCallId === call.id).content]);

say(page, "Pay A-2 and A-3.");
seen.asked = await run(page);
const reloaded = newPage();
seen.reload = await run(reloaded);
const [first, second] = reloaded.pendingInterrupts;
const resume = [
  { interruptId: first.id, status: "resolved", payload: { approved: true, editedArgs: { order: "A-9" } } },
  { interruptId: second.id, status: "cancelled" },
];
seen.partial = await run(newPage(), { resume: resume.slice(0, 1) });
seen.resume = await run(reloaded, { resume });
seen.resumeAgain = await run(page, { resume });

say(page, "Pay A-4.");
seen.frontendTool = await run(page, { tools: [{ name: "confetti", description: "Cheer.", parameters: {} }] });
console.log(JSON.stringify(seen));
