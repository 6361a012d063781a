// A small client that shows one thread, as T3's web app does. A test plants a flaw by editing this line.
/* global document, window, location */
const FLAW = "";

const id = decodeURIComponent(location.pathname.split("/").at(-1));
const [heading, list, field] = ["h1", "ul", "textarea"].map((tag) => document.querySelector(tag));
let socket, thread, lastId = 0;

const request = (tag, payload) => socket.send(JSON.stringify({ _tag: "Request", id: String(++lastId), tag, payload, headers: [] }));

function draw() {
  heading.textContent = thread.thread.title;
  list.replaceChildren(...thread.messages.map(({ text }) => Object.assign(document.createElement("li"), { textContent: text })));
  if (FLAW === "blank") document.body.hidden = true;
}

function take(item) {
  if (item.projection) thread = item.projection;
  else if (item.event?.type.startsWith("message.")) {
    const { payload } = item.event;
    const place = thread.messages.findIndex((message) => message.id === payload.id);
    thread.messages[place < 0 ? thread.messages.length : place] = payload;
  }
  if (thread) draw();
}

async function connect() {
  const { ticket } = await (await fetch("/api/auth/websocket-ticket", { method: "POST" })).json();
  socket = new WebSocket(`ws://${location.host}/ws?wsTicket=${ticket}&orchestrationProtocol=2`);
  socket.onopen = () => {
    request("orchestration.subscribeShell", {});
    if (FLAW !== "elsewhere") request("orchestration.subscribeThread", { threadId: id });
  };
  socket.onmessage = ({ data }) => {
    const { _tag, requestId, values } = JSON.parse(data);
    if (_tag !== "Chunk") return;
    values.forEach(take);
    // Until a chunk is acknowledged, no more come.
    if (FLAW !== "behind" || !values[0].projection && !values[0].event) socket.send(JSON.stringify({ _tag: "Ack", requestId }));
  };
}

function send() {
  const ids = { commandId: crypto.randomUUID(), messageId: crypto.randomUUID(), threadId: id };
  const message = { createdBy: "user", creationSource: "web", text: field.value, attachments: [], dispatchMode: { type: "queue_after_active" } };
  request("orchestration.dispatchCommand", { type: "message.dispatch", ...ids, ...message });
  field.value = "";
}

const say = (words) => (document.querySelector("output").textContent = words);
const actions = {
  Send: send,
  Break: () => setTimeout(() => null.field),
  Reach: () => fetch(field.value, { mode: "no-cors" }).then(() => say("reached"), () => say("refused")),
};
document.querySelectorAll("button").forEach((button, place) => (button.onclick = actions[button.textContent] ?? (() => say(`pressed ${place}`))));
field.onkeydown = (event) => void (event.key === "Enter" && (event.preventDefault(), send()));

const opened = Date.now();
const tick = () => (document.querySelector("time").textContent = `Open for ${Math.floor((Date.now() - opened) / 60_000)}m ${Math.floor((Date.now() - opened) / 1000) % 60}s`);
tick();
setInterval(tick, 1000);
window.addEventListener("online", connect);
if (FLAW !== "deaf") connect();
