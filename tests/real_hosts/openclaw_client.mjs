// Sends one request to an OpenClaw gateway, and waits for the turn that it starts: PORT METHOD PARAMETERS
const [port, method, parameters] = process.argv.slice(2);
const hello = {
  minProtocol: 3,
  maxProtocol: 4,
  client: { id: "gateway-client", version: "1", platform: process.platform, mode: "backend" },
  role: "operator",
  scopes: ["operator.admin", "operator.read", "operator.write"],
  auth: { token: "dummy" },
};
const params = JSON.parse(parameters);

function attempt() {
  const socket = new WebSocket(`ws://127.0.0.1:${port}`);
  const send = (method, params) => socket.send(JSON.stringify({ type: "req", id: method, method, params }));
  let isConnected = false;
  socket.onerror = socket.onclose = () => {
    socket.onerror = socket.onclose = null;
    return isConnected ? process.exit(1) : setTimeout(attempt, 1000); // the gateway may still be starting
  };
  socket.onmessage = ({ data }) => {
    const { event, id, ok, payload } = JSON.parse(data);
    if (event === "connect.challenge") {
      send("connect", hello);
    } else if (id === "connect") {
      isConnected = ok;
      ok ? send(method, params) : socket.close();
    } else if (id === method && (!ok || method !== "chat.send")) {
      console.log(data);
      process.exit(ok ? 0 : 1);
    } else if (event === "chat" && payload.runId === params.idempotencyKey && /final|error/.test(payload.state)) {
      console.log(data);
      process.exit(payload.state === "final" ? 0 : 1);
    }
  };
}

attempt();
