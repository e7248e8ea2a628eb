// Usage: node call.js SERVICE_URL TOKEN MESSAGE. Prints the result's data, once for each way to ask.
import { Role } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";

const [url, token, text] = process.argv.slice(2);
const legacyCompat = { enabled: true }; // The services speak protocol 0.3.
const client = await new ClientFactory({
  cardResolver: new DefaultAgentCardResolver({ legacyCompat }),
  transports: [new JsonRpcTransportFactory({ legacyCompat })],
}).createFromUrl(url);

const options = { serviceParameters: { Authorization: `Bearer ${token}` } };
const request = () => ({
  message: {
    messageId: crypto.randomUUID(),
    role: Role.ROLE_USER,
    parts: [{ content: { $case: "text", value: text } }],
  },
});
const print = (artifact) => console.log(JSON.stringify(artifact.parts[0].content.value));

print((await client.sendMessage(request(), options)).artifacts[0]);
for await (const { payload } of client.sendMessageStream(request(), options)) {
  if (payload.$case === "artifactUpdate") print(payload.value.artifact);
}
