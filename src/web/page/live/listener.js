// The master, as it plays: the audio context, and the WebSocket that feeds it.
import { createPlayout, PLAYOUT_RATE } from "./playout.js";

const LISTENER_TICK_S = 0.25;
const LISTENER_DRY_MS = 2000; // with no sound for that long, it is interrupted
const LISTENER_REOPEN_MS = 5000;
const LISTENER_DUCK_S = 0.015;

/**
 * @param {{ openSocket: () => WebSocket, onChange: () => void, onTick: () => void }} line
 * @returns {{ listener: Listener, followLine: (isUp: boolean) => void }}
 */
export function createListener(line) {
	/** @type {{ context: AudioContext, volume: GainNode } | null} */
	let audio = null;
	/** @type {WebSocket | null} */
	let socket = null;
	/** @type {Listener["state"]} */
	let state = "off";
	let isLineUp = false;
	let isDucked = false;
	let heardMs = 0;
	let openedMs = 0;

	function publish() {
		const isFlowing = audio?.context.state === "running" && performance.now() - heardMs < LISTENER_DRY_MS;
		const next = !audio ? "off" : isFlowing ? "on" : "interrupted";
		if (next === state) return;
		state = next;
		line.onChange();
	}

	function closeSocket() {
		if (socket) {
			socket.onmessage = null;
			socket.close();
		}
		socket = null;
	}

	function tendSocket() {
		if (!audio || !isLineUp || audio.context.state !== "running") return closeSocket();
		const patienceMs = socket?.readyState === WebSocket.CLOSED ? LISTENER_DRY_MS / 2 : LISTENER_REOPEN_MS;
		if (socket && performance.now() - Math.max(heardMs, openedMs) < patienceMs) return;
		closeSocket();
		const play = createPlayout(audio.context, audio.volume);
		openedMs = performance.now();
		socket = line.openSocket();
		socket.onmessage = ({ data }) => {
			if (play(data)) heardMs = performance.now();
			publish();
		};
	}

	function update() {
		tendSocket();
		publish();
	}

	/**
	 * A timer that no hidden tab slows.
	 * @param {AudioContext} context
	 */
	function tick(context) {
		if (context !== audio?.context) return;
		const silence = new ConstantSourceNode(context, { offset: 0 });
		silence.connect(context.destination);
		silence.onended = () => {
			silence.disconnect();
			tick(context);
			line.onTick();
			update();
		};
		silence.start();
		silence.stop(context.currentTime + LISTENER_TICK_S);
	}

	function openAudio() {
		// Or else an iPhone's silent switch mutes it.
		const { audioSession } = /** @type {Navigator & { audioSession?: { type: string } }} */ (navigator);
		if (audioSession) audioSession.type = "playback";
		// At the stream's rate, packets join on whole frames, and the browser resamples them as one.
		const context = new AudioContext({ sampleRate: PLAYOUT_RATE, latencyHint: "balanced" });
		const volume = new GainNode(context, { gain: isDucked ? 0 : 1 });
		volume.connect(context.destination);
		context.onstatechange = update;
		audio = { context, volume };
		tick(context);
		return audio;
	}

	// A phone suspends the sound while it is locked.
	document.addEventListener("visibilitychange", () => {
		if (!document.hidden) audio?.context.resume().catch(publish);
	});

	/** @type {Listener} */
	const listener = {
		get state() {
			return state;
		},
		async start() {
			const { context } = audio ?? openAudio();
			await context.resume().catch(publish);
			heardMs = performance.now();
			update();
		},
		stop() {
			audio?.context.close();
			audio = null;
			update();
		},
		setDucked(isNowDucked) {
			isDucked = isNowDucked;
			audio?.volume.gain.setTargetAtTime(isDucked ? 0 : 1, audio.context.currentTime, LISTENER_DUCK_S);
		},
	};

	return {
		listener,
		followLine(isUp) {
			isLineUp = isUp;
			update();
		},
	};
}
