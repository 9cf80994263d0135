// The page's line to its server. src/server/web/web_sockets.h says what travels on it.
import { createListener } from "./listener.js";

// The server sends a heartbeat every second.
const LINE_SILENCE_MAX_MS = 2500;
const LINE_OPENING_MAX_MS = 5000;
const LINE_LOOK_MS = 250;
const LINE_RETRY_MS = 1000;

/**
 * Relative to the page, so that a proxy may put it under a path of its own.
 * @param {string} path
 */
function addressWithToken(path) {
	const address = new URL(path.replace(/^\/+/, ""), location.href);
	const token = new URLSearchParams(location.search).get("token") ?? "";
	address.search += `${address.search ? "&" : ""}token=${encodeURIComponent(token)}`;
	return address.href;
}

/** @param {string} path */
function openServerSocket(path) {
	const socket = new WebSocket(addressWithToken(path).replace(/^http/, "ws"));
	socket.binaryType = "arraybuffer";
	return socket;
}

/** @type {Connection["request"]} */
async function requestFromServer(path, init) {
	// Under the page's own policy, some browsers would send "Origin: null".
	const address = addressWithToken(path);
	const response = await fetch(address, { referrerPolicy: "strict-origin", ...init }).catch((error) => {
		throw init?.signal?.aborted ? error : new Error("The server cannot be reached.");
	});
	if (response.status === 200) return response;
	const isSentence = response.headers.get("content-type")?.startsWith("text/plain");
	const sentence = isSentence ? (await response.text()).trim() : "";
	throw new Error(sentence || `The server answered with status ${response.status}.`);
}

/** @returns {Connection} */
export function openConnection() {
	/** @type {Connection["state"]} */
	let state = "connecting";
	let mayControl = false;
	/** @type {WebSocket | null} */
	let socket = null;
	let dueMs = 0; // when the socket is given up, or the next is opened
	let wasOverdue = false;

	const { listener, followLine } = createListener({
		openSocket: () => openServerSocket("sound"),
		onChange: () => connection.onChange(),
		onTick: look,
	});

	/** @type {Connection} */
	const connection = {
		get state() {
			return state;
		},
		get mayControl() {
			return mayControl;
		},
		listener,
		request: requestFromServer,
		onChange() {},
		onMessage() {},
	};

	/** @param {Connection["state"]} next */
	function enter(next) {
		if (next === state) return;
		state = next;
		followLine(state === "connected");
		connection.onChange();
	}

	// A browser does not say why a WebSocket failed. It also delays the next one, for longer each time, so
	// after a failure a plain request finds out when the server is back.
	async function knock() {
		dueMs = Infinity;
		const signal = AbortSignal.timeout(LINE_OPENING_MAX_MS);
		const status = await fetch(addressWithToken("link"), { signal }).then(
			(response) => response.status,
			() => 0,
		);
		if (status === 200) return open();
		dueMs = performance.now() + LINE_RETRY_MS;
		enter(status === 403 ? "refused" : "lost");
	}

	function drop() {
		if (socket) {
			socket.onmessage = socket.onclose = null;
			socket.close();
		}
		socket = null;
		dueMs = performance.now() + (state === "connected" ? 0 : LINE_RETRY_MS);
		enter("lost");
	}

	function open() {
		socket = openServerSocket("updates");
		dueMs = performance.now() + LINE_OPENING_MAX_MS;
		socket.onclose = drop;
		socket.onmessage = ({ data }) => {
			dueMs = performance.now() + LINE_SILENCE_MAX_MS;
			if (typeof data === "string") return connection.onMessage(JSON.parse(data));
			mayControl = new Uint8Array(data)[0] === 1;
			enter("connected");
		};
	}

	// It takes two looks, because messages may be waiting if it was this page that stood still.
	function look() {
		const isOverdue = performance.now() > dueMs;
		if (isOverdue && !socket) knock();
		else if (isOverdue && wasOverdue) drop();
		wasOverdue = isOverdue;
	}

	open();
	// A hidden tab slows this timer. While it listens, the listener's ticks come from the audio clock.
	setInterval(look, LINE_LOOK_MS);
	return connection;
}
