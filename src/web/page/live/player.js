// Replays what the server remembers, with the mix that it had.

import { liveRangeQuery } from "./history.js";
import { SPEAKER_FADE_S, playLivePiece } from "./speaker.js";

/** The first is short, so that it comes quickly. */
const REPLAY_FIRST_PIECE_S = 3;
const REPLAY_PIECE_S = 8;
const REPLAY_LEAD_S = 0.03;
const REPLAY_SHORTEST_S = 0.01;

/** @implements {Player} */
export class LivePlayer {
	/**
	 * @param {Take} take
	 * @param {import("./speaker.js").LiveSpeaker} speaker
	 * @param {(sentence: string) => void} onFailure for one that comes after play() has settled
	 */
	constructor(take, speaker, onFailure) {
		this.take = take;
		this.speaker = speaker;
		this.onFailure = onFailure;
		/** @type {AbortController | null} */
		this.playing = null;
		/** Where it is before the first piece. */
		this.position = 0;
		this.until = Infinity;
		/** @type {(LiveSpan & {at: number})[]} the last two that were scheduled, with when by the context's clock */
		this.pieces = [];
	}

	get isPlaying() {
		return this.playing !== null;
	}

	get time() {
		const now = this.speaker.context?.currentTime ?? 0;
		const piece = this.pieces.filter(({ at }) => at <= now).at(-1);
		return piece ? Math.min(piece.from + now - piece.at, piece.to) : this.position;
	}

	/** @param {number} time */
	seek(time) {
		const { isPlaying } = this;
		this.stopAt(Math.min(Math.max(time, this.take.from), this.take.to));
		if (isPlaying) this.play(this.until).catch((error) => this.onFailure(error.message));
		else this.take.onChange();
	}

	pause() {
		this.stopAt(this.time);
		this.take.onChange();
	}

	/** @param {number} time */
	stopAt(time) {
		this.playing?.abort();
		this.playing = null;
		this.pieces = [];
		this.position = time;
	}

	/**
	 * Settles once the sound has begun. It goes no further than what was the present at the call.
	 * @param {number} [until]
	 * @returns {Promise<void>}
	 */
	play(until = Infinity) {
		this.stopAt(Math.max(this.time, this.take.from));
		this.until = until > this.position ? until : Infinity;
		const end = Math.min(this.until, this.take.to);
		const playing = new AbortController();
		const { signal } = playing;
		this.playing = playing;
		this.onFailure("");
		return new Promise((resolve, reject) => {
			let hasBegun = false;
			const onBegun = () => {
				hasBegun = true;
				resolve();
			};
			this.speaker
				.use((context) => this.playPieces(context, end, signal, onBegun))
				.then(
					() => signal.aborted || this.stopAt(end),
					(error) => {
						if (signal.aborted) return;
						this.stopAt(this.time);
						if (hasBegun) this.onFailure(error.message);
						reject(error);
					},
				)
				.then(() => {
					resolve();
					this.take.onChange();
				});
			this.take.onChange();
		});
	}

	/**
	 * Fetches each while the one before it plays.
	 * @param {AudioContext} context
	 * @param {number} end
	 * @param {AbortSignal} signal
	 * @param {() => void} onBegun
	 */
	async playPieces(context, end, signal, onBegun) {
		let over = Promise.resolve();
		let at = 0;
		let from = this.position;
		for (let length = REPLAY_FIRST_PIECE_S; end - from > REPLAY_SHORTEST_S; length = REPLAY_PIECE_S) {
			const to = end - from < length + 1 ? end : from + length;
			const path = `replay?${liveRangeQuery({ from, to: Math.min(to + SPEAKER_FADE_S, end) })}`;
			const buffer = await this.speaker.fetch(context, path, signal);
			signal.throwIfAborted();
			const former = over;
			at = Math.max(at, context.currentTime + REPLAY_LEAD_S);
			over = playLivePiece(context, buffer, at, signal);
			this.pieces = [...this.pieces.slice(-1), { from, to, at }];
			onBegun();
			at += to - from;
			from = to;
			await former;
		}
		await over;
	}
}
