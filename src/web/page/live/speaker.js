// Fetches and plays pieces of sound that the server renders. The listener is ducked meanwhile.

/** Pieces are rendered apart, so each fades into the next. */
export const SPEAKER_FADE_S = 0.02;
const SPEAKER_PATIENCE_MS = 1500;

export class LiveSpeaker {
	/** @param {Connection} connection */
	constructor(connection) {
		this.connection = connection;
		/** @type {AudioContext | null} */
		this.context = null;
		this.nUsers = 0;
	}

	/**
	 * Call it within a press. It is open for as long as the work lasts.
	 * @param {(context: AudioContext) => Promise<void>} work
	 */
	async use(work) {
		const { audioSession } = /** @type {{audioSession?: {type: string}}} */ (/** @type {unknown} */ (navigator));
		// Or an iPhone's silent switch would mute it.
		if (audioSession) audioSession.type = "playback";
		const context = (this.context ??= new AudioContext());
		this.nUsers++;
		this.connection.listener.setDucked(true);
		try {
			await Promise.race([context.resume(), new Promise((resolve) => setTimeout(resolve, SPEAKER_PATIENCE_MS))]);
			if (context.state !== "running") throw new Error("The browser held the sound back. Press Play again.");
			await work(context);
		} finally {
			if (!--this.nUsers) {
				this.connection.listener.setDucked(false);
				context.suspend();
			}
		}
	}

	/**
	 * @param {AudioContext} context
	 * @param {string} path
	 * @param {AbortSignal} signal
	 */
	async fetch(context, path, signal) {
		const response = await this.connection.request(path, { signal });
		return context.decodeAudioData(await response.arrayBuffer());
	}
}

/**
 * Settles when it is over, or has been stopped by the signal.
 * @param {AudioContext} context
 * @param {AudioBuffer} buffer
 * @param {number} at by the context's clock
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function playLivePiece(context, buffer, at, signal) {
	if (signal.aborted) return Promise.resolve();
	const source = new AudioBufferSourceNode(context, { buffer });
	const fader = new GainNode(context, { gain: 0 });
	const fade = Math.min(SPEAKER_FADE_S, buffer.duration / 2);
	fader.gain.setValueAtTime(0, at);
	fader.gain.linearRampToValueAtTime(1, at + fade);
	fader.gain.setValueAtTime(1, at + buffer.duration - fade);
	fader.gain.linearRampToValueAtTime(0, at + buffer.duration);
	source.connect(fader).connect(context.destination);
	source.start(at);
	return new Promise((resolve) => {
		const finish = () => {
			signal.removeEventListener("abort", finish);
			source.stop();
			fader.disconnect();
			resolve();
		};
		source.onended = finish;
		signal.addEventListener("abort", finish);
	});
}
